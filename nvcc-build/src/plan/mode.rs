//! How much of nvcc's own result a build gives up for speed.

use super::{DeviceCode, Fingerprints, Group, Mode, Toolchain};
use crate::base::collections::SortedMap;
use crate::base::{Cargo, Error, Result};
use crate::cuda::NvccArgs;

/// Each part is a thread, and a copy of the file's text.
const MOST_PARTS: usize = 64;

impl Mode {
    /// One that cannot apply gives `Exact`, and a warning.
    pub(crate) fn resolve(
        cargo: &Cargo,
        of_script: Self,
        code: DeviceCode,
        tools: &Toolchain,
    ) -> Result<Self> {
        let toolkit = tools.toolkit.version();
        let mode = match cargo.word("NVCC_BUILD_MODE")?.as_deref() {
            None => of_script,
            Some("exact") => Self::Exact,
            Some("split") => Self::Split,
            Some("draft") => Self::Draft,
            Some(other) => return Err(unknown("NVCC_BUILD_MODE", other, "exact, split, draft")),
        };
        let obstacle = if mode == Self::Draft && !toolkit.at_least(12, 9) {
            format!("it needs CUDA 12.9, and this is {}", toolkit.release())
        } else if mode != Self::Exact && (code.is_intermediate || code.is_debug) {
            "it does not apply with `lto` or `device_debug`".to_owned()
        } else {
            return Ok(mode);
        };
        cargo.warn(format!(
            "the mode {mode:?} is not used, and the code is built exactly: {obstacle}"
        ));
        Ok(Self::Exact)
    }

    /// The same for each group that has its own.
    pub(crate) fn of_groups(
        cargo: &Cargo,
        groups: &[Group],
        code: DeviceCode,
        tools: &Toolchain,
    ) -> Result<SortedMap<String, Self>> {
        let mut modes = SortedMap::new();
        for group in groups {
            if let Some(mode) = group.mode {
                modes.insert(group.name.clone(), Self::resolve(cargo, mode, code, tools)?);
            }
        }
        Ok(modes)
    }

    pub(crate) fn forced_parts(cargo: &Cargo) -> Result<Option<usize>> {
        let Some(value) = cargo.word("NVCC_BUILD_PARTS")? else {
            return Ok(None);
        };
        match value.parse() {
            Ok(count @ 2..=MOST_PARTS) => Ok(Some(count)),
            _ => {
                Err(Error::invalid(format!("NVCC_BUILD_PARTS={value:?} is not a number of parts"))
                    .help(format!(
                        "use a number from 2 to {MOST_PARTS}, or unset it to split only heavy files"
                    )))
            }
        }
    }

    pub(super) fn flag(self, args: &NvccArgs) -> Option<&'static str> {
        (self == Self::Draft && !args.has("-Ofc")).then_some("--Ofast-compile=max")
    }
}

impl Fingerprints {
    pub(crate) fn resolve(cargo: &Cargo) -> Result<Self> {
        match cargo.word("NVCC_BUILD_FINGERPRINT")?.as_deref() {
            None | Some("auto") => Ok(Self::Auto),
            Some("always") => Ok(Self::Always),
            Some("off") => Ok(Self::Off),
            Some(other) => Err(unknown("NVCC_BUILD_FINGERPRINT", other, "auto, always, off")),
        }
    }
}

fn unknown(variable: &str, word: &str, choices: &str) -> Error {
    Error::invalid(format!("{variable}={word:?} is not known"))
        .help(format!("use one of: {choices}"))
}
