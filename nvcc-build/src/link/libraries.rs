//! Finds NVIDIA's libraries, always in the toolkit that compiled where it has them.

use super::{import_library, stub};
use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::text::strings;
use crate::base::{Cargo, Error, ErrorKind, Result, fs, os};
use crate::cuda::toolkit::Package;
use crate::cuda::{Target, Toolkit};
use crate::plan::{HostContext, Settings};
use std::path::{Path, PathBuf};

/// They come with the driver. A toolkit has stubs of them, which link but do not run.
pub(crate) const OF_THE_DRIVER: [&str; 3] = ["cuda", "nvidia-ml", "nvml"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Static,
    /// An archive of which each object is linked, even one that nothing refers to.
    WholeArchive,
    Shared,
    /// The linker has to find it, so it has no path.
    ByName,
    /// Linked like a shared one, but its folder must never be searched at run time.
    Driver,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Library {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
}

pub(crate) fn is_nvidias(name: &str) -> bool {
    Package::of_library(name).is_some() && !name.starts_with("npp_")
}

/// The archives that one of NVIDIA's archives calls into. A shared library names its own.
pub(crate) fn companions(name: &str) -> &'static [&'static str] {
    match name.to_ascii_lowercase().as_str() {
        "cublas_static" => &["cublasLt_static"],
        "nvrtc_static" => &["nvrtc-builtins_static", "nvptxcompiler_static"],
        "nvjitlink_static" => &["nvptxcompiler_static"],
        _ => &[],
    }
}

/// `name` is such as `cublas`, `cuBLAS` or `cublas_static`.
pub(crate) fn find(context: HostContext, toolkit: &Toolkit, name: &str) -> Result<Library> {
    let HostContext { cargo, settings, tools, .. } = context;
    let folders = folders_for(cargo, toolkit, tools.target, &settings.link_search, name)?;
    let found = folders.iter().find_map(|folder| find_in(folder, name, tools.target.is_msvc()));
    if found.is_none() {
        // `make` would find nothing elsewhere. Asking here spares other systems from compiling it.
        if os::IS_WINDOWS {
            if let Some(path) = import_library::make(context, toolkit, name)? {
                return Ok(Library { name: name.to_ascii_lowercase(), path, kind: Kind::Shared });
            }
        }
        if let Some((name, path)) = stub::make(context, toolkit, name)? {
            return Ok(Library { name: name.to_owned(), path, kind: Kind::Driver });
        }
    }
    let mut library = found.ok_or_else(|| not_found(context, toolkit, name, &folders))?;
    if is_of_the_driver(name) {
        library.kind = Kind::Driver;
    }
    Ok(library)
}

/// Whether this is a library of NVIDIA's that is nowhere to be found.
pub(crate) fn is_missing_part_of(
    toolkit: &Toolkit,
    cargo: &Cargo,
    settings: &Settings,
    name: &str,
) -> Result<bool> {
    let target = settings.resolve_target(cargo);
    let folders = folders_for(cargo, toolkit, &target, &settings.link_search, name)?;
    let is_in = |folder: &PathBuf| find_in(folder, name, target.is_msvc()).is_some();
    let has_dll = import_library::find_dll(toolkit, &target, name).is_some();
    Ok(is_nvidias(name) && !folders.iter().any(is_in) && !has_dll)
}

fn is_of_the_driver(name: &str) -> bool {
    OF_THE_DRIVER.iter().any(|driver| driver.eq_ignore_ascii_case(name))
}

/// In the order of the search.
fn folders_for(
    cargo: &Cargo,
    toolkit: &Toolkit,
    target: &Target,
    link_search: &[PathBuf],
    name: &str,
) -> Result<Vec<PathBuf>> {
    let mut folders = toolkit.lib_dirs().to_vec();
    if is_of_the_driver(name) {
        let stubs = folders.iter().map(|folder| folder.join("stubs"));
        folders = [stubs.into_vec(), folders].concat();
    }
    // The runtime has to match the compiler. Others, such as cuDNN, are often installed apart.
    if !name.starts_with("cudart") && name != "cudadevrt" {
        let named = link_search.iter().filter_map(|it| std::path::absolute(it).ok()).into_vec();
        folders = [named, folders, other_folders(cargo, toolkit, target)?].concat();
    }
    Ok(folders)
}

fn other_folders(cargo: &Cargo, toolkit: &Toolkit, target: &Target) -> Result<Vec<PathBuf>> {
    // Some wheels install beside the toolkit's folder, as `nvidia/cudnn`.
    let beside = toolkit.folder_of_wheels().filter(|_| !target.is_cross());
    let wheels = beside.map(fs::children).unwrap_or_default();
    let mut folders = wheels.mapped(|wheel| wheel.join("lib"));
    let listed = cargo.get(target.dialect().library_path_variable)?.unwrap_or_default();
    folders.push_all(std::env::split_paths(&listed));
    folders.extend(system_folders(target));
    folders.retain(|folder| folder.is_absolute() && folder.is_dir());
    Ok(folders)
}

/// The dynamic loader searches these by itself.
pub(crate) fn system_folders(target: &Target) -> Vec<PathBuf> {
    if target.is_msvc() {
        return Vec::new();
    }
    let multiarch = target.multiarch();
    let mut folders = vec![format!("/usr/lib/{multiarch}"), format!("/usr/{multiarch}/lib")];
    if !target.is_cross() {
        folders.extend(strings(&["/usr/local/lib", "/usr/lib64", "/usr/lib", "/usr/lib/wsl/lib"]));
    }
    folders.into_iter().map(PathBuf::from).into_vec()
}

/// The unversioned shared library, else the one with the shortest version, else the archive.
/// The wheels have no unversioned ones.
fn find_in(folder: &Path, name: &str, is_msvc: bool) -> Option<Library> {
    let rank = |path: PathBuf| {
        let file = fs::file_name(&path);
        let (stem, ending) = match file.rsplit_once('.') {
            // The Windows SDK has such names as `User32.Lib`.
            Some((stem, ending)) if is_msvc && ending.eq_ignore_ascii_case("lib") => (stem, "lib"),
            _ if is_msvc => return None,
            _ => file.strip_prefix("lib")?.split_once('.')?,
        };
        let is_archive = stem.ends_with("_static") || stem == "cudadevrt";
        let (rank, kind) = match ending {
            "lib" if is_msvc => (0, if is_archive { Kind::Static } else { Kind::Shared }),
            "a" if !is_msvc => (usize::MAX, Kind::Static),
            _ if ending == "so" || ending.starts_with("so.") => (ending.len(), Kind::Shared),
            _ => return None,
        };
        let library = Library { name: stem.to_owned(), path: path.clone(), kind };
        (stem.eq_ignore_ascii_case(name) && path.exists()).then_some((rank, library))
    };
    let candidates = fs::children(folder).into_iter().filter_map(rank);
    candidates.min_by_key(|(rank, _)| *rank).map(|(_, library)| library)
}

fn not_found(context: HostContext, toolkit: &Toolkit, name: &str, folders: &[PathBuf]) -> Error {
    let tools = context.tools;
    let mut error = Error::new(
        ErrorKind::Link,
        format!("the library {name} for {} was not found", tools.target.triple),
    )
    .note(format!("toolkit: {}", toolkit.supported.whereabouts));
    error = folders
        .iter()
        .fold(error, |error, folder| error.note(format!("tried {}", folder.display())));
    if tools.target.is_cross() {
        error =
            error.note("a toolkit keeps the libraries for this target in targets/sbsa-linux/lib");
    }
    // The driver tells how to install one of NVIDIA's.
    if Package::of_library(name).is_some() {
        return error;
    }
    let variable = tools.target.dialect().library_path_variable;
    error.help(format!(
        "check the name, or name the library's folder with `link_search(..)` or in {variable}"
    ))
}
