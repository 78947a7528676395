//! The raw measurements, and the file that keeps them between runs.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::contender::Contender;
use crate::measure::Usage;
use crate::project::ScriptUsage;
use crate::scenario::Scenario;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub machine: String,
    pub samples: Vec<Sample>,
}

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub contender: Contender,
    pub scenario: Scenario,
    pub usage: Usage,
    pub script: Option<ScriptUsage>,
    /// The fingerprint of the kernels' machine code.
    pub code: String,
    /// The scenarios up to this one that have changed the device code.
    pub code_changes: Vec<Scenario>,
}

impl Results {
    /// Those that have a sample, in their declared order.
    pub fn contenders(&self) -> Vec<Contender> {
        let all = Contender::value_variants().iter().copied();
        all.filter(|&it| self.samples.iter().any(|sample| sample.contender == it)).collect()
    }

    /// Those that have a sample, in their declared order.
    pub fn scenarios(&self) -> Vec<Scenario> {
        let all = Scenario::value_variants().iter().copied();
        all.filter(|&it| self.samples.iter().any(|sample| sample.scenario == it)).collect()
    }

    /// An earlier build that should have made the same machine code as this one, and did not.
    pub fn disagreement(&self, sample: &Sample) -> Option<&Sample> {
        let mode = |it: &Sample| Some(it.contender).filter(|contender| !contender.is_exact());
        let is_alike =
            |it: &&Sample| mode(it) == mode(sample) && it.code_changes == sample.code_changes;
        self.samples.iter().filter(is_alike).find(|it| it.code != sample.code)
    }

    /// The median of one quantity over the samples that have it.
    pub fn median(
        &self,
        contender: Contender,
        scenario: Scenario,
        quantity: impl Fn(&Sample) -> Option<f64>,
    ) -> Option<f64> {
        median(self.samples_of(contender, scenario).filter_map(quantity))
    }

    pub fn samples_of(
        &self,
        contender: Contender,
        scenario: Scenario,
    ) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(move |s| (s.contender, s.scenario) == (contender, scenario))
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

pub struct Store {
    path: PathBuf,
    pub results: Results,
}

impl Store {
    pub fn open(path: PathBuf) -> Result<Self> {
        let context = || format!("reading {}", path.display());
        let results = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Results::default(),
            read => serde_json::from_slice(&read.with_context(context)?).with_context(context)?,
        };
        Ok(Self { path, results })
    }

    pub fn save(&self) -> Result<()> {
        let partial = self.path.with_extension("partial");
        fs::write(&partial, serde_json::to_string_pretty(&self.results)? + "\n")?;
        fs::rename(partial, &self.path).with_context(|| format!("writing {}", self.path.display()))
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn cold(contender: Contender, wall: f64, cpu: f64) -> Sample {
        Sample {
            contender,
            scenario: Scenario::Cold,
            usage: Usage { wall, cpu, peak_bytes: 1 },
            script: None,
            code: String::new(),
            code_changes: Vec::new(),
        }
    }

    #[test]
    fn other_machine_code_is_noticed_unless_the_mode_or_an_edit_explains_it() {
        let samples = vec![cold(Contender::NvccBuild, 1.0, 1.0)];
        let results = Results { samples, ..Results::default() };
        let other = |contender| Sample { code: "other".into(), ..cold(contender, 1.0, 1.0) };
        assert!(results.disagreement(&cold(Contender::Cc, 1.0, 1.0)).is_none());
        assert!(results.disagreement(&other(Contender::Cc)).is_some());
        assert!(results.disagreement(&other(Contender::CcSplit)).is_none());
        let edited = Sample { code_changes: vec![Scenario::KernelEdit], ..other(Contender::Cc) };
        assert!(results.disagreement(&edited).is_none());
    }
}
