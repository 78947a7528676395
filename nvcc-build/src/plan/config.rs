//! All that compiling needs to know beside its units. A script has one, and so has each command
//! that another build tool hands us.

use super::Mode;
use crate::base::collections::SortedMap;
use crate::base::{Description, Paths};
use crate::cuda::{Archs, Dialect, Host, NvccArgs, Target, Toolkit};
use crate::engine::inputs::Search;
use std::path::PathBuf;

#[derive(Clone)]
pub(crate) struct Config {
    pub(crate) name: String,
    /// Such as `demo-0.3`: no two packages in one program share it, and a patch release keeps it.
    pub(crate) package: String,
    pub(crate) paths: Paths,
    pub(crate) maps: PathMaps,
    pub(crate) tools: Toolchain,
    /// Those that the script sets for the tools.
    pub(crate) variables: SortedMap<String, String>,
    pub(crate) args: NvccArgs,
    pub(crate) search: Search,
    pub(crate) code: DeviceCode,
    /// `NVCC_BUILD_STEPS`, or else the builder's switch.
    pub(crate) steps: Option<bool>,
    pub(crate) mode: Mode,
    /// By the name of each group that has its own.
    pub(crate) group_modes: SortedMap<String, Mode>,
    /// `NVCC_BUILD_PARTS`: in the mode `Split`, each file gets so many parts, however light it is.
    pub(crate) forced_parts: Option<usize>,
    pub(crate) fingerprints: Fingerprints,
    pub(crate) wrapper: Option<Wrapper>,
}

impl Config {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        self.tools.target.dialect()
    }

    /// For the key of a result with debug information. Empty if a prefix map keeps the folder out.
    pub(crate) fn working_folder(&self) -> Description {
        self.maps.working_folder.clone()
    }
}

/// The compilers, and the architectures that they compile for.
#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    pub(crate) target: Target,
    pub(crate) host: Host,
    pub(crate) toolkit: Toolkit,
    pub(crate) archs: Archs,
    pub(crate) archs_origin: &'static str,
}

/// What kind of device code is made, whether a setter or a flag asks for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeviceCode {
    /// Whether it is intermediate code, as for LTO and for OptiX, that a later tool finishes.
    pub(crate) is_intermediate: bool,
    /// Whether it is for cuda-gdb.
    pub(crate) is_debug: bool,
    /// Whether it holds absolute paths, line numbers and mtimes.
    pub(crate) has_line_info: bool,
}

impl DeviceCode {
    pub(crate) fn of_flags(args: &NvccArgs) -> Self {
        let is_debug = args.has("-G");
        // cicc can be asked directly too, by the long name with one dash.
        let has_line_info = args.has("-lineinfo") || args.passes("-Xcicc", "-generate-line-info");
        Self {
            is_intermediate: args.asks_for_intermediate_code(),
            is_debug,
            has_line_info: has_line_info || is_debug,
        }
    }
}

/// How the build's own folders are kept out of its results, and which still get in.
#[derive(Clone)]
pub(crate) struct PathMaps {
    /// For the host compiler. They differ between builds so that the results do not, and so they
    /// belong in no key.
    pub(crate) flags: Vec<String>,
    /// For the keys of results with debug information. Empty if a map keeps that folder out.
    pub(crate) working_folder: Description,
    /// For all keys: the folders that reach the results in spite of the maps.
    pub(crate) leaked: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Wrapper {
    pub(crate) path: PathBuf,
    pub(crate) variable: &'static str,
}

/// When cicc's optimising run is also keyed on its unoptimised code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fingerprints {
    Auto,
    Always,
    Off,
}
