//! Builds for other machines, and builds that are skipped.

use crate::support::{KERNEL, PRINT_ANSWER, Project, run, tools};
use std::os::unix::fs::symlink;

const ARM: &str = "target=aarch64-unknown-linux-gnu";

#[test]
fn a_cross_build_for_aarch64_runs_under_qemu() {
    let kernel = "__device__ int twice(int value);\n\
                  __global__ void kernel(int *out) { *out = twice(*out); }\n\
                  extern \"C\" int answer() { int version = 0; cudaRuntimeGetVersion(&version); return version; }";
    let callee = "__device__ int twice(int value) { return 2 * value; }";
    let whole = format!("{callee}\n{kernel}");
    let mut project =
        Project::new(&[("k.cu", kernel), ("callee.cu", callee), ("whole.cu", &whole)]);
    project.build(&["file=whole.cu", ARM]).fails_with(&["cudart_static", "targets/sbsa-linux/lib"]);

    // As NVIDIA's cross packages lay it out.
    let (toolkit, original) = (project.outside("cuda"), tools::toolkit("13.0"));
    run(project.command("cp").arg("-as").arg(&original).arg(&toolkit)).ok();
    let target = toolkit.join("targets/sbsa-linux");
    std::fs::create_dir_all(&target).unwrap();
    symlink(tools::installed("cudart-aarch64/nvidia/cu13/lib"), target.join("lib")).unwrap();
    symlink(original.join("include"), target.join("include")).unwrap();
    project.set("CUDA_HOME", &toolkit);

    let rdc = ["file=k.cu", "file=callee.cu", "rdc"];
    for calls in [&["file=whole.cu"][..], &["file=whole.cu", "shared", "cudart=shared"], &rdc] {
        let build = project.build(&[calls, &[ARM]].concat()).ok();
        let program = project.link_c("aarch64-linux-gnu-gcc", &build, PRINT_ANSWER);
        let mut qemu = project.command("qemu-aarch64");
        assert_eq!(
            run(qemu.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program)).ok().stdout,
            "13000"
        );
    }
    assert_eq!(tools::images(&project.library()).0, "80");
}

#[test]
fn a_target_without_cuda_is_told_the_ways_out() {
    let project = Project::new(&[("k.cu", KERNEL)]);
    for triple in [
        "aarch64-apple-darwin",
        "wasm32-unknown-unknown",
        "x86_64-unknown-linux-musl",
        "x86_64-pc-windows-gnu",
        "i686-unknown-linux-gnu",
    ] {
        let target = format!("target={triple}");
        let sentence = format!("CUDA does not exist for {triple}");
        let words = [&sentence, "`optional(true)`", "NVCC_BUILD_SKIP=1"];
        project.build(&["file=k.cu", &target]).fails_with(&words);
        let optional = project.build(&["file=k.cu", &target, "optional"]).ok();
        assert!(optional.warnings().contains(&sentence) && !optional.stdout.contains("rustc-link"));
    }
}

#[test]
fn a_skipped_build_needs_no_tool_and_still_writes_rust() {
    for variable in ["DOCS_RS", "NVCC_BUILD_SKIP"] {
        let mut project = Project::new(&[("k.cu", KERNEL)]);
        project.set("CUDA_HOME", "/nowhere").set("PATH", "/nowhere").set(variable, "1");
        let build = project.build(&["file=k.cu", "shared", "rdc", "link_lib=cublas"]).ok();
        assert!(!build.stdout.contains("rustc-link") && build.directives("rustc-cfg").is_empty());
        assert!(build.directives("rustc-check-cfg").contains(&"cfg(cuda_built)"));
        assert!(build.directives("rerun-if-env-changed").contains(&variable));
        assert!(project.read(project.out_dir.join("k.info.rs")).contains("SASS: &[&str] = &[];"));
    }
}
