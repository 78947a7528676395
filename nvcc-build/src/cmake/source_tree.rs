//! Finds out what a project writes into its own source folder. Cargo would take that for an edit,
//! and run the script again on every build.

use crate::base::{Digest, Paths, Result, fs};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The source folder at one moment.
#[derive(Default)]
pub(super) struct Snapshot {
    files: BTreeMap<PathBuf, SystemTime>,
    /// Each with its time and its children.
    folders: BTreeMap<PathBuf, (SystemTime, Vec<PathBuf>)>,
}

/// A file that each configure step writes.
pub(super) struct Rewritten {
    pub(super) path: PathBuf,
    pub(super) keeps_its_text: bool,
}

impl Snapshot {
    pub(super) fn take(paths: &Paths, source_dir: &Path) -> Self {
        // Cargo puts this tag into its target folder.
        let is_foreign = |folder: &Path| {
            folder.ends_with(".git")
                || paths.is_written(folder)
                || folder.join("CACHEDIR.TAG").exists()
        };
        let mut snapshot = Self::default();
        let mut pending = vec![source_dir.to_owned()];
        while let Some(path) = pending.pop() {
            let metadata =
                if path == source_dir { path.metadata() } else { path.symlink_metadata() };
            let Ok((is_folder, time)) = metadata.and_then(|it| Ok((it.is_dir(), it.modified()?)))
            else {
                continue;
            };
            if !is_folder {
                snapshot.files.insert(path, time);
            } else if !is_foreign(&path) {
                let children = fs::children(&path);
                pending.extend_from_slice(&children);
                snapshot.folders.insert(path, (time, children));
            }
        }
        snapshot
    }

    /// Call this after configuring. If a file has changed since the snapshot, `configure` runs once
    /// more, which tells what the project writes each time from what it wrote once, and from an edit
    /// that the user made meanwhile.
    pub(super) fn rewritten_files(
        &self,
        now: &Self,
        configure: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Rewritten>> {
        let changed = now.files.iter().filter(|(path, time)| self.files.get(*path) != Some(time));
        let changed: Vec<_> =
            changed.map(|(path, time)| (path, *time, Digest::of_file(path).ok())).collect();
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        configure()?;
        let mut rewritten = Vec::new();
        for (path, time, digest) in changed {
            if path.symlink_metadata().and_then(|it| it.modified()).is_ok_and(|later| later != time)
            {
                let keeps_its_text = Digest::of_file(path).ok() == digest;
                rewritten.push(Rewritten { path: path.clone(), keeps_its_text });
            }
        }
        Ok(rewritten)
    }

    /// A file that was made and removed again leaves a new time on its folder. With the old time
    /// back, cargo can go on watching the folder for new files.
    pub(super) fn restore_times_of_folders(&self) {
        for (folder, (time, children)) in &self.folders {
            let has_new_time = folder.metadata().and_then(|it| it.modified()).ok() != Some(*time);
            if has_new_time && fs::children(folder) == *children {
                // At worst the script runs again.
                let _ = std::fs::File::open(folder).and_then(|it| it.set_modified(*time));
            }
        }
    }
}
