//! What compiling hands on to linking and to generated Rust, whoever compiled.

use super::{Language, Unit};
use crate::base::Cmd;
use crate::base::collections::SortedMap;
use crate::cuda::Archs;
use std::path::PathBuf;

#[derive(Default)]
pub(crate) struct Built {
    pub(crate) archs: Archs,
    pub(crate) compiled: Vec<Compiled>,
    /// A library that is finished already, and what a program has to link for it.
    #[cfg(feature = "cmake")]
    pub(crate) library: Option<PathBuf>,
    #[cfg(feature = "cmake")]
    pub(crate) link_line: super::LinkLine,
    pub(crate) warnings: String,
    #[cfg(feature = "cmake")]
    pub(crate) project: Option<Configured>,
}

/// What is known of a CMake project once it is built.
#[derive(Clone, Debug)]
pub(crate) struct Configured {
    pub(crate) build_dir: PathBuf,
    pub(crate) install_dir: Option<PathBuf>,
    /// With these two its headers are read. A define is `NAME` or `NAME=value`.
    pub(crate) include_dirs: Vec<PathBuf>,
    pub(crate) defines: Vec<String>,
    /// How the linked libraries were compiled. Empty unless the script names a header.
    #[allow(dead_code, reason = "only bindings read it")]
    pub(crate) commands: Vec<ProjectCommand>,
    /// The real paths of what cargo must not watch.
    pub(crate) unwatched: Vec<PathBuf>,
}

/// How CMake compiles some sources of one target.
#[derive(Clone, Debug)]
#[allow(dead_code, reason = "only bindings read it")]
pub(crate) struct ProjectCommand {
    pub(crate) language: Language,
    /// Without a source, `-c` or `-o`.
    pub(crate) command: Cmd,
    pub(crate) sources: Vec<PathBuf>,
}

impl Built {
    /// Under `None` are those of the files that are in no group, or of a library that came finished.
    pub(crate) fn archs_by_group(&self) -> SortedMap<Option<String>, Archs> {
        if self.compiled.is_empty() {
            return SortedMap::from_iter([(None, self.archs.clone())]);
        }
        let mut all = SortedMap::new();
        for Compiled { unit, .. } in &self.compiled {
            all.get_or_insert(unit.group.clone(), Archs::default()).merge(&unit.archs);
        }
        all
    }
}

/// A finished unit.
pub(crate) struct Compiled {
    pub(crate) unit: Unit,
    pub(crate) path: PathBuf,
    /// Its PTX for each virtual architecture, one after another. Most objects keep none.
    pub(crate) ptx: Vec<u8>,
}
