//! Content hashes, and the labelled description from which a cache key is made.

use crate::base::Result;
use std::fs::File;
use std::path::Path;
use std::{fmt, io};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Digest(pub(crate) [u8; 32]);

impl Digest {
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        blake3::hash(bytes.as_ref()).into()
    }

    pub(crate) fn of_file(path: &Path) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path)?)?;
        Ok(hasher.finalize().into())
    }

    /// Each part is framed by its length, so no two lists hash alike.
    pub(crate) fn of_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            let part = part.as_ref();
            hasher.update(&(part.len() as u64).to_le_bytes());
            hasher.update(part);
        }
        hasher.finalize().into()
    }

    /// Eight hex digits, to tell names apart.
    pub(crate) fn short(&self) -> String {
        self.to_string()[..8].to_owned()
    }
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl std::str::FromStr for Digest {
    type Err = blake3::HexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        blake3::Hash::from_hex(text).map(Self::from)
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}

/// All that a result depends on. It gives the key, and the answer to "why did this rebuild?".
#[derive(Clone, Debug, Default)]
pub(crate) struct Description(Vec<(String, Digest)>);

impl Description {
    pub(crate) fn with(self, label: &str, value: impl AsRef<[u8]>) -> Self {
        self.with_list(label, [value])
    }

    pub(crate) fn with_list(
        mut self,
        label: &str,
        values: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Self {
        self.0.push((label.to_owned(), Digest::of_parts(values)));
        self
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        self
    }

    pub(crate) fn key(&self) -> Digest {
        let fields = self.0.iter();
        Digest::of_parts(fields.flat_map(|(label, digest)| [label.as_bytes(), &digest.0]))
    }

    /// One line for each field, as `changed_since` reads them.
    pub(crate) fn to_text(&self) -> String {
        let lines = self.0.iter();
        lines.map(|(label, digest)| format!("{digest} {label}\n")).collect()
    }

    /// The labels whose values are not those of an earlier description.
    pub(crate) fn changed_since(&self, earlier: &str) -> Vec<String> {
        let now = self.to_text();
        let lines = |text| str::lines(text).collect::<std::collections::BTreeSet<_>>();
        let (now, earlier) = (lines(&now), lines(earlier));
        let differing = now.symmetric_difference(&earlier);
        let mut labels: Vec<_> =
            differing.filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect();
        labels.sort();
        labels.dedup();
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_boundary_changes_the_digest() {
        assert_ne!(Digest::of_parts(["ab", "c"]), Digest::of_parts(["a", "bc"]));
    }

    #[test]
    fn names_what_changed_came_and_went() {
        let same = Description::default().with("same", "1");
        let before = same.clone().with("flags", "-O2").with("old.h", "x");
        let after = same.with("flags", "-O3").with("new.h", "x");
        assert_eq!(after.changed_since(&before.to_text()), ["flags", "new.h", "old.h"]);
    }
}
