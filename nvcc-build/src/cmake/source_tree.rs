//! Finds out what a project writes into its own source folder. Cargo would take that for an edit,
//! and run the script again on every build.

use crate::base::{Digest, Paths, Result, fs, os};
use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The source folder at one moment.
#[derive(Default)]
pub(super) struct Snapshot {
    /// Of the files and the folders.
    times: BTreeMap<PathBuf, SystemTime>,
    /// Each with its children.
    folders: BTreeMap<PathBuf, Vec<PathBuf>>,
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
                snapshot.times.insert(path, time);
            } else if !is_foreign(&path) {
                let children = fs::children(&path);
                pending.extend_from_slice(&children);
                snapshot.times.insert(path.clone(), time);
                snapshot.folders.insert(path, children);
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
        let files = now.times.iter().filter(|(path, _)| !now.folders.contains_key(*path));
        let changed = files.filter(|(path, time)| self.times.get(*path) != Some(time));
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

    /// Gives the earlier times back to what has changed at or below the real paths in `written`, and
    /// to each folder in which nothing else came or went. Cargo then sees no change, and can go on
    /// watching the folders for new files. Returns those of `written` that it has to be kept from.
    pub(super) fn restore_times(
        &self,
        paths: &Paths,
        source_dir: &Path,
        mut written: Vec<PathBuf>,
    ) -> Vec<PathBuf> {
        let now = Self::take(paths, source_dir);
        let writer_of = |path: &Path| {
            let real = fs::real_path(path.parent()?).ok()?.join(path.file_name()?);
            written.iter().find(|it| real.starts_with(it)).cloned()
        };
        let others = |children: &[PathBuf]| -> Vec<PathBuf> {
            children.iter().filter(|child| writer_of(child).is_none()).cloned().collect()
        };
        let (mut restored, mut refused) = (Vec::new(), Vec::new());
        for (path, time) in &now.times {
            // What is new takes the time of the nearest folder that is not.
            let earlier = path.ancestors().find_map(|step| self.times.get(step));
            let Some(earlier) = earlier.filter(|earlier| *earlier != time) else { continue };
            match (writer_of(path), self.folders.get(path)) {
                (Some(writer), _) if set_time(path, *earlier) => restored.push(writer),
                (Some(writer), _) => refused.push(writer),
                (None, Some(children)) if others(children) == others(&fs::children(path)) => {
                    // If this fails, the script runs again.
                    set_time(path, *earlier);
                }
                (None, _) => {}
            }
        }
        written.retain(|path| refused.contains(path) || !restored.contains(path));
        written
    }
}

/// Whether it could be done.
fn set_time(path: &Path, time: SystemTime) -> bool {
    // Windows asks for the right to write, which Unix gives for no folder.
    let file = File::options().read(true).write(os::IS_WINDOWS).open(path);
    !path.is_symlink() && file.and_then(|file| file.set_modified(time)).is_ok()
}
