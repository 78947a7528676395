//! The wheels that add NVIDIA's libraries to a toolkit from pip.
//!
//! Each has a folder of its own, such as `libraries/13.0/x86_64/cublas` in the cache's home. All
//! wheels unpack to `nvidia/`, and `pip install --target` skips or replaces that folder as a whole.

use super::Toolkit;
use super::fetch::{self, Pin};
use super::layout::expand;
use super::packages::Package;
use crate::base::{Cargo, Error, Result, fs, home};
use crate::cuda::Target;
use crate::cuda::download::Download;
use std::path::{Path, PathBuf};

pub(crate) const AREA: &str = "libraries";

/// These install beside the toolkit's own folder. Any other wheel there is one of CUDA 12.
const BESIDE_THE_TOOLKIT: [&str; 4] = ["cudnn", "cusparselt", "nccl", "nvshmem"];

impl Toolkit {
    /// The folder `nvidia` that holds this toolkit, if pip installed it.
    pub(crate) fn folder_of_wheels(&self) -> Option<&Path> {
        self.root.parent().filter(|parent| parent.ends_with("nvidia"))
    }

    /// The folder in `home` that holds one folder for each added library.
    pub(super) fn libraries_in(&self, home: &Path, target: &Target) -> PathBuf {
        home.join(AREA).join(self.version.release()).join(target.cpu())
    }

    /// Puts their headers and libraries after the toolkit's own.
    pub(super) fn add_wheels(&mut self, cargo: &Cargo, target: &Target) -> Result<()> {
        let Some(parent) = self.folder_of_wheels() else {
            return Ok(());
        };
        let beside = BESIDE_THE_TOOLKIT.map(|name| parent.join(name));
        let mut wheels = Vec::new();
        if let Some(home) = home::find(cargo)? {
            let folder = self.libraries_in(&home, target);
            cargo.watch(&folder);
            wheels = expand(&folder, "*/nvidia/*");
        }
        if !target.is_cross() {
            wheels.extend(beside);
        }
        for wheel in wheels {
            let existing = |name| Some(wheel.join(name)).filter(|folder| folder.is_dir());
            self.added_include_dirs.extend(existing("include"));
            let libraries = existing("lib/x64").or_else(|| existing("lib"));
            self.layout.lib_dirs.extend(libraries);
        }
        self.added_include_dirs.iter().for_each(|folder| cargo.watch(folder));
        self.layout.include_dirs.extend_from_slice(&self.added_include_dirs);
        Ok(())
    }

    /// The pin that this toolkit was fetched by, however it was found.
    pub(super) fn pin_if_fetched(&self, cargo: &Cargo) -> Result<Option<Pin>> {
        let (Some(home), Some(wheels)) = (home::find(cargo)?, self.folder_of_wheels()) else {
            return Ok(None);
        };
        let pin = Pin::find("", Some(&self.version.release())).ok();
        let real = |folder: &Path| fs::real_path(folder).ok();
        let wheels_of = |pin: &Pin| home.join(fetch::AREA).join(pin.version).join("nvidia");
        Ok(pin.filter(|pin| real(&wheels_of(pin)) == real(wheels)))
    }

    /// Downloads the wheel that holds a library for a build, if this toolkit was fetched and its
    /// release has such a wheel.
    pub(crate) fn fetch_library(
        &mut self,
        cargo: &Cargo,
        target: &Target,
        name: &str,
    ) -> Result<()> {
        // The wheels hold no static forms of their libraries.
        let package =
            Package::of_library(name).filter(|_| !name.to_ascii_lowercase().ends_with("_static"));
        let Some((pin, package)) = self.pin_if_fetched(cargo)?.zip(package) else {
            return Ok(());
        };
        let Some(command) = fetch_command(pin, package) else {
            return Ok(());
        };
        let mut download = download_of(cargo, pin, package);
        if !target.is_cross() {
            download.instead =
                format!("run `{command}` ahead of the build, or {}", download.instead);
        }
        let mut is_new = false;
        let folder = self.install(&download, pin, package, target, &mut |_| {
            is_new = true;
            download.check_allowed()
        })?;
        if is_new {
            cargo.warn(fetch::notice(package.title, &folder));
        }
        // The folders are listed anew, since their order is part of the keys of the next build too.
        let root = &self.root;
        self.layout.lib_dirs.retain(|folder| folder.starts_with(root));
        let added = std::mem::take(&mut self.added_include_dirs);
        self.layout.include_dirs.retain(|folder| !added.contains(folder));
        self.add_wheels(cargo, target)
    }

    /// Returns the folder of the package's wheel. `on_download` is told the folder that will grow.
    fn install(
        &self,
        download: &Download,
        pin: Pin,
        package: &Package,
        target: &Target,
        on_download: &mut dyn FnMut(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let area = download.lock_area(AREA)?;
        let home = area.folder.parent().unwrap_or(&area.folder);
        let folder = self.libraries_in(home, target).join(package.short_name());
        if !folder.join("nvidia").is_dir() {
            area.install(&folder, |partial| {
                on_download(partial)?;
                download.wheels(&pin.requirements_of(package.extras), Some(target), partial)
            })?;
        }
        Ok(folder)
    }

    /// Downloads a package that a user named, and returns its folder. The toolkit is that of `pin`.
    pub(crate) fn fetch_package(
        &self,
        cargo: &Cargo,
        target: &Target,
        (pin, package): (Pin, &Package),
        on_download: &mut dyn FnMut(&Path),
    ) -> Result<PathBuf> {
        let download = download_of(cargo, pin, package);
        self.install(&download, pin, package, target, &mut |partial| {
            download.check_online().map(|()| on_download(partial))
        })
    }
}

/// The package of this name, such as `cublas` or `nvtx`, among those that a release pins.
pub(crate) fn pinned_package(pin: Pin, name: &str) -> Result<&'static Package> {
    let is_pinned = |package: &&Package| !pin.requirements_of(package.extras).is_empty();
    Package::named(name.trim()).filter(is_pinned).ok_or_else(|| {
        let names: Vec<_> = Package::all().filter(is_pinned).map(Package::short_name).collect();
        Error::invalid(format!("CUDA {} has no library \"{name}\" to fetch", pin.version))
            .note(
                "the runtime comes with the toolkit, and cuDNN and NCCL have releases of their own",
            )
            .help(format!("use one of {}", names.join(" ")))
    })
}

/// `None` if the release pins no wheel of this package.
pub(super) fn fetch_command(pin: Pin, package: &Package) -> Option<String> {
    let command = format!("cargo nvcc fetch {} --lib {}", pin.version, package.short_name());
    (!pin.requirements_of(package.extras).is_empty()).then_some(command)
}

fn download_of<'a>(cargo: &'a Cargo, pin: Pin, package: &Package) -> Download<'a> {
    Download {
        cargo,
        what: format!("{} for CUDA {}", package.title, pin.version),
        instead: "install a toolkit that has it and set CUDA_HOME".to_owned(),
    }
}
