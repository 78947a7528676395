//! CMake in both directions, with Debian's CMake 3.25 and with CMake 4.

mod architectures;
mod commands;
mod driven;
mod engine;
mod kernels;
mod link_options;
mod linking;
pub mod module;
mod refusals;
mod settings;
mod watching;
mod without_cuda;

use crate::support::{Project, Run, run, tools};
use std::path::{Path, PathBuf};
use std::process::Command;

fn cmake_3() -> PathBuf {
    "/usr/bin/cmake".into()
}

fn cmake_4() -> PathBuf {
    tools::installed("build-tools/bin/cmake")
}

/// `cmake_script` as cargo starts a build script in a release build.
fn script(project: &Project, calls: &[&str]) -> Command {
    let mut command = project.command(env!("CARGO_BIN_EXE_cmake_script"));
    let from_cargo = project.script(&[]);
    command.env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"));
    command.envs(from_cargo.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(calls);
    command
}

pub fn call(project: &Project, calls: &[&str]) -> Run {
    run(&mut script(project, calls))
}

/// What a script or a CMake file printed after `label`.
#[track_caller]
fn printed<'a>(run: &'a Run, label: &str) -> &'a str {
    let value = run.stdout.lines().find_map(|line| line.strip_prefix(label));
    value.unwrap_or_else(|| panic!("no {label:?} in {run:?}"))
}

fn images(file: impl AsRef<Path>) -> String {
    let (sass, ptx) = tools::images(file.as_ref());
    format!("{sass} | {ptx}")
}

/// The calls for a project that has no CUDA code, which configures in a fraction of the time.
fn for_cpu<'a>(calls: &[&'a str]) -> Vec<&'a str> {
    [&["native", "cuda=false"], calls, &["compile=k"]].concat()
}

fn with_cpu_project(lines: &str, files: &[(&str, &str)]) -> Project {
    let project = with_project(lines, files);
    project.edit("native/CMakeLists.txt", "CXX CUDA", "CXX");
    project
}

/// A package whose folder `native` is a CMake project with these lines after `project()`.
fn with_project(lines: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    let start = "cmake_minimum_required(VERSION 3.18)\nproject(k LANGUAGES CXX CUDA)";
    project.write("native/CMakeLists.txt", format!("{start}\n{lines}\n"));
    project
}
