//! The builder's settings and the environment, once they are checked and resolved.

use crate::base::{Cargo, Cmd, Description, Paths, Result};
use crate::cuda::dependency::Dependency;
use crate::cuda::toolkit::Advisor;
use crate::cuda::{Archs, Dialect, Host, NvccArgs, Target, Toolkit};
use crate::plan::Settings;
use std::path::PathBuf;

/// The key under which a crate exports its headers, before the library's name.
pub(crate) const INCLUDE_KEY: &str = "nvcc_build_include";

/// A key for each library, since one script may build several.
pub(crate) fn metadata_key(key: &str, library: &str) -> String {
    format!("{key}_{}", library.replace(['-', '+'], "_"))
}

/// The tools and architectures that every way of building shares.
#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    pub(crate) target: Target,
    pub(crate) toolkit: Toolkit,
    pub(crate) host: Host,
    pub(crate) archiver: Cmd,
    /// These two as the script gave them, but that the folders are absolute.
    pub(crate) link_search: Vec<PathBuf>,
    pub(crate) cpp_library: Option<Option<String>>,
    pub(crate) archs: Archs,
    pub(crate) archs_origin: &'static str,
    /// For the parts that the toolkit lacks, and that the build makes itself.
    pub(crate) folder: PathBuf,
}

impl Toolchain {
    pub(crate) fn advisor<'a>(&'a self, cargo: &'a Cargo) -> Advisor<'a> {
        Advisor { cargo, toolkit: &self.toolkit, target: &self.target }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) name: String,
    /// Such as `demo-0.3`: no two packages in one program share it, and a patch release keeps it.
    pub(crate) package: String,
    pub(crate) settings: Settings,
    pub(crate) paths: Paths,
    pub(crate) tools: Toolchain,
    /// Beside `Settings::groups`. Empty for a group that is left out.
    pub(crate) group_archs: Vec<Archs>,
    /// The build's, those that other crates export, then those of pinned trees, as `Paths::spell` gives them.
    pub(crate) includes: Vec<String>,
    /// Beside `Settings::groups`, and spelled likewise.
    pub(crate) group_includes: Vec<Vec<String>>,
    /// Folders that compilers take for the system's, and give no warnings about.
    pub(crate) quiet_includes: Vec<String>,
    /// `0` to `3`, `s` or `z`.
    pub(crate) opt_level: String,
    pub(crate) debug: bool,
    pub(crate) static_crt: bool,
    pub(crate) c_flags: Vec<String>,
    pub(crate) cpp_flags: Vec<String>,
    pub(crate) args: NvccArgs,
    /// `NVCC_BUILD_STEPS`, or else the builder's switch.
    pub(crate) steps: Option<bool>,
    pub(crate) mode: super::Mode,
    pub(crate) fingerprints: Fingerprints,
    pub(crate) wrapper: Option<Wrapper>,
    /// Whether another build tool wrote the command line. Its result then holds the paths that
    /// nvcc's would, and so is reused only where the source has the same path.
    pub(crate) is_launched: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Wrapper {
    pub(crate) path: PathBuf,
    pub(crate) variable: &'static str,
}

impl Config {
    pub(crate) fn dialect(&self) -> &'static Dialect {
        self.tools.target.dialect()
    }

    /// For the key of a result with debug information. Empty if a prefix map keeps the folder out.
    pub(crate) fn working_folder(&self) -> Description {
        if !self.is_launched {
            return Description::default();
        }
        Description::default().with("the working folder", format!("{:?}", self.paths.root))
    }

    /// Those that any source is compiled with.
    pub(crate) fn all_includes(&self) -> impl Iterator<Item = &String> {
        self.includes.iter().chain(self.group_includes.iter().flatten())
    }

    /// Whether the device code holds absolute paths, line numbers and mtimes.
    pub(crate) fn has_device_line_info(&self) -> bool {
        // cicc can be asked directly too, by the long name with one dash.
        let by_flag = self.args.has("-G")
            || self.args.has("-lineinfo")
            || self.args.mentions("-generate-line-info");
        self.settings.line_info || self.settings.device_debug || by_flag
    }
}

pub(crate) fn includes(cargo: &Cargo, settings: &Settings, paths: &Paths) -> Result<Vec<String>> {
    let inherited = cargo.dependency_paths(INCLUDE_KEY);
    let folders =
        settings.main.includes.iter().chain(&settings.exported_includes).chain(&inherited);
    let trees = Dependency::locate_all(cargo, &settings.dependencies)?;
    let folders = folders.chain(trees.iter().flat_map(|tree| &tree.includes));
    folders.map(|folder| paths.spell(folder)).collect()
}

/// Those of the fetched trees, and then the toolkit's.
pub(crate) fn quiet_includes(
    cargo: &Cargo,
    settings: &Settings,
    paths: &Paths,
    toolkit: &Toolkit,
) -> Result<Vec<String>> {
    let trees = Dependency::locate_all(cargo, &settings.dependencies)?;
    let fetched = trees.iter().filter(|tree| !tree.is_local_copy);
    let mut folders: Vec<_> = fetched.flat_map(|tree| &tree.includes).collect();
    // nvcc names its own folder with `-I`, which would hide a tree's newer CUB or Thrust. Named as a
    // system's folder too, it moves behind the tree. Debian's is /usr/include, and is behind it already.
    if !folders.is_empty() {
        folders.extend(toolkit.include_dirs().first().filter(|it| !it.join("stdlib.h").exists()));
    }
    folders.into_iter().map(|folder| paths.spell(folder)).collect()
}

/// When cicc's optimising run is also keyed on its unoptimised code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fingerprints {
    Auto,
    Always,
    Off,
}
