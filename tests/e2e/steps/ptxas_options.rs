//! Each option in ptxas's help keeps the steps, and gives nvcc's result. So do its threads.

use crate::support::{KERNEL, Project, run, tools};
use std::path::PathBuf;
use std::process::Command;

/// They name a file, or have ptxas print something in place of compiling.
const NOT_FOR_STEPS: &str =
    "apply-controls options-file output-file help version list-arch list-version";

/// A value for each option that takes one.
const VALUES: &str = "Ofast-compile=min allow-expensive-optimizations=true def-load-cache=cg \
    def-store-cache=wb device-function-maxrregcount=32 device-stack-protector=true \
    enable-func-clone-sc=true entry=k fmad=false force-load-cache=ca force-store-cache=wt \
    gpu-name=sm_80 input-as-string=none machine=64 maxntid=64 maxrregcount=32 minnctapersm=2 opt-level=2 \
    position-independent-code=false register-usage-level=10 sanitize=memcheck split-compile=2";

/// Both names of each option, with a value as one word and as two.
fn options_in_help() -> Vec<String> {
    let ptxas = tools::toolkit("newest").join("bin/ptxas");
    let help = run(Command::new(ptxas).arg("--help")).ok().stdout;
    let mut options = Vec::new();
    for line in help.lines().filter_map(|line| line.strip_prefix("--")) {
        let long = line.split(' ').next().unwrap();
        let short = line.rsplit_once('(').unwrap().1.trim_end_matches([')', ' ']);
        match VALUES.split(' ').find_map(|pair| pair.strip_prefix(long)?.strip_prefix('=')) {
            Some(value) if short == "-O" || short == "-m" => {
                options.push(format!("--{long},{value},{short}{value}"));
            }
            Some(value) => options.push(format!("--{long}={value},{short},{value}")),
            None if NOT_FOR_STEPS.split(' ').any(|name| name == long) => {}
            None => options.push(format!("--{long},{short}")),
        }
    }
    options
}

#[test]
fn all_are_known() {
    let options = options_in_help();
    assert!(options.len() > 40, "{options:?}");
    // Together they make no sense to ptxas, which shows who ran it.
    let flag = format!("flag=-Xptxas={}", options.join(","));
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.set("CUDA_HOME", tools::toolkit("newest"));
    project.call(&["file=k.cu", &flag, "cubin", "compile_fatbins=k"]).fails_with(&["step: ptxas"]);
}

#[test]
fn those_of_real_crates_give_the_result_of_nvcc() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let built = project.set("NVCC_BUILD_VERIFY", "1").call(&[
        "file=k.cu",
        "flag=--ptxas-options=--register-usage-level=10",
        "flag=-Xptxas=--allow-expensive-optimizations=true,--opt-level,2",
        "compile_fatbins=k",
    ]);
    assert_eq!(built.ok().warnings(), "");
    assert_eq!(project.record("k.cu")["engine"], "steps");
}

/// Enough PTX for threads. Only the first kernel prints, which is when they reorder the symbols.
const UNLIKE_KERNELS: &str = r#"
#include <cstdio>
static __device__ __noinline__ float called(float x) { return x * x + 1; }
__global__ void prints(float *x) { printf("%f", called(*x)); }
__global__ void is_long(float *x) {
#pragma unroll
    for (int at = 0; at < 400; at++) x[at] = x[at + 1] * x[0];
    *x = called(*x);
}
"#;

#[test]
fn threads_change_no_machine_code_and_idle_slots_no_byte() {
    let mut project = Project::new(&[("k.cu", UNLIKE_KERNELS)]);
    project.set("CUDA_ARCHS", "90-real").set("NVCC_BUILD_CACHE", "off");
    let build = |project: &Project, calls: &[&str]| {
        project.clean();
        assert_eq!(project.call(&[&["file=k.cu"], calls].concat()).ok().warnings(), "");
        let path = PathBuf::from(project.record("k.cu")["output"].as_str().unwrap());
        (std::fs::read(&path).unwrap(), tools::cuobjdump(&["-sass"], &path))
    };
    let plain = build(&project, &["steps=false", "compile_fatbins=k"]);
    let narrow = build(project.set("NUM_JOBS", "1"), &["compile_fatbins=k"]);
    assert!(narrow.0 != plain.0, "this source no longer shows the order of symbols");
    assert_eq!(narrow.1, plain.1);
    project.set("NUM_JOBS", "8").set("NVCC_BUILD_MEMORY", "64G").set("NVCC_BUILD_VERIFY", "1");
    assert!(build(&project, &["compile_fatbins=k"]) == narrow);

    project.unset("NVCC_BUILD_VERIFY");
    let [ours, plain] =
        ["steps", "steps=false"].map(|it| build(&project, &[it, "rdc", "compile=k"]));
    assert_eq!(ours.1, plain.1);
}
