//! What bindings are asked for, and where their inputs lie.

use crate::base::collections::{Gather, Mapped, PushAll, sort_by};
use crate::base::made_from::PACKAGE;
use crate::base::{Cargo, Digest, Error, Paths, Result, fs};
use crate::cuda::{NvccArgs, ParsingArg, Toolkit};
use crate::generate::{check_mapped_types, derives};
use crate::plan;
use crate::plan::{BuildContext, Configured, Language, Settings, Source, own_parsing_args};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(super) struct Request<'a> {
    pub(super) cargo: &'a Cargo,
    pub(super) settings: &'a Settings,
    pub(super) paths: &'a Paths,
    pub(super) toolkit: Option<Toolkit>,
    /// These two as `Paths::spell` gives them.
    pub(super) headers: Vec<String>,
    pub(super) includes: Vec<String>,
    /// The folders that variables add to the search, but for the system's.
    pub(super) from_variables: Vec<PathBuf>,
    /// The folders, macros and standard with which nvcc reads a source that is in no group.
    pub(super) parsing: Vec<ParsingArg>,
    /// The folders and macros of a CMake project that has been built.
    pub(super) of_project: Option<Vec<ParsingArg>>,
    /// Empty unless launchers are bound.
    pub(super) sources: Vec<Source>,
    /// The groups whose launchers exist. `None` if none are bound, or the build is skipped.
    pub(super) built_groups: Option<Digest>,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        cargo: &'a Cargo,
        settings: &'a Settings,
        paths: &'a Paths,
        args: &NvccArgs,
        sources: &[Source],
        context: Option<BuildContext>,
        project: Option<&Configured>,
    ) -> Result<Self> {
        let wanted = &settings.bindings;
        if let Some(absent) = wanted.headers.iter().find(|path| !paths.root.join(path).is_file()) {
            return Err(paths.missing("the header", absent));
        }
        check_mapped_types(settings)?;
        if let Some(arg) = wanted.clang_args.iter().find(|arg| arg.contains('\0')) {
            return Err(Error::invalid(format!("the clang argument {arg:?} holds a NUL"))
                .help("remove that character"));
        }
        let includes = plan::includes(cargo, settings, paths)?;
        let own =
            own_parsing_args(settings.std.as_deref(), &includes, &plan::defines(settings, None));
        let parsing = args.for_group(None).parsing(own);
        let mut headers = Vec::new();
        for path in &wanted.headers {
            headers.push(paths.spell(path)?);
        }
        let sources = if wanted.launchers { sources.to_vec() } else { Vec::new() };
        let built_groups =
            context.filter(|_| wanted.launchers).map(|BuildContext { options, .. }| {
                Digest::of_parts(
                    options.group_archs.iter().map(|archs| [u8::from(archs.is_empty())]),
                )
            });
        let toolkit = context.map(|context| context.config.tools.toolkit.clone());
        let of_project = project.map(|project| {
            let mut args = Vec::new();
            for folder in &project.include_dirs {
                args.push(ParsingArg::new("-I", &folder.to_string_lossy()));
            }
            for define in &project.defines {
                args.push(ParsingArg::new("-D", define));
            }
            args
        });
        let mut request = Self {
            of_project,
            cargo,
            settings,
            paths,
            toolkit,
            headers,
            includes: Vec::new(),
            from_variables: folders_from_variables(cargo, settings, paths)?,
            parsing,
            sources,
            built_groups,
        };
        // Checked-in files know the folders by number, so those of one user's variables come last.
        let is_from_elsewhere =
            |folder: &str| !request.script_flags().any(|it| it.ends_with(folder));
        request.includes =
            request.include_folders(&|folder| usize::from(is_from_elsewhere(folder)))?;
        Ok(request)
    }

    /// The build's own, those that flags name in the order of their `rank`, and then the groups'.
    pub(super) fn include_folders(&self, rank: &dyn Fn(&str) -> usize) -> Result<Vec<String>> {
        let Self { cargo, settings, paths, .. } = *self;
        let mut includes = plan::includes(cargo, settings, paths)?;
        let mut folders =
            [self.parsing.clone(), ParsingArg::among(&settings.bindings.clang_args)].concat();
        folders.retain(ParsingArg::names_a_search_folder);
        sort_by(&mut folders, &|a, b| rank(&a.value).cmp(&rank(&b.value)));
        for ParsingArg { value: folder, .. } in folders {
            let folder = paths.spell(folder.as_ref())?;
            if !includes.contains(&folder) && paths.root.join(&folder).is_dir() {
                includes.push(folder);
            }
        }
        for group in settings.groups.iter().filter(|_| settings.bindings.launchers) {
            for folder in &group.includes {
                includes.push(paths.spell(folder)?);
            }
        }
        Ok(includes)
    }

    pub(super) fn script_flags(&self) -> std::vec::IntoIter<&String> {
        let Settings { main, bindings, .. } = self.settings;
        main.flags.iter().chain(&main.host_flags).chain(&bindings.clang_args).into_vec().into_iter()
    }

    /// The script's settings that the bindings depend on. It is the same on every machine.
    pub(super) fn digest(&self) -> Digest {
        let (settings, wanted) = (self.settings, &self.settings.bindings);
        let mut macros = ParsingArg::among(self.script_flags());
        macros.retain(|arg| ["-D", "-U"].contains(&arg.option));
        let mut parts = vec![
            Digest::of_parts(plan::defines(settings, None)),
            Digest::of_parts(macros.iter().map(ParsingArg::word)),
            Digest::of_parts(derives::wanted(settings)),
            Digest::of([u8::from(wanted.launchers && settings.wrapper_kind.is_some())]),
        ];
        parts.extend(self.choices());
        parts.push_all(self.sources.iter().map(|source| Digest::of_parts(self.facts_of(source))));
        parts.push(Digest::of_parts(self.header_names()));
        Digest::of_parts(parts)
    }

    pub(super) fn header_names(&self) -> Vec<&str> {
        self.headers.mapped(|header| fs::file_name(header.as_ref()))
    }

    /// The standard, and how items are read and chosen. Checked-in files hold hashes of these lists.
    pub(super) fn choices(&self) -> [Digest; 5] {
        let wanted = &self.settings.bindings;
        let mut mapped = Vec::new();
        for (name, rust) in &wanted.mapped {
            mapped.push(name.clone());
            mapped.push(rust.clone());
        }
        [
            Digest::of_parts(&self.settings.std),
            Digest::of_parts(&wanted.clang_args),
            Digest::of_parts(&wanted.allow),
            Digest::of_parts(&wanted.block),
            Digest::of_parts(&mapped),
        ]
    }

    /// nvcc itself reads a source, so any flag may matter. Checked-in files hold a hash of this list.
    pub(super) fn facts_of(&self, source: &Source) -> Vec<Digest> {
        let settings = self.settings;
        let no_group = plan::Group::default();
        let group = source.group.map_or(&no_group, |index| &settings.groups[index]);
        let mut facts = vec![
            Digest::of(fs::file_name(source.path.as_ref())),
            Digest::of_parts(plan::defines(settings, Some(source))),
            Digest::of_parts(settings.main.flags.iter().chain(&group.flags)),
            Digest::of_parts(settings.main.host_flags.iter().chain(&group.host_flags)),
        ];
        for folder in &group.includes {
            let folder = self.paths.spell(folder).ok();
            let number = self.includes.iter().position(|it| Some(it) == folder.as_ref());
            facts.push(Digest::of(format!("{number:?}")));
        }
        if Language::of(source.path.as_ref()) != Some(source.language) {
            facts.push(Digest::of("cuda_file"));
        }
        facts
    }

    /// The folders of the project's files, under names that hold wherever the package is.
    pub(super) fn base_folders(&self) -> Vec<(String, PathBuf)> {
        let root = &self.paths.root;
        let folder_of = |file: &String| root.join(file).parent().unwrap_or(root).to_owned();
        let mut bases = Vec::new();
        for (index, header) in self.headers.iter().enumerate() {
            bases.push((format!("$HEADER{}", index + 1), folder_of(header)));
        }
        for (index, folder) in self.includes.iter().enumerate() {
            bases.push((format!("$INCLUDE{}", index + 1), root.join(folder)));
        }
        for (index, source) in self.sources.iter().enumerate() {
            bases.push((format!("$SOURCE{}", index + 1), folder_of(&source.path)));
        }
        bases.push(("$OUT_DIR".to_owned(), self.paths.out_dir.clone()));
        bases.push((PACKAGE.to_owned(), root.clone()));
        if let Some(folder) = &self.settings.cmake.source_dir {
            bases.push(("$PROJECT".to_owned(), root.join(folder)));
        }
        bases
    }

    pub(super) fn is_skipped(&self) -> bool {
        self.toolkit.is_none() && self.of_project.is_none()
    }

    /// Whether the build is skipped, and so does not know the folders and macros of its CMake project.
    pub(super) fn lacks_project(&self) -> bool {
        self.settings.cmake.source_dir.is_some() && self.of_project.is_none()
    }

    /// Whether launchers are wanted, and there will be no objects to find them in.
    pub(super) fn lacks_launchers(&self) -> bool {
        self.settings.bindings.launchers && self.toolkit.is_none()
    }

    /// Whether the build is skipped, and so has not fetched a dependency whose headers may be on record.
    pub(super) fn lacks_a_dependency(&self) -> bool {
        let is_absent = |folder: &String| !self.paths.root.join(folder).is_dir();
        self.toolkit.is_none()
            && !self.settings.dependencies.is_empty()
            && self.includes.iter().any(is_absent)
    }

    pub(super) fn is_toolkits(&self, file: &Path) -> bool {
        let folders = self.toolkit.as_ref().map_or(&[][..], Toolkit::include_dirs);
        folders.iter().any(|folder| file.starts_with(folder))
    }

    /// The headers and sources that were named.
    pub(super) fn named_files(&self) -> Vec<PathBuf> {
        let mut files = self.headers.mapped(|it| self.paths.root.join(it));
        for source in &self.sources {
            files.push(self.paths.root.join(&source.path));
        }
        files
    }

    /// Folders are watched too, since a new file in one could be found ahead of a header.
    pub(super) fn watch(&self, files: &[PathBuf]) {
        let mut folders = self.from_variables.clone();
        for (name, folder) in self.base_folders() {
            if name != PACKAGE {
                folders.push(folder);
            }
        }
        let files = [&self.named_files(), files].concat();
        self.cargo.watch_headers(&files, folders.iter().map(PathBuf::as_path));
    }
}

fn folders_from_variables(
    cargo: &Cargo,
    settings: &Settings,
    paths: &Paths,
) -> Result<Vec<PathBuf>> {
    let words = settings.resolve_target(cargo).words_of(cargo, "BINDGEN_EXTRA_CLANG_ARGS")?;
    let args = ParsingArg::among(&words).into_iter().filter(ParsingArg::names_a_search_folder);
    let mut folders = args.map(|arg| paths.root.join(arg.value)).into_vec();
    for name in plan::SEARCH_VARIABLES {
        if let Some(list) = cargo.get(name)? {
            folders.push_all(std::env::split_paths(&list).map(|folder| paths.root.join(folder)));
        }
    }
    folders.retain(|folder| !folder.starts_with("/usr/include") && !folder.starts_with("/usr/lib"));
    Ok(folders)
}
