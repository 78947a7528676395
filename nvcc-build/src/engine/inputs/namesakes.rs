//! Finds the files that an `#include` could find, to notice one that appears ahead of another.

use crate::base::cargo::fold_case;
use crate::base::{Guarded, Paths};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, is_separator};
use std::sync::Arc;

/// A depfile tells where a header was found but not how it was named, so any tail of its path
/// may be the name.
pub(super) fn possible_names(path: &str, is_system: bool) -> impl Iterator<Item = &str> {
    let tails = std::iter::successors(Some(path), |tail| Some(tail.split_once(is_separator)?.1));
    tails.filter(move |tail| {
        !(tail.starts_with(is_separator) || is_system && tail.starts_with(".."))
    })
}

/// The names in each folder, read once. `None` for a folder that may be entered but not listed.
#[derive(Default)]
pub(super) struct Listings(Guarded<HashMap<String, Arc<Option<HashSet<String>>>>>);

impl Listings {
    /// Each `folder/name` that exists, sorted. The listings spare most of the questions to the disk.
    pub(super) fn existing<'a>(
        &self,
        names: impl Iterator<Item = &'a str>,
        folders: &BTreeSet<String>,
        paths: &Paths,
    ) -> Vec<String> {
        let mut by_first_part: HashMap<String, Vec<&str>> = HashMap::new();
        let mut found = Vec::new();
        for name in names {
            match name.split(is_separator).next() {
                _ if Path::new(name).is_absolute() => found.push(name.to_owned()),
                first => {
                    by_first_part.entry(fold_case(first.unwrap_or(name))).or_default().push(name)
                }
            }
        }
        for folder in folders {
            let listing = self.of(folder, paths);
            let candidates: Vec<_> = match &*listing {
                None => by_first_part.values().collect(),
                Some(entries) if entries.len() < by_first_part.len() => {
                    entries.iter().filter_map(|entry| by_first_part.get(entry)).collect()
                }
                Some(entries) => {
                    let present =
                        by_first_part.iter().filter(|(first, _)| entries.contains(*first));
                    present.map(|(_, names)| names).collect()
                }
            };
            found.extend(candidates.into_iter().flatten().map(|name| format!("{folder}/{name}")));
        }
        found.retain(|path| paths.locate(path).is_file());
        found.sort_unstable();
        found.dedup();
        found
    }

    fn of(&self, folder: &str, paths: &Paths) -> Arc<Option<HashSet<String>>> {
        let list = || {
            let entries = match std::fs::read_dir(paths.locate(folder)) {
                Ok(entries) => entries.flatten(),
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {
                    return Some(HashSet::new());
                }
                Err(_) => return None,
            };
            let names = entries.map(|entry| fold_case(&entry.file_name().to_string_lossy()));
            Some(names.chain([".".into(), "..".into()]).collect())
        };
        let mut listings = self.0.lock();
        listings.entry(folder.to_owned()).or_insert_with(|| Arc::new(list())).clone()
    }
}
