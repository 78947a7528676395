//! A CUDA toolkit: where its parts are, and what it can build.

mod ask;
mod complete;
mod layout;
mod packages;
pub(crate) mod probe;
pub(crate) mod search;

pub(crate) use packages::Package;

use crate::base::collections::{Mapped, PushAll};
use crate::base::{Cargo, Result, Version};
use crate::cuda::dialect::fill_all;
use crate::cuda::{ArchSpec, Archs, Dialect, Supported, Target, Unsupported, gpus};
use std::path::{Path, PathBuf};

/// These wheels install beside the toolkit's own folder. Any other there is one of CUDA 12.
const WHEELS_BESIDE_THE_TOOLKIT: [&str; 4] = ["cudnn", "cusparselt", "nccl", "nvshmem"];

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
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the CLI reads it"))]
    pub(crate) origin: String,
    pub(crate) supported: Supported,
    /// Whether `nvcc` is a script or a launcher in front of the real one.
    pub(crate) is_wrapped: bool,
    /// Whether only the host compiler knows where the runtime is, as on Nix.
    has_runtime_elsewhere: bool,
    pub(crate) has_random_seed: bool,
    /// Whether the build is for this machine's GPUs, and their driver cannot compile its PTX.
    pub(crate) has_ptx_too_new_for_driver: bool,
    /// Symlinks on the way to nvcc, such as `/usr/local/cuda`, which may come to point elsewhere.
    links: Vec<PathBuf>,
}

impl Toolkit {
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
                args.push_all(["-idirafter".to_owned(), folder.display().to_string()]);
            } else {
                args.extend(fill_all(dialect.system_include, folder));
            }
        }
        args
    }

    /// The folder `nvidia` that holds this toolkit, if pip installed it.
    pub(crate) fn folder_of_wheels(&self) -> Option<&Path> {
        self.root.parent().filter(|parent| parent.ends_with("nvidia"))
    }

    /// Puts the headers and libraries of these wheels, and of those beside it, after its own.
    pub(crate) fn add_wheels(&mut self, mut wheels: Vec<PathBuf>, target: &Target) {
        if !target.is_cross() {
            wheels.extend(WHEELS_BESIDE_THE_TOOLKIT.mapped(|name| self.root.with_file_name(name)));
        }
        for wheel in wheels {
            let existing = |name| Some(wheel.join(name)).filter(|folder| folder.is_dir());
            self.added_include_dirs.extend(existing("include"));
            self.layout.include_dirs.extend(existing("include"));
            self.layout.lib_dirs.extend(existing("lib/x64").or_else(|| existing("lib")));
        }
    }

    pub(crate) fn is_debians(&self) -> bool {
        self.root.ends_with(layout::DEBIAN_ROOT)
    }

    /// The programs and data that turn a source into an object.
    pub(crate) fn parts(&self) -> &[PathBuf] {
        &self.layout.parts
    }

    /// A file of `parts`, by its name without the extension.
    pub(crate) fn part(&self, name: &str) -> Option<&PathBuf> {
        self.parts().iter().find(|part| part.file_stem().is_some_and(|stem| stem == name))
    }

    pub(crate) fn watch(&self, cargo: &Cargo) -> Result<()> {
        if self.has_runtime_elsewhere {
            // Nix's compilers take their folders from these.
            cargo.get("NIX_CFLAGS_COMPILE")?;
            cargo.get("NIX_LDFLAGS")?;
        }
        cargo.watch(&self.nvcc);
        for path in &[self.parts(), &self.links].concat() {
            cargo.watch(path);
        }
        if self.folder_of_wheels().is_some() {
            self.added_include_dirs.iter().for_each(|folder| cargo.watch(folder));
        }
        // Package managers keep old mtimes on files, but replacing one changes its folder's.
        if let Some(folder) = self.part("cicc").and_then(|cicc| cicc.parent()) {
            cargo.watch(folder);
        }
        Ok(())
    }
}

/// The compute capabilities that `native` stands for, ascending. nvcc's own `-arch=native` is not
/// used, since old releases lack it and it fails for a GPU that is newer than the toolkit.
pub(crate) fn gpus_present(cargo: &Cargo, toolkit: &Toolkit) -> Vec<u32> {
    let bin = if toolkit.is_debians() { "../../bin" } else { "bin" };
    gpus::capabilities(cargo, &toolkit.root.join(bin).join("__nvcc_device_query"))
}

impl ArchSpec {
    /// The images that this list means with a toolkit. An empty list means those of the GPUs
    /// present that the toolkit supports, or the default list if there is no GPU.
    pub fn resolve(&self, toolkit: &Toolkit) -> Result<Archs> {
        let cargo = Cargo::of_process();
        let gpus = || gpus_present(&cargo, toolkit);
        if !self.is_empty() {
            return Ok(self.resolve_with(&toolkit.supported, &gpus, Unsupported::Refuse)?.archs);
        }
        let implied = if gpus().is_empty() {
            Self::for_any_gpu(&toolkit.supported, Target::new(&cargo, None, None).cpu())?
        } else {
            "native".parse()?
        };
        let mut resolved = implied.resolve_with(&toolkit.supported, &gpus, Unsupported::Drop)?;
        if resolved.archs.is_empty() && !resolved.dropped.is_empty() {
            return Err(resolved.dropped.remove(0));
        }
        Ok(resolved.archs)
    }
}
