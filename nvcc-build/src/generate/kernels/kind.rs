//! Keeps the names and signatures of the cudarc wrappers from varying with the machine.

use super::Module;
use crate::base::{Cargo, Error, Result};
use crate::generate::error;
use crate::plan::{Settings, WrapperKind};

/// What can be judged before anything is compiled.
pub(super) fn check_features(settings: &Settings) -> Result<()> {
    if cfg!(feature = "bindgen") || !settings.cudarc_wrappers {
        return Ok(());
    }
    let has_filter = !settings.bindings.allow.is_empty() || !settings.bindings.block.is_empty();
    match settings.wrapper_kind {
        Some(WrapperKind::Source) => Err(missing_feature("`WrapperKind::Source`", "bindgen")
            .help("or use `WrapperKind::Ptx`, which needs no libclang")),
        Some(WrapperKind::Ptx) if has_filter => {
            Err(missing_feature("choosing wrappers with `allow` or `block`", "bindgen"))
        }
        _ => Ok(()),
    }
}

/// Refuses to give a fixed kind other names, and warns if the kind is not fixed.
pub(super) fn check_modules(cargo: &Cargo, settings: &Settings, modules: &[Module]) -> Result<()> {
    if !settings.cudarc_wrappers {
        return Ok(());
    }
    if settings.wrapper_kind.is_none() {
        let is_typed = modules.iter().any(|module| !module.typed.items.is_empty());
        let kind = if is_typed { WrapperKind::Source } else { WrapperKind::Ptx };
        cargo.warn(format!(
            "the cudarc wrappers change with the features of nvcc-build, which any crate can turn on, \
             and with whether libclang is installed; `cudarc_wrapper_kind(WrapperKind::{kind:?})` fixes them"
        ));
        return Ok(());
    }
    let mut kernels = modules.iter().flat_map(|module| &module.kernels);
    match kernels.find(|kernel| kernel.symbol.starts_with("_Z")) {
        Some(kernel) if !cfg!(feature = "demangle") => {
            Err(missing_feature(&format!("naming the wrapper of {}", kernel.symbol), "demangle")
                .help("or declare the kernel `extern \"C\"`"))
        }
        _ => Ok(()),
    }
}

fn missing_feature(what: &str, feature: &str) -> Error {
    error(format!("{what} needs the feature `{feature}` of nvcc-build"))
        .help(format!("add `features = [\"{feature}\"]` to nvcc-build in [build-dependencies]"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::kernels::listing::Kernel;

    #[test]
    fn a_fixed_kind_needs_demangling_for_cpp_names_only() {
        let wrapper_kind = Some(WrapperKind::Ptx);
        let settings = Settings { cudarc_wrappers: true, wrapper_kind, ..Settings::default() };
        for (symbol, is_named) in [("fill", true), ("_Z4fillv", cfg!(feature = "demangle"))] {
            let module =
                Module { kernels: vec![Kernel::new(symbol, Vec::new())], ..Module::default() };
            assert_eq!(check_modules(&Cargo::default(), &settings, &[module]).is_ok(), is_named);
        }
    }
}
