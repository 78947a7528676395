//! Installs pinned packages of conda-forge, which has the nvcc that the wheels of CUDA 12 lack.

use super::download::{Download, WRONG_HASH};
use super::wheels;
use crate::base::text::strings;
use crate::base::{Cargo, Cmd, Result, fs};
use std::path::{Path, PathBuf};

/// The result is a folder of our own: no environment in the user's list, and no link into the
/// client's cache, which may be cleaned.
const SETTINGS: [(&str, &str); 4] = [
    ("ALWAYS_COPY", "true"),
    ("ALWAYS_SOFTLINK", "false"),
    ("DRY_RUN", "false"),
    ("REGISTER_ENVS", "false"),
];

/// In an activated shell these programs are functions, and need not be on `PATH`.
pub(super) fn client(cargo: &Cargo) -> Option<PathBuf> {
    let mut names = Vec::new();
    names.extend(cargo.peek("CONDA_EXE"));
    names.extend(cargo.peek("MAMBA_EXE"));
    names.extend(strings(&["conda", "mamba", "micromamba"]));
    names.iter().find_map(|name| cargo.find_program(name))
}

impl Download<'_> {
    /// Returns the folder in `side` that holds the packages' files, none of which names that folder.
    /// Each line of `packages` is `name=version=build[sha256=hash]`. Unlike a list of URLs, that
    /// goes by the user's mirrors.
    pub(super) fn conda_packages(&self, packages: &str, side: &Path) -> Result<PathBuf> {
        let client = client(self.cargo).ok_or_else(|| {
            self.failure("it needs a conda client", "install micromamba, mamba or conda")
                .note("NVIDIA's wheels of CUDA 12 hold no nvcc")
        })?;
        let prefix = side.join("prefix");
        let mut command = Cmd::new(client)
            .args("create --yes --quiet --no-deps --override-channels -c conda-forge".split(' '))
            .option("--prefix", &prefix)
            .args(packages.lines())
            .cwd(side);
        for (name, value) in SETTINGS {
            command =
                command.env(format!("CONDA_{name}"), value).env(format!("MAMBA_{name}"), value);
        }
        let finished = self.run(&command)?;
        if !finished.status.success() {
            let help = "check the network, and that its mirror of conda-forge has these packages";
            let error = self.failure("the conda client failed", help).tool_output(&finished.output);
            return Err(error.note(format!("command: {command}")));
        }
        // Each client checks a download against its record, but an old one ignores our hash.
        for package in packages.lines() {
            let (name, hash) = package.split_once("[sha256=").unwrap_or_default();
            let record = prefix.join(format!("conda-meta/{}.json", name.replace('=', "-")));
            if !String::from_utf8_lossy(&fs::read(&record)?).contains(hash.trim_end_matches(']')) {
                let help = "check the mirror of conda-forge; nothing was installed";
                return Err(self.failure(WRONG_HASH, help));
            }
        }
        wheels::mark_with_list(&prefix)?;
        Ok(prefix)
    }
}
