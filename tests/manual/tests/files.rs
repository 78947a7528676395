//! The repository's files, named from its root.

use std::path::Path;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The files with this ending in a folder and below it, except in cargo's target folders.
pub fn below(folder: &str, ending: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in repository().join(folder).read_dir().unwrap() {
        let entry = entry.unwrap().path();
        let path = format!("{folder}/{}", entry.file_name().unwrap().display());
        if entry.is_dir() && !entry.join("CACHEDIR.TAG").exists() {
            found.extend(below(&path, ending));
        } else if entry.extension().is_some_and(|it| it == ending) {
            found.push(path);
        }
    }
    found.sort();
    found
}
