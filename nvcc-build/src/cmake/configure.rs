//! Configures the project through the `cmake` crate, which knows each platform's generators and
//! flags. Nothing else uses that crate.

use super::definitions::{Definitions, for_cmake};
use super::file_api::{self, Project};
use super::program::Program;
use super::tree::Tree;
use crate::base::{Error, ErrorKind, Result};
use crate::cuda::diagnostics;
use crate::plan::HostContext;
use std::cell::Cell;
use std::panic;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Once;

/// after_project.cmake adds this target, which has nothing to build.
const NOTHING: &str = "nvcc_build_nothing";

pub(super) fn run(
    context: HostContext,
    program: &Program,
    source_dir: &Path,
    tree: &Tree,
    definitions: &Definitions,
) -> Result<()> {
    let mut config = config(context, program, source_dir, tree, definitions);
    file_api::ask(&tree.build_dir)?;
    let mut outcome = catch_quietly(|| drop(config.build()));
    if outcome.is_err() {
        // A project can put its own file in the place of ours. Its name then gives another place.
        let project = Project::read(&tree.build_dir, definitions.build_type());
        if let Some(project) = project.ok().filter(|project| project.target(NOTHING).is_none()) {
            let variable = format!("CMAKE_PROJECT_{}_INCLUDE", project.name);
            config.define(variable, for_cmake(&tree.folder.join("after_project.cmake")));
            outcome = catch_quietly(|| drop(config.build()));
        }
    }
    outcome.map_err(|reason| failure(context, program, source_dir, tree, reason))
}

fn config(
    context: HostContext,
    program: &Program,
    source_dir: &Path,
    tree: &Tree,
    definitions: &Definitions,
) -> cmake::Config {
    let HostContext { cargo, settings, tools, .. } = context;
    let mut c = cc::Build::new();
    c.out_dir(&tree.folder).inherit_rustflags(false).cargo_warnings(false);
    let mut cpp = c.clone();
    cpp.compiler(&tools.host.path);
    // The crate puts its own flags after a script's, and its `-march` would win.
    let [c_flags, cpp_flags] = [("C", &mut c), ("CXX", &mut cpp)].map(|(language, build)| {
        let flags = definitions.flags_for_crate(language).into_iter();
        let (late, early): (Vec<_>, Vec<_>) = flags.partition(|flag| flag.starts_with("-m"));
        build.flags(late);
        early.join(" ")
    });

    // Few projects use all the variables that are set for them.
    let no_unused_warning =
        if program.version.at_least(4, 4) { "-Wno-unused-cli" } else { "--no-warn-unused-cli" };

    let mut config = cmake::Config::new(source_dir);
    config
        .target(&tools.target.triple)
        .host(&tools.target.host)
        .out_dir(&tree.folder)
        .profile(definitions.build_type())
        .init_c_cfg(c)
        .init_cxx_cfg(cpp)
        .very_verbose(settings.cmake.is_verbose)
        .configure_arg(no_unused_warning)
        // CMake lets these two beat its cache.
        .env("CUDAHOSTCXX", &tools.host.path)
        .env("CUDAARCHS", "")
        // The crate always builds, and keeps no output. The real build follows.
        .build_target(NOTHING);
    if tools.target.is_msvc() {
        config.static_crt(settings.has_static_crt(cargo));
    }
    if let Some(generator) = &program.generator {
        config.generator(generator);
    }
    for argument in &settings.cmake.configure_args {
        config.configure_arg(argument);
    }
    config.cflag(c_flags).cxxflag(cpp_flags).asmflag(definitions.flags_for_crate("ASM").join(" "));
    for (name, value) in &tools.host.env {
        config.env(name, value);
    }
    for (name, value) in definitions.arguments() {
        config.define(name, value);
    }
    config
}

/// The crate keeps no output, so CMake runs once more for the messages that our hints depend on.
fn failure(
    context: HostContext,
    program: &Program,
    source_dir: &Path,
    tree: &Tree,
    reason: String,
) -> Error {
    let host = context.tools.host;
    let again = host.command(&program.path).arg(&tree.build_dir).cwd(&tree.build_dir);
    let mut output = String::new();
    if tree.build_dir.join("CMakeCache.txt").exists() {
        output = again.env("CUDAHOSTCXX", &host.path).ask().err().unwrap_or_default();
    }
    let toolkit = match context.cuda_tools() {
        Some(tools) => tools.toolkit.supported.whereabouts.as_str(),
        None => "none, since this build is without CUDA",
    };
    let notes = [
        reason,
        format!("CMake {}: {}", program.version, program.path.display()),
        format!("toolkit: {toolkit}"),
    ];
    let message = format!("CMake could not configure {}", source_dir.display());
    diagnostics::failure(ErrorKind::CMake, message, &errors(&output), &notes)
        .help("all of CMake's messages are above; set the project's options with `define(..)`")
}

/// CMake's errors, with the lines that it quotes from a compiler as the compiler wrote them. CMake
/// indents all text, makes a paragraph of each line that had no indent, and wraps that.
fn errors(output: &str) -> String {
    let mut text = String::new();
    let (mut is_in_error, mut is_in_paragraph) = (false, false);
    for line in output.lines() {
        if !line.is_empty() && !line.starts_with(' ') {
            is_in_error = line.starts_with("CMake Error");
        }
        let line = line.strip_prefix("  ").unwrap_or(line);
        let is_wrapped = !line.is_empty() && !line.starts_with([' ', '\t']);
        if is_in_error && !line.is_empty() {
            text.push(if is_wrapped && is_in_paragraph { ' ' } else { '\n' });
            // The output of a test build has a second indent.
            text += line.strip_prefix("  ").unwrap_or(line);
        }
        is_in_paragraph = is_wrapped && !line.starts_with("CMake Error");
    }
    text.trim_start().to_owned()
}

thread_local!(static IS_CATCHING: Cell<bool> = const { Cell::new(false) });

/// The crate reports each failure by a panic. `Err` has the first line of its message.
fn catch_quietly(work: impl FnOnce()) -> Result<(), String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CATCHING.get() {
                report(info);
            }
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(false);
    result.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map_or("it gave no reason", |text| text.trim());
        text.lines().next().unwrap_or_default().to_owned()
    })
}
