//! Bindings that the release checked in still count as current.

use super::{package, released};
use crate::bindings::{generated, hide_libclang};

/// Between them and the tests' own calls, each setting that the bindings' record covers is used.
const SETTINGS: &str = "include=include define=FACTOR=3 flag=-DONE host_flag=-DTWO std=c++17 \
                        clang_arg=-DFOR_CLANG block=api_blocked map_type=point=[f32;2]";

fn are_current(file: &str, calls: &str) {
    are_current_with("", file, calls);
}

/// `appended` are flags from nvcc's own variable.
fn are_current_with(appended: &str, file: &str, calls: &str) {
    let calls = format!("{SETTINGS} {calls} checked_in_bindings={file}");
    let calls: Vec<_> = calls.split_whitespace().collect();
    let frozen = std::fs::read_to_string(released("package").join(file)).unwrap();
    let mut project = package();
    project.set("NVCC_APPEND_FLAGS", appended);
    let path = project.root.join(file);
    let modified = || path.metadata().unwrap().modified().unwrap();
    let copied_at = modified();

    // With no libclang, they cannot have been made afresh. An empty variable is unset.
    for mode in ["check", ""] {
        let built = hide_libclang(&mut project).set("NVCC_BUILD_BINDINGS", mode).build(&calls).ok();
        assert!(!built.warnings().contains("bindings"), "{}", built.warnings());
        assert_eq!(generated(&project), frozen);
        assert_eq!((&project.read(file), modified()), (&frozen, copied_at));
        project.clean();
    }

    // Their record is read, and not merely trusted.
    project
        .set("NVCC_BUILD_BINDINGS", "check")
        .set("NVCC_APPEND_FLAGS", format!("{appended} -Dpoint=other"));
    project.build(&calls).fails_with(&["options have changed"]);
    project.set("NVCC_APPEND_FLAGS", appended).edit(
        "include/shape.h",
        "width, height",
        "height, width",
    );
    project.set("NVCC_BUILD_BINDINGS", "check").build(&calls).fails_with(&["shape.h has changed"]);
}

#[test]
fn those_of_a_header_are_current() {
    are_current(
        "bindings/header.rs",
        "file=host/area.c header=include/api.h allow=area|api_.*|LIMIT",
    );
}

#[test]
fn those_of_launchers_are_current() {
    are_current(
        "bindings/launchers.rs",
        "source_dir=kernels exclude=drafts bind_launchers \
         group=tiled group.file=groups/tiled.cu group.define=TILE=16 group.flag=--use_fast_math \
         group=late group.file=groups/late.cu group.min_arch=90",
    );
}

/// The folders are named in an order that the record of that release numbered differently.
#[test]
fn those_that_af78eaa_wrote_are_current() {
    are_current_with(
        "-DROUND_UP=UP -DUNRELATED",
        "bindings/af78eaa-header.rs",
        "file=host/area.c header=include/api.h derive=PartialEq flag=--define-macro=width=width",
    );
    are_current(
        "bindings/af78eaa-launchers.rs",
        "flag=--include-path=groups flag=-Ihost cuda_file=host/plain.c file=kernels/scale.cu bind_launchers \
         group=tiled group.file=groups/tiled.cu group.define=TILE=16 group.include=native",
    );
}
