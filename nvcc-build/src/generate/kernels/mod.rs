//! Rust source around device code: a module for each source, with its image and its kernels.

mod kind;
mod listing;
mod ptx;
mod render;
#[cfg(feature = "bindgen")]
mod signatures;
mod wrappers;

use crate::base::{Cargo, Error, ErrorKind, Result, fs};
use crate::generate::items::Declarations;
use crate::generate::names::Scope;
use crate::generate::{check_mapped_types, names};
use crate::plan;
use crate::plan::{BuildContext, Compiled, ImageKind, Language, Product, Settings, Source, Unit};
use listing::Kernel;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// One source.
#[derive(Default)]
struct Module {
    name: String,
    /// `None` if the source was not compiled.
    image: Option<PathBuf>,
    kernels: Vec<Kernel>,
    /// Those of `kernels` that get a wrapper.
    wrapped: Vec<bool>,
    /// What libclang read of their parameters.
    typed: Declarations,
}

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
    kind::check_features(settings)?;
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
    check_sources(sources)?;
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

fn check_sources(sources: &[Source]) -> Result<()> {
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
) -> Result<String> {
    check_sources(sources)?;
    if settings.cudarc_wrappers {
        cargo.warn("nothing is compiled, so no kernel has a cudarc wrapper; put their calls under `#[cfg(cuda_built)]`");
    }
    let names = module_names(settings, sources).into_iter();
    let modules: Vec<_> = names.map(|name| Module { name, ..Module::default() }).collect();
    Ok(render::file(settings, &modules))
}

/// The Rust source, and the images that it embeds.
pub(crate) fn modules(
    context: BuildContext,
    sources: &[Source],
    compiled: &[Compiled],
) -> Result<(String, Vec<Image>)> {
    let settings = &context.options.settings;
    let named: Vec<_> = sources.iter().zip(module_names(settings, sources)).collect();
    let results = context.engine.jobs.map(&named, |_lane, (source, name)| {
        let mut module = Module { name: name.clone(), ..Module::default() };
        let group = source.group.map(|index| &settings.groups[index].name);
        let is_its = |image: &&Compiled| {
            let unit = &image.unit;
            unit.source == source.path
                && unit.group.as_ref() == group
                && unit.variant == source.variant
        };
        let Some(image) = compiled.iter().find(is_its) else {
            return Ok((module, Vec::new()));
        };
        module.image = Some(image.path.clone());
        module.kernels = listing::of(image)?;
        module.wrapped = vec![settings.cudarc_wrappers; module.kernels.len()];
        #[cfg(feature = "bindgen")]
        let warnings = signatures::read(context, _lane, &image.unit, &mut module)?;
        #[cfg(not(feature = "bindgen"))]
        let warnings = Vec::<String>::new();
        Ok((module, warnings))
    })?;
    let (modules, warnings): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    warnings.into_iter().flatten().for_each(|warning| context.cargo.warn(warning));
    kind::check_modules(context.cargo, settings, &modules)?;
    let image = |(source, module): (&Source, &Module)| {
        let source = fs::real_path(source.path.as_ref()).ok()?;
        Some(Image { source, module: module.name.clone(), path: module.image.clone()? })
    };
    Ok((render::file(settings, &modules), sources.iter().zip(&modules).filter_map(image).collect()))
}

/// The stem of each file, with the values of its variant. Where that is not enough, its group or its folder comes before it.
fn module_names(settings: &Settings, sources: &[Source]) -> Vec<String> {
    let text =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let stems: Vec<_> = sources.iter().map(|source| source.variant.stem_of(&source.path)).collect();
    let mut uses = BTreeMap::<_, usize>::new();
    for stem in &stems {
        *uses.entry(names::identifier(stem)).or_default() += 1;
    }
    let mut scope = Scope::without(&render::TOP_LEVEL_NAMES);
    let name = |(source, stem): (&Source, &String)| {
        if uses[&names::identifier(stem)] == 1 {
            return scope.claim(stem);
        }
        let folder = text(Path::new(&source.path).parent().and_then(Path::file_name));
        let prefix = source.group.map_or(folder, |index| settings.groups[index].name.clone());
        scope.claim(&format!("{prefix} {stem}"))
    };
    sources.iter().zip(&stems).map(name).collect()
}
