//! Reads nvcc-build's `report.json`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    files: Vec<File>,
}

#[derive(Deserialize)]
pub struct File {
    pub source: String,
    outcome: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    outcome: String,
}

pub fn path(out_dir: &Path) -> std::path::PathBuf {
    out_dir.join("nvcc-build/kernels/report.json")
}

pub fn read(out_dir: &Path) -> Result<Vec<File>> {
    let path = path(out_dir);
    let context = || format!("reading {}", path.display());
    let report: Report =
        serde_json::from_slice(&fs::read(&path).with_context(context)?).with_context(context)?;
    Ok(report.files)
}

impl File {
    pub fn steps_run(&self) -> Vec<String> {
        let ran = self.steps.iter().filter(|step| step.outcome != "cached");
        ran.map(|step| step.name.clone()).collect()
    }

    pub fn was_compiled(&self) -> bool {
        self.outcome != "cached"
    }
}
