//! File operations that name the file when they fail, and that a crash cannot leave half done.

use crate::base::{Error, Result, os};
use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, io};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::io("read", path, cause))
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).map_err(|cause| Error::io("write", path, cause))
}

/// Leaves an equal file alone, since a new mtime makes cargo recompile what includes it.
pub(crate) fn write_if_changed(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let contents = contents.as_ref();
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let mut partial = path.as_os_str().to_owned();
    partial.push(".partial");
    write(partial.as_ref(), contents)?;
    rename(partial.as_ref(), path)
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|cause| Error::io("write", to, cause))
}

pub(crate) fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|cause| Error::io("create", path, cause))
}

/// Removes a file or a folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.map_err(|cause| Error::io("remove", path, cause))
}

pub(crate) fn create_empty_dir(path: &Path) -> Result<()> {
    remove(path)?;
    create_dir(path)
}

/// A symlink where the system has them for everyone, else a copy.
pub(crate) fn link(original: &Path, link: &Path) -> Result<()> {
    remove(link)?;
    os::link(original, link).map_err(|cause| Error::io("create", link, cause))
}

/// What a folder holds, sorted. A folder that cannot be read holds nothing.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn file_name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// The path with no symlink in it, and without the `\\?\` that Windows tools cannot read.
pub(crate) fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    Ok(real.to_str().and_then(without_verbatim_prefix).map_or(real, PathBuf::from))
}

/// `None` for a path that has no other form, as on a volume with no drive letter.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => (rest.get(1..2) == Some(":")).then(|| rest.to_owned()),
    }
}

/// The folders and symlinks that lead to a file, and the file, but for those that were `seen`.
pub(crate) fn way_to(path: &Path, seen: &mut HashSet<PathBuf>) -> Vec<(PathBuf, Metadata)> {
    let (mut steps, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(path) = pending.pop() {
        for step in path.ancestors().take_while(|step| seen.insert(step.to_path_buf())) {
            let Ok(metadata) = step.symlink_metadata() else { continue };
            if metadata.is_symlink() && step.exists() {
                pending.extend(step.read_link().map(|target| step.with_file_name("").join(target)));
            }
            steps.extend(step.file_name().map(|_| (step.components().collect(), metadata)));
        }
    }
    steps
}

/// Paths travel through cargo's directives and nvcc's plans, which are UTF-8.
pub(crate) fn utf8(path: &Path) -> Result<&str> {
    path.to_str()
        .ok_or_else(|| Error::invalid(format!("the path {path:?} is not UTF-8")).help("rename it"))
}

/// What changes whenever a file does. Nobody can set the change time, unlike the mtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Stamp {
    size: u64,
    /// Zero where the system does not tell.
    pub(crate) inode: u64,
    /// Nanoseconds since 1970.
    pub(crate) modified: i128,
    pub(crate) changed: i128,
}

impl Stamp {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Some(Self::with_metadata(path, &fs::metadata(path).ok()?))
    }

    /// The metadata may be that of a symlink itself.
    pub(crate) fn with_metadata(path: &Path, metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok();
        let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let modified = modified.map_or(0, |since| since.as_nanos() as i128);
        let (inode, changed) = os::inode_and_change_time(path, metadata).unwrap_or((0, modified));
        Self { size: metadata.len(), inode, modified, changed }
    }
}

/// A lock between threads and processes. The system frees it when its holder dies, and its file
/// exists only while it is held.
pub(crate) struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Calls `before_waiting` if someone else holds the lock.
    pub(crate) fn acquire(path: &Path, mut before_waiting: impl FnMut()) -> io::Result<Self> {
        loop {
            let file = Self::open_patiently(path)?;
            if !os::try_lock(&file) {
                before_waiting();
                os::lock(&file)?;
            }
            if let Some(lock) = Self::if_still_linked(file, path) {
                return Ok(lock);
            }
        }
    }

    pub(crate) fn try_acquire(path: &Path) -> Option<Self> {
        let file = Self::open(path).ok()?;
        if !os::try_lock(&file) {
            return None;
        }
        Self::if_still_linked(file, path)
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    fn open(path: &Path) -> io::Result<File> {
        let mut options = File::options();
        options.write(true).create(true).truncate(false).open(path)
    }

    /// On some of Windows' file systems, a removed file keeps its name and refuses to open until
    /// all who waited for it have closed it.
    fn open_patiently(path: &Path) -> io::Result<File> {
        let started = Instant::now();
        loop {
            let opened = Self::open(path);
            let is_denied = |cause: &io::Error| cause.kind() == io::ErrorKind::PermissionDenied;
            let may_pass = os::IS_WINDOWS && opened.as_ref().is_err_and(is_denied);
            if !may_pass || started.elapsed() > Duration::from_secs(2) {
                return opened;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// The last holder unlinked the file, and a lock on an unlinked file excludes nobody.
    fn if_still_linked(file: File, path: &Path) -> Option<Self> {
        (Stamp::of(path)?.inode == os::inode(&file)?).then(|| Self { file, path: path.to_owned() })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        let _ = os::unlock(&self.file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::SeqCst;

    #[test]
    fn a_lock_admits_one_holder_and_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let inside = AtomicBool::new(false);
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    for _ in 0..200 {
                        let _lock = Lock::acquire(&path, || {}).unwrap();
                        assert!(!inside.swap(true, SeqCst));
                        std::thread::yield_now();
                        inside.store(false, SeqCst);
                    }
                });
            }
        });
        assert!(!path.exists());
    }

    #[test]
    fn a_lock_on_a_replaced_file_is_none_and_a_locked_file_can_be_read() {
        let folder = tempfile::tempdir().unwrap();
        let [path, moved] = ["lock", "moved"].map(|name| folder.path().join(name));
        let old = Lock::open(&path).unwrap();
        rename(&path, &moved).unwrap();
        write(&path, "a").unwrap();
        assert!(Lock::if_still_linked(old, &path).is_none());
        let _lock = Lock::try_acquire(&path).unwrap();
        assert_eq!(read(&path).unwrap(), b"a");
    }

    #[test]
    fn an_edit_that_keeps_the_size_and_the_mtime_changes_the_stamp() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let stamps = ["a", "b"].map(|text| {
            std::thread::sleep(Duration::from_millis(40));
            write(&path, text).unwrap();
            let long_ago = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
            Lock::open(&path).unwrap().set_modified(long_ago).unwrap();
            Stamp::of(&path).unwrap()
        });
        assert_ne!(stamps[0], stamps[1]);
    }

    #[test]
    fn drives_and_network_shares_get_their_plain_names() {
        let paths = [r"\\?\C:\a", r"\\?\UNC\host\a", r"\\?\Volume{1}\a", "/a"];
        let plain = [Some(r"C:\a".into()), Some(r"\\host\a".into()), None, None];
        assert_eq!(paths.map(without_verbatim_prefix), plain);
    }

    #[test]
    fn an_equal_file_is_not_rewritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write_if_changed(&path, "a").unwrap();
        let stamp = Stamp::of(&path);
        write_if_changed(&path, "a").unwrap();
        assert_eq!(Stamp::of(&path), stamp);
        write_if_changed(&path, "b").unwrap();
        assert_eq!(read(&path).unwrap(), b"b");
    }
}
