//! Brings each unit's product into being: from the cache, step by step, or with one compiler run.

mod database;
mod keep;
#[cfg(any(feature = "cli", feature = "cmake"))]
pub(crate) mod launched;
mod record;
mod replay;
mod verify;
mod whole;

pub(crate) use record::{Method, Outcome, UnitRecord};
pub(crate) use replay::refusal as why_no_steps;

use crate::base::bytes::contains;
use crate::base::collections::{SortedMap, sort_by};
use crate::base::{Description, Guarded, Result, fs};
use crate::cuda::diagnostics;
use crate::engine::Reads;
use crate::engine::inputs::{Inputs, PathsHeld};
use crate::engine::{Action, Done, Engine, Lane, Made, Task, stored_fields};
use crate::plan::{Built, Compiled, Config, Context, Language, Unit};
use replay::Halt;

/// What is stored of a compiled unit.
struct Artifact {
    bytes: Vec<u8>,
    /// As in `Compiled`.
    ptx: Vec<u8>,
    printed: String,
}
stored_fields!(Artifact { bytes, ptx, printed });

struct Job<'a> {
    index: usize,
    unit: &'a Unit,
    task: Task<'a>,
    description: Description,
    /// Seconds of CPU time: recorded, or guessed.
    estimate: f64,
}

struct Run<'a> {
    context: Context<'a>,
    config: &'a Config,
    inputs: &'a Inputs,
    /// Why no `.cu` file is built step by step.
    steps_refusal: Option<String>,
    /// Estimated seconds of the units that have not finished.
    outstanding: Guarded<f64>,
    /// These three by the unit's index.
    records: Guarded<SortedMap<usize, UnitRecord>>,
    finished: Guarded<SortedMap<usize, (Compiled, String)>>,
    reads: Guarded<SortedMap<usize, Reads>>,
}

/// Builds all units. What was done is put into `records` even if one fails.
pub(crate) fn all(
    context: Context,
    units: &[Unit],
    records: &mut Vec<UnitRecord>,
) -> Result<Built> {
    let config = context.config;
    // An editor's database is no reason to fail a build.
    let _ = database::write(config, units);
    fs::create_dir(&config.paths.work.join("obj"))?;

    let run = Run::new(context, &context.engine.inputs);
    let outcome = run.build(units);
    records.extend(run.records.take().into_values());
    outcome?;
    warn_of_whole_compiles(context, records);
    let reads = run.reads.take();
    context.engine.inputs.watch(
        context.cargo,
        reads.iter().map(|(index, reads)| (reads, &units[*index].defines[..])),
    );
    // The sources are known even if a compiler listed nothing.
    units.iter().for_each(|unit| context.cargo.watch(&config.paths.root.join(&unit.source)));
    let (compiled, printed) = run.take_finished()?;
    let mut built =
        Built { compiled, warnings: diagnostics::warnings(&printed), ..Built::default() };
    units.iter().for_each(|unit| built.archs.merge(&unit.archs));
    Ok(built)
}

/// Says once for each cause why a build is slower than it could be, unless the user chose so.
/// With MSVC no build could be faster.
fn warn_of_whole_compiles(Context { cargo, config, .. }: Context, records: &[UnitRecord]) {
    if config.steps.is_some_and(|steps| !steps || replay::refusal(config).is_some())
        || config.wrapper.is_some()
        || config.tools.target.is_msvc()
    {
        return;
    }
    for record in records {
        if let Some(Method::Nvcc(reason)) = &record.method {
            cargo.warn(format!("files are given to nvcc whole, so any edit recompiles all of a file: {reason}; `steps(false)` silences this"));
        }
    }
}

impl<'a> Run<'a> {
    fn new(context: Context<'a>, inputs: &'a Inputs) -> Self {
        Self {
            context,
            config: context.config,
            inputs,
            steps_refusal: replay::refusal(context.config),
            outstanding: Guarded::default(),
            records: Guarded::default(),
            finished: Guarded::default(),
            reads: Guarded::default(),
        }
    }

    /// The products, verified if the user has asked for that, and what their compilers printed.
    fn take_finished(&self) -> Result<(Vec<Compiled>, String)> {
        let (compiled, printed): (Vec<_>, String) = self.finished.take().into_values().unzip();
        if self.context.cargo.switch(verify::VARIABLE)? == Some(true) {
            verify::all(self.context, self.inputs, &compiled)?;
        }
        Ok((compiled, printed))
    }

    fn build(&self, units: &'a [Unit]) -> Result<()> {
        // Hits are settled first, so that the slots are shared out among the real work.
        let mut misses = Vec::new();
        for (index, unit) in units.iter().enumerate() {
            let job = self.job(index, unit);
            match job.task.look_up(&job.action()) {
                Some(hit) => self.finish(&job, Ok(hit), None)?,
                None => misses.push(job),
            }
        }
        sort_by(&mut misses, &|a, b| b.estimate.total_cmp(&a.estimate));
        *self.outstanding.lock() = misses.iter().map(|job| job.estimate).sum();

        let Engine { progress, jobs, .. } = self.context.engine;
        let (count, archs) = (misses.len(), &self.config.tools.archs);
        progress.say(format_args!("{count} of {} files to compile, for {archs}", units.len()));
        let finished = Guarded::new(0);
        jobs.for_each(&misses, |lane, job| {
            let mut method = None;
            let done = job.task.run(lane, &job.action(), |lane| {
                self.make(lane, job, &mut method).map(|made| self.portable(made))
            });
            *self.outstanding.lock() -= job.estimate;
            self.finish(job, done, method)?;
            let mut finished = finished.lock();
            *finished += 1;
            progress.say(format_args!("[{finished}/{count}] {}", job.unit.label()));
            Ok(())
        })
    }

    fn job(&self, index: usize, unit: &'a Unit) -> Job<'a> {
        let mut task = Task::new(self.context.engine, &unit.name, &unit.label());
        task.inputs = self.inputs;
        task.ignores_cache = keep::is_wanted(self.config, unit);
        let is_cuda = unit.language == Language::Cuda;
        let by_steps = is_cuda && self.steps_refusal.is_none();
        let mut description = (unit.describe(self.config).and(&self.context.identity.whole))
            .with("whether nvcc's steps are replayed", [u8::from(by_steps)]);
        // What a wrapper served must not outlive the decision to do without it.
        if let Some(wrapper) = &self.config.wrapper {
            description = description.with("the wrapper", fs::file_name(&wrapper.path));
        }
        let estimate = task.history.total_seconds().unwrap_or_else(|| {
            let size =
                self.config.paths.root.join(&unit.source).metadata().map_or(0, |file| file.len());
            let passes = if is_cuda { unit.archs.all().len() + 1 } else { 1 };
            passes as f64 * (1.0 + size as f64 / 20_000.0)
        });
        Job { index, unit, task, description, estimate }
    }

    fn make(
        &self,
        lane: &mut Lane,
        job: &Job,
        method: &mut Option<Method>,
    ) -> Result<Made<Artifact>> {
        // A file gets the share of the slots that it has of the work which is left.
        let share = job.estimate / self.outstanding.lock().max(job.estimate);
        let width = ((share * self.context.engine.jobs.limit() as f64).round() as usize).max(1);
        if job.unit.language != Language::Cuda {
            *method = Some(Method::Host);
        } else if let Some(reason) = &self.steps_refusal {
            *method = Some(Method::Nvcc(reason.clone()));
        } else {
            *method = Some(Method::Steps);
            match replay::compile(self.context, &job.task, lane, job.unit, job.estimate, width) {
                Ok(made) => return Ok(made),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Unusable(reason)) => *method = Some(Method::Nvcc(reason)),
            }
        }
        let width = width.min(job.unit.archs.all().len());
        whole::compile(self.context, &job.task, lane, job.unit, job.estimate, width)
    }

    /// The result is used in other folders, unless it names those of this build.
    fn portable(&self, mut made: Made<Artifact>) -> Made<Artifact> {
        let places = &self.config.paths.places;
        made.value.printed = places.portable_messages(&made.value.printed);
        // A flag that we do not know may have put one into host code, where no map reaches it.
        if places.all().iter().any(|place| contains(&made.value.bytes, &place.folder)) {
            made.reads.iter_mut().for_each(|reads| reads.paths_held = PathsHeld::Any);
        }
        made
    }

    fn finish(
        &self,
        job: &Job,
        done: Result<Done<Artifact>>,
        method: Option<Method>,
    ) -> Result<()> {
        let (unit, steps) = (job.unit.clone(), job.task.finish());
        let mut record =
            UnitRecord { unit, method, steps, outcome: Outcome::Unfinished, why: Vec::new() };
        let outcome = done.and_then(|done| {
            let path = job.unit.output(self.config);
            fs::write_if_changed(&path, &done.value.bytes)?;
            record.outcome = if done.was_cached { Outcome::Cached } else { Outcome::Compiled };
            record.why = record::why(self.context, job.unit, &done)?;
            self.reads.lock().insert(job.index, done.reads);
            let printed = self.config.paths.places.local_messages(&done.value.printed);
            let compiled = Compiled { unit: job.unit.clone(), path, ptx: done.value.ptx };
            self.finished.lock().insert(job.index, (compiled, printed));
            Ok(())
        });
        self.records.lock().insert(job.index, record);
        outcome
    }
}

impl Job<'_> {
    fn action(&self) -> Action<'_, Artifact> {
        Action {
            scope: Some(self.unit.scope()),
            ..Action::new("compile", self.description.clone())
        }
    }
}
