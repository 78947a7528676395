//! The releases of CUDA that can be fetched, each with the versions and hashes of its packages.

use crate::base::collections::Mapped;
use crate::base::{Error, Result};
use crate::cuda::toolkit::Package;

macro_rules! pin {
    ($version:literal) => {
        Pin {
            version: $version,
            toolkit: include_str!(concat!("pins/", $version, ".txt")),
            libraries: include_str!(concat!("pins/", $version, "-libraries.txt")),
        }
    };
}

/// The first is the default: PTX from it loads on every CUDA 13 driver. The second stands in for
/// it where the driver or the GPU is older. The rest ascend.
pub(crate) const PINS: [Pin; 7] = [
    pin!("13.0.2"),
    pin!("12.9.1"),
    pin!("13.1.1"),
    pin!("13.2.2"),
    pin!("13.3.1"),
    pin!("13.4.3"),
    pin!("13.5.0"),
];

#[derive(Clone, Copy)]
pub(crate) struct Pin {
    pub(crate) version: &'static str,
    /// Requirements for pip, from `scripts/pin-toolkit.sh`, or conda's packages, from
    /// `scripts/pin-conda-toolkit.sh`.
    pub(super) toolkit: &'static str,
    /// From `scripts/pin-libraries.sh`: a requirement a line, then `#` and the extras that want it.
    libraries: &'static str,
}

impl Pin {
    /// Takes `13.1.1` or `13.1`.
    pub(super) fn of(wanted: &str) -> Option<Self> {
        let start = format!("{}.", wanted.trim());
        PINS.into_iter().find(|pin| format!("{}.", pin.version).starts_with(&start))
    }

    /// `origin` names the value in the error.
    pub(crate) fn asked_for(origin: &str, wanted: &str) -> Result<Self> {
        Self::of(wanted).ok_or_else(|| {
            Error::invalid(format!(
                "{origin} asks for {:?}, which cannot be fetched",
                wanted.trim()
            ))
            .help(format!("use one of {}", PINS.mapped(|pin| pin.version).join(" ")))
            .help("or install it, as conda-forge's cuda-nvcc, and set CUDA_HOME")
        })
    }

    pub(super) fn is_from_conda(&self) -> bool {
        self.version.starts_with("12.")
    }

    /// The requirements for a package and for those that it calls into. Empty if it is not pinned.
    pub(super) fn requirements_of(&self, package: &Package) -> String {
        let mut requirements = String::new();
        for line in self.libraries.lines() {
            let (requirement, extras) = line.split_once(" # ").unwrap_or_default();
            if extras.split(' ').any(|extra| package.extras.contains(&extra)) {
                requirements += &format!("{requirement}\n");
            }
        }
        requirements
    }

    /// What the user runs to get a package. `None` if it is not pinned.
    pub(super) fn command_for(&self, package: &Package) -> Option<String> {
        let command = format!("cargo nvcc fetch {} --lib {}", self.version, package.short_name());
        (!self.requirements_of(package).is_empty()).then_some(command)
    }

    /// The pinned package of this name, such as `cublas` or `nvtx`.
    #[cfg(feature = "cli")]
    pub(crate) fn package(&self, name: &str) -> Result<&'static Package> {
        let is_pinned = |package: &&Package| !self.requirements_of(package).is_empty();
        Package::named(name).filter(is_pinned).ok_or_else(|| {
            let names: Vec<_> = Package::all().filter(is_pinned).map(Package::short_name).collect();
            Error::invalid(format!("CUDA {} has no library \"{name}\" to fetch", self.version))
                .note("the runtime comes with the toolkit, and cuDNN and NCCL have releases of their own")
                .help(format!("use one of {}", names.join(" ")))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_pins_a_library_with_those_that_it_calls_into() {
        for pin in PINS {
            let of = |library| pin.requirements_of(Package::of_library(library).unwrap());
            let names: Vec<_> =
                of("cufft").lines().map(|it| it.split_once("==").unwrap().0.to_owned()).collect();
            let ending = if pin.is_from_conda() { "-cu12" } else { "" };
            let expected = ["cufft", "nvjitlink"].map(|name| format!("nvidia-{name}{ending}"));
            assert_eq!(names, expected, "{}", pin.version);
            assert!(pin.libraries.lines().all(|line| line.contains(" --hash=sha256:")));
            assert_eq!(of("cudart"), "");
        }
    }
}
