//! Runs the commands of one file's recipe, in a folder of that file's own.

use super::Halt;
use super::recipe::{Command, Recipe};
use crate::base::collections::SortedSet;
use crate::base::process::Cancel;
use crate::base::{Cmd, Digest, ErrorKind, Guarded, Result, fs};
use crate::compile::Job;
use crate::cuda::Family;
use crate::engine::{Lane, Step, Task};
use crate::plan::{Context, Unit};
use std::path::{Path, PathBuf};

/// What all the steps of one file work with.
#[derive(Clone)]
pub(super) struct Replay<'a> {
    pub(super) context: Context<'a>,
    pub(super) task: &'a Task<'a>,
    pub(super) unit: &'a Unit,
    pub(super) recipe: &'a Recipe,
    pub(super) remarks: &'a Guarded<SortedSet<String>>,
    /// What a failure shows, since the steps' own commands name files that are gone by then.
    nvcc: &'a Cmd,
    scratch: &'a Path,
    /// Where the steps' files go: `scratch`, or a folder in it.
    folder: PathBuf,
    is_tentative: bool,
    cpu_limit: Option<u64>,
    cancel: Option<Cancel>,
    /// The longest file's steps go first.
    pub(super) urgency: f64,
}

impl<'a> Replay<'a> {
    pub(super) fn new(job: &'a Job, recipe: &'a Recipe, nvcc: &'a Cmd) -> Result<Self, Halt> {
        let Job { context, ref task, unit, estimate, ref remarks, .. } = *job;
        let scratch = task.scratch()?;
        Ok(Self {
            context,
            task,
            unit,
            recipe,
            remarks,
            nvcc,
            scratch,
            folder: scratch.to_owned(),
            is_tentative: false,
            cpu_limit: None,
            cancel: None,
            urgency: estimate,
        })
    }

    /// For the steps that compile host code around these stubs, in a folder of their own.
    pub(super) fn for_stubs(&self, stubs: &[u8]) -> Result<Self, Halt> {
        let folder = self.scratch.join(Digest::of(stubs).short());
        fs::create_dir(&folder)?;
        Ok(Self { folder, ..self.clone() })
    }

    /// For steps whose result may not be needed, so that their failure is not the build's.
    pub(super) fn tentatively(&self) -> Self {
        Self { is_tentative: true, ..self.clone() }
    }

    /// For tentative steps that are not worth more than so many CPU seconds.
    pub(super) fn limited_to(&self, seconds: f64) -> Self {
        Self { cpu_limit: Some(seconds.ceil() as u64), ..self.tentatively() }
    }

    /// For tentative steps that are ended once they are known to be of no use.
    pub(super) fn unless(&self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self.tentatively() }
    }

    /// For the steps that run before the file's others if they can: the host code's, which are the
    /// longest chain of a light file, and the short runs that the optimiser waits for.
    pub(super) fn higher_urgency(&self) -> f64 {
        1.01 * self.urgency
    }

    /// The most slots for one of `siblings` steps of this file. Each file that is not finished gets an
    /// equal share, since a slot that a step has taken stays with it to its end.
    pub(super) fn share_of_slots(&self, siblings: usize) -> usize {
        let jobs = &self.context.engine.jobs;
        jobs.limit().div_ceil((jobs.unfinished() * siblings).max(1))
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn is_scratch(&self, path: &str) -> bool {
        self.context.config.paths.locate(path).starts_with(self.scratch)
    }

    pub(super) fn has_clang(&self) -> bool {
        self.context.config.tools.host.family == Family::Clang
    }

    /// A step of the plan, with the plan's environment and without its files.
    pub(super) fn command(&self, step: &Command) -> Result<Cmd, Halt> {
        Ok(self.program(step)?.args(&step.options))
    }

    /// The same without its options. It has to be one of the programs whose contents are in the keys.
    pub(super) fn program(&self, step: &Command) -> Result<Cmd, Halt> {
        let config = self.context.config;
        let root = &config.paths.root;
        let folders = self.recipe.variable("PATH").map(AsRef::as_ref);
        let program = match fs::find_program(step.program.as_ref(), folders, root) {
            Some(program) if self.is_in_keys(&program) => program,
            _ => {
                let name = &step.program;
                let reason = format!("{name} is not the toolkit's or the host compiler's own");
                return Err(Halt::Unusable(reason));
            }
        };
        let mut command = config.tools.host.command(&program).cwd(root);
        command.cancel = self.cancel.clone();
        for (name, value) in &self.recipe.env {
            command = command.env(name, value);
        }
        let Some(seconds) = self.cpu_limit else {
            return Ok(command);
        };
        // A hard limit would end it by the signal that means a lack of memory.
        let script = format!("ulimit -c 0; ulimit -S -t {seconds}; exec \"$0\" \"$@\"");
        let args = vec!["-c".into(), script.into(), program.into()];
        Ok(Cmd { program: "/bin/sh".into(), args, ..command })
    }

    fn is_in_keys(&self, program: &Path) -> bool {
        let tools = &self.context.config.tools;
        let real = fs::real_path(program).ok();
        let is_it = |known: &PathBuf| {
            known.file_name() == program.file_name() && fs::real_path(known).ok() == real
        };
        is_it(&tools.host.path) || tools.toolkit.parts().iter().any(is_it)
    }

    /// Runs a step whose failure is the source's fault, and returns what it printed, with portable paths.
    pub(super) fn run_step(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &Cmd,
    ) -> Result<String, Halt> {
        self.run_on_slots(lane, step, &|_| command.clone())
    }

    /// The same for a command that is told how many slots it has.
    pub(super) fn run_on_slots(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &dyn Fn(usize) -> Cmd,
    ) -> Result<String, Halt> {
        let finished = self.task.attempt(lane, step, command)?;
        if self.is_tentative && !finished.status.success() {
            return Err(Halt::Unusable("a tentative step failed".into()));
        }
        let details = [format!("step: {}", step.name), format!("command: {}", self.nvcc)];
        let printed = self.task.check(ErrorKind::Compile, finished, &details)?;
        Ok(self.context.config.paths.places.portable_messages(&printed))
    }

    /// Runs a step that has nothing to say unless we drive it wrongly.
    pub(super) fn run_silent_step(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &Cmd,
    ) -> Result<(), Halt> {
        let finished = self.task.attempt(lane, step, |_| command.clone())?;
        if !finished.status.success() || !finished.output.is_empty() {
            return Err(Halt::Unusable(format!("{} said: {}", step.name, finished.output.trim())));
        }
        Ok(())
    }
}
