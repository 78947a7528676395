//! Gets what a build needs beside its toolkit, before anything is compiled.

use super::Goal;
use crate::base::{Cargo, Result};
use crate::cuda::Toolkit;
use crate::cuda::dependency::Dependency;
use crate::link::libraries;
use crate::plan::Settings;

/// `None` if the build is optional, and has to go without CUDA for want of a download.
pub(super) fn complete(
    cargo: &Cargo,
    settings: &Settings,
    goal: Goal,
    toolkit: Option<Toolkit>,
) -> Result<Option<Toolkit>> {
    Dependency::check_all(&settings.dependencies)?;
    let Some(toolkit) = toolkit else {
        return Ok(None);
    };
    settings.unless_unavailable(cargo, fetch_all(cargo, settings, goal, toolkit))
}

fn fetch_all(
    cargo: &Cargo,
    settings: &Settings,
    goal: Goal,
    mut toolkit: Toolkit,
) -> Result<Toolkit> {
    for dependency in &settings.dependencies {
        dependency.provide(cargo)?;
    }
    if goal == Goal::Library {
        libraries::fetch_missing(cargo, settings, &mut toolkit)?;
    }
    Ok(toolkit)
}
