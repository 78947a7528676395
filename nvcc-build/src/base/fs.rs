//! File operations that name the file when they fail, and that a crash cannot leave half done.

use crate::base::collections::{Gather, PushAll, sort};
use crate::base::{Error, Result, os};
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::io("read", path, cause))
}

/// At most so many bytes. Empty unless it is a plain file that can be read, since a pipe might never end.
pub(crate) fn read_start(path: &Path, length: u64) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file() {
        let _ = fs::File::open(path).and_then(|file| (&file).take(length).read_to_end(&mut start));
    }
    start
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
    partial.push(".nvcc-build-partial");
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
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut paths = entries.filter_map(|entry| Some(entry.ok()?.path())).into_vec();
    sort(&mut paths);
    paths
}

/// As a shell in `working_folder` would find it, with `folders` for its `PATH`.
pub(crate) fn find_program(
    name: &Path,
    folders: Option<&OsStr>,
    working_folder: &Path,
) -> Option<PathBuf> {
    which::which_in(name, folders, working_folder).ok()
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
                pending
                    .push_all(step.read_link().map(|target| step.with_file_name("").join(target)));
            }
            steps.push_all(step.file_name().map(|_| (step.components().collect(), metadata)));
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn an_edit_that_keeps_the_size_and_the_mtime_changes_the_stamp() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let stamps = ["a", "b"].map(|text| {
            std::thread::sleep(Duration::from_millis(40));
            write(&path, text).unwrap();
            let long_ago = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
            fs::File::options().write(true).open(&path).unwrap().set_modified(long_ago).unwrap();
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
