//! What the builder was told, unchecked.

use super::Dependency;
use crate::base::Cargo;
use crate::base::collections::{Gather, SortedMap};
use crate::cuda::args::ArchFlags;
use crate::cuda::{Archs, Target};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// The files, flags and defines that belong to no group.
    pub(crate) main: Group,
    pub(crate) groups: Vec<Group>,
    /// The sources that are CUDA whatever their ending, in any group.
    pub(crate) cuda_files: Vec<PathBuf>,
    pub(crate) objects: Vec<PathBuf>,
    pub(crate) excludes: Vec<String>,
    pub(crate) exported_includes: Vec<PathBuf>,
    pub(crate) dependencies: Vec<Dependency>,
    /// Those among the flags of `main` that are left out if nvcc objects to them.
    pub(crate) optional_flags: Vec<String>,
    pub(crate) undefines: Vec<String>,
    pub(crate) std: Option<String>,
    pub(crate) opt_level: Option<u32>,
    pub(crate) debug: Option<bool>,
    pub(crate) warnings: Option<bool>,
    pub(crate) warnings_into_errors: bool,
    pub(crate) line_info: bool,
    pub(crate) device_debug: bool,

    pub(crate) toolkit_dir: Option<PathBuf>,
    pub(crate) ccbin: Option<PathBuf>,
    pub(crate) archiver: Option<PathBuf>,
    pub(crate) env: SortedMap<String, String>,
    pub(crate) target: Option<String>,
    pub(crate) host: Option<String>,
    pub(crate) out_dir: Option<PathBuf>,
    pub(crate) without_directives: bool,
    pub(crate) fetch: bool,
    pub(crate) optional: bool,
    pub(crate) steps: Option<bool>,
    pub(crate) mode: Mode,
    pub(crate) default_archs: Option<String>,
    pub(crate) fallback_archs: Option<String>,
    /// The driver takes these out of nvcc's variables.
    pub(crate) arch_flags: ArchFlags,

    pub(crate) rdc: bool,
    pub(crate) lto: bool,
    pub(crate) shared: bool,
    pub(crate) cudart: Cudart,
    pub(crate) link_libs: Vec<String>,
    /// NVIDIA's libraries whose headers the sources include, and which are not linked.
    pub(crate) library_headers: Vec<String>,
    pub(crate) link_search: Vec<PathBuf>,
    /// `Some(None)` links none.
    pub(crate) cpp_library: Option<Option<String>>,
    pub(crate) static_crt: Option<bool>,
    pub(crate) whole_archive: bool,

    pub(crate) bindings: BindingSettings,
    pub(crate) image_kind: ImageKind,
    /// `None` if no wrappers are wanted.
    pub(crate) wrapper_kind: Option<WrapperKind>,

    /// The folder that holds this build's results, ready made.
    pub(crate) prebuilt: Option<PathBuf>,
    pub(crate) prebuilt_url: Option<String>,
    /// Whether the build makes what a prebuilt folder holds, for GPUs other than this machine's.
    pub(crate) is_shipped: bool,
    /// Those of a prebuilt folder that is checked, which beat any list.
    pub(crate) recorded_archs: Option<Archs>,

    pub(crate) cmake: CMakeSettings,
}

/// What the `CMake` builder was told, besides the settings that it shares with `Build`.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "cmake"), expect(dead_code))]
pub(crate) struct CMakeSettings {
    /// `None` for a `Build`.
    pub(crate) source_dir: Option<PathBuf>,
    pub(crate) defines: Vec<(String, OsString)>,
    pub(crate) generator: Option<String>,
    /// Each with its language, as CMake spells it.
    pub(crate) flags: Vec<(&'static str, OsString)>,
    pub(crate) configure_args: Vec<OsString>,
    pub(crate) build_args: Vec<OsString>,
    pub(crate) is_verbose: bool,
    pub(crate) without_cuda: bool,
    pub(crate) cuda_option: Option<String>,
    pub(crate) link_targets: Vec<String>,
    pub(crate) build_targets: Vec<String>,
    pub(crate) installs: bool,
    pub(crate) watched: Vec<PathBuf>,
    pub(crate) unwatched: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BindingSettings {
    pub(crate) headers: Vec<PathBuf>,
    pub(crate) launchers: bool,
    pub(crate) checked_in: Option<PathBuf>,
    pub(crate) clang_args: Vec<String>,
    pub(crate) allow: Vec<String>,
    pub(crate) block: Vec<String>,
    pub(crate) derives: Vec<String>,
    /// From the name of a C++ type to the Rust type that stands for it.
    pub(crate) mapped: SortedMap<String, String>,
}

impl Settings {
    /// The process's variables, with those of `env` in their place.
    pub(crate) fn cargo(&self) -> Cargo {
        Cargo::of_process().with_variables(&self.env)
    }

    pub(crate) fn resolve_target(&self, cargo: &Cargo) -> Target {
        Target::new(cargo, self.target.as_deref(), self.host.as_deref())
    }

    pub(crate) fn has_static_crt(&self, cargo: &Cargo) -> bool {
        self.static_crt.unwrap_or(cargo.has_target_feature("crt-static"))
    }

    pub(crate) fn all_groups(&self) -> std::vec::IntoIter<&Group> {
        [vec![&self.main], self.groups.iter().into_vec()].concat().into_iter()
    }

    pub(crate) fn links_device_code(&self) -> bool {
        self.rdc || self.lto
    }

    /// The flags that nvcc gets both when it compiles and when it links.
    pub(crate) fn device_switches(&self) -> Vec<String> {
        let switches = [
            (self.line_info && !self.device_debug, "-lineinfo"),
            (self.device_debug, "-G"),
            (self.warnings == Some(false), "-w"),
            (self.warnings_into_errors, "-Werror=all-warnings"),
        ];
        switches.iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_string()).into_vec()
    }
}

/// What [`compile_fatbins`](crate::Build::compile_fatbins) makes of each source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImageKind {
    /// Machine code and PTX for all of the build's architectures.
    #[default]
    Fatbin,
    /// PTX text for the lowest architecture, which the driver compiles when it is loaded.
    Ptx,
    /// Machine code for the build's one real architecture.
    Cubin,
}

/// Where the cudarc wrappers get the types of their arguments. See
/// [`cudarc_wrapper_kind`](crate::Build::cudarc_wrapper_kind).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WrapperKind {
    /// From the source. That needs the feature `bindgen` and libclang.
    Source,
    /// From the PTX, which tells only sizes, and floats from integers. Kernels with C++ names need
    /// the default feature `demangle`.
    Ptx,
}

/// How the CUDA runtime is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cudart {
    /// Into the program, which then needs only the driver.
    #[default]
    Static,
    /// As the toolkit's shared library, found through an rpath.
    Shared,
    /// Not at all: something else in the program provides it.
    None,
}

/// Files with flags, defines or architectures of their own, on top of the build's.
///
/// The name becomes a `cfg` that is set if the group was built.
///
/// ```no_run
/// use nvcc_build::{Build, Group};
///
/// Build::new()
///     .source_dir("kernels")
///     .group(Group::new("has_wgmma").file("kernels/wgmma.cu").archs("90a"))
///     .compile("kernels");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub(crate) name: String,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) source_dirs: Vec<PathBuf>,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) flags: Vec<String>,
    pub(crate) host_flags: Vec<String>,
    pub(crate) defines: Vec<(String, Option<String>)>,
    /// Each macro that varies, with its values.
    pub(crate) varied: Vec<(String, Vec<String>)>,
    pub(crate) archs: Option<String>,
    pub(crate) min_arch: Option<u32>,
    /// `None` takes the build's.
    pub(crate) mode: Option<Mode>,
}

/// How device code is optimised. `NVCC_BUILD_MODE` beats [`Build::mode`](crate::Build::mode).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// The very machine code that nvcc makes.
    #[default]
    Exact,
    /// A heavy file's kernels are optimised in parts, side by side, and each part is cached by
    /// itself. Nearly every kernel keeps nvcc's machine code, and the result depends on the source
    /// alone. A light file, or one that cannot be split safely, is compiled whole.
    Split,
    /// The least optimisation, for the edit loop. Kernels may run several times slower. It needs
    /// CUDA 12.9.
    Draft,
}
