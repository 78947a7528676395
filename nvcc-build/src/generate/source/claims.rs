//! What libclang holds true of a source, as assertions for the real compiler.

use super::parsed::without_tag;
use crate::base::bytes::contains;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub(crate) struct Claims {
    /// By the type, as the end of the source can name it.
    pub(super) types: BTreeMap<String, Claim>,
    /// The integer constants that rest on a layout or on a call.
    pub(super) values: BTreeMap<String, i128>,
}

#[derive(Clone, Default)]
pub(super) struct Claim {
    /// The size and the alignment.
    pub(super) layout: (u64, u64),
    pub(super) offsets: Vec<(String, u64)>,
    /// Whether a host function takes or returns it as C would.
    pub(super) is_passed: bool,
}

impl Claims {
    pub(super) fn is_empty(&self) -> bool {
        self.types.is_empty() && self.values.is_empty()
    }

    /// Those about what a source's text names.
    pub(super) fn within(&self, text: &[u8]) -> Self {
        let is_named = |spelling: &str| {
            spelling
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .all(|word| word.is_empty() || contains(text, word))
        };
        let mut claims = Self { types: self.types.clone(), values: BTreeMap::new() };
        claims.types.retain(|spelling, _| is_named(spelling));
        claims
    }

    pub(crate) fn assertions(&self, is_c: bool) -> String {
        let (assert, align_of) =
            if is_c { ("_Static_assert", "_Alignof") } else { ("static_assert", "alignof") };
        let assertion = |condition: String, subject: &str, words: String| {
            format!(
                "{assert}({condition}, {:?});\n",
                format!("libclang says that {subject} {words}")
            )
        };
        let mut text = "#include <stddef.h>\n".to_owned();
        text += if is_c { "" } else { "#include <type_traits>\n" };
        for (number, (spelling, claim)) in self.types.iter().enumerate() {
            // An alias has no comma that `offsetof` would split at.
            let alias = format!("nvcc_build_type{number}");
            text += &format!("typedef {spelling} {alias};\n");
            let name = without_tag(spelling);
            let (size, align) = claim.layout;
            text += &assertion(
                format!("sizeof({alias}) == {size}"),
                name,
                format!("has the size {size}"),
            );
            let condition = format!("{align_of}({alias}) == {align}");
            text += &assertion(condition, name, format!("has the alignment {align}"));
            for (field, offset) in &claim.offsets {
                let condition = format!("offsetof({alias}, {field}) == {offset}");
                // A header may go on to define a macro of a field's name.
                text += &format!("#undef {field}\n");
                text += &assertion(condition, name, format!("has {field} at {offset}"));
            }
            if claim.is_passed && !is_c {
                let traits = ["copy_constructible", "destructible"];
                let traits = traits.map(|name| format!("std::is_trivially_{name}<{alias}>::value"));
                text +=
                    &assertion(traits.join(" && "), name, "can be passed by value as in C".into());
            }
        }
        // In C, a `const` variable cannot stand in an assertion.
        for (name, value) in self.values.iter().filter(|_| !is_c) {
            let condition = format!("(unsigned long long)({name}) == {}ull", *value as u64);
            text += &assertion(condition, name, format!("is {value}"));
        }
        text
    }
}
