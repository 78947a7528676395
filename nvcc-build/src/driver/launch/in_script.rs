//! The commands of a CMake project that cargo drives. They share the build script's engine.

use super::Entries;
use super::config::{self, Parts};
use crate::base::{Error, ErrorKind, Guarded, Result, fs};
use crate::cmake;
use crate::cmake::forwarder::{Answer, Compiler};
use crate::compile::Method;
use crate::compile::launched::{self, Launched};
use crate::cuda::Host;
use crate::cuda::args::Invocation;
use crate::driver::{commands, report};
use crate::engine::inputs::Inputs;
use crate::plan::{self, Built, Context, Identity, Unit};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// In the work folder. It has a file for each object that the engine made, with the folder and
/// the words of its command, and a zero byte between them.
const JOURNAL: &str = "commands";

/// Has CMake build the project, and writes the build's report.
pub(in crate::driver) fn build_project(script: Context) -> Result<Built> {
    let launcher = Launcher::new(script);
    let built = cmake::build(script.for_host(), Some(&launcher));
    let entries = launcher.entries.take().into_values();
    let (files, commands) = entries.map(|it| (it.report, it.command)).unzip();
    commands::write_files(script.cargo, script.config, commands);
    report::write_files(script, files, built.is_ok());
    launcher.failure.take().map_or(built, Err)
}

struct Launcher<'a> {
    script: Context<'a>,
    /// By path. The older `find_package(CUDA)` gives nvcc the C compiler.
    hosts: Guarded<BTreeMap<PathBuf, Option<Host>>>,
    /// By the unit's name.
    entries: Guarded<BTreeMap<String, Entries>>,
    /// One that is not the source's, and that the build tool's output would not explain.
    failure: Guarded<Option<Error>>,
}

impl<'a> Launcher<'a> {
    fn new(script: Context<'a>) -> Self {
        let host = &script.config.tools.host;
        Self {
            script,
            hosts: Guarded::new([(host.path.clone(), Some(host.clone()))].into()),
            entries: Guarded::default(),
            failure: Guarded::default(),
        }
    }

    fn journal(&self) -> PathBuf {
        self.script.config.paths.work.join(JOURNAL)
    }

    /// Gives `work` all that the engine needs of a command. `None` if its host compiler is unusable.
    fn with_unit<T>(
        &self,
        folder: &Path,
        command: &Invocation,
        work: impl FnOnce(Context, &Inputs, &Unit) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let Context { cargo, config: script, engine, .. } = self.script;
        let (settings, toolkit) = (&script.settings, script.tools.toolkit.clone());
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
            &Parts { settings, package, name, paths, args, toolkit, host }.resolve(cargo)?;
        let identity = &Identity::of(cargo, config, engine)?;
        let inputs = engine.inputs.afresh(&config.paths, plan::search(cargo, config));
        work(Context { cargo, config, engine, identity }, &inputs, &Unit::launched(config, command))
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
        let entry = self.journal().join(Unit::name_of(&command));
        fs::write_if_changed(&entry, format!("{}\0{}", fs::utf8(folder)?, words.join("\0")))?;
        let printed = self.with_unit(folder, &command, |context, inputs, unit| {
            self.conclude(context, &command, launched::compile(context, inputs, unit))
        })?;
        if printed.is_none() {
            // Its result is in no cache, so only the build tool can judge it.
            fs::remove(&entry)?;
        }
        Ok(printed)
    }

    /// Returns the object's warnings if it is up to date, and else removes it.
    fn review_entry(&self, entry: &Path, sources: &BTreeSet<PathBuf>) -> Result<String> {
        let text = std::fs::read_to_string(entry).unwrap_or_default();
        let mut words = text.split('\0').map(String::from);
        let folder = PathBuf::from(words.next().unwrap_or_default());
        let Some(command) = Invocation::read(&folder, &Vec::from_iter(words)) else {
            return fs::remove(entry).map(|()| String::new());
        };
        let source = fs::real_path(&folder.join(&command.source));
        let is_wanted =
            source.is_ok_and(|it| sources.contains(&it)) && folder.join(&command.object).exists();
        let confirm = |context: Context, inputs: &Inputs, unit: &Unit| match launched::confirm(
            context, inputs, unit,
        ) {
            Some(launched) => self.conclude(context, &command, launched),
            None => Ok(None),
        };
        let printed = if is_wanted { self.with_unit(&folder, &command, confirm)? } else { None };
        if printed.is_none() {
            fs::remove(&folder.join(&command.object))?;
            fs::remove(entry)?;
        }
        Ok(printed.unwrap_or_default())
    }
}

impl Compiler for Launcher<'_> {
    fn review(&self, sources: &[&Path]) -> Result<String> {
        fs::create_dir(&self.journal())?;
        let sources = sources.iter().flat_map(|source| fs::real_path(source)).collect();
        let entries = fs::children(&self.journal());
        let printed = self.script.engine.jobs.map(&entries, |lane, entry| {
            // Verifying asks for slots of its own.
            lane.release();
            self.review_entry(entry, &sources)
        });
        Ok(printed?.concat())
    }

    fn compile(&self, folder: &Path, words: &[String]) -> Answer {
        match self.try_compile(folder, words) {
            Ok(Some(printed)) => Answer::Succeeded(printed),
            Ok(None) => Answer::HandOn,
            Err(error) => match error.compiler_output() {
                Some(output) if error.kind() != ErrorKind::OutOfMemory => {
                    Answer::Failed(format!("{output}\n"))
                }
                _ => {
                    self.failure.lock().get_or_insert(error);
                    Answer::Failed(String::new())
                }
            },
        }
    }
}
