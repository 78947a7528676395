//! Gets a toolkit and what a build needs beside it, before anything is compiled.

use super::request::Request;
use crate::base::{Error, Result};
use crate::cuda::Toolkit;
use crate::cuda::toolkit::Package;
use crate::plan::Dependency;
use crate::{fetch, link};

/// The toolkit, with these libraries. `None` if the build is skipped, or is optional and has to go
/// without CUDA.
pub(super) fn toolkit(request: &Request, libraries: &[String]) -> Result<Option<Toolkit>> {
    let Request { cargo, settings, .. } = request;
    Dependency::check_all(&settings.dependencies)?;
    for name in &settings.library_headers {
        package_of_headers(name)?;
    }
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
        // The wheels hold no static forms of their libraries.
        let is_static = name.to_ascii_lowercase().ends_with("_static");
        let Some(package) = Package::of_library(name).filter(|_| !is_static) else { continue };
        if link::libraries::is_missing_part_of(toolkit, cargo, settings, name)? {
            fetch::libraries::provide(cargo, toolkit, &target, package)?;
            // It is found anew, so that its folders have the order that the next build will see.
            found = settings.find_toolkit(cargo)?;
        }
    }
    for name in &settings.library_headers {
        let Some(toolkit) = &found else { break };
        let package = package_of_headers(name)?;
        if !package.has_headers_in(toolkit.include_dirs()) {
            fetch::libraries::provide(cargo, toolkit, &target, package)?;
            found = settings.find_toolkit(cargo)?;
        }
    }
    Ok(found)
}

fn package_of_headers(name: &str) -> Result<&'static Package> {
    Package::named(name).ok_or_else(|| {
        let mut help = "use one of".to_owned();
        for package in Package::all().filter(|package| !package.has_headers_in(&[])) {
            help += &format!(" {}", package.short_name());
        }
        Error::invalid(format!("`library_headers({name:?})` names no library of NVIDIA's"))
            .help(help)
    })
}
