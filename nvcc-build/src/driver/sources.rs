//! The source files of a build: those that were named, and those that `source_dir` finds.

use super::exclusion;
use crate::base::{Cargo, Error, Paths, Result, fs};
use crate::cuda::shell;
use crate::plan::{Language, Settings, Source, Variant};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// In a stable order. A file may be in several groups, and then is in no other place.
pub(crate) fn collect(settings: &Settings, paths: &Paths, cargo: &Cargo) -> Result<Vec<Source>> {
    let mut ungrouped = settings.main.files.clone();
    for folder in &settings.source_dirs {
        let absolute = paths.root.join(folder);
        if !absolute.is_dir() {
            return Err(paths.missing("the source folder", folder));
        }
        let mut walk = Walk { paths, cargo, seen: BTreeSet::new(), files: Vec::new() };
        walk.folder(&absolute)?;
        // As the script typed it, and from the package's root.
        let spellings = [folder.to_string_lossy().into_owned(), paths.spell(folder)?];
        let is_excluded = |file: &PathBuf| {
            let below = file.strip_prefix(&absolute).unwrap_or(file).to_string_lossy();
            let matches = |pattern: &String| {
                spellings.iter().any(|folder| exclusion::matches(pattern, folder, &below))
            };
            settings.excludes.iter().any(matches)
        };
        ungrouped.extend(walk.files.into_iter().filter(|file| !is_excluded(file)));
    }

    let groups = settings.groups.iter().enumerate();
    let grouped =
        groups.flat_map(|(index, group)| group.files.iter().map(move |file| (Some(index), file)));
    let mut taken = BTreeSet::new();
    let mut sources = Vec::new();
    for (group, file) in grouped.chain(ungrouped.iter().map(|file| (None, file))) {
        let real = fs::real_path(&paths.root.join(file)).ok().filter(|real| real.is_file());
        let real = real.ok_or_else(|| paths.missing("the source", file))?;
        if taken.insert((group, real.clone())) {
            taken.insert((None, real));
            let plain = source(file, group, paths)?;
            let variants =
                Variant::all_of(group.map_or(&settings.main, |index| &settings.groups[index]));
            sources.extend(variants.into_iter().map(|variant| Source { variant, ..plain.clone() }));
        }
    }
    if sources.is_empty() {
        let error = Error::invalid("there are no files to compile");
        let note = |error: Error, folder: &PathBuf| {
            error.note(format!("{} holds no .cu file that is not excluded", folder.display()))
        };
        return Err(settings
            .source_dirs
            .iter()
            .fold(error, note)
            .help("call `file(..)` or `source_dir(..)`"));
    }
    Ok(sources)
}

fn source(file: &Path, group: Option<usize>, paths: &Paths) -> Result<Source> {
    let path = paths.spell(file)?;
    let language = Language::of(file).ok_or_else(|| {
        if path.ends_with(".C") {
            return Error::invalid(format!("{path} is C++ to some compilers, and C to others"))
                .help("rename it, to end in .cpp or in .c");
        }
        Error::invalid(format!(
            "{path} is not a source: it does not end in .cu, .c, .cpp, .cc or .cxx"
        ))
        .help("headers need not be listed; for other endings write a .cu that includes the file")
    })?;
    if language == Language::Cuda {
        shell::check_path("the source", &paths.root.join(&path))?;
        if fs::file_name(file).contains(',') {
            let message =
                format!("the source {path} has the character , in its name, where nvcc splits it");
            return Err(Error::invalid(message).help("rename it"));
        }
    }
    Ok(Source { path, language, group, variant: Variant::default() })
}

struct Walk<'a> {
    paths: &'a Paths,
    cargo: &'a Cargo,
    /// Real paths of folders, against symlinks that loop.
    seen: BTreeSet<PathBuf>,
    files: Vec<PathBuf>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &Path) -> Result<()> {
        let unreadable = |cause| Error::io("read", folder, cause);
        if !self.seen.insert(fs::real_path(folder).map_err(unreadable)?) {
            return Ok(());
        }
        std::fs::read_dir(folder).map_err(unreadable)?;
        self.cargo.watch(folder);
        for child in fs::children(folder) {
            if fs::file_name(&child).starts_with('.') {
                continue;
            }
            if !child.is_dir() {
                self.files
                    .extend(Some(child).filter(|file| Language::of(file) == Some(Language::Cuda)));
            } else if !self.paths.out_dir.starts_with(&child)
                && !child.join("CACHEDIR.TAG").exists()
            {
                self.folder(&child)?;
            }
        }
        Ok(())
    }
}
