//! What `NVCC_BUILD_VERIFY` lets pass of a result that steps made, and what it does not.

use crate::support::{KERNEL, Project};

#[test]
fn host_code_that_steps_always_get_wrong_is_found() {
    let source = format!("{KERNEL}\nint other(int x) {{ return x + 1; }}");
    let mut project = Project::new(&[("k.cu", &source)]);
    // Only our steps stop at assembly.
    let fault =
        r#"case " $* " in *" -S "*) set -- "$@" -fstack-protector-all; esac; exec g++ "$@""#;
    project.set("CXX", project.program("c++", fault)).set("NVCC_BUILD_VERIFY", "1");
    for level in ["opt_level=0", "opt_level=3"] {
        project.build(&["file=k.cu", level]).fails_with(&["k.cu differs from a plain compile"]);
    }
}

#[test]
fn nops_and_the_names_of_temporary_files_pass() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.set("NVCC_BUILD_VERIFY", "1").set("CUDA_ARCHS", "80-real");
    for calls in [
        &["device_debug", "host_flag=-fsanitize=address,undefined", "opt_level=0"][..],
        &["ccbin=clang++", "debug", "opt_level=0"],
    ] {
        let built = project.call(&[&["file=k.cu"], calls, &["compile_objects=k"]].concat()).ok();
        assert!(!built.warnings().contains("cannot be verified"), "{calls:?}");
        assert_eq!(project.record("k.cu")["engine"], "steps");
    }
}
