//! A generated crate whose build script compiles `kernels/` with one tool.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::measure::{Usage, measure};
use crate::tool::Tool;
use crate::workbench::{Profile, Workbench, copy_folder, name_of, output, remove, repository};

const PACKAGE: &str = "kernels";

/// What the build script measured of itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ScriptUsage {
    pub wall: f64,
    pub own_cpu: f64,
    pub children_cpu: f64,
    pub peak_bytes: u64,
    /// The part of `wall` in which CMake was configuring.
    #[serde(default)]
    pub configuring: f64,
}

pub struct Built {
    pub usage: Usage,
    /// Absent if cargo did not run the script.
    pub script: Option<ScriptUsage>,
    pub out_dir: PathBuf,
}

pub struct Project<'a> {
    bench: &'a Workbench,
    tool: Tool,
    pub folder: PathBuf,
}

impl<'a> Project<'a> {
    /// A crate with its build dependencies compiled, and nothing of its own.
    pub fn create(bench: &'a Workbench, tool: Tool) -> Result<Self> {
        let (name, dependency) = (tool.name(), tool.dependency());
        let project = Self { bench, tool, folder: bench.folder.join(name) };
        let folder = &project.folder;
        remove(&folder.join("src"))?;
        fs::create_dir_all(folder.join("src"))?;
        if matches!(tool, Tool::Cmake | Tool::NvccBuildCmake) {
            fs::write(folder.join("CMakeLists.txt"), include_str!("../projects/CMakeLists.txt"))?;
        }
        if bench.pack.is_some() {
            project.clean()?;
            return Ok(project);
        }
        fs::write(folder.join("src/lib.rs"), "")?;
        // Cargo would compile a crate from a path incrementally, as it does none from a registry.
        let manifest = format!(
            "[package]\nname = \"{PACKAGE}\"\nedition = \"2024\"\n\n\
             [build-dependencies]\n{dependency}\n\n\
             [profile.dev.package.\"*\"]\nincremental = false\n\n[workspace]\n"
        );
        fs::write(folder.join("Cargo.toml"), manifest)?;
        project.add(&format!("{name}.rs"), "build.rs")?;
        project.add("harness.rs", "harness.rs")?;
        project.clean()?;
        output(&mut project.cargo("build"))?;
        project.clean()?;
        Ok(project)
    }

    /// The path of the build script's program.
    pub fn compile_script(&self) -> Result<PathBuf> {
        for line in output(self.cargo("build").arg("--message-format=json"))?.lines() {
            let message: serde_json::Value = serde_json::from_str(line)?;
            let manifest = Path::new(message["manifest_path"].as_str().unwrap_or_default());
            if manifest.starts_with(&self.folder) && message["target"]["kind"][0] == "custom-build"
            {
                return Ok(message["filenames"][0].as_str().context("cargo named no file")?.into());
            }
        }
        bail!("cargo compiled no build script in {}", self.folder.display())
    }

    /// Copies a file of `projects/` into the crate.
    pub fn add(&self, template: &str, path: &str) -> Result<()> {
        let template = repository().join("benches/projects").join(template);
        fs::copy(&template, self.folder.join(path))
            .with_context(|| format!("copying {}", template.display()))?;
        Ok(())
    }

    /// The same sources, newly written at another path, and the compiled build dependencies.
    pub fn checkout(&self) -> Result<Self> {
        let copy = Self { folder: self.bench.folder.join("another-checkout"), ..*self };
        copy_folder(&self.folder, &copy.folder)?;
        copy.clean()?;
        remove(&copy.kernels())?;
        output(Command::new("cp").arg("-r").arg(self.kernels()).arg(copy.kernels()))?;
        Ok(copy)
    }

    pub fn kernels(&self) -> PathBuf {
        self.folder.join("kernels")
    }

    /// Removes the compiled build script, its `OUT_DIR` and the crate's library.
    pub fn clean(&self) -> Result<()> {
        if self.bench.pack.is_some() {
            remove(&self.packed_out_dir())?;
            return Ok(fs::create_dir_all(self.packed_out_dir())?);
        }
        output(self.cargo("clean").args(["--package", PACKAGE])).map(drop)
    }

    /// Removes all that cargo has compiled, the build dependencies too.
    pub fn empty_target_folder(&self) -> Result<()> {
        remove(&self.target_folder())
    }

    /// The command for [`Self::build`], for SASS of `archs`, with nvcc-build's cache of that name.
    pub fn build_command(&self, archs: &[u32], cache: &str) -> Command {
        let archs: Vec<_> = archs.iter().map(|arch| format!("{arch}-real")).collect();
        let mut command = self.cargo("build");
        command.arg("--message-format=json-render-diagnostics");
        if self.bench.pack.is_some() {
            command = self.packed_script();
        }
        command
            .env("CARGO_BUILD_JOBS", self.bench.jobs.to_string())
            .env("CUDA_ARCHS", archs.join(","))
            .env("NVCC_BUILD_CACHE_DIR", self.bench.cache(cache))
            // Benchmarks that run side by side must not wait for each other's memory.
            .env("NVCC_BUILD_MEMORY_DIR", self.bench.folder.join("memory"))
            .env("BENCH_RECORD", self.record())
            .env("BENCH_CONFIGURE_LOG", self.configure_log());
        if self.bench.pack.is_none() {
            command.env("CMAKE", repository().join("benches/projects/timed-cmake.sh"));
        }
        command
    }

    pub fn build(&self, command: &mut Command, server: Option<u32>) -> Result<Built> {
        remove(&self.record())?;
        remove(&self.configure_log())?;
        // Or the preparation's writes would reach the disk during the measurement.
        output(Command::new("sync").arg("--file-system").arg(&self.folder))?;
        let is_first_build = !self.target_folder().exists();
        let (usage, messages) = measure(command, server)?;
        let script = fs::read(self.record()).ok().map(|json| serde_json::from_slice(&json));
        let configuring = self.seconds_configuring()?;
        let script = script.transpose()?.map(|script| ScriptUsage { configuring, ..script });
        Ok(Built { usage, script, out_dir: self.out_dir(&messages, is_first_build)? })
    }

    fn seconds_configuring(&self) -> Result<f64> {
        let mut seconds = 0.0;
        for line in fs::read_to_string(self.configure_log()).unwrap_or_default().lines() {
            let line = line.replace(',', ".");
            let (start, end) =
                line.split_once(' ').context("the log of CMake's runs is damaged")?;
            seconds += end.parse::<f64>()? - start.parse::<f64>()?;
        }
        Ok(seconds)
    }

    fn configure_log(&self) -> PathBuf {
        self.bench.folder.join("configure.log")
    }

    /// Reads cargo's messages, and refuses any build but the first that compiled a dependency.
    fn out_dir(&self, messages: &str, is_first_build: bool) -> Result<PathBuf> {
        if self.bench.pack.is_some() {
            return Ok(self.packed_out_dir());
        }
        let mut out_dir = None;
        for line in messages.lines() {
            let message: serde_json::Value = serde_json::from_str(line)?;
            if let Some(manifest) = message["manifest_path"].as_str() {
                let is_ours = Path::new(manifest).starts_with(&self.folder);
                let is_expected = is_ours || is_first_build || message["fresh"] == true;
                ensure!(is_expected, "{manifest} was compiled while timed");
            }
            // The crate's own script runs last.
            out_dir = message["out_dir"].as_str().map(PathBuf::from).or(out_dir);
        }
        out_dir.context("cargo named no OUT_DIR")
    }

    /// The script of a pack, with the variables that cargo would give it.
    fn packed_script(&self) -> Command {
        let bench = self.bench;
        let triple = format!("{}-unknown-linux-gnu", env::consts::ARCH);
        let (profile, level, debug) = match bench.profile {
            Profile::Dev => ("debug", "0", "true"),
            Profile::Release => ("release", "3", "false"),
        };
        let mut command = bench.command(&self.tool.packed_script());
        command
            .current_dir(&self.folder)
            .envs([("CARGO_MANIFEST_DIR", &self.folder), ("OUT_DIR", &self.packed_out_dir())])
            .envs([("TARGET", &triple), ("HOST", &triple), ("NUM_JOBS", &bench.jobs.to_string())])
            .envs([("PROFILE", profile), ("OPT_LEVEL", level), ("DEBUG", debug)])
            .envs([("CARGO_PKG_NAME", PACKAGE), ("CARGO_PKG_VERSION", "0.0.0")])
            .envs([("CARGO_CFG_TARGET_ARCH", env::consts::ARCH), ("CARGO_CFG_TARGET_OS", "linux")])
            .envs([("CARGO_CFG_TARGET_ENV", "gnu"), ("CARGO_CFG_TARGET_VENDOR", "unknown")])
            .env("CARGO_CFG_TARGET_ABI", "");
        bench.jobserver.configure(&mut command);
        command
    }

    fn packed_out_dir(&self) -> PathBuf {
        self.target_folder().join("out")
    }

    fn record(&self) -> PathBuf {
        self.bench.folder.join("script-usage.json")
    }

    fn target_folder(&self) -> PathBuf {
        self.folder.join("target")
    }

    pub fn cargo(&self, subcommand: &str) -> Command {
        let mut command = self.bench.command("cargo");
        command
            .args([subcommand, "--profile", &name_of(self.bench.profile)])
            .current_dir(&self.folder)
            .env("CARGO_TARGET_DIR", self.target_folder());
        command
    }
}
