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
use crate::base::collections::{Gather, Mapped, PushAll, SortedSet, sort_by};
use crate::base::{Description, Error, Guarded, Result, fs};
use crate::cuda::diagnostics;
use crate::engine::inputs::{Inputs, PathsHeld};
use crate::engine::{Action, Done, Engine, Lane, Made, Reads, Task, stored_fields};
use crate::plan::{Built, Compiled, Context, Language, Mode, Unit};
use replay::Halt;

/// What is stored of a compiled unit.
struct Artifact {
    bytes: Vec<u8>,
    /// As in `Compiled`.
    ptx: Vec<u8>,
    printed: String,
}
stored_fields!(Artifact { bytes, ptx, printed });

/// The work on one unit.
struct Job<'a> {
    context: Context<'a>,
    unit: &'a Unit,
    task: Task<'a>,
    description: Description,
    /// Seconds of CPU time: recorded, or guessed.
    estimate: f64,
    /// Why no `.cu` file is built step by step.
    steps_refusal: Option<String>,
    /// Set once a compiler is at work.
    method: Guarded<Option<Method>>,
    /// What the report is to say of the way in which it was compiled.
    remarks: Guarded<SortedSet<String>>,
    product: Guarded<Option<Placed>>,
    /// Set by `finish`.
    record: Guarded<Option<UnitRecord>>,
}

/// What is known of a product that is in its place.
struct Placed {
    compiled: Compiled,
    printed: String,
    reads: Reads,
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

    let inputs = &context.engine.inputs;
    let jobs = units.mapped(|unit| Job::new(context, inputs, unit));
    let products = build(context, &jobs);
    records.push_all(jobs.iter().filter_map(|job| job.record.take()));
    let products = products?;
    warn_of_whole_compiles(context, records);
    inputs
        .watch(context.cargo, products.iter().map(|it| (&it.reads, &it.compiled.unit.defines[..])));
    verify::if_asked(context, inputs, &products)?;

    let (mut built, mut printed) = (Built::default(), String::new());
    for product in products {
        // The sources are known even if a compiler listed nothing.
        context.cargo.watch(&config.paths.root.join(&product.compiled.unit.source));
        printed += &product.printed;
        built.archs.merge(&product.compiled.unit.archs);
        built.compiled.push(product.compiled);
    }
    built.warnings = diagnostics::warnings(&printed);
    Ok(built)
}

/// Returns the products in the order of the jobs.
fn build(context: Context, all: &[Job]) -> Result<Vec<Placed>> {
    // Hits are settled first, so that the slots are shared out among the real work.
    let mut misses = Vec::new();
    for job in all {
        match job.task.look_up(&job.action()) {
            Some(hit) => *job.product.lock() = Some(job.finish(Ok(hit))?),
            None => misses.push(job),
        }
    }
    sort_by(&mut misses, &|a, b| b.estimate.total_cmp(&a.estimate));
    let seconds_left = Guarded::new(misses.iter().map(|job| job.estimate).sum::<f64>());

    let Engine { progress, jobs, .. } = context.engine;
    let (count, finished, archs) = (misses.len(), Guarded::new(0), &context.config.tools.archs);
    progress.say(format_args!("{count} of {} files to compile, for {archs}", all.len()));
    jobs.map(&misses, |lane, job| {
        // A file gets the share of the slots that it has of the work which is left.
        let share = job.estimate / seconds_left.lock().max(job.estimate);
        let width = ((share * jobs.limit() as f64).round() as usize).max(1);
        let done = job.run(lane, width, &|_| Ok(()));
        *seconds_left.lock() -= job.estimate;
        *job.product.lock() = Some(job.finish(done)?);
        let mut finished = finished.lock();
        *finished += 1;
        progress.say(format_args!("[{finished}/{count}] {}", job.unit.label()));
        Ok(())
    })?;
    Ok(all.iter().filter_map(|job| job.product.take()).into_vec())
}

/// Says once for each cause why a build is slower than it could be, unless the user chose so.
/// With MSVC no build could be faster.
fn warn_of_whole_compiles(Context { cargo, config, .. }: Context, records: &[UnitRecord]) {
    for record in records.iter().filter(|record| record.unit.mode(config) == Mode::Split) {
        if let Some(Method::Nvcc(reason)) = &record.method {
            cargo.warn(format!(
                "the mode Split is not used, and the code is built exactly: {reason}"
            ));
        }
    }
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

impl<'a> Job<'a> {
    fn new(context: Context<'a>, inputs: &'a Inputs, unit: &'a Unit) -> Self {
        let config = context.config;
        let mut task = Task::new(context.engine, &unit.name, &unit.label());
        task.inputs = inputs;
        task.ignores_cache = keep::is_wanted(config, unit);
        let (is_cuda, steps_refusal) = (unit.language == Language::Cuda, replay::refusal(config));
        let by_steps = is_cuda && steps_refusal.is_none();
        let mut description = (unit.describe(config).and(&context.identity.whole))
            .with("whether nvcc's steps are replayed", [u8::from(by_steps)]);
        // What a wrapper served must not outlive the decision to do without it.
        if let Some(wrapper) = &config.wrapper {
            description = description.with("the wrapper", fs::file_name(&wrapper.path));
        }
        let estimate = task.history.total_seconds().unwrap_or_else(|| {
            let size = config.paths.root.join(&unit.source).metadata().map_or(0, |file| file.len());
            let passes = if is_cuda { unit.archs.all().len() + 1 } else { 1 };
            passes as f64 * (1.0 + size as f64 / 20_000.0)
        });
        let (method, remarks, product, record) = Default::default();
        Self {
            context,
            unit,
            task,
            description,
            estimate,
            steps_refusal,
            method,
            remarks,
            product,
            record,
        }
    }

    fn action(&self) -> Action<'_, Artifact> {
        Action {
            scope: Some(self.unit.scope()),
            ..Action::new("compile", self.description.clone())
        }
    }

    /// `width` is the file's share of the slots. `may_go_whole` can keep it from nvcc.
    fn run<E: From<Error>>(
        &self,
        lane: &mut Lane,
        width: usize,
        may_go_whole: &dyn Fn(&mut Lane) -> Result<(), E>,
    ) -> Result<Done<Artifact>, E> {
        self.task.run(lane, &self.action(), |lane| {
            let mut method = Method::Host;
            if self.unit.language == Language::Cuda {
                *self.method.lock() = Some(Method::Steps);
                method = match self.by_steps(lane) {
                    Ok(made) => return Ok(self.portable(made)),
                    Err(Halt::Failed(error)) => return Err(error.into()),
                    Err(Halt::Unusable(reason)) => Method::Nvcc(reason),
                };
            }
            may_go_whole(lane)?;
            *self.method.lock() = Some(method);
            let width = width.min(self.unit.archs.all().len());
            Ok(self.portable(whole::compile(self, lane, width)?))
        })
    }

    fn by_steps(&self, lane: &mut Lane) -> Result<Made<Artifact>, Halt> {
        match &self.steps_refusal {
            Some(reason) => Err(Halt::Unusable(reason.clone())),
            None => replay::compile(self, lane),
        }
    }

    /// The result is used in other folders, unless it names those of this build.
    fn portable(&self, mut made: Made<Artifact>) -> Made<Artifact> {
        let places = &self.context.config.paths.places;
        made.value.printed = places.portable_messages(&made.value.printed);
        // A flag that we do not know may have put one into host code, where no map reaches it.
        if places.all().iter().any(|place| contains(&made.value.bytes, &place.folder)) {
            made.reads.iter_mut().for_each(|reads| reads.paths_held = PathsHeld::Any);
        }
        made
    }

    fn unfinished_record(&self) -> UnitRecord {
        let (unit, method, steps) = (self.unit.clone(), self.method.take(), self.task.finish());
        UnitRecord { unit, method, steps, outcome: Outcome::Unfinished, why: Vec::new() }
    }

    /// Puts the product in its place, and records how it went.
    fn finish(&self, done: Result<Done<Artifact>>) -> Result<Placed> {
        let (config, mut record) = (self.context.config, self.record.lock());
        let record = record.insert(self.unfinished_record());
        let (done, path) = (done?, self.unit.output(config));
        fs::write_if_changed(&path, &done.value.bytes)?;
        record.outcome = if done.was_cached { Outcome::Cached } else { Outcome::Compiled };
        record.why = record::why(self.context, self.unit, &done)?;
        record.why.push_all(self.remarks.take());
        Ok(Placed {
            compiled: Compiled { unit: self.unit.clone(), path, ptx: done.value.ptx },
            printed: config.paths.places.local_messages(&done.value.printed),
            reads: done.reads,
        })
    }
}
