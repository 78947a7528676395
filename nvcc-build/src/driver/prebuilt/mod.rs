//! Where a prebuilt folder enters a build: in place of the compiles, or after them.

mod gpus;

use super::request::Request;
use super::{Goal, Output, report, sources, toolkit};
use crate::base::collections::Mapped;
use crate::base::{Error, Result};
use crate::fetch::download;
use crate::generate::file::Parts;
use crate::plan::{BuildContext, Call, Settings, Source};
use crate::prebuilt::{Action, Folder, Made, Manifest, OPT_LEVEL, Project, Stored, Taken};
use crate::{fetch, link};
use std::path::PathBuf;
use std::time::Instant;

/// The settings of a build that writes or checks a folder. Its results must not depend on the
/// profile, nor on this machine's GPUs.
pub(super) fn settings_for_shipping(request: &Request) -> Result<Option<Settings>> {
    let Some(folder) = being_made(request) else {
        return Ok(None);
    };
    let mut settings = request.settings.clone();
    settings.is_shipped = true;
    settings.opt_level.get_or_insert(OPT_LEVEL);
    settings.debug.get_or_insert(false);
    if folder.action == Action::Check {
        settings.recorded_archs = Some(folder.manifest(&request.cargo)?.archs);
    }
    Ok(Some(settings))
}

/// The whole build, if the folder can stand for it.
pub(super) fn take(request: &Request) -> Result<Option<Output>> {
    let Request { cargo, target, .. } = request;
    let Some(folder) = &request.prebuilt else {
        return Ok(None);
    };
    // MinGW has no CUDA, but its programs can hand an image to the driver.
    let loads_images =
        request.goal == Goal::Images && target.triple.starts_with("x86_64-pc-windows");
    if toolkit::is_skipped(cargo)? || target.check_has_cuda().is_err() && !loads_images {
        return take_rust(request);
    }
    if folder.action != Action::UseIfItFits {
        return Ok(None);
    }
    let started = Instant::now();
    match sources(request).and_then(|sources| try_folder(folder, call(request, &sources))) {
        Ok((manifest, taken)) => {
            report::write_prebuilt(request, folder, &manifest, started);
            put_in_place(request, manifest, taken).map(Some)
        }
        Err(misfit) => {
            request.misfit.get_or_init(|| misfit);
            Ok(None)
        }
    }
}

/// `Err` says why it does not fit. Cargo has been told nothing by then but what to watch.
fn try_folder(folder: &Folder, call: Call) -> Result<(Manifest, Taken)> {
    let project = &Project::new(call)?;
    let manifest = folder.current_manifest(project)?;
    gpus::check(call, &manifest)?;
    let url = call.settings.prebuilt_url.as_deref();
    let provide =
        |it: &Stored| fetch::prebuilt::provide(call.cargo, url, &it.name, it.size, it.digest);
    let taken = folder.take(project, &manifest, &provide)?;
    Ok((manifest, taken))
}

fn put_in_place(request: &Request, manifest: Manifest, taken: Taken) -> Result<Output> {
    let Request { cargo, settings, .. } = request;
    let objects = taken.images.mapped(|image| image.path.clone());
    let mut output = Output {
        version: Some(manifest.toolkit),
        objects,
        images: taken.images,
        ..Output::default()
    };
    if let Some((archive, runtime)) = &taken.library {
        let release = manifest.toolkit.release();
        output.library = Some(link::ready_made(call(request, &[]), archive, runtime, &release)?);
    }
    request.reservation.finish(cargo, taken.rust)?;
    let is_built = |name: &String| manifest.groups.contains_key(&Some(name.clone()));
    output.groups = settings.groups.mapped(|it| (it.name.clone(), is_built(&it.name)));
    manifest.groups.values().for_each(|archs| output.archs.merge(archs));
    Ok(Output { archs_by_group: manifest.groups, ..output })
}

/// A build with no code, if the folder has its Rust.
pub(super) fn take_rust(request: &Request) -> Result<Option<Output>> {
    let Some(folder) = &request.prebuilt else {
        return Ok(None);
    };
    if folder.action != Action::UseIfItFits {
        let message =
            format!("{folder} cannot be updated or checked by a build that compiles nothing");
        return Err(Error::invalid(message)
            .help("build with a toolkit, for a target that has CUDA, and without NVCC_BUILD_SKIP or DOCS_RS"));
    }
    if let Some((mut why, misfit)) = request.why_not_prebuilt().zip(request.misfit.get()) {
        if request.settings.prebuilt_url.is_some() && download::is_unavailable(misfit) {
            why += &format!("; {}", download::try_again_later(&request.cargo)?);
        }
        request.cargo.warn(why);
    }
    // A build that compiles nothing may lack its sources, as where they are in a git submodule.
    match folder.rust_without_code(call(request, &sources(request).unwrap_or_default())) {
        Ok(rust) => request.reservation.finish(&request.cargo, rust)?,
        Err(misfit) => {
            request.misfit.get_or_init(|| misfit);
            return Ok(None);
        }
    }
    Ok(Some(Output::skipped(request.settings)))
}

/// Refuses a build that is to write or check a folder, and could not.
pub(super) fn admit(request: &Request, context: BuildContext, sources: &[Source]) -> Result<()> {
    match being_made(request) {
        Some(folder) => folder.admit(call(request, sources), context),
        None => Ok(()),
    }
}

/// Writes or checks the folder, if that is asked for.
pub(super) fn keep(
    request: &Request,
    context: BuildContext,
    made: &Made,
    rust: &Parts,
    headers: &[PathBuf],
) -> Result<()> {
    match being_made(request) {
        Some(folder) => folder.keep(call(request, made.sources), context, made, rust, headers),
        None => Ok(()),
    }
}

fn being_made<'a>(request: &'a Request) -> Option<&'a Folder> {
    request.prebuilt.as_ref().filter(|folder| folder.action != Action::UseIfItFits)
}

fn sources(request: &Request) -> Result<Vec<Source>> {
    sources::collect(request.settings, &request.paths, &request.cargo)
}

fn call<'a>(request: &'a Request, sources: &'a [Source]) -> Call<'a> {
    let Request { cargo, settings, name, paths, args, target, goal, .. } = request;
    Call { cargo, settings, name, paths, args, target, sources, is_library: *goal == Goal::Library }
}
