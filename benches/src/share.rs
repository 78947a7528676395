//! Builds on a "new machine": another checkout, another toolkit folder and an empty cache.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;

use crate::corpus::{Corpus, Edited};
use crate::measure::measure;
use crate::page::figure;
use crate::project::Project;
use crate::scenario::Scenario;
use crate::tool::Tool;
use crate::workbench::{Workbench, remove};
use crate::{images, report};

const FIRST_CACHE: &str = "first-machine";
const NEW_CACHE: &str = "new-machine";

#[derive(Args)]
pub struct Options {
    /// A g++ of another version, such as g++-11 [default: that row is left out]
    #[arg(long, value_name = "PROGRAM")]
    other_gcc: Option<String>,
}

/// How the new machine gets the first one's results.
#[derive(Clone, Copy, PartialEq)]
enum Shared {
    Pack,
    ReadOnlyCache,
    OtherGcc,
    KernelEdited,
}

impl Shared {
    fn label(self) -> &'static str {
        match self {
            Self::Pack => "a pack",
            Self::ReadOnlyCache => "a read-only cache",
            Self::OtherGcc => "a pack, another gcc",
            Self::KernelEdited => "a pack, one file's kernel edited",
        }
    }
}

pub fn run(bench: &Workbench, corpus: Corpus, options: &Options) -> Result<()> {
    // A machine without Rust has `cargo-nvcc` beside the benchmark.
    if bench.pack.is_none() {
        bench.install_cli()?;
    }
    let home = Project::create(bench, Tool::NvccBuild)?;
    corpus.copy_to(bench, &home.kernels())?;
    remove(&bench.cache(FIRST_CACHE))?;
    let command = |project: &Project, cache| {
        let mut command = project.build_command(corpus.archs(), cache);
        // The other corpora's files are too light to get a fingerprint by themselves.
        command.envs((corpus != Corpus::Heavy).then_some(("NVCC_BUILD_FINGERPRINT", "always")));
        command
    };
    let code_in = |out_dir: &Path| {
        let archive = out_dir.join("libkernels.a");
        images::fingerprint(bench, &archive, corpus.file_count(), corpus.archs())
    };
    let cold = home.build(&mut command(&home, FIRST_CACHE), None)?;
    let code = code_in(&cold.out_dir)?;
    let library = fs::read(cold.out_dir.join("libkernels.a"))?;
    let pack = bench.folder.join("kernels.pack");
    remove(&pack)?;
    let mut export = bench.command("cargo-nvcc");
    let export = measure(export.args(["cache", "export"]).arg(&pack).arg(&cold.out_dir), None)?.0;

    let toolkit = bench.folder.join("another-toolkit");
    remove(&toolkit)?;
    copy_toolkit(bench.toolkit(), &toolkit)?;
    let megabytes = figure(pack.metadata()?.len() as f64 / 1e6);
    println!("{}. The cold build takes {} s.", bench.describe()?, figure(cold.usage.wall));
    println!("Its pack has {megabytes} MB, and is written in {} s.\n", figure(export.wall));
    println!("| Given | Wall, s | Of it the import, s | Steps run |\n|---|---|---|---|");
    for way in [Shared::ReadOnlyCache, Shared::KernelEdited, Shared::OtherGcc, Shared::Pack] {
        if way == Shared::OtherGcc && options.other_gcc.is_none() {
            continue;
        }
        let project = home.checkout()?;
        remove(&bench.cache(NEW_CACHE))?;
        let mut build = command(&project, NEW_CACHE);
        build.env("CUDA_HOME", &toolkit);
        let mut import_seconds = 0.0;
        if way == Shared::ReadOnlyCache {
            build.env("NVCC_BUILD_CACHE_FROM", bench.cache(FIRST_CACHE));
        } else {
            let mut import = bench.command("cargo-nvcc");
            import.args(["cache", "import"]).arg(&pack);
            import.env("NVCC_BUILD_CACHE_DIR", bench.cache(NEW_CACHE));
            import_seconds = measure(&mut import, None)?.0.wall;
        }
        if way == Shared::OtherGcc {
            build.envs(options.other_gcc.iter().map(|gcc| ("CXX", gcc)));
        } else if way == Shared::KernelEdited {
            // The heavy corpus's usual edit is to a header of two files.
            let edited = corpus.edited();
            let template = if corpus == Corpus::Heavy { "afq/afq.cu" } else { edited.template };
            Scenario::KernelEdit.edit(&project.kernels(), &Edited { template, ..edited })?;
        }
        let built = project.build(&mut build, None)?;
        let is_same_code = code_in(&built.out_dir)? == code;
        ensure!(is_same_code != (way == Shared::KernelEdited), "{}: wrong code", way.label());
        if matches!(way, Shared::Pack | Shared::ReadOnlyCache) {
            let is_same = fs::read(built.out_dir.join("libkernels.a"))? == library;
            ensure!(is_same, "{}: the library differs", way.label());
        }
        let mut steps = Vec::new();
        for file in report::read(&built.out_dir)?.into_iter().filter(|file| file.was_compiled()) {
            steps.push(format!("{}: {}", file.source, file.steps_run().join(", ")));
        }
        let [total, import] = [import_seconds + built.usage.wall, import_seconds].map(figure);
        println!("| {} | {total} | {import} | {} |", way.label(), steps.join("; "));
    }
    Ok(())
}

/// Copies what a compile reads. The libraries are gigabytes, so their folders become symlinks.
fn copy_toolkit(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        let is_bulk = |start: &&str| name.to_string_lossy().starts_with(start);
        if path.is_symlink() {
            symlink(path.read_link()?, to.join(&name))?;
        } else if path.is_file() {
            fs::copy(&path, to.join(&name))?;
        } else if name == "lib" || ["lib64", "nsight", "extras", "compat"].iter().any(is_bulk) {
            symlink(&path, to.join(&name))?;
        } else {
            copy_toolkit(&path, &to.join(&name))?;
        }
    }
    Ok(())
}
