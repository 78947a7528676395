//! The format of one cache file: a checksum, then parts that are framed by their lengths.

use crate::base::Digest;
use std::path::{Path, PathBuf};

/// The largest objects in the wild are a few hundred megabytes.
pub(super) const MAX_LENGTH: u64 = 2 << 30;

pub(crate) type Parts = Vec<Vec<u8>>;

pub(super) fn path(folder: &Path, key: Digest) -> PathBuf {
    let name = key.to_string();
    folder.join(&name[..2]).join(name)
}

/// The key is checked too, so a file under the wrong name is refused.
fn checksum(key: Digest, body: &[u8]) -> Digest {
    Digest::of_parts([key.as_ref(), body])
}

pub(crate) fn encode(key: Digest, parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut file = vec![0; 32];
    for part in parts {
        file.extend_from_slice(&(part.as_ref().len() as u64).to_le_bytes());
        file.extend_from_slice(part.as_ref());
    }
    let sum = checksum(key, &file[32..]);
    file[..32].copy_from_slice(&sum.0);
    file
}

pub(crate) fn decode(key: Digest, file: &[u8]) -> Option<Parts> {
    let (sum, mut body) = file.split_first_chunk()?;
    if checksum(key, body) != Digest(*sum) {
        return None;
    }
    let mut parts = Vec::new();
    while let Some((length, rest)) = body.split_first_chunk() {
        let (part, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        parts.push(part.to_vec());
        body = rest;
    }
    body.is_empty().then_some(parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::Index;

    #[test]
    fn format_one_stays_readable() {
        let file = include_bytes!("entry-v1.bin");
        let parts = decode(Digest::of("key"), file).unwrap();
        assert_eq!(parts, [&b"object"[..], b"", b"warning"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_an_intact_file_under_its_own_key_is_read(parts: Parts, at: Index, flip in 1..=255u8) {
            let key = Digest::of("key");
            let mut file = encode(key, &parts);
            prop_assert_eq!(decode(key, &file), Some(parts));
            prop_assert_eq!(decode(Digest::of("other"), &file), None);
            let at = at.index(file.len());
            prop_assert_eq!(decode(key, &file[..at]), None);
            file[at] ^= flip;
            prop_assert_eq!(decode(key, &file), None);
        }
    }
}
