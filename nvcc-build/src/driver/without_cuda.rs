//! Builds a CMake project for the CPU alone, with no toolkit.

use super::Output;
use crate::base::{Cargo, Paths, Result};
use crate::cuda::host;
use crate::plan::{HostContext, HostTools, Settings};
use crate::{cmake, link};

/// For a build that has no toolkit. `None` if it is to be skipped as a whole.
pub(super) fn build(
    cargo: &Cargo,
    settings: &Settings,
    paths: &Paths,
    name: &str,
) -> Result<Option<Output>> {
    // An optional build may lack a toolkit, and the project need not work without one.
    let can_do_without = settings.cmake.without_cuda || settings.cmake.cuda_option.is_some();
    if !can_do_without || super::resolve::is_skipped(cargo)? {
        return Ok(None);
    }
    let target = &settings.resolve_target(cargo);
    let request = host::Request {
        cargo,
        target,
        named: settings.named_compiler()?,
        allow_unsupported: false,
        archiver: settings.archiver.as_deref(),
        env: &settings.env,
        scratch: &paths.work,
    };
    let (host, archiver) = (&request.choose_without_cuda()?, &request.archiver()?);
    host.parts.iter().for_each(|part| cargo.watch(part));
    let tools = HostTools { target, host, archiver, cpp_library: &settings.cpp_library };
    let context = HostContext { cargo, name, settings, paths, tools, cuda: None };

    let built = cmake::build(context, None)?;
    cargo.warn(super::workspace::relocate(cargo, paths, &built.warnings));
    link::without_cuda(context, &built.link_line.unwrap_or_default())?;
    Ok(Some(Output { library: built.library, project: built.project, ..Output::default() }))
}
