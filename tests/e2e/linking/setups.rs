//! Ways to set a package, its script or cargo up that change what cargo has to be told.

use crate::support::{PRINT_ANSWER, Project, run};

const ANSWER: &str = "int answer(void) { return 42; }";
const DECLARE: &str = "unsafe extern \"C\" { pub safe fn answer() -> i32; }\n";

#[test]
fn files_of_the_users_in_the_output_folder_are_neither_removed_nor_replaced() {
    let project = Project::new(&[("k.c", ANSWER), ("lib/libk.so", "mine"), ("lib/k.rs", "mine")]);
    let build = |more: &str| project.build(&["file=k.c", "out_dir=lib", more]);
    for _ in 0..2 {
        assert_eq!(project.run_rust(&build("debug").ok()), "42");
    }
    assert_eq!([project.read("lib/libk.so"), project.read("lib/k.rs")], ["mine"; 2]);
    project.write("k.h", "int answer(void);");
    for call in ["shared", "header=k.h"] {
        build(call).fails_with(&["is in the way", "did not write"]);
    }
    assert_eq!([project.read("lib/libk.so"), project.read("lib/k.rs")], ["mine"; 2]);

    std::fs::remove_file(project.root.join("lib/libk.so")).unwrap();
    assert_eq!(project.run_c(&build("shared").ok(), PRINT_ANSWER), "42");
    assert!(!project.root.join("lib/libk.a").exists());

    project.write("other/nvcc-build/k/obj/notes", "mine");
    project.build(&["file=k.c", "out_dir=other"]).fails_with(&["nvcc-build/k holds files"]);
    assert_eq!(project.read("other/nvcc-build/k/obj/notes"), "mine");
}

#[test]
fn a_second_call_with_one_name_replaces_the_first() {
    let project = Project::new(&[("k.c", "int answer(void) { return N; }")]);
    let twice = |between| {
        project.call(&["file=k.c", "define=N=1", "compile=k", "define=N=2", between, "compile=k"])
    };
    for between in ["debug", "shared"] {
        assert_eq!(project.run_rust(&twice(between).ok()), "2", "{between}");
    }
    assert!(twice("whole_archive").stderr.contains("k is to be linked in two ways"));
}

#[test]
fn a_static_c_library_is_refused() {
    let mut project = Project::new(&[("k.c", ANSWER)]);
    project.set("CARGO_CFG_TARGET_FEATURE", "crt-static,sse2");
    project.build(&["file=k.c"]).fails_with(&["crt-static", "RUSTFLAGS"]);
}

#[test]
fn a_build_with_every_group_left_out_says_what_it_needs() {
    let mut project = Project::new(&[("k.cu", "")]);
    project.set("CUDA_ARCHS", "120");
    for goal in ["compile=k", "compile_objects=k", "compile_fatbins=k"] {
        project.call(&["group=hopper", "group.file=k.cu", "group.archs=90a", goal]).fails_with(&[
            "k has no code for sm_120",
            "hopper needs one of 90a",
            "CUDA_ARCHS",
        ]);
    }
}

#[test]
fn slow_kernels_in_a_release_build_draw_a_warning() {
    let mut project = Project::new(&[("k.c", ANSWER)]);
    let warns = |project: &Project, call| {
        project.build(&["file=k.c", call]).ok().warnings().contains("hundred times slower")
    };
    assert!(!warns(project.set("PROFILE", "debug"), "device_debug"));
    assert!(!warns(project.set("PROFILE", "release"), "line_info"));
    assert!(warns(&project, "device_debug") && warns(&project, "flag=--device-debug"));
    assert!(warns(project.set("NVCC_BUILD_MODE", "draft"), "debug"));
}

#[test]
fn the_arguments_of_cc_and_of_a_script_that_stands_for_the_compiler_count() {
    let source = "int answer(void) {\n#ifdef __AVX2__\nreturn X + 100;\n#endif\nreturn X; }";
    let mut project = Project::new(&[("k.c", source)]);
    let compiler = project.program("compiler", "exec g++ $HIDDEN \"$@\"");
    project.set("CXX", compiler).set("CC", "gcc -DX=7");
    for (hidden, answer) in [("", "7"), ("-mavx2", "107"), ("-mavx2 -fno-plt", "107")] {
        let built = project.set("HIDDEN", hidden).build(&["file=k.c"]).ok();
        assert_eq!(project.compiled(), ["k.c"], "{hidden}");
        assert_eq!(project.run_c(&built, PRINT_ANSWER), answer);
    }
}

#[test]
fn the_device_link_knows_lto_by_both_names_and_makes_its_warnings_errors() {
    // nvlink cannot tell how much stack a kernel with recursion needs.
    let source =
        "__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
                  __global__ void k(int *out) { *out = fib(*out); }";
    let project = Project::new(&[("k.cu", source)]);
    project.build(&["file=k.cu", "flag=-lto"]).fails_with(&["`lto(true)`"]);
    project
        .build(&["file=k.cu", "rdc", "warnings_into_errors"])
        .fails_with(&["nvlink", "tack size"]);
}

#[test]
fn a_dependent_gets_the_cfgs_and_the_shared_library_of_an_old_package_in_a_build_folder() {
    let main = "fn main() { print!(\"{:?} {}\", [cfg!(cuda_built), cfg!(cuda_arch = \"80\"), \
                cfg!(hopper)], veteran_base::answer()) }";
    let mut project = Project::new(&[
        ("base/k.c", ANSWER),
        ("base/src/lib.rs", DECLARE),
        ("src/main.rs", &format!("#![deny(unexpected_cfgs)]\n{main}")),
    ]);
    let script = r#"nvcc_build::Build::new().file("k.c").shared(true)
        .group(nvcc_build::Group::new("hopper").min_arch(90)).compile("k");"#;
    project.package(
        "base",
        "veteran_base",
        "links = \"veteran-1\"\nrust-version = \"1.75\"",
        script,
    );
    project.edit("base/Cargo.toml", "2024", "2021");
    let dependency = "[workspace]\n[dependencies]\nveteran_base = { path = \"base\" }";
    project.package(".", "veteran", dependency, r#"nvcc_build::inherit_cfgs("veteran-1");"#);
    // The tests' shared target folder has nvcc-build compiled already.
    project.set("CARGO_BUILD_BUILD_DIR", Project::cargo_target_dir());
    let target_dir = project.outside("target");
    let cargo_run = || run(project.cargo(&["run", "--quiet"]).env("CARGO_TARGET_DIR", &target_dir));
    assert_eq!(cargo_run().ok().stdout, "[true, true, false] 42");

    project.edit("build.rs", "veteran-1", "other");
    assert!(cargo_run().stderr.contains("no direct dependency with `links = \"other\"`"));
}

#[test]
fn cargo_sees_a_new_source_and_a_replaced_symlink_beside_its_target_folder() {
    let project = Project::new(&[
        ("k.cu", "extern \"C\" int answer() { return VALUE; }"),
        ("../1", "-DVALUE=1"),
        ("../2", "-DVALUE=2"),
        ("src/main.rs", &format!("{DECLARE}fn main() {{ print!(\"{{}}\", answer()) }}")),
    ]);
    project.backdate("../2");
    project.link("options", "../1");
    let script = r#"let out = concat!(env!("CARGO_MANIFEST_DIR"), "/target/out");
        nvcc_build::Build::new().source_dir(".").host_flag("@options").out_dir(out).compile("k");"#;
    project.package(".", "beside-target", "", script);
    let cargo_run = || {
        let finished = run(&mut project.cargo(&["run"]));
        (finished.stdout, finished.stderr.contains("Compiling beside-target"))
    };
    assert_eq!([cargo_run(), cargo_run()], [("1".into(), true), ("1".into(), false)]);
    project.link("options", "../2");
    assert_eq!([cargo_run(), cargo_run()], [("2".into(), true), ("2".into(), false)]);
    project.write("new.cu", "#error in the new file");
    assert!(run(&mut project.cargo(&["build"])).stderr.contains("in the new file"));
}
