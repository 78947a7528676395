//! Chooses the folders whose paths are kept out of keys, and so out of results.
//!
//! A folder that is left out keeps its path in both, which costs hits on other machines only.

use super::Config;
use crate::base::fs;
use crate::base::places::Places;
use std::path::Path;

/// What lies here is at the same path on each machine, where a debugger should find it.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/include", "/usr/lib", "/usr/local/include"];

pub(crate) fn places(config: &Config) -> Places {
    let mut places = config.paths.places.clone();
    // Line information ties a result to its paths anyway, and the user's own maps have to hold.
    if config.dialect().prefix_map.is_none()
        || config.has_device_line_info()
        || config.args.mentions("prefix-map")
    {
        return places;
    }
    let mut add = |name: &str, folder: &Path| {
        if let Some(folder) = folder.to_str().filter(|folder| can_be_mapped(config, folder)) {
            places.add(name, folder);
        }
    };
    let (toolkit, host) = (&config.tools.toolkit, &config.tools.host);
    if !toolkit.is_wrapped && holds_its_headers(config) {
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
    let of_flags = config.args.parsing(Vec::new()).into_iter();
    let of_flags = of_flags.filter(|arg| arg.names_a_search_folder()).map(|arg| arg.value);
    let includes = Vec::from_iter(config.all_includes().chain(&config.quiet_includes).cloned());
    let searched = [&includes[..], &host.search_dirs, &Vec::from_iter(of_flags)].concat();
    let outside = includes.iter().filter(|it| !config.paths.is_generated(it.as_ref()));
    for (index, folder) in outside.map(Path::new).filter(|it| it.is_absolute()).enumerate() {
        if !searched.iter().any(|other| folder.starts_with(other) && folder != Path::new(other)) {
            add(&format!("INCLUDE_{index}"), folder);
        }
    }
    places
}

/// A `=` confuses gcc's maps, and line markers spell the other characters in their own way.
fn can_be_mapped(config: &Config, folder: &str) -> bool {
    let (path, paths) = (Path::new(folder), &config.paths);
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
fn holds_its_headers(config: &Config) -> bool {
    let toolkit = &config.tools.toolkit;
    let is_inside =
        |path: &Path| fs::real_path(path).is_ok_and(|it| it.starts_with(toolkit.root()));
    let mut own =
        toolkit.include_dirs().iter().filter(|it| !toolkit.added_include_dirs.contains(it));
    own.all(|folder| is_inside(folder))
        && toolkit.include_dirs().iter().any(|folder| is_inside(&folder.join("cuda_runtime.h")))
}
