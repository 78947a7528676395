//! Reads the header's items as the compilers of a CMake project saw them.

use super::header::Header;
use super::sources::{self, Source};
use crate::base::{Cmd, Result, fs};
use crate::cuda::{ParsingArg, Role, args, dialect};
use crate::engine::Step;
use crate::generate::bindings::request::Request;
use crate::generate::source::{Files, Pass, Reading};
use crate::plan::{Language, ProjectCommand};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A project may have hundreds of sources with the same flags, so the one that includes most of
/// the header's files speaks for them. `None` if none includes any.
pub(super) fn read(
    request: &Request,
    header: &Header,
    of: &ProjectCommand,
) -> Result<Option<Source>> {
    let words: Vec<_> =
        of.command.args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let folder = of.command.cwd.as_deref().unwrap_or(&request.paths.root);
    let foreign: Vec<_> =
        request.toolkit.iter().flat_map(|it| it.include_dirs().to_vec()).collect();
    let files = &Files::new(folder, &foreign);
    let parsing = ParsingArg::among(&words);
    let search = parsing.iter().filter(|arg| arg.names_a_search_folder());
    let search: Vec<_> = search.map(|arg| folder.join(&arg.value)).collect();
    let mut includes = Includes { files, search, known: BTreeMap::new() };
    let mut counted = Vec::new();
    for source in of.sources.iter().rev() {
        counted.push((includes.of(source).intersection(&header.own_files).count(), source));
    }
    let Some((1.., source)) = counted.into_iter().max_by_key(|(count, _)| *count) else {
        return Ok(None);
    };

    let target = request.settings.resolve_target(request.cargo);
    let (pass, dialect) = match of.language {
        Language::Cuda => (Pass::of_nvcc_host(for_one_arch(&of.command, &words)), &dialect::GNU),
        _ => (Pass::of_host_compiler(of.command.clone(), target.is_msvc()), target.dialect()),
    };
    let scratch = request.paths.work.join("header");
    fs::create_empty_dir(&scratch)?;
    let label = source.strip_prefix(&request.paths.root).unwrap_or(source).display().to_string();
    let mut reading = Reading {
        cargo: request.cargo,
        settings: request.settings,
        files,
        label: label.clone(),
        source: fs::utf8(source)?.to_owned(),
        absolute_source: source.clone(),
        language: of.language,
        dialect,
        target: &target.triple,
        is_recent: parsing.iter().any(|arg| arg.option == "-std" && arg.value.contains("++2")),
        passes: vec![pass],
        scratch: scratch.clone(),
        run: &mut |_: &Step, command: &Cmd| Ok(command.ask().map(drop)),
        entered: BTreeSet::new(),
    };
    let found = sources::read(&mut reading, header, &Default::default());
    fs::remove(&scratch)?;
    let stem = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Some(Source { label, stem, is_built: true, found: found? }))
}

/// Follows every `#include` line, whatever `#if` it is under.
struct Includes<'a> {
    files: &'a Files,
    search: Vec<PathBuf>,
    /// What each file names itself.
    known: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl Includes<'_> {
    /// The real paths of the source and of all that it may include.
    fn of(&mut self, source: &Path) -> BTreeSet<PathBuf> {
        let file = |path: &Path| self.files.get(&path.to_string_lossy());
        let (mut all, mut pending) = (BTreeSet::new(), vec![file(source).path.clone()]);
        while let Some(path) = pending.pop() {
            let find = |name: &str| {
                let folders =
                    path.parent().into_iter().chain(self.search.iter().map(PathBuf::as_path));
                let found = folders.map(|folder| folder.join(name)).find(|it| it.is_file())?;
                Some(file(&found).path.clone())
            };
            if all.insert(path.clone()) {
                let named = || file(&path).includes().into_iter().filter_map(find).collect();
                pending.extend_from_slice(self.known.entry(path.clone()).or_insert_with(named));
            }
        }
        all
    }
}

/// nvcc preprocesses only for one.
fn for_one_arch(command: &Cmd, words: &[String]) -> Cmd {
    let mut has_arch = false;
    let mut kept = Cmd { args: Vec::new(), ..command.clone() };
    for arg in args::parse(words) {
        let is_arch = arg.role == Role::Architecture;
        if !(is_arch && has_arch) {
            kept = kept.args(arg.words);
        }
        has_arch |= is_arch;
    }
    kept
}
