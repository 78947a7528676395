//! The work on one file: runs its processes within the slots, through the cache, and on record.

use super::{History, Session};
use crate::base::digest::{Description, Digest};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::fs;
use crate::base::process::{Cmd, Finished};
use crate::base::size::{GIB, MIB, show_size};
use crate::base::sync::Guarded;
use crate::cuda::diagnostics;
use crate::engine::cache::Parts;
use crate::engine::inputs::{Reads, Scope};
use crate::engine::jobs::{Lane, Need};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The lists of inputs that are kept for one command, such as those of several git branches.
const REMEMBERED_LISTS: usize = 8;

/// One process, as the scheduler sees it.
#[derive(Clone)]
pub(crate) struct Step {
    /// The tool, then what it is run for: `ptxas sm_80`.
    pub(crate) name: String,
    pub(crate) urgency: f64,
    /// Bytes, for a step that has never run.
    pub(crate) memory_guess: u64,
    pub(crate) width: usize,
    /// The process is a client of a server that does the work, so its own size tells nothing. It
    /// may start that server, which would keep our `TMPDIR` after the folder is gone.
    pub(crate) is_client: bool,
}

impl Step {
    /// A compiler proper. Most need 200 MB, but one of flash-attention's needs 5 GB.
    pub(crate) fn heavy(name: impl Into<String>, urgency: f64) -> Self {
        Self { name: name.into(), urgency, memory_guess: 2 * GIB, width: 1, is_client: false }
    }

    pub(crate) fn light(name: impl Into<String>, urgency: f64) -> Self {
        Self { memory_guess: 256 * MIB, ..Self::heavy(name, urgency) }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StepRecord {
    pub(crate) name: String,
    pub(crate) was_cached: bool,
    pub(crate) succeeded: bool,
    /// Seconds since the build began.
    pub(crate) start: f64,
    pub(crate) seconds: f64,
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_memory: u64,
}

/// A fresh result, and the files that it was made from.
pub(crate) struct Made {
    pub(crate) parts: Parts,
    /// `None` if the compiler did not say.
    pub(crate) reads: Option<Reads>,
}

pub(crate) struct Tracked {
    pub(crate) parts: Parts,
    pub(crate) reads: Reads,
    /// `Err` says why the result could not be stored.
    pub(crate) state: Result<Description, String>,
    pub(crate) was_cached: bool,
}

pub(crate) struct Task<'a> {
    pub(crate) session: &'a Session<'a>,
    /// For messages: the source's path, or the library's.
    pub(crate) label: String,
    pub(crate) history: History,
    scratch: PathBuf,
    records: Guarded<Vec<StepRecord>>,
}

impl<'a> Task<'a> {
    /// `name` is unique in the build, and safe as a file name.
    pub(crate) fn new(session: &'a Session<'a>, name: &str, label: &str) -> Self {
        let config = session.config;
        Self {
            session,
            label: label.to_owned(),
            history: History::load(&session.cache, &[&config.package, &config.name, name]),
            scratch: config.paths.scratch.join(name),
            records: Guarded::default(),
        }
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
        let recorded =
            self.history.cost(&step.name).map(|cost| cost.memory).filter(|&peak| peak > 0);
        let need = Need {
            urgency: step.urgency,
            memory: recorded.map_or(step.memory_guess, |peak| peak + peak / 4),
            width: step.width,
        };
        let mut run = |need| -> Result<Finished> {
            let mut command = command(lane.acquire(need)?);
            if !step.is_client {
                // First, so that the command can overrule it.
                command.env.insert(0, ("TMPDIR".into(), self.scratch()?.into()));
            }
            self.write_response_file(&command)?;
            let start = self.session.started.elapsed().as_secs_f64();
            let finished = self.session.supervisor.run(&command);
            let finished = finished.map_err(|cause| Error::io("run", &command.program, cause))?;
            self.records.lock().push(StepRecord {
                name: step.name.clone(),
                was_cached: false,
                succeeded: finished.status.success(),
                start,
                seconds: finished.seconds,
                cpu_seconds: finished.cpu_seconds,
                peak_memory: if step.is_client { 0 } else { finished.peak_memory },
            });
            Ok(finished)
        };
        let finished = match run(need)? {
            first if first.ran_out_of_memory() => run(Need::ALONE)?,
            first => first,
        };
        if finished.ran_out_of_memory() {
            return Err(self.session.jobs.fail(self.out_of_memory(step, &finished, &command(1))));
        }
        if finished.seconds >= 2.0 {
            let progress = &self.session.progress;
            progress.say(format_args!(
                "  {}: {} took {:.0} s",
                self.label, step.name, finished.seconds
            ));
        }
        Ok(finished)
    }

    /// Runs a process that has to succeed, and returns what it printed.
    pub(crate) fn run(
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
        Err(self.session.jobs.fail(diagnostics::failure(kind, message, &finished.output, details)))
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

    /// A result whose key holds all of its inputs. `accept` reads an entry, or finds it unfit.
    /// Of several builds that want it at once, one makes it and the others wait.
    pub(crate) fn cached<T, E>(
        &self,
        lane: &mut Lane,
        name: &str,
        key: Digest,
        accept: impl Fn(Parts) -> Option<T>,
        make: impl FnOnce(&mut Lane) -> Result<(Parts, T), E>,
    ) -> Result<T, E> {
        let cache = &self.session.cache;
        let look = || cache.get(key).and_then(&accept).inspect(|_| self.record_hit(name));
        if let Some(found) = look() {
            return Ok(found);
        }
        let _claim = cache.claim(key, || lane.release());
        if let Some(found) = look() {
            return Ok(found);
        }
        let (parts, made) = make(lane)?;
        self.store(key, &parts);
        Ok(made)
    }

    /// `cached` for a result that is its parts.
    pub(crate) fn cached_parts<const N: usize, E>(
        &self,
        lane: &mut Lane,
        name: &str,
        key: Digest,
        make: impl FnOnce(&mut Lane) -> Result<[Vec<u8>; N], E>,
    ) -> Result<[Vec<u8>; N], E> {
        let make = |lane: &mut Lane| make(lane).map(|parts| (parts.to_vec(), parts));
        self.cached(lane, name, key, |parts| parts.try_into().ok(), make)
    }

    pub(crate) fn store(&self, key: Digest, parts: &[impl AsRef<[u8]>]) {
        if self.session.identity.still_holds() {
            self.session.cache.put(key, parts);
        }
    }

    /// A result whose inputs are known only once it has been made, as headers are.
    pub(crate) fn tracked<E>(
        &self,
        lane: &mut Lane,
        command: &Description,
        scope: &Scope,
        make: impl FnOnce(&mut Lane) -> Result<Made, E>,
    ) -> Result<Tracked, E> {
        let (cache, inputs) = (&self.session.cache, &self.session.inputs);
        let _claim = cache.claim(command.key(), || lane.release());
        if let Some(found) = self.look_up(command, scope) {
            return Ok(found);
        }
        let Made { parts, reads } = make(lane)?;
        let state = match &reads {
            Some(reads) => {
                inputs.state(reads, scope).and_then(|state| match inputs.are_settled(reads) {
                    true => Ok(state),
                    false => Err("a file that it reads changed during the build".to_owned()),
                })
            }
            None => Err("the compiler did not list what it read".to_owned()),
        };
        let reads = reads.unwrap_or_default();
        if let Ok(state) = &state {
            self.store(command.clone().and(state).key(), &parts);
            let earlier = self.lists_of(command).into_iter().filter(|list| *list != reads);
            let lists = [reads.clone()].into_iter().chain(earlier).take(REMEMBERED_LISTS);
            let lists: Vec<_> = lists.flat_map(|list| [list.system, list.project]).collect();
            cache.put(command.key(), &lists);
        }
        Ok(Tracked { parts, reads, state, was_cached: false })
    }

    /// Tries each list of files that this command has read before.
    pub(crate) fn look_up(&self, command: &Description, scope: &Scope) -> Option<Tracked> {
        self.lists_of(command).into_iter().find_map(|reads| {
            let state = self.session.inputs.state(&reads, scope).ok()?;
            let parts = self.session.cache.get(command.clone().and(&state).key())?;
            Some(Tracked { parts, reads, state: Ok(state), was_cached: true })
        })
    }

    fn lists_of(&self, command: &Description) -> Vec<Reads> {
        let parts = self.session.cache.get(command.key()).into_iter().flatten();
        let mut texts = parts.map(|part| String::from_utf8(part).ok());
        std::iter::from_fn(|| Some(Reads { system: texts.next()??, project: texts.next()?? }))
            .collect()
    }

    pub(crate) fn record_hit(&self, name: &str) {
        self.records.lock().push(StepRecord {
            name: name.to_owned(),
            was_cached: true,
            succeeded: true,
            start: self.session.started.elapsed().as_secs_f64(),
            ..StepRecord::default()
        });
    }

    /// Removes the scratch folder, remembers the costs, and tells what was run.
    pub(crate) fn finish(&self) -> Vec<StepRecord> {
        let _ = fs::remove(&self.scratch);
        let records = std::mem::take(&mut *self.records.lock());
        self.history.save(&self.session.cache, &records);
        records
    }
}
