//! One call of a script, checked as far as it can be with no tool at hand.

use super::names::Reservation;
use super::{Goal, checks, unused, workspace};
use crate::base::collections::Mapped;
use crate::base::{Cargo, Error, ErrorKind, Paths, Result};
use crate::cuda::{NvccArgs, Target};
use crate::plan::{INCLUDE_KEY, Settings, metadata_key};
use crate::prebuilt::Folder;
use std::sync::OnceLock;

pub(super) struct Request<'a> {
    pub(super) cargo: Cargo,
    pub(super) settings: &'a Settings,
    pub(super) name: &'a str,
    pub(super) paths: Paths,
    pub(super) args: NvccArgs,
    pub(super) reservation: Reservation<'a>,
    pub(super) goal: Goal,
    pub(super) target: Target,
    pub(super) prebuilt: Option<Folder>,
    /// Why that folder is not used, once it has been tried.
    pub(super) misfit: OnceLock<Error>,
}

impl<'a> Request<'a> {
    pub(super) fn check(
        cargo: Cargo,
        settings: &'a Settings,
        name: &'a str,
        goal: Goal,
    ) -> Result<Self> {
        checks::request(settings, name, goal)?;
        unused::settings(&cargo, settings, goal);
        let (reservation, paths) = Reservation::new(&cargo, settings, name, goal)?;
        let args = settings.read_args(&cargo, &paths.root)?;
        checks::own_flags(&cargo, settings, &args)?;
        export_headers(&cargo, settings, &paths, name)?;
        let prebuilt = match goal {
            Goal::Library if !settings.shared => Folder::of(&cargo, settings, &paths, name, true)?,
            Goal::Images => Folder::of(&cargo, settings, &paths, name, false)?,
            _ => None,
        };
        let (target, misfit) = (settings.resolve_target(&cargo), OnceLock::new());
        Ok(Self { cargo, settings, name, paths, args, reservation, goal, target, prebuilt, misfit })
    }

    /// Adds what the environment tells of a tool's error, and names its files as rustc would.
    pub(super) fn explain(&self, error: Error) -> Error {
        let mut error = self.cargo.unexpanded_homes().into_iter().fold(error, Error::note);
        // A prebuilt folder that fits would have spared the user a missing tool.
        if let Some((why, misfit)) = self.why_not_prebuilt().zip(self.misfit.get()) {
            if error.kind() != ErrorKind::Compile && error.message() != misfit.message() {
                error = error.note(why).with_details_of(misfit);
            }
        }
        error.map_tool_output(|output| workspace::relocate(&self.cargo, &self.paths, output))
    }

    pub(super) fn why_not_prebuilt(&self) -> Option<String> {
        Some(format!("{} does not fit: {}", self.prebuilt.as_ref()?, self.misfit.get()?.message()))
    }

    /// Shows what the compilers printed.
    pub(super) fn warn(&self, printed: &str) {
        self.cargo.warn(workspace::relocate(&self.cargo, &self.paths, printed));
    }
}

/// A dependency's headers are handed on too, since the exported ones may include them.
fn export_headers(cargo: &Cargo, settings: &Settings, paths: &Paths, name: &str) -> Result<()> {
    let own = settings.exported_includes.mapped(|folder| paths.root.join(folder));
    if let Some(absent) = own.iter().find(|folder| !folder.is_dir()) {
        return Err(paths.missing("the exported folder", absent));
    }
    cargo.export_paths("include", &own)?;
    let inherited = cargo.dependency_paths(INCLUDE_KEY);
    cargo.export_paths(&metadata_key(INCLUDE_KEY, name), &[own, inherited].concat())
}
