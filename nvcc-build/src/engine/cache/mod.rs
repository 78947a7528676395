//! A store from keys to bytes, shared by concurrent builds.
//!
//! Once it is open nothing here can fail: what cannot be read or written is a miss.

pub(super) mod entry;
mod evict;
pub(crate) mod shared;

pub(crate) use entry::Parts;
pub(crate) use shared::SharedCache;

use crate::base::size::{GIB, size_from};
use crate::base::{Cargo, Digest, Lock, Result, fs, home};
use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

/// A new format gets a new folder, so releases can share a home.
const FORMAT: &str = "v1";

pub(crate) fn size_cap(cargo: &Cargo) -> Result<u64> {
    Ok(size_from(cargo, "NVCC_BUILD_CACHE_SIZE")?.unwrap_or(5 * GIB))
}

pub(crate) struct Cache {
    pub(super) folder: PathBuf,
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
        Lock::acquire(&cache.busy_folder().join("open"), || {})?;
        cache.remove_leftovers();
        Ok(cache)
    }

    pub(crate) fn get(&self, key: Digest) -> Option<Parts> {
        let mut file = File::open(self.path(key)).ok()?;
        let length = file.metadata().ok()?.len();
        let mut bytes = Vec::new();
        (length <= entry::MAX_LENGTH).then(|| file.read_to_end(&mut bytes).ok())??;
        let parts = entry::decode(key, &bytes)?;
        // The mtime is the last use. Windows sets it only through a handle for writing.
        let _ = file.set_modified(SystemTime::now()).or_else(|_| {
            let file = File::options().write(true).open(self.path(key))?;
            file.set_modified(SystemTime::now())
        });
        Some(parts)
    }

    pub(crate) fn put(&self, key: Digest, parts: &[impl AsRef<[u8]>]) {
        let _ = self.try_put(key, parts);
    }

    pub(super) fn try_put(&self, key: Digest, parts: &[impl AsRef<[u8]>]) -> io::Result<()> {
        let bytes = entry::encode(key, parts);
        if bytes.len() as u64 > entry::MAX_LENGTH.min(self.cap) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.write(key, &bytes)?;
        self.bytes_written.fetch_add(bytes.len() as u64, Relaxed);
        Ok(())
    }

    /// The partial file is locked, which tells it from one that a killed build left.
    fn write(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = SERIAL.fetch_add(1, Relaxed);
        let name = format!("{key}.{}.{serial}", std::process::id());
        let partial = self.busy_folder().join(name);
        let lock = Lock::acquire(&partial, || {})?;
        lock.file().set_len(0)?;
        lock.file().write_all(bytes)?;
        let path = self.path(key);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        std::fs::rename(partial, path)
    }

    /// Keeps other builds from making the same entry. It waits for one that is making it, so look
    /// for the entry again once this returns.
    pub(super) fn lock_entry(&self, key: Digest, before_waiting: impl FnMut()) -> io::Result<Lock> {
        Lock::acquire(&self.busy_folder().join(key.to_string()), before_waiting)
    }

    fn path(&self, key: Digest) -> PathBuf {
        entry::path(&self.folder, key)
    }

    /// Holds locks and partial files.
    fn busy_folder(&self) -> PathBuf {
        self.folder.join("busy")
    }

    /// Dropping a lock removes its file.
    fn remove_leftovers(&self) {
        for path in fs::children(&self.busy_folder()) {
            drop(Lock::try_acquire(&path));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opening_removes_what_killed_builds_left_but_not_what_is_in_use() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open(home.path(), GIB).unwrap();
        let key = Digest::of("in use");
        let _lock = cache.lock_entry(key, || {}).unwrap();
        std::fs::write(cache.busy_folder().join("left.1.0"), "half").unwrap();
        Cache::open(home.path(), GIB).unwrap();
        let busy = cache.busy_folder();
        assert_eq!(fs::children(&busy), [busy.join(key.to_string())]);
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
    fn an_oversized_file_is_refused_unread() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache::open(home.path(), GIB).unwrap();
        let key = Digest::of("key");
        cache.put(key, &["value"]);
        assert_eq!(cache.get(key).unwrap(), [b"value"]);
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
