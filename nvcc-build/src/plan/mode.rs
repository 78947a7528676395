//! How much of nvcc's own result a build gives up for speed.

use super::{DeviceCode, Fingerprints, Mode, Toolchain};
use crate::base::collections::IntoVec;
use crate::base::{Cargo, Error, Result};
use crate::cuda::NvccArgs;

impl Mode {
    /// One that cannot apply gives `Exact`, and a warning.
    pub(crate) fn resolve(
        cargo: &Cargo,
        of_script: Self,
        code: DeviceCode,
        tools: &Toolchain,
    ) -> Result<Self> {
        let toolkit = tools.toolkit.version();
        let choices = [("exact", Self::Exact), ("split", Self::Split), ("draft", Self::Draft)];
        let mode = choose(cargo, "NVCC_BUILD_MODE", &choices)?.unwrap_or(of_script);
        let (major, minor) = match mode {
            Self::Exact => return Ok(mode),
            Self::Split => (12, 1),
            Self::Draft => (12, 9),
        };
        let obstacle = if !toolkit.at_least(major, minor) {
            format!("it needs CUDA {major}.{minor}, and this is {}", toolkit.release())
        } else if code.is_intermediate || code.is_debug {
            "it does not apply with `lto` or `device_debug`".to_owned()
        } else if mode == Self::Split && tools.archs.all().iter().any(|arch| arch.number() >= 100) {
            "for architectures from 100 on, the optimiser's threads give other code on each run; \
             `flag(\"--split-compile=0\")` accepts that"
                .to_owned()
        } else {
            return Ok(mode);
        };
        cargo.warn(format!(
            "the mode {mode:?} is not used, and the code is built exactly: {obstacle}"
        ));
        Ok(Self::Exact)
    }

    /// Any number of threads but 1 gives the same code, so the steps use as many as they have slots.
    pub(super) fn flag(self, args: &NvccArgs) -> Option<&'static str> {
        match self {
            Self::Split if !args.has("-split-compile") => Some("--split-compile=2"),
            Self::Draft if !args.has("-Ofc") => Some("--Ofast-compile=max"),
            _ => None,
        }
    }
}

impl Fingerprints {
    pub(crate) fn resolve(cargo: &Cargo) -> Result<Self> {
        let choices = [("auto", Self::Auto), ("always", Self::Always), ("off", Self::Off)];
        Ok(choose(cargo, "NVCC_BUILD_FINGERPRINT", &choices)?.unwrap_or(Self::Auto))
    }
}

fn choose<T: Copy>(cargo: &Cargo, variable: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(value) = cargo.get(variable)? else {
        return Ok(None);
    };
    let word = value.trim().trim_matches(['"', '\'']);
    match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
        Some((_, choice)) => Ok(Some(*choice)),
        None => {
            let names = choices.iter().map(|(name, _)| *name).into_vec();
            Err(Error::invalid(format!("{variable}={value:?} is not known"))
                .help(format!("use one of: {}", names.join(", "))))
        }
    }
}
