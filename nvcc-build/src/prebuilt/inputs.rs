//! The project's files: which of them a build read, and whether a build would read the same today.

use super::manifest::Inputs;
use crate::base::collections::{Gather, Mapped, PushAll, SortedMap, SortedSet, sort};
use crate::base::made_from::{Bases, PACKAGE, hash_file, stays_inside};
use crate::base::paths::tails;
use crate::base::{Error, Paths, Result, fs};
use crate::cuda::{NvccArgs, ParsingArg};
use crate::engine::inputs::{Folders, Summary};
use crate::plan::{Call, Dependency, Group, INCLUDE_KEY, SEARCH_VARIABLES};
use std::path::{Path, PathBuf};

/// Where a call's files lie on this machine.
pub(crate) struct Project<'a> {
    pub(super) call: Call<'a>,
    /// Those of the files that are in no group, without the pinned trees'.
    pub(super) includes: Vec<PathBuf>,
    /// All folders that the script has searched for headers.
    searched: Vec<PathBuf>,
    /// The pinned trees, for whose files the pins stand.
    pinned: Vec<PathBuf>,
    folders: Vec<(String, PathBuf)>,
    bases: Bases,
}

impl<'a> Project<'a> {
    pub(crate) fn new(call: Call<'a>) -> Result<Self> {
        let Call { cargo, settings, paths, args, .. } = call;
        let mut includes = [&settings.main.includes[..], &settings.exported_includes].concat();
        includes.append(&mut cargo.dependency_paths(INCLUDE_KEY));
        let mut searched = includes.clone();
        let mut of_flags = args.for_group(None).search_folders();
        for group in &settings.groups {
            searched.extend_from_slice(&group.includes);
            of_flags.extend(args.for_group(Some(&group.name)).search_folders());
        }
        let for_clang = ParsingArg::among(&settings.bindings.clang_args).into_iter();
        of_flags.push_all(for_clang.filter(ParsingArg::names_a_search_folder).map(|it| it.value));
        searched.push_all(of_flags.iter().map(PathBuf::from));
        for variable in SEARCH_VARIABLES.iter().filter(|name| settings.env.contains_key(**name)) {
            searched.append(&mut cargo.peek_paths(variable));
        }

        // A folder that is named from the package's root is known by that path. Any other may lie
        // elsewhere for each user, even if it lies in the package here, and so has a number.
        let is_elsewhere = |path: &Path| !stays_inside(&format!("./{}", path.display()));
        let mut folders = vec![("$OUT_DIR".to_owned(), paths.out_dir.clone())];
        folders.retain(|(_, out_dir)| paths.is_generated(out_dir));
        for (index, folder) in searched.iter().enumerate().filter(|it| is_elsewhere(it.1)) {
            folders.push((format!("$INCLUDE{}", index + 1), absolute(paths, folder)));
        }
        folders.push((PACKAGE.to_owned(), paths.root.clone()));
        let mut holders = Vec::new();
        for file in named_files(call) {
            let holder = file.parent().unwrap_or(&file).to_owned();
            let is_inside = holder.strip_prefix(&paths.root).is_ok_and(|it| !is_elsewhere(it));
            if !is_inside && !paths.is_generated(&holder) && !holders.contains(&holder) {
                holders.push(holder.clone());
                folders.push((format!("$SOURCE{}", holders.len()), holder));
            }
        }
        let trees = Dependency::locate_all(cargo, &settings.dependencies)?;
        Ok(Self {
            call,
            includes,
            searched: searched.mapped(|folder| absolute(paths, folder)),
            pinned: trees.into_iter().map(|tree| tree.root).into_vec(),
            bases: Bases::new(folders.clone()),
            folders,
        })
    }

    /// `None` for a file that lies in none of the project's folders.
    fn name_of(&self, file: &Path) -> Option<String> {
        let first = |file: &Path| self.bases.names_of(file).into_iter().find(|it| stays_inside(it));
        first(file).or_else(|| first(&fs::real_path(file).ok()?))
    }

    /// A file or a folder that the script names, as it is called on every machine.
    pub(super) fn spell(&self, path: &Path) -> String {
        let names = self.bases.names_of(&absolute(self.call.paths, path));
        let name = names.into_iter().find(|name| !name.contains('/') || stays_inside(name));
        name.unwrap_or_default()
    }

    pub(super) fn locate(&self, name: &str) -> Option<PathBuf> {
        self.bases.locate(name)
    }

    /// A flag, with the names of the project's folders in place of their paths.
    pub(super) fn without_folders(&self, flag: &str) -> String {
        let Paths { root, manifest_dir, .. } = self.call.paths;
        let mut flag = flag.to_owned();
        if let Some(other_name) = manifest_dir {
            flag = flag.replace(&*other_name.to_string_lossy(), &root.to_string_lossy());
        }
        for (name, folder) in self.folders.iter().filter(|(_, it)| it.parent().is_some()) {
            flag = flag.replace(&*folder.to_string_lossy(), name);
        }
        flag
    }

    fn is_pinned(&self, file: &Path) -> bool {
        self.pinned.iter().any(|tree| file.starts_with(tree))
    }

    /// The record of a build whose compiles read what the `summary` says. Those of the `others`
    /// that belong to the project count too.
    pub(super) fn record(&self, summary: &Summary, others: &[PathBuf]) -> Result<Inputs> {
        let Call { settings, args, .. } = self.call;
        let mut needed = [summary.files.to_vec(), named_files(self.call)].concat();
        let mut wanted = others.to_vec();
        for file in args.files() {
            let is_named = |flag: &String| flag.contains(fs::file_name(file));
            let names_it = |it: &Group| it.flags.iter().chain(&it.host_flags).any(is_named);
            if settings.all_groups().any(names_it) {
                needed.push(file.clone())
            } else {
                wanted.push(file.clone())
            }
        }
        let mut read = SortedMap::new();
        for file in needed.iter().chain(&wanted).filter(|it| it.is_file() && !self.is_pinned(it)) {
            match self.name_of(file) {
                Some(name) => read.insert(name, hash_file(file)?),
                None if needed.contains(file) => {
                    let message = format!(
                        "{} lies outside the package and its include folders",
                        file.display()
                    );
                    return Err(Error::invalid(message)
                        .note("a user's build could not tell whether it has changed")
                        .help("move it into the package, or name its folder with `include(..)`"));
                }
                None => {}
            }
        }

        let mut inputs = Inputs { sought: summary.names.to_vec(), ..Inputs::default() };
        inputs.read = read.mapped(|(name, hash)| (hash.clone(), name.clone()));
        let (folders, names) = (self.folders_searched(&inputs), names(&inputs));
        self.verify_search_variables(&names).map_err(|why| {
            Error::invalid(why)
                .help("users' builds will not have it: unset it, and call `include(..)`")
        })?;
        for (name, file) in &self.candidates(&folders, &names) {
            if read.contains_key(name) {
                continue;
            }
            let hash = hash_file(file)?;
            // gcc does not list the copy of a file that it has read once.
            let is_needed = read.values().any(|other| *other == hash)
                || summary.probes.iter().any(|probe| file.ends_with(probe));
            let files = if is_needed { &mut inputs.read } else { &mut inputs.unread };
            files.push((hash, name.clone()));
        }
        Ok(inputs)
    }

    /// `Err` says what has changed. Cargo is told to watch all that the answer rests on.
    pub(super) fn verify(&self, inputs: &Inputs) -> Result<(), String> {
        let cargo = self.call.cargo;
        for (hash, name) in &inputs.read {
            if let Some(file) = self.locate(name) {
                if file.exists() { cargo.watch(&file) } else { cargo.watch_for(&file) }
            }
            self.bases.verify(name, hash)?;
        }
        let known = SortedSet::from_iter(inputs.read.mapped(|(_, name)| name.as_str()));
        let (folders, names) = (self.folders_searched(inputs), names(inputs));
        for (name, file) in &self.candidates(&folders, &names) {
            if known.contains(name.as_str()) {
                continue;
            }
            cargo.watch(file);
            match inputs.unread.iter().find(|(_, other)| other == name) {
                Some((hash, _)) => self.bases.verify(name, hash)?,
                None => {
                    return Err(format!("{} is new, and may be included", self.bases.show(file)));
                }
            }
        }
        cargo.watch_search(folders.iter().map(PathBuf::as_path), &names);
        self.verify_search_variables(&names)
    }

    /// Fails if the user's `CPATH` or one of its kin has a header of one of these names.
    fn verify_search_variables(&self, names: &SortedSet<&str>) -> Result<(), String> {
        let Call { cargo, settings, paths, .. } = self.call;
        for variable in SEARCH_VARIABLES.iter().filter(|name| !settings.env.contains_key(**name)) {
            cargo.get(variable).map_err(|error| error.message().to_owned())?;
            let mut folders = cargo.peek_paths(variable).mapped(|it| paths.root.join(it));
            // Many a machine names the toolkit's own folder there, or the system's.
            folders
                .retain(|it| !it.join("cuda_runtime.h").exists() && !it.join("stdio.h").exists());
            cargo.watch_search(folders.iter().map(PathBuf::as_path), names);
            if let Some(file) = self.found_in(&folders, names).first() {
                return Err(format!(
                    "{variable} leads to {}, which may be included",
                    file.display()
                ));
            }
        }
        Ok(())
    }

    /// By their names, all files of the project that a search for a header might find.
    fn candidates(&self, folders: &[PathBuf], names: &[&str]) -> SortedMap<String, PathBuf> {
        let mut candidates = SortedMap::new();
        for file in self.found_in(folders, names) {
            if let Some(name) = self.name_of(&file).filter(|_| !self.is_pinned(&file)) {
                candidates.insert(name, file);
            }
        }
        candidates
    }

    /// `#include "x"` looks beside its file too, and `-include x` in the package's root.
    fn folders_searched(&self, inputs: &Inputs) -> Vec<PathBuf> {
        let Call { paths, args, .. } = self.call;
        let mut folders = self.searched.clone();
        // Checked-in bindings include nothing, and an edit beside them must not rerun the script.
        for (_, name) in inputs.read.iter().filter(|(_, name)| !name.ends_with(".rs")) {
            folders.extend(self.locate(name).and_then(|file| Some(file.parent()?.to_owned())));
        }
        folders.push_all(has_forced_header(args).then(|| paths.root.clone()));
        sort(&mut folders);
        folders.dedup();
        folders
    }

    fn found_in(&self, folders: &[PathBuf], names: &[&str]) -> Vec<PathBuf> {
        let folders = folders.mapped(|it| it.to_string_lossy().into_owned());
        let (listed, mut files) = (Folders::list(self.call.paths, &folders), Vec::new());
        for name in names.iter().filter(|_| !folders.is_empty()) {
            files.push_all(listed.places(name).iter().map(PathBuf::from).filter(|it| it.is_file()));
        }
        files
    }
}

/// Cargo's name for the package's root may lead through a symlink, and gives way to ours.
fn absolute(paths: &Paths, path: &Path) -> PathBuf {
    paths.root.join(paths.spell(path).as_ref().map_or(path, |spelled| spelled.as_ref()))
}

/// The sources, and the other files that the script names.
fn named_files(Call { settings, paths, sources, .. }: Call) -> Vec<PathBuf> {
    let mut files = sources.mapped(|source| paths.root.join(&source.path));
    let bindings = &settings.bindings;
    for file in settings.objects.iter().chain(&bindings.headers).chain(&bindings.checked_in) {
        files.push(absolute(paths, file));
    }
    files
}

fn has_forced_header(args: &NvccArgs) -> bool {
    args.parsing(Vec::new()).iter().any(|arg| arg.option == "-include")
}

/// A macro may have put the name of a file together, so any tail of its path counts.
fn names(inputs: &Inputs) -> SortedSet<&str> {
    let mut names = Vec::new();
    for name in &inputs.sought {
        names.push_all(tails(name));
    }
    for (_, name) in &inputs.read {
        names.push_all(tails(name).skip(1));
    }
    sort(&mut names);
    SortedSet::from_iter(names)
}
