//! Brings each unit's product into being: from the cache, step by step, or with one compiler run.

mod database;
mod replay;
mod report;
mod watch;
mod whole;

pub(crate) use report::Report;

use crate::base::cargo::Cargo;
use crate::base::digest::Description;
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::paths::OUT_DIR_MARK;
use crate::base::sync::Guarded;
use crate::compile::replay::Halt;
use crate::cuda::diagnostics;
use crate::engine::inputs::Scope;
use crate::engine::jobs::Lane;
use crate::engine::{Made, Session, Task, Tracked};
use crate::plan::{Compiled, Language, Unit};
use report::{Engine, Outcome, UnitRecord};
use watch::Watchlist;

struct Job<'a> {
    index: usize,
    unit: &'a Unit,
    task: Task<'a>,
    command: Description,
    /// Seconds of CPU time: recorded, or guessed.
    estimate: f64,
}

struct Run<'a> {
    session: &'a Session<'a>,
    /// Why no `.cu` file is built step by step.
    steps_refusal: Option<String>,
    /// Estimated seconds of the units that have not finished.
    outstanding: Guarded<f64>,
    /// For each unit, what it printed and how it went.
    results: Guarded<Vec<Option<(String, UnitRecord)>>>,
    watchlist: Guarded<Watchlist>,
}

/// Builds all units. What was done is added to `report` even if one fails.
pub(crate) fn all(
    session: &Session,
    units: &[Unit],
    report: &mut Report,
    cargo: &Cargo,
) -> Result<Vec<Compiled>> {
    let config = session.config;
    report.database.add(config, units);
    let compiled: Vec<_> = units
        .iter()
        .map(|unit| Compiled { unit: unit.clone(), path: unit.output(config) })
        .collect();
    let folder = config.paths.work.join("obj");
    fs::create_dir(&folder)?;
    let wanted: std::collections::BTreeSet<_> =
        compiled.iter().map(|product| &product.path).collect();
    fs::children(&folder)
        .iter()
        .filter(|old| !wanted.contains(old))
        .try_for_each(|old| fs::remove(old))?;

    let run = Run {
        session,
        steps_refusal: replay::refusal(session),
        outstanding: Guarded::default(),
        results: Guarded::new(vec![None; units.len()]),
        watchlist: Guarded::default(),
    };
    let outcome = run.build(units);
    let (printed, records): (String, Vec<_>) = run.results.lock().drain(..).flatten().unzip();
    report.units.extend(records);
    outcome?;
    run.watchlist.lock().emit(session, cargo);
    cargo.warn(diagnostics::warnings(&printed));
    Ok(compiled)
}

/// Compiles a `.cu` file that is no part of the output, through the cache of steps if it can.
pub(crate) fn aside(task: &Task, lane: &mut Lane, unit: &Unit) -> Result<Made> {
    let by_steps = replay::refusal(task.session).is_none();
    match by_steps.then(|| replay::compile(task, lane, unit, 1.0, 1)) {
        Some(Ok(made)) => Ok(made),
        Some(Err(Halt::Failed(error))) => Err(error),
        Some(Err(Halt::Unusable(_))) | None => whole::compile(task, lane, unit, 1.0, 1),
    }
}

impl<'a> Run<'a> {
    fn build(&self, units: &'a [Unit]) -> Result<()> {
        // Hits are settled first, so that the slots are shared out among the real work.
        let mut misses = Vec::new();
        for (index, unit) in units.iter().enumerate() {
            let job = self.job(index, unit);
            match job.task.look_up(&job.command, &job.scope()) {
                Some(hit) => self.finish(&job, Ok(hit), None)?,
                None => misses.push(job),
            }
        }
        misses.sort_by(|a, b| b.estimate.total_cmp(&a.estimate));
        *self.outstanding.lock() = misses.iter().map(|job| job.estimate).sum();

        let progress = &self.session.progress;
        let archs = &self.session.config.tools.archs;
        progress.say(format_args!(
            "{} of {} files to compile, for {archs}",
            misses.len(),
            units.len()
        ));
        let done = Guarded::new(0);
        self.session.jobs.for_each(&misses, |lane, job| {
            let mut engine = None;
            let make = |lane: &mut Lane| self.make(lane, job, &mut engine);
            let tracked = job.task.tracked(lane, &job.command, &job.scope(), make);
            *self.outstanding.lock() -= job.estimate;
            self.finish(job, tracked, engine)?;
            let mut done = done.lock();
            *done += 1;
            progress.say(format_args!("[{done}/{}] {}", misses.len(), job.unit.source));
            Ok(())
        })
    }

    fn job(&self, index: usize, unit: &'a Unit) -> Job<'a> {
        let session = self.session;
        let task = Task::new(session, &unit.name, &unit.source);
        let by_steps = unit.language == Language::Cuda && self.steps_refusal.is_none();
        let command = (unit.describe(session.config).and(&session.identity.whole))
            .with("whether nvcc's steps are replayed", [u8::from(by_steps)]);
        // What a wrapper served must not outlive the decision to do without it.
        let command = (session.config.wrapper.iter()).fold(command, |command, wrapper| {
            command.with("the wrapper", fs::file_name(&wrapper.path))
        });
        let guess = || {
            let size = session
                .config
                .paths
                .root
                .join(&unit.source)
                .metadata()
                .map_or(0, |file| file.len());
            let passes =
                if unit.language == Language::Cuda { unit.archs.all().len() + 1 } else { 1 };
            passes as f64 * (1.0 + size as f64 / 20_000.0)
        };
        let estimate = task.history.total_seconds().unwrap_or_else(guess);
        Job { index, unit, task, command, estimate }
    }

    /// The parts are the product and what the compilers printed.
    fn make(&self, lane: &mut Lane, job: &Job, engine: &mut Option<Engine>) -> Result<Made> {
        // A file gets the share of the slots that it has of the work which is left.
        let share = job.estimate / self.outstanding.lock().max(job.estimate);
        let width = ((share * self.session.jobs.limit() as f64).round() as usize).max(1);
        let reason = match (&self.steps_refusal, job.unit.language) {
            (_, Language::C | Language::Cpp) => None,
            (Some(reason), _) => Some(reason.clone()),
            (None, _) => {
                *engine = Some(Engine::Steps);
                match replay::compile(&job.task, lane, job.unit, job.estimate, width) {
                    Ok(made) => return Ok(self.portable(made)),
                    Err(Halt::Failed(error)) => return Err(error),
                    Err(Halt::Unusable(reason)) => Some(reason),
                }
            }
        };
        *engine = Some(reason.map_or(Engine::Host, Engine::Nvcc));
        let width = width.min(job.unit.archs.all().len());
        whole::compile(&job.task, lane, job.unit, job.estimate, width)
            .map(|made| self.portable(made))
    }

    fn portable(&self, mut made: Made) -> Made {
        let out_dir = self.session.config.paths.out_dir.to_string_lossy();
        if let Some(printed) = made.parts.get_mut(1) {
            let text = diagnostics::without_repeats(&String::from_utf8_lossy(printed));
            *printed = text.replace(&*out_dir, OUT_DIR_MARK).into_bytes();
        }
        made
    }

    fn finish(&self, job: &Job, tracked: Result<Tracked>, engine: Option<Engine>) -> Result<()> {
        let config = self.session.config;
        let mut record = UnitRecord::new(config, job.unit, engine, job.task.finish());
        let mut printed = String::new();
        let outcome = tracked.and_then(|tracked| {
            let [product, text] = &tracked.parts[..] else {
                return Err(Error::invalid("a cache entry has the wrong form")
                    .help("run `cargo nvcc cache clean`"));
            };
            fs::write_if_changed(&job.unit.output(config), product)?;
            printed = String::from_utf8_lossy(text)
                .replace(OUT_DIR_MARK, &config.paths.out_dir.to_string_lossy());
            record.outcome = if tracked.was_cached { Outcome::Cached } else { Outcome::Compiled };
            record.why = self.why(job, &tracked)?;
            self.watchlist.lock().add(self.session, job.unit, tracked.reads);
            Ok(())
        });
        self.results.lock()[job.index] = Some((printed, record));
        outcome
    }

    /// Compares the description that made the key with that of the last build in this folder.
    fn why(&self, job: &Job, tracked: &Tracked) -> Result<Vec<String>> {
        let state = match &tracked.state {
            Ok(state) => state,
            Err(reason) => return Ok(vec![format!("it cannot be cached: {reason}")]),
        };
        let now = job.command.clone().and(state);
        let folder = self.session.config.paths.work.join("last");
        let path = folder.join(&job.unit.name);
        let changed = std::fs::read_to_string(&path).ok().map(|last| now.changed_since(&last));
        fs::create_dir(&folder)?;
        fs::write_if_changed(&path, now.to_text())?;
        Ok(match changed {
            _ if tracked.was_cached => Vec::new(),
            None => vec!["it is new to this output folder, and is not in the cache".to_owned()],
            Some(labels) if labels.is_empty() => {
                vec!["its result is no longer in the cache".to_owned()]
            }
            Some(labels) => labels.iter().map(|label| format!("{label} changed")).collect(),
        })
    }
}

impl Job<'_> {
    /// The architectures are in the command already.
    fn scope(&self) -> Scope<'_> {
        Scope { defines: &self.unit.defines, arch_list: "" }
    }
}
