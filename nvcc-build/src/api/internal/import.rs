//! Adds the records of a pack to the user's cache.

use super::record::{self, LISTS, NOTE, RESULT};
use super::store::{Store, open_cache};
use crate::base::{Digest, Error, Result};
use crate::engine::cache::{Cache, entry};
use crate::engine::put_first;
use std::fs::File;
use std::io::{self, Read, Seek, Write};

/// Lists of files and notes are held in memory. Those of a thousand headers take a tenth of a megabyte.
const MAX_HELD: u64 = 16 << 20;

pub struct Import(Cache);

impl Import {
    /// Makes the cache if there is none yet.
    pub fn begin(store: &Store) -> Result<Self> {
        open_cache(&store.home, store.cap).map(Self)
    }

    /// Reads a record of this length. Returns whether it had anything new.
    pub fn add(&self, record: &mut dyn Read, length: u64) -> Result<bool> {
        self.try_add(record, length).map_err(|cause| match cause.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
                Error::invalid("the pack holds a record that is not nvcc-build's")
            }
            _ => Error::io("add to", &self.0.folder, cause),
        })
    }

    fn try_add(&self, record: &mut dyn Read, length: u64) -> io::Result<bool> {
        let (cache, form) = (&self.0, Digest::of(record::FORM));
        let mut start = vec![0; 32];
        record.read_exact(&mut start)?;
        let kind = read_word(record, &mut start)?;
        let key: Digest = read_word(record, &mut start)?.parse().map_err(|_| invalid())?;
        read_word(record, &mut start)?;
        let body_length = length.checked_sub(start.len() as u64).ok_or_else(invalid)?;

        if kind == RESULT {
            if entry::is_intact(&cache.path(key), key) {
                cache.mark_as_used(key);
                return Ok(false);
            }
            let fill = &mut |file: &File| copy_body(&start, record, key, body_length, file);
            return cache.write(key, 32 + body_length, fill).map(|()| true);
        }

        if ![LISTS, NOTE].contains(&&*kind) || length > MAX_HELD {
            return Err(invalid());
        }
        record.read_to_end(&mut start)?;
        let mut parts = entry::decode(form, &start).ok_or_else(invalid)?.split_off(3);
        let old = cache.get(key).unwrap_or_default();
        if parts.iter().all(|part| old.contains(part)) {
            return Ok(false);
        }
        if kind == LISTS {
            parts = parts.into_iter().fold(old, put_first);
        }
        let bytes = entry::encode(key, &parts);
        cache.write(key, bytes.len() as u64, &mut |mut file| file.write_all(&bytes))?;
        Ok(true)
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        self.0.enforce_cap();
    }
}

/// Reads one short part of a record, and adds its bytes to those that were `read` before it.
fn read_word(record: &mut dyn Read, read: &mut Vec<u8>) -> io::Result<String> {
    let (mut length, mut longest) = ([0; 8], [0; 64]);
    record.read_exact(&mut length)?;
    let word = longest.get_mut(..u64::from_le_bytes(length) as usize).ok_or_else(invalid)?;
    record.read_exact(word)?;
    read.extend(length.iter().chain(&*word));
    Ok(String::from_utf8_lossy(word).into_owned())
}

/// The rest of a record is the body of its entry. A result may be larger than the memory, so it
/// passes through in pieces. `start` is what was read of the record before.
fn copy_body(
    start: &[u8],
    rest: &mut dyn Read,
    key: Digest,
    length: u64,
    mut file: &File,
) -> io::Result<()> {
    let (expected, words) = start.split_at(32);
    let mut of_record = entry::hasher(Digest::of(record::FORM), words.len() as u64 + length);
    let mut of_entry = entry::hasher(key, length);
    of_record.update(words);
    file.write_all(&[0; 32])?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        let count = rest.read(&mut buffer)?;
        if count == 0 {
            break;
        }
        of_record.update(&buffer[..count]);
        of_entry.update(&buffer[..count]);
        file.write_all(&buffer[..count])?;
    }
    if of_record.finalize() != *expected {
        return Err(invalid());
    }
    file.rewind()?;
    file.write_all(of_entry.finalize().as_bytes())
}

fn invalid() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_intact_record_becomes_an_entry() {
        let home = tempfile::tempdir().unwrap();
        let import = Import(Cache::open(home.path(), 1 << 20).unwrap());
        let add = |record: &[u8]| import.add(&mut &*record, record.len() as u64).ok();
        for kind in [RESULT, LISTS, NOTE] {
            let (key, parts) = (Digest::of(kind), vec![b"contents".to_vec()]);
            let record = record::encode(kind, key, parts.clone());
            for at in 0..record.len() {
                let mut damaged = record.clone();
                damaged[at] ^= 1;
                assert_eq!([add(&damaged), add(&record[..at])], [None; 2], "{kind} {at}");
            }
            assert_eq!([add(&record), add(&record)], [Some(true), Some(false)]);
            assert_eq!(import.0.get(key), Some(parts));
        }
        assert_eq!(import.0.entries().len(), 3);
        assert_eq!(import.0.folder.join("busy").read_dir().unwrap().count(), 0);
    }
}
