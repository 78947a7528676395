//! What a program has to link for the project's libraries.

use super::file_api::{Project, Target};
use super::targets::Targets;
use super::tree::Tree;
use crate::base::Result;
use crate::cuda::host::link_line::{asks_for_lto, flags_for_link};
use crate::link::NO_HOST_LTO;
use crate::plan::{HostContext, LinkLine, Location};

pub(super) fn line(
    context: HostContext,
    tree: &Tree,
    project: &Project,
    &Targets { probe, glue, .. }: &Targets,
    script_flags: &[String],
) -> Result<LinkLine> {
    let is_msvc = context.tools.target.is_msvc();
    let mut line = LinkLine::parse(&probe.link_arguments, &tree.build_dir, is_msvc)?;
    line.host_flags.extend(host_flags(context, probe, project.built_for(&[glue]), script_flags));
    // A program would hold the glue's objects itself, and the libraries after it refer to them.
    for entry in &mut line.libraries {
        entry.state.whole_archive |=
            matches!(&entry.location, Location::File(file) if glue.artifacts.contains(file));
    }
    Ok(line)
}

/// The host flags that the link needs for the code that goes into the program itself. CMake has
/// linked a shared library already, and leaves these for a static one to the project.
fn host_flags(
    HostContext { cargo, tools, .. }: HostContext,
    probe: &Target,
    mut built: Vec<&Target>,
    script_flags: &[String],
) -> Vec<String> {
    let mut flags =
        flags_for_link(&[&tools.host.args, script_flags, &probe.link_arguments].concat());
    built.retain(|target| ["STATIC_LIBRARY", "OBJECT_LIBRARY"].contains(&target.kind.as_str()));
    for target in &built {
        for group in &target.compile_groups {
            flags.extend(flags_for_link(&group.args(cargo, &target.build_dir, &[]).host_flags()));
        }
    }
    // after_project.cmake has turned it off.
    flags.retain(|flag| flag != "-fno-lto");
    // One of the static libraries is the glue.
    if asks_for_lto(&flags) && built.len() > 1 {
        cargo.warn(NO_HOST_LTO);
    }
    flags
}
