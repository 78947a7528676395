//! What the script and the user ask for, as far as it shapes the code or the generated Rust.

use super::inputs::Project;
use crate::base::collections::PushAll;
use crate::base::made_from::shorten;
use crate::base::{Digest, Result};
use crate::cuda::{Origin, Role};
use crate::plan::identity::PROFILE_VARIABLES;
use crate::plan::{BindingSettings, Call, Cudart, Group, ImageKind, Language, Mode, Settings};

/// That of host code in a folder, whatever the profile, unless the script sets one.
pub(crate) const OPT_LEVEL: u32 = 3;
/// These choose a compiler, or say how it works or what it prints.
const HARMLESS_OPTIONS: [&str; 4] = ["-allow-unsupported-compiler", "-t", "-v", "-res-usage"];
/// Through these, clang and cl take flags. The other variables that they read choose tools.
const COMPILER_VARIABLES: [&str; 3] = ["CCC_OVERRIDE_OPTIONS", "CL", "_CL_"];

/// The script's settings, a line for each. Folders keep these lines, so their spelling must not
/// change, and a setting that is left at its default must have none.
pub(super) fn lines(project: &Project) -> Result<Vec<String>> {
    let call = project.call;
    // Each field is named, so that a new one cannot be forgotten.
    let Settings {
        main,
        groups,
        objects,
        dependencies,
        optional_flags,
        undefines,
        std,
        opt_level,
        debug,
        warnings,
        warnings_into_errors,
        line_info,
        device_debug,
        env,
        mode,
        default_archs,
        fallback_archs,
        arch_flags,
        rdc,
        lto,
        cudart,
        link_libs,
        cpp_library,
        whole_archive,
        bindings,
        image_kind,
        wrapper_kind,
        // These show in the sources, in the include folders and in `has_static_crt`.
        cuda_files: _,
        excludes: _,
        exported_includes: _,
        static_crt: _,
        // These choose tools and places.
        toolkit_dir: _,
        ccbin: _,
        archiver: _,
        target: _,
        host: _,
        out_dir: _,
        without_directives: _,
        fetch: _,
        optional: _,
        steps: _,
        library_headers: _,
        link_search: _,
        prebuilt: _,
        prebuilt_url: _,
        // These are the same for all that a folder holds.
        is_shipped: _,
        recorded_archs: _,
        shared: _,
        cmake: _,
    } = call.settings;
    let BindingSettings {
        headers,
        launchers,
        checked_in,
        clang_args,
        allow,
        block,
        derives,
        mapped,
    } = bindings;
    let mut lines = Lines { project, all: Vec::new(), prefix: String::new() };
    for folder in &project.includes {
        lines.add("include", &project.spell(folder));
    }
    lines.add_group(main, None);
    for (index, group) in groups.iter().enumerate() {
        lines.add("group", &group.name);
        lines.prefix = format!("{}: ", group.name);
        for folder in &group.includes {
            lines.add("include", &project.spell(folder));
        }
        lines.add_group(group, Some(index));
        lines.prefix.clear();
    }
    for (key, files) in [("object", objects), ("header", headers)] {
        for file in files {
            lines.add(key, &project.spell(file));
        }
    }
    for dependency in dependencies {
        lines.add("dependency", &format!("{} {}", dependency.name, dependency.version()?));
        for folder in &dependency.includes {
            lines.add("dependency's include", &folder.to_string_lossy().replace('\\', "/"));
        }
    }
    for (name, value) in env {
        // The driver has put what is left of the user's flags there. A value may be a secret.
        if !arch_flags.variables.iter().any(|(variable, _)| variable == name) {
            let hash = shorten(Digest::of(project.without_folders(value)));
            lines.add("env", &format!("{name} {hash}"));
        }
    }
    for (name, rust) in mapped {
        lines.add("map_type", &format!("{name} {rust}"));
    }
    lines.add_flags("flag_if_supported", optional_flags);
    lines.add_flags("clang_arg", clang_args);
    for (key, values) in [
        ("undefine", &undefines[..]),
        ("std", std.as_slice()),
        ("default_archs", default_archs.as_slice()),
        ("fallback_archs", fallback_archs.as_slice()),
        ("link_lib", link_libs),
        ("allow", allow),
        ("block", block),
        ("derive", derives),
    ] {
        values.iter().for_each(|value| lines.add(key, value));
    }
    // A target with no CUDA takes its Rust from the folder of any other.
    let has_runtime = call.is_library && call.target.check_has_cuda().is_ok();
    let opt_level = opt_level.unwrap_or(OPT_LEVEL);
    for (is_set, line) in [
        (opt_level != OPT_LEVEL, &*format!("opt_level {opt_level}")),
        (*debug == Some(true), "debug"),
        (warnings.is_some(), &format!("warnings {}", *warnings == Some(true))),
        (*warnings_into_errors, "warnings_into_errors"),
        (*line_info, "line_info"),
        (*device_debug, "device_debug"),
        (*mode != Mode::Exact, &format!("mode {mode:?}")),
        (*rdc, "rdc"),
        (*lto, "lto"),
        (*cudart != Cudart::Static, &format!("cudart {cudart:?}")),
        (has_runtime && call.settings.has_static_crt(call.cargo), "static_crt"),
        (*whole_archive, "whole_archive"),
        (*launchers, "bind_launchers"),
        (checked_in.is_some(), "checked_in_bindings"),
        (*image_kind != ImageKind::Fatbin, &format!("image_kind {image_kind:?}")),
    ] {
        if is_set {
            lines.all.push(line.to_owned());
        }
    }
    cpp_library.iter().for_each(|it| lines.add("cpp_link_stdlib", it.as_deref().unwrap_or("-")));
    wrapper_kind.inspect(|kind| lines.add("cudarc_wrapper_kind", &format!("{kind:?}")));
    Ok(lines.all)
}

struct Lines<'a> {
    project: &'a Project<'a>,
    all: Vec<String>,
    /// Names the group that the next lines are about.
    prefix: String,
}

impl Lines<'_> {
    fn add(&mut self, key: &str, value: &str) {
        let value = value.replace('\n', "\\n").replace('\r', "\\r");
        self.all.push(format!("{}{key} {value}", self.prefix));
    }

    fn add_flags(&mut self, key: &str, flags: &[String]) {
        for flag in flags {
            self.add(key, &self.project.without_folders(flag));
        }
    }

    fn add_group(&mut self, group: &Group, index: Option<usize>) {
        let Group {
            flags,
            host_flags,
            defines,
            varied,
            archs,
            min_arch,
            mode,
            name: _,
            files: _,
            source_dirs: _,
            includes: _,
        } = group;
        let mut previous = "";
        for source in self.project.call.sources.iter().filter(|source| source.group == index) {
            // Variants repeat their file.
            if source.path != previous {
                let is_cuda = source.language == Language::Cuda && !source.path.ends_with(".cu");
                let key = if is_cuda { "cuda_file" } else { "file" };
                self.add(key, &self.project.spell(source.path.as_ref()));
            }
            previous = &source.path;
        }
        self.add_flags("flag", flags);
        self.add_flags("host_flag", host_flags);
        for (name, value) in defines {
            self.add("define", &value.as_ref().map_or(name.clone(), |it| format!("{name}={it}")));
        }
        for (name, values) in varied {
            values.iter().for_each(|value| self.add("vary", &format!("{name}={value}")));
        }
        archs.iter().for_each(|list| self.add("archs", list));
        min_arch.inspect(|number| self.add("min_arch", &number.to_string()));
        mode.inspect(|mode| self.add("mode", &format!("{mode:?}")));
    }
}

/// `Err` tells the first difference between a folder's lines and today's.
pub(super) fn compare(then: &[String], now: &[String]) -> Result<(), String> {
    let same = then.iter().zip(now).take_while(|(then, now)| then == now).count();
    let shown = |line: &String| format!("`{}`", line.replace("$PACKAGE/", ""));
    let new = now.get(same).filter(|line| !then[same..].contains(line)).map(shown);
    let lost = then.get(same).filter(|line| !now[same..].contains(line)).map(shown);
    Err(match (new, lost) {
        (Some(new), Some(lost)) => format!("the build has {new} in place of {lost}"),
        (Some(new), None) => format!("the build has gained {new}"),
        (None, Some(lost)) => format!("the build has lost {lost}"),
        (None, None) if then == now => return Ok(()),
        (None, None) => "the build's settings have another order".to_owned(),
    })
}

/// A variable by which the user asks for other code than the script alone gives.
pub(super) fn overriding_variable(call: Call) -> Result<Option<String>> {
    let Call { cargo, settings, target, .. } = call;
    let mut names = Vec::new();
    for (origin, arg) in call.args.iter() {
        let is_harmless = arg.role == Role::HostCompiler
            || HARMLESS_OPTIONS.contains(&arg.option)
            || arg.words[0].ends_with("-Wno-deprecated-gpu-targets");
        if let (Origin::Variable(name), false) = (origin, is_harmless) {
            names.push((*name).to_owned());
        }
    }
    for name in PROFILE_VARIABLES.iter().chain(&COMPILER_VARIABLES) {
        // That one is for a link by nvcc, and its name is common.
        if *name != "LIBRARIES" && cargo.get(name)?.is_some() {
            names.push((*name).to_owned());
        }
    }
    for dependency in &settings.dependencies {
        names.push_all(cargo.get(&dependency.variable())?.map(|_| dependency.variable()));
    }
    let has = |language| call.sources.iter().any(|source| source.language == language);
    for (name, applies) in [
        ("CXX", !target.tool(cargo, "CXX")?.1.is_empty()),
        ("CXXFLAGS", has(Language::Cpp)),
        ("CC", has(Language::C) && !target.tool(cargo, "CC")?.1.is_empty()),
        ("CFLAGS", has(Language::C)),
        ("CXXSTDLIB", call.is_library && settings.cpp_library.is_none()),
    ] {
        names.push_all(target.variable(cargo, name)?.filter(|_| applies).map(|(name, _)| name));
    }
    if let Some(asked) = cargo.word("NVCC_BUILD_MODE")? {
        let is_asked = |mode: Mode| format!("{mode:?}").eq_ignore_ascii_case(&asked);
        if !settings.all_groups().all(|group| is_asked(group.mode.unwrap_or(settings.mode))) {
            names.push("NVCC_BUILD_MODE".to_owned());
        }
    }
    if settings.all_groups().any(|group| group.mode.unwrap_or(settings.mode) == Mode::Split) {
        names.push_all(cargo.get("NVCC_BUILD_PARTS")?.map(|_| "NVCC_BUILD_PARTS".to_owned()));
    }
    let is_the_users = |name: &String| {
        let has_architectures = settings.arch_flags.variables.iter().any(|it| it.0 == name);
        has_architectures || !settings.env.contains_key(name)
    };
    Ok(names.into_iter().find(is_the_users))
}
