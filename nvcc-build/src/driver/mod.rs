//! One build, start to end: check the request, resolve it, compile, generate, link, tell cargo.

pub(crate) mod archs;
mod arguments;
mod checks;
mod commands;
mod downloads;
mod exclusion;
pub(crate) mod launch;
mod names;
mod optional_flags;
mod report;
mod resolve;
mod sources;
#[cfg(all(test, unix))]
mod tests;
mod unused;
#[cfg(feature = "cmake")]
mod without_cuda;
mod workspace;

use crate::base::{Cargo, Paths, Result};
use crate::cuda::{Archs, Toolkit, shell};
use crate::engine::Engine;
use crate::generate::bindings::Bindings;
use crate::generate::kernels::Image;
use crate::generate::{info, kernels};
use crate::link::runtime::Runtime;
use crate::plan::{Config, Configured, Context, INCLUDE_KEY, Identity, Product, Settings, Source};
use crate::{compile, link, plan};
use names::{Claim, RustParts};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What a build made, and with what.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub(crate) toolkit: Option<Toolkit>,
    pub(crate) archs: Archs,
    pub(crate) library: Option<PathBuf>,
    pub(crate) objects: Vec<PathBuf>,
    pub(crate) images: Vec<Image>,
    /// Each group's name, and whether it was built.
    pub(crate) groups: Vec<(String, bool)>,
    /// What was compiled for each group, and under `None` for the files that are in none.
    pub(crate) archs_by_group: BTreeMap<Option<String>, Archs>,
    pub(crate) link_search: Vec<PathBuf>,
    pub(crate) link_libs: Vec<String>,
    pub(crate) link_args: Vec<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) project: Option<Configured>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Library,
    Objects,
    /// Device code alone, embedded in Rust source.
    Images,
    /// A library that CMake compiles.
    CMake,
}

pub(crate) fn run(settings: &Settings, name: &str, goal: Goal) -> Result<Output> {
    let cargo = settings.cargo();
    checks::request(settings, name, goal)?;
    unused::settings(&cargo, settings, goal);
    let (claim, paths) = Claim::new(&cargo, settings, name, goal)?;
    let args = settings.read_args(&cargo, &paths.root)?;
    checks::own_flags(&cargo, settings, &args)?;
    export_headers(&cargo, settings, &paths, name)?;

    let toolkit = downloads::complete(&cargo, settings, goal, settings.find_toolkit(&cargo)?)?;
    let resolve =
        |found| Config::resolve(&cargo, settings, name, paths.clone(), args.clone(), found);
    let mut config = toolkit.map(resolve).transpose()?;
    if let Some(config) = config.as_mut().filter(|_| goal != Goal::CMake) {
        shell::check_path("the working folder", &paths.root)?;
        config.wrapper = resolve::wrapper(&cargo)?;
    }
    let needs_sources = config.is_some() || goal == Goal::Images || settings.bindings.launchers;
    let mut sources = Vec::new();
    if needs_sources && goal != Goal::CMake {
        sources = sources::collect(settings, &paths, &cargo)?;
    }

    if let Some(config) = &config {
        arguments::check(&cargo, config)?;
        unused::overruled(&cargo, config, &sources);
    }

    let explain = |error| {
        let error = resolve::explain(&cargo, config.as_ref(), error);
        error.map_tool_output(|output| workspace::relocate(&cargo, &paths, output))
    };
    let args = config.as_ref().map_or(args, |config| config.args.clone());
    let begin_bindings = |project: Option<&Configured>| {
        Bindings::begin(&cargo, settings, &paths, &args, &sources, config.as_ref(), project)
            .map_err(explain)
    };
    // A mistake in a header is reported before minutes of compiling, not after. But a CMake project's
    // headers need its folders and macros, and may include files that its build makes.
    let bindings = if goal == Goal::CMake { None } else { begin_bindings(None)? };
    let mut rust = Rust { bindings, modules: None };
    let mut output = Output::default();
    if let Some(config) = &config {
        output = build(&cargo, config, goal, &sources, &mut rust).map_err(explain)?;
    } else if goal == Goal::Images {
        rust.modules = Some(kernels::empty_modules(&cargo, settings, &sources)?);
    }
    if goal == Goal::CMake {
        #[cfg(feature = "cmake")]
        if config.is_none() {
            let built = without_cuda::build(&cargo, settings, &paths, name);
            output = built.map_err(explain)?.unwrap_or_default();
        }
        rust.bindings = begin_bindings(output.project.as_ref())?;
    }
    for (index, group) in settings.groups.iter().enumerate() {
        let was_built = config.as_ref().is_some_and(|config| !config.group_archs[index].is_empty());
        output.groups.push((group.name.clone(), was_built));
    }
    let bindings = rust.bindings.map(Bindings::finish).transpose()?;
    claim.finish(&cargo, RustParts { bindings, modules: rust.modules })?;
    let version = output.toolkit.as_ref().map(Toolkit::version);
    info::emit(
        &cargo,
        &paths.out_dir.join(format!("{name}.info.rs")),
        version,
        &output.archs,
        &output.groups,
        &output.archs_by_group,
    )?;
    if let Some(project) = &output.project {
        cargo.stop_watching(&project.unwatched);
    }
    cargo.print(!settings.without_directives)?;
    output.warnings = cargo.warnings();
    let folder = |value: &String| value.trim_start_matches("native=").into();
    output.link_search = cargo.directives("rustc-link-search").iter().map(folder).collect();
    output.link_libs = cargo.directives("rustc-link-lib");
    output.link_args = cargo.directives("rustc-link-arg");
    Ok(output)
}

/// All that needs a toolkit.
fn build(
    cargo: &Cargo,
    config: &Config,
    goal: Goal,
    sources: &[Source],
    rust: &mut Rust,
) -> Result<Output> {
    // A missing library is reported before minutes of compiling, not after.
    let runtime = match goal {
        Goal::Library => Some(Runtime::resolve(cargo, &config.tools, &config.settings)?),
        _ => None,
    };
    let prebuilt = match goal {
        Goal::Images => Vec::new(),
        _ => link::prebuilt::find(cargo, config)?,
    };
    let units = match goal {
        Goal::Images => kernels::units(config, sources)?,
        _ => plan::units(config, sources, Product::Object),
    };
    let engine = &Engine::open(cargo, plan::engine_setup(cargo, config))?;
    let context =
        Context { cargo, config, engine, identity: &Identity::of(cargo, config, engine)? };

    let mut records = Vec::new();
    let built = match goal {
        #[cfg(feature = "cmake")]
        Goal::CMake => launch::in_script::build_project(context),
        _ => compile::all(context, &units, &mut records),
    };
    let output = built.and_then(|built| {
        cargo.warn(workspace::relocate(cargo, &config.paths, &built.warnings));
        let mut images = Vec::new();
        if goal == Goal::Images {
            let modules;
            (modules, images) = kernels::modules(context, sources, &built.compiled)?;
            rust.modules = Some(modules);
        }
        if let Some(bindings) = &mut rust.bindings {
            bindings.add_launchers(context, &built.compiled)?;
        }
        let (toolkit, archs) = (Some(config.tools.toolkit.clone()), built.archs.clone());
        let (archs_by_group, project) = (built.archs_by_group(), built.project.clone());
        let (objects, library) = link::all(context, built, &prebuilt, runtime.as_ref())?;
        Ok(Output {
            toolkit,
            archs,
            archs_by_group,
            objects,
            images,
            library,
            project,
            ..Output::default()
        })
    });
    if goal != Goal::CMake {
        commands::write(cargo, config, &units);
        report::write(context, &records, output.is_ok());
    }
    output
}

/// A dependency's headers are handed on too, since the exported ones may include them.
fn export_headers(cargo: &Cargo, settings: &Settings, paths: &Paths, name: &str) -> Result<()> {
    let own: Vec<_> =
        settings.exported_includes.iter().map(|folder| paths.root.join(folder)).collect();
    if let Some(absent) = own.iter().find(|folder| !folder.is_dir()) {
        return Err(paths.missing("the exported folder", absent));
    }
    cargo.export_paths("include", &own)?;
    let inherited = cargo.dependency_paths(INCLUDE_KEY);
    cargo.export_paths(&plan::metadata_key(INCLUDE_KEY, name), &[own, inherited].concat())
}

/// The parts of `$OUT_DIR/NAME.rs`, while they are made.
struct Rust<'a> {
    bindings: Option<Bindings<'a>>,
    modules: Option<String>,
}
