//! CUDA 12 comes through the user's conda client, and its libraries as wheels.

use super::with_no_toolkit;
use crate::compatibility::products::cli_json;
use crate::support::{KERNEL, PRINT_ANSWER, Project, tools};

#[test]
fn it_is_fetched_with_a_librarys_headers_builds_for_pascal_and_is_removed() {
    let mut project = with_no_toolkit();
    project.set("NVCC_BUILD_FETCH", "12").set("CUDA_ARCHS", "61-real");
    project.write("k.cu", format!("#include <nvtx3/nvToolsExt.h>\n{KERNEL}"));
    project.build(&["file=k.cu"]).fails_with(&["library_headers(\"nvtx\")", "12.9.1 --lib nvtx"]);

    let calls = ["file=k.cu", "lto", "library_headers=NVTX"];
    let build = project.build(&calls).ok();
    assert!(build.warnings().contains("fetched NVTX for CUDA 12.9.1"), "{build:?}");
    assert!(!build.directives("rustc-link-lib").concat().contains("Tools"));
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");

    project.unset("NVCC_BUILD_FETCH").set("CARGO_NET_OFFLINE", "true").set("PATH", "/usr/bin");
    assert!(!project.build(&calls).ok().warnings().contains("fetched"));
    assert!(project.compiled().is_empty());

    let folder = project.cache().join("toolkits/12.9.1");
    project.write(folder.join("bin/mine"), "");
    assert!(cli_json(&project, "cache clean --toolkits")["removed_toolkits"][0].is_null());
    std::fs::remove_file(folder.join("bin/mine")).unwrap();
    let removed = cli_json(&project, "cache clean --toolkits");
    assert_eq!(removed["removed_toolkits"][0].as_str(), folder.to_str());
    assert!(!folder.exists());
}

#[test]
fn a_client_that_is_missing_fails_or_ignores_the_hashes_leaves_nothing() {
    let mut project = with_no_toolkit();
    project.set("NVCC_BUILD_FETCH", "12.9").set("PATH", "/nowhere").unset("MAMBA_EXE");
    project.call(&["toolkit"]).fails_with(&["cannot fetch CUDA 12.9.1", "install micromamba"]);

    project.set("MAMBA_EXE", project.program("mamba", "echo no route; exit 1"));
    project.call(&["toolkit"]).fails_with(&["the conda client failed", "no route"]);
    assert!(project.call(&["optional", "toolkit"]).ok().warnings().contains("without CUDA"));

    let careless = r#"/bin/mkdir -p prefix/conda-meta
        for word; do case $word in cuda-*) IFS='=['; set -- $word
            echo '{"sha256": "0"}' >"prefix/conda-meta/$1-$2-$3.json" ;; esac; done"#;
    project.program("mamba", careless);
    project.call(&["optional", "toolkit"]).fails_with(&["pinned hash"]);
    assert!(!project.cache().join("toolkits/12.9.1").exists());
}

#[test]
fn headers_are_asked_for_by_a_known_name_and_never_added_to_the_users_own_toolkit() {
    let mut project = Project::new(&[("k.c", "#include <cublas_v2.h>\n")]);
    project.set("CUDA_HOME", tools::toolkit("12.9"));
    project.build(&["file=k.c", "library_headers=cublas"]).fails_with(&["libcublas-dev"]);
    assert!(!project.cache().join("libraries").exists());
    let skipped = project.set("NVCC_BUILD_SKIP", "1").build(&["file=k.c", "library_headers=rand"]);
    skipped.fails_with(&["`library_headers(\"rand\")`", " curand "]);
}
