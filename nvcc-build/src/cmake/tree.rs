//! CMake's build folder, which is kept only while CMake and Make can tell what is out of date.

use super::definitions::Definitions;
use super::file_api::Project;
use super::program::Program;
use crate::base::{Description, Digest, Result, Stamp, fs};
use crate::cuda::args;
use crate::plan::{HostContext, SEARCH_VARIABLES};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// CMake reads these once, or never sees them although the compilers do.
const VARIABLES: [&str; 8] = [
    "CUDAFLAGS",
    "LDFLAGS",
    "LIBRARY_PATH",
    "CMAKE_C_COMPILER_LAUNCHER",
    "CMAKE_CXX_COMPILER_LAUNCHER",
    "CMAKE_CUDA_COMPILER_LAUNCHER",
    "CL",
    "_CL_",
];
/// The `cmake` crate reads these, in each of their forms for a target.
const TARGET_VARIABLES: [&str; 5] =
    ["CC", "CFLAGS", "CXXFLAGS", "CMAKE_PREFIX_PATH", "CMAKE_TOOLCHAIN_FILE"];

/// A product that a killed tool left unfinished is empty, or was among the last to be written.
const LAST_MOMENTS: Duration = Duration::from_secs(10);

pub(super) struct Tree {
    pub(super) folder: PathBuf,
    /// The `cmake` crate gives it this name.
    pub(super) build_dir: PathBuf,
}

impl Tree {
    pub(super) fn open(work: &Path) -> Result<Self> {
        let folder = work.join("cmake");
        fs::create_dir(&folder)?;
        Ok(Self { build_dir: folder.join("build"), folder })
    }

    /// For the symlinks that complete a toolkit from pip.
    pub(super) fn toolkit(&self) -> PathBuf {
        self.folder.join("toolkit")
    }

    /// Runs `configure`, in an empty folder unless the last run had this description.
    pub(super) fn configure(
        &self,
        description: &Description,
        configure: impl FnOnce() -> Result<Project>,
    ) -> Result<Project> {
        let (record, text) = (self.folder.join("configured"), description.to_text());
        if !fs::read(&record).is_ok_and(|earlier| earlier == text.as_bytes()) {
            fs::remove(&record)?;
            fs::create_empty_dir(&self.build_dir)?;
        }
        // The cache would keep an option's old default. Without it, objects are still reused.
        let inputs = self.folder.join("inputs");
        let earlier = std::fs::read_to_string(&inputs).unwrap_or_default();
        let files = earlier.lines().filter_map(|line| Some(Path::new(line.split_once(' ')?.1)));
        if earlier.is_empty() || with_digests(files) != earlier {
            fs::remove(&inputs)?;
            fs::remove(&self.build_dir.join("CMakeCache.txt"))?;
        }
        let project = configure()?;
        fs::write(&inputs, with_digests(project.inputs.iter().map(PathBuf::as_path)))?;
        fs::write(&record, text)?;
        Ok(project)
    }

    /// Runs `build`, after removing what a killed one may have left half-written. Make would take
    /// such a file for up to date.
    pub(super) fn build<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<T> {
        let mark = self.folder.join("building");
        if let Ok(started) = mark.metadata().and_then(|mark| mark.modified()) {
            self.remove_unfinished_products(started)?;
        }
        fs::write(&mark, "A build began and has not succeeded.\n")?;
        let built = build()?;
        fs::remove(&mark)?;
        Ok(built)
    }

    fn remove_unfinished_products(&self, started: SystemTime) -> Result<()> {
        let is_product = |path: &PathBuf| {
            let mut endings = fs::file_name(path).split('.').skip(1);
            endings.any(|ending| ["o", "obj", "a", "lib", "so", "dll"].contains(&ending))
                && !fs::file_name(path).ends_with(".d")
        };
        let describe = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        };
        let products: Vec<_> =
            self.files().into_iter().filter(is_product).filter_map(describe).collect();
        let last = products.iter().map(|(modified, ..)| *modified).max();
        for (modified, size, path) in products {
            if modified >= started && (size == 0 || Some(modified + LAST_MOMENTS) > last) {
                fs::remove(&path)?;
            }
        }
        Ok(())
    }

    /// All but symlinks and the sources that `FetchContent` downloaded.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let (mut files, mut pending) = (Vec::new(), vec![self.build_dir.clone()]);
        while let Some(path) = pending.pop() {
            let is_download = fs::file_name(&path).ends_with("-src")
                && path.parent().is_some_and(|parent| parent.ends_with("_deps"));
            match path.symlink_metadata().map(|metadata| metadata.file_type()) {
                Ok(kind) if kind.is_dir() && !is_download => pending.extend(fs::children(&path)),
                Ok(kind) if kind.is_file() => files.push(path),
                _ => {}
            }
        }
        files
    }
}

/// A line for each file: its digest, a space and its path.
fn with_digests<'a>(files: impl Iterator<Item = &'a Path>) -> String {
    let digest = |file| Digest::of_file(file).map_or("missing".into(), |digest| digest.to_string());
    files.map(|file| format!("{} {}\n", digest(file), file.display())).collect()
}

/// All that CMake's cache would remember wrongly: it keeps a variable that is no longer given, and
/// what it found out about a compiler that has been replaced.
pub(super) fn describe(
    context: HostContext,
    program: &Program,
    source_dir: &Path,
    definitions: &Definitions,
) -> Result<Description> {
    let HostContext { cargo, settings, tools, .. } = context;
    let mut parts = tools.host.parts.clone();
    if let Some(toolkit) = context.cuda_tools().map(|tools| &tools.toolkit) {
        parts.extend_from_slice(toolkit.parts());
        parts.extend(toolkit.include_dirs().iter().map(|folder| folder.join("cuda_runtime.h")));
    }
    let parts = parts.iter();
    let mut description = Description::default()
        .with("the project", format!("{:?}", fs::real_path(source_dir).ok()))
        .with("its path", format!("{source_dir:?}"))
        .with("CMake", format!("{program:?}"))
        .with("the definitions", format!("{definitions:?}"))
        .with("the script's variables", format!("{:?}", settings.env))
        .with("the script's arguments", format!("{:?}", settings.cmake.configure_args))
        .with("the target", &tools.target.triple)
        .with_list("the compilers", parts.map(|part| format!("{part:?} {:?}", Stamp::of(part))));
    for name in [&VARIABLES[..], &SEARCH_VARIABLES, &args::VARIABLES].concat() {
        description = description.with_list(name, cargo.get(name)?);
    }
    for name in TARGET_VARIABLES {
        let value = tools.target.variable(cargo, name)?.map(|(_, value)| value);
        description = description.with_list(name, value);
    }
    Ok(description)
}
