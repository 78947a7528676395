//! Tells whether files have stayed as they were since the build began. Only then is a result that
//! was made from them stored.

use super::scan::{Scan, files_of};
use crate::base::collections::PushAll;
use crate::base::{Paths, Stamp, fs};
use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Start {
    paths: Paths,
    /// By the file system's clock.
    pub(super) time: i128,
    /// The inode of each folder on the way to those that the build works in and searches.
    inodes: HashMap<PathBuf, u64>,
}

impl Start {
    pub(super) fn now(paths: &Paths, searched: &[String]) -> Self {
        let time = next_tick(&paths.scratch.join("clock"));
        let mut seen = HashSet::new();
        let mut folders = vec![paths.root.clone(), paths.out_dir.clone()];
        folders.push_all(searched.iter().map(|folder| paths.locate(folder)));
        let mut inodes = HashMap::new();
        for folder in &folders {
            for (path, metadata) in fs::way_to(folder, &mut seen) {
                let inode = Stamp::with_metadata(&path, &metadata).inode;
                inodes.insert(path, inode);
            }
        }
        Self { paths: paths.clone(), time, inodes }
    }

    /// Whether the scans describe what a compiler saw, at whatever time since the start.
    pub(super) fn saw(&self, scans: &[Arc<Scan>], searched: &[String]) -> bool {
        let mut seen = HashSet::new();
        let mut way_is_old = |path: &Path| {
            fs::way_to(path, &mut seen)
                .iter()
                .all(|(step, metadata)| self.is_in_place(step, metadata))
        };
        for file in files_of(scans) {
            let path = self.paths.locate(&file.path);
            if Stamp::of(&path) != Some(file.stamp) || !way_is_old(&path) {
                return false;
            }
        }
        if !searched.iter().all(|folder| way_is_old(&self.paths.locate(folder))) {
            return false;
        }
        // A file that was only probed for leaves no trace but in its folder.
        for scan in scans.iter().filter(|scan| !scan.probes.is_empty()) {
            let mut places = scan.absent.clone();
            for name in &scan.probes {
                places.push_all(searched.iter().map(|folder| format!("{folder}/{name}")));
            }
            if !places.iter().all(|place| self.nothing_came_or_went(place)) {
                return false;
            }
        }
        true
    }

    fn nothing_came_or_went(&self, place: &str) -> bool {
        let place = self.paths.locate(place);
        // The folders around the build's output change all the time.
        let nearest = place.ancestors().find(|path| path.exists());
        nearest.is_none_or(|path| self.is_old(path) || path.is_dir() && !self.paths.can_watch(path))
    }

    /// A folder's times also change when its entries do, so a recent one need not have been swapped.
    fn is_in_place(&self, path: &Path, metadata: &Metadata) -> bool {
        let stamp = Stamp::with_metadata(path, metadata);
        if stamp.changed < self.time {
            return true;
        }
        // Moving a folder changes its parent, and its own change time but not its mtime.
        let is_the_same =
            self.inodes.get(path) == Some(&stamp.inode) && stamp.changed == stamp.modified;
        metadata.is_dir() && (is_the_same || path.parent().is_none_or(|parent| self.is_old(parent)))
    }

    fn is_old(&self, path: &Path) -> bool {
        Stamp::of(path).is_some_and(|stamp| stamp.changed < self.time)
    }
}

/// File times advance in ticks of a few milliseconds. Waiting for the next one sets what the
/// script has just generated apart from what changes from now on.
fn next_tick(marker: &Path) -> i128 {
    let now =
        || std::fs::write(marker, "x").ok().and(Stamp::of(marker)).map_or(0, |stamp| stamp.changed);
    let first = now();
    for _ in 0..20 {
        std::thread::sleep(std::time::Duration::from_millis(1));
        let time = now();
        if time > first {
            return time;
        }
    }
    first
}
