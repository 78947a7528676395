//! The wheels that add NVIDIA's libraries to a toolkit from pip.
//!
//! Each has a folder of its own, such as `libraries/13.0/x86_64/cublas` in the cache's home. All
//! wheels unpack to `nvidia/`, and `pip install --target` skips or replaces that folder as a whole.

use super::Toolkit;
use super::layout::expand;
use crate::base::{Cargo, Result, home};
use crate::cuda::Target;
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
}
