//! Which list of architectures counts, and what a group makes of it.

use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::{ArchSpec, Archs, Target, Toolkit, Unsupported, toolkit};
use crate::plan::{Group, Settings};

const VARIABLES: [&str; 3] = ["CUDA_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"];

pub(crate) struct Selected {
    pub(crate) archs: Archs,
    /// Such as `CUDA_ARCHS` or `the GPUs present`.
    pub(crate) origin: &'static str,
}

pub(crate) fn select(
    cargo: &Cargo,
    settings: &Settings,
    toolkit: &Toolkit,
    target: &Target,
) -> Result<Selected> {
    let detected = std::cell::OnceCell::new();
    let gpus = || detected.get_or_init(|| toolkit::gpus_present(cargo, toolkit)).clone();
    let own = |origin, list: &Option<String>| -> Result<_> {
        let spec = ArchSpec::parse(origin, list.as_deref().unwrap_or_default())?;
        Ok((!spec.is_empty()).then_some((origin, spec)))
    };
    // Both are parsed even where they are not used, so that their author sees a slip.
    let default = own("default_archs", &settings.default_archs)?;
    let fallback = own("fallback_archs", &settings.fallback_archs)?;
    let implied = |origin, list| ArchSpec::parse(origin, list).map(|spec| (origin, spec));

    let ((origin, spec), unsupported) = match (from_user(cargo)?, default, fallback) {
        (Some(user), ..) => (user, Unsupported::Refuse),
        (None, Some(default), _) => (default, Unsupported::Drop),
        _ if !target.is_cross() && !gpus().is_empty() => {
            (implied("the GPUs present", "native")?, Unsupported::Drop)
        }
        (None, None, Some(fallback)) => (fallback, Unsupported::Drop),
        (None, None, None) => (implied("the default", "all-major")?, Unsupported::Drop),
    };
    let mut resolved = spec.resolve_with(&toolkit.supported, &gpus, unsupported)?;
    if resolved.archs.is_empty() && !resolved.dropped.is_empty() {
        return Err(resolved.dropped.remove(0).help("or choose others with CUDA_ARCHS"));
    }
    for refusal in &resolved.dropped {
        cargo.warn(format!("{}; it is left out", refusal.message()));
    }

    let mut archs = resolved.archs;
    if let Some(min) = settings.main.min_arch {
        let suitable = archs.clone().starting_at(min);
        if suitable.is_empty() {
            let message = format!(
                "this code needs architecture {min} or later, but {origin} gives only {archs}"
            );
            return Err(Error::new(ErrorKind::Architecture, message)
                .note(format!("its build script calls `min_arch({min})`"))
                .help(format!(
                    "add {min} or a later one to CUDA_ARCHS; it will not run on older GPUs"
                )));
        }
        if suitable != archs && unsupported == Unsupported::Refuse {
            cargo.warn(format!("this code needs architecture {min} or later, so of {origin} it gets only {suitable}"));
        }
        archs = suitable;
    }
    Ok(Selected { archs, origin })
}

fn from_user(cargo: &Cargo) -> Result<Option<(&'static str, ArchSpec)>> {
    for variable in VARIABLES {
        let spec = ArchSpec::parse(variable, &cargo.get(variable)?.unwrap_or_default())?;
        if !spec.is_empty() {
            return Ok(Some((variable, spec)));
        }
    }
    Ok(None)
}

/// Empty if the group is to be left out.
pub(super) fn of_group(group: &Group, build: &Archs, toolkit: &Toolkit) -> Result<Archs> {
    let archs = match &group.archs {
        Some(list) => {
            let spec = ArchSpec::parse(&format!("the group {}", group.name), list)?;
            let gpus = || build.all().iter().map(|arch| arch.number()).collect();
            let own = spec.resolve_with(&toolkit.supported, &gpus, Unsupported::Drop)?;
            own.archs.serving(build)
        }
        None => build.clone(),
    };
    Ok(archs.starting_at(group.min_arch.unwrap_or(0)))
}
