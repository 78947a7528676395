//! `cargo nvcc compile-commands`.

use crate::Answer;
use crate::builds::{Selection, Workspace, read_json};
use crate::text::count;
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const NAME: &str = "compile_commands.json";

/// Gather the last builds' compile_commands.json where clangd finds it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo build && cargo nvcc compile-commands
  cargo nvcc compile-commands target/release --output build/compile_commands.json")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The file to write. Its entries for other sources are kept [default: in the workspace's root]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Answer> {
    let builds = args.selection.latest()?;
    let output = match args.output {
        Some(output) => output,
        None => Workspace::current()?.workspace_root.join(NAME),
    };
    ensure!(
        !output.is_symlink(),
        "{} is a link to another tool's file\n  help: remove the link, or pass --output",
        output.display()
    );
    let mut ours = BTreeMap::new();
    for build in &builds {
        let entries = entries(&build.path.with_file_name(NAME))?;
        ours.extend(entries.into_iter().map(|entry| (source(&entry), entry)));
    }
    let mut all = if output.exists() { entries(&output)? } else { Vec::new() };
    all.retain(|entry| !ours.contains_key(&source(entry)));
    let sources = ours.len();
    all.extend(ours.into_values());

    replace(&output, &format!("{:#}\n", Value::from(all)))
        .with_context(|| format!("cannot write {}", output.display()))?;
    let text = format!("Wrote the commands of {} to {}", count(sources, "file"), output.display());
    Ok(Answer::new(text, json!({ "output": output.to_string_lossy(), "files": sources })))
}

/// The partial file gets a name that no file of the user's has, and an ordinary file's permissions.
fn replace(path: &Path, text: &str) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    partial.write_all(text.as_bytes())?;
    partial.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

fn entries(path: &Path) -> Result<Vec<Value>> {
    match read_json(path)? {
        Value::Array(entries) => Ok(entries),
        _ => bail!("{} is not a compilation database\n  help: pass --output", path.display()),
    }
}

fn source(entry: &Value) -> PathBuf {
    ["directory", "file"].iter().filter_map(|field| entry[field].as_str()).collect()
}
