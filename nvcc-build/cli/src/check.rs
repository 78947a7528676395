//! `cargo nvcc check`.

use crate::builds::{Selection, Workspace};
use crate::commands::{Commands, File, unknown_file};
use crate::text::count;
use crate::{Answer, cargo_messages};
use anyhow::Result;
use nvcc_build::internal::{self, Message};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Report the errors in the last build's files, without making code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc check
  cargo nvcc check --file kernels/saxpy.cu
  cargo nvcc check --message-format json")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Only this source; may be repeated
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// How many files at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// With `json`, print cargo's messages, one a line, for an editor
    #[arg(long, value_name = "FORMAT", default_value = "human", conflicts_with = "json")]
    message_format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Human,
    Json,
}

pub fn run(args: Args) -> Result<Answer> {
    let workspace = Workspace::current().ok();
    let root = workspace.as_ref().and_then(|it| it.workspace_root.canonicalize().ok());
    let root = root.as_deref();
    let mut builds = args.selection.latest()?;
    // Like `cargo check`, it has nothing to say about dependencies unless it is asked.
    if args.selection.is_default() && args.file.is_empty() {
        let is_own = |directory: &Path| root.is_some_and(|root| directory.starts_with(root));
        if builds.iter().any(|build| is_own(&build.report.directory)) {
            builds.retain(|build| is_own(&build.report.directory));
        }
    }
    let builds = if args.file.is_empty() {
        builds.iter().map(Commands::of).collect::<Result<_>>()?
    } else {
        Commands::of_all(&builds)?
    };
    let files = select(&builds, &args.file)?;
    let jobs = args.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();

    let (mut text, mut listed, mut seen) = (String::new(), Vec::new(), BTreeSet::new());
    let mut failed = BTreeSet::new();
    for ((build, file), found) in files.iter().zip(check_all(&files, jobs)?) {
        for mut message in found {
            let source = internal::path_for(&build.directory.join(&file.source), root);
            failed.extend(message.is_error.then(|| source.display().to_string()));
            message.whole = internal::relocate(&message.whole, &build.directory, root);
            // Many sources include one header.
            if !seen.insert(message.whole.clone()) {
                continue;
            }
            let absolute = build.directory.join(&message.file);
            message.file = internal::path_for(&absolute, root);
            text += &match args.message_format {
                Format::Human => format!("{}\n\n", message.whole),
                Format::Json => {
                    let package = cargo_messages::package(workspace.as_ref(), &build.directory);
                    format!("{}\n", cargo_messages::diagnostic(&package, &message, &absolute))
                }
            };
            listed.push(to_json(&message));
        }
    }
    let errors = listed.iter().filter(|message| message["level"] == "error").count();
    let totals = format!("{}, {}", count(errors, "error"), count(listed.len() - errors, "warning"));
    text += &match args.message_format {
        Format::Human => format!("Checked {}: {totals}", count(files.len(), "file")),
        Format::Json => json!({ "reason": "build-finished", "success": errors == 0 }).to_string(),
    };
    let failure =
        (errors > 0).then(|| format!("could not compile {}", Vec::from_iter(failed).join(", ")));
    Ok(Answer { text, json: json!({ "files": files.len(), "messages": listed }), failure })
}

fn select<'a>(builds: &'a [Commands], names: &[PathBuf]) -> Result<Vec<(&'a Commands, &'a File)>> {
    let all = builds.iter().flat_map(|build| build.files.iter().map(move |file| (build, file)));
    for name in names {
        if !all.clone().any(|(build, file)| build.is_named(file, name)) {
            return Err(unknown_file(name));
        }
    }
    let is_wanted = |(build, file): &(&Commands, &File)| {
        names.is_empty() || names.iter().any(|name| build.is_named(file, name))
    };
    Ok(all.filter(is_wanted).collect())
}

/// Each file's messages, in the files' order.
fn check_all(files: &[(&Commands, &File)], jobs: usize) -> Result<Vec<Vec<Message>>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let taken = indices.map_while(|index| Some((index, files.get(index)?)));
        taken.map(|(index, (build, file))| (index, check(build, file))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(files.len())).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|it| it.join().expect("a check does not panic")).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, messages)| messages).collect()
}

fn check(build: &Commands, file: &File) -> Result<Vec<Message>> {
    let finished = build.run(file, &file.check)?;
    let mut messages = internal::messages(&finished.printed);
    // A failure that names no place, such as a refused flag, is marked on the source's first line.
    if !finished.succeeded && !messages.iter().any(|message| message.is_error) {
        let text = format!("the compiler failed: {}", finished.printed.trim());
        let whole = format!("{}:1: error: {text}", file.source);
        let file = file.source.clone().into();
        messages.push(Message { is_error: true, file, line: 1, column: None, text, whole });
    }
    Ok(messages)
}

fn to_json(message: &Message) -> Value {
    json!({
        "level": cargo_messages::level(message),
        "file": message.file.to_string_lossy(),
        "line": message.line,
        "column": message.column,
        "message": message.text,
        "rendered": message.whole,
    })
}
