//! A store from keys to bytes, shared by concurrent builds.
//!
//! Once it is open nothing here can fail: what cannot be read or written is a miss.

pub(crate) mod entry;
mod evict;
pub(crate) mod shared;

pub(crate) use entry::Parts;
pub(crate) use shared::SharedCache;

use crate::base::collections::Gather;
use crate::base::size::{GIB, size_from};
use crate::base::{Cargo, Digest, Lock, Result, fs, home};
use std::fs::File;
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

/// A new format gets a new folder, so releases can share a home.
pub(crate) const FORMAT: &str = "v1";

pub(crate) fn size_cap(cargo: &Cargo) -> Result<u64> {
    Ok(size_from(cargo, "NVCC_BUILD_CACHE_SIZE")?.unwrap_or(5 * GIB))
}

pub(crate) struct Cache {
    pub(crate) folder: PathBuf,
    cap: u64,
    bytes_written: AtomicU64,
}

impl Cache {
    pub(crate) fn open(home: &Path, cap: u64) -> io::Result<Self> {
        let cache = Self {
            folder: home::create_area(home, FORMAT)?,
            cap,
            bytes_written: AtomicU64::new(0),
        };
        std::fs::create_dir_all(cache.busy_folder())?;
        // This fails on a read-only disk, where the folders exist.
        Lock::acquire(&cache.new_partial_file(Digest::default()))?;
        cache.remove_leftovers();
        Ok(cache)
    }

    pub(crate) fn get(&self, key: Digest) -> Option<Parts> {
        let parts = entry::load(&self.path(key), key, &|| {})?;
        self.mark_as_used(key);
        Some(parts)
    }

    /// The mtime is the last use. Windows sets it only through a handle for writing.
    pub(crate) fn mark_as_used(&self, key: Digest) {
        if let Ok(file) = File::options().write(true).open(self.path(key)) {
            let _ = file.set_modified(SystemTime::now());
        }
    }

    pub(crate) fn put(&self, key: Digest, parts: &[Vec<u8>]) {
        let bytes = entry::encode(key, parts);
        let _ = self.write(key, bytes.len() as u64, &mut |mut file| file.write_all(&bytes));
    }

    /// `fill` writes the entry's file, which gets its name only if that succeeds.
    pub(crate) fn write(
        &self,
        key: Digest,
        length: u64,
        fill: &mut dyn FnMut(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        if length > entry::MAX_LENGTH.min(self.cap) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let (partial, path) = (self.new_partial_file(key), self.path(key));
        std::fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        // The lock tells it from a partial file that a killed build left.
        let lock = Lock::acquire(&partial)?;
        lock.file().set_len(0)?;
        if let Err(cause) = fill(lock.file()).and_then(|()| std::fs::rename(&partial, path)) {
            discard(lock);
            return Err(cause);
        }
        self.bytes_written.fetch_add(length, Relaxed);
        Ok(())
    }

    /// Keeps other builds from making the same entry. It waits for one that is making it, unless
    /// that is suspended, so look for the entry again once this returns.
    pub(super) fn lock_entry(&self, key: Digest, before_waiting: &mut dyn FnMut()) -> Option<Lock> {
        let path = self.busy_folder().join(key.to_string());
        Lock::try_acquire(&path).or_else(|| {
            before_waiting();
            Lock::acquire(&path).ok()
        })
    }

    pub(crate) fn path(&self, key: Digest) -> PathBuf {
        entry::path(&self.folder, key)
    }

    /// Holds locks, which are named by a key, and partial files, whose names start with one.
    fn busy_folder(&self) -> PathBuf {
        self.folder.join("busy")
    }

    fn new_partial_file(&self, key: Digest) -> PathBuf {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = SERIAL.fetch_add(1, Relaxed);
        self.busy_folder().join(format!("{key}.{}.{serial}", std::process::id()))
    }

    /// Removes what killed builds left. The folder may hold the user's own files too.
    fn remove_leftovers(&self) {
        let is_key = |word: &str| word.parse::<Digest>().is_ok();
        let is_number = |word: &str| word.parse::<u64>().is_ok();
        for path in fs::children(&self.busy_folder()).iter().filter(|path| !path.is_symlink()) {
            match fs::file_name(path).split('.').into_vec()[..] {
                [key] if is_key(key) => drop(Lock::try_acquire(path)),
                [key, process, serial]
                    if is_key(key) && is_number(process) && is_number(serial) =>
                {
                    Lock::try_acquire(path).into_iter().for_each(discard);
                }
                _ => {}
            }
        }
    }
}

/// A lock removes its file if that is empty.
fn discard(partial_file: Lock) {
    let _ = partial_file.file().set_len(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opening_removes_what_killed_builds_left_but_not_what_is_in_use() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open(home.path(), GIB).unwrap();
        let key = Digest::of("in use");
        let _lock = cache.lock_entry(key, &mut || {}).unwrap();
        std::fs::write(cache.new_partial_file(key), "half").unwrap();
        std::fs::write(cache.busy_folder().join(Digest::of("left").to_string()), "").unwrap();
        Cache::open(home.path(), GIB).unwrap();
        let busy = cache.busy_folder();
        assert_eq!(fs::children(&busy), [busy.join(key.to_string())]);
    }

    #[test]
    fn each_entry_of_earlier_releases_is_found_under_its_key() {
        let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/released");
        for (name, count) in [("cache", 19), ("af78eaa/cache", 20)] {
            let shards = fs::children(&released.join(name).join("v1"));
            let files: Vec<_> = shards.iter().flat_map(|shard| fs::children(shard)).collect();
            assert_eq!(files.len(), count);
            let home = tempfile::tempdir().unwrap();
            let cache = Cache::open(home.path(), GIB).unwrap();
            for file in files {
                let copy = home.path().join(file.strip_prefix(released.join(name)).unwrap());
                fs::create_dir(copy.parent().unwrap()).unwrap();
                std::fs::copy(&file, copy).unwrap();
                let key = fs::file_name(&file).parse().unwrap();
                let parts = cache.get(key).unwrap_or_else(|| panic!("{file:?} is not found"));
                assert_eq!(entry::encode(key, &parts), fs::read(&file).unwrap());
            }
        }
    }

    #[test]
    fn a_folder_with_the_users_files_is_not_tagged() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("thesis.tex"), "").unwrap();
        Cache::open(home.path(), GIB).unwrap();
        assert!(!home.path().join("CACHEDIR.TAG").exists());
        assert!(home.path().join("v1/CACHEDIR.TAG").exists());
    }

    #[test]
    fn a_large_entry_is_read_and_an_oversized_one_is_refused_unread() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open(home.path(), GIB).unwrap();
        let (key, large) = (Digest::of("key"), [vec![7; 17 << 20]]);
        cache.put(key, &large);
        assert!(cache.get(key).unwrap() == large);
        let file = File::options().write(true).open(cache.path(key)).unwrap();
        file.set_len(100 * GIB).unwrap();
        assert_eq!(cache.get(key), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_others_can_write_is_refused() {
        use std::os::unix::fs::PermissionsExt;
        let home = tempfile::tempdir().unwrap();
        let folder = Cache::open(home.path(), GIB).unwrap().folder;
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        std::fs::set_permissions(folder, std::fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::open(home.path(), GIB).is_err());
    }
}
