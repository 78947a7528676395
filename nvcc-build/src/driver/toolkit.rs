//! Which toolkit a build uses, if any.

use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::{Toolkit, download, toolkit};
use crate::plan::Settings;

impl Settings {
    /// `None` if no CUDA code is to be compiled.
    pub(crate) fn find_toolkit(&self, cargo: &Cargo) -> Result<Option<Toolkit>> {
        if is_skipped(cargo)? || self.cmake.without_cuda {
            return Ok(None);
        }
        let target = self.resolve_target(cargo);
        let find = |()| match &self.toolkit_dir {
            Some(folder) => toolkit::search::named_by_script(cargo, &target, folder),
            None => toolkit::search::find(cargo, &target, self.fetch),
        };
        let is_absence = |error: &Error| {
            matches!(error.kind(), ErrorKind::ToolkitNotFound | ErrorKind::UnsupportedTarget)
        };
        match target.check_has_cuda().and_then(find) {
            Err(error) if self.optional && is_absence(&error) => {
                cargo.warn(format!("building without CUDA: {}", error.message()));
                Ok(None)
            }
            found => self.unless_unavailable(cargo, found),
        }
    }

    /// `None` if the build is optional, and a download failed for a reason that may pass.
    pub(super) fn unless_unavailable<T>(
        &self,
        cargo: &Cargo,
        result: Result<T>,
    ) -> Result<Option<T>> {
        match result {
            Err(error) if self.optional && download::is_unavailable(&error) => {
                let when = download::try_again_later(cargo)?;
                cargo.warn(format!("building without CUDA: {}; {when}", error.message()));
                Ok(None)
            }
            found => found.map(Some),
        }
    }
}

/// Whether the user asks that nothing be compiled.
pub(super) fn is_skipped(cargo: &Cargo) -> Result<bool> {
    Ok(cargo.get("DOCS_RS")?.is_some() || cargo.switch("NVCC_BUILD_SKIP")? == Some(true))
}
