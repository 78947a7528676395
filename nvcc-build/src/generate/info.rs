//! Tells the crate's Rust code what was built: as `cfg`s, and as constants in `NAME.info.rs`.

use super::names::Scope;
use crate::base::collections::{Mapped, SortedMap};
use crate::base::{Cargo, Result, Version, fs};
use crate::cuda::{Arch, Archs};
use std::path::Path;

/// `version` is `None` if the build was skipped. Each group comes with whether it was built.
pub(crate) fn emit(
    cargo: &Cargo,
    file: &Path,
    version: Option<Version>,
    archs: &Archs,
    groups: &[(String, bool)],
    archs_by_group: &SortedMap<Option<String>, Archs>,
) -> Result<()> {
    let built = ("cuda_built".to_owned(), version.is_some());
    for (name, is_set) in groups.iter().chain([&built]) {
        cargo.declare_cfg(name);
        if *is_set {
            cargo.cfg(name);
        }
    }
    cargo.declare_cfg("cuda_arch, values(any())");
    for arch in archs.all() {
        cargo.cfg(&format!("cuda_arch=\"{arch}\""));
    }

    let version = version.map_or((0, 0), |version| (version.major(), version.minor()));
    let (sass, ptx) = (names(archs.sass()), names(archs.ptx()));
    let constants = format!(
        "/// The major and minor version of the toolkit, or zeros if nothing was compiled.\n\
             #[allow(dead_code)]\npub const CUDA_VERSION: (u32, u32) = {version:?};\n\
             /// The architectures that have machine code.\n\
             #[allow(dead_code)]\npub const SASS: &[&str] = &{sass:?};\n\
             /// The architectures that have PTX.\n\
             #[allow(dead_code)]\npub const PTX: &[&str] = &{ptx:?};\n"
    );
    // The files of a CMake project are in no group.
    let in_one = SortedMap::from_iter([(None, archs.clone())]);
    let by_group = if archs_by_group.is_empty() { &in_one } else { archs_by_group };
    fs::write_if_changed(file, constants + &groups_module(groups, by_group))
}

/// A group that was left out has its constant too, so that code which asks needs no `cfg`.
fn groups_module(groups: &[(String, bool)], archs: &SortedMap<Option<String>, Archs>) -> String {
    let mut scope = Scope::default();
    let mut constants = String::new();
    for group in [None].into_iter().chain(groups.iter().map(|(name, _)| Some(name.clone()))) {
        let archs = archs.get(&group).cloned().unwrap_or_default();
        let name = scope.claim(&group.as_deref().unwrap_or("ungrouped").to_uppercase());
        let files = group.map_or("no group".into(), |name| format!("the group `{name}`"));
        let (sass, ptx) = (names(archs.sass()), names(archs.ptx()));
        constants += &format!(
            "    /// The files that are in {files}.\n    \
             pub const {name}: Code = Code {{ sass: &{sass:?}, ptx: &{ptx:?}, gpus: &{:?} }};\n",
            archs.gpu_ranges()
        );
    }
    include_str!("groups.rs.in").replace("CONSTANTS", constants.trim())
}

fn names(archs: Vec<Arch>) -> Vec<String> {
    archs.mapped(Arch::to_string)
}
