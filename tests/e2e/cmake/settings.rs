//! Cargo drives CMake: flags, variables, several targets, the install step and bindings.

use super::{call, cmake_4, for_cpu, printed, with_cpu_project};
use crate::support::{PRINT_ANSWER, Project};
use std::path::Path;

#[test]
fn flags_and_variables_reach_the_project_as_they_were_given() {
    let lines = r#"
        enable_language(C ASM)
        find_package(Found REQUIRED)
        add_library(k k.cpp k.c k.S)
        target_compile_definitions(k PRIVATE FOUND=${FOUND} SEEN=$ENV{SEEN} ARGUMENT=${ARGUMENT})
        add_custom_command(TARGET k POST_BUILD COMMAND sh -c "echo $SEEN $OF_MAKE > seen" VERBATIM)"#;
    let cpp = r#"#include <cstdio>
        extern "C" { const char *text(); extern int number; }
        extern "C" int answer() {
            printf("%s %d %d %d %d %d %d ", text(), number, DEFINED, PLAIN, FOUND, SEEN, ARGUMENT);
            return 0;
        }"#;
    let assembly =
        ".section .note.GNU-stack,\"\",%progbits\n.data\n.globl number\nnumber: .long NUMBER\n";
    let files = [
        ("native/k.cpp", cpp),
        ("native/k.c", "const char *text(void) { return TEXT OF_VARIABLE; }"),
        ("native/k.S", assembly),
        ("prefix/FoundConfig.cmake", "set(FOUND 4)"),
    ];
    let project = with_cpu_project(lines, &files);
    let prefix = format!("env=CMAKE_PREFIX_PATH={}", project.root.join("prefix").display());
    let build = |seen| {
        let calls = for_cpu(&[
            "cflag=-DTEXT=\"a $(b); #c\"",
            "env=CFLAGS=-DOF_VARIABLE=",
            "asmflag=-DNUMBER=1",
            "define=CMAKE_CXX_FLAGS=-DDEFINED=2",
            "cxxflag=-DPLAIN=3",
            &prefix,
            seen,
            "configure_arg=-DARGUMENT=6",
            "build_arg=OF_MAKE=7",
            "very_verbose",
        ]);
        call(&project, &calls).ok()
    };
    let first = build("env=SEEN=5");
    assert_eq!(project.run_c(&first, PRINT_ANSWER), "a $(b); #c 1 2 3 4 5 6 0");
    assert_eq!(project.read(Path::new(printed(&first, "build: ")).join("seen")), "5 7\n");
    assert!(first.stderr.contains("-c ") && first.stderr.contains("-DPLAIN=3"), "{first:?}");
    assert!(project.run_c(&build("env=SEEN=8"), PRINT_ANSWER).ends_with(" 4 8 6 0"));
}

#[test]
fn several_targets_share_one_build_and_the_project_is_installed() {
    let lines = r#"
        add_library(k k.cpp)
        add_library(other other.cpp)
        add_library(plugin MODULE EXCLUDE_FROM_ALL other.cpp)
        add_library(installed other.cpp)
        install(TARGETS installed DESTINATION lib)
        install(FILES k.cpp DESTINATION share)"#;
    let files = [
        ("native/k.cpp", "int other(); extern \"C\" int answer() { return other(); }"),
        ("native/other.cpp", "int other() { return 42; }"),
    ];
    let mut project = with_cpu_project(lines, &files);
    let elsewhere = project.outside("elsewhere");
    project.set("CMAKE", cmake_4()).set("DESTDIR", elsewhere);
    let build = call(&project, &for_cpu(&["link_target=other", "build_target=plugin"])).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    let folder = Path::new(printed(&build, "build: "));
    assert!(folder.join("libplugin.so").exists() && !folder.join("libinstalled.a").exists());
    assert!(!build.stdout.contains("prefix: "));

    let build = call(&project, &for_cpu(&["link_target=other", "install"])).ok();
    let prefix = Path::new(printed(&build, "prefix: "));
    assert!(prefix.join("lib/libinstalled.a").exists() && prefix.join("share/k.cpp").exists());
    assert!(build.directives("metadata").contains(&&*format!("root={}", prefix.display())));
    assert!(!build.directives("rustc-link-lib").contains(&"static=installed"));

    project.edit("native/CMakeLists.txt", "install(FILES", "# install(FILES");
    call(&project, &for_cpu(&["link_target=other", "build_target=install"])).ok();
    assert!(prefix.join("lib/libinstalled.a").exists() && !prefix.join("share/k.cpp").exists());

    call(&project, &for_cpu(&["link_target=other", "build_target=absent"]))
        .fails_with(&["has no target absent", "its targets: installed k other plugin"]);
    call(&project, &for_cpu(&["link_target=plugin"])).fails_with(&["plugin is of type MODULE"]);
    call(&project, &for_cpu(&["install", "define=CMAKE_INSTALL_PREFIX=out"])).ok();
    assert!(project.root.join("out/lib/libinstalled.a").exists());
}

#[test]
fn bindings_see_the_projects_folders_and_macros_and_checked_in_ones_follow_them() {
    let lines = r#"
        add_library(base INTERFACE)
        target_include_directories(base INTERFACE base)
        target_compile_definitions(base INTERFACE REAL=double)
        add_library(k k.cpp)
        target_link_libraries(k PUBLIC base)
        file(CONFIGURE OUTPUT made/config.h CONTENT "typedef short count;")
        target_include_directories(k PRIVATE "${PROJECT_BINARY_DIR}/made")
        target_compile_definitions(k PRIVATE LENGTH=3 UNRELATED=1)"#;
    let header =
        "#include <base.h>\n#include <config.h>\nstruct row { real values[LENGTH]; count n; };";
    let files = [
        ("native/k.cpp", ""),
        ("native/k.h", header),
        ("native/base/base.h", "typedef REAL real;"),
    ];
    let mut project = with_cpu_project(lines, &files);
    let calls = for_cpu(&["header=native/k.h", "checked_in=bindings.rs"]);
    let build = call(project.set("NVCC_BUILD_BINDINGS", "update"), &calls).ok();
    let rust = project.read("bindings.rs");
    assert!(rust.contains("real = f64") && rust.contains("[real; 3usize]"), "{rust}");
    assert!(printed(&build, "defines: ").contains(r#"("LENGTH", Some("3"))"#), "{build:?}");
    assert!(printed(&build, "includes: ").contains("native/base\""), "{build:?}");

    project.set("NVCC_BUILD_BINDINGS", "check");
    project.edit("native/CMakeLists.txt", "UNRELATED=1", "UNRELATED=2");
    call(&project, &calls).ok();
    project.edit("native/CMakeLists.txt", "REAL=double", "REAL=float");
    call(&project, &calls).fails_with(&["the CMake project's macros have changed"]);

    // On docs.rs CMake does not run, so its folders and the files that it makes are missing.
    project.clean();
    call(project.unset("NVCC_BUILD_BINDINGS").set("DOCS_RS", "1"), &calls).ok();
    assert_eq!(project.read(project.out_dir.join("k.rs")), rust);
}

#[test]
fn a_project_keeps_its_own_files_around_project_and_any_build_type() {
    let lines = "add_library(k k.cpp)\ntarget_compile_definitions(k PRIVATE SUM=0${SUM})";
    let files = [
        ("native/k.cpp", "extern \"C\" int answer() { return SUM; }"),
        ("native/1.cmake", "string(APPEND SUM +1)"),
        ("native/20.cmake", "string(APPEND SUM +20)"),
    ];
    let mut project = with_cpu_project(lines, &files);
    let lists = project.read("native/CMakeLists.txt");
    let answer = |project: &Project, start: &str, calls: &[&str]| {
        let start = format!("{start}\nproject(");
        project.write("native/CMakeLists.txt", lists.replace("project(", &start));
        project.run_c(&call(project, &for_cpu(calls)).ok(), PRINT_ANSWER)
    };
    let unless_set = "set(CMAKE_PROJECT_INCLUDE 1.cmake CACHE FILEPATH \"\")";
    assert_eq!(answer(&project, unless_set, &[]), "1");
    let both = "set(CMAKE_PROJECT_INCLUDE_BEFORE 20.cmake)\nset(CMAKE_PROJECT_INCLUDE 1.cmake)";
    assert_eq!(answer(&project, both, &[]), "21");

    project.set("CMAKE", cmake_4()).set("OPT_LEVEL", "s");
    let calls = [
        "define=CMAKE_PROJECT_INCLUDE=1.cmake;20.cmake",
        "define=CMAKE_PROJECT_INCLUDE_BEFORE=1.cmake;1.cmake",
        "generator=Ninja Multi-Config",
    ];
    assert_eq!(answer(&project, "list(APPEND CMAKE_PROJECT_INCLUDE 20.cmake)", &calls), "43");
    assert!(project.out_dir.join("nvcc-build/k/cmake/build/MinSizeRel/libk.a").exists());
}
