//! The places where a toolkit may be, in order, each with its verdict.

use super::layout::{expand, nvcc_below, nvcc_in};
use super::probe::probe;
use super::{Toolkit, fetch};
use crate::base::{Cargo, Error, ErrorKind, Result, os};
use crate::cuda::Target;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

const NVCC_VARIABLES: [&str; 2] = ["CUDACXX", "NVCC"];
const ROOT_VARIABLES: [&str; 4] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"];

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

/// The first usable toolkit, fetched if there is none and that is allowed.
pub(crate) fn find(cargo: &Cargo, target: &Target, fetch_by_default: bool) -> Result<Toolkit> {
    let mut tried = Vec::new();
    let decisive = visit(cargo, target, &mut |candidate| match candidate.verdict {
        Err(reason) if !candidate.is_named => {
            tried.push(format!("{}: {reason}", candidate.place));
            ControlFlow::Continue(())
        }
        _ => ControlFlow::Break(candidate),
    })?;
    let mut toolkit = match decisive {
        Some(Candidate { place, verdict, .. }) => verdict.map_err(|reason| {
            Error::new(ErrorKind::Toolkit, format!("{place} is not a usable CUDA toolkit"))
                .note(reason)
                .help("point the variable at a whole toolkit, or unset it to have one searched for")
        })?,
        None => {
            let version = fetch::allowed_version(cargo, fetch_by_default)?;
            let version = version.ok_or_else(|| not_found(tried))?;
            let toolkit = fetch::fetch(cargo, target, version, &mut |_| {})?;
            cargo.warn(fetch::notice(
                &format!("CUDA {}", toolkit.version().release()),
                toolkit.root(),
            ));
            toolkit
        }
    };
    toolkit.add_wheels(cargo, target)?;
    toolkit.watch(cargo)?;
    Ok(toolkit)
}

/// The toolkit of `toolkit_dir`, for which no other stands in.
pub(crate) fn named_by_script(cargo: &Cargo, target: &Target, folder: &Path) -> Result<Toolkit> {
    let place = Place::folder(format!("toolkit_dir({folder:?})"), "named by the script", folder);
    let mut toolkit = place.verdict(target).map_err(|reason| {
        Error::new(ErrorKind::Toolkit, format!("{} is not a usable CUDA toolkit", place.name))
            .note(reason)
            .help(
                "name the folder that holds bin/nvcc, or remove the call to have one searched for",
            )
    })?;
    toolkit.add_wheels(cargo, target)?;
    toolkit.watch(cargo)?;
    Ok(toolkit)
}

/// The toolkit of an nvcc that another build tool has chosen. `Err` says why it is unusable.
pub(crate) fn behind(nvcc: &Path, target: &Target) -> Result<Toolkit, String> {
    probe(nvcc, "named by the command", target)
}

/// Shows each candidate until `judge` breaks. A variable is watched only if the search reaches it.
pub(crate) fn visit<T>(
    cargo: &Cargo,
    target: &Target,
    judge: &mut dyn FnMut(Candidate) -> ControlFlow<T>,
) -> Result<Option<T>> {
    for stage in STAGES {
        for place in stage(cargo)? {
            let verdict = place.verdict(target);
            let candidate = Candidate { place: place.name, is_named: place.is_named, verdict };
            if let ControlFlow::Break(result) = judge(candidate) {
                return Ok(Some(result));
            }
        }
    }
    Ok(None)
}

struct Place {
    name: String,
    origin: String,
    is_named: bool,
    nvcc: Result<PathBuf, &'static str>,
}

impl Place {
    fn verdict(&self, target: &Target) -> Result<Toolkit, String> {
        let nvcc = self.nvcc.clone()?;
        let nvcc = std::path::absolute(&nvcc).unwrap_or(nvcc);
        let toolkit = probe(&nvcc, &self.origin, target);
        toolkit.map_err(|reason| format!("{} does not work: {reason}", nvcc.display()))
    }

    fn folder(name: String, origin: &str, folder: &Path) -> Self {
        let reason = if folder.is_dir() { "it has no bin/nvcc" } else { "there is no such folder" };
        Self {
            name,
            origin: origin.to_owned(),
            is_named: false,
            nvcc: nvcc_below(folder).ok_or(reason),
        }
    }

    fn empty(name: &str, reason: &'static str) -> Self {
        Self { name: name.to_owned(), origin: String::new(), is_named: false, nvcc: Err(reason) }
    }
}

type Stage = fn(&Cargo) -> Result<Vec<Place>>;

const STAGES: [Stage; 7] = [
    named_nvcc,
    named_root,
    on_path,
    |cargo| environment(cargo, "CONDA_PREFIX"),
    |cargo| environment(cargo, "VIRTUAL_ENV"),
    usual_places,
    fetched_earlier,
];

fn named_nvcc(cargo: &Cargo) -> Result<Vec<Place>> {
    let Some((variable, value)) = cargo.first_of(&NVCC_VARIABLES)? else {
        return Ok(vec![Place::empty(&NVCC_VARIABLES.join(", "), "not set")]);
    };
    Ok(vec![Place {
        name: format!("{variable}={value}"),
        origin: format!("named by {variable}"),
        is_named: true,
        nvcc: (cargo.find_program(&value))
            .ok_or("there is no such program; flags belong in NVCC_APPEND_FLAGS"),
    }])
}

fn named_root(cargo: &Cargo) -> Result<Vec<Place>> {
    let Some((variable, value)) = cargo.first_of(&ROOT_VARIABLES)? else {
        return Ok(vec![Place::empty(&ROOT_VARIABLES.join(", "), "not set")]);
    };
    let (name, origin) = (format!("{variable}={value}"), format!("named by {variable}"));
    if variable == "CUDAToolkit_ROOT" && value.contains(';') && !Path::new(&value).exists() {
        // CMake takes a list. Nix names each package in it, and its nvcc may be on PATH instead.
        let nvcc = value
            .split(';')
            .find_map(|folder| if folder.is_empty() { None } else { nvcc_below(folder.as_ref()) });
        let is_named = nvcc.is_some();
        let nvcc = nvcc.ok_or("none of these folders has bin/nvcc");
        return Ok(vec![Place { name, origin, is_named, nvcc }]);
    }
    Ok(vec![Place { is_named: true, ..Place::folder(name, &origin, value.as_ref()) }])
}

fn on_path(cargo: &Cargo) -> Result<Vec<Place>> {
    let place = |nvcc| Place {
        name: "PATH".to_owned(),
        origin: "found on PATH".to_owned(),
        is_named: false,
        nvcc: Ok(nvcc),
    };
    let found = cargo.peek_paths("PATH").iter().filter_map(|bin| nvcc_in(bin)).collect();
    let places = super::layout::distinct(found).into_iter().map(place);
    Ok(or_else(places.collect(), Place::empty("PATH", "it has no nvcc")))
}

fn environment(cargo: &Cargo, variable: &str) -> Result<Vec<Place>> {
    Ok(vec![match cargo.get(variable)? {
        Some(value) => {
            let origin = format!("found through {variable}");
            Place::folder(format!("{variable}={value}"), &origin, value.as_ref())
        }
        None => Place::empty(variable, "not set"),
    }])
}

fn usual_places(_: &Cargo) -> Result<Vec<Place>> {
    let (base, patterns) = if os::IS_WINDOWS {
        (Path::new(r"C:\Program Files"), &USUAL_PLACES_ON_WINDOWS[..])
    } else {
        (Path::new("/"), &USUAL_PLACES[..])
    };
    let places_for = |pattern: &&str| {
        let place = |folder: &PathBuf| {
            Place::folder(folder.display().to_string(), "found in a usual place", folder)
        };
        let nothing =
            Place::empty(&base.join(pattern).to_string_lossy(), "there is no such folder");
        or_else(expand(base, pattern).iter().map(place).collect(), nothing)
    };
    Ok(patterns.iter().flat_map(places_for).collect())
}

fn fetched_earlier(cargo: &Cargo) -> Result<Vec<Place>> {
    let place =
        |folder: &PathBuf| Place::folder(folder.display().to_string(), fetch::ORIGIN, folder);
    let places = fetch::fetched_earlier(cargo)?.iter().map(place).collect();
    Ok(or_else(places, Place::empty("toolkits fetched earlier", "none")))
}

fn or_else(places: Vec<Place>, nothing: Place) -> Vec<Place> {
    if places.is_empty() { vec![nothing] } else { places }
}

fn not_found(tried: Vec<String>) -> Error {
    let error = Error::new(ErrorKind::ToolkitNotFound, "no CUDA toolkit was found");
    (tried.into_iter().fold(error, |error, place| error.note(format!("tried {place}"))))
        .help("set NVCC_BUILD_FETCH=1 to have one downloaded with pip (270 MB; no root or GPU needed)")
        .help("or install one (https://developer.nvidia.com/cuda-downloads, or `conda install -c conda-forge cuda-nvcc`) and set CUDA_HOME")
        .help("or set NVCC_BUILD_SKIP=1 to compile no CUDA, for docs, clippy and editors")
}
