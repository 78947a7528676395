//! `report.json`, the record of a build that `cargo nvcc explain` reads.

use super::request::Request;
use super::resolve;
use crate::base::collections::Mapped;
use crate::base::{Json, Paths, fs};
use crate::compile::{Method, Outcome, UnitRecord};
use crate::engine::StepRecord;
use crate::plan::{Config, Context};
use crate::prebuilt::{Folder, Manifest};
use std::time::Instant;

const FORMAT: f64 = 1.0;

/// `misfit` says why a prebuilt folder was not used.
pub(super) fn write(context: Context, files: Vec<Json>, succeeded: bool, misfit: Option<String>) {
    let Context { config, engine, .. } = context;
    let tools = &config.tools;
    let budget = Some(engine.memory_budget).filter(|&budget| budget < u64::MAX);
    let host = format!("{} ({})", tools.host.path.display(), tools.host.name());
    save(
        &config.paths,
        &config.package,
        &config.name,
        engine.started,
        vec![
            ("outcome", Json::text(if succeeded { "built" } else { "failed" })),
            ("why_not_prebuilt", misfit.map_or(Json::Null, Json::text)),
            ("toolkit", Json::text(&tools.toolkit.supported.whereabouts)),
            ("toolkit_version", Json::text(tools.toolkit.version())),
            ("host_compiler", Json::text(host)),
            ("archs", Json::text(&tools.archs)),
            ("archs_from", Json::text(tools.archs_origin)),
            ("jobs", Json::Number(engine.jobs.limit() as f64)),
            ("memory_budget", budget.map_or(Json::Null, |bytes| Json::Number(bytes as f64))),
            ("files", Json::List(files)),
            ("other_steps", Json::List(engine.other_steps.lock().mapped(step))),
        ],
    );
}

/// For a build that took all from a prebuilt folder.
pub(super) fn write_prebuilt(
    request: &Request,
    folder: &Folder,
    manifest: &Manifest,
    started: Instant,
) {
    save(
        &request.paths,
        &resolve::package(&request.cargo),
        request.name,
        started,
        vec![
            ("outcome", Json::text("prebuilt")),
            ("toolkit", Json::text(folder)),
            ("toolkit_version", Json::text(manifest.toolkit)),
            ("host_compiler", Json::text("none")),
            ("archs", Json::text(&manifest.archs)),
            ("archs_from", Json::text(folder)),
            ("jobs", Json::Number(1.0)),
            ("files", Json::List(Vec::new())),
            ("other_steps", Json::List(Vec::new())),
        ],
    );
}

/// A report that cannot be written is no reason to fail a build, or to hide why one failed.
fn save(
    paths: &Paths,
    package: &str,
    name: &str,
    started: Instant,
    mut more: Vec<(&'static str, Json)>,
) {
    let mut fields = vec![
        ("format", Json::Number(FORMAT)),
        ("package", Json::text(package)),
        ("library", Json::text(name)),
        ("directory", Json::text(paths.root.display())),
        ("seconds", Json::Number(started.elapsed().as_secs_f64())),
    ];
    fields.append(&mut more);
    let text = format!("{}\n", Json::Object(fields));
    let _ = fs::write_if_changed(&paths.work.join("report.json"), text);
}

pub(super) fn file(config: &Config, record: &UnitRecord) -> Json {
    let outcome = match record.outcome {
        Outcome::Cached => "cached",
        Outcome::Compiled => "compiled",
        Outcome::Unfinished => "unfinished",
    };
    let (method, reason) = match &record.method {
        None => (Json::Null, Json::Null),
        Some(Method::Steps) => (Json::text("steps"), Json::Null),
        Some(Method::Nvcc(reason) | Method::HandedOn(reason)) => {
            (Json::text("nvcc"), Json::text(reason))
        }
        Some(Method::Host) => (Json::text("host compiler"), Json::Null),
    };
    let (unit, output) = (&record.unit, record.unit.output(config));
    Json::Object(vec![
        ("source", Json::text(&unit.source)),
        ("group", unit.group.as_ref().map_or(Json::Null, Json::text)),
        ("variant", Json::texts(unit.variant.assignments())),
        ("archs", Json::text(&unit.archs)),
        ("outcome", Json::text(outcome)),
        ("why", Json::texts(&record.why)),
        ("engine", method),
        ("why_not_steps", reason),
        ("output", Json::text(output.display())),
        ("command", Json::texts(unit.compile(config, &output, None).words())),
        ("steps", Json::List(record.steps.mapped(step))),
    ])
}

fn step(step: &StepRecord) -> Json {
    let if_run = if step.succeeded { "ran" } else { "failed" };
    Json::Object(vec![
        ("name", Json::text(&step.name)),
        ("outcome", Json::text(if step.was_cached { "cached" } else { if_run })),
        ("start", Json::Number(step.start)),
        ("seconds", Json::Number(step.seconds)),
        ("cpu_seconds", Json::Number(step.cpu_seconds)),
        ("peak_memory", Json::Number(step.peak_memory as f64)),
    ])
}
