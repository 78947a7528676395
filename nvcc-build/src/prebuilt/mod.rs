//! A folder of the package that holds the results of a build, ready made.
//!
//! Each call has three files there: a manifest, its Rust, and its Rust for a build with no code.
//! The compiled code of all calls lies in `code/`.

mod files;
mod folder;
mod inputs;
mod library;
mod making;
mod manifest;
mod settings;
mod taking;

pub(crate) use folder::{Action, Folder};
pub(crate) use inputs::Project;
pub(crate) use making::Made;
pub(crate) use manifest::{Manifest, Stored};
pub(crate) use settings::OPT_LEVEL;
pub(crate) use taking::Taken;
