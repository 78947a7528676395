//! What `cargo nvcc` needs. It is no part of the API, and may change in any release.

#![allow(missing_docs)]

mod export;
mod import;
mod record;
mod store;
mod toolkits;
mod trial;

pub use crate::base::size::{parse_size, show_size};
pub use crate::cuda::messages::{Message, messages, path_for, relocate};
pub use crate::driver::launch::alone::{PACKAGE as LAUNCHED_PACKAGE, run as launch};
pub use crate::fetch::stored::Downloads;
pub use export::Export;
pub use import::Import;
pub use store::{Store, Usage, folder_size};
pub use toolkits::*;
pub use trial::{HostCompiler, build_program, host_compiler};

use crate::base::{Cargo, Error};
use std::path::PathBuf;

/// The first line of its report, without `error:`.
pub fn message(error: &Error) -> &str {
    error.message()
}

pub fn variable(name: &str) -> Option<String> {
    Cargo::of_process().peek(name)
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    Cargo::of_process().find_program(name)
}

/// nvcc hands the paths of temporary files to a shell.
pub fn plain_temp_dir() -> PathBuf {
    let folder = std::env::temp_dir();
    let is_plain = crate::base::os::IS_WINDOWS
        || folder.to_str().is_some_and(crate::base::text::is_plain_path);
    if is_plain { folder } else { "/tmp".into() }
}
