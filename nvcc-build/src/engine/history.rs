//! How long each step of a file took when it last ran, and how much memory it needed.

use super::stored::stored_fields;
use crate::base::Digest;
use crate::base::collections::Gather;
use crate::engine::cache::Cache;

#[derive(Clone, Debug, Default)]
pub(crate) struct StepRecord {
    pub(crate) name: String,
    pub(crate) was_cached: bool,
    pub(crate) succeeded: bool,
    /// Seconds since the build began.
    pub(crate) start: f64,
    pub(crate) seconds: f64,
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_memory: u64,
    /// The fraction by which that is taken to be more than on one thread.
    pub(super) threads_grew_it_by: f64,
}

#[derive(Clone)]
struct Cost {
    step: String,
    seconds: f64,
    memory: u64,
}
stored_fields!(Cost { step, seconds, memory });

pub(crate) struct History {
    key: Digest,
    costs: Vec<Cost>,
}

impl History {
    /// A file's contents and flags are left out, since an edit seldom
    /// changes the cost much.
    pub(super) fn load(cache: &Cache, [package, library, file]: [&str; 3]) -> Self {
        let key = Digest::of_parts(["costs of steps", package, library, file]);
        Self { key, costs: cache.load(key).unwrap_or_default() }
    }

    pub(super) fn save(&self, cache: &Cache, records: &[StepRecord]) {
        // A run that failed early says little about one that succeeds.
        let ran = records.iter().filter(|record| !record.was_cached && record.succeeded).into_vec();
        let mut costs = self.costs.clone();
        for record in &ran {
            costs.retain(|cost| cost.step != record.name);
            let seconds = record.seconds.max(record.cpu_seconds);
            let memory = (record.peak_memory as f64 / (1.0 + record.threads_grew_it_by)) as u64;
            costs.push(Cost { step: record.name.clone(), seconds, memory });
        }
        if !ran.is_empty() {
            cache.save(self.key, &costs);
        }
    }

    /// That of this step, or else those of the same tool in the file's other steps.
    fn costs_like(&self, step: &str) -> impl Iterator<Item = &Cost> {
        let has_run = self.costs.iter().any(|cost| cost.step == step);
        let same_tool = move |cost: &Cost| cost.step.split(' ').next() == step.split(' ').next();
        self.costs.iter().filter(move |cost| cost.step == step || !has_run && same_tool(cost))
    }

    pub(crate) fn seconds(&self, step: &str) -> Option<f64> {
        self.costs_like(step).map(|cost| cost.seconds).reduce(f64::max)
    }

    pub(super) fn memory(&self, step: &str) -> Option<u64> {
        self.costs_like(step).map(|cost| cost.memory).max().filter(|&peak| peak > 0)
    }

    pub(crate) fn total_seconds(&self) -> Option<f64> {
        self.costs.iter().map(|cost| cost.seconds).reduce(|a, b| a + b)
    }
}
