//! What a script asks of its compiles, once its settings have met the environment and the tools.

use super::{Dependency, Settings};
use crate::base::collections::PushAll;
use crate::base::{Cargo, Paths, Result};
use crate::cuda::{Archs, Toolkit};

/// The key under which a crate exports its headers, before the library's name.
pub(crate) const INCLUDE_KEY: &str = "nvcc_build_include";

/// Likewise for its `cfg`s.
pub(crate) const CFG_KEY: &str = "nvcc_build_cfg";

/// A key for each library, since one script may build several.
pub(crate) fn metadata_key(key: &str, library: &str) -> String {
    format!("{key}_{}", library.replace(['-', '+'], "_"))
}

#[derive(Clone)]
pub(crate) struct Options {
    /// Without the optional flags that the tools do not take.
    pub(crate) settings: Settings,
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
}

impl Options {
    /// Those that any source is compiled with.
    pub(crate) fn all_includes(&self) -> Vec<String> {
        [self.includes.clone(), self.group_includes.concat()].concat()
    }
}

pub(crate) fn includes(cargo: &Cargo, settings: &Settings, paths: &Paths) -> Result<Vec<String>> {
    let mut folders = [&settings.main.includes[..], &settings.exported_includes].concat();
    folders.append(&mut cargo.dependency_paths(INCLUDE_KEY));
    for mut tree in Dependency::locate_all(cargo, &settings.dependencies)? {
        folders.append(&mut tree.includes);
    }
    paths.spell_all(&folders)
}

/// Those of the fetched trees, and then the toolkit's.
pub(crate) fn quiet_includes(
    cargo: &Cargo,
    settings: &Settings,
    paths: &Paths,
    toolkit: &Toolkit,
) -> Result<Vec<String>> {
    let mut folders = Vec::new();
    for mut tree in Dependency::locate_all(cargo, &settings.dependencies)? {
        if !tree.is_local_copy {
            folders.append(&mut tree.includes);
        }
    }
    // nvcc names its own folder with `-I`, which would hide a tree's newer CUB or Thrust. Named as a
    // system's folder too, it moves behind the tree. Debian's is /usr/include, and is behind it already.
    if !folders.is_empty() {
        folders.push_all(
            toolkit.include_dirs().first().filter(|it| !it.join("stdlib.h").exists()).cloned(),
        );
    }
    paths.spell_all(&folders)
}
