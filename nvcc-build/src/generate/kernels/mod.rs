//! Rust source around device code: a module for each source, with its image and its kernels.

mod features;
mod listing;
mod module;
mod ptx;
mod render;
#[cfg(feature = "bindgen")]
mod typed;
mod wrappers;
mod writes;

use crate::base::collections::{Gather, Mapped, SortedMap};
use crate::base::{Cargo, Error, ErrorKind, Result, fs};
use crate::engine::Lane;
use crate::generate::file::Modules;
use crate::generate::names::Scope;
use crate::generate::{check_mapped_types, left_out, names};
use crate::plan;
use crate::plan::{BuildContext, Compiled, ImageKind, Language, Product, Settings, Source, Unit};
use module::Module;
use std::path::{Path, PathBuf};

/// The device code of one source, or of one of its variants.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    /// The real path.
    pub(crate) source: PathBuf,
    pub(crate) module: String,
    pub(crate) path: PathBuf,
}

/// Refuses the settings that make no sense where nothing is linked.
pub(crate) fn check(settings: &Settings) -> Result<()> {
    check_mapped_types(settings)?;
    let refused = [
        (settings.links_device_code(), "`rdc` and `lto` need a device link"),
        (settings.bindings.launchers, "`bind_launchers` needs host code"),
    ];
    match refused.iter().find(|(is_set, _)| *is_set) {
        Some((_, why)) => {
            Err(Error::invalid(format!("{why}, which `compile_fatbins` does not make"))
                .help("use `compile`, or another `Build` for the fat binaries"))
        }
        None => Ok(()),
    }
}

pub(crate) fn units(context: BuildContext, sources: &[Source]) -> Result<Vec<Unit>> {
    let BuildContext { config, options, .. } = context;
    check_sources(&options.settings, sources)?;
    let kind = options.settings.image_kind;
    if kind == ImageKind::Cubin {
        let units = plan::units(config, options, sources, Product::Fatbin);
        if let Some(unit) = units.iter().find(|unit| unit.archs.sass().len() != 1) {
            let message = format!(
                "a cubin is for one real architecture, and {} is built for {}",
                unit.source, unit.archs
            );
            return Err(Error::new(ErrorKind::Architecture, message)
                .help("list one in CUDA_ARCHS, such as 90, or use `ImageKind::Fatbin`"));
        }
    }
    let product = match kind {
        ImageKind::Fatbin => Product::Fatbin,
        ImageKind::Ptx => Product::Ptx,
        ImageKind::Cubin => Product::Cubin,
    };
    Ok(plan::units(config, options, sources, product))
}

/// A build that takes its Rust from a prebuilt folder does not get here, and so needs no feature.
fn check_sources(settings: &Settings, sources: &[Source]) -> Result<()> {
    features::check_settings(settings)?;
    match sources.iter().find(|source| source.language != Language::Cuda) {
        Some(source) => {
            Err(Error::invalid(format!("{} has no device code for `compile_fatbins`", source.path))
                .help("give it only .cu files, and those of `cuda_file(..)`"))
        }
        None => Ok(()),
    }
}

/// For a build that is skipped.
pub(crate) fn empty_modules(
    cargo: &Cargo,
    settings: &Settings,
    sources: &[Source],
) -> Result<Modules> {
    check_sources(settings, sources)?;
    if settings.wrapper_kind.is_some() {
        cargo.warn(
            "nothing is compiled, so no kernel has a cudarc wrapper; put their calls under \
             `#[cfg(cuda_built)]`, which a dependent crate gets from `inherit_cfgs`",
        );
    }
    let names = module_names(settings, sources).into_iter();
    let modules = names.map(|name| Module { name, ..Module::default() }).into_vec();
    Ok(render::file(settings, modules, &[]))
}

/// The Rust source, and the images that it embeds.
pub(crate) fn modules(
    context: BuildContext,
    sources: &[Source],
    compiled: &[Compiled],
) -> Result<(Modules, Vec<Image>)> {
    let settings = &context.options.settings;
    let has_wrappers = settings.wrapper_kind.is_some();
    let unbuilt = if has_wrappers { left_out::units(context, sources)? } else { Vec::new() };
    let named = sources.iter().zip(module_names(settings, sources)).into_vec();
    let modules = context.engine.jobs.map(&named, |lane, (source, name)| {
        let group = source.group.map(|index| &settings.groups[index].name);
        let is_its = |unit: &&Unit| {
            unit.source == source.path
                && unit.group.as_ref() == group
                && unit.variant == source.variant
        };
        let empty = Module { name: name.clone(), ..Module::default() };
        if let Some(Compiled { unit, path, ptx }) = compiled.iter().find(|it| is_its(&&it.unit)) {
            return read(context, lane, unit, ptx, Module { image: Some(path.clone()), ..empty });
        }
        let Some(unit) = unbuilt.iter().find(is_its) else {
            return Ok(empty);
        };
        match left_out::compile(context, lane, unit, Product::Ptx) {
            Some(ptx) => read(context, lane, unit, &ptx, empty),
            None => Ok(empty),
        }
    })?;
    #[cfg(feature = "bindgen")]
    let (modules, types) = typed::apply(modules);
    #[cfg(not(feature = "bindgen"))]
    let types = Vec::new();
    let image = |(source, module): (&Source, &Module)| {
        let source = fs::real_path(source.path.as_ref()).ok()?;
        Some(Image { source, module: module.name.clone(), path: module.image.clone()? })
    };
    let images = sources.iter().zip(&modules).filter_map(image).into_vec();
    Ok((render::file(settings, modules, &types), images))
}

fn read(
    context: BuildContext,
    lane: &mut Lane,
    unit: &Unit,
    ptx: &[u8],
    module: Module,
) -> Result<Module> {
    let module = module.read(context, lane, unit, ptx);
    #[cfg(feature = "bindgen")]
    let module = typed::read(context, lane, unit, ptx, module?);
    module
}

/// The stem of each file, with the values of its variant. Where that is not enough, its group or its folder comes before it.
fn module_names(settings: &Settings, sources: &[Source]) -> Vec<String> {
    let text =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let stems = sources.mapped(|source| source.variant.stem_of(&source.path));
    let mut uses = SortedMap::<_, usize>::new();
    for stem in &stems {
        *uses.get_or_insert(names::identifier(stem), 0) += 1;
    }
    let mut scope = Scope::without(&render::TOP_LEVEL_NAMES);
    let name = |(source, stem): (&Source, &String)| {
        if uses.get(&names::identifier(stem)) == Some(&1) {
            return scope.claim(stem);
        }
        let folder = text(Path::new(&source.path).parent().and_then(Path::file_name));
        let prefix = source.group.map_or(folder, |index| settings.groups[index].name.clone());
        scope.claim(&format!("{prefix} {stem}"))
    };
    sources.iter().zip(&stems).map(name).into_vec()
}
