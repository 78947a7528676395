//! Caches and packs of earlier releases. Their results have other keys than today's, so a build
//! misses them, and must not fail. A unit test of the cache looks each entry up by its own key.

use super::products::cli_json;
use super::{copy_released, package, released};
use crate::support::{PRINT_ANSWER, Project, files_below};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The build that filled each cache. Its flags keep the system's files out of the entries.
const CALLS: [&str; 3] = ["file=host/plain.c", "host_flag=-ffreestanding", "host_flag=-fno-ident"];
/// Each with the number of its entries.
const CACHES: [(&str, usize); 2] = [("cache", 19), ("af78eaa/cache", 20)];

fn with_cache(name: &str) -> Project {
    let project = package();
    copy_released(name, &project.cache());
    project
}

/// The release names each entry by a key of 64 digits.
fn entries(project: &Project) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = files_below(&project.cache()).into_iter();
    let entries = files.filter(|file| file.file_name().unwrap().len() == 64);
    entries.map(|file| (file.file_name().unwrap().into(), std::fs::read(file).unwrap())).collect()
}

#[test]
fn a_build_gives_what_an_empty_cache_gives_and_the_cli_knows_each_entry_for_ours() {
    let fresh = package();
    fresh.build(&CALLS).ok();
    for (name, count) in CACHES {
        let project = with_cache(name);
        let before = entries(&project);
        assert_eq!(cli_json(&project, "cache info")["entries"], count);
        assert_eq!(cli_json(&project, "cache prune")["removed_bytes"], 0);

        let built = project.build(&CALLS).ok();
        assert!(built.warnings().is_empty() && project.library_bytes() == fresh.library_bytes());
        assert_eq!(project.run_c(&built, PRINT_ANSWER), "42");
        let after = entries(&project);
        assert!(before.keys().all(|key| after.contains_key(key)), "an entry was removed");

        // Only a file whose checksum fits its name is removed.
        cli_json(&project, "cache clean");
        assert_eq!(entries(&project).len(), 0);
    }
}

#[test]
fn a_pack_gives_the_entries_that_it_was_made_of() {
    let import = format!("cache import {}", released("af78eaa/plain.pack").display());
    let (empty, filled) = (package(), with_cache("af78eaa/cache"));
    // It holds the file's result, the list of what that read, and a note that only packs have.
    assert_eq!(cli_json(&empty, &import)["added"], 3);
    assert_eq!(cli_json(&filled, &import)["present"], 2);
    let originals = entries(&filled);
    assert!(entries(&empty).iter().all(|(key, bytes)| originals[key] == *bytes));
}

#[test]
fn a_build_reads_in_an_old_pack_and_an_old_shared_cache_why_they_do_not_fit() {
    let mut project = package();
    cli_json(&project, &format!("cache import {}", released("af78eaa/plain.pack").display()));
    project.set("NVCC_BUILD_CACHE_FROM", released("af78eaa/cache")).build(&CALLS).ok();
    let why = project.record("host/plain.c")["why"].to_string();
    assert!(why.contains("pack differs in") && why.contains("cache/v1 differs in"), "{why}");
}
