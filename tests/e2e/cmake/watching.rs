//! Cargo drives CMake: projects that write into their own source folder, and what a script watches.

use super::{call, for_cpu, with_cpu_project};
use crate::support::{PRINT_ANSWER, Project, Run};
use std::path::Path;
use std::time::SystemTime;

/// A build, and a time just before it by the clock of the file system.
fn build(project: &Project, calls: &[&str]) -> (Run, SystemTime) {
    project.write(project.outside("start"), "now");
    let start = project.outside("start").metadata().unwrap().modified().unwrap();
    (call(project, &for_cpu(calls)).ok(), start)
}

/// Cargo's rule: something that is watched, or lies below it, is later than the script's start.
fn would_rerun((run, start): &(Run, SystemTime)) -> bool {
    let mut pending: Vec<_> =
        run.directives("rerun-if-changed").iter().map(|path| Path::new(path).to_owned()).collect();
    pending.retain(|path| !path.ends_with("awaited"));
    while let Some(path) = pending.pop() {
        if path.metadata().unwrap().modified().unwrap() > *start {
            return true;
        }
        let below = path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        // Cargo passes over an entry whose path is too long to examine.
        pending.extend(below.filter(|entry| entry.as_os_str().len() < 4096));
    }
    false
}

#[test]
fn a_project_that_writes_into_its_source_folder_settles_and_edits_are_still_noticed() {
    let lines = r#"
        file(WRITE "${PROJECT_SOURCE_DIR}/src/probe" "")
        file(REMOVE "${PROJECT_SOURCE_DIR}/src/probe")
        file(WRITE "${PROJECT_SOURCE_DIR}/include/version.h" "int VERSION = 1")
        file(APPEND "${PROJECT_SOURCE_DIR}/log" "once more")
        add_library(k src/k.cpp)"#;
    let source = "#include \"../include/version.h\"\n;";
    let files = [("native/src/k.cpp", source), ("native/include/other.h", ""), ("data.txt", "")];
    let project = with_cpu_project(lines, &files);
    let calls = ["watch=data.txt"];
    for edited in ["native/new.cpp", "native/include/new.h", "native/include/other.h", "data.txt"] {
        let built = build(&project, &calls);
        assert!(!would_rerun(&built), "before {edited}: {:?}", built.0);
        assert_eq!(built.0.warnings(), "");
        project.write(edited, "// edited");
        assert!(would_rerun(&built), "{edited}");
    }

    // A header that differs each time could be one that the user is editing.
    project.edit(
        "native/CMakeLists.txt",
        "file(WRITE \"${PROJECT_SOURCE_DIR}/inc",
        "file(APPEND \"${PROJECT_SOURCE_DIR}/inc",
    );
    project.edit("native/CMakeLists.txt", "int VERSION = 1", "// more");
    let built = build(&project, &[]);
    assert!(built.0.warnings().contains("unwatch(\"native/include/version.h\")"), "{:?}", built.0);
    assert!(would_rerun(&built));
    let built = build(&project, &["unwatch=native/include/version.h"]);
    assert!(!would_rerun(&built) && built.0.warnings().is_empty(), "{:?}", built.0);
    project.write("native/include/later.h", "");
    assert!(would_rerun(&built));
}

#[test]
fn a_header_that_make_would_overlook_reaches_the_cpp_files() {
    let lines =
        "add_library(k k.cpp other.cpp)\ntarget_include_directories(k PRIVATE first second)";
    let source = "#include <sub/value.h>\n#if __has_include(<more.h>)\n#define MORE 10\n#else\n\
                  #define MORE 0\n#endif\nextern \"C\" int answer() { return VALUE + MORE; }";
    let files = [
        ("native/k.cpp", source),
        ("native/other.cpp", "#include <stdio.h>"),
        ("native/first/other.h", ""),
        ("native/second/sub/value.h", "#define VALUE 1"),
        ("elsewhere/value.h", "#define VALUE 2"),
    ];
    let project = with_cpu_project(lines, &files);
    let answer = || project.run_c(&build(&project, &[]).0, PRINT_ANSWER);
    let other = project.out_dir.join("nvcc-build/k/cmake/build/CMakeFiles/k.dir/other.cpp.o");
    let written = || other.metadata().unwrap().modified().unwrap();
    assert_eq!(answer(), "1");
    let first = written();

    std::fs::rename(project.root.join("elsewhere"), project.root.join("native/first/sub")).unwrap();
    assert_eq!(answer(), "2");
    project.write("native/first/sub/value.h", "#define VALUE 3");
    project.backdate("native/first/sub/value.h");
    assert_eq!(answer(), "3");
    project.write("native/second/more.h", "");
    assert_eq!(answer(), "13");
    assert_eq!(written(), first);
}
