//! A variant: one combination of the values that `Group::vary` lists.

use super::Group;
use crate::base::collections::{Gather, Mapped};
use std::fmt;
use std::path::Path;

/// Of one group. More are nearly always a slip, and would take hours to compile.
pub(crate) const MAX_VARIANTS: usize = 1024;

/// Each varied macro with its value. It is empty for a source that does not vary.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Variant(Vec<(String, String)>);

impl Variant {
    /// At least one. The macro that was varied last changes fastest.
    pub(crate) fn all_of(group: &Group) -> Vec<Self> {
        let mut all = vec![Self::default()];
        for (name, values) in &group.varied {
            let mut longer = Vec::new();
            for Self(start) in &all {
                for value in values {
                    longer.push(Self([&start[..], &[(name.clone(), value.clone())]].concat()));
                }
            }
            all = longer;
        }
        all
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `NAME=value` for each macro.
    pub(crate) fn assignments(&self) -> Vec<String> {
        self.0.mapped(|(name, value)| format!("{name}={value}"))
    }

    /// The varied macros, and the one that appends the suffix to a name.
    pub(super) fn defines(&self) -> Vec<(String, Option<String>)> {
        let mut defines = Vec::new();
        for (name, value) in &self.0 {
            defines.push((name.clone(), Some(value.clone())));
        }
        if !self.is_empty() {
            defines.push((
                "NVCC_BUILD_VARIANT(name)".into(),
                Some(format!("name##{}", self.suffix())),
            ));
        }
        defines
    }

    /// The name of a source without its ending, then the suffix.
    pub(crate) fn stem_of(&self, source: &str) -> String {
        let stem = Path::new(source).file_stem().unwrap_or_default();
        format!("{}{}", stem.to_string_lossy(), self.suffix())
    }

    /// The values as the end of an identifier, such as `_64_cutlass_half_t`.
    fn suffix(&self) -> String {
        let mut suffix = String::new();
        for (_, value) in &self.0 {
            let spoken = value.replace('-', " minus ").replace('*', " ptr ");
            let words = spoken.split(|c: char| !c.is_ascii_alphanumeric());
            let words = words.filter(|word| !word.is_empty()).into_vec();
            suffix += &format!("_{}", words.join("_"));
        }
        suffix
    }
}

/// What follows a source's path in a message: ` [TILE=64, ELEMENT=float]`, or nothing.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { Ok(()) } else { write!(f, " [{}]", self.assignments().join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_combination_has_a_suffix_of_its_own() {
        let mut group = Group::new("g");
        group.vary("N", [1, -1]).vary("T", ["ns::Pair<int, 2>", "__half", "__half *"]);
        let suffixes: Vec<_> = Variant::all_of(&group).iter().map(Variant::suffix).collect();
        assert_eq!(
            suffixes.join(" "),
            "_1_ns_Pair_int_2 _1_half _1_half_ptr _minus_1_ns_Pair_int_2 _minus_1_half _minus_1_half_ptr"
        );
    }
}
