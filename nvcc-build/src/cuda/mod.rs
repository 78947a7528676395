//! Facts about NVIDIA's tools and the host compilers that they drive.

pub(crate) mod arch;
pub(crate) mod args;
pub(crate) mod depfile;
pub(crate) mod diagnostics;
pub(crate) mod dialect;
pub(crate) mod host;
pub(crate) mod shell;
pub(crate) mod target;
pub(crate) mod toolkit;
