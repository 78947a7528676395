//! Gets a toolkit and what a build needs beside it, before anything is compiled.

use super::request::Request;
use crate::base::Result;
use crate::cuda::Toolkit;
use crate::cuda::dependency::Dependency;
use crate::link::libraries;

/// The toolkit, with these libraries. `None` if the build is skipped, or is optional and has to go
/// without CUDA.
pub(super) fn toolkit(request: &Request, libraries: &[String]) -> Result<Option<Toolkit>> {
    let Request { cargo, settings, .. } = request;
    Dependency::check_all(&settings.dependencies)?;
    let Some(toolkit) = settings.find_toolkit(cargo)? else {
        return Ok(None);
    };
    settings.unless_unavailable(cargo, fetch_all(request, libraries, toolkit))
}

fn fetch_all(request: &Request, libraries: &[String], mut toolkit: Toolkit) -> Result<Toolkit> {
    let Request { cargo, settings, .. } = request;
    for dependency in &settings.dependencies {
        dependency.provide(cargo)?;
    }
    libraries::fetch_missing(cargo, settings, libraries, &mut toolkit)?;
    Ok(toolkit)
}
