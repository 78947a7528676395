//! `update` and `check`: turns a finished build into what a folder holds.

use super::files::{CODE, Contents};
use super::folder::HOW_TO_UPDATE;
use super::inputs::Project;
use super::manifest::{Manifest, StoredImage};
use super::{Action, Folder, library, settings};
use crate::base::collections::{Gather, Mapped};
use crate::base::{Error, ErrorKind, Result, fs};
use crate::cuda::Archs;
use crate::generate::file::Parts;
use crate::generate::kernels::Image;
use crate::generate::stored::with_fixed_long;
use crate::link::Linked;
use crate::link::libraries::Kind;
use crate::plan::{BuildContext, Built, Call, Source};
use std::path::PathBuf;

/// What a goal has made.
pub(crate) struct Made<'a> {
    /// Those that it found, whatever the folders hold by now.
    pub(crate) sources: &'a [Source],
    pub(crate) built: &'a Built,
    pub(crate) images: &'a [Image],
    pub(crate) library: Option<&'a Linked>,
}

impl Folder {
    /// Refuses, before minutes of compiling, a build whose results no user could take or check.
    pub(crate) fn admit(&self, call: Call, context: BuildContext) -> Result<()> {
        let config = context.config;
        let refuse = |why: &str, help: &str| {
            Err(Error::invalid(format!("{self} cannot be made {why}")).help(help))
        };
        if let Some(name) = settings::overriding_variable(call)? {
            let why = format!("while {name} changes the code, since users' builds will lack that");
            return refuse(&why, &format!("unset {name}, and put what it does into the script"));
        }
        if config.code.has_line_info {
            let why = "with line information, which holds this machine's paths and file times";
            return refuse(why, "remove `line_info`, `device_debug`, -lineinfo and -G");
        }
        if let Some(flag) = config.args.host_flags().iter().find(|it| it.ends_with("=native")) {
            return refuse(&format!("with {flag}, which is for this processor"), "remove it");
        }
        if self.action != Action::Check {
            return Ok(());
        }
        let (theirs, ours) = (self.manifest(call.cargo)?, config.tools.toolkit.version());
        let is_current = self.compare_inputs(&Project::new(call)?, &theirs);
        is_current.map_err(|why| self.fails_the_check(why.message()))?;
        if theirs.toolkit != ours {
            let message = format!(
                "{self} was made with CUDA {}, and cannot be checked with {ours}",
                theirs.toolkit
            );
            return Err(Error::new(ErrorKind::Toolkit, message)
                .note(format!("toolkit: {}", config.tools.toolkit.supported.whereabouts))
                .help(format!("point CUDA_HOME at CUDA {}", theirs.toolkit)));
        }
        Ok(())
    }

    /// Writes the folder, or compares it. `headers` are what libclang read for the `rust`.
    pub(crate) fn keep(
        &self,
        call: Call,
        context: BuildContext,
        made: &Made,
        rust: &Parts,
        headers: &[PathBuf],
    ) -> Result<()> {
        let project = &Project::new(call)?;
        let mut contents = Contents::new(self.describe(project, context, made, headers)?);
        self.add_results(project, context, made, rust, &mut contents)?;
        let paths = call.paths;
        for folder in [&paths.root, &paths.out_dir, context.config.tools.toolkit.root()] {
            let text = format!("{}{}", folder.display(), std::path::MAIN_SEPARATOR);
            if let Some(file) = contents.file_with(&text).filter(|_| folder.iter().count() > 2) {
                call.cargo.warn(format!(
                    "{file} of {self} holds the path {text}, so `check` will fail elsewhere"
                ));
            }
        }
        if context.config.code.is_intermediate {
            call.cargo.warn(format!("LTO puts the package's path into the code of {self}, so `check` will fail elsewhere"));
        }
        if self.action == Action::Update {
            contents.write(&self.path, &self.manifest_path())?;
            call.cargo.watch(&self.path);
            return Ok(());
        }
        let theirs = self.manifest(call.cargo)?;
        contents.compare(&self.path, &theirs).map_err(|why| {
            let notes = [("it was", &theirs), ("this build is", &contents.manifest)];
            let notes =
                notes.mapped(|(what, it)| format!("{what} made by {}", it.notes.join(", ")));
            notes.into_iter().fold(self.fails_the_check(&why), Error::note)
        })
    }

    fn fails_the_check(&self, why: &str) -> Error {
        Error::invalid(format!("{self} is not what the sources give: {why}")).help(HOW_TO_UPDATE)
    }

    fn add_results(
        &self,
        project: &Project,
        context: BuildContext,
        made: &Made,
        parts: &Parts,
        contents: &mut Contents,
    ) -> Result<()> {
        let (call, mut rust) = (project.call, parts.to_text());
        for Image { source, module, path } in made.images {
            let file = contents.add_code(path)?;
            rust = rust.replace(&literal(path), &literal(format!("{CODE}/{file}").as_ref()));
            let is_it = |path: &&String| fs::real_path(path.as_ref()).is_ok_and(|it| it == *source);
            let typed = call.sources.iter().map(|it| &it.path).find(is_it);
            let source = project.spell(typed.map_or(source, |path| path.as_ref()));
            contents.manifest.images.push(StoredImage { module: module.clone(), file, source });
        }
        let mut without_code = parts.text_without_code(&|symbol| {
            // Only for ELF are the library's names known. NVIDIA's own functions start with `cu`.
            made.library.is_some_and(|Linked { names, .. }| {
                names.is_empty()
                    || names.contains(&format!(" {symbol}\n"))
                    || symbol.starts_with("cu")
            })
        });
        if let Some(linked) = made.library {
            library::store(context, linked, contents)?;
        } else {
            let bits = if call.target.is_msvc() { 32 } else { 64 };
            (rust, without_code) =
                (with_fixed_long(&rust, bits), with_fixed_long(&without_code, bits));
        }
        contents.add_rust(format!("{}.rs", self.stem), &rust);
        contents.add_rust(format!("{}.without-code.rs", self.stem), &without_code);
        Ok(())
    }

    /// All of the manifest but the results.
    fn describe(
        &self,
        project: &Project,
        context: BuildContext,
        made: &Made,
        headers: &[PathBuf],
    ) -> Result<Manifest> {
        let BuildContext { config, options, engine, .. } = context;
        let (tools, version) = (&config.tools, config.tools.toolkit.version());
        let untracked = |why: String| {
            Error::invalid(format!("{self} cannot be made, since its inputs cannot be told: {why}"))
                .note("a user's build could not tell whether they have changed")
                .help("build again if a file was being edited; else do without that, or without `prebuilt(..)`")
        };
        let summary = engine.inputs.summary().map_err(untracked)?;
        let mut others = headers.to_vec();
        others.retain(|file| !engine.inputs.is_system(&file.to_string_lossy()));
        for compiled in &made.built.compiled {
            if !summary.files.contains(&config.paths.root.join(&compiled.unit.source)) {
                return Err(untracked(format!(
                    "no list of headers came with {}",
                    compiled.unit.source
                )));
            }
        }
        for library in made.library.map_or(&[][..], |linked| &linked.runtime.libraries) {
            let is_the_toolkits =
                tools.toolkit.lib_dirs().iter().any(|it| library.path.starts_with(it));
            if library.kind == Kind::Static && !is_the_toolkits {
                others.push(library.path.clone());
            }
        }

        let mut manifest = Manifest::new(version, config.args.oldest_driver(version, true));
        manifest.notes = vec![
            format!("nvcc-build {}", env!("CARGO_PKG_VERSION")),
            format!("{} for {}", tools.host.name(), tools.target.triple),
            format!("as part of {}", config.package),
        ];
        manifest.supported =
            Archs::only_ptx(tools.toolkit.supported.archs.iter().copied().into_vec());
        manifest.archs = tools.archs.clone();
        manifest.groups = made.built.archs_by_group();
        for (group, archs) in options.settings.groups.iter().zip(&options.group_archs) {
            // A group with no files counts as built too.
            if !archs.is_empty() {
                manifest.groups.get_or_insert(Some(group.name.clone()), Archs::default());
            }
        }
        manifest.settings = settings::lines(project)?;
        manifest.inputs = project.record(&summary, &others)?;
        Ok(manifest)
    }
}

/// A path as generated Rust spells it.
pub(super) fn literal(path: &std::path::Path) -> String {
    format!("{:?}", path.to_string_lossy())
}
