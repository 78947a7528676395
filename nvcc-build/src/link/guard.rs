//! Makes it a link error when crates built by toolkits of different major versions meet.
//!
//! A program has one CUDA runtime, and the linker would silently give both crates the first that it
//! finds. So each library comes with an object that clashes with that of any other major version.

use super::commands::Guard;
use super::{commands, unless_made};
use crate::base::cargo::Cargo;
use crate::base::digest::Description;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::fs;
use crate::plan::Toolchain;
use std::path::Path;

pub(crate) fn emit(tools: &Toolchain, library: &str, folder: &Path, cargo: &Cargo) -> Result<()> {
    let Guard { name, source, text, archive, commands } = commands::guard(tools, library);
    let own = folder.with_file_name("guard");
    let recipe = Description::default().with("source", &text);
    let recipe = recipe.with_list("commands", commands.iter().map(ToString::to_string));
    unless_made(&own.join(&archive), &recipe, &own, || {
        fs::create_empty_dir(&own)?;
        fs::write(&own.join(source), text)?;
        commands.iter().try_for_each(|command| {
            command.clone().cwd(&own).ask().map(drop).map_err(|output| {
                let error = Error::new(ErrorKind::Link, format!("could not make {archive}"));
                error.tool_output(&output).note(format!("command: {command}"))
            })
        })
    })?;
    fs::link(&own.join(&archive), &folder.join(&archive))?;
    cargo.link_lib("static:+whole-archive", &name);
    Ok(())
}
