//! `cargo nvcc explain`.

use crate::builds::{Build, Report, Selection, Source, Step};
use crate::reader::{Binary, Kernel};
use crate::text::{BAD, DOUBTFUL, GOOD, HEADING, count, paint, table};
use crate::{Answer, inspect, kernels};
use anyhow::{Context, Result};
use nvcc_build::internal::show_size;
use std::collections::{BTreeMap, BTreeSet};

/// The CPU seconds of one run of cicc from which the mode `Split` saves much.
const WORTH_SPLITTING: f64 = 10.0;

/// Show what the last build compiled and why, and where its time and memory went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc explain
  cargo nvcc explain target/release -p my-kernels --kernels")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// List each kernel's registers, shared memory and spills too
    #[arg(long)]
    kernels: bool,
}

pub fn run(args: Args) -> Result<Answer> {
    let (mut text, mut all) = (String::new(), Vec::new());
    for mut build in with_launched_as_one(args.selection.latest_or_prebuilt()?) {
        let report = &build.report;
        text += &summary(&build);
        if !build.is_prebuilt() {
            text += &format!("\n{}\n{}", files(report), tools(report));
        }
        // A file that failed may have the object of an earlier build.
        let finished = report.files.iter().enumerate().filter(|(_, it)| it.outcome != "unfinished");
        for (index, file) in finished.filter(|_| args.kernels) {
            let found = kernels_of(file)
                .with_context(|| format!("cannot read the kernels in {}", file.output.display()))?;
            if file.source.ends_with(".cu") || !found.is_empty() {
                text += &format!("\n  {}\n{}", file.label(), kernels::to_text(&found));
            }
            build.json["files"][index]["kernels"] = kernels::to_json(&found);
        }
        text += "\n";
        build.json["report"] = build.path.to_string_lossy().into();
        all.push(build.json);
    }
    Ok(Answer::new(text, all.into()))
}

/// A launcher writes a report for each object. The newest stands for all, with the sum of their times.
fn with_launched_as_one(builds: Vec<Build>) -> Vec<Build> {
    let (mut launched, mut builds): (Vec<_>, Vec<_>) =
        builds.into_iter().partition(Build::is_launched);
    let Some(mut all) = launched.pop() else {
        return builds;
    };
    let mut files = all.json["files"].as_array().cloned().unwrap_or_default();
    for Build { report, json, .. } in launched {
        files.extend(json["files"].as_array().cloned().unwrap_or_default());
        all.report.files.extend(report.files);
        all.report.seconds += report.seconds;
        if report.outcome != "built" {
            all.report.outcome = report.outcome;
        }
    }
    all.report.library = "commands".to_owned();
    all.json["files"] = files.into();
    all.json["library"] = all.report.library.clone().into();
    all.json["outcome"] = all.report.outcome.clone().into();
    all.json["seconds"] = all.report.seconds.into();
    builds.push(all);
    builds
}

fn kernels_of(file: &Source) -> Result<Vec<Kernel>> {
    Binary::read(&inspect::open(&file.output)?)?.kernels()
}

fn summary(build: &Build) -> String {
    let report = &build.report;
    let age = match build.finished.elapsed().map_or(0, |age| age.as_secs() as usize) {
        seconds @ ..120 => count(seconds, "second"),
        seconds @ ..7200 => count(seconds / 60, "minute"),
        seconds @ ..172_800 => count(seconds / 3600, "hour"),
        seconds => count(seconds / 86_400, "day"),
    };
    let with = |outcome: &str| report.files.iter().filter(|file| file.outcome == outcome).count();
    let memory = report.memory_budget.map_or("any amount".into(), show_size);
    let mut lines = vec![
        format!(
            "{} of {}: {} {age} ago in {:.1} s; {} compiled, {} from the cache",
            paint(HEADING, &report.library),
            if build.is_launched() { "cargo-nvcc launch" } else { &report.package },
            paint(if report.outcome != "failed" { GOOD } else { BAD }, &report.outcome),
            report.seconds,
            count(with("compiled"), "file"),
            with("cached"),
        ),
        format!("  toolkit: CUDA {} in {}", report.toolkit_version, report.toolkit),
        format!("  host compiler: {}", report.host_compiler),
        format!("  architectures: {} (from {})", report.archs, report.archs_from),
        format!("  limits: {}, {memory} of memory", count(report.jobs as usize, "job")),
        format!("  report: {}\n", build.path.display()),
    ];
    if let Some(why) = &report.why_not_prebuilt {
        lines.insert(1, format!("  {why}"));
    }
    lines.join("\n")
}

/// What some steps cost together.
#[derive(Default)]
struct Cost {
    ran: usize,
    cached: usize,
    seconds: f64,
    cpu_seconds: f64,
    peak_memory: u64,
}

impl Cost {
    fn add(&mut self, step: &Step) {
        *if step.outcome == "cached" { &mut self.cached } else { &mut self.ran } += 1;
        self.seconds += step.seconds;
        self.cpu_seconds += step.cpu_seconds;
        self.peak_memory = self.peak_memory.max(step.peak_memory);
    }

    fn of(steps: &[Step]) -> Self {
        let mut cost = Self::default();
        steps.iter().for_each(|step| cost.add(step));
        cost
    }

    fn memory(&self) -> String {
        if self.peak_memory == 0 { "-".into() } else { show_size(self.peak_memory) }
    }
}

/// The dearest first.
fn files(report: &Report) -> String {
    let mut files: Vec<_> = report.files.iter().map(|it| (it, Cost::of(&it.steps))).collect();
    files.sort_by(|a, b| b.1.cpu_seconds.total_cmp(&a.1.cpu_seconds));
    let rows = files.iter().map(|(file, cost)| {
        let has_failed = file.steps.iter().any(|step| step.outcome == "failed");
        let outcome = match file.outcome.as_str() {
            "cached" => paint(GOOD, "cached"),
            "unfinished" if has_failed => paint(BAD, "failed"),
            other => paint(DOUBTFUL, other),
        };
        let seconds = format!("{:.1}", cost.cpu_seconds);
        [file.label(), outcome, seconds, cost.memory(), file.why.join("; ")]
    });
    let mut text = table(["file", "outcome", ">CPU s", ">memory", "why"], rows);
    let reasons = report.files.iter().filter_map(|file| file.why_not_steps.as_ref());
    for reason in reasons.collect::<BTreeSet<_>>() {
        text += &format!("  nvcc's steps were not cached one by one: {reason}\n");
    }
    for file in &report.files {
        let is_whole =
            |step: &&Step| step.name.starts_with("cicc") && !step.name.contains(" part ");
        let longest =
            file.steps.iter().filter(is_whole).map(|it| it.cpu_seconds).fold(0.0, f64::max);
        if longest >= WORTH_SPLITTING
            && !file.why.iter().any(|why| why.starts_with("it is not split"))
        {
            text += &format!(
                "  {} was optimised on one core for {longest:.0} s; NVCC_BUILD_MODE=split, or `mode(Mode::Split)` on \
                 its group, shares that out and lets an edit redo one part\n",
                file.label()
            );
        }
    }
    text
}

fn tools(report: &Report) -> String {
    let mut costs = BTreeMap::<_, Cost>::new();
    for step in report.files.iter().flat_map(|file| &file.steps).chain(&report.other_steps) {
        // A step is named by its tool, and then by its architecture if it has one.
        let is_image = |word: &&str| !["sm_", "compute_"].iter().any(|it| word.starts_with(it));
        let tool: Vec<_> = step.name.split(' ').take_while(is_image).collect();
        costs.entry(tool.join(" ")).or_default().add(step);
    }
    let mut costs: Vec<_> = costs.into_iter().collect();
    costs.sort_by(|a, b| b.1.cpu_seconds.total_cmp(&a.1.cpu_seconds));
    let rows = costs.into_iter().map(|(tool, cost)| {
        let [wall, cpu] = [cost.seconds, cost.cpu_seconds].map(|it| format!("{it:.1}"));
        [tool, cost.ran.to_string(), cost.cached.to_string(), cpu, wall, cost.memory()]
    });
    table(["step", ">ran", ">cached", ">CPU s", ">wall s", ">memory"], rows)
}
