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
pub(crate) use making::Made;
pub(crate) use manifest::{Manifest, Stored};
pub(crate) use settings::OPT_LEVEL;
pub(crate) use taking::Taken;

use crate::base::{Cargo, Paths};
use crate::cuda::{NvccArgs, Target};
use crate::plan::{Settings, Source};

/// One call of a script, with all that can be known of it with no tool at hand.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) settings: &'a Settings,
    pub(crate) name: &'a str,
    pub(crate) paths: &'a Paths,
    pub(crate) args: &'a NvccArgs,
    pub(crate) target: &'a Target,
    pub(crate) sources: &'a [Source],
    /// If not, it makes images.
    pub(crate) is_library: bool,
}
