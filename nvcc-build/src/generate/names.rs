//! Rust identifiers for C++ names and for files.

use crate::base::collections::{Gather, SortedSet};

/// Keywords of every edition, and the names that an item or a parameter must not take over.
const RESERVED: &str = "_ abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return self Self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize \
    None Some Ok Err";

/// Each run of other characters becomes one `_`, and a reserved word gets one at its end, as in
/// bindgen: `ns::Pair<int, 2>` is `ns_Pair_int_2`, and `type` is `type_`.
pub(crate) fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).into_vec().join("_");
    match name.chars().next() {
        None => "unnamed".to_owned(),
        Some('0'..='9') => format!("_{name}"),
        Some(_) if RESERVED.split(' ').any(|word| word == name) => name + "_",
        Some(_) => name,
    }
}

/// The names of one scope.
#[derive(Default)]
pub(crate) struct Scope(SortedSet<String>);

impl Scope {
    pub(crate) fn without(taken: &[&str]) -> Self {
        Self(taken.iter().map(|name| name.to_string()).collect())
    }

    /// An identifier for this text that has not been handed out.
    pub(crate) fn claim(&mut self, text: &str) -> String {
        let wanted = identifier(text);
        let mut name = wanted.clone();
        for number in 2.. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{}_{number}", wanted.trim_end_matches('_'));
        }
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_becomes_an_identifier_of_its_own() {
        let mut scope = Scope::without(&["load"]);
        let texts = ["ns::Pair<int, 2>", "type", "type_", "2d-conv", "中文", "", "load"];
        assert_eq!(
            texts.map(|text| scope.claim(text)),
            ["ns_Pair_int_2", "type_", "type_2", "_2d_conv", "unnamed", "unnamed_2", "load_2"]
        );
    }
}
