//! Cargo drives CMake: what is refused, and builds that need no CMake.

use super::{call, with_project};
use crate::support::{KERNEL, PRINT_ANSWER, Project, tools};

#[test]
fn a_missing_or_old_cmake_is_explained() {
    let mut project = with_project("", &[]);
    let build = |project: &Project| call(project, &["native", "compile=k"]);
    build(project.set("CMAKE", "/no/cmake")).fails_with(&["CMAKE names \"/no/cmake\"", "3.20"]);
    let old = project.program("old", "echo cmake version 3.16.3");
    build(project.set("CMAKE", old)).fails_with(&["CMake 3.16.3", "too old", "3.20"]);
    build(project.set("CMAKE", "/bin/false")).fails_with(&["names no version"]);
    project.unset("CMAKE").set("PATH", "/nowhere").set("NVCC_CCBIN", "/usr/bin/g++");
    build(&project).fails_with(&["PATH has none", "cmake.org"]);
}

#[test]
fn bad_settings_are_named() {
    let project = with_project("", &[("a;b/CMakeLists.txt", ""), ("$(c)/CMakeLists.txt", "")]);
    for (calls, words) in [
        (&["absent", "compile=k"][..], "no CMakeLists.txt in"),
        (&["a;b", "compile=k"], "the character ;"),
        (&["$(c)", "compile=k"], "the character $"),
        (&["native", "compile=../k"], "\"../k\" is not usable"),
        (&["native", "define=-DA=1", "compile=k"], "\"-DA\" is not the name"),
        (&["native", "define=A=1\n2", "compile=k"], "line break"),
        (&["native", "define=CMAKE_CUDA_ARCHITECTURES:STRING=80", "compile=k"], "default_archs"),
        (&["native", "cxxflag=-DA=1\n2", "compile=k"], "line break"),
        (&["native", "cudaflag=-DA=$(b)", "compile=k"], "the character $"),
        (&["native", "cudaflag=-arch=sm_80", "compile=k"], "default_archs"),
        (&["native", "link_target=a;b", "compile=k"], "\"a;b\" is not the name"),
        (&["native", "build_target=--clean-first", "compile=k"], "is not the name"),
        (&["native", "env=CMAKE=/bin/cmake", "compile=k"], "cannot choose the program"),
        (&["native", "cuda_option=A", "define=A:BOOL=ON", "compile=k"], "set by both"),
        (&["native", "header=absent.h", "compile=k"], "absent.h does not exist"),
        (&["native", "min_arch=90", "compile=k"], "needs architecture 90"),
    ] {
        call(&project, calls).fails_with(&[words]);
    }
}

#[test]
fn each_failure_of_a_project_is_shown_and_can_be_repaired() {
    let lines = "add_library(other k.cu)\n# more";
    let project = with_project(lines, &[("native/k.cu", "int broken = missing_name;")]);
    let build = || call(&project, &["native", "compile=k"]);
    let list = "native/CMakeLists.txt";
    build().fails_with(&["has no target k", "its libraries: other"]);

    project.edit(list, "# more", "add_executable(k k.cu)");
    build().fails_with(&["k is of type EXECUTABLE"]);

    project.edit(list, "add_executable(k k.cu)", "message(FATAL_ERROR \"its own words\")");
    build().fails_with(&["its own words", "could not configure"]);

    project.edit(list, "message(FATAL_ERROR \"its own words\")", "add_library(k k.cu)");
    build().fails_with(&["k.cu:1: error", "missing_name", "did not build"]);

    project.write("native/k.cu", format!("{KERNEL} void f() {{ int never_used; }}"));
    let built = build().ok();
    assert!(built.warnings().contains("never_used"), "{built:?}");
    assert_eq!(project.run_c(&built, PRINT_ANSWER), "42");
}

/// A header that declares `cospi` as glibc 2.41 does stands in for that release.
#[test]
fn a_fault_in_cmakes_own_test_of_nvcc_gets_our_hint() {
    let header = "#include_next <cmath>\nextern \"C\" double cospi(double) noexcept(true);\n";
    let mut project = with_project("", &[("glibc/cmath", header)]);
    let folder = project.root.join("glibc");
    project.set("CUDA_HOME", tools::toolkit("12.9")).set("CPATH", folder);
    call(&project, &["native", "compile=k"]).fails_with(&[
        "could not configure",
        "help: glibc 2.41",
        "CUDA 13",
    ]);
}

#[test]
fn a_missing_library_of_nvidias_gets_the_command_that_installs_it() {
    let lines =
        "find_package(CUDAToolkit)\nadd_library(k k.cu)\ntarget_link_libraries(k CUDA::cublas)";
    let mut project = with_project(lines, &[("native/k.cu", "")]);
    call(project.hide_system_cuda(), &["native", "compile=k"])
        .fails_with(&["could not configure", "help: install cuBLAS"]);
}

#[test]
fn a_skipped_build_needs_no_tool_and_still_writes_rust() {
    let mut project = with_project("", &[("native/k.h", "int answer(void);")]);
    project.set("NVCC_BUILD_SKIP", "1").set("CMAKE", "/no/cmake").set("CUDA_HOME", "/no/cuda");
    let calls = ["native", "header=native/k.h", "export_include=native", "compile=k"];
    let build = call(&project, &calls).ok();
    assert!(project.read(project.out_dir.join("k.info.rs")).contains("= (0, 0);"));
    assert!(project.read(project.out_dir.join("k.rs")).contains("pub fn answer"));
    assert!(build.directives("metadata").iter().any(|pair| pair.starts_with("include=")));
    assert!(build.directives("rustc-check-cfg").contains(&"cfg(cuda_built)"));
    assert!(build.directives("rustc-cfg").is_empty());
    assert!(build.directives("rustc-link-lib").is_empty());
}
