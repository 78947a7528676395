//! Downloads NVIDIA's wheels with pip, so that mirrors, proxies and certificates work as set up.

use super::Toolkit;
use super::layout::{expand, nvcc_below};
use super::probe::probe;
use crate::base::cargo::parse_switch;
use crate::base::{Cargo, Cmd, Error, ErrorKind, Lock, Result, Supervisor, fs, home, os};
use crate::cuda::Target;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Requirements with hashes, from `scripts/pin-toolkit.sh`. The first is the default: PTX from it
/// loads on every CUDA 13 driver.
const PINS: [(&str, &str); 6] = [
    ("13.0.2", include_str!("pins/13.0.2.txt")),
    ("13.1.1", include_str!("pins/13.1.1.txt")),
    ("13.2.2", include_str!("pins/13.2.2.txt")),
    ("13.3.1", include_str!("pins/13.3.1.txt")),
    ("13.4.3", include_str!("pins/13.4.3.txt")),
    ("13.5.0", include_str!("pins/13.5.0.txt")),
];
pub(crate) const AREA: &str = "toolkits";
pub(super) const ORIGIN: &str = "fetched by nvcc-build";
const WRONG_HASH: &str = "a download does not have its pinned hash";
const OFFLINE: &str = "CARGO_NET_OFFLINE";

#[derive(Clone, Copy)]
pub(crate) struct Pin {
    pub(crate) version: &'static str,
    requirements: &'static str,
}

impl Pin {
    /// Takes `13.1.1` or `13.1`; `None` is the default. `origin` names the value in the error.
    pub(crate) fn find(origin: &str, wanted: Option<&str>) -> Result<Self> {
        let wanted = wanted.map_or(PINS[0].0, str::trim);
        let matches = |version: &str| format!("{version}.").starts_with(&format!("{wanted}."));
        let found = PINS.into_iter().find(|(version, _)| matches(version));
        let (version, requirements) = found.ok_or_else(|| {
            Error::invalid(format!("{origin} asks for \"{wanted}\", which cannot be fetched"))
                .note("the wheels of CUDA 12 hold no nvcc; conda-forge has it as cuda-nvcc")
                .help(format!("use one of {}", PINS.map(|(version, _)| version).join(" ")))
        })?;
        Ok(Self { version, requirements })
    }
}

/// The version that may be fetched, if any.
pub(super) fn allowed_version(cargo: &Cargo, by_default: bool) -> Result<Option<Pin>> {
    let value = cargo.get("NVCC_BUILD_FETCH")?;
    let pin = |wanted| Pin::find("NVCC_BUILD_FETCH", wanted);
    match value.as_deref().map_or(Some(by_default), parse_switch) {
        Some(allowed) => allowed.then(|| pin(None)).transpose(),
        None => pin(value.as_deref()).map(Some),
    }
}

/// The version that the user named and no other; else the default, then the newest.
pub(super) fn fetched_earlier(cargo: &Cargo) -> Result<Vec<PathBuf>> {
    let Some(home) = home::find(cargo)? else {
        return Ok(Vec::new());
    };
    let mut folders = expand(&home.join(AREA), "1*");
    folders.sort_by_key(|folder| !folder.ends_with(PINS[0].0));
    let value = cargo.get("NVCC_BUILD_FETCH")?;
    if let Some(named) = value.filter(|value| parse_switch(value).is_none()) {
        let pin = Pin::find("NVCC_BUILD_FETCH", Some(&named))?;
        folders.retain(|folder| folder.ends_with(pin.version));
    }
    Ok(folders)
}

pub(crate) fn notice(toolkit: &Toolkit) -> String {
    format!(
        "fetched CUDA {} into {}; NVIDIA's licence applies to it: https://docs.nvidia.com/cuda/eula/",
        toolkit.version().release(),
        toolkit.root().display()
    )
}

/// Installs into a side folder and renames it, so a toolkit is either whole or absent.
/// `on_download` is told that side folder before the download starts.
pub(crate) fn fetch(
    cargo: &Cargo,
    target: &Target,
    pin: Pin,
    on_download: &mut dyn FnMut(&Path),
) -> Result<Toolkit> {
    let failed = |reason: String| failure(pin, &reason);
    let home = home::find(cargo)?.ok_or_else(|| {
        failed("there is no home folder to keep it in".into()).help("set NVCC_BUILD_CACHE_DIR")
    })?;
    let unwritable = |cause| {
        failed(format!("{} is unusable: {cause}", home.display()))
            .help("point NVCC_BUILD_CACHE_DIR at a folder that you can write")
    };
    let area = home::create_area(&home, AREA).map_err(unwritable)?;
    let _lock = Lock::acquire(&area.join("lock"), || {}).map_err(unwritable)?;

    let folder = area.join(pin.version);
    let usable =
        |folder: &Path| probe(&nvcc_below(folder).ok_or("it has no nvcc")?, ORIGIN, target);
    if let Ok(toolkit) = usable(&folder) {
        return Ok(toolkit);
    }
    if is_offline(cargo) {
        let version = pin.version;
        return Err(failed(format!("{OFFLINE} forbids the network"))
            .help(format!("unset it for one build, or for `cargo nvcc fetch {version}`")));
    }
    let partial = area.join("partial");
    fs::create_empty_dir(&partial)?;
    on_download(&partial);
    let installed = install(cargo, pin, &partial).and_then(|wheels| {
        usable(&wheels).map_err(|reason| failed(format!("it does not run here: {reason}")))?;
        backdate(&wheels);
        fs::remove(&folder)?;
        fs::rename(&wheels, &folder)
    });
    let _ = fs::remove(&partial);
    installed?;
    usable(&folder).map_err(failed)
}

fn is_offline(cargo: &Cargo) -> bool {
    cargo.peek(OFFLINE).and_then(|value| parse_switch(&value)) == Some(true)
}

/// Whether a download failed for a reason that may pass. A wrong hash may be an attack.
pub(crate) fn is_unavailable(error: &Error) -> bool {
    error.kind() == ErrorKind::Fetch && !error.message().ends_with(WRONG_HASH)
}

/// Has cargo rerun the script once a download may work, and returns a sentence that says when.
pub(crate) fn try_again_later(cargo: &Cargo) -> Result<&'static str> {
    if is_offline(cargo) {
        cargo.get(OFFLINE)?;
        return Ok("the first build without that variable tries again");
    }
    cargo.rerun_next_time();
    Ok("each build tries again, unless NVCC_BUILD_FETCH=0")
}

fn failure(pin: Pin, reason: &str) -> Error {
    Error::new(ErrorKind::Fetch, format!("cannot fetch CUDA {}: {reason}", pin.version))
}

fn install(cargo: &Cargo, pin: Pin, partial: &Path) -> Result<PathBuf> {
    let installer = installer(cargo).ok_or_else(|| {
        failure(pin, "pip is missing")
            .note("tried `python3 -m pip`, `python -m pip`, pip3, pip and uv")
            .help("install pip (python3-pip on Debian and Ubuntu), or a toolkit and set CUDA_HOME")
    })?;
    let (wheels, requirements) = (partial.join("wheels"), partial.join("requirements.txt"));
    fs::write(&requirements, pin.requirements)?;
    let for_pip = ["--no-input", "--no-compile", "--disable-pip-version-check"];
    let options = if is_uv(&installer) { &[][..] } else { &for_pip };
    let command = installer
        .args(options)
        .args(["--no-deps", "--require-hashes", "--only-binary", ":all:", "--target"])
        .args([wheels.as_os_str(), "-r".as_ref(), requirements.as_os_str()])
        // What a killed pip leaves then goes with the side folder.
        .env("TMPDIR", partial)
        .env("PIP_USER", "0")
        .env("PIP_REQUIRE_VIRTUALENV", "0")
        .cwd(partial);
    let finished = Supervisor::new(cargo.in_build_script()).run(&command);
    let finished = finished.map_err(|cause| Error::io("run", &command.program, cause))?;
    if finished.status.success() {
        return Ok(wheels);
    }
    let (reason, help) = diagnose(&finished.output);
    Err(failure(pin, reason)
        .tool_output(&finished.output)
        .note(format!("command: {command}"))
        .help(help))
}

/// `pip install`, as it can be run here.
pub(super) fn installer(cargo: &Cargo) -> Option<Cmd> {
    let pips: [&[&str]; 4] =
        [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];
    let working = |words: &[&str]| {
        let command = Cmd::new(cargo.find_program(words[0])?).args(&words[1..]);
        command.clone().arg("--version").ask().is_ok().then_some(command)
    };
    let pip = pips.into_iter().find_map(working).map(|pip| pip.arg("install"));
    pip.or_else(|| Some(working(&["uv"])?.args(["pip", "install"])))
}

pub(super) fn is_uv(installer: &Cmd) -> bool {
    installer.program.file_stem().is_some_and(|name| name == "uv")
}

fn diagnose(output: &str) -> (&'static str, &'static str) {
    let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    if says(&["DO NOT MATCH THE HASHES", "Hash mismatch"]) {
        (WRONG_HASH, "check pip's index and proxy; nothing was installed")
    } else if says(&["No space left"]) {
        ("the disk is full", "free 600 MB, or move NVCC_BUILD_CACHE_DIR")
    } else if says(&["CERTIFICATE_VERIFY_FAILED", "invalid peer certificate"]) {
        ("pip does not trust the index's certificate", "set PIP_CERT")
    } else if says(&[
        "ConnectionError",
        "ConnectTimeout",
        "ProxyError",
        "connection broken",
        "Failed to fetch",
    ]) {
        (
            "pip is offline: it cannot reach its index",
            "check the network, or set PIP_INDEX_URL to a mirror",
        )
    } else if says(&["No matching distribution", "Client Error", "No solution found"]) {
        (
            "the index refused NVIDIA's wheels, or has none for this machine",
            "check PIP_INDEX_URL and its credentials, or install a toolkit and set CUDA_HOME",
        )
    } else {
        ("pip failed", "see its message above, or install a toolkit and set CUDA_HOME")
    }
}

/// Cargo reruns a script if a file that it watches is newer than the script's start.
fn backdate(path: &Path) {
    fs::children(path).iter().for_each(|child| backdate(child));
    let yesterday = SystemTime::now() - Duration::from_secs(24 * 60 * 60);
    // Windows needs a handle for writing, which a folder cannot give on Linux.
    let file = std::fs::File::options().read(true).write(os::IS_WINDOWS).open(path);
    let _ = file.and_then(|file| file.set_modified(yesterday));
}
