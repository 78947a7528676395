//! The proof that a folder of NVIDIA's packages is one that was fetched, and holds nothing else.

use crate::base::collections::SortedSet;
use crate::base::{Result, fs, home};
use std::path::{Path, PathBuf};

/// A download leaves this file in its folder.
pub(super) const MARK: &str = "fetched-by-nvcc-build";
/// Packages that are no wheels get this list, in the form of a wheel's.
const OWN_LIST: &str = "fetched-by-nvcc-build.list";

/// For a new download whose packages are no wheels.
pub(super) fn mark_with_list(folder: &Path) -> Result<()> {
    let mut list = format!("{OWN_LIST}\n");
    for file in files_below(folder) {
        list += &format!("{}\n", file.strip_prefix(folder).unwrap_or(&file).display());
    }
    fs::write(&folder.join(OWN_LIST), list)?;
    fs::write(&folder.join(MARK), "")
}

/// The mark is missing where an earlier release fetched the wheels, or the user ran the pip command
/// of our advice. Then the tag of the `area` counts, with the wheels' own lists of their files.
pub(super) fn were_fetched(area: &Path, folder: &Path) -> bool {
    let is_marked = folder.join(MARK).is_file() || home::is_tagged(area);
    is_marked && !folder.is_symlink() && !lists_of_files(folder).is_empty()
}

/// A file below the folder that came with none of the wheels.
pub(super) fn foreign_file(folder: &Path) -> Option<PathBuf> {
    // uv leaves its lock behind.
    let mut listed = SortedSet::from_iter([folder.join(MARK), folder.join(".lock")]);
    for list in lists_of_files(folder) {
        for line in std::fs::read_to_string(list).unwrap_or_default().lines() {
            // pip writes the list before it moves a wheel's scripts into the folder.
            let path = line.split(',').next().unwrap_or_default().trim_start_matches("../");
            listed.insert(folder.join(path));
        }
    }
    files_below(folder).into_iter().find(|file| !listed.contains(file))
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut pending) = (Vec::new(), fs::children(folder));
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.is_symlink() {
            pending.extend(fs::children(&path));
        } else {
            files.push(path);
        }
    }
    files
}

fn lists_of_files(folder: &Path) -> Vec<PathBuf> {
    let mut lists = Vec::new();
    for child in fs::children(folder) {
        let name = fs::file_name(&child);
        let is_nvidias = name.starts_with("nvidia_") || name.starts_with("cuda_");
        if is_nvidias && name.ends_with(".dist-info") {
            lists.push(child.join("RECORD"));
        } else if name == OWN_LIST {
            lists.push(child);
        }
    }
    lists
}
