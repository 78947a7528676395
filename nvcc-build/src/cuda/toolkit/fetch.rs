//! Downloads a toolkit as NVIDIA's wheels.

use super::Toolkit;
use super::layout::{expand, nvcc_below};
use super::probe::probe;
use crate::base::cargo::parse_switch;
use crate::base::{Cargo, Error, Result, home};
use crate::cuda::Target;
use crate::cuda::download::{Download, OFFLINE, is_offline};
use std::path::{Path, PathBuf};

macro_rules! pin {
    ($version:literal) => {
        Pin {
            version: $version,
            requirements: include_str!(concat!("pins/", $version, ".txt")),
            libraries: include_str!(concat!("pins/", $version, "-libraries.txt")),
        }
    };
}

/// The first is the default: PTX from it loads on every CUDA 13 driver.
const PINS: [Pin; 6] = [
    pin!("13.0.2"),
    pin!("13.1.1"),
    pin!("13.2.2"),
    pin!("13.3.1"),
    pin!("13.4.3"),
    pin!("13.5.0"),
];
pub(crate) const AREA: &str = "toolkits";
pub(super) const ORIGIN: &str = "fetched by nvcc-build";

#[derive(Clone, Copy)]
pub(crate) struct Pin {
    pub(crate) version: &'static str,
    /// With hashes, from `scripts/pin-toolkit.sh`.
    requirements: &'static str,
    /// From `scripts/pin-libraries.sh`: a requirement a line, then `#` and the extras that want it.
    libraries: &'static str,
}

impl Pin {
    /// Takes `13.1.1` or `13.1`; `None` is the default. `origin` names the value in the error.
    pub(crate) fn find(origin: &str, wanted: Option<&str>) -> Result<Self> {
        let wanted = wanted.map_or(PINS[0].version, str::trim);
        let matches = |version: &str| format!("{version}.").starts_with(&format!("{wanted}."));
        let found = PINS.into_iter().find(|pin| matches(pin.version));
        found.ok_or_else(|| {
            Error::invalid(format!("{origin} asks for \"{wanted}\", which cannot be fetched"))
                .note("the wheels of CUDA 12 hold no nvcc; conda-forge has it as cuda-nvcc")
                .help(format!("use one of {}", PINS.map(|pin| pin.version).join(" ")))
        })
    }

    /// The requirements for these extras of the wheel `cuda-toolkit`. Empty if it pins none of them.
    pub(super) fn requirements_of(&self, extras: &[&str]) -> String {
        let lines = self.libraries.lines().filter_map(|line| line.split_once(" # "));
        let wanted = lines.filter(|(_, names)| names.split(' ').any(|name| extras.contains(&name)));
        wanted.flat_map(|(requirement, _)| [requirement, "\n"]).collect()
    }
}

/// The version that may be fetched, if any.
pub(super) fn allowed_version(cargo: &Cargo, by_default: bool) -> Result<Option<Pin>> {
    let value = cargo.get("NVCC_BUILD_FETCH")?;
    let pin = |wanted| Pin::find("NVCC_BUILD_FETCH", wanted);
    match value.as_deref().map_or(Some(by_default), parse_switch) {
        Some(allowed) => allowed.then(|| pin(None)).transpose(),
        None => pin(value.as_deref()).map(Some),
    }
}

/// The version that the user named and no other; else the default, then the newest.
pub(super) fn fetched_earlier(cargo: &Cargo) -> Result<Vec<PathBuf>> {
    let Some(home) = home::find(cargo)? else {
        return Ok(Vec::new());
    };
    let mut folders = expand(&home.join(AREA), "1*");
    folders.sort_by_key(|folder| !folder.ends_with(PINS[0].version));
    let value = cargo.get("NVCC_BUILD_FETCH")?;
    if let Some(named) = value.filter(|value| parse_switch(value).is_none()) {
        let pin = Pin::find("NVCC_BUILD_FETCH", Some(&named))?;
        folders.retain(|folder| folder.ends_with(pin.version));
    }
    Ok(folders)
}

pub(super) fn notice(what: &str, folder: &Path) -> String {
    format!(
        "fetched {what} into {}; NVIDIA's licence applies to it: https://docs.nvidia.com/cuda/eula/",
        folder.display()
    )
}

/// `on_download` is told the folder that will grow, before the download starts.
pub(crate) fn fetch(
    cargo: &Cargo,
    target: &Target,
    pin: Pin,
    on_download: &mut dyn FnMut(&Path),
) -> Result<Toolkit> {
    let version = pin.version;
    let download = Download {
        cargo,
        what: format!("CUDA {version}"),
        instead: "install a toolkit and set CUDA_HOME".to_owned(),
    };
    let area = download.lock_area(AREA)?;
    let folder = area.folder.join(version);
    let usable =
        |folder: &Path| probe(&nvcc_below(folder).ok_or("it has no nvcc")?, ORIGIN, target);
    if let Ok(toolkit) = usable(&folder) {
        return Ok(toolkit);
    }
    if is_offline(cargo) {
        return Err(download
            .failure(&format!("{OFFLINE} forbids the network"))
            .help(format!("unset it for one build, or for `cargo nvcc fetch {version}`")));
    }
    area.install(&folder, |partial| {
        on_download(partial);
        let wheels = download.wheels(pin.requirements, None, partial)?;
        usable(&wheels)
            .map_err(|reason| download.failure(&format!("it does not run here: {reason}")))?;
        Ok(wheels)
    })?;
    usable(&folder).map_err(|reason| download.failure(&reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_pins_a_library_with_those_that_it_calls_into() {
        for pin in PINS {
            let requirements = pin.requirements_of(&["cufft", "nvjitlink"]);
            let names: Vec<_> =
                requirements.lines().map(|it| it.split_once("==").unwrap().0).collect();
            assert_eq!(names, ["nvidia-cufft", "nvidia-nvjitlink"], "{}", pin.version);
            assert!(pin.libraries.lines().all(|line| line.contains(" --hash=sha256:")));
            assert_eq!(pin.requirements_of(&["cudart"]), "");
        }
    }
}
