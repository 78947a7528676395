//! The one rule for which files and folders cargo watches.
//!
//! Cargo compares mtimes with the start of the script's last run. It searches a folder to its full
//! depth, and it reruns the script on every build if a watched path is missing.

use super::Cargo;
use crate::base::collections::{Gather, PushAll, SortedSet};
use crate::base::paths::{stays_below, tails};
use crate::base::{Result, fs, os};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// These are too large to search on every build.
const SYSTEM_FOLDERS: [&str; 8] =
    ["/bin", "/etc", "/lib", "/lib64", "/usr/bin", "/usr/include", "/usr/lib", "/usr/lib64"];

impl Cargo {
    /// Has cargo rerun the script when a file, or anything below a folder, changes, or when a
    /// symlink on the way to it does.
    ///
    /// Three things are left out, since each would rerun it on every build: what is missing, what
    /// the script writes itself, and a folder that holds the output.
    pub(crate) fn watch(&self, path: &Path) {
        if self.is_in_a_whole(path) {
            return;
        }
        self.watch_as_it_is(path);
        let steps = fs::way_to(path, &mut self.told.lock().followed);
        for (link, _) in steps.iter().filter(|(_, metadata)| metadata.is_symlink()) {
            self.watch_symlink(link);
        }
    }

    /// Watches a folder with one directive, which stands for all that lies below it.
    pub(crate) fn watch_as_one(&self, folder: &Path) {
        self.watch(folder);
        let mut told = self.told.lock();
        if told.files.contains(folder) {
            told.whole.insert(folder.to_owned());
        }
    }

    fn is_in_a_whole(&self, path: &Path) -> bool {
        let is_below = |folder: &PathBuf| path.strip_prefix(folder).is_ok_and(stays_below);
        self.told.lock().whole.iter().any(is_below)
    }

    fn watch_as_it_is(&self, path: &Path) {
        let Ok(metadata) = path.metadata() else {
            return;
        };
        let watched = match self.paths.get() {
            None => Some(path.to_owned()),
            Some(paths) if metadata.is_dir() => paths.can_watch(path).then(|| path.to_owned()),
            Some(paths) => paths.outside_the_build(path),
        };
        self.told.lock().files.extend(watched);
    }

    /// Cargo reads the mtime of a symlink itself only while it searches a folder.
    fn watch_symlink(&self, link: &Path) {
        let (Some(paths), Some(folder)) = (self.paths.get(), link.parent()) else {
            return;
        };
        // Those at the top, such as `/lib`, never change, and the top's time does with each container.
        if paths.is_written(link) || folder.parent().is_none() {
            return;
        }
        let is_the_systems = SYSTEM_FOLDERS.iter().any(|system| link.starts_with(system));
        if link.is_dir() && is_the_systems {
            self.watch_entries(link);
        } else if link.is_dir() {
            self.watch_as_it_is(link);
        } else if is_the_systems || paths.holds_the_output(folder) {
            self.watch_entries(folder);
        } else {
            self.told.lock().files.insert(folder.to_owned());
        }
    }

    /// Has cargo rerun the script when a folder gains, loses or replaces an entry, but not when what
    /// lies below it changes. So it works for a folder that holds the output, or a huge one.
    ///
    /// Cargo has no such directive. But it passes over each entry that it cannot examine, so the
    /// folder is named by a path of Linux's greatest length, to which no entry's name can be added.
    pub(crate) fn watch_entries(&self, folder: &Path) {
        const LONGEST_PATH: usize = 4095;
        let path: PathBuf = folder.components().collect();
        let Some(path) = path.to_str().filter(|_| cfg!(target_os = "linux")) else {
            return;
        };
        // The top folder is its own parent. Cargo would shorten a path that was padded with `/.`.
        let room = LONGEST_PATH.saturating_sub(path.len());
        let padded = format!("{}{}{path}", "/..".repeat(room / 3), "/".repeat(room % 3));
        self.told.lock().listed.insert(padded.into());
    }

    /// Has cargo rerun the script when a path that is missing comes into being.
    pub(crate) fn watch_for(&self, path: &Path) {
        if self.is_in_a_whole(path) {
            return;
        }
        let missing = path.ancestors().take_while(|step| !step.exists()).last();
        if let (Some(missing), Some(paths)) = (missing, self.paths.get()) {
            if !paths.is_written(missing) {
                self.told.lock().awaited.insert(missing.to_owned());
            }
        }
    }

    /// Has cargo rerun the script when a file of one of these names appears in one of these folders.
    pub(crate) fn watch_search<'a>(
        &self,
        folders: impl Iterator<Item = &'a Path>,
        names: &SortedSet<&str>,
    ) {
        let leaves = |name: &&&str| name.contains("..") || Path::new(name).is_absolute();
        let leading_outside = names.iter().filter(leaves).into_vec();
        for folder in folders {
            self.watch(folder);
            self.watch_for(folder);
            if self.paths.get().is_none_or(|paths| paths.can_watch(folder)) {
                leading_outside.iter().for_each(|name| self.watch_for(&folder.join(name)));
            } else {
                names.iter().for_each(|name| self.watch_for(&folder.join(name)));
            }
        }
    }

    /// For headers of which only the paths are known, and the folders that were searched for them.
    pub(crate) fn watch_headers<'a>(
        &self,
        files: &[PathBuf],
        folders: impl Iterator<Item = &'a Path>,
    ) {
        files.iter().for_each(|file| self.watch(file));
        let mut names = SortedSet::new();
        for file in files {
            names.extend(tails(file.to_str().unwrap_or_default()).filter(|it| !it.contains("..")));
        }
        self.watch_search(folders, &names);
    }

    /// Takes back the watching of these real paths. A folder above one gives way to its other children,
    /// so cargo no longer notices a new file directly in it.
    pub(crate) fn stop_watching(&self, unwanted: &[PathBuf]) {
        if unwanted.is_empty() {
            return;
        }
        let files = &mut self.told.lock().files;
        let mut pending = std::mem::take(files).to_vec();
        let mut opened = SortedSet::new();
        while let Some(path) = pending.pop() {
            let real = fs::real_path(&path).unwrap_or(path.clone());
            if unwanted.iter().any(|it| real.starts_with(it)) {
                continue;
            }
            if !unwanted.iter().any(|it| it.starts_with(&real)) {
                files.insert(path);
            } else if opened.insert(real) {
                pending.push_all(fs::children(&path).into_iter().filter(|child| child.exists()));
            }
        }
    }

    /// Makes a folder of symlinks to the awaited paths. Cargo passes over one that leads nowhere.
    /// Once it leads to a file, however old, its own mtime counts, which is after the script's start.
    pub(super) fn watch_awaited(&self) -> Result<()> {
        let mut told = self.told.lock();
        let Some(paths) = self.paths.get().filter(|_| !os::IS_WINDOWS) else {
            return Ok(());
        };
        let is_covered = |path: &PathBuf| {
            let leaves = path.iter().any(|name| name == "..");
            !leaves && path.ancestors().any(|folder| told.files.contains(folder))
        };
        let awaited = told.awaited.iter().filter(|path| !is_covered(path)).into_vec();
        let folder = paths.work.join("awaited");
        fs::create_empty_dir(&folder)?;
        for (number, path) in awaited.iter().enumerate() {
            // A word of a source that is no path, such as one that is too long, cannot appear.
            let link = folder.join(number.to_string());
            let _ = os::link(path, &link);
        }
        let long_ago = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
        if std::fs::File::open(&folder).and_then(|it| it.set_modified(long_ago)).is_ok() {
            told.files.insert(folder);
        }
        Ok(())
    }

    pub(crate) fn read(&self, path: &Path) -> io::Result<String> {
        self.watch(path);
        std::fs::read_to_string(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::fs;

    #[test]
    fn nothing_is_watched_that_would_rerun_every_build() {
        let top = tempfile::tempdir().unwrap();
        let [source, out_dir] = ["k.cu", "out"].map(|name| top.path().join(name));
        let cargo = Cargo::default();
        let generated = cargo.paths(Some(&out_dir), "k").unwrap().work.join("generated.h");
        for file in [&source, &generated] {
            fs::write(file, "").unwrap();
        }
        for path in [&source, &generated, &out_dir, top.path(), &top.path().join("missing.h")] {
            cargo.watch(path);
        }
        assert_eq!(*cargo.told.lock().files, [source]);
    }
}
