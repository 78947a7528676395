//! Compiles the one unit of a command that another build tool wrote.
//!
//! Such a command may have any flag, and some flags make nvcc write more than its object. So a
//! result is made and stored only if all of nvcc's plan is known.

use super::replay::{self, Halt};
use super::{Job, Method, Outcome, Placed, UnitRecord, verify};
use crate::base::{Result, fs};
use crate::cuda::{Family, NvccArgs, Role};
use crate::engine::Reads;
use crate::engine::inputs::Inputs;
use crate::plan::command::nvcc;
use crate::plan::{Context, Unit};

/// What is known of an object that is in its place.
pub(crate) struct Object {
    pub(crate) printed: String,
    pub(crate) reads: Reads,
}

/// How a command went. `Ok(None)` leaves it to nvcc, for the reason in the record.
pub(crate) type Launched = (UnitRecord, Result<Option<Object>>);

pub(crate) fn compile(context: Context, inputs: &Inputs, unit: &Unit) -> Launched {
    let job = job(context, inputs, unit);
    let made = match obstacle(context) {
        Some(reason) => Err(Halt::Unusable(reason)),
        None => make(&job),
    };
    conclude(&job, made)
}

/// `None` unless the object in its place is the very one that the command would give today.
#[cfg(feature = "cmake")]
pub(crate) fn confirm(context: Context, inputs: &Inputs, unit: &Unit) -> Option<Launched> {
    let job = job(context, inputs, unit);
    let hit = job.task.look_up(&job.action())?;
    let is_current = fs::read(&unit.output(context.config)).ok()? == hit.value.bytes;
    is_current.then(|| conclude(&job, job.finish(Ok(hit)).map_err(Halt::Failed)))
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
fn job<'a>(context: Context<'a>, inputs: &'a Inputs, unit: &'a Unit) -> Job<'a> {
    let (config, mut job) = (context.config, Job::new(context, inputs, unit));
    let real_path = fs::real_path(&config.paths.root.join(&unit.source)).ok();
    job.description = (job.description.with("the source's real path", format!("{real_path:?}")))
        .with("the object's name", &unit.name);
    if config.args.last_value("-arch").is_some_and(|value| value == "native") {
        job.description = job.description.with("the GPUs present", native_archs(context, unit));
    }
    job
}

/// What `-arch=native` means to this command. Only nvcc knows which GPUs it will count.
fn native_archs(Context { cargo, config, .. }: Context, unit: &Unit) -> String {
    // Reading it has cargo watch it.
    let _ = cargo.get("CUDA_VISIBLE_DEVICES");
    let command = nvcc(config, config.tools.toolkit.nvcc()).cwd(&config.paths.root);
    let command = command.args(["--dryrun", "-arch=native", "-x", "cu", "-c", &unit.source]);
    let (Ok(plan) | Err(plan)) = command.ask();
    let list = plan.split_whitespace().find(|word| word.starts_with("-D__CUDA_ARCH_LIST__="));
    // The whole plan names files that are new each time, so it matches no other.
    list.unwrap_or(&plan).to_owned()
}

/// Step by step, or else with one run of nvcc if that writes nothing but the object.
fn make(job: &Job) -> Result<Placed, Halt> {
    let Context { config, engine, .. } = job.context;
    // The build tool goes by the object's mtime, which has to be new even if its bytes are not.
    // After a failure the old object stays, as it does with nvcc.
    let finish = |done: Result<_>| {
        job.finish(done.and_then(|done| fs::remove(&job.unit.output(config)).map(|()| done)))
    };
    if let Some(hit) = job.task.look_up(&job.action()) {
        return Ok(finish(Ok(hit))?);
    }
    let mut outcomes = engine.jobs.map(&[()], |lane, ()| {
        // The other commands that are under way are taken to be as long as this one.
        let width = engine.jobs.limit().div_ceil(engine.jobs.unfinished().max(1));
        match job.run(lane, width, &|lane| replay::check_plan(job, lane)) {
            Ok(done) => finish(Ok(done)).map(Ok),
            Err(Halt::Failed(error)) => finish(Err(error)).map(Ok),
            Err(unusable) => Ok(Err(unusable)),
        }
    })?;
    let object = outcomes.remove(0)?;
    engine.progress.say(format_args!("compiled {}", job.unit.label()));
    Ok(object)
}

fn conclude(job: &Job, made: Result<Placed, Halt>) -> Launched {
    let mut record = job.record.take().unwrap_or_else(|| job.unfinished_record());
    let object = match made {
        Ok(placed) => verify::if_asked(job.context, job.task.inputs, std::slice::from_ref(&placed))
            .map(|()| Some(Object { printed: placed.printed, reads: placed.reads })),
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
