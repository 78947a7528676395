//! The wheels that add NVIDIA's libraries to a toolkit that is from pip, or was fetched.
//!
//! Each has a folder of its own, such as `libraries/13.0/x86_64/cublas` in the cache's home. All
//! wheels unpack to `nvidia/`, and `pip install --target` skips or replaces that folder as a whole.

use super::download::{Download, Starter};
use super::pins::Pin;
use super::toolkit::{pin_of, takes_wheels};
use crate::base::{Cargo, Result, fs, home};
use crate::cuda::toolkit::Package;
use crate::cuda::{Target, Toolkit};
use std::path::{Path, PathBuf};

pub(super) const AREA: &str = "libraries";

/// The folder in `home` that holds one folder for each library that was added to this toolkit.
pub(super) fn folder(home: &Path, toolkit: &Toolkit, target: &Target) -> PathBuf {
    home.join(AREA).join(toolkit.version().release()).join(target.cpu())
}

/// Lets such a toolkit find the libraries that were added to it.
pub(crate) fn add_to(toolkit: &mut Toolkit, cargo: &Cargo, target: &Target) -> Result<()> {
    if !takes_wheels(cargo, toolkit) {
        return Ok(());
    }
    let mut wheels = Vec::new();
    if let Some(home) = home::find(cargo)? {
        let folder = folder(&home, toolkit, target);
        cargo.watch(&folder);
        for library in fs::children(&folder) {
            wheels.extend(fs::children(&library.join("nvidia")));
        }
    }
    toolkit.add_wheels(wheels, target);
    Ok(())
}

/// Downloads a package for a build, if the toolkit was fetched and its release has such a wheel.
pub(crate) fn provide(
    cargo: &Cargo,
    toolkit: &Toolkit,
    target: &Target,
    package: &Package,
) -> Result<()> {
    if let Some(pin) = pin_of(cargo, toolkit).filter(|pin| pin.command_for(package).is_some()) {
        fetch(cargo, toolkit, target, pin, package, Starter::Build)?;
    }
    Ok(())
}

/// Returns the package's folder. The toolkit is that of `pin`.
pub(crate) fn fetch(
    cargo: &Cargo,
    toolkit: &Toolkit,
    target: &Target,
    pin: Pin,
    package: &Package,
    starter: Starter,
) -> Result<PathBuf> {
    let mut instead = "install a toolkit that has it and set CUDA_HOME".to_owned();
    if matches!(starter, Starter::Build) && !target.is_cross() {
        let command = pin.command_for(package).unwrap_or_default();
        instead = format!("run `{command}` ahead of the build, or {instead}");
    }
    let what = format!("{} for CUDA {}", package.title, pin.version);
    let download = Download { cargo, starter, area: AREA, what, instead };
    let folder = folder(&download.home()?, toolkit, target).join(package.short_name());
    let fill = |side: &Path| download.wheels(&pin.requirements_of(package), Some(target), side);
    if download.install(&folder, &|| folder.join("nvidia").is_dir(), &fill)? {
        download.tell_of_licence(&folder);
    }
    Ok(folder)
}
