//! Tells the engine, which knows nothing of CUDA, how a build's compilers behave.

use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::{Cargo, fs};
use crate::cuda::{NvccArgs, diagnostics};
use crate::engine::Setup;
use crate::engine::inputs::Search;
use crate::plan::{Config, DeviceCode, FILE_NAME_WORDS, SEARCH_VARIABLES, Toolchain, all_keywords};
use std::path::Path;

pub(super) fn engine_setup(config: &Config) -> Setup {
    Setup {
        package: config.package.clone(),
        library: config.name.clone(),
        paths: config.paths.clone(),
        search: config.search.clone(),
        is_launcher: false,
        reports_no_memory: diagnostics::reports_no_memory,
        failure: diagnostics::failure,
    }
}

/// How the compilers find their headers. The commands name the folders `of_user` and `of_toolkit`.
pub(super) fn of(
    cargo: &Cargo,
    tools: &Toolchain,
    args: &NvccArgs,
    code: DeviceCode,
    of_user: Vec<String>,
    of_toolkit: Vec<String>,
) -> Search {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    // The host compiler lists the folders of `CPATH` and its kin as its own.
    let from_variables = SEARCH_VARIABLES.mapped(|name| cargo.peek_paths(name)).concat();
    let mut user_dirs = from_variables.mapped(|folder| text(folder));
    let mut system_dirs = tools.host.search_dirs.clone();
    system_dirs.retain(|folder| !user_dirs.contains(folder) && Path::new(folder).is_absolute());
    system_dirs.push_all(tools.toolkit.include_dirs().iter().map(|folder| text(folder)));
    system_dirs.extend(of_toolkit);
    user_dirs.extend(of_user);

    let mut forced = vec!["cuda_runtime.h".to_owned()];
    for arg in args.parsing(Vec::new()) {
        if arg.option == "-include" {
            forced.push(arg.value);
        }
    }

    // gcc names some headers by their real path, and nvcc's start at its own folder.
    let real = system_dirs.iter().filter_map(|folder| fs::real_path(folder.as_ref()).ok());
    let mut system_aliases = real.map(|folder| text(&folder)).into_vec();
    system_aliases.push(text(&tools.toolkit.root().join("bin")));
    Search {
        system_aliases,
        system_dirs,
        user_dirs,
        flags: args.words(),
        keywords: all_keywords(),
        forced,
        looks_beside_all: tools.target.is_msvc(),
        places_are_output: code.has_line_info,
        // Intermediate code names the file of each inline assembly.
        paths_are_output: code.is_intermediate,
        path_keywords: &FILE_NAME_WORDS,
    }
}
