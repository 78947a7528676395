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

use crate::base::error::Error;
use crate::cuda::host::Family;
use crate::engine::jobs::Lane;
use crate::engine::{Made, Session, Step, Task};
use crate::plan::{Product, Unit};
use recipe::Recipe;

/// The releases on which the differential test has passed.
const TESTED_RELEASES: [&str; 4] = ["12.0", "12.9", "13.0", "13.5"];

/// They have effects that the plan does not show.
const UNPLANNED_FLAGS: [&str; 12] = [
    "-keep",
    "--keep",
    "-save-temps",
    "--save-temps",
    "-keep-dir",
    "--keep-dir",
    "-time",
    "--time",
    "-v",
    "--verbose",
    "-fdevice-time-trace",
    "--fdevice-time-trace",
];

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
pub(crate) fn refusal(session: &Session) -> Option<String> {
    let (config, tools) = (session.config, &session.config.tools);
    let release = tools.toolkit.version().release();
    let is_forced = session.steps_switch == Some(true);
    let reasons = [
        (session.steps_switch == Some(false), "steps are switched off".to_owned()),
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
pub(crate) fn compile(
    task: &Task,
    lane: &mut Lane,
    unit: &Unit,
    estimate: f64,
    width: usize,
) -> Result<Made, Halt> {
    let config = task.session.config;
    if !matches!(unit.product, Product::Object | Product::Fatbin) {
        return Err(Halt::Unusable("a single PTX or cubin has few steps to share".into()));
    }
    let scratch = task.scratch()?;
    let invocation = unit.compile(config, &scratch.join(unit.file_name(config)), None);
    let response = invocation.response_file.as_ref().map(|file| (file.word(), file.args.clone()));
    let nvcc = task.prepare(invocation)?;
    // `-v` after `-Xptxas` is not nvcc's own.
    let words: Vec<_> = nvcc.words().collect();
    let is_unplanned = |pair: &&[std::borrow::Cow<str>]| {
        let is_passed_on =
            pair[0].starts_with("-X") && !pair[0].contains('=') || pair[0].ends_with("-options");
        !is_passed_on && UNPLANNED_FLAGS.contains(&pair[1].split('=').next().unwrap_or_default())
    };
    let in_variables = config.variable_flags.iter().map(Into::into);
    let words: Vec<_> = words.into_iter().chain(in_variables).collect();
    if let Some(pair) = words.windows(2).find(is_unplanned) {
        return Err(Halt::Unusable(format!("the flag {} is for nvcc itself", pair[1])));
    }

    let dry_run = nvcc.clone().args(["--dryrun", "--keep", "--keep-dir"]).arg(scratch);
    let plan = task.attempt(lane, &Step::light("plan", f64::MAX), |_| dry_run.clone())?;
    if !plan.status.success() {
        return Err(Halt::Unusable("nvcc --dryrun failed".into()));
    }
    let recipe = Recipe::parse(&plan.output, response.as_ref()).map_err(Halt::Unusable)?;
    order::run(&runner::Replay::new(task, unit, &recipe, &nvcc, estimate)?, lane, width)
}
