//! Turns the builder's settings and the environment into a `Config`.

use crate::base::{Cargo, Error, ErrorKind, Paths, Result, fs};
use crate::cuda::args::ArgsReader;
use crate::cuda::{NvccArgs, Origin, Toolkit, args, download, host, shell, toolkit};
use crate::driver::{archs, optional_flags};
use crate::plan::{
    Config, Fingerprints, Group, Mode, Settings, Toolchain, Wrapper, includes, quiet_includes,
};
use std::path::Path;

impl Settings {
    /// The flags from all sources, in the order in which nvcc reads them.
    pub(crate) fn read_args(&self, cargo: &Cargo, root: &Path) -> Result<NvccArgs> {
        let mut reader = ArgsReader::new(cargo, root);
        reader.variable(args::VARIABLES[0])?;
        reader.host_words(&Origin::Script, &self.main.host_flags);
        reader.nvcc_words(&Origin::Script, &self.main.flags);
        let undefines: Vec<_> = self.undefines.iter().map(|name| format!("-U{name}")).collect();
        reader.nvcc_words(&Origin::Script, &undefines);
        for group in &self.groups {
            let origin = Origin::Group(group.name.clone());
            reader.host_words(&origin, &group.host_flags);
            reader.nvcc_words(&origin, &group.flags);
        }
        reader.variable(args::VARIABLES[1])?;
        for name in ["CFLAGS", "CXXFLAGS"] {
            reader.host_words(
                &Origin::HostVariable,
                &self.resolve_target(cargo).words_of(cargo, name)?,
            );
        }
        Ok(reader.finish())
    }

    /// `None` if no CUDA code is to be compiled.
    pub(crate) fn find_toolkit(&self, cargo: &Cargo) -> Result<Option<Toolkit>> {
        if is_skipped(cargo)? || self.cmake.without_cuda {
            return Ok(None);
        }
        let target = self.resolve_target(cargo);
        let find = |()| match &self.toolkit_dir {
            Some(folder) => toolkit::search::named_by_script(cargo, &target, folder),
            None => toolkit::search::find(cargo, &target, self.fetch),
        };
        let is_absence = |error: &Error| {
            matches!(error.kind(), ErrorKind::ToolkitNotFound | ErrorKind::UnsupportedTarget)
        };
        match target.check_has_cuda().and_then(find) {
            Err(error) if self.optional && is_absence(&error) => {
                cargo.warn(format!("building without CUDA: {}", error.message()));
                Ok(None)
            }
            found => self.unless_unavailable(cargo, found),
        }
    }

    /// The script's host compiler, after the name of its setter.
    pub(super) fn named_compiler(&self) -> Result<Option<(String, String)>> {
        let path = self.ccbin.as_deref().map(fs::utf8).transpose()?;
        Ok(path.map(|path| ("ccbin(..)".to_owned(), path.to_owned())))
    }

    /// `None` if the build is optional, and a download failed for a reason that may pass.
    pub(super) fn unless_unavailable<T>(
        &self,
        cargo: &Cargo,
        result: Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if self.optional && download::is_unavailable(&error) => {
                let when = download::try_again_later(cargo)?;
                cargo.warn(format!("building without CUDA: {}; {when}", error.message()));
                Ok(None)
            }
            found => found.map(Some),
        }
    }
}

/// Whether the user asks that nothing be compiled.
pub(super) fn is_skipped(cargo: &Cargo) -> Result<bool> {
    Ok(cargo.get("DOCS_RS")?.is_some() || cargo.switch("NVCC_BUILD_SKIP")? == Some(true))
}

impl Toolchain {
    /// `scratch` is an existing folder for the probes' files and for stubs.
    pub(crate) fn resolve(
        cargo: &Cargo,
        settings: &Settings,
        args: &NvccArgs,
        toolkit: Toolkit,
        scratch: &Path,
    ) -> Result<Self> {
        let target = settings.resolve_target(cargo);
        shell::check_path("the toolkit", toolkit.nvcc())?;
        let selected = archs::select(cargo, settings, &toolkit, &target)?;

        let from_builder = settings.named_compiler()?;
        let from_flags = args
            .last_value("-ccbin")
            .map(|path| ("the -ccbin in nvcc's variables".to_owned(), path.clone()));
        let request = host::Request {
            cargo,
            target: &target,
            // nvcc reads its variables whatever we pass, so theirs is the compiler that would run.
            named: from_flags.or(from_builder),
            allow_unsupported: args.has("-allow-unsupported-compiler"),
            archiver: settings.archiver.as_deref(),
            env: &settings.env,
            scratch,
        };
        let (host, archiver) = (request.choose(&toolkit)?, request.archiver()?);
        shell::check_path("the host compiler", &host.path)?;
        host.parts.iter().for_each(|part| cargo.watch(part));
        Ok(Self {
            target,
            toolkit,
            host,
            archiver,
            link_search: settings.link_search.iter().flat_map(std::path::absolute).collect(),
            cpp_library: settings.cpp_library.clone(),
            archs: selected.archs,
            archs_origin: selected.origin,
            folder: scratch.to_owned(),
        })
    }
}

impl Config {
    pub(crate) fn resolve(
        cargo: &Cargo,
        settings: &Settings,
        name: &str,
        paths: Paths,
        args: NvccArgs,
        toolkit: Toolkit,
    ) -> Result<Self> {
        let tools = Toolchain::resolve(cargo, settings, &args, toolkit, &paths.work)?;
        let settings = &optional_flags::settle(settings, &tools, &paths)?;
        let mut args = args;
        // The compiler's own arguments are host flags too, known only now that it is chosen.
        if !tools.host.args.is_empty() || !settings.optional_flags.is_empty() {
            let mut all = settings.clone();
            all.main.host_flags.splice(..0, tools.host.args_without_standard());
            args = all.read_args(cargo, &paths.root)?;
        }
        let spelled = |group: &Group| group.includes.iter().map(|it| paths.spell(it)).collect();
        let group_includes = settings.groups.iter().map(spelled).collect::<Result<_>>()?;
        let of_group = |group| archs::of_group(group, &tools.archs, &tools.toolkit);
        let group_archs = settings.groups.iter().map(of_group).collect::<Result<_>>()?;

        cargo.unexpanded_homes().into_iter().for_each(|sentence| cargo.warn(sentence));

        let opt_level = settings.opt_level.map(|level| level.to_string());
        let mut config = Self {
            name: name.to_owned(),
            package: package(cargo),
            includes: includes(cargo, settings, &paths)?,
            quiet_includes: quiet_includes(cargo, settings, &paths, &tools.toolkit)?,
            opt_level: opt_level.or(cargo.setting("OPT_LEVEL")).unwrap_or("2".into()),
            debug: settings
                .debug
                .unwrap_or(cargo.setting("DEBUG").is_some_and(|debug| debug != "false")),
            static_crt: settings.has_static_crt(cargo),
            wrapper: None,
            is_launched: false,
            steps: cargo.switch("NVCC_BUILD_STEPS")?.or(settings.steps),
            mode: Mode::resolve(cargo, settings, &args, &tools)?,
            fingerprints: Fingerprints::resolve(cargo)?,
            settings: settings.clone(),
            group_archs,
            group_includes,
            c_flags: tools.target.words_of(cargo, "CFLAGS")?,
            cpp_flags: tools.target.words_of(cargo, "CXXFLAGS")?,
            args,
            paths,
            tools,
        };
        config.paths.places = crate::plan::places(&config);
        Ok(config)
    }
}

/// Adds what the set-up tells of a compiler's error.
pub(super) fn explain(cargo: &Cargo, config: Option<&Config>, error: Error) -> Error {
    let error = cargo.unexpanded_homes().into_iter().fold(error, Error::note);
    match config {
        Some(config) => config.tools.advisor(cargo).explain(error),
        None => error,
    }
}

fn package(cargo: &Cargo) -> String {
    let name = cargo.peek("CARGO_PKG_NAME").unwrap_or("local".into());
    let version = cargo.peek("CARGO_PKG_VERSION").unwrap_or_default();
    let numbers: Vec<_> = version.split('.').collect();
    let zeros = numbers.iter().take_while(|number| **number == "0").count();
    format!("{name}-{}", numbers[..numbers.len().min(zeros + 1)].join("."))
}

pub(super) fn wrapper(cargo: &Cargo) -> Result<Option<Wrapper>> {
    let named = cargo.get("NVCC_BUILD_WRAPPER")?.map(|value| ("NVCC_BUILD_WRAPPER", value));
    // rust-analyzer sets `RUSTC_WRAPPER` to itself, so it cannot be watched.
    let is_sccache =
        |value: &String| Path::new(value).file_stem().is_some_and(|stem| stem == "sccache");
    let of_rustc = || Some(("RUSTC_WRAPPER", cargo.peek("RUSTC_WRAPPER").filter(is_sccache)?));
    match named.or_else(of_rustc) {
        Some((_, value)) if crate::base::cargo::parse_switch(&value) == Some(false) => Ok(None),
        Some((variable, value)) => {
            let path = cargo.find_program(&value).ok_or_else(|| {
                Error::invalid(format!(
                    "{variable} names the wrapper \"{value}\", and there is no such program"
                ))
                .help("install it, or set NVCC_BUILD_WRAPPER=off")
            })?;
            Ok(Some(Wrapper { path, variable }))
        }
        None => Ok(None),
    }
}
