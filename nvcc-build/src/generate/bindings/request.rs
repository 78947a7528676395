//! What bindings are asked for, and where their inputs lie.

use crate::base::{Cargo, Digest, Error, Paths, Result, fs};
use crate::cuda::{NvccArgs, ParsingArg, Toolkit};
use crate::generate::{check_mapped_types, derives};
use crate::plan;
use crate::plan::{BuildContext, Configured, Language, Settings, Source, own_parsing_args};
use std::path::{Path, PathBuf};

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
    sources: Vec<Source>,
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
        let mut includes = plan::includes(cargo, settings, paths)?;
        let own =
            own_parsing_args(settings.std.as_deref(), &includes, &plan::defines(settings, None));
        let parsing = args.for_group(None).parsing(own);
        let mut folders = [parsing.clone(), ParsingArg::among(&wanted.clang_args)].concat();
        folders.retain(ParsingArg::names_a_search_folder);
        // Checked-in files know the folders by number: first those that the script names in plain words.
        folders.sort_by_key(|folder| {
            let is_named_by = |flag: &String| flag.ends_with(&folder.value);
            let plainly = script_flags(settings)
                .position(|flag| is_named_by(flag) && !flag.contains(['=', ',']));
            (
                plainly.is_none(),
                plainly.or(script_flags(settings).position(is_named_by)).unwrap_or(usize::MAX),
            )
        });
        for ParsingArg { value: folder, .. } in folders {
            let folder = paths.spell(folder.as_ref())?;
            if !includes.contains(&folder) && paths.root.join(&folder).is_dir() {
                includes.push(folder);
            }
        }
        for folder in
            settings.groups.iter().filter(|_| wanted.launchers).flat_map(|it| &it.includes)
        {
            includes.push(paths.spell(folder)?);
        }
        let headers = wanted.headers.iter().map(|path| paths.spell(path)).collect::<Result<_>>()?;
        let sources = if wanted.launchers { sources.to_vec() } else { Vec::new() };
        let built_groups =
            context.filter(|_| wanted.launchers).map(|BuildContext { options, .. }| {
                Digest::of_parts(
                    options.group_archs.iter().map(|archs| [u8::from(archs.is_empty())]),
                )
            });
        let toolkit = context.map(|context| context.config.tools.toolkit.clone());
        let of_project = project.map(|project| {
            let folders = project.include_dirs.iter().map(|it| ("-I", it.to_string_lossy()));
            let defines = project.defines.iter().map(|define| ("-D", define.into()));
            folders.chain(defines).map(|(option, value)| ParsingArg::new(option, &value)).collect()
        });
        Ok(Self {
            of_project,
            cargo,
            settings,
            paths,
            toolkit,
            headers,
            includes,
            from_variables: folders_from_variables(cargo, settings, paths)?,
            parsing,
            sources,
            built_groups,
        })
    }

    /// The script's defines, and its flags that start with `-D` or `-U`. This list is part of the
    /// format of checked-in files, so other spellings go into `other_macros`.
    fn plain_macros(&self) -> Vec<String> {
        let defines = plan::defines(self.settings, None);
        let mut args: Vec<_> = defines.iter().map(|define| format!("-D{define}")).collect();
        let mut flags = script_flags(self.settings);
        while let Some(flag) = flags.next() {
            if flag == "-D" || flag == "-U" {
                args.extend(flags.next().map(|name| format!("{flag}{name}")));
            } else if flag.starts_with("-D") || flag.starts_with("-U") {
                args.push(flag.clone());
            }
        }
        args
    }

    /// The macros, forced headers and standards that `digest` leaves out.
    pub(super) fn other_macros(&self) -> Vec<&ParsingArg> {
        let plain = self.plain_macros();
        let is_in_digest = |arg: &ParsingArg| {
            // Launchers alone rest on all the script's flags.
            let is_among_flags = script_flags(self.settings).any(|flag| flag.contains(&arg.value));
            plain.contains(&arg.word())
                || self.settings.std.as_ref() == Some(&arg.value)
                || self.headers.is_empty() && is_among_flags
        };
        self.parsing
            .iter()
            .filter(|arg| !arg.names_a_search_folder() && !is_in_digest(arg))
            .collect()
    }

    /// All but the files that the bindings depend on. It is the same on every machine.
    pub(super) fn digest(&self) -> Digest {
        let wanted = &self.settings.bindings;
        let names = self.headers.iter().map(|header| fs::file_name(header.as_ref()));
        let common = [
            Digest::of_parts(names),
            Digest::of_parts(self.plain_macros()),
            Digest::of_parts(&self.settings.std),
            Digest::of_parts(&wanted.clang_args),
            Digest::of_parts(&wanted.allow),
            Digest::of_parts(&wanted.block),
            Digest::of_parts(wanted.mapped.iter().flat_map(|(name, rust)| [name, rust])),
        ];
        let sources = self.sources.iter().map(|file| self.digest_of(file));
        let derives = derives::wanted(self.settings).into_iter().map(Digest::of);
        Digest::of_parts(common.into_iter().chain(sources).chain(derives))
    }

    /// nvcc itself reads a source, so any flag may matter.
    fn digest_of(&self, source: &Source) -> Digest {
        let settings = self.settings;
        let group = source.group.map(|index| &settings.groups[index]);
        let own_flags = group.iter().flat_map(|group| &group.flags);
        let own_host_flags = group.iter().flat_map(|group| &group.host_flags);
        let own_includes = group.iter().flat_map(|group| &group.includes);
        let places = own_includes.map(|folder| {
            let folder = self.paths.spell(folder).ok();
            format!("{:?}", self.includes.iter().position(|it| Some(it) == folder.as_ref()))
        });
        let is_renamed = Language::of(source.path.as_ref()) != Some(source.language);
        // What is usually absent adds nothing then, so that older checked-in files stay current.
        let rare = places.chain(is_renamed.then(|| "cuda_file".to_owned())).map(Digest::of);
        let usual = [
            Digest::of(fs::file_name(source.path.as_ref())),
            Digest::of_parts(plan::defines(settings, Some(source))),
            Digest::of_parts(settings.main.flags.iter().chain(own_flags)),
            Digest::of_parts(settings.main.host_flags.iter().chain(own_host_flags)),
        ];
        Digest::of_parts(usual.into_iter().chain(rare))
    }

    /// The folders of the project's files, under names that hold wherever the package is.
    pub(super) fn anchors(&self) -> Vec<(String, PathBuf)> {
        let root = &self.paths.root;
        let folder_of = |header| root.join(header).parent().unwrap_or(root).to_owned();
        let project = self.settings.cmake.source_dir.iter();
        let headers = (1..).zip(&self.headers);
        let includes = (1..).zip(&self.includes);
        let sources = (1..).zip(self.sources.iter().map(|source| &source.path));
        (headers.map(|(number, header)| (format!("$HEADER{number}"), folder_of(header))))
            .chain(
                includes.map(|(number, folder)| (format!("$INCLUDE{number}"), root.join(folder))),
            )
            .chain(sources.map(|(number, source)| (format!("$SOURCE{number}"), folder_of(source))))
            .chain([("$OUT_DIR".to_owned(), self.paths.out_dir.clone())])
            .chain([("$PACKAGE".to_owned(), root.clone())])
            .chain(project.map(|folder| ("$PROJECT".to_owned(), root.join(folder))))
            .collect()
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
    pub(super) fn lacks_a_tree(&self) -> bool {
        let is_absent = |folder: &String| !self.paths.root.join(folder).is_dir();
        self.toolkit.is_none()
            && !self.settings.dependencies.is_empty()
            && self.includes.iter().any(is_absent)
    }

    pub(super) fn is_toolkits(&self, file: &Path) -> bool {
        let mut folders = self.toolkit.iter().flat_map(Toolkit::include_dirs);
        folders.any(|folder| file.starts_with(folder))
    }

    /// The headers and sources that were named.
    pub(super) fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let sources = self.sources.iter().map(|source| &source.path);
        self.headers.iter().chain(sources).map(|file| self.paths.root.join(file))
    }

    /// Folders are watched too, since a new file in one could be found ahead of a header.
    pub(super) fn watch(&self, files: &[PathBuf]) {
        let anchors = self.anchors().into_iter().filter(|(name, _)| name != "$PACKAGE");
        let folders: Vec<_> =
            anchors.map(|(_, folder)| folder).chain(self.from_variables.clone()).collect();
        let files: Vec<_> = self.named_files().chain(files.iter().cloned()).collect();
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
    let mut folders: Vec<_> = args.map(|arg| paths.root.join(arg.value)).collect();
    for name in plan::SEARCH_VARIABLES {
        let list = cargo.get(name)?;
        folders.extend(
            list.iter().flat_map(std::env::split_paths).map(|folder| paths.root.join(folder)),
        );
    }
    folders.retain(|folder| !folder.starts_with("/usr/include") && !folder.starts_with("/usr/lib"));
    Ok(folders)
}

fn script_flags(settings: &Settings) -> impl Iterator<Item = &String> {
    settings.main.flags.iter().chain(&settings.main.host_flags).chain(&settings.bindings.clang_args)
}
