//! One build, start to end: settings, configuration, plan, compile, link, directives.

pub(crate) mod archs;
mod checks;
mod resolve;
pub(crate) mod sources;
#[cfg(all(test, unix))]
mod tests;

use crate::base::cargo::Cargo;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::fs;
use crate::base::paths::Paths;
use crate::compile::Report;
use crate::engine::{Session, Task};
use crate::generate::bindings::Bindings;
use crate::generate::info::Info;
use crate::generate::kernels;
use crate::generate::stage::{Stage, Steps};
use crate::link::runtime::Runtime;
use crate::plan::{Compiled, Config, INCLUDE_KEY, Product, Settings, Source};
use crate::{Archs, Toolkit, compile, link, plan};
use std::path::PathBuf;

/// What a build made, and with what.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub(crate) toolkit: Option<Toolkit>,
    pub(crate) archs: Archs,
    pub(crate) library: Option<PathBuf>,
    pub(crate) objects: Vec<PathBuf>,
    /// Each group's name, and whether it was built.
    pub(crate) groups: Vec<(String, bool)>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Library,
    Objects,
    /// Device code alone, embedded in Rust source.
    Images,
}

pub(crate) fn run(settings: &Settings, name: &str, goal: Goal) -> Result<Output> {
    let cargo = Cargo::of_process();
    link::name::check_own(name)?;
    checks::settings(settings)?;
    let paths = cargo.paths(settings.out_dir.as_deref(), name)?;
    let args = settings.read_args(&cargo, &paths.root)?;
    checks::own_flags(&cargo, settings, &args)?;
    export_headers(&cargo, settings, &paths, name)?;
    if goal == Goal::Images {
        kernels::check(settings)?;
    }

    let toolkit = settings.find_toolkit(&cargo)?;
    let resolve =
        |found| Config::resolve(&cargo, settings, name, paths.clone(), args.clone(), found);
    let config = toolkit.map(resolve).transpose()?;
    let built = config.as_ref().map(|config| (&config.tools.toolkit, &config.group_archs[..]));
    // A mistake in a header is reported before minutes of compiling, not after.
    let mut rust =
        Rust { bindings: Bindings::begin(&cargo, settings, &paths, &args, built)?, modules: None };
    let mut output = match &config {
        Some(config) => Pipeline { cargo: &cargo, config, goal }.run(&mut rust)?,
        None => {
            if goal == Goal::Images {
                let sources = sources::collect(settings, &paths, &cargo)?;
                rust.modules = Some(kernels::empty_modules(settings, &sources)?);
            }
            let groups = settings.groups.iter().map(|group| (group.name.clone(), false));
            Output { groups: groups.collect(), ..Output::default() }
        }
    };
    rust.write(&paths, name)?;
    let version = output.toolkit().map(|toolkit| toolkit.version());
    Info { version, archs: &output.archs, groups: &output.groups }.emit(
        &paths.out_dir,
        name,
        &cargo,
    )?;
    cargo.print(!settings.without_directives)?;
    output.warnings = cargo.warnings();
    Ok(output)
}

/// A dependency's headers are handed on too, since the exported ones may include them.
pub(crate) fn export_headers(
    cargo: &Cargo,
    settings: &Settings,
    paths: &Paths,
    name: &str,
) -> Result<()> {
    let own: Vec<_> =
        settings.exported_includes.iter().map(|folder| paths.root.join(folder)).collect();
    if let Some(absent) = own.iter().find(|folder| !folder.is_dir()) {
        return Err(paths.missing("the exported folder", absent));
    }
    cargo.export_paths("include", &own)?;
    let inherited = cargo.dependency_paths(INCLUDE_KEY);
    cargo.export_paths(&plan::metadata_key(INCLUDE_KEY, name), &[own, inherited].concat())
}

/// The parts of `$OUT_DIR/NAME.rs`.
struct Rust<'a> {
    bindings: Option<Bindings<'a>>,
    modules: Option<String>,
}

impl Rust<'_> {
    fn write(self, paths: &Paths, name: &str) -> Result<()> {
        let bindings = self.bindings.map(|bindings| bindings.finish()).transpose()?;
        let parts: Vec<_> = bindings.into_iter().chain(self.modules).collect();
        match parts.is_empty() {
            true => Ok(()),
            false => {
                fs::write_if_changed(&paths.out_dir.join(format!("{name}.rs")), parts.join("\n"))
            }
        }
    }
}

struct Pipeline<'a> {
    cargo: &'a Cargo,
    config: &'a Config,
    goal: Goal,
}

impl Pipeline<'_> {
    fn run(mut self, rust: &mut Rust) -> Result<Output> {
        let config = self.config;
        let sources = sources::collect(&config.settings, &config.paths, self.cargo)?;
        self.check_device_link()?;
        // A missing library is reported before minutes of compiling, not after.
        let wants_runtime = self.goal == Goal::Library;
        let runtime = wants_runtime
            .then(|| Runtime::resolve(self.cargo, &config.tools, &config.settings))
            .transpose()?;

        let session = Session::open(self.cargo, config)?;
        let mut report = Report::default();
        let units = match self.goal {
            Goal::Library | Goal::Objects => plan::units(config, &sources, Product::Object),
            Goal::Images => kernels::units(config, &sources)?,
        };
        let compiled = compile::all(&session, &units, &mut report, self.cargo);
        let compiled = compiled.and_then(|compiled| {
            let steps = Steps::default();
            let stage = Stage { cargo: self.cargo, session: &session, steps: &steps };
            let generated = self.generate(&stage, &sources, &compiled, rust);
            report.other_steps.append(&mut steps.lock());
            generated.map(|()| compiled)
        });
        let task = Task::new(&session, "link", &config.name);
        let output = compiled.and_then(|compiled| self.link(&task, &compiled, runtime.as_ref()));
        report.other_steps.extend(task.finish());
        report.write(&session, output.is_ok());
        output
    }

    fn generate(
        &mut self,
        stage: &Stage,
        sources: &[Source],
        compiled: &[Compiled],
        rust: &mut Rust,
    ) -> Result<()> {
        if self.goal == Goal::Images {
            rust.modules = Some(kernels::modules(stage, sources, compiled, self.cargo)?);
        }
        let mut bindings = rust.bindings.iter_mut();
        bindings.try_for_each(|bindings| bindings.add_launchers(stage, compiled, self.cargo))
    }

    fn check_device_link(&mut self) -> Result<()> {
        let tools = &self.config.tools;
        if !self.config.settings.links_device_code() {
            return Ok(());
        }
        let kept = tools.archs.clone().without_ptx();
        if kept.is_empty() {
            let message = format!(
                "a device link leaves no PTX, and {} gives only {}",
                tools.archs_origin, tools.archs
            );
            return Err(Error::new(ErrorKind::Architecture, message)
                .help("with `rdc` or `lto`, list real architectures, such as 80,90"));
        }
        if kept != tools.archs {
            self.cargo.warn(format!(
                "a device link leaves no PTX, so {} holds only {kept} and will not run on later generations of GPU; \
                 list each one that it needs in CUDA_ARCHS, with -real to silence this",
                self.config.name
            ));
        }
        Ok(())
    }

    fn link(
        &mut self,
        task: &Task,
        compiled: &[Compiled],
        runtime: Option<&Runtime>,
    ) -> Result<Output> {
        let config = self.config;
        let mut output = describe(config, compiled);
        if config.settings.links_device_code() {
            output.objects.extend(link::device_link(task, compiled, self.cargo)?);
        }
        if let Some(runtime) = runtime.filter(|_| !compiled.is_empty()) {
            output.library = Some(link::library(self.cargo, task, runtime, &output.objects)?);
        }
        Ok(output)
    }
}

fn describe(config: &Config, compiled: &[Compiled]) -> Output {
    let groups = config.settings.groups.iter().zip(&config.group_archs);
    let mut output = Output {
        toolkit: Some(config.tools.toolkit.clone()),
        objects: compiled.iter().map(|product| product.path.clone()).collect(),
        groups: groups.map(|(group, archs)| (group.name.clone(), !archs.is_empty())).collect(),
        ..Output::default()
    };
    compiled.iter().for_each(|product| output.archs.merge(&product.unit.archs));
    output
}
