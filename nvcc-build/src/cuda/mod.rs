//! Facts about NVIDIA's tools and the host compilers that they drive.

pub(crate) mod arch;
pub(crate) mod args;
pub(crate) mod depfile;
pub(crate) mod diagnostics;
pub(crate) mod dialect;
pub(crate) mod gpus;
mod headlines;
pub(crate) mod host;
pub(crate) mod markers;
pub(crate) mod messages;
pub(crate) mod shell;
pub(crate) mod target;
pub(crate) mod toolkit;

pub(crate) use arch::{Arch, ArchSpec, Archs, Supported, Unsupported};
pub(crate) use args::{NvccArgs, Origin, ParsingArg, Role};
pub(crate) use dialect::Dialect;
pub(crate) use host::{Family, Host};
pub(crate) use target::Target;
pub(crate) use toolkit::Toolkit;
