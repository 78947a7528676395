//! `cargo nvcc cache export` and `import`.

use crate::Answer;
use crate::builds::Selection;
use crate::pack::{self, Pack};
use crate::text::count;
use anyhow::{Context, Result, ensure};
use nvcc_build::internal::{Export, Import, Store, show_size};
use serde_json::json;
use std::fs::File;
use std::path::Path;

pub fn export(path: &Path, selection: &Selection) -> Result<Answer> {
    let builds = selection.latest()?;
    let folders = builds.iter().filter_map(|build| build.path.parent());
    let mut exports = folders.map(Export::of_build).collect::<Result<Vec<_>, _>>()?;

    let cannot_write = || format!("cannot write {}", path.display());
    let mut partial = partial_beside(path).with_context(cannot_write)?;
    let sizes =
        pack::write(&mut partial, exports.iter_mut().flatten()).with_context(cannot_write)?;
    let results: usize = exports.iter().map(|export| export.results).sum();
    let missing: usize = exports.iter().map(|export| export.missing).sum();
    const REFILL: &str = "run `cargo clean -p` on the package, and build again";
    ensure!(results > 0, "the cache holds no result of the last build\n  help: {REFILL}");
    partial.persist(path).map_err(|failure| failure.error).with_context(cannot_write)?;

    let mut text = String::new();
    for (build, export) in builds.iter().zip(&exports) {
        let (report, results) = (&build.report, count(export.results, "result"));
        let remark = if report.outcome == "built" { "" } else { ", of a build that failed" };
        text += &format!("{} of {}: {results}{remark}\n", report.library, report.package);
    }
    let [stored, unpacked] = [sizes.stored, sizes.unpacked].map(show_size);
    text += &format!("Wrote {}: {stored}, or {unpacked} unpacked\n", path.display());
    if missing > 0 {
        text += &format!(
            "Entries that have left the cache are not in it: {missing}. For a whole pack, run \
             `cargo nvcc cache clean`; then {REFILL}.\n"
        );
    }
    let json = json!({
        "file": path.to_string_lossy(),
        "results": results,
        "missing": missing,
        "bytes": sizes.stored,
        "unpacked_bytes": sizes.unpacked,
    });
    Ok(Answer::new(text, json))
}

/// An earlier pack stays until the new one is whole. No other file is replaced, since the
/// command's second argument names a file too.
fn partial_beside(path: &Path) -> Result<tempfile::NamedTempFile> {
    if let Ok(old) = path.symlink_metadata() {
        ensure!(!old.is_symlink(), "it is a symlink\n  help: name the file that it leads to");
        ensure!(
            old.is_file() && (old.len() == 0 || pack::has_magic(File::open(path)?)),
            "it exists and is not a pack\n  help: name another file, or remove that one"
        );
    }
    let folder = std::path::absolute(path)?.with_file_name("");
    // A pack is made for others, so it gets an ordinary file's permissions.
    let create = |path: &Path| File::create_new(path);
    Ok(tempfile::Builder::new().make_in(folder, create)?)
}

pub fn import(path: &Path, store: &Store) -> Result<Answer> {
    let (mut added, mut present) = (0, 0);
    let mut add_all = || -> Result<()> {
        ensure!(path.metadata()?.is_file(), "it is not a plain file\n  help: save the pack in one");
        // A full cache is pruned to nine tenths, which must not remove a part of the pack.
        let mut pack = Pack::check(File::open(path)?, store.cap - store.cap / 10)?;
        let import = Import::begin(store)?;
        pack.for_each(|record, length| {
            if import.add(record, length)? {
                added += 1;
            } else {
                present += 1;
            }
            Ok(())
        })
    };
    match add_all() {
        Err(error) if error.is::<nvcc_build::Error>() => return Err(error),
        outcome => outcome.with_context(|| format!("cannot import {}", path.display()))?,
    }
    let home = store.home.display();
    let mut text = format!("Entries added to {home}: {added}; there already: {present}\n");
    if !store.is_on {
        text += "Builds do not use them, since NVCC_BUILD_CACHE is off.\n";
    }
    let json =
        json!({ "folder": store.home.to_string_lossy(), "added": added, "present": present });
    Ok(Answer::new(text, json))
}
