//! Measures nvcc-build beside its peers, and writes the figures into docs/benchmarks.md.

mod compare;
mod compile_time;
mod contender;
mod corpus;
mod failures;
mod images;
mod link;
mod measure;
mod memory_cap;
mod pack;
mod page;
mod prebuilt;
mod project;
mod report;
mod results;
mod scale;
mod sccache;
mod scenario;
mod share;
mod small_files;
mod tool;
mod workbench;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};

use crate::corpus::Corpus;
use crate::failures::Failures;
use crate::page::{PAGE, Published};
use crate::results::Store;
use crate::small_files::Language;
use crate::workbench::{Workbench, name_of, repository};

/// Measures nvcc-build beside its peers, and writes the figures into docs/benchmarks.md.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    task: Task,
    /// The kernels to build
    #[arg(long, global = true, default_value = "light")]
    corpus: Corpus,
    #[command(flatten)]
    options: workbench::Options,
}

#[derive(Subcommand)]
enum Task {
    /// Take nvcc-build and its peers through the scenarios
    Compare(compare::Selection),
    /// Print the CPU time of compiling nvcc-build's own crates, beside cudaforge's and cc's
    CompileTime(compile_time::Options),
    /// Link a launcher of the corpus into a Rust program, and run it
    Link,
    /// Time 100 against 1,000 small files, all cached
    Scale {
        #[arg(long, value_name = "LANGUAGE", default_value = "c")]
        small_files: Language,
    },
    /// Make a first build for all major GPUs from a prebuilt folder, beside the peers
    Prebuilt(prebuilt::Options),
    /// Print the size of a prebuilt folder of candle-kernels' device-only files
    PrebuiltSize,
    /// Build on a new machine, from a pack of results and from a read-only cache
    Share(share::Options),
    /// Build three crates at once, under a memory cap that fits one compiler
    MemoryCap(memory_cap::Options),
    /// Gather what `compare --packed` needs on a machine without Rust
    Pack {
        folder: PathBuf,
        #[command(flatten)]
        who: compare::Who,
    },
    /// Write the page's tables from the saved results
    Render,
}

fn main() -> Result<()> {
    let Arguments { task, corpus, options } = Arguments::parse();
    let bench = &Workbench::open(options)?;
    let can_be_packed = matches!(task, Task::Compare(_) | Task::Share(_));
    ensure!(bench.pack.is_none() || can_be_packed, "--packed is for `compare` and `share`");
    if !matches!(task, Task::Render | Task::CompileTime(_)) {
        bench.install_toolkit()?;
    }
    match task {
        Task::Compare(selection) => compare(bench, corpus, &selection),
        Task::CompileTime(options) => compile_time::run(bench, &options),
        Task::Link => link::run(bench, corpus),
        Task::Scale { small_files } => scale::run(bench, corpus, small_files),
        Task::Prebuilt(options) => prebuilt::first_build(bench, corpus, &options),
        Task::PrebuiltSize => prebuilt::size_of_modules(bench),
        Task::Share(options) => share::run(bench, corpus, &options),
        Task::MemoryCap(options) => memory_cap::run(bench, corpus, &options),
        Task::Pack { folder, who } => {
            let mut tools: Vec<_> = who.contenders(corpus).iter().map(|it| it.tool()).collect();
            tools.dedup();
            pack::write(bench, corpus, &tools, &folder)
        }
        Task::Render => write_page(),
    }
}

/// The results of a set-up that the page shows go into the repository.
fn compare(bench: &Workbench, corpus: Corpus, selection: &compare::Selection) -> Result<()> {
    let published = Published::find(corpus, bench.profile).filter(|_| bench.pack.is_none());
    let unpublished = format!("{}-{}.json", name_of(corpus), name_of(bench.profile));
    let results = published.map_or(bench.folder.join(unpublished), Published::results);
    let mut store = Store::open(results.clone())?;
    let mut failures = Failures::default();
    compare::run(bench, corpus, selection, &mut store, &mut failures)?;
    println!("{}\n\nThe samples are in {}", page::everything(&store.results), results.display());
    if published.is_some() {
        write_page()?;
    }
    failures.into_result()
}

fn write_page() -> Result<()> {
    Ok(fs::write(repository().join(PAGE), page::render()?)?)
}
