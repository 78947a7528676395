//! Runs nvcc's own steps one by one, so that each is cached and scheduled by itself.
//!
//! `nvcc --dryrun` is no contract. Whatever is not recognised ends in `Halt::Unusable`, and the
//! file is then given to nvcc whole.

mod assemble;
mod cicc;
mod cubin_note;
mod cudafe;
mod debug_lines;
mod device;
mod device_preprocess;
mod fatbin_source;
mod fatbinary;
mod fingerprint;
mod host_compile;
mod keys;
mod module_id;
mod options;
mod order;
mod parts;
mod preprocess;
mod ptxas;
mod recipe;
mod runner;
mod stubs;
mod text;
mod threads;
mod translated;

use crate::base::{Cmd, Error, Result};
use crate::compile::{Artifact, Job};
use crate::cuda::args;
use crate::cuda::{Family, Role};
use crate::engine::{Lane, Made, Step};
use crate::plan::Config;
use recipe::Recipe;
use std::path::Path;

/// The releases on which the differential test has passed.
const TESTED_RELEASES: [&str; 13] = [
    "12.0", "12.1", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0", "13.1", "13.2", "13.3", "13.4",
    "13.5",
];

#[derive(Clone)]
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
    let reason = if config.steps == Some(false) {
        "steps are switched off"
    } else if config.wrapper.is_some() {
        "compiles go through a wrapper"
    } else if tools.toolkit.is_wrapped && !only_passes_on(tools.toolkit.nvcc()) {
        "nvcc is a wrapper, which may do more than its plan shows"
    } else if tools.host.family == Family::Msvc {
        "steps cannot be replayed with MSVC"
    } else if config.steps == Some(true) {
        return None;
    } else if !TESTED_RELEASES.contains(&&*release) {
        &format!("steps have not been tested on CUDA {release}")
    } else if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        "steps have been tested on x86_64 and aarch64 only"
    } else {
        return None;
    };
    Some(reason.to_owned())
}

/// Whether this is a script that ends by starting the real nvcc, and before that sets nothing that
/// the plan would not show.
fn only_passes_on(script: &Path) -> bool {
    let is_short = script.metadata().is_ok_and(|file| file.len() < 4096);
    let text = is_short.then(|| std::fs::read_to_string(script).ok()).flatten().unwrap_or_default();
    let mut lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_one_command = |line: &str| !line.contains([';', '|', '&', '<', '>', '`']);
    let starts_nvcc = |line: &str| {
        let program = line.trim_start_matches("exec ").split(' ').next().unwrap_or_default();
        program.trim_matches(['"', '\'']).ends_with("/nvcc")
            && line.contains("\"$@\"")
            && is_one_command(line)
    };
    let is_harmless = |line: &str| {
        let setting = line.trim_start_matches("export ");
        is_one_command(line)
            && ["set -", "PATH=", "NVCC_"].iter().any(|start| setting.starts_with(start))
    };
    lines.next_back().is_some_and(starts_nvcc) && lines.all(is_harmless)
}

pub(super) fn compile(job: &Job, lane: &mut Lane) -> Result<Made<Artifact>, Halt> {
    let (nvcc, recipe) = plan(job, lane)?;
    order::run(&runner::Replay::new(job, &recipe, &nvcc)?, lane)
}

/// Succeeds if nvcc would run only the programs and options that are known, and so would write
/// nothing but its output.
#[cfg(any(feature = "cli", feature = "cmake"))]
pub(super) fn check_plan(job: &Job, lane: &mut Lane) -> Result<(), Halt> {
    let (nvcc, recipe) = plan(job, lane)?;
    let replay = runner::Replay::new(job, &recipe, &nvcc)?;
    recipe.passes.iter().try_for_each(|pass| replay.program(&pass.preprocess).map(drop))
}

/// The unit's command, and the steps that nvcc would run for it.
fn plan(Job { context, task, unit, .. }: &Job, lane: &mut Lane) -> Result<(Cmd, Recipe), Halt> {
    let config = context.config;
    if let Some((_, arg)) = unit.args(config).iter().find(|(_, arg)| arg.role == Role::Unplanned) {
        return Err(Halt::Unusable(format!("the flag {} is for nvcc itself", arg.words[0])));
    }
    let scratch = task.scratch()?;
    let nvcc = unit.compile(config, &scratch.join(unit.file_name(config)), None);
    // The files get the names that they have when a unit is given to nvcc whole.
    let naming = ["--objdir-as-tempdir", "--keep", "--keep-dir"];
    let mut dry_run = nvcc.clone().arg("--dryrun").args(naming).arg(scratch);
    if config.args.has("-t") {
        // With threads the plan has another form. This variable has the last word.
        let appended = context.cargo.peek(args::VARIABLES[1]).unwrap_or_default();
        dry_run = dry_run.env(args::VARIABLES[1], format!("{appended} --threads=1"));
    }
    let plan = task.attempt(lane, &Step::light("plan", f64::MAX), |_| dry_run.clone())?;
    if !plan.status.success() {
        return Err(Halt::Unusable("nvcc --dryrun failed".into()));
    }
    let recipe = recipe::parser::parse(&plan.output, unit.product, nvcc.response_file.as_ref());
    Ok((nvcc, recipe.map_err(Halt::Unusable)?))
}
