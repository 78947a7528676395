//! The source files of a build: those that were named, and those that `source_dir` finds.

use crate::base::{Cargo, Error, Paths, Result, fs};
use crate::cuda::shell;
use crate::plan::{Language, Settings, Source};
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
        let is_excluded = |file: &PathBuf| {
            let relative = file.strip_prefix(&absolute).unwrap_or(file);
            let names = [relative, &folder.join(relative)]
                .map(|path| path.to_string_lossy().replace('\\', "/"));
            let matches = |pattern: &String| names.iter().any(|name| excludes(pattern, name));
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
            sources.push(source(file, group, paths)?);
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
    Ok(Source { path, language, group })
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

/// As in `.gitignore`: a pattern with no slash matches any one name, and a folder takes all in it.
fn excludes(pattern: &str, path: &str) -> bool {
    let wanted: Vec<_> = pattern.trim_end_matches('/').split('/').collect();
    let names: Vec<_> = path.split('/').collect();
    let starts = if wanted.len() == 1 { names.len() } else { 1 };
    (0..starts).any(|start| matches_path(&wanted, &names[start..]))
}

fn matches_path(wanted: &[&str], names: &[&str]) -> bool {
    match (wanted, names) {
        ([], _) => true,
        (["**", rest @ ..], _) => (0..=names.len()).any(|skip| matches_path(rest, &names[skip..])),
        ([pattern, rest @ ..], [name, others @ ..]) => {
            matches_name(pattern, name) && matches_path(rest, others)
        }
        (_, []) => false,
    }
}

fn matches_name(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let after = |text, piece| Some(str::split_once(text, piece)?.1);
    between.and_then(|between| middle.split('*').try_fold(between, after)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_work_as_in_gitignore() {
        for (pattern, path, expected) in [
            ("dummy_*.cu", "a/dummy_x.cu", true),
            ("*_wmma*.cu", "a/moe_wmma_gguf.cu", true),
            ("a*a", "a", false),
            ("tests", "tests/deep/k.cu", true),
            ("a/*.cu", "a/k.cu", true),
            ("a/*.cu", "b/a/k.cu", false),
            ("**/a/*.cu", "b/a/k.cu", true),
            ("k.cu", "xk.cu", false),
        ] {
            assert_eq!(excludes(pattern, path), expected, "{pattern} on {path}");
        }
    }
}
