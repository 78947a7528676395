//! A cache folder that is shared with the release. A miss is fine; an error or a misread is not.

use super::products::cli_json;
use super::{copy_released, package};
use crate::bindings::generated;
use crate::support::{PRINT_ANSWER, Project, files_below};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The build that filled the cache. Its flags keep the system's files out of the entries.
const CALLS: [&str; 4] =
    ["file=host/plain.c", "host_flag=-ffreestanding", "host_flag=-fno-ident", "bind_launchers"];

fn with_released_cache() -> Project {
    let project = package();
    copy_released("cache", &project.cache());
    project
}

/// The release names each entry by a key of 64 digits.
fn entries(project: &Project) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = files_below(&project.cache()).into_iter();
    let entries = files.filter(|file| file.file_name().unwrap().len() == 64);
    entries.map(|file| (file.clone(), std::fs::read(file).unwrap())).collect()
}

/// Whether the release would read this as its record of each step's seconds and bytes: a checksum,
/// then lines of three fields, each after its length.
fn is_history(entry: &[u8]) -> bool {
    let mut rest = &entry[32..];
    while let Some((length, after)) = rest.split_first_chunk() {
        let Some((part, after)) = after.split_at_checked(usize::from_le_bytes(*length)) else {
            return false;
        };
        let line = String::from_utf8_lossy(part);
        let [_, seconds, bytes] = line.split('\t').collect::<Vec<_>>()[..] else { return false };
        if seconds.parse::<f64>().is_err() || bytes.parse::<u64>().is_err() {
            return false;
        }
        rest = after;
    }
    rest.is_empty()
}

#[test]
fn a_build_gives_what_an_empty_cache_gives_and_leaves_the_entries() {
    let fresh = package();
    let expected = fresh.build(&CALLS).ok();

    let project = with_released_cache();
    let before = entries(&project);
    // The second build reads what the first has stored among the old entries.
    for _ in 0..2 {
        project.clean();
        let built = project.build(&CALLS).ok();
        assert_eq!(built.warnings(), expected.warnings());
        assert!(project.library_bytes() == fresh.library_bytes(), "the libraries differ");
        assert_eq!(generated(&project), generated(&fresh));
        assert_eq!(project.run_c(&built, PRINT_ANSWER), "42");
    }
    assert_eq!(project.compiled(), [""; 0]);

    let after = entries(&project);
    for (file, old) in &before {
        let new = after.get(file).unwrap_or_else(|| panic!("{file:?} was removed"));
        // Each build updates the history of the steps that it runs.
        assert!(new == old || is_history(old) && is_history(new), "{file:?} was overwritten");
    }
}

#[test]
fn the_cli_counts_the_entries_and_prunes_them_only_when_over_the_size() {
    let project = with_released_cache();
    let before = entries(&project);
    let size = || entries(&project).values().map(Vec::len).sum::<usize>();

    let info = cli_json(&project, "cache info");
    assert_eq!(info["entries"], 19);
    assert_eq!(info["bytes"], size());
    assert_eq!(cli_json(&project, "cache prune")["removed_bytes"], 0);
    assert!(entries(&project) == before, "an entry was changed");

    assert_eq!(cli_json(&project, "cache prune --size 2K")["bytes"], size());
    assert!((1..=2048).contains(&size()), "{} bytes remain", size());
    project.build(&CALLS).ok();
}
