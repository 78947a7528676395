//! Which of the project's targets are built, and which of those are linked.

use super::file_api::{Project, Target};
use super::program::Program;
use super::tree::Tree;
use crate::base::{Error, ErrorKind, Result};
use crate::plan::{CMakeSettings, HostContext};
use std::path::PathBuf;

/// after_project.cmake adds this program, for the sake of its link line.
const PROBE: &str = "nvcc_build_probe";
/// If it adds none, it writes the name of the target that is at fault here.
const NOT_A_LIBRARY: &str = "nvcc-build/not-a-library";

pub(super) struct Targets<'a> {
    pub(super) probe: &'a Target,
    pub(super) glue: &'a Target,
    /// The one that `compile` names. CMake does not describe an interface library.
    main: Option<&'a Target>,
    linked: Vec<&'a Target>,
    not_linked: Vec<&'a Target>,
    builds_all: bool,
}

pub(super) fn check(request: &CMakeSettings) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-+.:".contains(c);
    for name in request.link_targets.iter().chain(&request.build_targets) {
        if name.is_empty() || name.starts_with('-') || !name.chars().all(is_allowed) {
            return Err(Error::invalid(format!("{name:?} is not the name of a CMake target"))
                .help("give one name in each call of `link_target` or `build_target`"));
        }
    }
    Ok(())
}

/// The glue is a library that after_project.cmake adds. It holds the device link.
pub(super) fn glue_name(context: HostContext) -> String {
    format!("{}_for_rust", context.name)
}

pub(super) fn linked_names<'a>(context: HostContext<'a>) -> Vec<&'a str> {
    let others = context.settings.cmake.link_targets.iter().map(String::as_str);
    [context.name].into_iter().chain(others).collect()
}

impl<'a> Targets<'a> {
    pub(super) fn find(context: HostContext, project: &'a Project, tree: &Tree) -> Result<Self> {
        let request = &context.settings.cmake;
        let (Some(probe), Some(glue)) =
            (project.target(PROBE), project.target(&glue_name(context)))
        else {
            let name = std::fs::read_to_string(tree.build_dir.join(NOT_A_LIBRARY));
            return Err(not_a_library(project, name.as_deref().unwrap_or(context.name)));
        };
        let mut targets = Self {
            probe,
            glue,
            main: project.target(context.name),
            linked: linked_names(context).iter().filter_map(|name| project.target(name)).collect(),
            not_linked: Vec::new(),
            builds_all: request.installs,
        };
        for name in &request.build_targets {
            match project.target(name) {
                _ if name == "all" || name == "ALL_BUILD" => targets.builds_all = true,
                Some(target) => targets.not_linked.push(target),
                None => {
                    let is_own =
                        |it: &Target| it.name != glue.name && !it.name.starts_with("nvcc_build_");
                    let message = format!("the CMake project has no target {name}");
                    return Err(Error::new(ErrorKind::CMake, message)
                        .note(format!("its targets: {}", names(project, is_own)))
                        .help("pass `build_target` one of them, or turn it on with `define(..)`"));
                }
            }
        }
        Ok(targets)
    }

    pub(super) fn names_to_build(&self, program: &Program) -> Vec<&'a str> {
        let named = [&self.glue].into_iter().chain(&self.not_linked).map(|it| it.name.as_str());
        // Make takes one target after another, so the one with the most work for all cores is first.
        self.builds_all.then(|| program.all()).into_iter().chain(named).collect()
    }

    /// CMake does not tell which targets belong to `all`, so those count that have been made.
    pub(super) fn built(&self, project: &'a Project) -> Vec<&'a Target> {
        let was_made =
            |it: &&Target| self.builds_all && it.artifacts.iter().any(|file| file.exists());
        let mut roots = [&[self.glue], &self.not_linked[..]].concat();
        roots.extend(project.targets.iter().filter(was_made));
        project.built_for(&roots)
    }

    pub(super) fn probe_and_linked(&self) -> Vec<&'a Target> {
        [&[self.probe], &self.linked[..]].concat()
    }

    pub(super) fn library(&self) -> Option<PathBuf> {
        let own = self.main.filter(|own| own.is_archive_or_shared());
        own.unwrap_or(self.glue).artifacts.first().cloned()
    }
}

fn not_a_library(project: &Project, target: &str) -> Error {
    let message = match project.target(target) {
        Some(other) => format!("the CMake target {target} is of type {}", other.kind),
        None => format!("the CMake project has no target {target}"),
    };
    Error::new(ErrorKind::CMake, message)
        .note(format!("its libraries: {}", names(project, Target::can_be_linked)))
        .help("give the name in an `add_library`, or turn it on with `define(..)`")
}

fn names(project: &Project, is_wanted: impl Fn(&Target) -> bool) -> String {
    let targets = project.targets.iter().filter(|target| is_wanted(target));
    let mut names: Vec<_> = targets.map(|target| target.name.as_str()).collect();
    names.sort_unstable();
    if names.is_empty() { "none".to_owned() } else { names.join(" ") }
}
