//! Which list of architectures counts, and what a group makes of it.

use crate::base::collections::Mapped;
use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::args::{self, ArchFlags};
use crate::cuda::{ArchSpec, Archs, Supported, Target, Toolkit, Unsupported, gpus, toolkit};
use crate::plan::{Group, Settings};

const VARIABLES: [&str; 3] = ["CUDA_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"];

/// The origin of a list that nobody has asked for.
pub(super) const THE_DEFAULT: &str = "the default";

pub(crate) struct Selected {
    pub(crate) archs: Archs,
    /// Such as `CUDA_ARCHS` or `the GPUs present`.
    pub(crate) origin: &'static str,
}

impl Settings {
    /// These settings, with the flags for architectures moved out of nvcc's variables, for us and
    /// for each tool that we run.
    pub(crate) fn with_arch_flags(&self) -> Self {
        let mut settings = self.clone();
        settings.arch_flags = ArchFlags::of_variables(&self.cargo());
        for (name, others) in &settings.arch_flags.variables {
            settings.env.insert((*name).to_owned(), others.clone());
        }
        settings
    }
}

/// Whether the GPUs of this machine decide the build. A malformed list is for `select` to report.
pub(super) fn come_from_this_machine(cargo: &Cargo, settings: &Settings, target: &Target) -> bool {
    let Ok(mut lists) = from_user(cargo, settings) else {
        return false;
    };
    if lists.is_empty() {
        lists.extend(from_script("default_archs", &settings.default_archs).unwrap_or_default());
    }
    let is_native = lists.is_empty() || lists.iter().any(|(_, spec)| spec.has_native());
    is_native && !settings.is_shipped && !target.is_cross() && !gpus::visible(cargo).is_empty()
}

pub(crate) fn select(
    cargo: &Cargo,
    settings: &Settings,
    toolkit: &Toolkit,
    target: &Target,
) -> Result<Selected> {
    let detected = std::cell::OnceCell::new();
    let gpus = || detected.get_or_init(|| toolkit::gpus_present(cargo, toolkit)).clone();
    select_among(cargo, settings, &toolkit.supported, &gpus, target)
}

/// `gpus` gives those that are present.
pub(super) fn select_among(
    cargo: &Cargo,
    settings: &Settings,
    supported: &Supported,
    gpus: &dyn Fn() -> Vec<u32>,
    target: &Target,
) -> Result<Selected> {
    if let Some(archs) = settings.recorded_archs.clone() {
        return Ok(Selected { archs, origin: "the prebuilt folder" });
    }
    // Both are parsed even where they are not used, so that their author sees a slip.
    let default = from_script("default_archs", &settings.default_archs)?;
    let fallback = from_script("fallback_archs", &settings.fallback_archs)?;

    let mut lists = from_user(cargo, settings)?;
    let unsupported = if lists.is_empty() { Unsupported::Drop } else { Unsupported::Refuse };
    if lists.is_empty() {
        lists.push(match (default, fallback) {
            (Some(default), _) => default,
            _ if !settings.is_shipped && !target.is_cross() && !gpus().is_empty() => {
                ("the GPUs present", ArchSpec::parse("the GPUs present", "native")?)
            }
            (None, Some(fallback)) => fallback,
            (None, None) => (THE_DEFAULT, ArchSpec::for_any_gpu(supported, target.cpu())?),
        });
    }
    let mut archs = Archs::default();
    for (_, spec) in &lists {
        let mut resolved = spec.resolve_with(supported, gpus, unsupported)?;
        if resolved.archs.is_empty() && !resolved.dropped.is_empty() {
            return Err(resolved.dropped.remove(0).help("or choose others with CUDA_ARCHS"));
        }
        for refusal in &resolved.dropped {
            cargo.warn(format!("{}; it is left out", refusal.message()));
        }
        archs.merge(&resolved.archs);
    }
    let (mut origin, last_origin) = (lists[0].0, lists[lists.len() - 1].0);
    if origin != last_origin {
        cargo.warn(format!("both {origin} and {last_origin} name architectures, so the build has those of both: {archs}"));
        origin = "the user's variables";
    }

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

/// A list, after the name of its source.
type List = (&'static str, ArchSpec);

/// That of the first of `VARIABLES` that has one, and those of the flags in nvcc's variables.
fn from_user(cargo: &Cargo, settings: &Settings) -> Result<Vec<List>> {
    let mut lists = Vec::new();
    for variable in VARIABLES {
        let spec = ArchSpec::parse(variable, &cargo.get(variable)?.unwrap_or_default())?;
        if !spec.is_empty() {
            lists.push((variable, spec));
            break;
        }
    }
    let flags = &settings.arch_flags;
    for variable in args::VARIABLES {
        cargo.get(variable)?;
    }
    flags.files.iter().for_each(|file| cargo.watch(file));
    if let Some(&(variable, _)) = flags.variables.last() {
        for list in flags.lists()? {
            lists.push((variable, ArchSpec::parse(variable, &list)?));
        }
    }
    Ok(lists)
}

fn from_script(setter: &'static str, list: &Option<String>) -> Result<Option<List>> {
    let spec = ArchSpec::parse(setter, list.as_deref().unwrap_or_default())?;
    Ok((!spec.is_empty()).then_some((setter, spec)))
}

/// Empty if the group is to be left out.
pub(super) fn of_group(group: &Group, build: &Archs, toolkit: &Toolkit) -> Result<Archs> {
    of_group_among(group, build, &toolkit.supported, toolkit.has_ptx_too_new_for_driver)
}

pub(super) fn of_group_among(
    group: &Group,
    build: &Archs,
    supported: &Supported,
    avoids_ptx: bool,
) -> Result<Archs> {
    let archs = match &group.archs {
        Some(list) => {
            let spec = ArchSpec::parse(&format!("the group {}", group.name), list)?;
            let gpus = || build.all().mapped(|arch| arch.number());
            let own = spec.resolve_with(supported, &gpus, Unsupported::Drop)?;
            own.archs.serving(build, avoids_ptx)
        }
        None => build.clone(),
    };
    Ok(archs.starting_at(group.min_arch.unwrap_or(0)))
}
