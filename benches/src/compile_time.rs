//! What a project pays in each new target folder: compiling a tool's own Rust crates.

use anyhow::{Context, Result};
use clap::Args;

use crate::measure::measure;
use crate::project::Project;
use crate::results::median;
use crate::tool::Tool;
use crate::workbench::{Workbench, output};

const TOOLS: [Tool; 3] = [Tool::NvccBuild, Tool::Cudaforge, Tool::Cc];

#[derive(Args)]
pub struct Options {
    /// How many rounds; the table shows medians
    #[arg(short, long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: u32,
}

/// CPU seconds, without those of compiling the build script that calls the tool.
struct Cost {
    tool: Tool,
    with_dependencies: f64,
    alone: f64,
}

pub fn run(bench: &Workbench, options: &Options) -> Result<()> {
    let mut costs = Vec::new();
    for _ in 0..options.repetitions {
        for tool in TOOLS {
            costs.push(cost_of(bench, tool)?);
        }
    }
    let median_of = |tool, seconds: fn(&Cost) -> f64| {
        median(costs.iter().filter(|cost| cost.tool == tool).map(seconds)).context("no round ran")
    };
    let of_cudaforge = median_of(Tool::Cudaforge, |cost| cost.with_dependencies)?;
    println!("{}. Rounds: {}.\n", bench.describe()?, options.repetitions);
    println!("| CPU time, s | With its dependencies | Ratio to cudaforge | The crate alone |");
    println!("|---|---|---|---|");
    for tool in TOOLS {
        let tree = median_of(tool, |cost| cost.with_dependencies)?;
        let alone = median_of(tool, |cost| cost.alone)?;
        println!("| {} | {tree:.1} | {:.2} | {alone:.1} |", tool.name(), tree / of_cudaforge);
    }
    Ok(())
}

fn cost_of(bench: &Workbench, tool: Tool) -> Result<Cost> {
    let project = Project::create(bench, tool)?;
    // The script is given no file for its record, and so builds no kernel.
    let build = || anyhow::Ok(measure(&mut project.cargo("build"), None)?.0.cpu);
    let script = build()?;
    output(project.cargo("clean").args(["--package", tool.name()]))?;
    let alone = build()? - script;
    project.empty_target_folder()?;
    Ok(Cost { tool, with_dependencies: build()? - script, alone })
}
