//! One build, start to end: check the request, find the tools, compile, generate, link, tell cargo.

pub(crate) mod archs;
mod arguments;
mod checks;
#[cfg(feature = "cmake")]
mod cmake_project;
mod commands;
mod compiler;
mod downloads;
mod exclusion;
#[cfg(any(feature = "cli", feature = "cmake"))]
pub(crate) mod launch;
mod names;
mod optional_flags;
mod output;
mod path_maps;
mod prebuilt;
mod report;
mod request;
pub(crate) mod resolve;
mod rust;
mod search;
mod sources;
#[cfg(all(test, unix))]
mod tests;
pub(crate) mod toolkit;
mod unused;
mod workspace;

pub use output::Output;

use crate::base::Result;
use crate::generate::kernels;
use crate::link;
use crate::link::runtime::Runtime;
use crate::plan::{self, BuildContext, Product, Settings};
use crate::prebuilt::Made;
use compiler::Compiler;
use request::Request;
use rust::Rust;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    Library,
    Objects,
    /// Device code alone, embedded in Rust source.
    Images,
    /// A library that CMake compiles.
    #[cfg(feature = "cmake")]
    CMake,
}

pub(crate) fn run(settings: &Settings, name: &str, goal: Goal) -> Result<Output> {
    let settings = &settings.with_arch_flags();
    let request = Request::check(settings.cargo(), settings, name, goal)?;
    let for_shipping = prebuilt::settings_for_shipping(&request)?;
    let request = &Request { settings: for_shipping.as_ref().unwrap_or(settings), ..request };
    if let Some(output) = prebuilt::take(request)? {
        return output.announce(request);
    }
    let output = match goal {
        Goal::Library | Goal::Objects => objects(request, goal == Goal::Library),
        Goal::Images => images(request),
        #[cfg(feature = "cmake")]
        Goal::CMake => cmake_project::build(request),
    };
    output.map_err(|error| request.explain(error))?.announce(request)
}

// Each goal first does what can fail quickly, so that a missing library or a mistake in a header is
// reported before minutes of compiling.

/// With `makes_library`, the objects go into a library that cargo links.
fn objects(request: &Request, makes_library: bool) -> Result<Output> {
    let Request { cargo, settings, paths, .. } = request;
    let libraries = if makes_library { &settings.link_libs[..] } else { &[] };
    let Some(toolkit) = downloads::toolkit(request, libraries)? else {
        return skipped(request, Rust::of_skipped);
    };
    Compiler::run(request, toolkit, &|compiler| {
        let (context, sources) = (compiler.context, compiler.sources()?);
        prebuilt::admit(request, context, &sources)?;
        let mut rust = Rust::begin(request, context, &sources)?;
        let runtime = Runtime::resolve(context.for_host(), &context.config.tools.toolkit);
        // Without a library only a device link reads the others, so a missing one is no error.
        let runtime = if makes_library { runtime? } else { runtime.unwrap_or_default() };
        let added = sources::objects(settings, paths, cargo)?;

        let units = plan::units(context.config, context.options, &sources, Product::Object);
        let built = compiler.compile(&units)?;
        rust.add_objects(context, &built)?;
        let objects = link::objects(context, &built, &added, &runtime)?;
        let link = || link::library(context, &built, &objects, runtime);
        let linked = makes_library.then(link).transpose()?;
        let made = Made { sources: &sources, built: &built, images: &[], library: linked.as_ref() };
        finish(request, context, rust, made)?;
        let library = linked.map(|linked| linked.path);
        Ok(Output { objects: objects.files, library, ..Output::of(context, &built) })
    })
}

fn images(request: &Request) -> Result<Output> {
    let Some(toolkit) = downloads::toolkit(request, &[])? else {
        return skipped(request, Rust::of_skipped_images);
    };
    Compiler::run(request, toolkit, &|compiler| {
        let (context, sources) = (compiler.context, compiler.sources()?);
        prebuilt::admit(request, context, &sources)?;
        let mut rust = Rust::begin(request, context, &sources)?;

        let built = compiler.compile(&kernels::units(context, &sources)?)?;
        let images = rust.add_images(context, &sources, &built)?;
        let made = Made { sources: &sources, built: &built, images: &images, library: None };
        finish(request, context, rust, made)?;
        Ok(Output { images, ..Output::of(context, &built) })
    })
}

/// The crate still gets its Rust: that of a prebuilt folder, or what `make` can do with no toolkit.
fn skipped<'a>(request: &'a Request, make: fn(&'a Request) -> Result<Rust<'a>>) -> Result<Output> {
    if let Some(output) = prebuilt::take_rust(request)? {
        return Ok(output);
    }
    make(request)?.write(request)?;
    Ok(Output::skipped(request.settings))
}

fn finish(request: &Request, context: BuildContext, rust: Rust, made: Made) -> Result<()> {
    let (parts, headers) = rust.finish()?;
    prebuilt::keep(request, context, &made, &parts, &headers)?;
    request.reservation.finish(&request.cargo, parts)
}
