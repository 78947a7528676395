//! Finds the files that some folders hold under a header's name.

use crate::base::Paths;
use crate::base::cargo::fold_case;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, is_separator};

/// gcc and clang use such a file, or the files in such a folder, in place of the header.
const PRECOMPILED: [&str; 2] = [".gch", ".pch"];

/// The folders are listed once, which spares most of the questions to the disk.
#[derive(Default)]
pub(crate) struct Folders {
    /// For each name of a file or a folder, the folders that hold it.
    holders: HashMap<String, Vec<String>>,
    /// These may be entered but not listed.
    unlisted: Vec<String>,
}

impl Folders {
    pub(crate) fn list(paths: &Paths, folders: &[String]) -> Self {
        let mut listed = Self::default();
        for folder in folders {
            match std::fs::read_dir(paths.locate(folder)) {
                Ok(entries) => {
                    let mut names = vec![".".to_owned(), "..".to_owned()];
                    for entry in entries.filter_map(Result::ok) {
                        names.push(fold_case(&entry.file_name().to_string_lossy()));
                    }
                    for name in names {
                        listed.holders.entry(name).or_default().push(folder.clone());
                    }
                }
                Err(cause) if cause.kind() == ErrorKind::NotFound => {}
                Err(_) => listed.unlisted.push(folder.clone()),
            }
        }
        listed
    }

    /// The paths at which a file of this name may lie.
    pub(crate) fn places(&self, name: &str) -> Vec<String> {
        if Path::new(name).is_absolute() {
            return forms(name);
        }
        let mut places = Vec::new();
        for form in forms(name) {
            let first = fold_case(form.split(is_separator).next().unwrap_or_default());
            let holders = self.holders.get(&first).map_or(&[][..], Vec::as_slice);
            for folder in holders.iter().chain(&self.unlisted) {
                places.push(format!("{folder}/{form}"));
            }
        }
        places
    }
}

/// A header's name, and those of its precompiled forms.
pub(super) fn forms(name: &str) -> Vec<String> {
    vec![name.to_owned(), [name, PRECOMPILED[0]].concat(), [name, PRECOMPILED[1]].concat()]
}

pub(super) fn is_precompiled(path: &str) -> bool {
    PRECOMPILED.iter().any(|ending| path.ends_with(ending))
}
