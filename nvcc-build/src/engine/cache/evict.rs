//! Keeps the cache under its cap. Entries are read whole, so removing one harms no running build.

use super::Cache;
use crate::base::{Lock, fs};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

/// Killed builds do not add to the running total, so it is counted afresh this often.
const RECOUNT_SECONDS: u64 = 24 * 60 * 60;

pub(crate) struct Stored {
    last_used: SystemTime,
    pub(crate) size: u64,
    path: PathBuf,
}

impl Cache {
    /// Call this after a build. A running total spares most builds the walk over all entries.
    pub(crate) fn enforce_cap(&self) {
        let written = self.bytes_written.swap(0, Relaxed);
        if written == 0 {
            return;
        }
        let _lock = Lock::acquire(&self.busy_folder().join("total"), || {});
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        let now = now.map_or(0, |since| since.as_secs());
        let path = self.folder.join("total");
        let recorded = std::fs::read_to_string(&path).ok().and_then(|text| {
            let (total, counted) = text.trim().split_once(' ')?;
            let total = total.parse::<u64>().ok()?.checked_add(written)?;
            Some((total, counted.parse::<u64>().ok()?))
        });
        let (total, counted) = recorded
            .filter(|&(total, counted)| {
                total <= self.cap && now.abs_diff(counted) < RECOUNT_SECONDS
            })
            // A tenth is left free, so that the next build need not walk again.
            .unwrap_or_else(|| (self.prune(self.cap - self.cap / 10), now));
        let _ = std::fs::write(path, format!("{total} {counted}\n"));
    }

    /// Removes the entries used longest ago until `limit` bytes remain. Returns what remains.
    pub(crate) fn prune(&self, limit: u64) -> u64 {
        let mut entries = self.entries();
        entries.sort_by_key(|entry| entry.last_used);
        let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
        for entry in entries {
            if (total > limit || limit == 0) && std::fs::remove_file(entry.path).is_ok() {
                total -= entry.size;
            }
        }
        total
    }

    /// Only files that are named as we name them.
    pub(crate) fn entries(&self) -> Vec<Stored> {
        let has_hex_name = |path: &PathBuf, length| {
            let name = fs::file_name(path);
            name.len() == length && name.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let shards = fs::children(&self.folder).into_iter();
        shards
            .filter(|shard| has_hex_name(shard, 2) && !shard.is_symlink())
            .flat_map(|shard| fs::children(&shard))
            .filter(|path| has_hex_name(path, 64))
            .filter_map(|path| {
                let metadata = path.symlink_metadata().ok()?;
                Some(Stored { last_used: metadata.modified().ok()?, size: metadata.len(), path })
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::digest::Digest;
    use std::time::Duration;

    #[test]
    fn evicts_by_last_use_and_leaves_foreign_files() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open(home.path(), 3500).unwrap();
        let keys = [0, 1, 2, 3].map(|number| Digest::of([number]));
        for (age, key) in keys[..3].iter().enumerate() {
            cache.put(*key, &[[0; 1000]]);
            let file = std::fs::File::options().write(true).open(cache.path(*key));
            let written = UNIX_EPOCH + Duration::from_secs(age as u64);
            file.unwrap().set_modified(written).unwrap();
        }
        cache.get(keys[0]).unwrap();
        cache.put(keys[3], &[[0; 1000]]);
        let foreign = cache.path(keys[1]).with_file_name("notes.txt");
        std::fs::write(&foreign, "mine").unwrap();
        cache.enforce_cap();
        assert_eq!(keys.map(|key| cache.get(key).is_some()), [true, false, true, true]);
        assert_eq!(cache.prune(0), 0);
        assert!(foreign.exists());
    }
}
