//! The places where a toolkit may be, in order, each with its verdict.

use super::Toolkit;
use super::layout::{bin_folders, expand, nvcc_below, nvcc_in};
use super::probe::probe;
use crate::base::collections::{Gather, PushAll};
use crate::base::{Cargo, Result, os};
use crate::cuda::Target;
use std::path::{Path, PathBuf};

const NVCC_VARIABLES: [&str; 2] = ["CUDACXX", "NVCC"];
const ROOT_VARIABLES: [&str; 4] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"];
const ENVIRONMENTS: [&str; 2] = ["CONDA_PREFIX", "VIRTUAL_ENV"];
const FETCHED: &str = "fetched by nvcc-build";

const USUAL_PLACES: [&str; 5] = [
    "usr/local/cuda",
    "usr/local/cuda-*",
    "opt/cuda",
    "usr/lib/nvidia-cuda-toolkit",
    "opt/nvidia/hpc_sdk/Linux_*/2*/cuda/1*",
];
const USUAL_PLACES_ON_WINDOWS: [&str; 1] = ["NVIDIA GPU Computing Toolkit/CUDA/v*"];

pub(crate) struct Candidate {
    /// The place, as the user knows it.
    pub(crate) place: String,
    /// Whether the user named it, so that no other may be used in its stead.
    pub(crate) is_named: bool,
    /// `Err` says why there is no usable toolkit there.
    pub(crate) verdict: Result<Toolkit, String>,
}

/// Tries the places in order, up to the one that `is_last`. A variable is watched only if the
/// search reaches it. `fetched` lists the folders where a download would lie.
pub(crate) fn candidates(
    cargo: &Cargo,
    target: &Target,
    fetched: fn(&Cargo) -> Result<Vec<PathBuf>>,
    is_last: &dyn Fn(&Candidate) -> bool,
) -> Result<Vec<Candidate>> {
    let stages: [&dyn Fn() -> Result<Vec<SearchPlace>>; 7] = [
        &|| in_variable(cargo, &NVCC_VARIABLES),
        &|| in_variable(cargo, &ROOT_VARIABLES),
        &|| Ok(on_path(cargo)),
        &|| in_variable(cargo, &ENVIRONMENTS[..1]),
        &|| in_variable(cargo, &ENVIRONMENTS[1..]),
        &|| Ok(usual_places()),
        &|| Ok(fetched_earlier(&fetched(cargo)?)),
    ];
    let mut tried = Vec::new();
    for stage in stages {
        for place in stage()? {
            tried.push(place.examine(target));
            if tried.last().is_some_and(is_last) {
                return Ok(tried);
            }
        }
    }
    Ok(tried)
}

/// The folder of `toolkit_dir`.
pub(crate) fn named_by_script(folder: &Path, target: &Target) -> Candidate {
    let (name, origin) = (format!("toolkit_dir({folder:?})"), "named by the script".to_owned());
    SearchPlace { name, origin, is_named: true, nvcc: in_folder(folder) }.examine(target)
}

/// `Err` says why the folder has no usable toolkit.
pub(crate) fn in_fetched_folder(folder: &Path, target: &Target) -> Result<Toolkit, String> {
    probe(&nvcc_below(folder).ok_or("it has no nvcc")?, FETCHED, target)
}

/// Has cargo rerun the script when a toolkit appears in a place of the search, or one is mended.
pub(crate) fn watch_for_installation(cargo: &Cargo, mut folders: Vec<PathBuf>) -> Result<()> {
    for variable in ENVIRONMENTS {
        folders.push_all(cargo.path(variable)?);
    }
    let (base, patterns) = usual_patterns();
    for pattern in patterns {
        // Until an HPC SDK is installed, only the start of its path is known.
        let start = pattern.split_once("/Linux_").map_or(*pattern, |(start, _)| start);
        let found = expand(base, pattern);
        folders.extend(if found.is_empty() { expand(base, start) } else { found });
    }
    let mut bins = cargo.peek_paths("PATH");
    for folder in folders {
        bins.extend(bin_folders(&folder));
    }
    for bin in bins {
        let bin = std::path::absolute(&bin).unwrap_or(bin);
        cargo.watch(&bin.join("nvcc"));
        cargo.watch_for(&bin.join("nvcc"));
        if nvcc_in(&bin).is_some() {
            cargo.watch_for(&bin.with_file_name("include").join("cuda_runtime.h"));
            cargo.watch_for(&bin.with_file_name("nvvm").join("bin/cicc"));
        }
    }
    Ok(())
}

/// An nvcc, or why a place has none.
type Nvcc = Result<PathBuf, &'static str>;

/// Where the search looks for an nvcc.
struct SearchPlace {
    name: String,
    origin: String,
    is_named: bool,
    nvcc: Nvcc,
}

impl SearchPlace {
    fn new(name: &str, origin: &str, nvcc: Nvcc) -> Self {
        Self { name: name.to_owned(), origin: origin.to_owned(), is_named: false, nvcc }
    }

    fn folder(folder: &Path, origin: &str) -> Self {
        Self::new(&folder.to_string_lossy(), origin, in_folder(folder))
    }

    fn examine(self, target: &Target) -> Candidate {
        let verdict = self.nvcc.map_err(str::to_owned).and_then(|nvcc| {
            let nvcc = std::path::absolute(&nvcc).unwrap_or(nvcc);
            let toolkit = probe(&nvcc, &self.origin, target);
            toolkit.map_err(|reason| format!("{} does not work: {reason}", nvcc.display()))
        });
        Candidate { place: self.name, is_named: self.is_named, verdict }
    }
}

fn in_folder(folder: &Path) -> Nvcc {
    let reason = if folder.is_dir() { "it has no bin/nvcc" } else { "there is no such folder" };
    nvcc_below(folder).ok_or(reason)
}

/// The place of the first of these variables that is set.
fn in_variable(cargo: &Cargo, variables: &[&str]) -> Result<Vec<SearchPlace>> {
    let Some((variable, value)) = cargo.first_path_of(variables)? else {
        return Ok(vec![SearchPlace::new(&variables.join(", "), "", Err("not set"))]);
    };
    let mut is_named = !ENVIRONMENTS.contains(&variable);
    let origin = format!("{} {variable}", if is_named { "named by" } else { "found through" });
    let nvcc = if NVCC_VARIABLES.contains(&variable) {
        let nvcc = cargo.find_program(&value);
        nvcc.ok_or("there is no such program; flags belong in NVCC_APPEND_FLAGS")
    } else if variable == "CUDAToolkit_ROOT" && value.contains(';') && !Path::new(&value).exists() {
        // CMake takes a list. Nix names each package in it, and its nvcc may be on PATH instead.
        let mut folders = value.split(';').filter(|folder| !folder.is_empty());
        let nvcc = folders.find_map(|folder| nvcc_below(folder.as_ref()));
        is_named = nvcc.is_some();
        nvcc.ok_or("none of these folders has bin/nvcc")
    } else {
        in_folder(value.as_ref())
    };
    Ok(vec![SearchPlace { name: format!("{variable}={value}"), origin, is_named, nvcc }])
}

fn on_path(cargo: &Cargo) -> Vec<SearchPlace> {
    let place = |nvcc| SearchPlace::new("PATH", "found on PATH", nvcc);
    let found = cargo.peek_paths("PATH").iter().filter_map(|bin| nvcc_in(bin)).into_vec();
    let places = super::layout::distinct(found).into_iter().map(|nvcc| place(Ok(nvcc)));
    or_else(places.into_vec(), place(Err("it has no nvcc")))
}

fn usual_patterns() -> (&'static Path, &'static [&'static str]) {
    if os::IS_WINDOWS {
        (Path::new(r"C:\Program Files"), &USUAL_PLACES_ON_WINDOWS)
    } else {
        (Path::new("/"), &USUAL_PLACES)
    }
}

fn usual_places() -> Vec<SearchPlace> {
    let (base, patterns) = usual_patterns();
    let mut places = Vec::new();
    for pattern in patterns {
        for folder in or_else(expand(base, pattern), base.join(pattern)) {
            places.push(SearchPlace::folder(&folder, "found in a usual place"));
        }
    }
    places
}

fn fetched_earlier(folders: &[PathBuf]) -> Vec<SearchPlace> {
    let existing = folders.iter().filter(|folder| folder.exists());
    let places = existing.map(|folder| SearchPlace::folder(folder, FETCHED)).into_vec();
    or_else(places, SearchPlace::new("toolkits fetched earlier", "", Err("none")))
}

fn or_else<T>(found: Vec<T>, nothing: T) -> Vec<T> {
    if found.is_empty() { vec![nothing] } else { found }
}
