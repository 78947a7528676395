//! Unpacks wheels with pip, or with uv.

use super::{Download, WRONG_HASH};
use crate::base::{Cargo, Cmd, Result, fs};
use crate::cuda::Target;
use std::path::{Path, PathBuf};

/// The tags of NVIDIA's wheels. With `--platform`, pip takes no older tag than those that it is given.
const PLATFORMS: [&str; 4] =
    ["manylinux2014", "manylinux_2_25", "manylinux_2_27", "manylinux_2_28"];

impl Download<'_> {
    /// Returns the folder in `partial` that holds the wheels' files. Each requirement has its
    /// hashes. Without a `target`, the wheels are for this machine.
    pub(crate) fn wheels(
        &self,
        requirements: &str,
        target: Option<&Target>,
        partial: &Path,
    ) -> Result<PathBuf> {
        let mut installer = installer(self.cargo).ok_or_else(|| {
            self.failure_with("pip is missing", "install pip (python3-pip on Debian and Ubuntu)")
                .note("tried `python3 -m pip`, `python -m pip`, pip3, pip and uv")
        })?;
        if let Some(target) = target {
            installer = for_target(installer, target);
        }
        let (wheels, list) = (partial.join("wheels"), partial.join("requirements.txt"));
        fs::write(&list, requirements)?;
        let for_pip = ["--no-input", "--no-compile", "--disable-pip-version-check"];
        let options = if is_uv(&installer) { &[][..] } else { &for_pip };
        let command = installer
            .args(options)
            .args(["--no-deps", "--require-hashes", "--only-binary", ":all:", "--target"])
            .args([wheels.as_os_str(), "-r".as_ref(), list.as_os_str()])
            // What a killed pip leaves then goes with the side folder.
            .env("TMPDIR", partial)
            .env("PIP_USER", "0")
            .env("PIP_REQUIRE_VIRTUALENV", "0")
            .cwd(partial);
        let finished = self.run(&command)?;
        if finished.status.success() {
            return Ok(wheels);
        }
        let (reason, help) = diagnose(&finished.output);
        let error = self.failure_with(reason, help);
        Err(error.tool_output(&finished.output).note(format!("command: {command}")))
    }
}

/// `pip install`, as it can be run here.
pub(crate) fn installer(cargo: &Cargo) -> Option<Cmd> {
    let pips: [&[&str]; 4] =
        [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];
    let working = |words: &[&str]| {
        let command = Cmd::new(cargo.find_program(words[0])?).args(&words[1..]);
        command.clone().arg("--version").ask().is_ok().then_some(command)
    };
    let pip = pips.into_iter().find_map(working).map(|pip| pip.arg("install"));
    pip.or_else(|| Some(working(&["uv"])?.args(["pip", "install"])))
}

/// Has the installer take the wheels of a target that may not be this machine.
pub(crate) fn for_target(installer: Cmd, target: &Target) -> Cmd {
    if !target.is_cross() {
        return installer;
    }
    if is_uv(&installer) {
        return installer.option("--python-platform", format!("{}-manylinux_2_28", target.cpu()));
    }
    let platforms = PLATFORMS.map(|tag| format!("--platform={tag}_{}", target.cpu()));
    installer.arg("--only-binary=:all:").args(platforms)
}

fn is_uv(installer: &Cmd) -> bool {
    installer.program.file_stem().is_some_and(|name| name == "uv")
}

fn diagnose(output: &str) -> (&'static str, &'static str) {
    let says = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    if says(&["DO NOT MATCH THE HASHES", "Hash mismatch"]) {
        (WRONG_HASH, "check pip's index and proxy; nothing was installed")
    } else if says(&["No space left"]) {
        ("the disk is full", "free some space, or move NVCC_BUILD_CACHE_DIR")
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
            "check PIP_INDEX_URL and its credentials",
        )
    } else {
        ("pip failed", "see its message above")
    }
}
