//! A frozen build script that drives CMake, whose checked-in bindings still count as current.

use super::products::{compile_script, rustc};
use super::{package, released};
use crate::support::run;

/// It does what cargo would, but with the library that is compiled already.
#[test]
fn a_script_that_drives_cmake_works_with_its_checked_in_bindings() {
    let (mut project, folder) = (package(), released("scripts/cmake"));
    let project = &*project.set("NVCC_BUILD_BINDINGS", "check");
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
