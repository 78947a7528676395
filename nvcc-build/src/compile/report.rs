//! The records of a build: `report.json` for `cargo nvcc explain`, and the editors' database.

use super::database::Database;
use crate::base::fs;
use crate::base::json::Json;
use crate::engine::{Session, StepRecord};
use crate::plan::{Config, Unit};
use std::path::PathBuf;

const FORMAT: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Cached,
    Compiled,
    /// It failed, or was cut short when another file did.
    Unfinished,
}

#[derive(Clone, Debug)]
pub(crate) enum Engine {
    Steps,
    /// With the reason why its steps were not replayed.
    Nvcc(String),
    Host,
}

#[derive(Clone, Debug)]
pub(crate) struct UnitRecord {
    source: String,
    group: Option<String>,
    archs: String,
    output: PathBuf,
    command: Vec<String>,
    engine: Option<Engine>,
    steps: Vec<StepRecord>,
    pub(super) outcome: Outcome,
    pub(super) why: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(super) units: Vec<UnitRecord>,
    /// Of all units, also those that a failure kept from starting.
    pub(super) database: Database,
    /// Steps that belong to no one file, such as linking.
    pub(crate) other_steps: Vec<StepRecord>,
}

impl UnitRecord {
    pub(super) fn new(
        config: &Config,
        unit: &Unit,
        engine: Option<Engine>,
        steps: Vec<StepRecord>,
    ) -> Self {
        let output = unit.output(config);
        Self {
            source: unit.source.clone(),
            group: unit.group.clone(),
            archs: unit.archs.to_string(),
            command: unit.compile(config, &output, None).words().map(String::from).collect(),
            outcome: Outcome::Unfinished,
            why: Vec::new(),
            output,
            engine,
            steps,
        }
    }

    fn to_json(&self) -> Json {
        let outcome = match self.outcome {
            Outcome::Cached => "cached",
            Outcome::Compiled => "compiled",
            Outcome::Unfinished => "unfinished",
        };
        let (engine, reason) = match &self.engine {
            None => (Json::Null, Json::Null),
            Some(Engine::Steps) => (Json::text("steps"), Json::Null),
            Some(Engine::Nvcc(reason)) => (Json::text("nvcc"), Json::text(reason)),
            Some(Engine::Host) => (Json::text("host compiler"), Json::Null),
        };
        Json::Object(vec![
            ("source", Json::text(&self.source)),
            ("group", self.group.as_ref().map_or(Json::Null, Json::text)),
            ("archs", Json::text(&self.archs)),
            ("outcome", Json::text(outcome)),
            ("why", Json::texts(&self.why)),
            ("engine", engine),
            ("why_not_steps", reason),
            ("output", Json::text(self.output.display())),
            ("command", Json::texts(&self.command)),
            ("steps", steps_to_json(&self.steps)),
        ])
    }
}

fn steps_to_json(steps: &[StepRecord]) -> Json {
    let step = |step: &StepRecord| {
        Json::Object(vec![
            ("name", Json::text(&step.name)),
            (
                "outcome",
                Json::text(match (step.was_cached, step.succeeded) {
                    (true, _) => "cached",
                    (false, true) => "ran",
                    (false, false) => "failed",
                }),
            ),
            ("start", Json::Number(step.start)),
            ("seconds", Json::Number(step.seconds)),
            ("cpu_seconds", Json::Number(step.cpu_seconds)),
            ("peak_memory", Json::Number(step.peak_memory as f64)),
        ])
    };
    Json::List(steps.iter().map(step).collect())
}

impl Report {
    /// A report that cannot be written is no reason to fail a build, or to hide why one failed.
    pub(crate) fn write(&self, session: &Session, succeeded: bool) {
        let (config, tools) = (session.config, &session.config.tools);
        let budget = Some(session.memory_budget).filter(|&budget| budget < u64::MAX);
        let report = Json::Object(vec![
            ("format", Json::Number(FORMAT)),
            ("package", Json::text(&config.package)),
            ("library", Json::text(&config.name)),
            ("outcome", Json::text(if succeeded { "built" } else { "failed" })),
            ("directory", Json::text(config.paths.root.display())),
            ("toolkit", Json::text(&tools.toolkit.supported.whereabouts)),
            ("toolkit_version", Json::text(tools.toolkit.version())),
            (
                "host_compiler",
                Json::text(format!("{} ({})", tools.host.path.display(), tools.host.name())),
            ),
            ("archs", Json::text(&tools.archs)),
            ("archs_from", Json::text(tools.archs_origin)),
            ("jobs", Json::Number(session.jobs.limit() as f64)),
            ("memory_budget", budget.map_or(Json::Null, |bytes| Json::Number(bytes as f64))),
            ("seconds", Json::Number(session.started.elapsed().as_secs_f64())),
            ("files", Json::List(self.units.iter().map(UnitRecord::to_json).collect())),
            ("other_steps", steps_to_json(&self.other_steps)),
        ]);
        let _ = fs::write_if_changed(&config.paths.work.join("report.json"), format!("{report}\n"));
        let _ = self.database.write(config);
    }
}
