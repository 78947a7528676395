//! Takes the comparison to a machine that has CUDA but no Rust and no network.
//!
//! A pack holds this program, the corpus and each tool's build script as cargo compiled it. There
//! the scripts are started as cargo would start them, so the times leave out cargo and rustc.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;

use crate::corpus::Corpus;
use crate::project::{Project, Tool};
use crate::workbench::{Profile, Workbench, output};

pub fn write(bench: &Workbench, corpus: Corpus, tools: &[Tool], pack: &Path) -> Result<()> {
    let programs = pack.join("bin");
    fs::create_dir_all(&programs)?;
    let copy_stripped = |from: &Path, name: &str| {
        output(Command::new("strip").arg(from).arg("-o").arg(programs.join(name)))
    };
    copy_stripped(&env::current_exe()?, "bench")?;
    fs::copy(bench.cuobjdump().get_program(), programs.join("cuobjdump"))?;
    for &tool in tools {
        copy_stripped(&Project::create(bench, tool)?.compile_script()?, &script_name(tool))?;
    }
    corpus.copy_to(bench, &pack.join(crate::name_of(corpus)))
}

fn script_name(tool: Tool) -> String {
    format!("{}-script", tool.name())
}

/// The tool's script, with the variables that cargo would give it.
pub fn script(bench: &Workbench, tool: Tool, package: &Path, out_dir: &Path) -> Command {
    let triple = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let (profile, level, debug) = match bench.profile {
        Profile::Dev => ("debug", "0", "true"),
        Profile::Release => ("release", "3", "false"),
    };
    let mut command = bench.command(&script_name(tool));
    command
        .current_dir(package)
        .envs([("CARGO_MANIFEST_DIR", package), ("OUT_DIR", out_dir)])
        .envs([("TARGET", &triple), ("HOST", &triple), ("NUM_JOBS", &bench.jobs.to_string())])
        .envs([("PROFILE", profile), ("OPT_LEVEL", level), ("DEBUG", debug)])
        .envs([("CARGO_PKG_NAME", "kernels"), ("CARGO_PKG_VERSION", "0.0.0")])
        .envs([("CARGO_CFG_TARGET_ARCH", env::consts::ARCH), ("CARGO_CFG_TARGET_OS", "linux")])
        .envs([("CARGO_CFG_TARGET_ENV", "gnu"), ("CARGO_CFG_TARGET_VENDOR", "unknown")])
        .env("CARGO_CFG_TARGET_ABI", "");
    bench.jobserver.configure(&mut command);
    command
}
