//! The goal that has CMake compile a project, with CUDA or for the CPU alone.

use super::compiler::Compiler;
use super::request::Request;
use super::rust::Rust;
use super::{Output, downloads, launch, resolve, toolkit};
use crate::base::Result;
use crate::plan::{HostContext, HostTools};
use crate::{cmake, link};

pub(super) fn build(request: &Request) -> Result<Output> {
    // An optional build may lack a toolkit, and the project need not work without one.
    let project = &request.settings.cmake;
    let can_do_without = project.without_cuda || project.cuda_option.is_some();
    let output = match downloads::toolkit(request, &[])? {
        Some(toolkit) => Compiler::run(request, toolkit, &|compiler| with_cuda(request, compiler))?,
        None if can_do_without && !toolkit::is_skipped(&request.cargo)? => without_cuda(request)?,
        None => {
            Rust::of_project(request, None, None)?.write(request)?;
            Output::default()
        }
    };
    Ok(output)
}

fn with_cuda(request: &Request, compiler: &Compiler) -> Result<Output> {
    let context = compiler.context;
    let built = launch::in_script::build_project(context)?;
    request.warn(&built.warnings);
    link::project(context.for_host(), &built)?;
    Rust::of_project(request, Some(context), built.project.as_ref())?.write(request)?;
    let output = Output::of(context, &built);
    Ok(Output { library: built.library, project: built.project, ..output })
}

fn without_cuda(request: &Request) -> Result<Output> {
    let Request { cargo, settings, name, paths, .. } = request;
    let target = &settings.resolve_target(cargo);
    let chooser = resolve::host_chooser(cargo, settings, target, &paths.work)?;
    let (host, archiver) = (&chooser.choose_without_cuda()?, &chooser.archiver()?);
    host.parts.iter().for_each(|part| cargo.watch(part));
    let tools = HostTools { target, host, archiver };
    let context = HostContext { cargo, name, settings, paths, tools, cuda: None };

    let built = cmake::build(context, None)?;
    request.warn(&built.warnings);
    link::project(context, &built)?;
    Rust::of_project(request, None, built.project.as_ref())?.write(request)?;
    Ok(Output { library: built.library, project: built.project, ..Output::default() })
}
