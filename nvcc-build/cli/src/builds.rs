//! Finds and reads the reports that builds leave in their output folders.

use anyhow::{Context, Result, ensure};
use nvcc_build::internal;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

const FORMAT: u32 = 1;
const REPORT: &str = "report.json";
/// A report of ten thousand files is a tenth of this.
const MAX_JSON_BYTES: u64 = 512 << 20;
/// A launcher's reports lie beside the objects, which CMake nests as deep as their sources.
const MAX_DEPTH: usize = 24;

#[derive(clap::Args)]
pub struct Selection {
    /// A target or output folder, or a report.json [default: the workspace's target folder]
    pub path: Option<PathBuf>,
    /// Only the libraries of this package
    #[arg(short, long, value_name = "NAME")]
    package: Option<String>,
}

pub struct Build {
    pub path: PathBuf,
    pub finished: SystemTime,
    pub report: Report,
    /// The same, with the fields that `Report` leaves out.
    pub json: Value,
}

#[derive(Deserialize)]
pub struct Report {
    /// The name, a dash and the significant part of the version.
    pub package: String,
    pub library: String,
    pub outcome: String,
    pub why_not_prebuilt: Option<String>,
    /// The package's root.
    pub directory: PathBuf,
    pub toolkit: String,
    pub toolkit_version: String,
    pub host_compiler: String,
    pub archs: String,
    pub archs_from: String,
    pub jobs: u32,
    pub memory_budget: Option<u64>,
    pub seconds: f64,
    pub files: Vec<Source>,
    pub other_steps: Vec<Step>,
}

#[derive(Deserialize)]
pub struct Source {
    pub source: String,
    #[serde(default)]
    pub variant: Vec<String>,
    pub outcome: String,
    pub why: Vec<String>,
    pub why_not_steps: Option<String>,
    pub output: PathBuf,
    pub steps: Vec<Step>,
}

impl Source {
    /// Its path, then the values of its variant.
    pub fn label(&self) -> String {
        if self.variant.is_empty() {
            return self.source.clone();
        }
        format!("{} [{}]", self.source, self.variant.join(", "))
    }
}

#[derive(Deserialize)]
pub struct Step {
    pub name: String,
    pub outcome: String,
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_memory: u64,
}

#[derive(Deserialize)]
pub struct Workspace {
    pub workspace_root: PathBuf,
    pub packages: Vec<Value>,
    target_directory: PathBuf,
    /// Where build scripts run, if `build.build-dir` has moved that.
    build_directory: Option<PathBuf>,
}

impl Workspace {
    pub fn current() -> Result<Self> {
        let cargo = internal::variable("CARGO").unwrap_or("cargo".into());
        let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
        let output = Command::new(cargo).args(arguments).output().context("cannot run cargo")?;
        ensure!(
            output.status.success(),
            "cannot find the workspace: {}\n  help: run this in a package, or name the folders",
            String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ")
        );
        serde_json::from_slice(&output.stdout).context("cannot read what `cargo metadata` prints")
    }
}

impl Selection {
    /// Those of `latest_or_prebuilt` that compiled, and so have left commands and results.
    pub fn latest(&self) -> Result<Vec<Build>> {
        let mut builds = self.latest_or_prebuilt()?;
        builds.retain(|build| !build.is_prebuilt());
        ensure!(
            !builds.is_empty(),
            "the last build compiled nothing, since it used a prebuilt folder\n  \
             help: run `cargo build` with NVCC_BUILD_PREBUILT=off"
        );
        Ok(builds)
    }

    /// The newest build of each library, in any profile. The newest of all comes last.
    pub fn latest_or_prebuilt(&self) -> Result<Vec<Build>> {
        let top = match &self.path {
            Some(path) => std::path::absolute(path)?,
            None => {
                Workspace::current().map(|it| it.build_directory.unwrap_or(it.target_directory))?
            }
        };
        let mut paths = Vec::new();
        match top.is_file() {
            true => paths.push(top.clone()),
            false => collect(&top, MAX_DEPTH, &mut paths),
        }
        let dated =
            paths.into_iter().filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it)));
        let (mut builds, mut seen, mut refusal) = (Vec::new(), BTreeSet::new(), None);
        for (finished, path) in dated.collect::<BTreeSet<_>>().into_iter().rev() {
            // What another release left in a stale folder must not hide the others.
            match Build::read(path, finished) {
                Ok(build) if self.selects(&build.report) && !build.is_of_a_lost_object() => {
                    // A library and fat binaries may share a name, but not their folder.
                    let folder =
                        build.path.parent().and_then(Path::file_name).map(ToOwned::to_owned);
                    if seen.insert((build.report.package.clone(), folder)) {
                        builds.insert(0, build);
                    }
                }
                Ok(_) => {}
                Err(error) if builds.is_empty() => refusal = refusal.or(Some(error)),
                Err(_) => {}
            }
        }
        refusal.map_or(Ok(()), Err)?;
        ensure!(
            !builds.is_empty(),
            "{} holds no build by nvcc-build{}\n  help: run `cargo build` first, without NVCC_BUILD_SKIP",
            top.display(),
            self.package.as_ref().map_or(String::new(), |name| format!(" of the package {name}")),
        );
        Ok(builds)
    }

    pub fn is_default(&self) -> bool {
        self.path.is_none() && self.package.is_none()
    }

    fn selects(&self, report: &Report) -> bool {
        let name = report.package.rsplit_once('-').map_or("", |(name, _)| name);
        self.package.as_ref().is_none_or(|wanted| wanted == name || *wanted == report.package)
    }
}

impl Build {
    /// Whether it is one command of `cargo-nvcc launch`.
    pub fn is_launched(&self) -> bool {
        self.report.package == internal::LAUNCHED_PACKAGE
    }

    pub fn is_prebuilt(&self) -> bool {
        self.report.outcome == "prebuilt"
    }

    /// `make clean` removes an object, and leaves its report.
    fn is_of_a_lost_object(&self) -> bool {
        let Report { outcome, files, .. } = &self.report;
        self.is_launched() && outcome == "built" && files.iter().any(|file| !file.output.exists())
    }

    fn read(path: PathBuf, finished: SystemTime) -> Result<Self> {
        let json = read_json(&path)?;
        ensure!(
            json["format"] == FORMAT,
            "{} has format {}, and this cargo-nvcc reads format {FORMAT}\n  \
             help: install the cargo-nvcc that has the version of the build's nvcc-build",
            path.display(),
            json["format"]
        );
        let report = Report::deserialize(&json)
            .with_context(|| format!("{} is not a build's report", path.display()))?;
        Ok(Self { path, finished, report, json })
    }
}

pub fn read_json(path: &Path) -> Result<Value> {
    let read = || {
        let size = path.metadata()?.len();
        ensure!(size <= MAX_JSON_BYTES, "it is larger than {} MiB", MAX_JSON_BYTES >> 20);
        Ok(serde_json::from_slice(&std::fs::read(path)?)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn collect(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    if folder.parent().is_some_and(|it| it.ends_with("nvcc-build")) && folder.join(REPORT).is_file()
    {
        return found.push(folder.join(REPORT));
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let is_bulk = ["deps", "incremental", ".fingerprint", "doc"].map(std::ffi::OsStr::new);
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if depth > 0 && is_folder && !is_bulk.contains(&&*entry.file_name()) {
            collect(&entry.path(), depth - 1, found);
        }
    }
}
