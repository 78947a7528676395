//! Keeps the cache under its cap. Entries are read whole, so removing one harms no running build.

use super::{Cache, entry};
use crate::base::collections::sort;
use crate::base::{Digest, fs};
use std::io::ErrorKind::NotFound;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

/// Killed builds do not add to the running total, so it is counted afresh this often.
const RECOUNT_SECONDS: u64 = 24 * 60 * 60;

/// They sort by their last use.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Listed {
    last_used: SystemTime,
    key: Digest,
    pub(crate) size: u64,
}

impl Cache {
    /// Call this after a build. A running total spares most builds the walk over all entries.
    pub(crate) fn enforce_cap(&self) {
        let written = self.bytes_written.swap(0, Relaxed);
        if written == 0 {
            return;
        }
        let _lock = self.lock_entry(Digest::of("the running total"), &mut || {});
        let now = UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        let path = self.folder.join("total");
        let recorded = std::fs::read_to_string(&path).ok().and_then(|text| {
            let (total, counted) = text.trim().split_once(' ')?;
            Some((total.parse::<u64>().ok()?.saturating_add(written), counted.parse().ok()?))
        });
        let (mut total, mut counted) = recorded.unwrap_or((u64::MAX, 0));
        if total > self.cap || now.abs_diff(counted) > RECOUNT_SECONDS {
            // A tenth is left free, so that the next build need not walk again.
            (total, counted) = (self.prune(self.cap - self.cap / 10).1, now);
        }
        let is_foreign = recorded.is_none() && path.symlink_metadata().is_ok_and(|it| it.len() > 0);
        if !is_foreign {
            let _ = std::fs::write(path, format!("{total} {counted}\n"));
        }
    }

    /// Removes the entries used longest ago until `limit` bytes remain. Returns the bytes that it
    /// removed, and those that remain.
    pub(crate) fn prune(&self, limit: u64) -> (u64, u64) {
        let mut entries = self.entries();
        sort(&mut entries);
        let (mut removed, mut total) = (0, entries.iter().map(|entry| entry.size).sum());
        for Listed { key, size, .. } in entries {
            if total <= limit {
                break;
            }
            // Other programs name files by hashes too. Only the checksum shows that this is ours.
            let path = self.path(key);
            match entry::is_intact(&path, key).then(|| std::fs::remove_file(&path)) {
                Some(Ok(())) => removed += size,
                Some(Err(cause)) if cause.kind() != NotFound => continue,
                _ => {}
            }
            total -= size;
        }
        (removed, total)
    }

    /// The files that are named and placed as entries are.
    pub(crate) fn entries(&self) -> Vec<Listed> {
        let mut entries = Vec::new();
        for shard in fs::children(&self.folder) {
            if fs::file_name(&shard).len() != 2 || shard.is_symlink() {
                continue;
            }
            for path in fs::children(&shard) {
                let (Ok(key), Ok(file)) = (fs::file_name(&path).parse(), path.symlink_metadata())
                else {
                    continue;
                };
                if file.is_file() && path == self.path(key) {
                    let last_used = file.modified().unwrap_or(UNIX_EPOCH);
                    entries.push(Listed { last_used, key, size: file.len() });
                }
            }
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn evicts_by_last_use_and_leaves_foreign_files() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open(home.path(), 3500).unwrap();
        let keys = [0, 1, 2, 3].map(|number| Digest::of([number]));
        for (age, key) in keys[..3].iter().enumerate() {
            cache.put(*key, &[vec![0; 1000]]);
            let file = std::fs::File::options().write(true).open(cache.path(*key));
            let written = UNIX_EPOCH + Duration::from_secs(age as u64);
            file.unwrap().set_modified(written).unwrap();
        }
        cache.get(keys[0]).unwrap();
        cache.put(keys[3], &[vec![0; 1000]]);
        let foreign = cache.path(Digest::of("foreign"));
        std::fs::create_dir_all(foreign.parent().unwrap()).unwrap();
        std::fs::write(&foreign, "mine").unwrap();
        cache.enforce_cap();
        assert_eq!(keys.map(|key| cache.get(key).is_some()), [true, false, true, true]);
        assert_eq!(cache.prune(0), (3 * 1040, 0));
        assert!(foreign.exists());
    }
}
