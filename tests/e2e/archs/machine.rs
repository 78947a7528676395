//! Builds for the GPUs of this machine, for which a script stands in.

use super::archs;
use crate::cmake::module::{assert_both_find, assert_same_archs, choose};
use crate::compatibility::products::cli;
use crate::support::{Project, run, tools};
use std::path::PathBuf;

/// An A100 and an H100, whose driver is for this release of CUDA.
fn with_gpus(release: &str) -> Project {
    let mut project = Project::new(&[]);
    let answers = format!(
        "case \"$*\" in\n\
         '') echo '| NVIDIA-SMI 550.54   Driver Version: 550.54   CUDA Version: {release}   |';;\n\
         *) echo '8.0, GPU-a100-0, 550.54, NVIDIA A100'; echo '9.0, GPU-ab90-1, 550.54, NVIDIA H100';;\n\
         esac"
    );
    let bin = project.program("bin/nvidia-smi", &answers).with_file_name("");
    project
        .hide_system_cuda()
        .unset("CUDA_ARCHS")
        .set("PATH", format!("{}:/usr/bin", bin.display()));
    // No real GPU has such a name, so the toolkit's own query finds none.
    project.set("CUDA_VISIBLE_DEVICES", "GPU-a100");
    project
}

/// Returns a toolkit whose device query is for the test to write. The real one would answer for a
/// real GPU of such an index.
fn with_own_device_query(project: &mut Project) -> PathBuf {
    let toolkit = project.outside("toolkit");
    run(project.command("cp").arg("-as").arg(tools::toolkit("13.0")).arg(&toolkit)).ok();
    std::fs::remove_file(toolkit.join("bin/__nvcc_device_query")).unwrap();
    project.set("CUDA_HOME", &toolkit);
    toolkit
}

#[test]
fn only_the_visible_gpus_count() {
    let mut project = with_gpus("13.0");
    with_own_device_query(&mut project);
    let (a100, h100, both) = ("sm_80 compute_80", "sm_90 compute_90", "sm_80 sm_90 compute_90");
    let fallback = ["fallback_archs=75-real"];
    for (list, expected) in [
        ("1", h100),
        ("1, 0\r", both),
        ("0,-1,1", a100),
        ("GPU-ab", h100),
        ("GPU-a100-0,2,1", a100),
        ("MIG-1234", both),
        ("GPU-a", "sm_75"),
        ("", "sm_75"),
    ] {
        assert_eq!(archs(project.set("CUDA_VISIBLE_DEVICES", list), &fallback), expected, "{list}");
        assert_same_archs(&project, &["-DNVCC_BUILD_FALLBACK_ARCHS=75-real"], &fallback);
    }
    project.set("CUDA_ARCHS", "native").call(&["archs"]).fails_with(&["CUDA_VISIBLE_DEVICES"]);

    // The driver takes the faster GPU for the first.
    project
        .program("toolkit/bin/__nvcc_device_query", "[ $CUDA_VISIBLE_DEVICES = 0 ] && printf 90");
    assert_eq!(archs(project.set("CUDA_VISIBLE_DEVICES", "0"), &[]), h100);
    assert_same_archs(&project, &[], &[]);

    let is_watched = |project: &Project| {
        let asked = project.call(&["archs"]).ok();
        asked.directives("rerun-if-env-changed").contains(&"CUDA_VISIBLE_DEVICES")
    };
    assert!(is_watched(&project));
    project.program("bin/nvidia-smi", "echo 9.0; echo 9.0");
    assert!(!is_watched(&project));
}

#[test]
fn a_toolkit_that_the_driver_cannot_run_is_refused_passed_over_and_not_fetched() {
    let mut project = with_gpus("12.4");
    let words = ["driver is for CUDA 12.4", "CUDA 13.0", "cuda-compat-13-0", "CUDA_ARCHS"];
    let cmake = "/usr/bin/cmake".as_ref();
    project.call(&["optional", "toolkit"]).fails_with(&words);
    project.call(&["default_archs=native", "toolkit"]).fails_with(&words);
    choose(&project, cmake, &[]).fails_with(&words);
    assert!(
        cli(&project, "doctor").stdout.contains("error  toolkit: this machine's driver is for")
    );

    // These programs may be for another machine.
    assert_eq!(archs(&project, &["default_archs=90-real"]), "sm_90");
    assert_both_find(project.set("CUDA_ARCHS", "80"), "13.0");

    project.write("../compat/libcuda.so.580.65.06", "");
    project.set("LD_LIBRARY_PATH", project.outside("compat")).unset("CUDA_ARCHS");
    assert_both_find(&project, "13.0");

    project.unset("LD_LIBRARY_PATH").unset("CUDA_HOME").set("NVCC_BUILD_FETCH", "13");
    project.call(&["toolkit"]).fails_with(&[words[0], "cuda-nvcc=12.4", "NVCC_BUILD_FETCH=12"]);
    assert!(!project.cache().exists());
    project.set("NVCC_BUILD_FETCH", "1").set("CARGO_NET_OFFLINE", "true");
    project.call(&["toolkit"]).fails_with(&["cannot fetch CUDA 12.9.1"]);
    project.call(&["ptx", "toolkit"]).fails_with(&[words[0]]);
    project.unset("NVCC_BUILD_FETCH");
    choose(&project, cmake, &[]).fails_with(&["cuda-nvcc=12.4"]);

    project.set("CONDA_PREFIX", tools::toolkit("13.0"));
    assert!(project.call(&["optional", "toolkit"]).ok().warnings().contains(words[0]));
    assert_both_find(project.set("VIRTUAL_ENV", tools::toolkit("12.9")), "12.9");
}

#[test]
fn cuda_12_is_fetched_for_a_gpu_that_13_has_dropped() {
    let mut project = with_gpus("13.0");
    project.unset("CUDA_HOME").set("CARGO_NET_OFFLINE", "true");
    project.call(&["fetch", "toolkit"]).fails_with(&["cannot fetch CUDA 13.0.2"]);
    project.edit("../bin/nvidia-smi", "8.0, ", "7.0, ");
    project.call(&["fetch", "toolkit"]).fails_with(&["cannot fetch CUDA 12.9.1"]);
    project.set("CUDA_ARCHS", "90");
    project.call(&["fetch", "toolkit"]).fails_with(&["cannot fetch CUDA 13.0.2"]);
}

#[test]
fn a_newer_minor_release_serves_as_long_as_no_ptx_has_to_be_loaded() {
    let mut project = with_gpus("13.0");
    project.write("g.cu", "__global__ void in_the_group() {}");
    project.set("CUDA_HOME", tools::toolkit("newest")).set("CUDA_VISIBLE_DEVICES", "GPU-ab90");
    project.build(&["group=ampere", "group.file=g.cu", "group.archs=80"]).ok();
    assert_eq!(tools::images(&project.library()), ("90".into(), "80".into()));
    project.call(&["ptx", "toolkit"]).fails_with(&["driver is for CUDA 13.0", "CUDA 13.5"]);
}

#[test]
#[ignore = "needs a GPU with a driver for CUDA 13"]
fn the_real_gpu_is_found_by_its_index_and_its_uuid_and_can_be_hidden() {
    let mut project = Project::new(&[]);
    let query = ["--id=0", "--query-gpu=uuid", "--format=csv,noheader"];
    let uuid = run(project.command("nvidia-smi").args(query)).ok().stdout;
    project.set("CUDA_ARCHS", "native").set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    let by_index = archs(project.set("CUDA_VISIBLE_DEVICES", "0"), &[]);
    assert_eq!(archs(project.set("CUDA_VISIBLE_DEVICES", &uuid[..12]), &[]), by_index);
    project.set("CUDA_VISIBLE_DEVICES", "").call(&["archs"]).fails_with(&["no GPU was found"]);
}

#[test]
fn a_script_learns_whether_its_tests_have_a_gpu() {
    let mut project = with_gpus("13.0");
    project.unset("CUDA_HOME").set("NVCC_BUILD_REQUIRE_GPU", "1");
    assert_eq!(project.call(&["detect_gpu"]).ok().directives("rustc-cfg"), ["cuda_gpu"]);
    project.set("CUDA_VISIBLE_DEVICES", "");
    project.call(&["detect_gpu"]).fails_with(&["NVCC_BUILD_REQUIRE_GPU", "CUDA_VISIBLE_DEVICES"]);

    project.unset("NVCC_BUILD_REQUIRE_GPU").unset("CUDA_VISIBLE_DEVICES").set("PATH", "/nowhere");
    let without = project.call(&["detect_gpu"]).ok();
    assert!(without.stdout.contains("gpu: false") && without.directives("rustc-cfg").is_empty());
    assert_eq!(without.directives("rustc-check-cfg"), ["cfg(cuda_gpu)"]);
    assert!(without.directives("rerun-if-env-changed").contains(&"NVCC_BUILD_REQUIRE_GPU"));
}

#[test]
fn a_launched_native_compile_is_not_reused_for_another_visible_gpu() {
    let mut project = with_gpus("13.0");
    project.write("k.cu", "__global__ void kernel() {}");
    let nvcc = with_own_device_query(&mut project).join("bin/nvcc");
    project
        .program("toolkit/bin/__nvcc_device_query", "printf $((80 + 10 * CUDA_VISIBLE_DEVICES))");
    for (index, sass) in [("0", "80"), ("1", "90")] {
        project.set("CUDA_VISIBLE_DEVICES", index);
        cli(&project, &format!("launch {} -arch=native -c k.cu", nvcc.display())).ok();
        assert_eq!(tools::images(&project.root.join("k.o")).0, sass);
    }
}
