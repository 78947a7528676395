//! The format of one cache file: a checksum, then parts that are framed by their lengths.

use crate::base::Digest;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

/// The largest objects in the wild are a few hundred megabytes.
pub(crate) const MAX_LENGTH: u64 = 2 << 30;
/// A longer file is checked before it is loaded, so that a damaged one takes no memory.
const LOADED_UNCHECKED: u64 = 16 << 20;
const PIECE: u64 = 1 << 20;

pub(crate) type Parts = Vec<Vec<u8>>;

pub(crate) fn path(folder: &Path, key: Digest) -> PathBuf {
    let name = key.to_string();
    folder.join(&name[..2]).join(name)
}

/// Gives an entry's checksum once it is fed the body, which is all that follows the checksum.
/// The key is hashed too, so a file under the wrong name is refused.
pub(crate) fn hasher(key: Digest, body_length: u64) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&32_u64.to_le_bytes()).update(&key.0).update(&body_length.to_le_bytes());
    hasher
}

pub(crate) fn encode(key: Digest, parts: &[Vec<u8>]) -> Vec<u8> {
    let mut file = vec![0; 32];
    for part in parts {
        file.extend_from_slice(&(part.len() as u64).to_le_bytes());
        file.extend_from_slice(part);
    }
    let (sum, body) = file.split_at_mut(32);
    sum.copy_from_slice(hasher(key, body.len() as u64).update(body).finalize().as_bytes());
    file
}

pub(crate) fn decode(key: Digest, file: &[u8]) -> Option<Parts> {
    let (sum, mut body) = file.split_first_chunk::<32>()?;
    if hasher(key, body.len() as u64).update(body).finalize().as_bytes() != sum {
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

/// `on_progress` is called for each piece that has arrived.
pub(super) fn load(path: &Path, key: Digest, on_progress: &dyn Fn()) -> Option<Parts> {
    let mut file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    if length > LOADED_UNCHECKED && !check(&mut file, key, on_progress)? {
        return None;
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize).ok()?;
    file.rewind().ok()?;
    for _ in 0..length.div_ceil(PIECE) {
        (&file).take(PIECE).read_to_end(&mut bytes).ok()?;
        on_progress();
    }
    decode(key, &bytes)
}

/// Whether the file is an entry that we wrote under this key, and is undamaged.
pub(crate) fn is_intact(path: &Path, key: Digest) -> bool {
    File::open(path).is_ok_and(|mut file| check(&mut file, key, &|| {}) == Some(true))
}

fn check(file: &mut File, key: Digest, on_progress: &dyn Fn()) -> Option<bool> {
    let length = Some(file.metadata().ok()?.len()).filter(|&length| length <= MAX_LENGTH)?;
    let mut sum = [0; 32];
    file.read_exact(&mut sum).ok()?;
    let mut hasher = hasher(key, length.checked_sub(32)?);
    for _ in 0..length.div_ceil(PIECE) {
        hasher.update_reader(file.take(PIECE)).ok()?;
        on_progress();
    }
    Some(*hasher.finalize().as_bytes() == sum)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::Index;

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
