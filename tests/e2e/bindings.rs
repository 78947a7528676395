//! Bindings from headers: what they hold, and when checked-in ones are trusted.

mod confirmed;

use crate::support::{Project, Run, run};

const HEADER: &str = r#"
#include <stdint.h>
#include <stdlib.h>
#include "shape.h"
#ifdef __cplusplus
extern "C" {
#endif
#define LIMIT (WIDTH * 2)
int32_t area(shape s);
void other(void);
#ifdef __cplusplus
}
#endif
"#;
const SHAPE: &str = "typedef struct { int32_t w, h; } shape;\nvoid unrelated(void);\n";
const SOURCE: &str = "#include \"api.h\"\nint32_t area(shape s) { return s.w * s.h; }\n";
const CALLS: [&str; 5] =
    ["file=src/k.cu", "header=src/api.h", "include=first", "include=inc", "define=WIDTH=21"];
const CHECKED_IN: &str = "checked_in_bindings=generated/api.rs";

/// Most of these tests are not about compiling, and skip it.
fn project() -> Project {
    let files = [("src/api.h", HEADER), ("inc/shape.h", SHAPE), ("src/k.cu", SOURCE)];
    let mut project = Project::in_folder("a b, 中文 (1)", &files);
    project.set("NVCC_BUILD_SKIP", "1");
    project
}

fn build(project: &Project, more: &[&str]) -> Run {
    project.build(&[&CALLS, more].concat())
}

pub fn generated(project: &Project) -> String {
    project.read(project.out_dir.join("k.rs"))
}

pub fn hide_libclang(project: &mut Project) -> &mut Project {
    project.set("LIBCLANG_PATH", project.outside("nowhere"))
}

/// Compiles a Rust program that includes the bindings, linked as the directives of `build` say.
pub fn rustc(project: &Project, build: &Run, main: &str) -> Run {
    let lints = "#![allow(nonstandard_style, dead_code)]\n#![deny(warnings)]";
    let bindings = project.out_dir.join("k.rs");
    project.write("main.rs", format!("{lints}\ninclude!({bindings:?});\nfn main() {{ {main} }}"));
    let mut command = project.command(std::path::Path::new(env!("CARGO")).with_file_name("rustc"));
    command.args(["--edition=2024", "main.rs"]).env("OUT_DIR", &project.out_dir);
    for (option, key) in [("-L", "rustc-link-search"), ("-l", "rustc-link-lib")] {
        command.args(build.directives(key).into_iter().flat_map(|value| [option, value]));
    }
    run(&mut command)
}

pub fn run_rust(project: &Project, build: &Run, main: &str) -> String {
    rustc(project, build, main).ok();
    run(&mut project.command(project.root.join("main"))).ok().stdout
}

fn check_in(project: &mut Project) {
    build(project.set("NVCC_BUILD_BINDINGS", "update"), &[CHECKED_IN]).ok();
    project.unset("NVCC_BUILD_BINDINGS").clean();
}

#[test]
fn rust_calls_through_a_header_and_gets_only_its_items() {
    let mut project = project();
    let built = build(project.unset("NVCC_BUILD_SKIP"), &[]).ok();
    let main = r#"print!("{} {LIMIT}", unsafe { area(shape { w: 6, h: 7 }) })"#;
    assert_eq!(run_rust(&project, &built, main), "42 42");
    let code = generated(&project);
    assert!(!code.contains("unrelated") && !code.contains("malloc"), "{code}");
}

#[test]
fn a_cuda_header_needs_no_include_and_its_kernels_are_not_bound() {
    let header = "extern \"C\" __global__ void kernel(int *);\nextern \"C\" cudaError_t go(cudaStream_t, bool);";
    let project = Project::new(&[("api.cuh", header), ("k.c", "int x;")]);
    project.build(&["file=k.c", "header=api.cuh"]).ok();
    let code = generated(&project);
    assert!(code.contains("pub fn go(") && !code.contains("fn kernel"), "{code}");
}

#[test]
fn items_are_allowed_blocked_and_mapped() {
    let project = project();
    build(&project, &["allow=area|unrel.*", "block=unrelated", "map_type=shape=[i32; 2]"]).ok();
    let code = generated(&project);
    assert!(code.contains("fn area") && code.contains("pub type shape = [i32; 2];"), "{code}");
    assert!(!code.contains("fn other") && !code.contains("fn unrelated"), "{code}");
    build(&project, &["clang_arg=-Dother=renamed"]).ok();
    assert!(generated(&project).contains("fn renamed"));
    build(&project, &["allow=a("]).fails_with(&["\"a(\" is not a regular expression"]);
    build(&project, &["map_type=shape=u8; fn f() {}"]).fails_with(&["cannot map \"shape\""]);
    build(&project, &["header=absent.h"]).fails_with(&["the header absent.h does not exist"]);
}

#[test]
fn checked_in_bindings_serve_without_libclang_until_an_input_changes() {
    let mut project = project();
    check_in(&mut project);
    let built = build(hide_libclang(&mut project), &[CHECKED_IN]).ok();
    assert_eq!(generated(&project), project.read("generated/api.rs"));
    assert!(!generated(&project).contains(project.root.to_str().unwrap()));
    for file in ["inc/shape.h", "src/api.h", "generated/api.rs"] {
        assert!(built.directives("rerun-if-changed").iter().any(|path| path.ends_with(file)));
        project.write(file, project.read(file).replace('\n', "\r\n"));
    }
    build(&project, &[CHECKED_IN]).ok();

    let refused = |more: &str, reason: &str| {
        build(&project, &[CHECKED_IN, more]).fails_with(&["libclang-dev", "not current", reason]);
    };
    for option in ["define=WIDTH=1", "flag=-DX", "clang_arg=-DX", "allow=area", "block=other"] {
        refused(option, "options have changed");
    }
    project.write("first/shape.h", "typedef struct { char w, h; } shape;");
    refused("debug", "may now be found first");
    std::fs::remove_file(project.root.join("first/shape.h")).unwrap();
    project.edit("inc/shape.h", "w, h", "h, w");
    refused("debug", "inc/shape.h has changed");
}

#[test]
fn stale_bindings_are_regenerated_and_fail_the_check() {
    let mut project = project();
    check_in(&mut project);
    let checked_in = project.read("generated/api.rs");
    build(project.set("NVCC_BUILD_BINDINGS", "check"), &[CHECKED_IN]).ok();
    project.edit("generated/api.rs", "fn other", "fn another");
    build(&project, &[CHECKED_IN]).fails_with(&["was edited"]);
    project.write("generated/api.rs", &checked_in);

    project.edit("src/api.h", "other", "newer");
    build(&project, &[CHECKED_IN]).fails_with(&["src/api.h has changed", "BINDINGS=update"]);
    build(project.set("NVCC_BUILD_BINDINGS", "yes"), &[CHECKED_IN]).fails_with(&["\"yes\""]);
    let built = build(project.unset("NVCC_BUILD_BINDINGS"), &[CHECKED_IN]).ok();
    assert!(built.warnings().contains("not current") && generated(&project).contains("fn newer"));
    assert_eq!(project.read("generated/api.rs"), checked_in);
}

#[test]
fn missing_tools_and_broken_headers_are_errors_unless_the_build_is_skipped() {
    let mut project = project();
    let skipped = build(hide_libclang(&mut project), &[]).ok();
    assert!(skipped.warnings().contains("bindings are empty"));
    assert!(!generated(&project).contains("pub "));
    build(project.unset("NVCC_BUILD_SKIP"), &[]).fails_with(&["libclang-dev", "LIBCLANG_PATH"]);
    project.edit("src/api.h", "void other", "vodi other");
    build(project.unset("LIBCLANG_PATH"), &[]).fails_with(&["unknown type name 'vodi'"]);
}

#[test]
fn a_macro_reaches_the_bindings_in_any_spelling_and_outdates_checked_in_ones() {
    let header = "#ifdef WIDE\nvoid scale(double by);\n#else\nvoid scale(float by);\n#endif\n";
    let mut project = project();
    project.write("src/api.h", header);
    project.write("options", "--define-macro WIDE\r\n");
    build(project.set("NVCC_BUILD_BINDINGS", "update"), &[CHECKED_IN]).ok();
    assert!(generated(&project).contains("by: f32"));
    build(
        project.set("NVCC_BUILD_BINDINGS", "check").set("NVCC_APPEND_FLAGS", "-DOTHER"),
        &[CHECKED_IN],
    )
    .ok();

    project.unset("NVCC_BUILD_BINDINGS");
    for flags in ["-DWIDE", "--define-macro=WIDE", "-Xcompiler -DWIDE", "-optf options"] {
        let built = build(project.set("NVCC_APPEND_FLAGS", flags), &[CHECKED_IN]).ok();
        assert!(generated(&project).contains("by: f64"), "{flags}");
        assert!(built.warnings().contains("not current"), "{flags}");
    }
}
