//! What every step of a build works with.

use super::Config;
use super::identity::{Identity, SEARCH_VARIABLES};
use crate::base::{Cargo, fs};
use crate::cuda::diagnostics;
use crate::engine::inputs::Search;
use crate::engine::{Engine, Setup};
use std::path::Path;

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) config: &'a Config,
    pub(crate) engine: &'a Engine,
    pub(crate) identity: &'a Identity,
}

/// The macro that lists all architectures, though few files look at it.
pub(crate) const ARCH_LIST: &str = "ARCH_LIST";
/// The macros by which code can tell the host's `-O` and `-g`.
pub(crate) const OPTIMISATION_MACROS: [&str; 5] = [
    "__OPTIMIZE",
    "__NO_INLINE__",
    "__USE_EXTERN_INLINES",
    "__USE_FORTIFY_LEVEL",
    "DWARF2_CFI_ASM",
];
/// With these, NVIDIA's front end puts a file's path into the code, and no map reaches it.
/// libstdc++ asks `__has_builtin` about the second in each file, with no parenthesis after it.
pub(crate) const FILE_NAME_WORDS: [&str; 3] =
    ["__builtin_FILE", "__builtin_source_location(", "__builtin_source_location ("];
const KEYWORDS: [&str; 9] = {
    let ([a, b, c, d, e], [f, g, h]) = (OPTIMISATION_MACROS, FILE_NAME_WORDS);
    [ARCH_LIST, a, b, c, d, e, f, g, h]
};

/// What the engine has to know of this build's tools.
pub(crate) fn engine_setup(cargo: &Cargo, config: &Config) -> Setup {
    Setup {
        package: config.package.clone(),
        library: config.name.clone(),
        paths: config.paths.clone(),
        search: search(cargo, config),
        is_launcher: config.is_launched,
        reports_no_memory: diagnostics::reports_no_memory,
        failure: diagnostics::failure,
    }
}

/// How this build's compilers find their headers.
pub(crate) fn search(cargo: &Cargo, config: &Config) -> Search {
    let tools = &config.tools;
    let text = |path: &Path| path.to_string_lossy().into_owned();
    // The host compiler lists the folders of `CPATH` and its kin as its own.
    let from_variables = SEARCH_VARIABLES.iter().flat_map(|name| cargo.peek_paths(name));
    let mut user_dirs: Vec<_> = from_variables.map(|folder| text(&folder)).collect();
    let mut system_dirs = tools.host.search_dirs.clone();
    system_dirs.retain(|folder| !user_dirs.contains(folder) && Path::new(folder).is_absolute());
    system_dirs.extend(tools.toolkit.include_dirs().iter().map(|folder| text(folder)));
    user_dirs.extend(config.all_includes().cloned());
    let mut forced = vec!["cuda_runtime.h".to_owned()];
    // CMake names the toolkit's folders on the command line, often through a symlink.
    let is_the_toolkits = |folder: &str| {
        let real = fs::real_path(folder.as_ref()).ok().filter(|_| Path::new(folder).is_absolute());
        let mut own = tools.toolkit.include_dirs().iter().flat_map(|it| fs::real_path(it));
        real.is_some_and(|real| own.any(|it| it == real))
    };
    for arg in config.args.parsing(Vec::new()) {
        if arg.names_a_search_folder() && config.is_launched && is_the_toolkits(&arg.value) {
            system_dirs.push(arg.value);
        } else if arg.names_a_search_folder() {
            user_dirs.push(arg.value);
        } else if arg.option == "-include" {
            forced.push(arg.value);
        }
    }

    // gcc names some headers by their real path, and nvcc's start at its own folder.
    let real = system_dirs.iter().filter_map(|folder| fs::real_path(folder.as_ref()).ok());
    let aliases = real.chain([tools.toolkit.root().join("bin")]);
    Search {
        system_aliases: aliases.map(|folder| text(&folder)).collect(),
        system_dirs,
        user_dirs,
        flags: config.args.words().cloned().collect(),
        keywords: &KEYWORDS,
        forced,
        looks_beside_all: tools.target.is_msvc(),
        places_are_output: config.has_device_line_info(),
        // The intermediate code for LTO and for OptiX names the file of each inline assembly.
        paths_are_output: config.settings.lto
            || ["lto", "link-time-opt", "optix"].iter().any(|word| config.args.mentions(word)),
        path_keywords: &FILE_NAME_WORDS,
    }
}
