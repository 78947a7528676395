//! Judges the objects that the project's own compilers made by contents, as the engine judges ours.
//!
//! Make and Ninja see neither a new header that hides another nor one with an old time. The CUDA
//! files would get it and the others would not, and the program would hold both versions.

use super::file_api::Project;
use super::find_cuda;
use super::forwarder::Compiler;
use super::tree::Tree;
use crate::base::{Digest, Result, Stamp, fs};
use crate::cuda::depfile;
use crate::engine::inputs::{Inputs, Search};
use crate::plan::HostContext;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(super) struct Objects<'a> {
    pub(super) context: HostContext<'a>,
    pub(super) tree: &'a Tree,
    pub(super) project: &'a Project,
    pub(super) script_flags: &'a [String],
    /// It judges the objects that it makes.
    pub(super) compiler: Option<&'a dyn Compiler>,
}

impl Objects<'_> {
    /// Before the build, so that the build tool makes them again.
    pub(super) fn remove_outdated(&self) -> Result<()> {
        self.outdated(false)?.iter().try_for_each(|object| fs::remove(object))
    }

    /// After the build, also one that failed.
    pub(super) fn record_new(&self) -> Result<()> {
        self.outdated(true).map(drop)
    }

    /// Returns the objects that are out of date, and records what the others were made from.
    fn outdated(&self, only_new: bool) -> Result<Vec<PathBuf>> {
        // A line for each object: a digest of its path and stamp, a space, and that of its inputs.
        let record = self.tree.folder.join("objects");
        let earlier = std::fs::read_to_string(&record).unwrap_or_default();
        let earlier: BTreeMap<_, _> = earlier.lines().filter_map(|it| it.split_once(' ')).collect();
        let (mut outdated, mut lines, mut inputs) = (Vec::new(), String::new(), None);
        for list in self.lists_of_headers() {
            let object = list.with_extension("");
            let Some(stamp) = Stamp::of(&object) else { continue };
            let name = Digest::of(format!("{object:?} {stamp:?}")).to_string();
            let recorded = earlier.get(&*name);
            if let Some(state) = recorded.filter(|_| only_new) {
                lines += &format!("{name} {state}\n");
                continue;
            }
            let Some(headers) = headers_in(&list) else { continue };
            let whole = |name| self.tree.build_dir.join(name).display().to_string();
            let headers: Vec<_> = headers.into_iter().map(whole).collect();
            let inputs = inputs.get_or_insert_with(|| self.inputs());
            let reads = inputs.reads(headers.iter().map(String::as_str));
            // For an object that is new to the record, only the times of change can tell.
            let is_current = |(state, last_change): &(Digest, i128)| match recorded {
                Some(recorded) => state.to_string() == *recorded,
                None => *last_change <= stamp.changed,
            };
            match inputs.digest_and_last_change(&reads, &[]).filter(is_current) {
                Some((state, _)) => lines += &format!("{name} {state}\n"),
                None => outdated.push(object),
            }
        }
        fs::write_if_changed(&record, lines)?;
        Ok(outdated)
    }

    /// Each lies beside its object, in the folder of one of the project's targets.
    fn lists_of_headers(&self) -> Vec<PathBuf> {
        let mut folders = BTreeSet::new();
        for target in &self.project.targets {
            folders.insert(target.build_dir.join(format!("CMakeFiles/{}.dir", target.name)));
        }
        let mut files = self.tree.files();
        files.retain(|file| {
            file.extension().is_some_and(|ending| ending == "d" || ending == "depend")
                && file.ancestors().any(|folder| folders.contains(folder))
                && !self.compiler.is_some_and(|it| it.answers_for(&file.with_extension("")))
        });
        files
    }

    /// One search stands for those of all targets, which at worst compiles a file needlessly.
    fn inputs(&self) -> Inputs {
        let text = |path: &Path| path.display().to_string();
        let mut of_system = BTreeSet::from_iter(self.context.tools.host.search_dirs.clone());
        if let Some(tools) = self.context.cuda_tools() {
            of_system.extend(tools.toolkit.include_dirs().iter().map(|folder| text(folder)));
        }
        let mut of_project = BTreeSet::new();
        for target in &self.project.targets {
            of_system.extend(target.include_dirs(true).map(text));
            of_project.extend(target.include_dirs(false).map(text));
            for group in &target.compile_groups {
                let args = group.args(self.context.cargo, &target.build_dir, self.script_flags);
                let folders = args.search_folders();
                of_project.extend(folders.iter().map(|it| text(&target.build_dir.join(it))));
            }
        }
        // gcc names some headers by their real path.
        let real = of_system.iter().flat_map(|folder| fs::real_path(folder.as_ref()));
        let search = Search {
            system_aliases: real.map(|folder| text(&folder)).collect(),
            system_dirs: Vec::from_iter(of_system),
            user_dirs: Vec::from_iter(of_project),
            ..Search::default()
        };
        // A build without CUDA has no folder for temporary files.
        let mut paths = self.context.paths.clone();
        paths.scratch = self.tree.folder.clone();
        Inputs::new(&paths, search)
    }
}

/// The paths in a file, if it is a compiler's list of the headers that it read.
pub(super) fn headers_in(file: &Path) -> Option<Vec<String>> {
    let text = || std::fs::read_to_string(file).ok();
    match file.extension()?.to_str()? {
        "d" => depfile::parse_make(&text()?),
        "depend" => Some(find_cuda::headers_in(&text()?)),
        _ => None,
    }
}
