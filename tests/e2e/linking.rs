//! Each way to link, judged by programs that are linked and run.

mod crates;
mod definitions;
mod device;
mod host;
mod libraries;
mod outputs;
mod setups;
mod targets;

use crate::support::tools;
use std::path::Path;

/// The values of one tag of an ELF file's dynamic section, such as `NEEDED`.
fn dynamic(file: &Path, tag: &str) -> Vec<String> {
    let listing = tools::inspect("readelf", &["-d"], file);
    let lines = listing.lines().filter(|line| line.contains(&format!("({tag})")));
    let values = lines.flat_map(|line| line.split(['[', ']']).nth(1).unwrap().split(':'));
    values.map(str::to_owned).collect()
}

fn needs(file: &Path, library: &str) -> bool {
    dynamic(file, "NEEDED").iter().any(|needed| needed.starts_with(library))
}
