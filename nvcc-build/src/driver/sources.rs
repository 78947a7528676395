//! The source files of a build: those that were named, and those that `source_dir` finds.

use super::exclusion;
use crate::base::collections::{Gather, PushAll, SortedSet};
use crate::base::{Cargo, Error, Paths, Result, fs};
use crate::cuda::shell;
use crate::plan::{Language, Settings, Source, Variant};
use std::path::{Path, PathBuf};

/// In a stable order. A file may be in several groups, and then is in no other place.
pub(crate) fn collect(settings: &Settings, paths: &Paths, cargo: &Cargo) -> Result<Vec<Source>> {
    let real_path = |file: &PathBuf| real_file(paths, "the source", file);
    let mut cuda_files = Vec::new();
    for file in &settings.cuda_files {
        cuda_files.push(real_path(file)?);
    }
    let mut taken = SortedSet::new();
    let mut sources = Vec::new();
    // The files that are in no group come last.
    for number in 0..=settings.groups.len() {
        let (index, group) = match settings.groups.get(number) {
            Some(group) => (Some(number), group),
            None => (None, &settings.main),
        };
        let mut files = group.files.clone();
        for folder in &group.source_dirs {
            files.extend(files_in(folder, settings, paths, cargo)?);
        }
        for file in &files {
            let real = real_path(file)?;
            if taken.insert((index, real.clone())) {
                let plain = source(file, cuda_files.contains(&real), index, paths)?;
                let variants = Variant::all_of(group).into_iter();
                sources.push_all(variants.map(|variant| Source { variant, ..plain.clone() }));
                taken.insert((None, real));
            }
        }
    }
    if sources.is_empty() && settings.objects.is_empty() {
        let mut error = Error::invalid("there are no files to compile");
        for group in settings.all_groups() {
            for folder in &group.source_dirs {
                error = error
                    .note(format!("{} holds no .cu file that is not excluded", folder.display()));
            }
        }
        return Err(error.help("call `file(..)` or `source_dir(..)`"));
    }
    Ok(sources)
}

/// The real paths of the objects that the script brings along, each once.
pub(super) fn objects(settings: &Settings, paths: &Paths, cargo: &Cargo) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for object in &settings.objects {
        let real = real_file(paths, "the object", object)?;
        cargo.watch(&paths.root.join(object));
        if !found.contains(&real) {
            found.push(real);
        }
    }
    Ok(found)
}

fn real_file(paths: &Paths, what: &str, file: &Path) -> Result<PathBuf> {
    let real = fs::real_path(&paths.root.join(file)).ok().filter(|real| real.is_file());
    real.ok_or_else(|| paths.missing(what, file))
}

/// The `.cu` files of a `source_dir` that are not excluded.
fn files_in(
    folder: &Path,
    settings: &Settings,
    paths: &Paths,
    cargo: &Cargo,
) -> Result<Vec<PathBuf>> {
    let absolute = paths.root.join(folder);
    if !absolute.is_dir() {
        return Err(paths.missing("the source folder", folder));
    }
    let mut walk = Walk { paths, cargo, seen: SortedSet::new(), files: Vec::new() };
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
    Ok(walk.files.into_iter().filter(|file| !is_excluded(file)).into_vec())
}

fn source(file: &Path, is_cuda: bool, group: Option<usize>, paths: &Paths) -> Result<Source> {
    let path = paths.spell(file)?;
    let language = is_cuda.then_some(Language::Cuda).or(Language::of(file)).ok_or_else(|| {
        if path.ends_with(".C") {
            return Error::invalid(format!("{path} is C++ to some compilers, and C to others"))
                .help("rename it, to end in .cpp or in .c");
        }
        Error::invalid(format!(
            "{path} is not a source: it does not end in .cu, .c, .cpp, .cc or .cxx"
        ))
        .help("headers need not be listed; `cuda_file(..)` takes CUDA code with any ending")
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
    seen: SortedSet<PathBuf>,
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
        if !self.paths.can_watch(folder) && !self.paths.is_written(folder) {
            self.cargo.watch_entries(folder);
        }
        for child in fs::children(folder) {
            if fs::file_name(&child).starts_with('.') {
                continue;
            }
            if !child.is_dir() {
                self.files.push_all(
                    Some(child).filter(|file| Language::of(file) == Some(Language::Cuda)),
                );
            } else if !self.paths.out_dir.starts_with(&child)
                && !child.join("CACHEDIR.TAG").exists()
            {
                self.folder(&child)?;
            }
        }
        Ok(())
    }
}
