//! Makes it a link error when crates built by toolkits of different major versions meet.
//!
//! A program has one CUDA runtime, and the linker would silently give both crates the first that it
//! finds. So each library comes with an object that clashes with that of any other major version.

use super::commands::Guard;
use super::{commands, unless_made};
use crate::base::{Description, ErrorKind, Result, fs};
use crate::engine::{Step, Task};
use crate::plan::BuildContext;
use std::path::Path;

pub(super) fn emit(context: BuildContext, task: &Task, folder: &Path) -> Result<()> {
    let BuildContext { cargo, config, .. } = context;
    let Guard { name, source, text, archive, commands } =
        commands::guard(&config.tools, context.archiver, &config.name);
    let own = folder.with_file_name("guard");
    let description = Description::default().with("source", &text);
    let description = description.with_list("commands", commands.iter().map(ToString::to_string));
    unless_made(context, task, &own.join(&archive), description, |lane| {
        fs::create_empty_dir(&own)?;
        fs::write(&own.join(&source), &text)?;
        for command in commands.clone() {
            task.execute(lane, &Step::light("guard", 0.0), ErrorKind::Link, &command.cwd(&own))?;
        }
        Ok(())
    })?;
    fs::link(&own.join(&archive), &folder.join(&archive))?;
    cargo.link_lib("static:+whole-archive", &name);
    Ok(())
}
