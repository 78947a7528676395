//! The public builder: what to build, and the calls that build it.

mod bindings;
mod compiling;
mod linking;
mod prebuilt;
mod tools;

use crate::base::Result;
use crate::base::error::or_exit;
use crate::driver;
use crate::driver::{Goal, Output};
use crate::plan::{Group, Settings};
use std::path::Path;

/// Compiles CUDA, C and C++ sources into a library, and tells cargo to link it.
///
/// Relative paths start at the package's root. Settings that `cc::Build` has too are named alike.
///
/// ```no_run
/// nvcc_build::Build::new()
///     .source_dir("kernels")
///     .std("c++17")
///     .flag("--use_fast_math")
///     .compile("kernels");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub(crate) settings: Settings,
}

impl Build {
    /// A build with no sources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source: `.cu` for nvcc, or `.c`, `.cpp`, `.cc` or `.cxx` for the host compiler.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files([path])
    }

    /// Adds sources.
    pub fn files(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> &mut Self {
        self.settings.main.files(paths);
        self
    }

    /// Adds a source that nvcc compiles as CUDA whatever its ending, also in a group that has it.
    pub fn cuda_file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.cuda_files.push(path.as_ref().to_owned());
        self.file(path)
    }

    /// Adds an object that is compiled already to the library, and to its device link.
    pub fn object(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.objects.push(path.as_ref().to_owned());
        self
    }

    /// Adds each `.cu` file in a folder and below it, and notices files that are added later.
    ///
    /// Hidden folders and build folders are passed over. C and C++ files are added with
    /// [`file`](Self::file).
    pub fn source_dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.main.source_dir(folder);
        self
    }

    /// Keeps files from [`source_dir`](Self::source_dir), by a pattern such as `dummy_*.cu`,
    /// `tests` or `moe/**/old.cu`. One with no slash matches a file or a folder at any depth
    /// below the source folder. One with a slash starts there, or at the package's root.
    pub fn exclude(&mut self, pattern: &str) -> &mut Self {
        self.settings.excludes.push(pattern.to_owned());
        self
    }

    /// Adds files with settings of their own.
    pub fn group(&mut self, group: &Group) -> &mut Self {
        self.settings.groups.push(group.clone());
        self
    }

    /// Builds `libNAME.a`, or `libNAME.so` if [`shared`](Self::shared), and has cargo link it with
    /// the CUDA and C++ runtimes. On failure it prints a report and exits with status 1.
    ///
    /// It also writes `$OUT_DIR/NAME.info.rs`, with the constants `CUDA_VERSION`, `SASS` and `PTX`
    /// and the module `cuda_groups`, and sets the `cfg`s `cuda_built` and, for each architecture,
    /// `cuda_arch = "90a"`.
    ///
    /// `cuda_groups` has a constant for each group, named in capitals, and `UNGROUPED`. Its fields
    /// `sass` and `ptx` list the architectures, such as `["89", "90a"]`. `runs_on(major, minor)` says
    /// whether one of them suits that GPU, and `images_for` names those that do, the best first.
    ///
    /// [`compile_fatbins`](Self::compile_fatbins) and [`compile_objects`](Self::compile_objects) may
    /// have the same name, and `NAME.info.rs` then describes the last call. A second `compile` with
    /// one name replaces the first result, with a warning if the settings differ.
    pub fn compile(&self, name: &str) -> Output {
        or_exit(self.try_compile(name))
    }

    /// [`compile`](Self::compile), returning any error.
    pub fn try_compile(&self, name: &str) -> Result<Output> {
        driver::run(&self.settings, name, Goal::Library)
    }

    /// Builds the objects alone and links nothing. On failure it prints a report and exits with
    /// status 1. `name` keeps them apart from the script's other builds.
    pub fn compile_objects(&self, name: &str) -> Output {
        or_exit(self.try_compile_objects(name))
    }

    /// [`compile_objects`](Self::compile_objects), returning any error.
    pub fn try_compile_objects(&self, name: &str) -> Result<Output> {
        driver::run(&self.settings, name, Goal::Objects)
    }

    /// Compiles the device code of each source to a fat binary, and links nothing. On failure it
    /// prints a report and exits with status 1.
    ///
    /// `$OUT_DIR/NAME.rs` gets a module for each source, with its `IMAGE` and its `KERNELS`. See
    /// also [`image_kind`](Self::image_kind) and [`cudarc_wrapper_kind`](Self::cudarc_wrapper_kind).
    /// A library may have the same name; the file then holds its bindings too.
    ///
    /// A module is named after its source's stem, and `a/k.cu` and `b/k.cu` become `a_k` and `b_k`.
    /// `KERNELS` has each kernel's `name`, `demangled` signature, `archs` and launch bounds, and the
    /// `size` and `align` of its `parameters`. Without the default feature `demangle`, C++ kernels
    /// keep their mangled names there.
    ///
    /// ```no_run
    /// nvcc_build::Build::new()
    ///     .source_dir("kernels")
    ///     .cudarc_wrapper_kind(nvcc_build::WrapperKind::Ptx)
    ///     .compile_fatbins("kernels");
    /// ```
    pub fn compile_fatbins(&self, name: &str) -> Output {
        or_exit(self.try_compile_fatbins(name))
    }

    /// [`compile_fatbins`](Self::compile_fatbins), returning any error.
    pub fn try_compile_fatbins(&self, name: &str) -> Result<Output> {
        driver::run(&self.settings, name, Goal::Images)
    }
}
