//! The commands of a CMake project that cargo drives. They share the build script's engine.

use super::journal::{Journal, Recorded};
use super::{Entries, config};
use crate::base::{Cargo, Error, Guarded, Result, fs};
use crate::cmake;
use crate::cmake::forwarder::{Answer, Compiler, Forwarded};
use crate::compile::{Method, UnitRecord, launched};
use crate::cuda::Host;
use crate::cuda::args::Invocation;
use crate::driver::{commands, report};
use crate::engine::inputs::Inputs;
use crate::plan::{BuildContext, Built, Config, Context, Identity, Unit};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Has CMake build the project, and writes the build's report.
pub(in crate::driver) fn build_project(script: BuildContext) -> Result<Built> {
    let compiler = ScriptCompiler::new(script);
    let built = cmake::build(script.for_host(), Some(&compiler));
    let entries = compiler.entries.take().into_values();
    let (files, lines) = entries.map(|it| (it.report, it.command)).unzip();
    commands::write(script.cargo, script.config, lines);
    report::write(script.for_compiling(), files, built.is_ok(), None);
    compiler.failure.take().map_or(built, Err)
}

/// All that the engine needs of a command, but for its files.
struct Setup {
    /// For a command that has variables of its own.
    cargo: Option<Cargo>,
    config: Config,
    identity: Identity,
    inputs: Inputs,
}

/// A host compiler's path, and the variables that it runs with.
type HostKey = (PathBuf, BTreeMap<String, String>);

/// Makes the objects that the forwarders ask for.
struct ScriptCompiler<'a> {
    script: BuildContext<'a>,
    journal: Journal,
    /// The older `find_package(CUDA)` gives nvcc the C compiler.
    hosts: Guarded<BTreeMap<HostKey, Option<Host>>>,
    /// By the unit's name.
    entries: Guarded<BTreeMap<String, Entries>>,
    /// The real paths of the objects that were made, or found up to date.
    objects: Guarded<BTreeSet<PathBuf>>,
    /// One that is not the source's, and that the build tool's output would not explain.
    failure: Guarded<Option<Error>>,
}

impl<'a> ScriptCompiler<'a> {
    fn new(script: BuildContext<'a>) -> Self {
        let host = &script.config.tools.host;
        let key = (host.path.clone(), BTreeMap::new());
        Self {
            script,
            journal: Journal::new(&script.config.paths.work),
            hosts: Guarded::new([(key, Some(host.clone()))].into()),
            entries: Guarded::default(),
            objects: Guarded::default(),
            failure: Guarded::default(),
        }
    }

    /// `None` if the command has another nvcc than the build, or an unusable host compiler.
    fn set_up(&self, forwarded: &Forwarded, command: &Invocation) -> Result<Option<Setup>> {
        let BuildContext { config: script, engine, options, .. } = self.script;
        let Forwarded { folder, variables, .. } = forwarded;
        let mut settings = options.settings.clone();
        settings.env.extend(variables.clone());
        let own_cargo = (!variables.is_empty()).then(|| settings.cargo());
        let (cargo, settings) = (own_cargo.as_ref().unwrap_or(self.script.cargo), &settings);

        // The project was given our nvcc, or a symlink to it.
        let toolkit = script.tools.toolkit.clone();
        let nvcc = config::program(cargo, folder, &command.nvcc);
        if nvcc.and_then(|nvcc| fs::real_path(&nvcc).ok()) != fs::real_path(toolkit.nvcc()).ok() {
            return Ok(None);
        }
        let args = config::read_args(cargo, folder, command)?;
        args.files().iter().for_each(|file| self.script.cargo.watch(file));
        let host = config::host_path(cargo, folder, &args, &script.tools.target).and_then(|path| {
            let probe = || config::probe_host(cargo, settings, &toolkit, &script.paths, &path);
            let key = (path.clone(), variables.clone());
            self.hosts.lock().entry(key).or_insert_with(probe).clone()
        });
        let Some(host) = host else {
            return Ok(None);
        };
        let (package, name) = (&script.package, &script.name);
        let paths = script.paths.for_command_in(folder)?;
        let tools = config::tools(script.tools.target.clone(), host, toolkit, &args);
        let config = config::of_command(cargo, settings, package, name, paths, args, tools)?;
        let identity = Identity::of(cargo, &config, engine)?;
        let inputs = engine.inputs.afresh(&config.paths, config.search.clone());
        Ok(Some(Setup { cargo: own_cargo, config, identity, inputs }))
    }

    fn context<'s>(&'s self, setup: &'s Setup) -> Context<'s> {
        let cargo = setup.cargo.as_ref().unwrap_or(self.script.cargo);
        Context {
            cargo,
            config: &setup.config,
            identity: &setup.identity,
            engine: self.script.engine,
        }
    }

    fn unit(&self, config: &Config, command: &Invocation) -> Unit {
        let folder = self.journal.below_work(&config.paths.root).unwrap_or(&config.paths.root);
        Unit::launched(config, command, &folder.to_string_lossy())
    }

    /// Puts a command into the build's report.
    fn note(&self, context: Context, record: &UnitRecord, is_made: bool) {
        if let Some(Method::HandedOn(reason)) = &record.method {
            self.warn_of_handing_on(context.config, reason);
        }
        context.cargo.warnings().into_iter().for_each(|text| self.script.cargo.warn(text));
        self.entries.lock().insert(record.unit.name.clone(), Entries::of(context, record));
        if is_made {
            self.objects.lock().extend(fs::real_path(&record.unit.output(context.config)));
        }
    }

    fn warn_of_handing_on(&self, config: &Config, reason: &str) {
        if config.steps != Some(false) {
            self.script.cargo.warn(format!(
                "files go to nvcc unchanged, with no cache and no mode: {reason}; `steps(false)` silences this"
            ));
        }
    }

    /// Returns what nvcc would have printed, or `None` if the command is handed on.
    fn try_compile(&self, forwarded: &Forwarded) -> Result<Option<String>> {
        let Some(command) = Invocation::read(&forwarded.folder, &forwarded.words) else {
            return Ok(None);
        };
        if let Some(name) = &forwarded.unknown_variable {
            let reason = format!("a command unsets {name}, or gives it a value that is not UTF-8");
            self.warn_of_handing_on(self.script.config, &reason);
            return Ok(None);
        }
        let Some(setup) = self.set_up(forwarded, &command)? else {
            return Ok(None);
        };
        let (context, unit) = (self.context(&setup), self.unit(&setup.config, &command));
        let (record, object) = launched::compile(context, &setup.inputs, &unit);
        self.note(context, &record, matches!(object, Ok(Some(_))));
        let printed = super::conclude(&setup.config, &command, object)?;
        if printed.is_some() {
            self.journal.add(&unit.name, forwarded, &command)?;
        }
        Ok(printed)
    }

    /// Returns the warnings of the objects that are up to date, and removes the others. These
    /// commands differ only in their files, so their headers are examined once.
    fn review_alike(&self, alike: &[Recorded]) -> Result<String> {
        let setup = self.set_up(&alike[0].forwarded, &alike[0].command)?;
        let printed = self.script.engine.jobs.map(alike, |lane, recorded| {
            // Verifying asks for slots of its own.
            lane.release();
            if let Some(setup) = &setup {
                let (context, unit) =
                    (self.context(setup), self.unit(&setup.config, &recorded.command));
                if let Some((record, object)) = launched::confirm(context, &setup.inputs, &unit) {
                    self.note(context, &record, true);
                    return Ok(object?.map(|object| object.printed).unwrap_or_default());
                }
            }
            recorded.remove()?;
            Ok(String::new())
        });
        Ok(printed?.concat())
    }
}

impl Compiler for ScriptCompiler<'_> {
    fn review(&self, sources: &[&Path]) -> Result<String> {
        let sources = sources.iter().flat_map(|source| fs::real_path(source)).collect();
        let groups = self.journal.read_in_groups(&sources)?;
        let printed = self.script.engine.jobs.map(&groups, |lane, alike| {
            lane.release();
            self.review_alike(alike)
        });
        Ok(printed?.concat())
    }

    fn compile(&self, command: &Forwarded) -> Answer {
        match self.try_compile(command) {
            Ok(Some(printed)) => Answer::Succeeded(printed),
            Ok(None) => Answer::HandOn,
            Err(error) => match super::fault_in_source(&error) {
                Some(output) => Answer::Failed(format!("{output}\n")),
                None => {
                    let printed = format!("error: {}\n", error.message());
                    self.failure.lock().get_or_insert(error);
                    Answer::Failed(printed)
                }
            },
        }
    }

    fn answers_for(&self, object: &Path) -> bool {
        fs::real_path(object).is_ok_and(|object| self.objects.lock().contains(&object))
    }
}
