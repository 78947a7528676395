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
                "bin" | "nvvm" => mirror(&[child], &link)?,
                "lib" => mirror(&[self.lib_dirs(), &[child]].concat(), &link)?,
                "include" if !self.added_include_dirs.is_empty() => {
                    mirror(&[&[child], &self.added_include_dirs[..]].concat(), &link)?
                }
                _ => fs::link(&child, &link)?,
            }
        }
        for library in fs::children(&folder.join("lib")) {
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

/// Links what the originals hold into one folder. Of two that share a name, the earlier wins.
fn mirror(originals: &[PathBuf], folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    let mut children = originals.iter().rev().flat_map(|original| fs::children(original));
    children.try_for_each(|child| fs::link(&child, &folder.join(fs::file_name(&child))))
}
