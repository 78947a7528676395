//! Downloads a toolkit as NVIDIA's wheels, or for CUDA 12 as conda-forge's packages.

use super::download::{Download, Starter, VARIABLE};
use super::pins::{PINS, Pin};
use crate::base::cargo::parse_switch;
use crate::base::collections::Mapped;
use crate::base::{Cargo, Result, fs, home};
use crate::cuda::toolkit::search;
use crate::cuda::{Target, Toolkit};
use std::path::{Path, PathBuf};

pub(super) const AREA: &str = "toolkits";

/// The releases that a build may fetch, the preferred one first.
pub(crate) fn allowed(cargo: &Cargo, by_default: bool) -> Result<Vec<Pin>> {
    let mut is_on = by_default;
    if let Some(value) = cargo.get(VARIABLE)? {
        match parse_switch(&value) {
            Some(switch) => is_on = switch,
            None => return Ok(vec![Pin::asked_for(VARIABLE, &value)?]),
        }
    }
    Ok(if is_on { PINS[..2].to_vec() } else { Vec::new() })
}

/// Where a fetched toolkit may be: that of the release which the user named and no other, or else
/// that of the default and then those of the others, the newest first.
pub(crate) fn folders(cargo: &Cargo) -> Result<Vec<PathBuf>> {
    let Some(home) = home::find(cargo)? else {
        return Ok(Vec::new());
    };
    let mut pins = PINS.to_vec();
    pins[1..].reverse();
    if let Some(named) = cargo.get(VARIABLE)?.filter(|value| parse_switch(value).is_none()) {
        pins = vec![Pin::asked_for(VARIABLE, &named)?];
    }
    Ok(pins.mapped(|pin| home.join(AREA).join(pin.version)))
}

/// The pin that a toolkit was fetched by, however it was found.
pub(super) fn pin_of(cargo: &Cargo, toolkit: &Toolkit) -> Option<Pin> {
    let pin = Pin::of(&toolkit.version().release())?;
    let fetched = home::find(cargo).ok()??.join(AREA).join(pin.version);
    toolkit.root().starts_with(fs::real_path(&fetched).ok()?).then_some(pin)
}

/// Whether its libraries come as wheels. Those of CUDA 12 do exist, so that includes all we fetch.
pub(super) fn takes_wheels(cargo: &Cargo, toolkit: &Toolkit) -> bool {
    toolkit.folder_of_wheels().is_some() || pin_of(cargo, toolkit).is_some()
}

pub(crate) fn fetch(cargo: &Cargo, target: &Target, pin: Pin, starter: Starter) -> Result<Toolkit> {
    let version = pin.version;
    let mut instead = "install a toolkit and set CUDA_HOME".to_owned();
    if matches!(starter, Starter::Build) {
        instead = format!("run `cargo nvcc fetch {version}` ahead of the build, or {instead}");
    }
    let download =
        Download { cargo, starter, area: AREA, what: format!("CUDA {version}"), instead };
    let usable = |folder: &Path| {
        search::in_fetched_folder(folder, target).map_err(|reason| {
            download.failure(&format!("it does not run here: {reason}"), "try another release")
        })
    };
    let folder = download.home()?.join(AREA).join(version);
    let fill = |side: &Path| {
        let filled = if !pin.is_from_conda() {
            download.wheels(pin.toolkit, None, side)?
        } else if target.host.starts_with("x86_64-") && target.host.contains("-linux-") {
            download.conda_packages(pin.toolkit, side)?
        } else {
            let help = "run `conda install -c conda-forge cuda-nvcc=12.9`";
            return Err(download.failure("it is pinned for x86-64 Linux only", help));
        };
        usable(&filled).map(|_| filled)
    };
    if download.install(&folder, &|| usable(&folder).is_ok(), &fill)? {
        download.tell_of_licence(&folder);
    }
    usable(&folder)
}
