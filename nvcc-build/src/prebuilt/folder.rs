//! The folder that a script names, and what is to be done with it.

use super::files::{self, MANIFEST_ENDING};
use super::inputs::Project;
use super::manifest::Manifest;
use super::settings;
use crate::base::{Cargo, Error, Paths, Result};
use crate::plan::Settings;
use std::fmt;
use std::path::{Path, PathBuf};

/// Stands in the names of files where a library has its target.
pub(super) const FATBINS: &str = "fatbins";
pub(super) const HOW_TO_UPDATE: &str = "build once with NVCC_BUILD_PREBUILT=update and a toolkit";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    UseIfItFits,
    Update,
    Check,
}

/// One call's share of a folder.
pub(crate) struct Folder {
    pub(crate) action: Action,
    pub(super) path: PathBuf,
    /// How the names of its manifest and of its Rust start.
    pub(super) stem: String,
    /// As the script gives it.
    shown: String,
}

impl Folder {
    /// `None` if the script names none, or the user refuses it.
    pub(crate) fn of(
        cargo: &Cargo,
        settings: &Settings,
        paths: &Paths,
        name: &str,
        is_library: bool,
    ) -> Result<Option<Self>> {
        let Some(path) = &settings.prebuilt else {
            return Ok(None);
        };
        let word = cargo.word("NVCC_BUILD_PREBUILT")?.unwrap_or_default();
        let action = match (word.as_str(), crate::base::cargo::parse_switch(&word)) {
            (_, Some(false)) => return Ok(None),
            ("", _) | (_, Some(true)) => Action::UseIfItFits,
            // The variable reaches the scripts of all dependencies.
            ("update", _) if is_cargos_copy(&paths.root) => {
                cargo.warn("this package is cargo's copy of a dependency, so its prebuilt folder is not updated");
                Action::UseIfItFits
            }
            ("update", _) => Action::Update,
            ("check", _) => Action::Check,
            _ => {
                return Err(Error::invalid(format!("NVCC_BUILD_PREBUILT={word:?} is not known"))
                    .help("use `update` to write the prebuilt folder, `check` to verify it, or `off` to ignore it"));
            }
        };
        // A target may be named by the path of its specification.
        let triple = settings.resolve_target(cargo).triple.replace(['/', '\\', ':'], "_");
        let stem = format!("{name}.{}", if is_library { &triple } else { FATBINS });
        let shown = path.display().to_string();
        Ok(Some(Self { action, path: paths.root.join(path), stem, shown }))
    }

    pub(super) fn manifest_path(&self) -> PathBuf {
        self.path.join(format!("{}{MANIFEST_ENDING}", self.stem))
    }

    pub(crate) fn manifest(&self, cargo: &Cargo) -> Result<Manifest> {
        for path in [&self.path, &self.manifest_path()] {
            cargo.watch(path);
            cargo.watch_for(path);
        }
        if !self.manifest_path().exists() {
            let message = format!("there is no {}/{}{MANIFEST_ENDING}", self.shown, self.stem);
            return Err(
                Error::invalid(message).help(format!("the crate's author can {HOW_TO_UPDATE}"))
            );
        }
        files::read_manifest(&self.manifest_path()).map_err(|it| self.damaged(cargo, it))
    }

    /// Fails unless the script's settings and the project's files are what they were.
    pub(super) fn compare_inputs(&self, project: &Project, manifest: &Manifest) -> Result<()> {
        let same = settings::compare(&manifest.settings, &settings::lines(project)?);
        same.and_then(|()| project.verify(&manifest.inputs)).map_err(|why| {
            Error::invalid(why).help(format!(
                "or undo that change, so that the prebuilt code can be used; to renew the code, {HOW_TO_UPDATE}"
            ))
        })
    }

    /// Unlike a folder that does not fit, a damaged one is worth a warning.
    pub(super) fn damaged(&self, cargo: &Cargo, damage: Error) -> Error {
        cargo.warn(format!("{self} is not used: {}", damage.message()));
        damage.help(format!("get the package anew, or {HOW_TO_UPDATE}"))
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the prebuilt folder {:?}", self.shown)
    }
}

/// Whether the package is one that cargo has unpacked, checked out or vendored.
fn is_cargos_copy(root: &Path) -> bool {
    root.join(".cargo-checksum.json").exists()
        || root.ancestors().any(|it| it.join(".cargo-ok").exists())
}
