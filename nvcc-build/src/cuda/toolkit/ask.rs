//! Asks nvcc where its parts are, for a toolkit that the tables of `layout.rs` do not explain.
//!
//! Nix, for one, keeps each package in a folder of its own. nvcc's profile names some of them, and
//! only the script in front of the host compiler knows the others.

use super::Package;
use super::layout::Layout;
use crate::base::collections::{Gather, PushAll};
use crate::base::{Cmd, Version, fs};
use std::path::{Path, PathBuf};

/// A folder with one of these is CUDA's: the runtime's, the compiler's or CCCL's.
const TELLING_HEADERS: [&str; 3] = ["cuda_runtime.h", "crt/host_config.h", "nv/target"];

/// The folder that the real nvcc runs from, and what its profile names.
pub(super) fn profile(nvcc: &Path) -> (Option<PathBuf>, Layout) {
    // With `-v`, nvcc prints its settings before it refuses the argument.
    let (Ok(answer) | Err(answer)) = Cmd::new(nvcc).args(["-v", "nvcc-build-probe"]).ask();
    let setting = |name: &str| {
        let mut lines = answer.lines().rev();
        lines.find_map(|line| line.strip_prefix("#$ ")?.strip_prefix(name)?.strip_prefix('='))
    };
    let folders = |name, flag| folders_after(flag, setting(name).unwrap_or_default());
    let file = |name, file| fs::real_path(&Path::new(setting(name)?.trim()).join(file)).ok();
    let mut parts = Vec::from_iter(file("CICC_PATH", "cicc"));
    parts.extend(file("NVVMIR_LIBRARY_DIR", "libdevice.10.bc"));
    let told = Layout {
        include_dirs: [folders("INCLUDES", "-I"), folders("SYSTEM_INCLUDES", "-isystem")].concat(),
        lib_dirs: folders("LIBRARIES", "-L"),
        parts,
    };
    (setting("_HERE_").map(|bin| bin.trim().into()), told)
}

/// CUDA's folders among those that nvcc's host compiler searches. There are none if the runtime
/// that it finds is of another release.
pub(super) fn host_compiler(nvcc: &Path, version: Version) -> Layout {
    let ask = |question: [&str; 2]| {
        let command = Cmd::new(nvcc).args(["-x", "c++", "/dev/null", "-o", "/dev/null"]);
        command.args(question).ask().unwrap_or_default()
    };
    let search = ask(["-E", "-Xcompiler=-v"]);
    let list = search.lines().skip_while(|line| !line.contains("search starts here"));
    let list = list.take_while(|line| !line.starts_with("End of search list"));
    let mut include_dirs =
        list.filter_map(|line| fs::real_path(line.strip_prefix(' ')?.as_ref()).ok()).into_vec();
    include_dirs.retain(|folder| TELLING_HEADERS.iter().any(|name| folder.join(name).is_file()));
    if include_dirs.iter().find_map(|folder| runtime_release(folder)) != Some(version.release()) {
        return Layout::default();
    }

    let commands = ask(["--no-device-link", "-Xcompiler=-###"]);
    let link = commands.lines().rfind(|line| line.starts_with(' ')).unwrap_or_default();
    let mut lib_dirs = folders_after("-L", link);
    lib_dirs.retain(|folder| holds_a_library_of_nvidias(folder));
    Layout { include_dirs, lib_dirs, parts: Vec::new() }
}

/// The folders that follow `flag` in a command line, with or without a space, but for stubs.
fn folders_after(flag: &str, line: &str) -> Vec<PathBuf> {
    let mut words = shlex::split(line).unwrap_or_default().into_iter();
    let mut folders = Vec::new();
    while let Some(word) = words.next() {
        let folder = match word.strip_prefix(flag) {
            Some("") => words.next(),
            attached => attached.map(str::to_owned),
        };
        folders.push_all(folder.and_then(|folder| fs::real_path(folder.as_ref()).ok()));
    }
    folders.retain(|folder| !folder.ends_with("stubs"));
    folders
}

/// Such as `12.9`, from `#define CUDART_VERSION 12090`.
fn runtime_release(folder: &Path) -> Option<String> {
    let header = std::fs::read_to_string(folder.join("cuda_runtime_api.h")).ok()?;
    let value = header.split_once("#define CUDART_VERSION")?.1.split_whitespace().next()?;
    let number: u32 = value.parse().ok()?;
    Some(format!("{}.{}", number / 1000, number % 1000 / 10))
}

fn holds_a_library_of_nvidias(folder: &Path) -> bool {
    fs::children(folder).iter().any(|file| {
        let stem = fs::file_name(file).split('.').next().unwrap_or_default();
        let name = stem.strip_prefix("lib").unwrap_or_default();
        name.starts_with("cudart") || Package::of_library(name).is_some()
    })
}
