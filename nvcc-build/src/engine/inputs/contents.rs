//! What the text of one source or header means for caching.

use crate::base::Digest;
use crate::base::bytes::{contains, find_all, line_end};

/// They bring in the clock, or a file that no depfile lists.
pub(super) const UNTRACKABLE: [&str; 6] =
    ["__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin", ".include ", "#embed"];

pub(super) struct Contents {
    pub(super) digest: Digest,
    /// Why a result that read this file must not be stored.
    pub(super) untrackable: Option<&'static str>,
    /// Those of `Search::keywords` that it has.
    pub(super) keywords: Vec<&'static str>,
    /// The names that it asks `__has_include` about. Depfiles omit them.
    pub(super) probes: Vec<String>,
}

impl Contents {
    /// The search is textual, so a word in a comment counts too. That costs time only.
    pub(super) fn of(text: &[u8], is_system: bool, keywords: &[&'static str]) -> Self {
        let mut contents = Self {
            digest: Digest::of(text),
            untrackable: UNTRACKABLE.into_iter().find(|word| contains(text, word)),
            keywords: keywords.iter().copied().filter(|word| contains(text, word)).collect(),
            probes: Vec::new(),
        };
        // Libraries wrap it in macros  such as `MY_HAS_INCLUDE`.
        for at in find_all(text, "has_include").chain(find_all(text, "HAS_INCLUDE")) {
            let start = text[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            let before = String::from_utf8_lossy(&text[start..at]);
            let after = String::from_utf8_lossy(&text[at..line_end(text, at)]);
            let after =
                after.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_').trim();
            let Some(argument) = after.strip_prefix('(').or((after == "\\").then_some("")) else {
                continue;
            };
            match literal_name(argument.trim_start()) {
                Some(name) => contents.probes.push(name.to_owned()),
                None if is_system || defines_a_wrapper(&before) => {}
                None => contents.untrackable = Some("a __has_include of a macro"),
            }
        }
        contents
    }
}

fn literal_name(argument: &str) -> Option<&str> {
    let name = argument.strip_prefix(['<', '"'])?;
    name.split_once(['>', '"']).map(|(name, _)| name)
}

/// Whether the line defines a macro whose uses are found as `__has_include`'s are.
fn defines_a_wrapper(before: &str) -> bool {
    let definition = before.trim_start_matches(['#', ' ', '\t']).strip_prefix("define");
    definition.is_some_and(|rest| {
        let is_the_name = !rest.trim_start().contains([' ', '(']);
        is_the_name || rest.contains("has_include") || rest.contains("HAS_INCLUDE")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_probes_through_wrappers_and_gives_up_on_macros() {
        let text = "#ifdef __has_include\n#define MY_HAS_INCLUDE(x) __has_include(x)\n\
                    #if MY_HAS_INCLUDE( <a/b.h>) && __has_include_next (\"c.h\")\n";
        let contents = Contents::of(text.as_bytes(), false, &[]);
        assert_eq!(
            (contents.probes, contents.untrackable),
            (vec!["c.h".to_owned(), "a/b.h".into()], None)
        );
        for text in [
            "#if __has_include(NAME)",
            "#define HAVE(x) __has_include(x)",
            "#if __has_include \\\n(<a>)",
        ] {
            assert!(Contents::of(text.as_bytes(), false, &[]).untrackable.is_some(), "{text}");
        }
    }
}
