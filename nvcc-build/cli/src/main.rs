//! `cargo nvcc`: diagnoses CUDA builds with nvcc-build's own code.

mod archs;
mod builds;
mod cache;
mod cargo_messages;
mod check;
mod commands;
mod compile_commands;
mod coverage;
mod doctor;
mod explain;
mod fetch;
mod inspect;
mod kernels;
mod launch;
mod pack;
mod reader;
mod share;
mod show;
mod text;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use text::{BAD, paint};

const EXAMPLES: &str = "\
Examples:
  cargo nvcc doctor                         Can this machine build CUDA, and with what?
  cargo nvcc inspect target/release/app     Which GPUs can run this program?
  cargo nvcc explain                        Why did the last build compile anything?
  cargo nvcc check                          Do the kernels compile, after my edit?
  NVCC_BUILD_PROGRESS=1 cargo build         Watch a build's files being compiled

Exit status: 0 on success, 1 if a check failed, 2 if the command could not be carried out.";

/// Diagnoses CUDA builds that use nvcc-build
#[derive(Parser)]
#[command(bin_name = "cargo nvcc", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    json: bool,
    /// When to use colour [default: CARGO_TERM_COLOR, or auto]
    #[arg(long, global = true, value_name = "WHEN")]
    color: Option<clap::ColorChoice>,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Args),
    Inspect(inspect::Args),
    Archs(archs::Args),
    Explain(explain::Args),
    Check(check::Args),
    Show(show::Args),
    CompileCommands(compile_commands::Args),
    Fetch(fetch::Args),
    Cache(cache::Args),
    Launch(launch::Args),
}

/// What a command found, for people and for scripts.
struct Answer {
    text: String,
    json: serde_json::Value,
    /// Why the check that was asked for failed.
    failure: Option<String>,
}

impl Answer {
    fn new(text: String, json: serde_json::Value) -> Self {
        Self { text, json, failure: None }
    }
}

fn main() -> ExitCode {
    // Cargo passes the subcommand's name first; a direct call does not.
    let words = std::env::args_os().enumerate();
    let words = words.filter(|(index, word)| *index != 1 || word != "nvcc");
    let cli = Cli::parse_from(words.map(|(_, word)| word));
    let of_cargo = || nvcc_build::internal::variable("CARGO_TERM_COLOR")?.parse().ok();
    match cli.color.or_else(of_cargo) {
        Some(clap::ColorChoice::Always) => anstream::ColorChoice::Always.write_global(),
        Some(clap::ColorChoice::Never) => anstream::ColorChoice::Never.write_global(),
        _ => {}
    }
    run(cli).unwrap_or_else(|error| {
        if error.is::<nvcc_build::Error>() {
            fail(&error.to_string(), 2)
        } else {
            fail(&format!("error: {error:#}"), 2)
        }
    })
}

fn fail(message: &str, status: u8) -> ExitCode {
    let message = message.replacen("error:", &paint(BAD, "error:"), 1);
    let _ = writeln!(anstream::stderr(), "{message}");
    ExitCode::from(status)
}

/// Cargo gives the `[env]` table of its configuration to build scripts, but not to subcommands.
fn adopt_cargos_variables() {
    let variables = match cargo_config2::Config::load() {
        Ok(config) => config.env,
        Err(cause) => {
            let cause = anyhow::Error::new(cause);
            let _ = writeln!(std::io::stderr(), "warning: cargo's [env] is ignored: {cause:#}");
            return;
        }
    };
    for (name, setting) in variables {
        let has_nul = setting.value.as_encoded_bytes().contains(&0);
        let is_valid = !(name.is_empty() || name.contains(['=', '\0']) || has_nul);
        if is_valid && (setting.force || std::env::var_os(&name).is_none()) {
            // SAFETY: no other thread has been started.
            unsafe { std::env::set_var(name, setting.value) };
        }
    }
}

fn run(cli: Cli) -> Result<ExitCode> {
    // A launcher's command has to see the variables that it would see without one.
    if !matches!(cli.command, Command::Launch(_)) {
        adopt_cargos_variables();
    }
    let answer = match cli.command {
        Command::Launch(args) => return launch::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Archs(args) => archs::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Check(args) => check::run(args),
        Command::Show(args) => show::run(args),
        Command::CompileCommands(args) => compile_commands::run(args),
        Command::Fetch(args) => fetch::run(args),
        Command::Cache(args) => cache::run(args),
    }?;
    let output = if cli.json { format!("{:#}", answer.json) } else { answer.text };
    match writeln!(anstream::stdout(), "{}", output.trim_end()) {
        // A reader that has seen enough does not change the verdict.
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(anyhow::Error::new(cause).context("cannot write the result"))
        }
        _ => Ok(answer.failure.map_or(ExitCode::SUCCESS, |why| fail(&format!("error: {why}"), 1))),
    }
}
