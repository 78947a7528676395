//! `CUDA_ARCHS` and the lists behind it, judged by the images that land in the library.

mod machine;

use crate::cmake::module::{assert_same_archs, choose};
use crate::compatibility::products::{cli, cli_json};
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
    project.unset("CUDA_VISIBLE_DEVICES");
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
    project.unset("CUDA_VISIBLE_DEVICES");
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

#[test]
fn a_jetson_gets_machine_code_of_its_own_from_each_product() {
    let files = [("k.cu", KERNEL), ("g.cu", "__global__ void in_the_group() {}")];
    let mut project = Project::new(&files);
    let calls = ["file=k.cu", "group=ampere", "group.file=g.cu", "group.archs=80,90"];
    project.set("CUDA_ARCHS", "80-real,87-real").build(&calls).ok();
    let info = project.read(project.out_dir.join("k.info.rs"));
    let gpus = r#"&[("sm_87", 87, 87), ("sm_80", 80, 86), ("sm_80", 89, 89)]"#;
    assert_eq!(info.matches(gpus).count(), 2, "{info}");
    let listing = tools::cuobjdump(&["-lelf"], &project.library());
    assert_eq!(listing.matches(".sm_87.").count(), 2, "{listing}");

    let verdicts = &cli_json(&project, "archs 80-real")["gpus"];
    let on = |gpu: u32| verdicts.as_array().unwrap().iter().find(|it| it["gpu"] == gpu).unwrap();
    assert!(on(87)["runs"] == "no" && on(89)["runs"] == "native", "{verdicts}");

    project.unset("CUDA_ARCHS").hide_system_cuda();
    let for_arm = "target=aarch64-unknown-linux-gnu";
    let expected = "sm_75 sm_80 sm_87 sm_90 sm_100 sm_110 sm_120 compute_120";
    assert_eq!(archs(&project, &[for_arm]), expected);
    assert_eq!(archs(&project, &[]), expected.replace(" sm_87", ""));
    assert_same_archs(&project, &["-DCMAKE_SYSTEM_PROCESSOR=aarch64"], &[for_arm]);

    project.set("CUDA_HOME", tools::toolkit("12.9"));
    project.set("CUDA_ARCHS", "-gencode arch=compute_100f,code=sm_101");
    project.call(&["archs"]).fails_with(&["cannot be made from"]);
    choose(&project, "/usr/bin/cmake".as_ref(), &[]).fails_with(&["cannot be made from"]);
}

#[test]
fn flags_in_nvccs_variables_are_the_users_list() {
    let kernel = format!("static_assert(KEPT == 2 && IN_A_FILE);{KERNEL}");
    let hopper = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 900\n#error\n#endif\n";
    let mut project = Project::new(&[("k.cu", &kernel), ("hopper.cu", hopper)]);
    project.write("my options", "-gencode arch=compute_90,code=sm_90\r\n-DIN_A_FILE\r\n");
    project.unset("CUDA_ARCHS").set("NVCC_PREPEND_FLAGS", "--options-file \"my options\"");
    project.set("NVCC_APPEND_FLAGS", "--generate-code arch=compute_89,code=sm_89 -DKEPT=2");
    let calls = ["file=k.cu", "group=has_hopper", "group.file=hopper.cu", "group.archs=90a"];
    let build = project.build(&calls).ok();
    assert_eq!(tools::images(&project.library()), ("89 90 90a".into(), "-".into()));
    assert!(build.directives("rustc-cfg").contains(&"cuda_arch=\"89\""));
    assert_eq!(build.warnings(), "");
    assert_same_archs(&project, &["-DNVCC_BUILD_DEFAULT_ARCHS=75"], &["default_archs=75"]);
    let asked = project.call(&["archs"]).ok();
    assert!(asked.directives("rerun-if-env-changed").contains(&"NVCC_APPEND_FLAGS"));
    assert!(asked.directives("rerun-if-changed").iter().any(|it| it.ends_with("my options")));
    assert_eq!(cli_json(&project, "archs")["cmake"], "89-real;90-real");

    project.edit("my options", "-DIN_A_FILE", "-DTEXT=\"a b\"");
    project.call(&["archs"]).fails_with(&["my options has both", "a file of their own"]);

    project.unset("NVCC_PREPEND_FLAGS");
    for (flags, images) in [
        ("-arch=sm_75 -arch sm_90a", "sm_90a compute_90 compute_90a"),
        ("-code=sm_86 -arch=compute_80", "sm_86"),
        (
            "-arch=sm_89 -gencode=arch=compute_80,code=\"sm_80,sm_86\"",
            "sm_80 sm_86 sm_89 compute_89",
        ),
    ] {
        assert_eq!(archs(project.set("NVCC_APPEND_FLAGS", flags), &[]), images);
    }
    assert_same_archs(&project, &[], &[]);
    project.set("NVCC_APPEND_FLAGS", "-arch=sm_89").set("CUDA_ARCHS", "80-real");
    let both = project.call(&["archs"]).ok().warnings();
    assert!(both.ends_with("has those of both: sm_80 sm_89 compute_89"), "{both}");
    project.set("NVCC_APPEND_FLAGS", "-arch=sm_70");
    project.call(&["archs"]).fails_with(&["NVCC_APPEND_FLAGS asks for", "no longer supports"]);
}
