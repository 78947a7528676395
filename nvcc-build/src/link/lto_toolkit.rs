//! Gives nvlink the library that it loads for LTO, which many toolkits keep where it does not look.

use crate::base::{Cmd, Result, fs};
use crate::cuda::Toolkit;
use std::path::Path;

const DLL: &str = "nvvm64_40_0.dll";
/// What a device link runs and reads in `bin`.
const PARTS: [&str; 5] =
    ["nvcc.exe", "nvcc.profile", "nvlink.exe", "fatbinary.exe", "crt/link.stub"];

/// The device link that `command` gives for an nvcc that can do LTO. That may be made in `folder`.
pub(super) fn command(
    toolkit: &Toolkit,
    folder: &Path,
    command: impl Fn(&Path) -> Cmd,
) -> Result<Cmd> {
    let bin = toolkit.root().join("bin");
    let dll = bin.join("x86_64").join(DLL);
    if !dll.is_file() {
        return Ok(command(&toolkit.nvcc_for_lto(folder)?));
    }
    // nvcc tells nvlink to look in the `nvvm` beside its own folder, after any option of ours.
    for made in ["bin/crt", "nvvm/bin"] {
        fs::create_dir(&folder.join(made))?;
    }
    fs::link(&dll, &folder.join("nvvm/bin").join(DLL))?;
    for part in PARTS {
        fs::link(&bin.join(part), &folder.join("bin").join(part))?;
    }
    let includes = toolkit.include_dirs().iter().map(|it| format!("-I\"{}\"", it.display()));
    Ok(command(&folder.join("bin").join(PARTS[0])).args(includes))
}
