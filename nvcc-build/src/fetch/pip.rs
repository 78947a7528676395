//! Unpacks wheels with pip, or with uv.

use super::download::{Download, WRONG_HASH};
use super::wheels::MARK;
use crate::base::cargo::parse_switch;
use crate::base::collections::{Gather, Mapped};
use crate::base::{Cargo, Cmd, Result, fs};
use crate::cuda::Target;
use std::path::{Path, PathBuf};

/// The tags of NVIDIA's wheels. With `--platform`, pip takes no older tag than those that it is given.
const PLATFORMS: [&str; 4] =
    ["manylinux2014", "manylinux_2_25", "manylinux_2_27", "manylinux_2_28"];

/// uv reads none of pip's settings. It gets each of these variables of pip's under the first of its
/// own names, unless one of those is set.
const SETTINGS_FOR_UV: [(&str, &[&str]); 6] = [
    ("PIP_INDEX_URL", &["UV_INDEX_URL", "UV_DEFAULT_INDEX"]),
    ("PIP_EXTRA_INDEX_URL", &["UV_EXTRA_INDEX_URL", "UV_INDEX"]),
    ("PIP_FIND_LINKS", &["UV_FIND_LINKS"]),
    ("PIP_TRUSTED_HOST", &["UV_INSECURE_HOST"]),
    ("PIP_CERT", &["SSL_CERT_FILE"]),
    ("PIP_PROXY", &["ALL_PROXY"]),
];

/// These undo a `prefix` and a `root` among pip's settings, with which `--target` fails or is empty.
pub(super) const NO_OTHER_PLACE: [&str; 2] = ["--prefix=", "--root=/"];

impl Download<'_> {
    /// Returns the folder in `side` that holds the wheels' files. Each requirement has its hashes.
    /// Without a `target`, the wheels are for this machine.
    pub(super) fn wheels(
        &self,
        requirements: &str,
        target: Option<&Target>,
        side: &Path,
    ) -> Result<PathBuf> {
        let mut installer = installer(self.cargo).ok_or_else(|| {
            self.failure("pip is missing", "install pip (python3-pip on Debian and Ubuntu)")
                .note("tried `python3 -m pip`, `python -m pip`, pip3, pip and uv")
        })?;
        if let Some(target) = target {
            installer = for_target(installer, target);
        }
        let (wheels, list) = (side.join("wheels"), side.join("requirements.txt"));
        fs::write(&list, requirements)?;
        fs::write(&side.join(NO_PACKAGES), "")?;
        let command = if is_uv(&installer) { uv(self.cargo, installer) } else { pip(installer) };
        let command = command
            .args(["--no-deps", "--require-hashes", "--only-binary", ":all:", "--target"])
            .args([wheels.as_os_str(), "-r".as_ref(), list.as_os_str()])
            // What a killed pip leaves then goes with the side folder.
            .env("TMPDIR", side)
            .cwd(side);
        let finished = self.run(&command)?;
        if finished.status.success() {
            fs::rename(&list, &wheels.join(MARK))?;
            return Ok(wheels);
        }
        let (reason, help) = diagnose(&finished.output);
        let mut error = self.failure(reason, help).tool_output(&finished.output);
        if is_uv(&command) {
            error = error.note("uv stands in for pip: it does not read pip.conf, and where a variable of its own is set, that beats pip's");
        }
        Err(error.note(format!("command: {command}")))
    }
}

/// An empty list. It takes the place of those that the user keeps for their Python environment.
const NO_PACKAGES: &str = "none.txt";

/// The user's settings say where wheels come from, but not which are installed, or where.
fn pip(command: Cmd) -> Cmd {
    (command.args(["--no-input", "--no-compile", "--disable-pip-version-check"]))
        .args(NO_OTHER_PLACE)
        .env("PIP_USER", "0")
        .env("PIP_DRY_RUN", "0")
        .env("PIP_REQUIRE_VIRTUALENV", "0")
        .env("PIP_CONSTRAINT", NO_PACKAGES)
        .env("PIP_REQUIREMENT", NO_PACKAGES)
}

fn uv(cargo: &Cargo, command: Cmd) -> Cmd {
    // A link into uv's cache would break when that is cleaned.
    let mut command = command.arg("--link-mode=copy");
    command = command.env("UV_CONSTRAINT", NO_PACKAGES).env("UV_OVERRIDE", NO_PACKAGES);
    for (of_pip, of_uv) in SETTINGS_FOR_UV {
        let is_free = of_uv.iter().all(|name| cargo.peek(name).is_none());
        if let Some(mut value) = cargo.peek(of_pip).filter(|_| is_free) {
            if of_pip == "PIP_FIND_LINKS" {
                value = value.split_whitespace().into_vec().join(",");
            }
            command = command.env(of_uv[0], value);
        }
    }
    let has_no_index = cargo.peek("PIP_NO_INDEX").and_then(|it| parse_switch(&it)) == Some(true);
    command.args(has_no_index.then_some("--no-index"))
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

/// Has the installer take the wheels of a target that may not be this machine.
pub(super) fn for_target(installer: Cmd, target: &Target) -> Cmd {
    if !target.is_cross() {
        return installer;
    }
    if is_uv(&installer) {
        return installer.option("--python-platform", format!("{}-manylinux_2_28", target.cpu()));
    }
    let platforms = PLATFORMS.mapped(|tag| format!("--platform={tag}_{}", target.cpu()));
    installer.arg("--only-binary=:all:").args(platforms)
}

pub(super) fn is_uv(installer: &Cmd) -> bool {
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
