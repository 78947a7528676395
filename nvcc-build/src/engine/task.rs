//! The work on one file: runs its processes within the slots, and keeps a record of them.

use super::history::{History, StepRecord};
use super::inputs::Inputs;
use super::schedule::Need;
use super::used::UsedByTask;
use super::{Engine, MEMORY_FOLDER_VARIABLE, Setup};
use crate::base::size::{GIB, MIB, show_size};
use crate::base::{Cmd, Error, ErrorKind, Finished, Guarded, Result, fs, os};
use crate::engine::Lane;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// One process, as the scheduler sees it.
#[derive(Clone)]
pub(crate) struct Step {
    /// The tool, then what it is run for, with a space between them.
    pub(crate) name: String,
    pub(crate) urgency: f64,
    /// Bytes, for a step that has never run.
    pub(crate) memory_guess: u64,
    /// The slots that it could use, and what each but the first adds to its memory, as a fraction.
    pub(crate) width: usize,
    pub(crate) growth: f64,
    /// The process is a client of a server that does the work, so its own size tells nothing. It
    /// may start that server, which would keep our `TMPDIR` after the folder is gone.
    pub(crate) is_client: bool,
}

impl Step {
    /// A compiler proper. Most need 200 MB, and some need 5 GB.
    pub(crate) fn heavy(name: impl Into<String>, urgency: f64) -> Self {
        Self {
            name: name.into(),
            urgency,
            memory_guess: 2 * GIB,
            width: 1,
            growth: 1.0,
            is_client: false,
        }
    }

    pub(crate) fn light(name: impl Into<String>, urgency: f64) -> Self {
        Self { memory_guess: 256 * MIB, ..Self::heavy(name, urgency) }
    }

    /// Waits for a slot and for memory, for a process that the caller starts. The lane holds both.
    #[cfg(any(feature = "cli", feature = "cmake"))]
    pub(crate) fn wait_for_slot(&self, lane: &mut Lane) -> Result<()> {
        let Self { urgency, memory_guess: memory, .. } = *self;
        lane.acquire(Need { urgency, memory, width: 1, memory_to_widen: 0 }).map(drop)
    }
}

pub(crate) struct Task<'a> {
    pub(super) engine: &'a Engine,
    /// The engine's, unless the task's commands search other folders.
    pub(crate) inputs: &'a Inputs,
    /// For messages: the source's path, or the library's.
    pub(crate) label: String,
    pub(crate) history: History,
    /// Whether its actions are neither looked up nor stored.
    pub(crate) ignores_cache: bool,
    /// Whether a tool runs on one thread unless the user asks for more.
    pub(crate) adds_no_threads: bool,
    /// Whether it belongs to no source's compile.
    pub(super) is_standalone: bool,
    pub(super) used: UsedByTask,
    scratch: PathBuf,
    records: Guarded<Vec<StepRecord>>,
}

impl<'a> Task<'a> {
    /// `name` is unique in the build, and safe as a file name.
    pub(crate) fn new(engine: &'a Engine, name: &str, label: &str) -> Self {
        let Setup { package, library, paths, .. } = &engine.setup;
        Self {
            engine,
            inputs: &engine.inputs,
            label: label.to_owned(),
            history: History::load(&engine.cache, [package, library, name]),
            ignores_cache: false,
            adds_no_threads: false,
            is_standalone: false,
            used: UsedByTask::default(),
            scratch: paths.scratch.join(name),
            records: Guarded::default(),
        }
    }

    /// Of the step's runs in this build.
    pub(crate) fn cpu_seconds(&self, step: &str) -> f64 {
        let records = self.records.lock();
        records.iter().filter(|record| record.name == step).map(|record| record.cpu_seconds).sum()
    }

    /// A folder of this task's own, until `finish`.
    pub(crate) fn scratch(&self) -> Result<&std::path::Path> {
        fs::create_dir(&self.scratch).map(|()| &*self.scratch)
    }

    /// Other tasks may be writing or reading the same one.
    fn write_response_file(&self, command: &Cmd) -> Result<()> {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let Some(file) = command.response_file.as_ref().filter(|file| !file.path.exists()) else {
            return Ok(());
        };
        let partial = self.scratch()?.join(format!("response-{}", SERIAL.fetch_add(1, Relaxed)));
        fs::write(&partial, &file.text)?;
        fs::rename(&partial, &file.path)
    }

    /// Runs a process, whatever its exit status. `command` is told how many slots it has.
    /// One that is killed for memory gets a second try, with nothing beside it.
    pub(crate) fn attempt(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: impl Fn(usize) -> Cmd,
    ) -> Result<Finished> {
        self.run_or_retry(lane, step, &command)
    }

    fn run_or_retry(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &dyn Fn(usize) -> Cmd,
    ) -> Result<Finished> {
        let recorded = self.history.memory(&step.name);
        let memory = recorded.map_or(step.memory_guess, |peak| peak + peak / 4);
        let memory_to_widen = (memory as f64 * step.growth) as u64;
        let need = Need { urgency: step.urgency, memory, width: step.width, memory_to_widen };
        let slots = lane.acquire(need)?;
        let mut finished = self.run_process(step, command(slots), slots)?;
        if self.ran_out_of_memory(&finished) {
            lane.acquire(Need::ALONE)?;
            finished = self.run_process(step, command(1), 1)?;
        }
        if self.ran_out_of_memory(&finished) {
            return Err(self.engine.jobs.fail(self.out_of_memory(step, &finished, &command(1))));
        }
        Ok(finished)
    }

    fn run_process(&self, step: &Step, mut command: Cmd, slots: usize) -> Result<Finished> {
        if !step.is_client {
            // First, so that the command can overrule it.
            command.env.insert(0, ("TMPDIR".into(), self.scratch()?.into()));
            // A build within this process, such as a launcher in front of nvcc, runs on our
            // memory. In our ledger it could wait for ever for us to give that back.
            let ledger = self.scratch.join("memory");
            command.env.insert(0, (MEMORY_FOLDER_VARIABLE.into(), ledger.into()));
        }
        self.write_response_file(&command)?;
        let start = self.engine.started.elapsed().as_secs_f64();
        let (progress, shown_as) =
            (&self.engine.progress, format!("{}: {}", self.label, step.name));
        progress.has_started(&shown_as);
        let finished = self.engine.supervisor.run(&command);
        progress.has_ended(&shown_as, finished.as_ref().map_or(0.0, |it| it.seconds));
        let finished = finished.map_err(|cause| Error::io("run", &command.program, cause))?;
        let growth = if step.growth < 1.0 { step.growth } else { 0.0 };
        self.records.lock().push(StepRecord {
            name: step.name.clone(),
            was_cached: false,
            succeeded: finished.status.success(),
            start,
            threads_grew_it_by: (slots - 1) as f64 * growth,
            seconds: finished.seconds,
            cpu_seconds: finished.cpu_seconds,
            peak_memory: if step.is_client { 0 } else { finished.peak_memory },
        });
        Ok(finished)
    }

    /// Runs a process that has to succeed, and returns what it printed.
    pub(crate) fn execute(
        &self,
        lane: &mut Lane,
        step: &Step,
        kind: ErrorKind,
        command: &Cmd,
    ) -> Result<String> {
        let finished = self.attempt(lane, step, |_| command.clone())?;
        self.check(kind, finished, &[format!("command: {command}")])
    }

    /// What a process printed, or its failure, which also stops the build.
    pub(crate) fn check(
        &self,
        kind: ErrorKind,
        finished: Finished,
        details: &[String],
    ) -> Result<String> {
        if finished.status.success() {
            return Ok(finished.output);
        }
        let action = if kind == ErrorKind::Link { "link" } else { "compile" };
        let message = format!("could not {action} {} ({})", self.label, finished.status);
        Err(self.engine.jobs.fail((self.engine.setup.failure)(
            kind,
            message,
            &finished.output,
            details,
        )))
    }

    /// A shell reports a step that was killed as status 137.
    fn ran_out_of_memory(&self, finished: &Finished) -> bool {
        let Finished { status, output, .. } = finished;
        let was_killed = os::was_killed(*status) || status.code() == Some(137);
        !status.success() && (was_killed || (self.engine.setup.reports_no_memory)(output))
    }

    fn out_of_memory(&self, step: &Step, finished: &Finished, command: &Cmd) -> Error {
        let message = format!(
            "memory ran out while building {}: {} was killed, also when it ran alone",
            self.label, step.name
        );
        Error::new(ErrorKind::OutOfMemory, message)
            .tool_output(&finished.output)
            .note(format!("it had reached {}", show_size(finished.peak_memory)))
            .note(format!("command: {command}"))
            .help("give the machine or the container more memory or swap, or split the file")
    }

    pub(super) fn record_hit(&self, name: &str) {
        self.records.lock().push(StepRecord {
            name: name.to_owned(),
            was_cached: true,
            succeeded: true,
            start: self.engine.started.elapsed().as_secs_f64(),
            ..StepRecord::default()
        });
    }

    /// Does work that belongs to no source's compile, such as linking, as a task of its own.
    pub(crate) fn standalone<T>(
        engine: &'a Engine,
        name: &str,
        label: &str,
        work: impl FnOnce(&Self) -> T,
    ) -> T {
        let task = Self { is_standalone: true, ..Self::new(engine, name, label) };
        let result = work(&task);
        engine.other_steps.lock().extend(task.finish());
        result
    }

    /// Removes the scratch folder, remembers the costs, and tells what was run.
    pub(crate) fn finish(&self) -> Vec<StepRecord> {
        let _ = fs::remove(&self.scratch);
        let records = self.records.take();
        if !self.ignores_cache {
            self.history.save(&self.engine.cache, &records);
        }
        records
    }
}
