//! What the host compiler, its flags and the archiver mean for the link.

use super::{dynamic, needs};
use crate::support::{KERNEL, PRINT_ANSWER, Project, USES_HOST_LIBRARIES, run, tools};

#[test]
fn code_runs_with_the_cpp_runtime_of_the_compiler_that_made_it() {
    let mut project = Project::new(&[("k.cu", USES_HOST_LIBRARIES)]);
    let program = project.outside("main");
    project.activate_conda();
    // A dependent's program gets no rpath, so the runtime has to be inside.
    let build = project.build(&["file=k.cu"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1");
    assert!(!needs(&program, "libstdc++") && build.directives("rustc-link-arg").is_empty());

    let build = project.build(&["file=k.cu", "shared"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1");

    let build = project.set("CXXSTDLIB", "dylib=stdc++").build(&["file=k.cu"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1");
    assert!(needs(&program, "libstdc++"));

    // Where rustc links through that compiler too, nothing has to be done for it.
    let linker = tools::toolkit("12.9").join("bin/x86_64-conda-linux-gnu-cc");
    let build = project.unset("CXXSTDLIB").set("RUSTC_LINKER", linker).build(&["file=k.cu"]).ok();
    assert!(build.directives("rustc-link-lib").contains(&"dylib=stdc++"));
    assert!(build.directives("rustc-link-arg").is_empty());
}

#[test]
fn the_systems_cpp_runtime_is_shared_unless_it_is_asked_for_as_an_archive() {
    let mut project = Project::new(&[("k.cpp", USES_HOST_LIBRARIES)]);
    let program = project.outside("main");
    let build =
        project.set("CXX", format!("g++-{}", tools::other_gcc())).build(&["file=k.cpp"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1");
    assert!(needs(&program, "libstdc++") && dynamic(&program, "RUNPATH").is_empty());

    let build = project.set("CXXSTDLIB", "static=stdc++").build(&["file=k.cpp"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1");
    assert!(!needs(&program, "libstdc++"));
    let build = project.build(&["file=k.cpp", "shared"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1");
    assert!(!needs(&project.out_dir.join("libk.so"), "libstdc++"));

    project.set("CXXSTDLIB", "static=absent").build(&["file=k.cpp"]).fails_with(&["libabsent.a"]);
    project
        .set("CXXSTDLIB", "-lstdc++")
        .build(&["file=k.cpp"])
        .fails_with(&["CXXSTDLIB=\"-lstdc++\""]);
}

#[test]
fn a_host_flag_brings_its_library() {
    let mut project =
        Project::new(&[("k.cu", USES_HOST_LIBRARIES), ("k.cpp", USES_HOST_LIBRARIES)]);
    let build = project.build(&["file=k.cu", "flag=-Xcompiler=-fopenmp"]).ok();
    assert_eq!(project.run_rust(&build), "printed 3");
    project.set("CXXFLAGS", "--coverage -fsanitize=address").set("ASAN_OPTIONS", "detect_leaks=0");
    for kind in ["shared=false", "shared"] {
        let build = project.build(&["file=k.cpp", "host_flag=-fopenmp", kind]).ok();
        assert_eq!(project.run_rust(&build), "printed 3");
    }
    // These flags reach no `.cu` file, so neither do their libraries.
    let build = project.build(&["file=k.cu", "flag=-Xcompiler=-fopenmp"]).ok();
    assert!(!build.directives("rustc-link-lib").concat().contains("asan"));
}

#[test]
fn host_code_is_machine_code_whoever_asks_for_lto() {
    let cpp = "extern \"C\" int from_cpp() { return 42; }";
    let cuda = KERNEL.replace("return 42;", "return from_cpp();");
    let cuda = format!("extern \"C\" int from_cpp();{cuda}");
    let mut project = Project::new(&[("k.cu", &cuda), ("k.cpp", cpp)]);
    let links = |project: &Project, call| {
        let build = project.build(&["file=k.cu", "file=k.cpp", call]).ok();
        assert_eq!(project.run_rust(&build), "42");
        build.warnings().contains("-flto is turned off")
    };
    assert!(links(&project, "host_flag=-flto"));
    assert!(links(project.set("CXXFLAGS", "-flto=auto"), "shared=false"));
    assert!(!links(&project, "shared"));
    assert!(!links(project.set("CXXFLAGS", "-flto=auto -fno-lto"), "shared=false"));
    assert!(links(
        project.unset("CXXFLAGS").set("NVCC_APPEND_FLAGS", "-Xcompiler -flto"),
        "shared=false"
    ));
}

#[test]
fn the_arguments_in_cxx_reach_every_language() {
    let mut project = Project::new(&[
        ("k.c", "int from_c(void) { return X; }"),
        ("k.cpp", "static_assert(__cplusplus == 201103, \"\"); int from_cpp() { return 10 * X; }"),
        (
            "k.cu",
            "extern \"C\" int from_c(); int from_cpp();\n__global__ void kernel(int *out) { *out = X; }\n\
                  extern \"C\" int answer() { return from_c() + from_cpp() + 100 * X; }",
        ),
    ]);
    let calls = ["file=k.c", "file=k.cpp", "file=k.cu", "warnings_into_errors"];
    for (value, expected) in [("1", "111"), ("'(1 + 1)'", "222")] {
        let build = project.set("CXX", format!("g++ -std=gnu++11 -DX={value}")).build(&calls).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), expected);
    }
    // They belong to that compiler, whoever else names it, and to no other.
    project.build(&["file=k.c", "ccbin=/usr/bin/g++"]).ok();
    let other = format!("ccbin=g++-{}", tools::other_gcc());
    project.build(&["file=k.c", &other]).fails_with(&["undeclared"]);
}

#[test]
fn the_archiver_gets_its_arguments_and_a_missing_one_is_named() {
    let mut project = Project::new(&[("k.c", "int answer(void) { return 42; }"), ("k.cu", KERNEL)]);
    let log = project.outside("log");
    project.program("multi", &format!("echo \"$@\" >> {log:?}; exec \"$@\""));
    project.set("AR", "../multi ar").set("ARFLAGS", "rcs --target=elf64-x86-64");
    let build = project.build(&["file=k.c"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    assert_eq!(project.read(&log).matches("ar --target=elf64-x86-64 qcsD").count(), 2);
    assert!(build.directives("rerun-if-env-changed").contains(&"ARFLAGS"));

    assert!(project.set("ARFLAGS", "rcsT").build(&["file=k.c"]).ok().warnings().contains("rcsT"));
    assert_eq!(
        run(project.command("ar").arg("t").arg(project.library())).ok().stdout.lines().count(),
        1
    );

    project
        .set("AR", "/nope")
        .build(&["file=k.c"])
        .fails_with(&["AR=\"/nope\"", "no such program"]);
    project.call(&["file=k.c", "compile_objects=k"]).ok();
}
