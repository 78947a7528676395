//! Where a download grows and a removal shrinks, so that each folder is whole or absent.

use crate::base::{Lock, Result, fs};
use std::io;
use std::path::{Path, PathBuf};

/// A number follows. No user gives a folder such a name.
pub(super) const PREFIX: &str = "nvcc-build-partial-";

/// A folder that nobody else uses while this exists.
pub(super) struct SideFolder {
    pub(super) path: PathBuf,
    /// Whether a suspended process held the first one.
    pub(super) is_spare: bool,
    _lock: Lock,
}

impl SideFolder {
    /// All ask for the same folder of `area` first, and so wait for a download in progress. If its
    /// holder is suspended, they go on to the next.
    pub(super) fn claim(area: &Path) -> io::Result<Self> {
        let mut number = 0;
        loop {
            let path = area.join(format!("{PREFIX}{number}"));
            match Lock::acquire(&path.with_extension("lock")) {
                Err(cause) if cause.kind() == io::ErrorKind::TimedOut => number += 1,
                lock => return Ok(Self { _lock: lock?, path, is_spare: number > 0 }),
            }
        }
    }

    /// Takes a folder away at one stroke, and then deletes it.
    pub(super) fn discard(&self, folder: &Path) -> Result<()> {
        let discarded = self.path.join("discarded");
        fs::create_dir(&self.path)?;
        fs::remove(&discarded)?;
        fs::rename(folder, &discarded)?;
        fs::remove(&discarded)
    }
}

impl Drop for SideFolder {
    fn drop(&mut self) {
        let _ = fs::remove(&self.path);
    }
}
