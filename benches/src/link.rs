//! Builds the corpus into a Rust program that calls one of its launchers, and runs it.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::contender::Contender;
use crate::corpus::Corpus;
use crate::images;
use crate::project::Project;
use crate::tool::Tool;
use crate::workbench::{Workbench, output, remove};

pub fn run(bench: &Workbench, corpus: Corpus) -> Result<()> {
    let project = Project::create(bench, Tool::NvccBuild)?;
    corpus.copy_to(bench, &project.kernels())?;
    remove(&project.folder.join("src/lib.rs"))?;
    project.add("launcher.rs", "src/main.rs")?;
    let built = project
        .build(&mut project.build_command(corpus.archs(), Contender::NvccBuild.cache()), None)?;
    let archive = built.out_dir.join("libkernels.a");
    let code = images::fingerprint(bench, &archive, corpus.file_count(), corpus.archs())?;
    eprintln!("the library has {} files for {:?}: {code}", corpus.file_count(), corpus.archs());

    let program = project.folder.join("target/release/kernels");
    let code = images::fingerprint(bench, &program, 1, corpus.archs())?;
    eprintln!("the program has the launcher's file: {code}");

    // The launch has an empty grid, so the runtime refuses it with or without a GPU.
    let status = output(&mut Command::new(program))?;
    ensure!(status.starts_with("cudaError"), "the launch did not reach the runtime: {status}");
    println!("The launch reached the runtime, which answered {}.", status.trim());
    Ok(())
}
