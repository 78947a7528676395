//! What users wrote and stored with an earlier release still works. See `tests/fixtures/released`.

mod bindings;
mod cache;
mod downloads;
pub mod products;
mod scripts;
pub mod toolkit;

use crate::support::{Project, files_below, tools};
use std::path::{Path, PathBuf};

fn released(path: &str) -> PathBuf {
    tools::repository().join("tests/fixtures/released").join(path)
}

/// A copy of the frozen package.
pub fn package() -> Project {
    let project = Project::new(&[]);
    copy_released("package", &project.root);
    project
}

/// The folders get the mode that the library gives its own, which git does not keep.
fn copy_released(name: &str, to: &Path) {
    use std::os::unix::fs::DirBuilderExt;
    let from = released(name);
    for file in files_below(&from) {
        let copy = to.join(file.strip_prefix(&from).unwrap());
        let folder = copy.parent().unwrap();
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).unwrap();
        std::fs::copy(file, copy).unwrap();
    }
}
