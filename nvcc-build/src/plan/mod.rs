//! The values that the folders above hand each other. Nothing here starts a process.

mod built;
pub(crate) mod command;
mod config;
pub(crate) mod identity;
mod settings;
mod source;
mod unit;

pub(crate) use built::Compiled;

pub(crate) use config::{Config, INCLUDE_KEY, Toolchain, Wrapper, includes, metadata_key};
pub(crate) use settings::Settings;
pub use settings::{Cudart, Group, ImageKind};
pub(crate) use source::{Language, Source};
pub(crate) use unit::{Product, Unit, defines, own_parsing_args, units};
