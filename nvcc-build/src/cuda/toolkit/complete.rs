//! A folder of symlinks that adds what a toolkit lacks, without touching the toolkit.

use super::Toolkit;
use crate::base::collections::{Gather, PushAll};
use crate::base::{Result, fs, os};
use std::path::{Path, PathBuf};

/// The library that nvlink loads for LTO on Windows.
const NVVM_DLL: &str = "nvvm64_40_0.dll";
/// What a device link runs and reads in `bin` there.
const LINK_PARTS: [&str; 5] =
    ["nvcc.exe", "nvcc.profile", "nvlink.exe", "fatbinary.exe", "crt/link.stub"];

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

    /// The nvcc for a device link that runs in the folder `scratch`, and the flags that it needs.
    /// From CUDA 13 on, nvlink writes the folders of libraries into its result. So they, and nvcc,
    /// which adds more from its own path, are reached by relative paths.
    pub(crate) fn nvcc_for_device_link(
        &self,
        scratch: &Path,
        is_lto: bool,
    ) -> Result<(PathBuf, Vec<String>)> {
        let (mut nvcc, mut flags) = (self.nvcc().to_owned(), Vec::new());
        if is_lto {
            (nvcc, flags) = self.nvcc_for_lto(&scratch.join("toolkit"))?;
        }
        let mut folders = self.lib_dirs().to_vec();
        if nvcc.ends_with("bin/nvcc") && !self.is_wrapped && !os::IS_WINDOWS {
            fs::link(nvcc.ancestors().nth(2).unwrap_or(&nvcc), &scratch.join("cuda"))?;
            nvcc = "cuda/bin/nvcc".into();
            // nvlink reads only archives, and which other libraries were added must not count.
            let is_archive = |file: &PathBuf| fs::file_name(file).ends_with(".a");
            folders.retain(|folder| fs::children(folder).iter().any(is_archive));
            for (number, folder) in folders.iter_mut().enumerate() {
                let link = format!("libraries-{number}");
                fs::link(folder, &scratch.join(&link))?;
                *folder = link.into();
            }
        }
        // The quotes keep nvcc from splitting a path at a comma.
        flags.push_all(folders.iter().map(|folder| format!("-L\"{}\"", folder.display())));
        Ok((nvcc, flags))
    }

    /// An nvcc whose nvlink finds the library that it loads for LTO, and the flags that it needs.
    /// It may be made in `folder`.
    fn nvcc_for_lto(&self, folder: &Path) -> Result<(PathBuf, Vec<String>)> {
        let bin = self.root().join("bin");
        let dll = bin.join("x86_64").join(NVVM_DLL);
        if !dll.is_file() {
            return Ok((self.nvcc_with_libnvvm(folder)?, Vec::new()));
        }
        // nvcc tells nvlink to look in the `nvvm` beside its own folder, after any option of ours.
        for made in ["bin/crt", "nvvm/bin"] {
            fs::create_dir(&folder.join(made))?;
        }
        fs::link(&dll, &folder.join("nvvm/bin").join(NVVM_DLL))?;
        for part in LINK_PARTS {
            fs::link(&bin.join(part), &folder.join("bin").join(part))?;
        }
        let includes = self.include_dirs().iter().map(|it| format!("-I\"{}\"", it.display()));
        Ok((folder.join("bin").join(LINK_PARTS[0]), includes.into_vec()))
    }

    /// On Linux nvlink looks only in the `lib64` beside nvcc's `libdevice`, which Debian and Nix do
    /// not have, and no option overrules that.
    fn nvcc_with_libnvvm(&self, folder: &Path) -> Result<PathBuf> {
        let nvcc = self.complete_nvcc(folder)?;
        let libdevice = self.part("libdevice.10").and_then(|file| file.parent());
        let Some(libdevice) = libdevice.filter(|_| nvcc == self.nvcc()) else {
            return Ok(nvcc);
        };
        let places = [&[libdevice.with_file_name("lib")], self.lib_dirs()].concat();
        let is_nvvm = |file: &PathBuf| fs::file_name(file).starts_with("libnvvm.so");
        let library = places.iter().find_map(|place| fs::children(place).into_iter().find(is_nvvm));
        let is_in_place = libdevice.with_file_name("lib64").join("libnvvm.so").exists();
        let Some(library) = library.filter(|_| !is_in_place) else {
            return Ok(nvcc);
        };

        fs::remove(folder)?;
        mirror(&[self.root().to_owned()], folder)?;
        let (bin, lto) = (folder.join("bin"), folder.join("for-lto"));
        fs::remove(&bin)?;
        mirror(&[self.root().join("bin")], &bin)?;
        fs::create_dir(&lto.join("lib64"))?;
        fs::link(&library, &lto.join("lib64/libnvvm.so"))?;
        fs::link(libdevice, &lto.join("libdevice"))?;

        let profile = bin.join("nvcc.profile");
        let mut text = fs::read(&profile)?;
        text.extend(b"\nNVVMIR_LIBRARY_DIR = $(_HERE_)/../for-lto/libdevice\n");
        // It is a symlink to the toolkit's own.
        fs::remove(&profile)?;
        fs::write(&profile, text)?;
        Ok(bin.join("nvcc"))
    }
}

/// Links what the originals hold into one folder. Of two that share a name, the earlier wins.
fn mirror(originals: &[PathBuf], folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    for original in originals.iter().rev() {
        for child in fs::children(original) {
            fs::link(&child, &folder.join(fs::file_name(&child)))?;
        }
    }
    Ok(())
}
