//! Refuses wrappers whose names or signatures would vary with the features of nvcc-build.

use super::listing::Kernel;
use crate::base::{Error, Result};
use crate::generate::error;
use crate::plan::{Settings, WrapperKind};

/// What can be judged before anything is compiled.
pub(super) fn check_settings(settings: &Settings) -> Result<()> {
    let has_filter = !settings.bindings.allow.is_empty() || !settings.bindings.block.is_empty();
    match settings.wrapper_kind {
        _ if cfg!(feature = "bindgen") => Ok(()),
        Some(WrapperKind::Source) => Err(missing_feature("`WrapperKind::Source`", "bindgen")
            .help("or use `WrapperKind::Ptx`, which needs no libclang")),
        Some(WrapperKind::Ptx) if has_filter => {
            Err(missing_feature("choosing wrappers with `allow` or `block`", "bindgen"))
        }
        _ => Ok(()),
    }
}

pub(super) fn check_name(Kernel { symbol, .. }: &Kernel) -> Result<()> {
    if symbol.starts_with("_Z") && !cfg!(feature = "demangle") {
        return Err(missing_feature(&format!("naming the wrapper of {symbol}"), "demangle")
            .help("or declare the kernel `extern \"C\"`"));
    }
    Ok(())
}

fn missing_feature(what: &str, feature: &str) -> Error {
    error(format!("{what} needs the feature `{feature}` of nvcc-build"))
        .help(format!("add `features = [\"{feature}\"]` to nvcc-build in [build-dependencies]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cpp_names_need_demangling() {
        for (symbol, is_named) in [("fill", true), ("_Z4fillv", cfg!(feature = "demangle"))] {
            assert_eq!(check_name(&Kernel::new(symbol, Vec::new())).is_ok(), is_named);
        }
    }
}
