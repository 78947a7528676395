//! The one error type: what went wrong, why, and what to do.

use std::path::Path;
use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, variable, name or path is unusable.
    InvalidInput,
    /// No CUDA toolkit was found, and none was named.
    ToolkitNotFound,
    /// The toolkit that was named does not work, or lacks a part.
    Toolkit,
    /// A toolkit could not be downloaded.
    Fetch,
    /// No host compiler that the toolkit accepts is available.
    HostCompiler,
    /// The list of architectures is malformed, or the toolkit cannot build it.
    Architecture,
    /// CUDA does not exist for the target.
    UnsupportedTarget,
    /// A source did not compile.
    Compile,
    /// A compiler ran out of memory, even when it ran alone.
    OutOfMemory,
    /// Archiving or linking failed, or a library is missing.
    Link,
    /// Rust declarations could not be generated.
    Bindings,
    /// CMake is missing, too old, or failed.
    CMake,
    /// A file could not be read or written, or a program could not be started.
    Io,
}

/// A failed build. It prints like an error of rustc's: what, why, and what to do.
#[derive(Clone)]
pub struct Error(Box<Parts>);

#[derive(Clone)]
struct Parts {
    kind: ErrorKind,
    tool_output: String,
    message: String,
    notes: Vec<String>,
    help: Vec<String>,
}

impl Error {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What to do about it: each `help:` line of the report, without that word.
    pub fn hints(&self) -> &[String] {
        &self.0.help
    }

    /// What the compiler, the linker or another tool printed when it failed.
    pub fn compiler_output(&self) -> Option<&str> {
        Some(&*self.0.tool_output).filter(|output| !output.is_empty())
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            kind,
            tool_output: String::new(),
            message: message.into(),
            notes: Vec::new(),
            help: Vec::new(),
        }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// `action` completes "cannot ...", such as "read".
    pub(crate) fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        let message = format!("cannot {action} {}: {cause}", path.display());
        Self::new(ErrorKind::Io, message)
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    /// Adds the notes and the help of an earlier error.
    pub(crate) fn with_details_of(mut self, earlier: &Self) -> Self {
        self.0.notes.extend_from_slice(&earlier.0.notes);
        self.0.help.extend_from_slice(&earlier.0.help);
        self
    }

    /// What a compiler or linker printed. It is shown first, and whole.
    pub(crate) fn tool_output(mut self, output: &str) -> Self {
        self.0.tool_output = output.trim_end().to_owned();
        self
    }

    pub(crate) fn map_tool_output(mut self, rewrite: impl FnOnce(&str) -> String) -> Self {
        self.0.tool_output = rewrite(&self.0.tool_output);
        self
    }

    /// The first line of the report, without `error:`.
    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.tool_output.is_empty() {
            writeln!(f, "{}\n", self.0.tool_output)?;
        }
        write!(f, "error: {}", self.0.message)?;
        for note in &self.0.notes {
            write!(f, "\n  {note}")?;
        }
        for help in &self.0.help {
            write!(f, "\n  help: {help}")?;
        }
        Ok(())
    }
}

/// The same text as `Display`, since `unwrap` and `fn main() -> Result` print this one.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Error {}

/// The ending of every call that has a `try_` twin: one report, and exit status 1.
pub(crate) fn or_exit<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(1)
    })
}
