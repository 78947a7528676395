//! How long each step of a file took when it last ran, and how much memory it needed.

use super::StepRecord;
use crate::base::digest::Digest;
use crate::engine::cache::Cache;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    pub(crate) seconds: f64,
    pub(crate) memory: u64,
}

pub(crate) struct History {
    key: Digest,
    steps: BTreeMap<String, Cost>,
}

impl History {
    /// `names` say which file it is. Its contents and flags are left out, since an edit seldom
    /// changes the cost much.
    pub(super) fn load(cache: &Cache, names: &[&str]) -> Self {
        let key = Digest::of_parts(["history"].iter().chain(names));
        let parse = |part: Vec<u8>| {
            let text = String::from_utf8(part).ok()?;
            let mut fields = text.split('\t');
            let name = fields.next()?.to_owned();
            let seconds = fields.next()?.parse().ok()?;
            Some((name, Cost { seconds, memory: fields.next()?.parse().ok()? }))
        };
        let steps = cache.get(key).into_iter().flatten().filter_map(parse).collect();
        Self { key, steps }
    }

    pub(super) fn save(&self, cache: &Cache, records: &[StepRecord]) {
        // A run that failed early says little about one that succeeds.
        let ran = records.iter().filter(|record| !record.was_cached && record.succeeded);
        let cost = |record: &StepRecord| Cost {
            seconds: record.seconds.max(record.cpu_seconds),
            memory: record.peak_memory,
        };
        let mut steps = self.steps.clone();
        steps.extend(ran.clone().map(|record| (record.name.clone(), cost(record))));
        if ran.count() > 0 {
            let line = |(name, cost): (&String, &Cost)| {
                format!("{name}\t{}\t{}", cost.seconds, cost.memory)
            };
            cache.put(self.key, &steps.iter().map(line).collect::<Vec<_>>());
        }
    }

    /// That of this step, or else the most that the same tool needed for another architecture.
    pub(crate) fn cost(&self, name: &str) -> Option<Cost> {
        let tool = |name: &'_ str| name.split(' ').next().map(str::to_owned);
        let alike = self.steps.iter().filter(|(other, _)| tool(other) == tool(name));
        let most = |a: Cost, b: Cost| Cost {
            seconds: a.seconds.max(b.seconds),
            memory: a.memory.max(b.memory),
        };
        self.steps.get(name).copied().or_else(|| alike.map(|(_, cost)| *cost).reduce(most))
    }

    pub(crate) fn total_seconds(&self) -> Option<f64> {
        self.steps.values().map(|cost| cost.seconds).reduce(|a, b| a + b)
    }
}
