//! Configures the project through the `cmake` crate, which knows each platform's generators and
//! flags. Nothing else uses that crate.

use super::definitions::Definitions;
use super::program::Program;
use super::tree::Tree;
use crate::base::{Error, ErrorKind, Result};
use crate::plan::HostContext;
use std::cell::Cell;
use std::panic;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Once;

pub(super) fn run(
    context: HostContext,
    program: &Program,
    source_dir: &Path,
    tree: &Tree,
    definitions: &Definitions,
) -> Result<()> {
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
        .build_target("nvcc_build_nothing");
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
    catch_quietly(|| drop(config.build())).map_err(|reason| {
        let message = format!("CMake could not configure {}", source_dir.display());
        let toolkit = match context.cuda_tools() {
            Some(tools) => tools.toolkit.supported.whereabouts.as_str(),
            None => "none, since this build is without CUDA",
        };
        Error::new(ErrorKind::CMake, message)
            .note(reason)
            .note(format!("CMake {}: {}", program.version, program.path.display()))
            .note(format!("toolkit: {toolkit}"))
            .help("CMake's own messages are above; set the project's options with `define(..)`")
    })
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
