//! The work folder, the tools, and the environment that every measured command starts from.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

/// Variables of the caller that would change what a contender does.
const REMOVED_PREFIXES: [&str; 9] = [
    "CUDA",
    "NVCC",
    "SCCACHE",
    "CMAKE",
    "CXX",
    "RAYON",
    "MAKEFLAGS",
    "CARGO_MAKEFLAGS",
    "CARGO_BUILD",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Profile {
    Dev,
    Release,
}

#[derive(Args)]
pub struct Options {
    /// cargo's profile, which sets the host compiler's optimisation and debug information
    #[arg(long, global = true, default_value = "release")]
    profile: Profile,
    /// cargo's -j [default: the number of cores]
    #[arg(short, long, global = true)]
    jobs: Option<NonZero<usize>>,
    /// Where to make the work folder, nvcc-build-bench [default: ~/.cache]
    #[arg(long, global = true, value_name = "DIR")]
    work_in: Option<PathBuf>,
    /// A complete CUDA toolkit [default: a copy of the tests' 13.0]
    #[arg(long, global = true, value_name = "DIR")]
    toolkit: Option<PathBuf>,
    /// Run the build scripts that `pack` put into this folder, without cargo
    #[arg(long, global = true, value_name = "DIR", requires = "toolkit")]
    packed: Option<PathBuf>,
}

pub struct Workbench {
    pub folder: PathBuf,
    pub jobs: usize,
    pub profile: Profile,
    pub pack: Option<PathBuf>,
    /// It stands in for cargo's when the scripts of a pack run.
    pub jobserver: jobserver::Client,
    toolkit: PathBuf,
    tools: PathBuf,
    search_path: OsString,
}

impl Workbench {
    pub fn open(options: Options) -> Result<Self> {
        let cache = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(PathBuf::from(env::var_os("HOME")?).join(".cache")))
            .context("neither XDG_CACHE_HOME nor HOME is set")?;
        let tools = env::var_os("NVCC_BUILD_TEST_TOOLS")
            .map_or_else(|| cache.join("nvcc-build-test-tools"), PathBuf::from);
        // Always a subfolder of ours, since its contents get deleted.
        let folder = options.work_in.unwrap_or(cache).join("nvcc-build-bench");
        fs::create_dir_all(&folder).with_context(|| format!("creating {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        let find = |it: PathBuf| it.canonicalize().with_context(|| it.display().to_string());
        let toolkit = options.toolkit.map_or(Ok(folder.join("toolkit")), find)?;
        let pack = options.packed.map(find).transpose()?;
        let programs = pack.clone().unwrap_or(tools.join("build-tools"));
        let inherited = env::var_os("PATH").unwrap_or_default();
        let first = [toolkit.join("bin"), folder.join("launcher/release"), programs.join("bin")];
        let search_path = env::join_paths(first.into_iter().chain(env::split_paths(&inherited)))?;
        let jobs = options.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
        // A build script starts with one token in hand.
        let jobserver = jobserver::Client::new(jobs - 1)?;
        let profile = options.profile;
        Ok(Self { folder, jobs, profile, pack, jobserver, toolkit, tools, search_path })
    }

    /// Copies toolkit 13.0 and adds the two links that the peers need and pip's layout lacks.
    pub fn install_toolkit(&self) -> Result<()> {
        let toolkit = self.folder.join("toolkit");
        if toolkit != self.toolkit || toolkit.join("lib64").exists() {
            return Ok(());
        }
        let original = self.tools.join("cuda-13.0/nvidia/cu13");
        ensure!(
            original.exists(),
            "{} is missing: run scripts/install-tools.sh",
            original.display()
        );
        copy_folder(&original, &toolkit)?;
        std::os::unix::fs::symlink("libcudart.so.13", toolkit.join("lib/libcudart.so"))?;
        Ok(std::os::unix::fs::symlink("lib", toolkit.join("lib64"))?)
    }

    /// Compiles `cargo-nvcc` as `cargo install` does, into a folder that is on the commands' `PATH`.
    pub fn install_cli(&self) -> Result<()> {
        let mut cargo = self.command("cargo");
        cargo.args(["build", "--release", "--locked", "--package=cargo-nvcc", "--target-dir"]);
        output(cargo.arg(self.folder.join("launcher")).current_dir(repository())).map(drop)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if REMOVED_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        let no_wrapper = "";
        command
            .env("PATH", &self.search_path)
            .env("CUDA_HOME", &self.toolkit)
            .env("RUSTC_WRAPPER", no_wrapper);
        command
    }

    pub fn toolkit(&self) -> &Path {
        &self.toolkit
    }

    pub fn cache(&self, name: &str) -> PathBuf {
        self.folder.join("caches").join(name)
    }

    pub fn cuobjdump(&self) -> Command {
        let root = self.pack.clone().unwrap_or(self.tools.join("cuda-newest/nvidia/cu13"));
        Command::new(root.join("bin/cuobjdump"))
    }

    /// The hardware and the tools' versions, as a sentence.
    pub fn describe(&self) -> Result<String> {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
        let model = cpuinfo.lines().find(|line| line.starts_with("model name"));
        let model = model.and_then(|line| line.split_once(": ")).map_or(env::consts::ARCH, |m| m.1);
        let mut versions = Vec::new();
        for tool in ["nvcc", "gcc", "cargo", "cmake", "ninja", "sccache"] {
            // A contender that needs a missing tool fails later, by itself.
            let Ok(text) = output(self.command(tool).arg("--version")) else { continue };
            let is_version = |word: &&str| {
                word.split('.').count() >= 3 && word.split('.').all(|n| n.parse::<u32>().is_ok())
            };
            let mut words = text.split_whitespace().map(|word| word.trim_start_matches('V'));
            versions.push(format!("{tool} {}", words.find(is_version).unwrap_or("?")));
        }
        if self.pack.is_some() {
            versions.push("the build scripts alone, without cargo".into());
        }
        let cores = std::thread::available_parallelism()?;
        Ok(format!("{model}, {cores} cores, `-j{}`; {}", self.jobs, versions.join(", ")))
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("benches/ is inside the repository")
}

/// Runs a command that must succeed, and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("starting {program}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({}):\n{stderr}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Removes a file or a folder, if there is one.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.with_context(|| format!("removing {}", path.display())),
    }
}

/// Replaces `to` with a copy of `from`. Keeps modification times, which cargo goes by.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    remove(to)?;
    output(Command::new("cp").arg("-a").arg(from).arg(to)).map(drop)
}

/// As it is spelled on the command line.
pub fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().to_owned()
}
