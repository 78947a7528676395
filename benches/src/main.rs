//! Measures nvcc-build beside its peers, and writes the figures into docs/benchmarks.md.

mod chart;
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
mod project;
mod report;
mod results;
mod scale;
mod sccache;
mod scenario;
mod share;
mod small_files;
mod targets;
mod tool;
mod workbench;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};

use crate::corpus::Corpus;
use crate::failures::Failures;
use crate::page::{PAGE, PUBLISHED};
use crate::project::Project;
use crate::results::Store;
use crate::small_files::Language;
use crate::tool::Tool;
use crate::workbench::{Profile, Workbench, name_of, repository};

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
    /// The language of the 1,000 small files
    #[arg(long, global = true, value_name = "LANGUAGE", default_value = "c")]
    small_files: Language,
}

#[derive(Subcommand)]
enum Task {
    /// Download the corpus, compile all build dependencies, and fill the cache for `scale`
    Setup,
    /// Run `compare`, `link` and `scale`
    All(compare::Selection),
    /// Take nvcc-build and its peers through the scenarios
    Compare(compare::Selection),
    /// Print the CPU time of compiling nvcc-build's own crates, beside cudaforge's and cc's
    CompileTime(compile_time::Options),
    /// Link a launcher of the corpus into a Rust program, and run it
    Link,
    /// Time 100 against 1,000 small files, all cached
    Scale,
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
    /// Write the tables and the chart from the saved results
    Render,
}

fn main() -> Result<()> {
    let Arguments { task, corpus, options, small_files } = Arguments::parse();
    let bench = Workbench::open(options)?;
    if matches!(task, Task::Render) {
        return render();
    }
    let can_be_packed = matches!(task, Task::Compare(_) | Task::Share(_));
    ensure!(bench.pack.is_none() || can_be_packed, "--packed is for `compare` and `share`");
    if let Task::CompileTime(options) = &task {
        return compile_time::run(&bench, options);
    }
    bench.install_toolkit()?;
    if matches!(task, Task::Setup) {
        return set_up(&bench, corpus, small_files);
    }
    if let Task::MemoryCap(options) = &task {
        return memory_cap::run(&bench, corpus, options);
    }
    if let Task::Pack { folder, who } = &task {
        let mut tools: Vec<_> = who.contenders(corpus).iter().map(|it| it.tool()).collect();
        tools.dedup();
        return pack::write(&bench, corpus, &tools, folder);
    }

    let published = PUBLISHED.iter().find(|it| (it.0, it.1) == (corpus, bench.profile));
    let published = published.filter(|_| bench.pack.is_none());
    let unpublished = format!("{}-{}.json", name_of(corpus), name_of(bench.profile));
    let results = published.map_or(bench.folder.join(unpublished), |it| repository().join(it.2));
    let mut store = Store::open(results.clone())?;
    let mut failures = Failures::default();
    if let Task::All(selection) | Task::Compare(selection) = &task {
        compare::run(&bench, corpus, selection, &mut store, &mut failures)?;
    }
    if matches!(task, Task::All(_) | Task::Link) {
        store.results.launcher_status = failures.survive("link", link::run(&bench, corpus));
        store.save()?;
    }
    if matches!(task, Task::All(_) | Task::Scale) {
        let samples = failures.survive("scale", scale::run(&bench, corpus, small_files));
        store.results.scale = samples.unwrap_or_default();
        store.save()?;
    }
    if let Task::Share(options) = &task {
        store.results.sharing = Some(share::run(&bench, corpus, options)?);
        store.save()?;
        if corpus != Corpus::Heavy {
            println!("{}", page::sharing(&store.results).unwrap_or_default());
        }
    }
    for (name, section) in page::sections(&store.results, corpus, bench.profile) {
        println!("\n{name}:\n\n{section}");
    }
    println!("\nThe samples are in {}", results.display());
    if published.is_some() {
        render()?;
    }
    failures.into_result()
}

fn set_up(bench: &Workbench, corpus: Corpus, small_files: Language) -> Result<()> {
    println!("{}", bench.describe()?);
    let mut failures = Failures::default();
    for tool in [Tool::NvccBuild, Tool::Cc, Tool::Cudaforge, Tool::Cmake] {
        let project = Project::create(bench, tool);
        let ready = project.and_then(|project| corpus.copy_to(bench, &project.kernels()));
        failures.survive(&format!("{tool:?}"), ready);
    }
    failures.survive("scale", scale::fill_cache(bench, corpus, small_files));
    failures.into_result()
}

/// Writes the page and its chart from the saved results.
fn render() -> Result<()> {
    let page = repository().join(PAGE);
    let mut text = fs::read_to_string(&page).with_context(|| format!("reading {PAGE}"))?;
    for (corpus, profile, file) in PUBLISHED {
        let results = Store::open(repository().join(file))?.results;
        for (name, section) in page::sections(&results, corpus, profile) {
            text = page::fill(&text, name, &section)?;
        }
        if (corpus, profile) == (Corpus::Light, Profile::Release) && !results.samples.is_empty() {
            fs::write(page.with_extension("svg"), chart::render(&results))?;
        }
    }
    Ok(fs::write(page, text)?)
}
