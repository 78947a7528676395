//! Writes the list of headers that a command asks for, in nvcc's own form.

use crate::base::{Result, fs};
use crate::cuda::args::Invocation;
use crate::engine::Reads;
use crate::plan::Config;
use std::path::Path;

pub(super) fn write(config: &Config, command: &Invocation, reads: &Reads) -> Result<()> {
    let Some(depfile) = &command.depfile else {
        return Ok(());
    };
    // nvcc names its own headers with `-I`, so they are not the system's to `-MMD`.
    let is_listed = |path: &&str| {
        depfile.lists_system_headers || Path::new(path).starts_with(config.tools.toolkit.root())
    };
    let files = reads.system_files().into_iter().filter(is_listed).chain(reads.project_files());
    let escape = |path: &str| path.replace(' ', "\\ ");
    let headers: Vec<_> = files.filter(|path| *path != command.source).map(escape).collect();

    let mut text = format!("{} : {}", depfile.target, escape(&command.source));
    for header in &headers {
        text.extend([" \\\n    ", header]);
    }
    text.push('\n');
    for header in headers.iter().filter(|_| depfile.has_a_rule_for_each_header) {
        text.extend(["\n", header, ":\n"]);
    }
    // Make goes by its time too, so it is written even if it is the same.
    fs::write(&config.paths.root.join(&depfile.path), text)
}
