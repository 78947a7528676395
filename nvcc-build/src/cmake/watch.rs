//! What cargo has to watch so that it runs CMake whenever CMake might have work.

use super::file_api::{Project, Target};
use super::tree::Tree;
use crate::base::directives::Directives;
use crate::base::fs;
use crate::base::paths::Paths;
use crate::cuda::depfile;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) fn emit(
    paths: &Paths,
    source_dir: &Path,
    tree: &Tree,
    project: &Project,
    built: &[&Target],
    directives: &mut Directives,
) {
    let sources = || built.iter().flat_map(|target| &target.sources);
    let mut files = headers(tree);
    files.extend(sources().chain(&project.inputs).cloned());
    for file in files.iter().filter_map(|file| outside_the_build(paths, file)) {
        directives.watch(&file);
    }

    // A new file may match a glob, or be found ahead of a header.
    let folders = (sources().filter_map(|source| source.parent()))
        .chain(built.iter().flat_map(|target| &target.include_dirs).map(PathBuf::as_path))
        .chain([source_dir]);
    let folders: BTreeSet<_> = folders.collect();
    let mut watched: Vec<&Path> = Vec::new();
    for folder in folders {
        let is_covered = watched.iter().any(|outer| {
            folder.strip_prefix(outer).is_ok_and(|rest| rest.iter().all(|name| name != ".."))
        });
        if !is_covered && !paths.is_generated(folder) && paths.can_watch(folder) {
            directives.watch(folder);
            watched.push(folder);
        }
    }
}

/// From the depfile beside each object.
fn headers(tree: &Tree) -> BTreeSet<PathBuf> {
    let depfiles = tree.files().into_iter().filter(|file| fs::file_name(file).ends_with(".d"));
    let read = |file: PathBuf| depfile::parse_make(&std::fs::read_to_string(file).ok()?);
    let names: BTreeSet<_> = depfiles.filter_map(read).flatten().collect();
    names.iter().map(|name| tree.build_dir.join(name)).collect()
}

/// Watching what the script writes would rerun it for ever. The toolkit's view lies among those
/// files, and leads out of them.
pub(super) fn outside_the_build(paths: &Paths, file: &Path) -> Option<PathBuf> {
    let real = fs::real_path(file).ok()?;
    let is_ours = fs::real_path(&paths.work).is_ok_and(|work| real.starts_with(work));
    let path = if paths.is_generated(file) { real } else { file.to_owned() };
    (!is_ours && !paths.is_generated(&path)).then_some(path)
}
