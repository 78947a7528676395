//! What cargo has to watch so that it runs CMake whenever CMake might have work.

use super::file_api::{Project, Target};
use super::objects;
use super::source_tree::Rewritten;
use super::tree::Tree;
use crate::base::fs;
use crate::plan::HostContext;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Returns the files that the build read.
pub(super) fn emit(
    HostContext { cargo, settings, paths, .. }: HostContext,
    source_dir: &Path,
    tree: &Tree,
    project: &Project,
    built: &[&Target],
) -> Vec<PathBuf> {
    let sources = || built.iter().flat_map(|target| &target.sources);
    let mut files = headers(tree);
    files.extend(sources().chain(&project.inputs).cloned());
    let files = Vec::from_iter(files);
    // A new file may match a glob, or be found ahead of a header.
    let folders = (sources().filter_map(|source| source.parent()))
        .chain(built.iter().flat_map(|target| target.include_dirs(false)))
        .chain([source_dir]);
    cargo.watch_headers(&files, BTreeSet::from_iter(folders).into_iter());
    for path in settings.cmake.watched.iter().map(|path| paths.root.join(path)) {
        if path.is_dir() && !paths.can_watch(&path) {
            cargo.warn(format!(
                "`watch({path:?})` has no effect: that folder holds the package or its output; name what lies in it"
            ));
        }
        cargo.watch(&path);
        cargo.watch_for(&path);
    }
    files
}

/// The real paths whose changes must not run the script again, since the project writes them.
/// `read` are the files that the build read.
pub(super) fn left_out(
    HostContext { cargo, settings, paths, .. }: HostContext,
    rewritten: Vec<Rewritten>,
    read: &[PathBuf],
) -> Vec<PathBuf> {
    let real = |path: &PathBuf| fs::real_path(&paths.root.join(path)).ok();
    let mut left_out: Vec<_> = settings.cmake.unwatched.iter().filter_map(real).collect();
    for Rewritten { path, keeps_its_text } in rewritten {
        let Some(file) = real(&path).filter(|file| !left_out.iter().any(|it| file.starts_with(it)))
        else {
            continue;
        };
        let mut inputs = read.iter().chain(&settings.bindings.headers).filter_map(real);
        // An editor that saves as the user types looks the same, and its edits must not be missed.
        if keeps_its_text || !inputs.any(|input| input == file) {
            left_out.push(file);
        } else {
            cargo.warn(format!(
                "{0} changed each time that CMake configured the project, so cargo will run the script again; \
                 if the project writes that file, call `unwatch({0:?})`",
                paths.spell(&path).unwrap_or_default()
            ));
        }
    }
    left_out
}

/// From the list of headers beside each object.
fn headers(tree: &Tree) -> BTreeSet<PathBuf> {
    let lists = tree.files().into_iter().filter_map(|file| objects::headers_in(&file));
    let names: BTreeSet<_> = lists.flatten().collect();
    names.iter().map(|name| tree.build_dir.join(name)).collect()
}
