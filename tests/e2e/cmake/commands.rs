//! Cargo drives CMake: a project's own commands and launchers get what nvcc would give them.

use super::{call, printed, script, with_project};
use crate::support::{PRINT_ANSWER, Run};
use std::path::Path;
use std::time::{Duration, Instant};

#[test]
fn a_command_keeps_its_variables_and_its_folder_and_may_fail() {
    let lines = r#"
        add_custom_command(OUTPUT one/k.o
          COMMAND sh "${PROJECT_SOURCE_DIR}/make.sh" "$ENV{CUDA_NVCC_EXECUTABLE}" "${PROJECT_SOURCE_DIR}"
          DEPENDS k.cu VERBATIM)
        add_library(k one/k.o host.cpp used.cu)"#;
    let commands = r#"set -e; nvcc=$1; mkdir -p one two
        "$nvcc" -c "$2/probe.cu" || true
        (cd one; NVCC_APPEND_FLAGS=-DV=2 "$nvcc" -arch=sm_80 -c "$2/k.cu" -o k.o)
        (cd two; env -u UNWANTED "$nvcc" -arch=sm_80 -c "$2/k.cu" -o k.o -DV=4)
        "$nvcc" -arch=sm_80 -c "$2/k.cu" -o "$2/../beside.o" -DV=3"#;
    let files = [
        ("native/make.sh", commands),
        ("native/used.cu", ""),
        ("native/probe.cu", "#error no such feature"),
        ("native/k.cu", "extern \"C\" int value() { return V; }"),
        ("native/host.cpp", "extern \"C\" { int value(); int answer() { return value(); } }"),
    ];
    let project = with_project(lines, &files);
    let build = call(&project, &["native", "env=UNWANTED=1", "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "2");
    assert_eq!(project.compiled().len(), 3, "{:#}", project.report());
    assert!(Path::new(printed(&build, "build: ")).join("two/k.o").exists());
    assert!(build.warnings().contains("a command unsets UNWANTED"), "{build:?}");

    // An object outside the build folder is ours to remove only until someone replaces it.
    project.write("beside.o", "the user's");
    project.edit("native/make.sh", "beside.o", "other.o");
    call(&project, &["native", "env=UNWANTED=1", "compile=k"]).ok();
    assert_eq!(project.read("beside.o"), "the user's");
}

#[test]
fn a_launcher_that_builds_with_us_does_not_wait_for_the_memory_that_it_runs_on() {
    let files = [("native/k.cu", ""), ("inner.c", "int inner;")];
    let mut project = with_project("add_library(k k.cu)", &files);
    // `script` stands for `cargo-nvcc launch`, which has the same engine.
    let (root, inner) = (&project.root, env!("CARGO_BIN_EXE_script"));
    let body = format!("(cd {root:?}; {inner:?} file=inner.c compile=inner >&2) && exec \"$@\"");
    let launcher = project.program("launcher", &body).display().to_string();
    let lists = format!("set(CMAKE_CUDA_COMPILER_LAUNCHER {launcher:?})\nadd_library");
    project.edit("native/CMakeLists.txt", "add_library", &lists);
    let second = "add_library(second k.cu)\ntarget_link_libraries(k second)\n\
                  set_property(TARGET second PROPERTY CUDA_COMPILER_LAUNCHER cargo nvcc launch)";
    project.write("native/CMakeLists.txt", project.read("native/CMakeLists.txt") + second);
    project.set("NVCC_BUILD_MEMORY", "100M");

    let log = std::fs::File::create(project.outside("log")).unwrap();
    let mut command = script(&project, &["native", "compile=k"]);
    let mut child = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < Duration::from_secs(300) {
        std::thread::sleep(Duration::from_millis(100));
    }
    child.kill().unwrap();
    let code = child.wait().unwrap().code();
    Run { code, stdout: project.read(project.outside("log")), stderr: String::new() }.ok();
    assert!(project.out_dir.join("libinner.a").exists());
    // The script has done the work of `cargo nvcc launch`, which is not on this `PATH`.
    assert_eq!(project.compiled().len(), 1);
}
