//! Downloads a toolkit as NVIDIA's wheels.

use super::download::{Download, Starter, VARIABLE};
use super::pins::{PINS, Pin};
use crate::base::cargo::parse_switch;
use crate::base::collections::IntoVec;
use crate::base::{Cargo, Result, fs, home};
use crate::cuda::toolkit::search;
use crate::cuda::{Target, Toolkit};
use std::path::{Path, PathBuf};

pub(super) const AREA: &str = "toolkits";

/// The release that a build may fetch, if any.
pub(crate) fn allowed(cargo: &Cargo, by_default: bool) -> Result<Option<Pin>> {
    let Some(value) = cargo.get(VARIABLE)? else {
        return Ok(by_default.then_some(PINS[0]));
    };
    match parse_switch(&value) {
        Some(is_on) => Ok(is_on.then_some(PINS[0])),
        None => Pin::asked_for(VARIABLE, &value).map(Some),
    }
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
    Ok(pins.iter().map(|pin| home.join(AREA).join(pin.version)).into_vec())
}

/// The pin that a toolkit was fetched by, however it was found.
pub(super) fn pin_of(cargo: &Cargo, toolkit: &Toolkit) -> Option<Pin> {
    let pin = Pin::of(&toolkit.version().release())?;
    let fetched = home::find(cargo).ok()??.join(AREA).join(pin.version).join("nvidia");
    (fs::real_path(&fetched).ok()? == toolkit.folder_of_wheels()?).then_some(pin)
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
        let wheels = download.wheels(pin.toolkit, None, side)?;
        usable(&wheels).map(|_| wheels)
    };
    if download.install(&folder, &|| usable(&folder).is_ok(), &fill)? {
        download.tell_of_licence(&folder);
    }
    usable(&folder)
}
