//! The Rust that a build writes, and what it tells cargo about itself.

use super::assert_snapshot;
use crate::bindings::{generated, hide_libclang};
use crate::compatibility::package;
use crate::support::{Project, Run, tools};

const KERNELS: &str = "file=kernels/scale.cu";

fn call(project: &Project, calls: &str) -> Run {
    let calls = format!("include=include define=FACTOR=3 {calls}");
    project.call(&calls.split_whitespace().collect::<Vec<_>>()).ok()
}

/// Where an image lies in the output folder is private.
fn without_image_paths(project: &Project) -> String {
    let code = generated(project);
    let mut pieces: Vec<_> = code.split('"').collect();
    for piece in &mut pieces {
        if piece.starts_with(project.out_dir.to_str().unwrap()) {
            *piece = "$IMAGE";
        }
    }
    pieces.join("\"")
}

#[test]
fn bindings_of_a_header() {
    let project = package();
    call(&project, "file=host/area.c header=include/api.h compile=k");
    assert_snapshot("header.rs.txt", &generated(&project));
}

#[test]
fn bindings_of_launchers() {
    let project = package();
    call(&project, &format!("{KERNELS} bind_launchers compile=k"));
    assert_snapshot("launchers.rs.txt", &generated(&project));
}

#[test]
fn modules_of_fatbins_and_their_cudarc_wrappers() {
    let mut project = package();
    let check = |project: &Project, calls: &str, name: &str| {
        call(project, &format!("{KERNELS} {calls} compile_fatbins=k"));
        let mut code = without_image_paths(project);
        // This module is the same for every kind, so one snapshot shows it.
        if let (Some((before, rest)), true) =
            (code.split_once("pub mod launch {\n"), name != "cudarc.rs.txt")
        {
            code =
                format!("{before}pub mod launch {{ .. }}\n{}", rest.split_once("\n}\n").unwrap().1);
        }
        assert_snapshot(name, &code);
    };
    check(&project, "", "fatbin.rs.txt");
    check(&project, "ptx", "ptx.rs.txt");
    check(&project, "source_wrappers", "cudarc.rs.txt");
    check(hide_libclang(&mut project), "ptx_wrappers", "cudarc-without-libclang.rs.txt");
    check(project.set("NVCC_BUILD_SKIP", "1"), "ptx_wrappers", "cudarc-skipped.rs.txt");
}

#[test]
fn constants_cfgs_and_metadata() {
    let calls = "export_include=include file=host/area.c \
                 group=tiled group.file=groups/tiled.cu group.define=TILE=16 \
                 group=late group.file=groups/late.cu group.min_arch=90";
    let mut project = package();
    let mut text = String::new();
    for (title, more, skip) in
        [("static", "", "0"), ("shared", "shared", "0"), ("skipped", "", "1")]
    {
        let built =
            call(project.set("NVCC_BUILD_SKIP", skip), &format!("{calls} {more} compile=k"));
        text += &format!("== a {title} build\n");
        for key in ["rustc-check-cfg", "rustc-cfg", "metadata"] {
            let mut values = built.directives(key);
            values.sort();
            text.extend(values.iter().map(|value| format!("cargo::{key}={value}\n")));
        }
        text += &format!("-- k.info.rs\n{}\n", project.read(project.out_dir.join("k.info.rs")));
    }
    let toolkit = tools::toolkit("13.0");
    let folders =
        [("$OUT_DIR", &project.out_dir), ("$PACKAGE", &project.root), ("$CUDA", &toolkit)];
    for (name, folder) in folders {
        for spelling in [&folder.canonicalize().unwrap(), folder] {
            text = text.replace(spelling.to_str().unwrap(), name);
        }
    }
    assert_snapshot("metadata.txt", &text);
}
