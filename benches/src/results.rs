//! The raw measurements, and the file that keeps them between runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::contender::Contender;
use crate::measure::Usage;
use crate::project::ScriptUsage;
use crate::scenario::Scenario;
use crate::small_files::Language;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub machine: String,
    pub samples: Vec<Sample>,
    pub scale: Vec<ScaleSample>,
    /// What the CUDA runtime answered to a launch from a Rust program.
    pub launcher_status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Sharing>,
}

/// A cold build, and builds on new machines that are given its results.
#[derive(Serialize, Deserialize)]
pub struct Sharing {
    pub machine: String,
    pub cold_seconds: f64,
    pub export_seconds: f64,
    pub pack_bytes: u64,
    pub library_bytes: u64,
    pub builds: Vec<SharedBuild>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedBuild {
    pub way: Shared,
    pub import_seconds: f64,
    pub seconds: f64,
    /// The steps that ran for each file that was compiled.
    pub steps: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shared {
    Pack,
    ReadOnlyCache,
    OtherGcc,
    KernelEdited,
}

impl Shared {
    pub fn label(self) -> &'static str {
        match self {
            Self::Pack => "a pack",
            Self::ReadOnlyCache => "a read-only cache",
            Self::OtherGcc => "a pack, another gcc",
            Self::KernelEdited => "a pack, one kernel edited",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub contender: Contender,
    pub scenario: Scenario,
    pub usage: Usage,
    pub script: Option<ScriptUsage>,
    /// For nvcc-build, the files for which its report says that a compiler ran.
    pub files_compiled: Option<usize>,
    /// The fingerprint of the kernels' machine code.
    pub code: String,
    /// Whether this scenario or one before it has edited a kernel.
    #[serde(default)]
    pub is_kernel_edited: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ScaleSample {
    pub files: usize,
    pub language: Language,
    pub usage: Usage,
    pub script: ScriptUsage,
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

    /// The smaller and the larger number of files in `scale`.
    pub fn scale_sizes(&self) -> Option<[usize; 2]> {
        Some([self.scale.first()?.files, self.scale.last()?.files])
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
