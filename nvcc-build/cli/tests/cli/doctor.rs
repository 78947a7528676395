use crate::support::{CommandExt, Sandbox, items, toolkit};
use std::os::unix::fs::PermissionsExt;

#[test]
fn names_the_toolkit_that_wins_and_builds_with_it() {
    let sandbox = Sandbox::new();
    sandbox
        .write("bin/nvidia-smi", "#!/bin/sh\nseq -f '9.0, GPU-made-up-%g, 580.65, NVIDIA H100' 3");
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(sandbox.path("bin/nvidia-smi"), executable).unwrap();
    let mut command = sandbox.cli("doctor");
    command.with_toolkit("13.0").env("CONDA_PREFIX", toolkit("12.9"));
    command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()));
    // No real GPU has these names.
    command.env("CUDA_VISIBLE_DEVICES", "GPU-made-up-1,GPU-made-up-3").exits(0).says(&[
        "ok toolkit: CUDA 13.0",
        "(named by CUDA_HOME)",
        "later in the search: CUDA 12.9",
        "ok GPU: 2 x NVIDIA H100 (compute capability 9.0, driver 580.65)",
        "ok architectures: sm_90 compute_90 (from the GPUs present)",
        "ok host compiler: gcc",
        "ok libclang",
        "ok CMake",
        "ok test build",
        "note test run",
    ]);
    assert!(!sandbox.path("cache").exists());
}

#[test]
fn each_problem_comes_with_its_fix() {
    let cases = [
        ("CUDA_HOME", "/nonexistent", "toolkit"),
        ("CUDA_ARCHS", "70", "architectures"),
        ("NVCC_CCBIN", "no-such-g++", "host compiler"),
        ("CXXSTDLIB", "no-such-library", "test build"),
        ("NVCC_BUILD_SKIP", "1", "test build"),
    ];
    let sandbox = Sandbox::new();
    for (variable, value, name) in cases {
        let mut command = sandbox.cli("doctor --json");
        command.with_toolkit("13.0").env("CUDA_ARCHS", "80-real").env(variable, value);
        let json = command.exits(1).says(&["found 1 problem"]).json();
        let failed = items(&json["checks"]).find(|check| check["status"] == "error").unwrap();
        assert!(failed["name"] == name && failed["help"][0].is_string(), "{failed}");
    }
}
