//! What the user of a crate with a prebuilt folder waits for, and how large such a folder is.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::contender::Contender;
use crate::corpus::{self, Corpus};
use crate::images;
use crate::page::figure;
use crate::project::{Built, Project};
use crate::tool::Tool;
use crate::workbench::{Workbench, output, remove};

/// What `all-major` means to CUDA 13.0, less 75, for which marlin does not compile.
const MAJOR_ARCHS: [u32; 5] = [80, 90, 100, 110, 120];
/// It outlives the run, since filling it takes far longer than the measurement.
const AUTHORS_CACHE: &str = "prebuilt-author";
const USERS_CACHE: &str = "prebuilt-user";

#[derive(Args)]
pub struct Options {
    /// Who builds from source
    #[arg(short, long, value_delimiter = ',', default_value = "cc,cudaforge,cmake")]
    #[arg(num_args = 0..)]
    peers: Vec<Contender>,
    /// Use the folder that the last run wrote
    #[arg(long)]
    reuse: bool,
}

pub fn first_build(bench: &Workbench, corpus: Corpus, options: &Options) -> Result<()> {
    let ours = Project::create(bench, Tool::NvccBuild)?;
    ours.add("prebuilt.rs", "build.rs")?;
    corpus.copy_to(bench, &ours.kernels())?;
    if !options.reuse {
        let mut update = ours.build_command(&MAJOR_ARCHS, AUTHORS_CACHE);
        ours.build(update.env("NVCC_BUILD_PREBUILT", "update"), None)?;
    }
    println!("{}.\n", bench.describe()?);
    println!(
        "| First build | Wall, s | Of it the script, s | Device code, MB |\n|---|---|---|---|"
    );
    let row = |label: &str, built: Built| -> Result<String> {
        let archive = built.out_dir.join("libkernels.a");
        let script = built.script.context("the build script did not run")?;
        let megabytes = images::size(bench, &archive)? as f64 / 1e6;
        let cells = [built.usage.wall, script.wall, megabytes].map(figure);
        println!("| {label} | {} |", cells.join(" | "));
        images::fingerprint(bench, &archive, corpus.file_count(), &MAJOR_ARCHS)
    };

    ours.empty_target_folder()?;
    remove(&bench.cache(USERS_CACHE))?;
    let mut build = ours.build_command(&MAJOR_ARCHS, USERS_CACHE);
    // A build that looked for a toolkit would fail.
    build.env("CUDA_HOME", bench.folder.join("no-toolkit"));
    let code = row("nvcc-build, prebuilt", ours.build(&mut build, None)?)?;

    for peer in &options.peers {
        let project = Project::create(bench, peer.tool())?;
        corpus.copy_to(bench, &project.kernels())?;
        project.empty_target_folder()?;
        let mut build = project.build_command(&MAJOR_ARCHS, peer.cache());
        let built = project.build(build.envs(peer.variable(bench.jobs)), None)?;
        ensure!(row(peer.label(), built)? == code, "{} made other machine code", peer.label());
    }
    Ok(())
}

pub fn size_of_modules(bench: &Workbench) -> Result<()> {
    let project = Project::create(bench, Tool::NvccBuild)?;
    project.add("prebuilt-modules.rs", "build.rs")?;
    corpus::copy_device_only_files(bench, &project.kernels())?;
    let mut update = project.build_command(&[], AUTHORS_CACHE);
    update.env("CUDA_ARCHS", "all-major").env("NVCC_BUILD_PREBUILT", "update");
    output(&mut update)?;
    let bytes = size_below(&project.folder.join("prebuilt-modules"))?;
    println!("The folder has {} MB.", figure(bytes as f64 / 1e6));
    Ok(())
}

fn size_below(path: &Path) -> Result<u64> {
    if path.is_file() {
        return Ok(path.metadata()?.len());
    }
    fs::read_dir(path)?.map(|entry| size_below(&entry?.path())).sum()
}
