//! Warns of each setting that cannot apply to this build.

use super::Goal;
use crate::base::{Cargo, fs};
use crate::compile;
use crate::plan::{Config, Cudart, ImageKind, Language, Settings, Source, WrapperKind};
use std::path::Path;

/// Those that the script alone decides, so that a build which is skipped warns too.
pub(super) fn settings(cargo: &Cargo, settings: &Settings, goal: Goal) {
    let warn = |calls: &[(bool, &str)], why: &str| {
        for (_, call) in calls.iter().filter(|(is_set, _)| *is_set) {
            cargo.warn(format!("`{call}` has no effect: {why}"));
        }
    };
    let whole_archive = (settings.whole_archive, "whole_archive(true)");
    let for_a_library = [
        (settings.shared, "shared(true)"),
        (settings.cudart != Cudart::default(), "cudart(..)"),
        (!settings.link_libs.is_empty(), "link_lib(..)"),
        (settings.cpp_library.is_some(), "cpp_link_stdlib(..)"),
        (settings.archiver.is_some(), "archiver(..)"),
        whole_archive,
    ];
    match goal {
        Goal::Objects => warn(&for_a_library, "`compile_objects` links nothing; `compile` does"),
        Goal::Images => warn(&for_a_library, "`compile_fatbins` links nothing; `compile` does"),
        _ if settings.shared => warn(&[whole_archive], "a shared library holds all its objects"),
        _ => {}
    }
    if settings.prebuilt.is_none() {
        warn(&[(settings.prebuilt_url.is_some(), "prebuilt_url(..)")], "it is for `prebuilt(..)`");
    } else if goal == Goal::Objects || goal == Goal::Library && settings.shared {
        warn(&[(true, "prebuilt(..)")], "it is for a static library and for `compile_fatbins`");
    }
    if settings.link_libs.is_empty() {
        warn(&[(!settings.link_search.is_empty(), "link_search(..)")], "it is for `link_lib(..)`");
    }
    if goal == Goal::Images {
        warn(&[(!settings.objects.is_empty(), "object(..)")], "`compile_fatbins` links nothing");
    } else {
        let image_kind = (settings.image_kind != ImageKind::default(), "image_kind(..)");
        warn(&[image_kind], "it is for `compile_fatbins`");
        let wrappers = settings.wrapper_kind.is_some() && !settings.bindings.launchers;
        warn(
            &[(wrappers, "cudarc_wrapper_kind(..)")],
            "it is for `compile_fatbins` and `bind_launchers`",
        );
    }

    let bindings = &settings.bindings;
    let for_bindings = [
        (!bindings.allow.is_empty(), "allow(..)"),
        (!bindings.block.is_empty(), "block(..)"),
        (!bindings.clang_args.is_empty(), "clang_arg(..)"),
        (!bindings.mapped.is_empty(), "map_type(..)"),
        (!bindings.derives.is_empty(), "derive(..)"),
    ];
    let has_bindings = !bindings.headers.is_empty() || bindings.launchers;
    if goal == Goal::Images && settings.wrapper_kind.is_some() {
        if settings.wrapper_kind == Some(WrapperKind::Ptx) && !has_bindings {
            warn(&for_bindings[2..], "`WrapperKind::Ptx` reads no types from the source");
        }
    } else if !has_bindings {
        warn(&for_bindings, "nothing is bound without `header(..)` or `bind_launchers(true)`");
    }

    if settings.all_groups().all(|group| group.source_dirs.is_empty()) {
        warn(&[(!settings.excludes.is_empty(), "exclude(..)")], "it is for `source_dir(..)`");
    }
}

pub(super) fn overruled_compiler(cargo: &Cargo, settings: &Settings, config: &Config) {
    if let (Some(named), Some(other)) = (&settings.ccbin, config.args.last_value("-ccbin")) {
        let real = |program: &Path| fs::real_path(&cargo.find_program(program.to_str()?)?).ok();
        if named != Path::new(other) && real(named) != real(&config.tools.host.path) {
            cargo.warn(format!(
                "`ccbin({named:?})` has no effect: nvcc obeys the -ccbin {other} in NVCC_PREPEND_FLAGS, \
                 NVCC_APPEND_FLAGS or a file of options"
            ));
        }
    }
}

pub(super) fn overruled_steps(cargo: &Cargo, config: &Config, sources: &[Source]) {
    let has_cuda = sources.iter().any(|source| source.language == Language::Cuda);
    if has_cuda && config.steps == Some(true) {
        if let Some(reason) = compile::why_no_steps(config) {
            let by_variable = cargo.switch("NVCC_BUILD_STEPS").is_ok_and(|value| value.is_some());
            let setting = if by_variable { "NVCC_BUILD_STEPS" } else { "`steps(true)`" };
            cargo.warn(format!(
                "{setting} has no effect: {reason}, so each file goes to nvcc whole"
            ));
        }
    }
}
