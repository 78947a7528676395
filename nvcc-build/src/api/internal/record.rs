//! A record of a pack, which carries one entry of the cache.
//!
//! It has the form of an entry itself. Its parts are a kind, the entry's key, the number of the
//! entry's parts, and then those. The CLI may be of another version than the build's library, so
//! nothing here reads a result.

use crate::base::Digest;
use crate::engine::cache::{Parts, entry};

/// What a record's checksum holds in place of a key. It changes with the layout.
pub(super) const FORM: &str = "record 1";

/// The kinds say how a record meets an entry that the cache has under its key. With this one, the
/// entry stays.
pub(super) const RESULT: &str = "Result";
/// The lists of files are joined.
pub(super) const LISTS: &str = "Lists";
/// The entry is replaced.
pub(super) const NOTE: &str = "Note";

pub(super) fn encode(kind: &str, key: Digest, parts: Parts) -> Vec<u8> {
    let mut all = vec![kind.into(), key.to_string().into(), parts.len().to_string().into()];
    all.extend(parts);
    entry::encode(Digest::of(FORM), &all)
}
