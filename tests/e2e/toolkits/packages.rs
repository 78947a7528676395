//! Toolkits from real packages that are too large for CI. `scripts/check-platforms.sh` installs
//! each, and runs its test where the package's paths are the system's.

use crate::support::{PRINT_ANSWER, Project, Run, run, tools};
use std::process::Command;

const CALLER: &str = r#"
#include <cuda/std/cstdint>
__device__ int twice(int value);
__global__ void kernel(int *out) { *out = twice(cuda::std::int32_t{*out}); }
int version();
extern "C" int answer() { return version(); }
"#;
const CALLEE: &str = "__device__ int twice(int value) { return 2 * value; }";
const HOST: &str = r#"
#include <cstdlib>
#include <cuda_runtime_api.h>
int version() {
    int number = 0;
    // With no driver, the runtime of CUDA 11 does not tell its version.
    bool refuses = cudaRuntimeGetVersion(&number) == cudaErrorInsufficientDriver;
    return refuses ? CUDART_VERSION : std::abs(number);
}
"#;
const CMAKE_LISTS: &str = r#"
cmake_minimum_required(VERSION 3.20)
project(k LANGUAGES CXX)
include(${MODULE}/NvccBuild.cmake)
add_library(k STATIC callee.cu)
"#;

const X86: &str = "x86_64-unknown-linux-gnu";
const ARM: &str = "aarch64-unknown-linux-gnu";

/// Builds a library in each way that links differently, and shows `check` each build.
fn for_every_kind(project: &mut Project, check: impl Fn(&Project, &Run)) {
    project.write("caller.cu", CALLER);
    project.write("callee.cu", CALLEE);
    project.write("whole.cu", format!("{CALLEE}\n{CALLER}"));
    project.write("host.cpp", HOST);
    let kinds: [&[&str]; 4] = [
        &["file=whole.cu"],
        &["file=whole.cu", "shared", "cudart=shared"],
        &["file=caller.cu", "file=callee.cu", "rdc"],
        &["file=caller.cu", "file=callee.cu", "lto"],
    ];
    for calls in kinds {
        println!("{calls:?}");
        check(project, &project.build(&[calls, &["file=host.cpp"]].concat()).ok());
    }
    assert_eq!(tools::images(&project.library()).0, "80");
}

/// Each program has to run, and to report this version of the runtime.
pub(super) fn build_every_kind(project: &mut Project, version: &str) {
    for_every_kind(project, |project, build| {
        assert_eq!(project.run_c(build, PRINT_ANSWER), version);
    });
}

/// With CMake in charge, and then with cargo driving it.
pub(super) fn build_with_cmake(project: &Project) {
    project.write("CMakeLists.txt", CMAKE_LISTS);
    let module = format!("MODULE={}", tools::repository().join("cmake").display());
    run(project.command("cmake").args(["-S.", "-Btarget/cmake", "-D", &module])).ok();
    run(project.command("cmake").args(["--build", "target/cmake"])).ok();
    assert_eq!(tools::images(&project.root.join("target/cmake/libk.a")).0, "80");

    project.clean();
    let mut script = project.command(env!("CARGO_BIN_EXE_cmake_script"));
    script.envs([("TARGET", X86), ("HOST", X86), ("OPT_LEVEL", "3"), ("DEBUG", "false")]);
    script.env("OUT_DIR", &project.out_dir).env("PROFILE", "release");
    let built = run(script.args([".", &format!("define={module}"), "compile=k"])).ok();
    let library = built.stdout.lines().find_map(|line| line.strip_prefix("library: ")).unwrap();
    assert_eq!(tools::images(library.as_ref()).0, "80");
}

#[test]
#[ignore = "needs Debian's package in /usr; scripts/check-platforms.sh runs it"]
fn debian() {
    let mut project = Project::new(&[]);
    for (variable, value) in
        [("CUDACXX", "/usr/bin/nvcc"), ("CUDA_HOME", "/usr"), ("CUDA_HOME", "/usr/lib/cuda")]
    {
        let found = super::found(project.set(variable, value));
        assert!(found.starts_with("11.8") && found.ends_with("nvidia-cuda-toolkit"), "{found}");
        project.unset(variable);
    }
    // Debian 12's own g++ is too new for this toolkit, so another has to be chosen.
    build_every_kind(&mut project, "11080");
    assert!(project.report()["host_compiler"].as_str().unwrap().contains("(gcc 11."));
    let driver = project.build(&["file=host.cpp", "link_lib=cuda"]).ok();
    assert!(driver.directives("rustc-link-lib").contains(&"dylib=cuda-stub"));
    build_with_cmake(project.set("CUDAHOSTCXX", "g++-11"));
}

#[test]
#[ignore = "needs another conda environment; scripts/check-platforms.sh runs it"]
fn conda() {
    for (name, version) in [("conda-13.0", "13000"), ("cuda-12.9", "12090")] {
        let mut project = Project::new(&[]);
        let activate = r#"for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do
            source "$script" >/dev/null; done; env -0"#;
        let prefix = tools::installed(name);
        let mut shell = Command::new("/bin/bash");
        shell.env_clear().env("CONDA_PREFIX", &prefix);
        shell.env("PATH", format!("{}/bin:/usr/bin:/bin", prefix.display()));
        for pair in run(shell.args(["-c", activate])).ok().stdout.split_terminator('\0') {
            let (variable, value) = pair.split_once('=').unwrap();
            project.set(variable, value);
        }
        build_every_kind(project.unset("CUDA_HOME"), version);
        assert!(project.report()["host_compiler"].as_str().unwrap().contains("conda-linux-gnu"));
        build_with_cmake(&project);
    }
}

/// NVIDIA's programs for Arm run under qemu. The build script and g++ are this machine's own, and
/// the script is told that it runs on Arm.
#[test]
#[ignore = "needs the system to run Arm programs; scripts/check-platforms.sh runs it"]
fn arm_server() {
    let mut project = Project::new(&[]);
    project
        .set("CUDA_HOME", tools::installed("cuda-13.0-aarch64"))
        .set("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu")
        .set("HOST", ARM)
        .set("TARGET", ARM)
        .set("CXX", "aarch64-linux-gnu-g++")
        .set("AR", "aarch64-linux-gnu-ar")
        .set("NVCC_BUILD_VERIFY", "1");
    steps_give_the_result_of_nvcc(&mut project);
    for_every_kind(&mut project, |project, build| {
        let program = project.link_c("aarch64-linux-gnu-gcc", build, PRINT_ANSWER);
        assert_eq!(run(&mut project.command(program)).ok().stdout, "13000");
    });
}

/// Fresh, and then with the fingerprint and with one cicc for two architectures.
fn steps_give_the_result_of_nvcc(project: &mut Project) {
    project.write("varied.cu", include_str!("../../fixtures/differential/varied.cu"));
    let optimises = |project: &Project| {
        let built = project.build(&["file=varied.cu", "flag=--extended-lambda"]).ok();
        assert_eq!(built.warnings(), "");
        assert_eq!(project.record("varied.cu")["engine"], "steps");
        project.steps_run().iter().any(|step| step.starts_with("cicc"))
    };
    assert!(optimises(project.set("NVCC_BUILD_FINGERPRINT", "always")));
    project.edit("varied.cu", "+ 1000", "+ 2000");
    assert!(!optimises(project.set("CUDA_ARCHS", "80,86")));
    project.set("CUDA_ARCHS", "80").unset("NVCC_BUILD_FINGERPRINT");
}
