//! Frozen build scripts, and the programs that use what they build. Both check their own results.

use super::products::{compile_script, rustc};
use super::{package, released};
use crate::support::{Project, run};

/// Does what cargo would, but with the library that is compiled already.
fn build_and_run(project: &Project, name: &str) {
    let folder = released("scripts").join(name);
    let mut script = project.command(compile_script(project, &folder.join("build.rs")));
    let from_cargo = project.script(&[]);
    script.envs(from_cargo.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let built = run(&mut script).ok();

    let program = project.outside("program");
    let mut rustc = rustc(project, &folder.join("main.rs"), &program);
    let options = [("-L", "rustc-link-search"), ("-l", "rustc-link-lib"), ("--cfg", "rustc-cfg")];
    for (option, key) in options {
        rustc.args(built.directives(key).into_iter().flat_map(|value| [option, value]));
    }
    rustc.args(built.directives("rustc-link-arg").iter().map(|it| format!("-Clink-arg={it}")));
    run(rustc.env("OUT_DIR", &project.out_dir)).ok();
    run(&mut project.command(program)).ok();
}

#[test]
fn a_script_that_builds_a_library_works_unchanged() {
    build_and_run(package().unset("CUDA_ARCHS"), "library");
}

#[test]
fn a_script_that_builds_fatbins_and_objects_works_unchanged() {
    build_and_run(&package(), "fatbins");
}

#[test]
fn a_script_that_drives_cmake_works_unchanged_with_its_checked_in_bindings() {
    build_and_run(package().set("NVCC_BUILD_BINDINGS", "check"), "cmake");
}

#[test]
fn a_script_that_asks_about_the_toolkit_works_unchanged() {
    build_and_run(&package(), "questions");
}
