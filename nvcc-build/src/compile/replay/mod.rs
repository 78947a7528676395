//! Runs nvcc's own steps one by one, so that each is cached and scheduled by itself.
//!
//! `nvcc --dryrun` is no contract. Whatever is not recognised ends in `Halt::Unusable`, and the
//! file is then given to nvcc whole.

mod device;
mod fatbin_source;
mod host;
mod lines;
mod options;
mod order;
mod preprocess;
mod recipe;
mod runner;
mod text;

use crate::base::{Error, Result};
use crate::compile::Artifact;
use crate::cuda::{Family, Role};
use crate::engine::{Lane, Made, Step, Task};
use crate::plan::{Config, Context, Product, Unit};
use recipe::Recipe;

/// The releases on which the differential test has passed.
const TESTED_RELEASES: [&str; 4] = ["12.0", "12.9", "13.0", "13.5"];

pub(crate) enum Halt {
    Failed(Error),
    /// Says why plain nvcc has to do it.
    Unusable(String),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Why no file of this build is compiled step by step.
pub(crate) fn refusal(config: &Config) -> Option<String> {
    let tools = &config.tools;
    let release = tools.toolkit.version().release();
    let is_forced = config.steps == Some(true);
    let reasons = [
        (config.steps == Some(false), "steps are switched off".to_owned()),
        (config.wrapper.is_some(), "compiles go through a wrapper".to_owned()),
        (
            tools.toolkit.is_wrapped,
            "nvcc is a script, which may do more than its plan shows".to_owned(),
        ),
        (tools.host.family != Family::Gcc, "the host compiler is not gcc".to_owned()),
        (
            !is_forced && !TESTED_RELEASES.contains(&&*release),
            format!("steps have not been tested on CUDA {release}"),
        ),
        (
            !is_forced && !cfg!(target_arch = "x86_64"),
            "steps have been tested on x86_64 only".to_owned(),
        ),
    ];
    reasons.into_iter().find(|(holds, _)| *holds).map(|(_, reason)| reason)
}

/// `estimate` is the whole file's, in seconds, and `width` its share of the slots.
pub(super) fn compile(
    context: Context,
    task: &Task,
    lane: &mut Lane,
    unit: &Unit,
    estimate: f64,
    width: usize,
) -> Result<Made<Artifact>, Halt> {
    let config = context.config;
    if !matches!(unit.product, Product::Object | Product::Fatbin) {
        return Err(Halt::Unusable("a single PTX or cubin has few steps to share".into()));
    }
    if let Some((_, arg)) = unit.args(config).iter().find(|(_, arg)| arg.role == Role::Unplanned) {
        return Err(Halt::Unusable(format!("the flag {} is for nvcc itself", arg.words[0])));
    }
    let scratch = task.scratch()?;
    let nvcc = unit.compile(config, &scratch.join(unit.file_name(config)), None);
    let response = nvcc.response_file.as_ref().map(|file| (file.word(), file.args.clone()));
    let dry_run = nvcc.clone().args(["--dryrun", "--keep", "--keep-dir"]).arg(scratch);
    let plan = task.attempt(lane, &Step::light("plan", f64::MAX), |_| dry_run.clone())?;
    if !plan.status.success() {
        return Err(Halt::Unusable("nvcc --dryrun failed".into()));
    }
    let recipe = Recipe::parse(&plan.output, response.as_ref()).map_err(Halt::Unusable)?;
    order::run(&runner::Replay::new(context, task, unit, &recipe, &nvcc, estimate)?, lane, width)
}
