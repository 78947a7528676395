//! Lists and removes what was fetched, for `cargo nvcc cache`.

use super::download::ENDING_OF_A_FILE;
use super::pins::PINS;
use super::side_folder::{PREFIX, SideFolder};
use super::{dependency, libraries, prebuilt, toolkit, wheels};
use crate::base::{Error, Lock, Result, Version, fs};
use crate::plan::dependency::AREA as AREA_OF_TREES;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// All that was fetched into one home. Nothing else that lies there is listed or removed.
pub struct Downloads {
    home: PathBuf,
}

impl Downloads {
    /// The home need not exist.
    pub fn in_home(home: &Path) -> Self {
        Self { home: home.to_owned() }
    }

    /// The folders of fetched toolkits, each named by its version.
    pub fn toolkits(&self) -> Vec<PathBuf> {
        let area = self.home.join(toolkit::AREA);
        let folders = PINS.iter().map(|pin| area.join(pin.version));
        folders.filter(|folder| wheels::were_fetched(&area, folder)).collect()
    }

    /// The folders of the libraries that were added to toolkits.
    pub fn libraries(&self) -> Vec<PathBuf> {
        let area = self.home.join(libraries::AREA);
        let mut releases = real_folders_in(&area);
        releases.retain(|release| Version::parse(fs::file_name(release)).is_some());
        let targets = releases.iter().flat_map(|release| real_folders_in(release));
        let folders = targets.flat_map(|target| fs::children(&target));
        folders.filter(|folder| wheels::were_fetched(&area, folder)).collect()
    }

    /// The fetched trees of dependencies, each named `NAME-VERSION`, then the prebuilt files.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        [self.trees(), self.prebuilt_files()].concat()
    }

    fn prebuilt_files(&self) -> Vec<PathBuf> {
        let mut files = fs::children(&self.home.join(prebuilt::AREA));
        files.retain(|file| fs::file_name(file).ends_with(ENDING_OF_A_FILE) && file.is_file());
        files
    }

    fn trees(&self) -> Vec<PathBuf> {
        let mut trees = real_folders_in(&self.home.join(AREA_OF_TREES));
        trees.retain(|tree| dependency::was_fetched(tree));
        trees
    }

    /// Removes the toolkits and their libraries, and returns the former. A folder to which files
    /// were added stays, and is named on stderr.
    pub fn remove_toolkits(&self) -> Result<Vec<PathBuf>> {
        let (mut toolkits, mut libraries) = (self.toolkits(), self.libraries());
        toolkits.retain(|folder| holds_only_wheels(folder));
        libraries.retain(|folder| holds_only_wheels(folder));
        self.remove(libraries::AREA, &libraries)?;
        for library in &libraries {
            // The folders of its target and its release go if they are empty now.
            for folder in library.ancestors().skip(1).take(2) {
                let _ = std::fs::remove_dir(folder);
            }
        }
        self.remove(toolkit::AREA, &toolkits)?;
        Ok(toolkits)
    }

    /// Removes the `dependencies` that no build has asked for in this long, and returns them.
    pub fn remove_dependencies(&self, unused_for: Duration) -> Result<Vec<PathBuf>> {
        let age = |file: &Path| file.metadata().ok()?.modified().ok()?.elapsed().ok();
        let (mut trees, mut files) = (self.trees(), self.prebuilt_files());
        trees.retain(|tree| age(&dependency::mark(tree)).unwrap_or_default() >= unused_for);
        files.retain(|file| age(file).unwrap_or_default() >= unused_for);
        self.remove(prebuilt::AREA, &files)?;
        // A build that fetches one of them anew has to wait until its old mark is gone.
        let _side = self.remove(AREA_OF_TREES, &trees)?;
        for tree in &trees {
            fs::remove(&dependency::mark(tree))?;
        }
        Ok([trees, files].concat())
    }

    /// What killed downloads left goes too. No download starts in the area while the result lives.
    fn remove(&self, area: &str, folders: &[PathBuf]) -> Result<Option<SideFolder>> {
        let area = self.home.join(area);
        for folder in real_folders_in(&area) {
            if fs::file_name(&folder).starts_with(PREFIX) {
                if let Some(_unused) = Lock::try_acquire(&folder.with_extension("lock")) {
                    fs::remove(&folder)?;
                }
            }
        }
        if folders.is_empty() {
            return Ok(None);
        }
        let side = SideFolder::claim(&area).map_err(|cause| Error::io("lock", &area, cause))?;
        for folder in folders.iter().filter(|folder| folder.exists()) {
            side.discard(folder)?;
        }
        Ok(Some(side))
    }
}

fn holds_only_wheels(folder: &Path) -> bool {
    let foreign = wheels::foreign_file(folder);
    if let Some(file) = &foreign {
        eprintln!("{} is kept, since {} was not fetched", folder.display(), file.display());
    }
    foreign.is_none()
}

/// A symlink leads to something of the user's.
fn real_folders_in(folder: &Path) -> Vec<PathBuf> {
    let mut children = fs::children(folder);
    children.retain(|child| child.is_dir() && !child.is_symlink());
    children
}
