//! Machine code is packed tightly by default.

use crate::support::{KERNEL, Project, run, tools};

/// The fat binary of `KERNEL`, which has to come from our own steps.
fn packed(project: &Project, calls: &[&str]) -> Vec<u8> {
    let build = project.call(&[&["file=k.cu"], calls, &["show_fatbins=k"]].concat()).ok();
    assert_eq!(build.warnings(), "", "{calls:?}");
    assert_eq!(project.record("k.cu")["engine"], "steps", "{calls:?}");
    std::fs::read(build.directives("image_of_k")[0]).unwrap()
}

fn packed_by_nvcc(project: &Project, toolkit: &str, flags: &str) -> Vec<u8> {
    let output = project.outside("plain.fatbin");
    let mut nvcc = project.command(tools::toolkit(toolkit).join("bin/nvcc"));
    nvcc.args(["sm", "compute"].map(|kind| format!("-gencode=arch=compute_80,code={kind}_80")));
    nvcc.args(["-fatbin", "k.cu", "-o"]).arg(&output);
    run(nvcc.args(flags.split_whitespace())).ok();
    std::fs::read(output).unwrap()
}

#[test]
fn the_default_is_the_tightest_quick_mode_that_each_driver_of_the_toolkit_reads() {
    // `speed`, the only mode of 12.0, is LZ4. The others need a driver for CUDA 12.4.
    for (toolkit, mode) in [
        ("12.0", ""),
        ("12.9", "--compress-mode=speed"),
        ("13.0", "--compress-mode=balance"),
        ("newest", "--compress-mode=balance"),
    ] {
        let mut project = Project::new(&[("k.cu", KERNEL)]);
        project.set("CUDA_HOME", tools::toolkit(toolkit));
        let expected = packed_by_nvcc(&project, toolkit, &format!("-Xfatbin=-compress-all {mode}"));
        assert!(packed(&project, &[]) == expected, "{toolkit}");
        assert!(packed(&project, &["flag=--no-compress"]).len() > 2 * expected.len(), "{toolkit}");
    }
}

#[test]
fn the_users_flags_beat_the_default() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let plain = packed_by_nvcc(&project, "13.0", "--no-compress");
    for flag in ["--no-compress", "--compress-mode=none", "-Xfatbin=-compress=false"] {
        assert!(packed(&project, &[&format!("flag={flag}")]) == plain, "{flag}");
    }
    project.set("NVCC_PREPEND_FLAGS", "-compress-mode size");
    assert!(packed(&project, &[]) == packed_by_nvcc(&project, "13.0", "--compress-mode=size"));
}

#[test]
fn linked_device_code_is_compressed_and_still_disassembles() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.set("CUDA_ARCHS", "80-real");
    for calls in [&["file=k.cu"][..], &["file=k.cu", "rdc"]] {
        let build = project.build(calls).ok();
        assert_eq!(project.record("k.cu")["engine"], "steps");
        let program = project.link_c("cc", &build, crate::support::PRINT_ANSWER);
        let listing = tools::cuobjdump(&["-sass"], &program);
        let image = listing.split("Fatbin elf code").find(|it| it.contains("Function : _Z4fill"));
        assert!(image.is_some_and(|image| image.contains("\ncompressed\n")), "{listing}");
    }
}

#[test]
fn the_device_link_holds_no_folder_of_this_machine() {
    let project = Project::new(&[("k.cu", KERNEL)]);
    project.build(&["file=k.cu", "rdc", "flag=--no-compress"]).ok();
    let text = tools::inspect("strings", &[], &project.library());
    let record = text.lines().find(|line| line.contains("-l cudadevrt -L ")).unwrap();
    assert!(!record.contains(" /") && !record.contains(",/"), "{record}");
}
