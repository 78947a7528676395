//! Content hashes, and the labelled description from which a cache key is made.

use crate::base::Result;
use crate::base::collections::{Gather, SortedSet};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
pub(crate) struct Description(Vec<Arc<Field>>);

#[derive(Debug)]
struct Field {
    digest: Digest,
    /// For each value its digest and its label, on a line.
    lines: String,
}

impl Description {
    pub(crate) fn with(self, label: &str, value: impl AsRef<[u8]>) -> Self {
        self.with_digest(label, Digest::of_parts([value.as_ref()]))
    }

    pub(crate) fn with_list(
        self,
        label: &str,
        values: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Self {
        self.with_digest(label, Digest::of_parts(values))
    }

    fn with_digest(mut self, label: &str, digest: Digest) -> Self {
        let lines = format!("{digest} {label}\n");
        self.0.push(Arc::new(Field { digest: Digest::of(&lines), lines }));
        self
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.0.extend_from_slice(&other.0);
        self
    }

    /// The same labels as one field, so that many keys can hold a long list at little cost.
    pub(crate) fn folded(&self) -> Self {
        Self(vec![Arc::new(Field { digest: self.key(), lines: self.to_text() })])
    }

    pub(crate) fn key(&self) -> Digest {
        Digest::of_parts(self.0.iter().map(|field| field.digest))
    }

    /// As `changed_since` reads it.
    pub(crate) fn to_text(&self) -> String {
        self.0.iter().map(|field| field.lines.as_str()).into_text()
    }

    /// The labels whose values are not those of an earlier description.
    pub(crate) fn changed_since(&self, earlier: &str) -> Vec<String> {
        let now = self.to_text();
        let lines = |text| SortedSet::from_iter(str::lines(text));
        let (now, earlier) = (lines(&now), lines(earlier));
        let mut labels = SortedSet::new();
        for line in now.iter().chain(&earlier) {
            if now.contains(line) != earlier.contains(line) {
                labels.extend(line.split_once(' ').map(|(_, label)| label.to_owned()));
            }
        }
        labels.to_vec()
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
