//! What cargo has to watch so that it runs CMake whenever CMake might have work.

use super::file_api::{Project, Target};
use super::tree::Tree;
use crate::base::{Cargo, fs};
use crate::cuda::depfile;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) fn emit(
    source_dir: &Path,
    tree: &Tree,
    project: &Project,
    built: &[&Target],
    cargo: &Cargo,
) {
    let sources = || built.iter().flat_map(|target| &target.sources);
    let mut files = headers(tree);
    files.extend(sources().chain(&project.inputs).cloned());
    // A new file may match a glob, or be found ahead of a header.
    let folders = (sources().filter_map(|source| source.parent()))
        .chain(built.iter().flat_map(|target| &target.include_dirs).map(PathBuf::as_path))
        .chain([source_dir]);
    cargo.watch_headers(&Vec::from_iter(files), BTreeSet::from_iter(folders).into_iter());
}

/// From the depfile beside each object.
fn headers(tree: &Tree) -> BTreeSet<PathBuf> {
    let depfiles = tree.files().into_iter().filter(|file| fs::file_name(file).ends_with(".d"));
    let read = |file: PathBuf| depfile::parse_make(&std::fs::read_to_string(file).ok()?);
    let names: BTreeSet<_> = depfiles.filter_map(read).flatten().collect();
    names.iter().map(|name| tree.build_dir.join(name)).collect()
}
