//! Three CUDA crates built at once, in a cgroup whose memory fits one compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::corpus::Corpus;
use crate::project::Project;
use crate::tool::Tool;
use crate::workbench::{Workbench, name_of, output, remove};

const CRATES: [&str; 3] = ["first", "second", "third"];
const MIB: u64 = 1 << 20;

#[derive(Args)]
pub struct Options {
    /// The cgroup below which to make the capped one [default: this process's own]
    #[arg(long, value_name = "DIR")]
    cgroup: Option<PathBuf>,
}

pub fn run(bench: &Workbench, corpus: Corpus, options: &Options) -> Result<()> {
    let parent = options.cgroup.clone().map_or_else(own_cgroup, Ok)?;
    let ours = Workspace::create(bench, corpus, Tool::NvccBuild)?;
    let peer = Workspace::create(bench, corpus, Tool::Cc)?;

    let alone = peer.build(&Cgroup::create(&parent, None)?, &["-j1", "-p", CRATES[0]], false)?;
    ensure!(alone.finished == 1, "one crate does not build, even with no cap");
    // That leaves room for the three scripts, and none for a second compiler.
    let cap = alone.peak * 7 / 4;
    println!(
        "One compiler at a time needs {} MiB, with cargo. The cap is {} MiB.\n",
        alone.peak / MIB,
        cap / MIB
    );
    println!("| | crates finished | processes killed | peak, MiB |\n|---|---|---|---|");
    let row = |label: &str, workspace: &Workspace, apart: bool| -> Result<Outcome> {
        let outcome = workspace.build(&Cgroup::create(&parent, Some(cap))?, &["-j3"], apart)?;
        let Outcome { finished, killed, peak } = outcome;
        println!("| {label} | {finished} of 3 | {killed} | {} |", peak / MIB);
        Ok(outcome)
    };
    let shared = row("nvcc-build", &ours, false)?;
    row("nvcc-build, each script with a budget of its own", &ours, true)?;
    row("cc", &peer, false)?;
    ensure!(shared.finished == CRATES.len() && shared.killed == 0, "nvcc-build missed the goal");
    Ok(())
}

#[derive(Clone, Copy)]
struct Outcome {
    finished: usize,
    killed: u64,
    /// The largest sample of the memory that the kernel cannot drop.
    peak: u64,
}

struct Workspace<'a> {
    bench: &'a Workbench,
    corpus: Corpus,
    folder: PathBuf,
    /// That of the tool's own project, which has compiled the build dependencies.
    target: PathBuf,
}

impl<'a> Workspace<'a> {
    fn create(bench: &'a Workbench, corpus: Corpus, tool: Tool) -> Result<Self> {
        let model = Project::create(bench, tool)?.folder;
        let folder = bench.folder.join(format!("three-of-{}", tool.name()));
        remove(&folder)?;
        let manifest = fs::read_to_string(model.join("Cargo.toml"))?.replace("[workspace]", "");
        for name in CRATES {
            let package = folder.join(name);
            fs::create_dir_all(package.join("src"))?;
            fs::write(package.join("src/lib.rs"), "")?;
            let manifest = manifest.replacen("\"kernels\"", &format!("{name:?}"), 1);
            fs::write(package.join("Cargo.toml"), manifest)?;
            fs::copy(model.join("harness.rs"), package.join("harness.rs"))?;
            fs::copy(model.join("build.rs"), package.join("build.rs"))?;
        }
        let manifest = format!("[workspace]\nresolver = \"3\"\nmembers = {CRATES:?}\n");
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(model.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        Ok(Self { bench, corpus, folder, target: model.join("target") })
    }

    /// From an empty cache. With `apart`, the scripts do not see each other.
    fn build(&self, cgroup: &Cgroup, arguments: &[&str], apart: bool) -> Result<Outcome> {
        // The scripts are compiled outside the cap. They do nothing until `BENCH_RECORD` is set.
        let packages = CRATES.iter().flat_map(|name| ["-p", name]);
        output(self.cargo(self.bench.command("cargo"), "clean").args(packages))?;
        output(&mut self.cargo(self.bench.command("cargo"), "build"))?;
        for name in CRATES {
            self.corpus.copy_to(self.bench, &self.folder.join(name).join("kernels"))?;
        }

        let mut shell = self.bench.command("sh");
        shell.args(["-c", r#"echo $$ >"$0" && exec cargo "$@""#]);
        shell.arg(cgroup.folder.join("cgroup.procs"));
        let mut cargo = self.cargo(shell, "build");
        cargo.args(["--keep-going", "--message-format=json"]).args(arguments);
        cargo.env("CUDA_ARCHS", "80-real").env("BENCH_RECORD", self.folder.join("usage.json"));
        // With one cache, the crates would take each other's results.
        cargo.env("NVCC_BUILD_CACHE", "off");
        if apart {
            // Each script starts in its own package.
            cargo.env("NVCC_BUILD_MEMORY_DIR", "memory");
        }

        let (built, peak) = cgroup.sampling(|| cargo.output());
        let mut finished = 0;
        for line in String::from_utf8(built?.stdout)?.lines() {
            let message: serde_json::Value = serde_json::from_str(line)?;
            let is_a_crate = CRATES.iter().any(|name| message["target"]["name"] == *name);
            finished += usize::from(is_a_crate && message["fresh"] == false);
        }
        Ok(Outcome { finished, killed: cgroup.kills()?, peak })
    }

    fn cargo(&self, mut command: Command, subcommand: &str) -> Command {
        command.args([subcommand, "--profile", &name_of(self.bench.profile)]);
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", &self.target);
        command
    }
}

fn own_cgroup() -> Result<PathBuf> {
    let memberships = fs::read_to_string("/proc/self/cgroup")?;
    let below = |mount: &str, mark: &str| {
        let group = memberships.lines().find_map(|line| Some(line.split_once(mark)?.1))?;
        Some(Path::new(mount).join(group))
    };
    let v1 = below("/sys/fs/cgroup/memory", ":memory:/");
    v1.or_else(|| below("/sys/fs/cgroup", "0::/")).context("this process is in no cgroup")
}

/// A cgroup of our own, which is removed when this is dropped.
struct Cgroup {
    folder: PathBuf,
    is_v1: bool,
}

impl Cgroup {
    fn create(parent: &Path, cap: Option<u64>) -> Result<Self> {
        let folder = parent.join(format!("nvcc-build-bench-{}", std::process::id()));
        let help = "run as root, or name with --cgroup one that hands its memory controller down";
        let failed = || format!("cannot make a cgroup in {}: {help}", parent.display());
        fs::create_dir(&folder).with_context(failed)?;
        let cgroup = Self { is_v1: folder.join("memory.limit_in_bytes").exists(), folder };
        let (limit, swap) = if cgroup.is_v1 {
            ("memory.limit_in_bytes", "memory.swappiness")
        } else {
            ("memory.max", "memory.swap.max")
        };
        fs::write(cgroup.folder.join(swap), "0").with_context(failed)?;
        if let Some(cap) = cap {
            fs::write(cgroup.folder.join(limit), cap.to_string()).with_context(failed)?;
        }
        Ok(cgroup)
    }

    fn row(&self, file: &str, name: &str) -> Result<u64> {
        let table = fs::read_to_string(self.folder.join(file))?;
        let value = table.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value.with_context(|| format!("{file} has no {name}"))?.parse()?)
    }

    fn kills(&self) -> Result<u64> {
        self.row(if self.is_v1 { "memory.oom_control" } else { "memory.events" }, "oom_kill")
    }

    fn sampling<T>(&self, work: impl FnOnce() -> T) -> (T, u64) {
        let (running, ended) = mpsc::channel::<()>();
        let name = if self.is_v1 { "rss" } else { "anon" };
        std::thread::scope(|scope| {
            let sampler = scope.spawn(move || {
                let mut peak = 0;
                while ended.recv_timeout(Duration::from_millis(20))
                    == Err(RecvTimeoutError::Timeout)
                {
                    peak = peak.max(self.row("memory.stat", name).unwrap_or(0));
                }
                peak
            });
            let result = work();
            drop(running);
            (result, sampler.join().expect("the sampler does not panic"))
        })
    }
}

impl Drop for Cgroup {
    /// The compilers of a failed build may run on for a while.
    fn drop(&mut self) {
        for _ in 0..600 {
            if fs::remove_dir(&self.folder).is_ok() {
                return;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        eprintln!("warning: {} is still in use, and was left", self.folder.display());
    }
}
