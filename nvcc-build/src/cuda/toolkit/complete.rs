//! A folder of symlinks that adds what the pip wheels lack, without touching the toolkit.

use super::Toolkit;
use crate::base::{Result, fs, os};
use std::path::{Path, PathBuf};

impl Toolkit {
    /// An nvcc that can link programs and LTO code, and that CMake accepts. That is this toolkit's
    /// own, unless it needs `lib64` and unversioned libraries, which are then made in `folder`.
    /// nvcc takes its root from the path that it is called by.
    pub(crate) fn complete_nvcc(&self, folder: &Path) -> Result<PathBuf> {
        let root = self.root();
        let is_wheel = root.join("lib").is_dir()
            && root.join("nvvm").is_dir()
            && !root.join("targets").exists()
            && !root.join("nvvm/lib64").exists();
        if !is_wheel || self.is_wrapped || os::IS_WINDOWS {
            return Ok(self.nvcc().to_owned());
        }
        fs::create_empty_dir(folder)?;
        for child in fs::children(root) {
            let link = folder.join(fs::file_name(&child));
            match fs::file_name(&child) {
                "bin" | "lib" | "nvvm" => mirror(&child, &link)?,
                _ => fs::link(&child, &link)?,
            }
        }
        for library in fs::children(&root.join("lib")) {
            if let Some((stem, _)) = fs::file_name(&library).split_once(".so.") {
                fs::link(&library, &folder.join(format!("lib/{stem}.so")))?;
            }
        }
        for lib64 in ["lib64", "nvvm/lib64"] {
            fs::link(&folder.join("lib"), &folder.join(lib64))?;
        }
        Ok(folder.join("bin/nvcc"))
    }
}

fn mirror(original: &Path, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    let link = |child: &PathBuf| fs::link(child, &folder.join(fs::file_name(child)));
    fs::children(original).iter().try_for_each(link)
}
