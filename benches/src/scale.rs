//! Rebuilds a crate of 100 small files, and one of 1,000, with all of them in the cache.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::corpus::Corpus;
use crate::page::figure;
use crate::project::{Built, Project};
use crate::report;
use crate::results::median;
use crate::small_files::Language;
use crate::tool::Tool;
use crate::workbench::{Workbench, remove};

const REPETITIONS: usize = 3;
/// It outlives the run, since filling it takes far longer than the measurement.
const CACHE: &str = "scale";

fn fill_cache<'a>(bench: &'a Workbench, corpus: Corpus, language: Language) -> Result<Project<'a>> {
    let project = Project::create(bench, Tool::NvccBuild)?;
    project.add("many-files.rs", "build.rs")?;
    write_sources(&project, language, corpus.scale()[1])?;
    rebuild(&project, corpus)?;
    Ok(project)
}

pub fn run(bench: &Workbench, corpus: Corpus, language: Language) -> Result<()> {
    let project = fill_cache(bench, corpus, language)?;
    println!("{}. The files: {}.\n", bench.describe()?, language.label());
    println!(
        "| Files | `cargo build`, s | Build script, s | Build script, MB |\n|---|---|---|---|"
    );
    for files in corpus.scale() {
        write_sources(&project, language, files)?;
        let mut rounds = Vec::new();
        for _ in 0..REPETITIONS {
            let Built { usage, script, out_dir } = rebuild(&project, corpus)?;
            let cached = report::read(&out_dir)?.iter().filter(|file| !file.was_compiled()).count();
            ensure!(cached == files, "only {cached} of {files} files came from the cache");
            let script = script.context("the build script did not run")?;
            rounds.push([usage.wall, script.wall, script.peak_bytes as f64 / 1e6]);
        }
        let medians = (0..3).filter_map(|column| median(rounds.iter().map(|round| round[column])));
        println!("| {files} | {} |", medians.map(figure).collect::<Vec<_>>().join(" | "));
    }
    Ok(())
}

fn write_sources(project: &Project, language: Language, count: usize) -> Result<()> {
    let folder = project.kernels().join("many");
    remove(&project.kernels())?;
    fs::create_dir_all(&folder)?;
    let mut sources = (0..count).map(|index| language.source(index));
    Ok(sources.try_for_each(|(name, text)| fs::write(folder.join(name), text))?)
}

fn rebuild(project: &Project, corpus: Corpus) -> Result<Built> {
    project.clean()?;
    project.build(&mut project.build_command(&corpus.archs()[..1], CACHE), None)
}
