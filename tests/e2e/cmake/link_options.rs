//! Cargo drives CMake: the Rust program does what CMake's own does, whatever the linker is told.

use super::{call, cmake_4, for_cpu, printed, with_cpu_project};
use crate::support::{Project, Run, run};
use std::path::Path;

const MAIN: &str = "fn main() { println!(\"{}\", sys::answer()) }";

/// Links a program to a library crate that got the directives, as cargo would. Only the package's
/// own programs get `link_args`.
fn link_through_a_crate(project: &Project, build: &Run, linker: &str, link_args: &[&str]) -> Run {
    let rustc = |arguments: &[&str]| {
        let mut rustc = project.command(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.arg("--edition=2024").args(arguments).arg("-L.");
        rustc.args(build.directives("rustc-link-search").iter().map(|it| format!("-L{it}")));
        rustc
    };
    project.write("sys.rs", "unsafe extern \"C\" { pub safe fn answer() -> i32; }");
    project.write("main.rs", MAIN);
    let libraries = build.directives("rustc-link-lib").into_iter().map(|it| format!("-l{it}"));
    run(rustc(&["sys.rs", "--crate-type=rlib"]).args(libraries)).ok();
    let mut link = rustc(&["main.rs", "--extern=sys", &format!("-Clink-arg=-fuse-ld={linker}")]);
    run(link.args(link_args.iter().map(|it| format!("-Clink-arg={it}"))))
}

/// In any order, since the loader chooses that of shared libraries.
fn lines_of(project: &Project, build: &Run, program: &Path) -> Vec<String> {
    let mut command = project.command(program);
    let output = run(command.env("LD_LIBRARY_PATH", printed(build, "build: "))).ok().stdout;
    let mut lines: Vec<_> = output.lines().map(String::from).collect();
    lines.sort();
    lines
}

/// C that prints a word before `main`, if it gets into the program.
fn announcing(word: &str, rest: &str) -> String {
    format!(
        "#include <stdio.h>\n__attribute__((constructor)) static void f() {{ puts(\"{word}\"); }}\n{rest}"
    )
}

#[test]
fn options_that_depend_on_their_place_reach_the_programs_of_dependents() {
    let lines = r#"
        enable_language(C)
        add_library(backend SHARED backend.c)
        add_library(unused SHARED unused.c)
        add_library(whole whole.c)
        add_library(forced forced.c)
        add_library(both both_static.c)
        add_library(both_shared SHARED both_shared.c)
        set_property(TARGET both_shared PROPERTY OUTPUT_NAME both)
        add_library(ping ping.c ping_end.c spare.c)
        add_library(pong pong.c)
        add_library(k k.c)
        add_dependencies(k whole both both_shared)
        target_link_directories(k INTERFACE "${PROJECT_BINARY_DIR}")
        target_link_options(k INTERFACE "SHELL:-u forced")
        target_link_libraries(k -Wl,--no-as-needed backend -Wl,--as-needed unused
          "-Wl,--whole-archive,${PROJECT_BINARY_DIR}/libwhole.a,--no-whole-archive" forced
          "-Wl,-Bstatic -lboth -Wl,-Bdynamic" "$<LINK_GROUP:RESCAN,ping,pong>")
        add_executable(own main.c)
        target_link_libraries(own k)"#;
    let project = with_cpu_project(lines, &[]);
    for (name, text) in [
        ("backend", &*announcing("backend", "int backend() { return 0; }")),
        ("unused", &announcing("unused", "")),
        ("whole", &announcing("whole", "int pong(); int by_whole() { return pong(); }")),
        ("forced", &announcing("forced", "int forced() { return 0; }")),
        ("spare", &announcing("spare", "")),
        ("both_static", "int both() { return 100; }"),
        ("both_shared", "int both() { return 200; }"),
        ("ping", "int pong(); int ping() { return pong() + 1; }"),
        ("pong", "int ping_end(); int pong() { return ping_end() + 10; }"),
        ("ping_end", "int ping_end() { return 1; }"),
        ("k", "int both(), ping(); int answer() { return both() + ping(); }"),
        ("main", "#include <stdio.h>\nint answer(); int main() { printf(\"%d\\n\", answer()); }"),
    ] {
        project.write(format!("native/{name}.c"), text);
    }
    let build = call(&project, &for_cpu(&["build_target=own"])).ok();
    let own = lines_of(&project, &build, &Path::new(printed(&build, "build: ")).join("own"));
    assert_eq!(own, ["112", "backend", "forced", "whole"]);
    let program = MAIN.replace("sys::", "") + "unsafe extern \"C\" { safe fn answer() -> i32; }";
    assert_eq!(lines_of(&project, &build, &project.link_rust(&build, "bfd", &program)), own);
    for linker in ["bfd", "lld"] {
        link_through_a_crate(&project, &build, linker, &[]).ok();
        assert_eq!(lines_of(&project, &build, &project.root.join("main")), own, "{linker}");
    }
}

#[test]
fn a_program_that_cannot_get_a_needed_option_does_not_link() {
    // clang keeps each shared library by default. This one has no function to refer to.
    let lines = r#"
        add_library(backend SHARED backend.cpp)
        add_library(k k.cpp)
        target_link_libraries(k backend ${MORE})"#;
    let answer =
        "extern \"C\" int answer() { return 1; } extern \"C\" int __wrap_answer() { return 2; }";
    let files = [("native/backend.cpp", &*announcing("backend", "")), ("native/k.cpp", answer)];
    let mut project = with_cpu_project(lines, &files);
    project.set("CMAKE", cmake_4()).set("CXX", "clang++");
    let build = call(&project, &for_cpu(&["define=MORE=-Wl,--wrap=answer"])).ok();
    let metadata = build.directives("metadata");
    let for_dependents = metadata.iter().find_map(|it| it.strip_prefix("link_arg=")).unwrap();
    for (linker, link_args) in
        [("bfd", build.directives("rustc-link-arg")), ("lld", vec![for_dependents])]
    {
        let refused = link_through_a_crate(&project, &build, linker, &[]);
        assert!(refused.stderr.contains("project_needs_linker_options"), "{refused:?}");
        link_through_a_crate(&project, &build, linker, &link_args).ok();
        assert_eq!(lines_of(&project, &build, &project.root.join("main")), ["2", "backend"]);
    }
    call(&project, &for_cpu(&["define=MORE=-Wl,--format=binary"]))
        .fails_with(&["--format=binary, which cargo cannot express"]);
}
