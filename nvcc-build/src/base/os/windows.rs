//! What stands in on Windows for the calls of `unix.rs`.

use std::fs::{File, Metadata};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::{fs, io};

pub(crate) fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else {
        return Some(0);
    };
    let mut at = 0;
    while at < haystack.len() {
        if haystack[at] == first && haystack[at..].starts_with(needle) {
            return Some(at);
        }
        at += 1;
    }
    None
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Each user has a temporary folder of their own.
pub(crate) fn users_temporary_folder(name: &str) -> std::path::PathBuf {
    std::env::temp_dir().join(name)
}

/// Only some users may make symlinks.
pub(crate) fn link(original: &Path, link: &Path) -> io::Result<()> {
    fs::copy(original, link).map(drop)
}

pub(crate) fn inode_and_change_time(_: &Metadata) -> Option<(u64, i128)> {
    None
}

pub(crate) fn lock(file: &File) -> io::Result<()> {
    fs4::FileExt::lock(file)
}

pub(crate) fn try_lock(file: &File) -> bool {
    fs4::FileExt::try_lock(file).is_ok()
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    fs4::FileExt::unlock(file)
}

pub(crate) fn was_killed(_: ExitStatus) -> bool {
    false
}

pub(crate) fn wait(mut child: Child) -> io::Result<(ExitStatus, f64, u64)> {
    Ok((child.wait()?, 0.0, 0))
}

/// There is none, since cargo's job object ends the compilers.
pub(crate) enum Watchdog {}

impl Watchdog {
    pub(crate) fn start(_follow_parent: bool) -> Option<Self> {
        None
    }

    pub(crate) fn adopt(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }
}
