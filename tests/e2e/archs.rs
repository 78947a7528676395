//! `CUDA_ARCHS` and the lists behind it, judged by the images that land in the library.

use crate::compatibility::products::cli;
use crate::support::{KERNEL, Project, tools};

#[test]
fn every_row_of_the_table() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    for row in include_str!("../cases/archs.tsv").lines().filter(|row| !row.starts_with('#')) {
        let [value, sass, ptx] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("malformed row: {row}");
        };
        project.set("CUDA_ARCHS", serde_json::from_str::<String>(value).unwrap());
        let build = project.build(&["file=k.cu"]);
        if sass == "error" {
            build.fails_with(&ptx.split('|').collect::<Vec<_>>());
        } else {
            build.ok();
            assert_eq!(tools::images(&project.library()), (sass.into(), ptx.into()), "{value}");
            assert_ne!(project.record("k.cu")["engine"], "nvcc", "{}", project.record("k.cu"));
        }
    }
}

fn archs(project: &Project, calls: &[&str]) -> String {
    let stdout = project.call(&[calls, &["archs"]].concat()).ok().stdout;
    stdout.split_once("archs: ").unwrap().1.trim().to_owned()
}

#[test]
fn each_source_of_a_list_beats_the_next() {
    let mut project = Project::new(&[]);
    project.hide_system_cuda();
    let smi = project.program("bin/nvidia-smi", "printf '8.9\\n7.5\\n8.9\\n'");
    project.set("PATH", format!("{}:/usr/bin", smi.parent().unwrap().display()));
    project.set("CUDAARCHS", "86-real").set("CUDA_COMPUTE_CAP", "87");
    let both = ["default_archs=90-real", "fallback_archs=100-real"];
    assert_eq!(archs(&project, &both), "sm_80 compute_80");
    assert_eq!(archs(project.set("CUDA_ARCHS", " "), &both), "sm_86");
    assert_eq!(archs(project.unset("CUDAARCHS"), &both), "sm_87 compute_87");
    assert_eq!(archs(project.unset("CUDA_COMPUTE_CAP"), &both), "sm_90");
    assert_eq!(archs(&project, &both[1..]), "sm_75 sm_89 compute_89");
    assert_eq!(archs(project.set("PATH", "/nowhere"), &both[1..]), "sm_100");
}

#[test]
fn what_is_valid_comes_from_the_toolkit() {
    let mut project = Project::new(&[]);
    project.set("CUDA_HOME", tools::toolkit("12.0")).set("CUDA_ARCHS", "all-major");
    assert_eq!(archs(&project, &[]), "sm_50 sm_60 sm_70 sm_80 sm_90 compute_90");
    project.set("CUDA_ARCHS", "Blackwell").call(&["archs"]).fails_with(&[
        "\"Blackwell\"",
        "12.0",
        "newer toolkit",
    ]);
    project.set("CUDA_HOME", tools::toolkit("12.9")).set("CUDA_ARCHS", "101a");
    assert_eq!(archs(&project, &[]), "sm_101a");
}

#[test]
fn a_projects_own_list_loses_entries_with_a_warning() {
    let mut project = Project::new(&[]);
    let asked = project.unset("CUDA_ARCHS").call(&["default_archs=61,80", "archs"]).ok();
    assert!(
        asked.stdout.contains("archs: sm_80 compute_80") && asked.warnings().contains("\"61\"")
    );
    assert!(asked.directives("rerun-if-env-changed").contains(&"CUDA_ARCHS"));
    project.call(&["default_archs=61", "archs"]).fails_with(&["default_archs", "61", "CUDA_ARCHS"]);
}

#[test]
fn min_arch_drops_older_ones_and_explains_an_empty_list() {
    let mut project = Project::new(&[]);
    assert_eq!(archs(project.set("CUDA_ARCHS", "75,86"), &["min_arch=80"]), "sm_86 compute_86");
    project.call(&["min_arch=90", "archs"]).fails_with(&[
        "needs architecture 90",
        "CUDA_ARCHS",
        "sm_75 sm_86",
    ]);
}

#[test]
fn a_group_is_built_only_where_the_build_targets_it() {
    let hopper = "#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)\n#error\n#endif\n\
                  static_assert(TILE == 128);\n__global__ void hopper() {}\n";
    let common = format!("static_assert(TILE == 64);{KERNEL}");
    let mut project = Project::new(&[("src/k.cu", &common), ("src/hopper.cu", hopper)]);
    let calls = [
        "source_dir=src",
        "define=TILE=64",
        "group=has_hopper",
        "group.file=src/hopper.cu",
        "group.archs=90a",
        "group.define=TILE=128",
    ];

    let without = project.build(&calls).ok();
    assert_eq!(without.directives("rustc-cfg"), ["cuda_built", "cuda_arch=\"80\""]);
    assert!(without.directives("rustc-check-cfg").contains(&"cfg(has_hopper)"));

    let with = project.set("CUDA_ARCHS", "80,90").build(&calls).ok();
    assert!(with.directives("rustc-cfg").contains(&"has_hopper"));
    assert_eq!(tools::images(&project.library()), ("80 90 90a".into(), "90".into()));
    assert!(project.read(project.out_dir.join("k.info.rs")).contains(r#"&["80", "90", "90a"]"#));
}

#[test]
fn of_the_gpus_present_one_that_is_too_old_is_left_out_and_named() {
    let mut project = Project::new(&[]);
    let smi = project.program("bin/nvidia-smi", "printf '6.1\\n8.6\\n'");
    project.unset("CUDA_ARCHS").set("PATH", smi.parent().unwrap());
    for calls in [&["archs"][..], &["default_archs=native", "archs"]] {
        let asked = project.call(calls).ok();
        assert!(asked.stdout.contains("archs: sm_86 compute_86"));
        assert!(asked.warnings().contains("GPU of 6.1 (sm_61), which CUDA 13.0 no longer"));
    }
    assert!(cli(&project, "archs").ok().stderr.contains("GPU of 6.1"));
    project.set("CUDA_ARCHS", "native").call(&["archs"]).fails_with(&["GPU of 6.1", "CUDA 12"]);
    project.program("bin/nvidia-smi", "echo 6.1");
    project.unset("CUDA_ARCHS").call(&["archs"]).fails_with(&["GPU of 6.1", "CUDA_ARCHS"]);
}
