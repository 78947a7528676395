//! Takes the commands of another build tool through the engine.
//!
//! A command gives what nvcc would: the object, the depfile and the messages. One that is not fully
//! understood is handed on, which means that it runs as it was written.

#[cfg(feature = "cli")]
pub(crate) mod alone;
mod config;
mod depfile;
#[cfg(feature = "cmake")]
pub(super) mod in_script;
#[cfg(feature = "cmake")]
mod journal;

use super::{commands, report};
use crate::base::{Error, ErrorKind, Json, Result};
use crate::compile::UnitRecord;
use crate::compile::launched::Object;
use crate::cuda::args::Invocation;
use crate::plan::{Config, Context};

/// What `cargo nvcc` is told of one file: its entries in the report and in the list of commands.
struct Entries {
    report: Json,
    command: Json,
}

impl Entries {
    fn of(Context { cargo, config, .. }: Context, record: &UnitRecord) -> Self {
        Self {
            report: report::file(config, record),
            command: commands::file(cargo, config, &record.unit),
        }
    }
}

/// Writes the depfile. Returns what nvcc would have printed, or `None` if the command is handed on.
fn conclude(
    config: &Config,
    command: &Invocation,
    object: Result<Option<Object>>,
) -> Result<Option<String>> {
    let Some(Object { printed, reads }) = object? else {
        return Ok(None);
    };
    depfile::write(config, command, &reads)?;
    Ok(Some(printed))
}

/// The compiler's messages, if they explain the error. A lack of memory needs our own advice.
fn fault_in_source(error: &Error) -> Option<&str> {
    error.compiler_output().filter(|_| error.kind() != ErrorKind::OutOfMemory)
}
