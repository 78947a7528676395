//! Tells the crate's Rust code what was built: as `cfg`s, and as constants in `NAME.info.rs`.

use crate::base::cargo::Cargo;
use crate::base::error::Result;
use crate::base::fs;
use crate::base::version::Version;
use crate::cuda::arch::{Arch, Archs};
use std::path::Path;

pub(crate) struct Info<'a> {
    /// `None` if the build was skipped.
    pub(crate) version: Option<Version>,
    pub(crate) archs: &'a Archs,
    /// Each group's name, and whether it was built.
    pub(crate) groups: &'a [(String, bool)],
}

impl Info<'_> {
    pub(crate) fn emit(&self, out_dir: &Path, name: &str, cargo: &Cargo) -> Result<()> {
        let built = ("cuda_built".to_owned(), self.version.is_some());
        for (name, is_set) in self.groups.iter().chain([&built]) {
            cargo.declare_cfg(name);
            if *is_set {
                cargo.cfg(name);
            }
        }
        cargo.declare_cfg("cuda_arch, values(any())");
        for arch in self.archs.all() {
            cargo.cfg(&format!("cuda_arch=\"{arch}\""));
        }
        fs::write_if_changed(&out_dir.join(format!("{name}.info.rs")), self.constants())
    }

    fn constants(&self) -> String {
        let version = self.version.map_or((0, 0), |version| (version.major(), version.minor()));
        let names = |archs: Vec<Arch>| archs.iter().map(Arch::to_string).collect::<Vec<_>>();
        let (sass, ptx) = (names(self.archs.sass()), names(self.archs.ptx()));
        format!(
            "/// The major and minor version of the toolkit, or zeros if nothing was compiled.\n\
             #[allow(dead_code)]\npub const CUDA_VERSION: (u32, u32) = {version:?};\n\
             /// The architectures that have machine code.\n\
             #[allow(dead_code)]\npub const SASS: &[&str] = &{sass:?};\n\
             /// The architectures that have PTX.\n\
             #[allow(dead_code)]\npub const PTX: &[&str] = &{ptx:?};\n"
        )
    }
}
