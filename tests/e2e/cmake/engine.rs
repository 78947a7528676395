//! The CUDA files of a project that cargo drives go through the engine.

use super::{call, cmake_4, images, printed, with_project};
use crate::support::{Project, tools};

const KERNEL: &str = r#"#include <value.h>
__global__ void k(int *out) { int unused; *out = VALUE; }
extern "C" int value() { return VALUE; }
"#;
const MAIN: &str = "#include <stdio.h>\nint value(); int main() { printf(\"%d\", value()); }";

fn project(lines: &str) -> Project {
    let files = [
        ("native/k.cu", KERNEL),
        ("native/first/other.h", ""),
        ("native/second/value.h", "#define VALUE 1\n"),
        ("native/host.cpp", "int host() { return 0; }"),
    ];
    with_project(lines, &files)
}

#[test]
fn files_get_the_cache_the_steps_and_the_modes_and_are_judged_by_contents() {
    let mut project = project(
        "add_library(k k.cu host.cpp)\ntarget_include_directories(k PRIVATE first second)\n\
         find_package(CUDAToolkit)\ntarget_link_libraries(k CUDA::cudart_static)",
    );
    let build = |project: &Project| call(project, &["native", "compile=k"]).ok();
    let ran =
        |project: &Project, step: &str| project.steps_run().iter().any(|it| it.starts_with(step));
    let first = build(&project);
    assert!(ran(&project, "cicc") && first.warnings().contains("never referenced"), "{first:?}");
    assert!(!first.warnings().contains("unchanged"), "{first:?}");

    project.write("native/k.cu", format!("// A comment.\n{KERNEL}"));
    build(&project);
    let was_reused = !ran(&project, "ptxas") && !ran(&project, "host compile");
    assert!(ran(&project, "preprocess") && was_reused, "{:?}", project.steps_run());

    // Make has nothing to do. The file is in the report all the same, and warns as before.
    let unchanged = build(&project);
    assert_eq!(project.report()["files"][0]["outcome"], "cached");
    assert!(unchanged.warnings().contains("k.cu:3: warning"), "{unchanged:?}");

    // Make would see neither a header that hides another, nor a mode.
    project.write("native/first/value.h", "#define VALUE 2\n");
    project.backdate("native/first/value.h");
    project.set("NVCC_BUILD_MODE", "draft");
    assert_eq!(project.run_c(&build(&project), MAIN), "2");
    assert!(project.report()["files"][0]["command"].to_string().contains("--Ofast-compile"));

    project.write("native/k.cu", "__device__ int f(); __global__ void k() { f(); }");
    call(&project, &["native", "compile=k"])
        .fails_with(&["Unresolved extern function", "CUDA_SEPARABLE_COMPILATION"]);
    assert_eq!(project.report()["outcome"], "failed");
}

#[test]
fn ninja_keeps_to_the_jobs_and_to_a_launcher_and_a_clean_build_compiles_nothing() {
    let mut project = project(
        "add_library(k k.cu)\ntarget_include_directories(k PRIVATE second)\n\
         add_library(own own.cu)\nset_property(TARGET own PROPERTY CUDA_COMPILER_LAUNCHER ${LAUNCHER})\n\
         add_library(old host.cpp)\nset_property(TARGET old PROPERTY RULE_LAUNCH_COMPILE ${LAUNCHER})\n\
         target_link_libraries(k own old)",
    );
    project.write("native/own.cu", "");
    // It stands for sccache, and fails if two of it run at once.
    let (log, busy) = (project.outside("launched"), project.outside("busy"));
    let body =
        format!("mkdir {busy:?} || exit\necho \"${{1##*/}}\" >>{log:?}\n\"$@\" && rmdir {busy:?}");
    let launcher = format!("define=LAUNCHER={}", project.program("launcher", &body).display());
    let path = format!("{}:/usr/bin:/bin", tools::installed("build-tools/bin").display());
    project.set("CMAKE", cmake_4()).set("PATH", path).set("NUM_JOBS", "1");
    // Ninja is told to run more at once than cargo allows.
    let calls = ["native", "generator=Ninja", "build_arg=-j8", &launcher, "compile=k"];
    call(&project, &calls).ok();
    let mut launched: Vec<_> = project.read(&log).lines().map(String::from).collect();
    launched.sort();
    assert_eq!(launched, ["c++", "nvcc"]);
    assert_eq!(project.compiled().len(), 1);

    project.clean();
    let again = call(&project, &calls).ok();
    assert_eq!(images(printed(&again, "library: ")), "80 | 80");
    assert_eq!(project.report()["files"][0]["outcome"], "cached");
    assert_eq!(project.report()["other_steps"][0]["outcome"], "cached");
}
