//! Lines of progress for `NVCC_BUILD_PROGRESS`, since cargo hides what a build script prints.

use crate::base::cargo::parse_switch;
use crate::base::{Cargo, os};
use std::fs::File;
use std::io::Write;

pub(crate) struct Progress {
    sink: Option<File>,
    library: String,
    /// Clears cargo's own progress bar from the line.
    line_start: &'static str,
}

impl Progress {
    /// The variable is not watched: wanting to see a build is no reason to repeat it.
    pub(super) fn open(cargo: &Cargo, library: &str) -> Self {
        let terminal = if os::IS_WINDOWS { "CONOUT$" } else { "/dev/tty" };
        let value = cargo.peek("NVCC_BUILD_PROGRESS").unwrap_or("0".into());
        let (sink, line_start) = match parse_switch(&value) {
            Some(false) => (None, ""),
            Some(true) => (File::options().write(true).open(terminal).ok(), "\r\x1b[K"),
            None => (File::options().append(true).create(true).open(&value).ok(), ""),
        };
        Self { sink, library: library.to_owned(), line_start }
    }

    pub(crate) fn say(&self, text: std::fmt::Arguments) {
        if let Some(mut sink) = self.sink.as_ref() {
            // One write, so that the lines of concurrent builds do not mix.
            let line = format!("{}nvcc-build {}: {text}\n", self.line_start, self.library);
            let _ = sink.write_all(line.as_bytes());
        }
    }
}
