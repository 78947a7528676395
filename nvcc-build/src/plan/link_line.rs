//! What another build system would link into a program.

use std::path::PathBuf;

/// What a link line asks for. Libraries are in order, and may be repeated.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct LinkLine {
    pub(crate) libraries: Vec<Entry>,
    pub(crate) search_dirs: Vec<PathBuf>,
    /// The host compiler's flags that bring libraries of their own, such as `-fopenmp`.
    pub(crate) host_flags: Vec<String>,
    /// The linker's options that mean the same at any place, in the compiler driver's spelling.
    pub(crate) options: Vec<String>,
    /// Whether a program that lacked those would link, and do something else.
    pub(crate) needs_its_options: bool,
    /// The symbols of `-u`, for which the linker searches the archives.
    pub(crate) undefined: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Entry {
    pub(crate) location: Location,
    pub(crate) state: LinkerState,
}

/// What the options before a library have asked of the linker.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LinkerState {
    pub(crate) whole_archive: bool,
    /// As after `-Bstatic`.
    pub(crate) only_archives: bool,
    /// Whether a shared library that nothing refers to is left out. `None` is the compiler's default.
    pub(crate) as_needed: Option<bool>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Location {
    File(PathBuf),
    /// Left to the linker's search, as in `-lm`.
    Name(String),
}
