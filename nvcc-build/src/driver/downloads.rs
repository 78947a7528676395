//! Gets a toolkit and what a build needs beside it, before anything is compiled.

use super::request::Request;
use crate::base::Result;
use crate::cuda::Toolkit;
use crate::plan::Dependency;
use crate::{fetch, link};

/// The toolkit, with these libraries. `None` if the build is skipped, or is optional and has to go
/// without CUDA.
pub(super) fn toolkit(request: &Request, libraries: &[String]) -> Result<Option<Toolkit>> {
    let Request { cargo, settings, .. } = request;
    Dependency::check_all(&settings.dependencies)?;
    let Some(toolkit) = settings.find_toolkit(cargo)? else {
        return Ok(None);
    };
    fetch_all(request, libraries, toolkit).or_else(|error| settings.go_without_cuda(cargo, error))
}

fn fetch_all(request: &Request, libraries: &[String], toolkit: Toolkit) -> Result<Option<Toolkit>> {
    let Request { cargo, settings, .. } = request;
    for dependency in &settings.dependencies {
        dependency.provide(cargo)?;
    }
    let target = settings.resolve_target(cargo);
    let mut names = Vec::new();
    for name in libraries {
        // cuSOLVER brings cuBLAS along, which then needs no download of its own.
        let is_first = name.eq_ignore_ascii_case("cusolver");
        names.insert(if is_first { 0 } else { names.len() }, name);
    }
    let mut found = Some(toolkit);
    for name in names {
        let Some(toolkit) = &found else { break };
        if link::libraries::is_missing_part_of(toolkit, cargo, settings, name)? {
            fetch::libraries::provide(cargo, toolkit, &target, name)?;
            // It is found anew, so that its folders have the order that the next build will see.
            found = settings.find_toolkit(cargo)?;
        }
    }
    Ok(found)
}
