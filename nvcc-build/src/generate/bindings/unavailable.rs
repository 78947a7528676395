//! Stands in for `fresh` where the feature `bindgen` is off.

use super::request::Request;
use crate::base::Result;
use crate::generate::error;
use crate::plan::{BuildContext, Compiled, Source};
use std::path::PathBuf;

pub(super) enum Fresh {}

impl Fresh {
    pub(super) fn start(_: &Request) -> Result<Self> {
        Err(error("generating bindings needs the feature `bindgen` of nvcc-build")
            .help("add `features = [\"bindgen\"]` to nvcc-build in [build-dependencies]"))
    }

    pub(super) fn add_sources(&self, _: BuildContext, _: &[Source], _: &[Compiled]) -> Result<()> {
        match *self {}
    }

    #[cfg(feature = "cmake")]
    pub(super) fn add_project(&self, _: &Request, _: &crate::plan::Configured) -> Result<()> {
        match *self {}
    }

    pub(super) fn finish(self, _: &Request) -> Result<(String, Vec<PathBuf>)> {
        match self {}
    }
}
