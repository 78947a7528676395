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
            None => (open_file(cargo, &value), ""),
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

fn open_file(cargo: &Cargo, path: &str) -> Option<File> {
    let opened = File::options().append(true).create(true).open(path);
    if let Err(cause) = &opened {
        cargo.warn(format!(
            "NVCC_BUILD_PROGRESS has no effect: cannot write to {path}: {cause}; set it to 1, or \
             to a file in a folder that exists"
        ));
    }
    opened.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_written_is_named() {
        let folder = tempfile::tempdir().unwrap();
        for (name, warnings) in [("progress", 0), ("missing/progress", 1)] {
            let cargo = Cargo::from_pairs([("NVCC_BUILD_PROGRESS", folder.path().join(name))]);
            Progress::open(&cargo, "k");
            assert_eq!(cargo.warnings().iter().filter(|it| it.contains(name)).count(), warnings);
        }
    }
}
