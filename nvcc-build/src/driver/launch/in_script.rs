//! The commands of a CMake project that cargo drives. They share the build script's engine.

use super::Entries;
use super::config::{self, Parts};
use super::journal::{Journal, Recorded};
use crate::base::{Error, Guarded, Result, fs};
use crate::cmake;
use crate::cmake::forwarder::{Answer, Compiler};
use crate::compile::Method;
use crate::compile::launched::{self, Launched};
use crate::cuda::Host;
use crate::cuda::args::Invocation;
use crate::driver::{commands, report};
use crate::engine::inputs::Inputs;
use crate::plan::{BuildContext, Built, Config, Context, Identity, Unit};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Has CMake build the project, and writes the build's report.
pub(in crate::driver) fn build_project(script: BuildContext) -> Result<Built> {
    let launcher = Launcher::new(script);
    let built = cmake::build(script.for_host(), Some(&launcher));
    let entries = launcher.entries.take().into_values();
    let (files, commands) = entries.map(|it| (it.report, it.command)).unzip();
    commands::write_files(script.cargo, script.config, commands);
    report::write_files(script.for_compiling(), files, built.is_ok());
    launcher.failure.take().map_or(built, Err)
}

/// All that the engine needs of a command, but for its files.
struct Setup {
    config: Config,
    identity: Identity,
    inputs: Inputs,
}

struct Launcher<'a> {
    script: BuildContext<'a>,
    journal: Journal,
    /// By path. The older `find_package(CUDA)` gives nvcc the C compiler.
    hosts: Guarded<BTreeMap<PathBuf, Option<Host>>>,
    /// By the unit's name.
    entries: Guarded<BTreeMap<String, Entries>>,
    /// One that is not the source's, and that the build tool's output would not explain.
    failure: Guarded<Option<Error>>,
}

impl<'a> Launcher<'a> {
    fn new(script: BuildContext<'a>) -> Self {
        let host = &script.config.tools.host;
        Self {
            script,
            journal: Journal::new(&script.config.paths.work),
            hosts: Guarded::new([(host.path.clone(), Some(host.clone()))].into()),
            entries: Guarded::default(),
            failure: Guarded::default(),
        }
    }

    /// `None` if the command's host compiler is unusable.
    fn set_up(&self, folder: &Path, command: &Invocation) -> Result<Option<Setup>> {
        let BuildContext { cargo, config: script, engine, options, .. } = self.script;
        let (settings, toolkit) = (&options.settings, script.tools.toolkit.clone());
        let args = config::read_args(cargo, folder, command)?;
        let host = config::host_path(cargo, folder, &args, &script.tools.target).and_then(|path| {
            let probe = || config::probe_host(cargo, settings, &toolkit, &script.paths, &path);
            self.hosts.lock().entry(path.clone()).or_insert_with(probe).clone()
        });
        let Some(host) = host else {
            return Ok(None);
        };
        let (package, name) = (&script.package, &script.name);
        let paths = script.paths.for_command_in(folder)?;
        let config =
            Parts { settings, package, name, paths, args, toolkit, host }.resolve(cargo)?;
        let identity = Identity::of(cargo, &config, engine)?;
        let inputs = engine.inputs.afresh(&config.paths, config.search.clone());
        Ok(Some(Setup { config, identity, inputs }))
    }

    fn context<'s>(&'s self, setup: &'s Setup) -> Context<'s> {
        Context { config: &setup.config, identity: &setup.identity, ..self.script.for_compiling() }
    }

    /// Returns what nvcc would have printed, or `None` if the command is handed on.
    fn conclude(
        &self,
        context: Context,
        command: &Invocation,
        launched: Launched,
    ) -> Result<Option<String>> {
        let name = launched.0.unit.name.clone();
        if let Some(Method::HandedOn(reason)) = &launched.0.method {
            if context.config.steps != Some(false) {
                context.cargo.warn(format!(
                    "files go to nvcc unchanged, with no cache and no mode: {reason}; `steps(false)` silences this"
                ));
            }
        }
        let (entries, printed) = super::conclude(context, command, launched);
        self.entries.lock().insert(name, entries);
        printed
    }

    fn try_compile(&self, folder: &Path, words: &[String]) -> Result<Option<String>> {
        let Some(command) = Invocation::read(folder, words) else {
            return Ok(None);
        };
        // The project was given our nvcc, or a symlink to it.
        let nvcc = config::program(self.script.cargo, folder, &command.nvcc);
        let ours = fs::real_path(self.script.config.tools.toolkit.nvcc()).ok();
        if nvcc.and_then(|nvcc| fs::real_path(&nvcc).ok()) != ours {
            return Ok(None);
        }
        let entry = self.journal.add(folder, &command, words)?;
        let mut printed = None;
        if let Some(setup) = self.set_up(folder, &command)? {
            let (context, unit) = (self.context(&setup), Unit::launched(&setup.config, &command));
            let launched = launched::compile(context, &setup.inputs, &unit);
            printed = self.conclude(context, &command, launched)?;
        }
        if printed.is_none() {
            // Its result is in no cache, so only the build tool can judge it.
            fs::remove(&entry)?;
        }
        Ok(printed)
    }

    /// Returns the warnings of the objects that are up to date, and removes the others. These
    /// commands have one folder and the same flags, so their headers are examined once.
    fn review_alike(&self, alike: &[Recorded]) -> Result<String> {
        let setup = self.set_up(&alike[0].folder, &alike[0].command)?;
        let printed = self.script.engine.jobs.map(alike, |lane, recorded| {
            // Verifying asks for slots of its own.
            lane.release();
            let mut printed = None;
            if let Some(setup) = &setup {
                let context = self.context(setup);
                let unit = Unit::launched(&setup.config, &recorded.command);
                if let Some(launched) = launched::confirm(context, &setup.inputs, &unit) {
                    printed = self.conclude(context, &recorded.command, launched)?;
                }
            }
            if printed.is_none() {
                recorded.remove()?;
            }
            Ok(printed.unwrap_or_default())
        });
        Ok(printed?.concat())
    }
}

impl Compiler for Launcher<'_> {
    fn review(&self, sources: &[&Path]) -> Result<String> {
        let sources = sources.iter().flat_map(|source| fs::real_path(source)).collect();
        let groups = self.journal.read_in_groups(&sources)?;
        let printed = self.script.engine.jobs.map(&groups, |lane, alike| {
            lane.release();
            self.review_alike(alike)
        });
        Ok(printed?.concat())
    }

    fn compile(&self, folder: &Path, words: &[String]) -> Answer {
        match self.try_compile(folder, words) {
            Ok(Some(printed)) => Answer::Succeeded(printed),
            Ok(None) => Answer::HandOn,
            Err(error) => match super::fault_in_source(&error) {
                Some(output) => Answer::Failed(format!("{output}\n")),
                None => {
                    self.failure.lock().get_or_insert(error);
                    Answer::Failed(String::new())
                }
            },
        }
    }
}
