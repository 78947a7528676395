//! Compiles the one unit of a command that another build tool wrote.
//!
//! Such a command may have any flag, and some flags make nvcc write more than its object. So a
//! result is made and stored only if all of nvcc's plan is known.

use super::replay::{self, Halt};
use super::{Job, Method, Outcome, Run, UnitRecord};
use crate::base::{Result, fs};
use crate::cuda::{Family, NvccArgs, Role, toolkit};
use crate::engine::Reads;
use crate::engine::inputs::Inputs;
use crate::plan::{Context, Unit};

/// What is known of an object that is in its place.
pub(crate) struct Object {
    pub(crate) printed: String,
    pub(crate) reads: Reads,
}

/// How a command went. `Ok(None)` leaves it to nvcc, for the reason in the record.
pub(crate) type Launched = (UnitRecord, Result<Option<Object>>);

pub(crate) fn compile(context: Context, inputs: &Inputs, unit: &Unit) -> Launched {
    let run = Run::new(context, inputs);
    let job = job(&run, unit);
    let made = match obstacle(context) {
        Some(reason) => Err(Halt::Unusable(reason)),
        None => make(&run, &job),
    };
    conclude(&run, &job, made)
}

/// `None` unless the object in its place is the very one that the command would give today.
#[cfg(feature = "cmake")]
pub(crate) fn confirm(context: Context, inputs: &Inputs, unit: &Unit) -> Option<Launched> {
    let run = Run::new(context, inputs);
    let job = job(&run, unit);
    let hit = job.task.look_up(&job.action())?;
    let is_current = fs::read(&unit.output(context.config)).ok()? == hit.value.bytes;
    is_current.then(|| conclude(&run, &job, run.finish(&job, Ok(hit), None).map_err(Halt::Failed)))
}

/// What rules a command out before nvcc is asked for its plan.
fn obstacle(context: Context) -> Option<String> {
    if context.config.tools.host.family == Family::Msvc {
        return Some("nvcc's plan cannot be read with MSVC".to_owned());
    }
    let args: &NvccArgs = &context.config.args;
    // Those of the command line itself are gone by now, but a variable or a file can hold more.
    let is_about_files = |option: &str| ["-M", "-MM", "-MT", "-MP", "-odir"].contains(&option);
    let (_, arg) = args.iter().find(|(_, arg)| {
        [Role::Output, Role::Unplanned].contains(&arg.role)
            || is_about_files(arg.option)
            || ["-v", "-dryrun"].contains(&arg.option)
    })?;
    Some(format!("the flag {} is for nvcc itself", arg.words[0]))
}

/// Its key also holds what nvcc looks up by itself where we would have told it.
fn job<'a>(run: &Run<'a>, unit: &'a Unit) -> Job<'a> {
    let Context { cargo, config, .. } = run.context;
    let mut job = run.job(0, unit);
    let real_path = fs::real_path(&config.paths.root.join(&unit.source)).ok();
    job.description = (job.description.with("the source's real path", format!("{real_path:?}")))
        .with("the object's name", &unit.name);
    let mut archs = config.args.iter().filter(|(_, arg)| arg.role == Role::Architecture);
    if archs.any(|(_, arg)| arg.values.iter().any(|value| value == "native")) {
        let gpus = toolkit::gpus_present(cargo, &config.tools.toolkit);
        job.description = job.description.with("the GPUs present", format!("{gpus:?}"));
    }
    job
}

fn make(run: &Run, job: &Job) -> Result<(), Halt> {
    let Context { config, engine, .. } = run.context;
    // The build tool goes by the object's mtime, which has to be new even if its bytes are not.
    fs::remove(&job.unit.output(config))?;
    if let Some(hit) = job.task.look_up(&job.action()) {
        return Ok(run.finish(job, Ok(hit), None)?);
    }
    let outcomes = engine.jobs.map(&[()], |lane, ()| {
        // The other commands that are under way are taken to be as long as this one.
        *run.outstanding.lock() = job.estimate * engine.jobs.unfinished() as f64;
        let mut method = None;
        let done = job.task.run(lane, &job.action(), |lane| {
            replay::vouch(run.context, &job.task, lane, job.unit)?;
            Ok(run.portable(run.make(lane, job, &mut method)?))
        });
        match done {
            Ok(done) => run.finish(job, Ok(done), method).map(Ok),
            Err(Halt::Failed(error)) => run.finish(job, Err(error), method).map(Ok),
            Err(unusable) => Ok(Err(unusable)),
        }
    })?;
    outcomes.into_iter().collect::<Result<(), Halt>>()?;
    engine.progress.say(format_args!("compiled {}", job.unit.label()));
    Ok(())
}

fn conclude(run: &Run, job: &Job, made: Result<(), Halt>) -> Launched {
    let mut record = run.records.take().into_values().next().unwrap_or_else(|| UnitRecord {
        unit: job.unit.clone(),
        method: None,
        steps: job.task.finish(),
        outcome: Outcome::Unfinished,
        why: Vec::new(),
    });
    let object = match made {
        Ok(()) => object(run).map(Some),
        Err(Halt::Failed(error)) => Err(error),
        Err(Halt::Unusable(reason)) => {
            record.outcome = Outcome::Compiled;
            record.why = vec!["it goes to nvcc unchanged, and is not cached".to_owned()];
            record.method = Some(Method::HandedOn(reason));
            Ok(None)
        }
    };
    (record, object)
}

fn object(run: &Run) -> Result<Object> {
    let (_, printed) = run.take_finished()?;
    Ok(Object { printed, reads: run.reads.take().into_values().next().unwrap_or_default() })
}
