//! Keeps the paths of a build's folders out of its results, and so out of their keys.
//!
//! A folder that is left out keeps its path in both, which costs hits on other machines only.

use crate::base::collections::{Gather, Mapped};
use crate::base::{Description, Paths, fs};
use crate::cuda::dialect::fill;
use crate::cuda::{NvccArgs, Toolkit};
use crate::plan::{DeviceCode, Options, PathMaps, Toolchain};
use std::path::Path;

/// What lies here is at the same path on each machine, where a debugger should find it.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/include", "/usr/lib", "/usr/local/include"];

/// Chooses the folders that get a name in place of their path.
pub(super) fn add_places(
    paths: &mut Paths,
    options: &Options,
    tools: &Toolchain,
    args: &NvccArgs,
    code: DeviceCode,
) {
    // Line information ties a result to its paths anyway, and the user's own maps have to hold.
    let is_map = |flag: &String| flag.starts_with("-f") && flag.contains("-prefix-map=");
    let has_own_maps = args.host_flags().iter().any(is_map);
    if tools.target.dialect().prefix_map.is_none() || code.has_line_info || has_own_maps {
        return;
    }
    let mut places = paths.places.clone();
    let mut add = |name: &str, folder: &Path| {
        if let Some(folder) = folder.to_str().filter(|folder| can_be_mapped(paths, folder)) {
            places.add(name, folder);
        }
    };
    let (toolkit, host) = (&tools.toolkit, &tools.host);
    if !toolkit.is_wrapped && holds_its_headers(toolkit) {
        add("CUDA_HOME", toolkit.root());
    }
    // Such as a conda environment, with a C library of its own.
    let has_headers =
        |top: &&Path| host.search_dirs.iter().any(|it| Path::new(it).starts_with(top));
    if let Some(top) = host.path.ancestors().nth(2).filter(has_headers) {
        add("HOST_COMPILER", top);
    }
    for (index, folder) in toolkit.added_include_dirs.iter().enumerate() {
        add(&format!("CUDA_INCLUDE_{index}"), folder);
    }

    // A header's portable path has to keep each name under which it may have been included.
    let includes = [options.all_includes(), options.quiet_includes.clone()].concat();
    let searched = [&includes[..], &host.search_dirs, &args.search_folders()].concat();
    let outside = includes.iter().filter(|it| !paths.is_generated(it.as_ref()));
    for (index, folder) in outside.map(Path::new).filter(|it| it.is_absolute()).enumerate() {
        if !searched.iter().any(|other| folder.starts_with(other) && folder != Path::new(other)) {
            add(&format!("INCLUDE_{index}"), folder);
        }
    }
    paths.places = places;
}

/// A `=` confuses gcc's maps, and line markers spell the other characters in their own way.
fn can_be_mapped(paths: &Paths, folder: &str) -> bool {
    let path = Path::new(folder);
    let is_the_systems =
        |system: &&str| path.starts_with(system) || Path::new(system).starts_with(path);
    path.is_absolute()
        && !folder.contains(['=', '"', '\\', '$'])
        && !folder.ends_with('/')
        && !paths.root.starts_with(path)
        && !paths.scratch.starts_with(path)
        && !SYSTEM_FOLDERS.iter().any(is_the_systems)
}

/// gcc names some headers by their real path, which a symlink could lead out of the toolkit.
fn holds_its_headers(toolkit: &Toolkit) -> bool {
    let is_inside =
        |path: &Path| fs::real_path(path).is_ok_and(|it| it.starts_with(toolkit.root()));
    let mut own =
        toolkit.include_dirs().iter().filter(|it| !toolkit.added_include_dirs.contains(it));
    own.all(|folder| is_inside(folder))
        && toolkit.include_dirs().iter().any(|folder| is_inside(&folder.join("cuda_runtime.h")))
}

/// Keeps the folders out of `__FILE__` and of debug information. The last match wins.
pub(super) fn of_script(
    paths: &Paths,
    options: &Options,
    tools: &Toolchain,
    args: &NvccArgs,
) -> PathMaps {
    let root = paths.root.to_string_lossy();
    let mut maps = vec![format!("{root}=.")];
    for place in &paths.places.all()[1..] {
        maps.push(format!("{}={}", place.folder_and_slash(), &place.mark_and_slash()[1..]));
    }
    maps.push(format!("{}=OUT_DIR", paths.out_dir.display()));

    // A path from elsewhere that starts like the package's is mapped too.
    let starts_alike = |folder: &String| paths.portable(folder).starts_with(&*root);
    let is_confused = args.names_folder(&root) || options.all_includes().iter().any(starts_alike);
    PathMaps {
        flags: flags(paths, tools, maps),
        working_folder: Description::default(),
        leaked: (is_confused || maps_fail(paths, tools, args)).then(|| all_folders(paths)),
    }
}

/// The command of another build tool gives nvcc's own result, which holds the paths that it would.
#[cfg(any(feature = "cli", feature = "cmake"))]
pub(super) fn of_command(paths: &Paths, tools: &Toolchain, args: &NvccArgs) -> PathMaps {
    let root = format!("{:?}", paths.root);
    PathMaps {
        flags: flags(paths, tools, Vec::new()),
        working_folder: Description::default().with("the working folder", root),
        leaked: maps_fail(paths, tools, args).then(|| all_folders(paths)),
    }
}

/// Those of these maps, and of one for our temporary files.
fn flags(paths: &Paths, tools: &Toolchain, mut maps: Vec<String>) -> Vec<String> {
    maps.push(format!("{}=nvcc-build-tmp", paths.scratch.display()));
    let template = tools.target.dialect().prefix_map;
    maps.iter().filter_map(|map| Some(fill(template?, map))).into_vec()
}

/// MSVC has no maps, a `=` in a path confuses them, and code that watches the program ignores them.
fn maps_fail(paths: &Paths, tools: &Toolchain, args: &NvccArgs) -> bool {
    let watches_the_program = |flag: &String| {
        let starts = ["-fsanitize", "-fprofile", "-fcoverage", "-ftest-coverage", "-coverage"];
        flag == "--coverage" || starts.iter().any(|start| flag.starts_with(start))
    };
    tools.target.dialect().prefix_map.is_none()
        || [&paths.root, &paths.out_dir].iter().any(|path| path.to_string_lossy().contains('='))
        || args.host_flags().iter().any(watches_the_program)
}

fn all_folders(paths: &Paths) -> String {
    let places = paths.places.all().mapped(|place| &place.folder);
    format!("{} {places:?}", paths.root.display())
}
