//! Refuses the settings that cannot work, before anything is compiled.

use super::Goal;
use crate::base::text::{is_identifier, is_plain, no_line_break};
use crate::base::{Cargo, Error, ErrorKind, Result};
use crate::cuda::{NvccArgs, Origin, Role, shell};
use crate::generate::{derives, kernels};
use crate::plan::{BuildContext, Config, Group, MAX_VARIANTS, Mode, Settings, Source, macro_name};
use crate::{fetch, link};

/// A flag that this crate sets itself is refused from the script. Elsewhere it draws a warning.
pub(crate) fn own_flags(cargo: &Cargo, settings: &Settings, args: &NvccArgs) -> Result<()> {
    for (origin, arg) in args.iter() {
        let help = match arg.role {
            Role::Architecture => "use CUDA_ARCHS, `default_archs(..)` or a group's `archs(..)`",
            Role::Relocation => "use `rdc(true)` or `lto(true)`",
            Role::Output => {
                "the outputs are chosen by `compile`, `compile_objects`, `compile_fatbins` and `shared(true)`"
            }
            Role::HostCompiler => "use `ccbin(..)`",
            _ => continue,
        };
        let flag = &arg.words[0];
        let problem = format!("the flag {flag:?} is one that nvcc-build sets itself");
        if settings.all_groups().any(|group| group.flags.contains(flag)) {
            return Err(Error::invalid(problem).help(help));
        }
        // Conda names its host compiler in a variable, and that one is used.
        if arg.role != Role::HostCompiler {
            let place =
                if let Origin::Variable(name) = origin { name } else { "a file of options" };
            cargo.warn(format!("{problem}, and {place} has it; {help}"));
        }
    }
    Ok(())
}

pub(crate) fn define(name: &str, value: Option<&str>) -> Result<()> {
    no_line_break("the macro", name)?;
    no_line_break(&format!("the value of {name},"), value.unwrap_or_default())?;
    if !is_identifier(macro_name(name)) {
        return Err(Error::invalid(format!("{name:?} is not the name of a macro"))
            .help("use letters, digits and _, with no -D, and pass the value separately"));
    }
    Ok(())
}

fn variants(group: &Group) -> Result<()> {
    let counts = group.varied.iter().map(|(_, values)| values.len());
    if counts.fold(1, usize::saturating_mul) > MAX_VARIANTS {
        let message = format!("the group {} has more than {MAX_VARIANTS} variants", group.name);
        return Err(Error::invalid(message)
            .note("each combination of the values of `vary(..)` is compiled")
            .help("list fewer values, or split it into groups that hold only the combinations you need"));
    }
    for (name, values) in &group.varied {
        let refuse = |problem: String, help: &str| {
            Err(Error::invalid(format!("the group {} varies {name:?}{problem}", group.name))
                .help(help))
        };
        if !is_identifier(name) {
            return refuse(
                ", which is not the name of a macro".into(),
                "use letters, digits and _",
            );
        }
        if values.is_empty() {
            return refuse(" over no values".into(), "give it one, or leave the group out");
        }
        for (index, value) in values.iter().enumerate() {
            define(name, Some(value))?;
            if values[..index].contains(value) {
                return refuse(format!(" over {value:?} twice"), "list each value once");
            }
        }
    }
    Ok(())
}

/// What needs no toolkit to be judged.
pub(super) fn request(settings: &Settings, name: &str, goal: Goal) -> Result<()> {
    match goal {
        Goal::Library | Goal::Objects => link::name::check_own(name)?,
        Goal::Images => {
            link::name::check_own(name)?;
            kernels::check(settings)?;
        }
        #[cfg(feature = "cmake")]
        Goal::CMake => {
            link::name::check("the name of a CMake target", name)?;
            crate::cmake::check(settings)?;
        }
    }
    for group in settings.all_groups() {
        let help = "`define(..)`, `include(..)` and `host_flag(..)` carry any text intact";
        group.flags.iter().try_for_each(|flag| shell::check_flag("the flag", flag, help))?;
        for (name, value) in &group.defines {
            define(name, value.as_deref())?;
        }
        for flag in &group.host_flags {
            no_line_break("the host flag", flag)?;
        }
        variants(group)?;
    }
    for (index, Group { name, .. }) in settings.groups.iter().enumerate() {
        let is_repeated = settings.groups[..index].iter().any(|earlier| earlier.name == *name);
        if !is_identifier(name) || is_repeated {
            let message = format!("the group name {name:?} is used twice, or is not an identifier");
            return Err(
                Error::invalid(message).help("it becomes a `cfg`: use letters, digits and _")
            );
        }
    }
    if let Some(name) = settings.undefines.iter().find(|name| !is_identifier(name)) {
        return Err(Error::invalid(format!("{name:?} is not the name of a macro to undefine"))
            .help("use letters, digits and _, with no -U"));
    }
    for (name, value) in &settings.env {
        // The builder has replaced what was not UTF-8.
        let is_garbled = |text: &str| text.contains(['\0', char::REPLACEMENT_CHARACTER]);
        if name.is_empty() || name.contains('=') || is_garbled(name) || is_garbled(value) {
            return Err(Error::invalid(format!(
                "`env` cannot set the variable {name:?} to its value"
            ))
            .help("give a name with no =, and UTF-8 text with no NUL"));
        }
    }
    derives::check(settings)?;
    settings.prebuilt_url.as_deref().map(fetch::prebuilt::check_url).transpose()?;
    for name in &settings.link_libs {
        link::name::check("a library to link", name)?;
    }
    if let Some(std) = &settings.std {
        if !(std.starts_with("c++") && is_plain(std)) {
            return Err(Error::invalid(format!("{std:?} is not a standard that nvcc takes"))
                .help("write \"c++17\" or \"c++20\"; the standard of .c files goes into CFLAGS"));
        }
    }
    if let Some(level @ 4..) = settings.opt_level {
        return Err(
            Error::invalid(format!("there is no optimisation level {level}")).help("use 0 to 3")
        );
    }
    Ok(())
}

/// Refuses a build whose files are all in groups that the architectures leave out.
pub(super) fn something_is_left(context: BuildContext, sources: &[Source]) -> Result<()> {
    let BuildContext { config, options, .. } = context;
    let is_left_out = |it: &Source| it.group.is_some_and(|at| options.group_archs[at].is_empty());
    if !sources.iter().all(is_left_out) || !options.settings.objects.is_empty() {
        return Ok(());
    }
    let (archs, origin) = (&config.tools.archs, config.tools.archs_origin);
    let message = format!("{} has no code for {archs}, which {origin} gives", config.name);
    let mut error = Error::new(ErrorKind::Architecture, message);
    for group in &options.settings.groups {
        if let Some(list) = &group.archs {
            error = error.note(format!("its group {} needs one of {list}", group.name));
        }
        if let Some(number) = group.min_arch {
            error = error.note(format!("its group {} needs {number} or later", group.name));
        }
    }
    Err(error.help("add such an architecture to CUDA_ARCHS; the code will not run on other GPUs"))
}

/// A variable that was set for the edit loop is easily left set for a build that is shipped.
pub(super) fn warn_of_slow_kernels(cargo: &Cargo, config: &Config) {
    if cargo.setting("PROFILE").as_deref() != Some("release") {
        return;
    }
    let is_fast_compile = config.args.last_value("-Ofc").is_some_and(|level| level != "0");
    let is_draft =
        config.group_modes.values().chain([&config.mode]).any(|mode| *mode == Mode::Draft);
    let causes = [
        (is_draft, "the mode Draft; unset NVCC_BUILD_MODE, or set it to exact"),
        (is_fast_compile, "--Ofast-compile; remove that flag"),
        (config.code.is_debug, "-G; remove that flag or `device_debug(true)`"),
    ];
    for (applies, cause) in causes {
        if applies {
            cargo.warn(format!(
                "the kernels of this release build may run a hundred times slower, since they are built with {cause}"
            ));
        }
    }
}
