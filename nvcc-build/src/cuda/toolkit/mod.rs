//! A CUDA toolkit: where its parts are, and what it can build.

mod advice;
mod ask;
mod complete;
pub(crate) mod fetch;
mod gpus;
mod layout;
mod packages;
mod probe;
pub(crate) mod search;
pub(crate) mod wheels;

pub(crate) use advice::Advisor;
pub(crate) use gpus::present as gpus_present;
pub(crate) use packages::Package;

use crate::base::{Cargo, Result, Version};
use crate::cuda::dialect::fill_all;
use crate::cuda::{ArchSpec, Archs, Dialect, Supported, Target, Unsupported};
use std::path::{Path, PathBuf};

/// An installed CUDA toolkit whose nvcc runs.
#[derive(Clone, Debug)]
pub struct Toolkit {
    nvcc: PathBuf,
    root: PathBuf,
    version: Version,
    layout: layout::Layout,
    /// Those of `include_dirs` that nvcc does not search by itself.
    pub(crate) added_include_dirs: Vec<PathBuf>,
    /// How it was found, such as `found on PATH`.
    pub(crate) origin: String,
    pub(crate) supported: Supported,
    /// Whether `nvcc` is a script or a launcher in front of the real one.
    pub(crate) is_wrapped: bool,
    /// Whether the host compiler told where the runtime is.
    is_scattered: bool,
    pub(crate) has_random_seed: bool,
    /// Symlinks on the way to nvcc, such as `/usr/local/cuda`, which may come to point elsewhere.
    links: Vec<PathBuf>,
}

impl Toolkit {
    /// Finds the toolkit that a [`Build`](crate::Build) with no settings would use.
    ///
    /// The order is `CUDACXX` or `NVCC`; `CUDA_HOME`, `CUDA_PATH`, `CUDA_ROOT` or
    /// `CUDAToolkit_ROOT`; `PATH`; `CONDA_PREFIX`; `VIRTUAL_ENV`; the system's usual places; a
    /// toolkit fetched earlier; and a new download, if `NVCC_BUILD_FETCH` allows it.
    /// In a build script, cargo is told to watch what was read.
    pub fn find() -> Result<Self> {
        let cargo = Cargo::of_process();
        let target = Target::new(&cargo, None, None);
        let toolkit = search::find(&cargo, &target, false)?;
        cargo.print(cargo.in_build_script())?;
        Ok(toolkit)
    }

    /// The compiler driver.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// The folder that `CUDA_HOME` would name.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The version of nvcc.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The folders with CUDA's headers.
    pub fn include_dirs(&self) -> &[PathBuf] {
        &self.layout.include_dirs
    }

    /// The folders with CUDA's libraries for the target, without the stubs.
    pub fn lib_dirs(&self) -> &[PathBuf] {
        &self.layout.lib_dirs
    }

    /// The arguments that give CUDA's headers to a compiler other than nvcc.
    pub(crate) fn include_args(&self, dialect: &Dialect) -> Vec<String> {
        let mut args = Vec::new();
        for folder in self.include_dirs() {
            // Debian keeps them in /usr/include. `-isystem` would put that before the C++ library,
            // whose `#include_next <stdlib.h>` then finds nothing.
            if folder.join("stdlib.h").exists() && dialect.system_include.contains(&"-isystem") {
                args.extend(["-idirafter".to_owned(), folder.display().to_string()]);
            } else {
                args.extend(fill_all(dialect.system_include, folder));
            }
        }
        args
    }

    fn is_debians(&self) -> bool {
        self.root.ends_with(layout::DEBIAN_ROOT)
    }

    /// The programs and data that turn a source into an object.
    pub(crate) fn parts(&self) -> &[PathBuf] {
        &self.layout.parts
    }

    /// A file of `parts`, by its name without the extension.
    pub(crate) fn part(&self, name: &str) -> Option<&PathBuf> {
        self.layout.part(name)
    }

    fn watch(&self, cargo: &Cargo) -> Result<()> {
        if self.is_scattered {
            // Nix's compilers take their folders from these.
            cargo.get("NIX_CFLAGS_COMPILE")?;
            cargo.get("NIX_LDFLAGS")?;
        }
        let files = std::iter::once(&self.nvcc).chain(self.parts());
        for path in files.chain(&self.links) {
            cargo.watch(path);
        }
        // Package managers keep old mtimes on files, but replacing one changes its folder's.
        if let Some(folder) = self.part("cicc").and_then(|cicc| cicc.parent()) {
            cargo.watch(folder);
        }
        Ok(())
    }
}

impl ArchSpec {
    /// The images that this list means with a toolkit. An empty list means those of the GPUs
    /// present that the toolkit supports, or `all-major` if there is no GPU.
    pub fn resolve(&self, toolkit: &Toolkit) -> Result<Archs> {
        let cargo = Cargo::of_process();
        let gpus = || gpus_present(&cargo, toolkit);
        if !self.is_empty() {
            return Ok(self.resolve_with(&toolkit.supported, &gpus, Unsupported::Refuse)?.archs);
        }
        let implied: Self = if gpus().is_empty() { "all-major" } else { "native" }.parse()?;
        let mut resolved = implied.resolve_with(&toolkit.supported, &gpus, Unsupported::Drop)?;
        if resolved.archs.is_empty() && !resolved.dropped.is_empty() {
            return Err(resolved.dropped.remove(0));
        }
        Ok(resolved.archs)
    }
}
