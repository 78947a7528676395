//! Tells the crate's Rust code what was built: as `cfg`s, and as constants in `NAME.info.rs`.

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
    let names = |archs: Vec<Arch>| archs.iter().map(Arch::to_string).collect::<Vec<_>>();
    let (sass, ptx) = (names(archs.sass()), names(archs.ptx()));
    let constants = format!(
        "/// The major and minor version of the toolkit, or zeros if nothing was compiled.\n\
             #[allow(dead_code)]\npub const CUDA_VERSION: (u32, u32) = {version:?};\n\
             /// The architectures that have machine code.\n\
             #[allow(dead_code)]\npub const SASS: &[&str] = &{sass:?};\n\
             /// The architectures that have PTX.\n\
             #[allow(dead_code)]\npub const PTX: &[&str] = &{ptx:?};\n"
    );
    fs::write_if_changed(file, constants)
}
