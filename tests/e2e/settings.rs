//! Settings that meet: those that cannot apply, and several calls under one name.

use crate::bindings::{generated, hide_libclang, run_rust};
use crate::support::{KERNEL, Project, run, tools};

const HOST: (&str, &str) = ("k.c", "int answer(void) { return 42; }");
const HEADER: (&str, &str) = ("k.h", "int answer(void);");

fn words(calls: &str) -> Vec<&str> {
    calls.split(' ').collect()
}

#[test]
fn a_setting_that_cannot_apply_draws_one_warning() {
    let mut project = Project::new(&[("k.cu", KERNEL), HEADER]);
    project.set("NVCC_BUILD_SKIP", "1");
    let warnings = |calls| project.call(&words(&format!("file=k.cu {calls}"))).ok().warnings();
    for (calls, start) in [
        ("shared compile_objects=k", "`shared(true)` has no effect: `compile_objects`"),
        ("whole_archive compile_objects=k", "`whole_archive(true)`"),
        ("link_lib=cublas compile_fatbins=k", "`link_lib(..)` has no effect: `compile_fatbins`"),
        ("cudart=shared compile_fatbins=k", "`cudart(..)`"),
        ("ptx compile=k", "`image_kind(..)`"),
        ("ptx_wrappers compile_objects=k", "`cudarc_wrapper_kind(..)`"),
        ("whole_archive shared compile=k", "`whole_archive(true)`"),
        ("allow=a compile=k", "`allow(..)`"),
        ("block=a compile_fatbins=k", "`block(..)`"),
        ("map_type=a=u8 compile=k", "`map_type(..)`"),
        ("exclude=old compile=k", "`exclude(..)`"),
        ("bind_launchers compile=k", "nothing is compiled, so `bind_launchers`"),
        ("header=k.h bind_launchers compile=k", "nothing is compiled, so `bind_launchers`"),
        ("ptx_wrappers compile_fatbins=k", "nothing is compiled, so no kernel"),
    ] {
        let warnings = warnings(calls);
        assert!(warnings.starts_with(start) && !warnings.contains('\n'), "{calls}: {warnings}");
    }
    for calls in ["whole_archive link_lib=a header=k.h allow=a compile=k", "ptx compile_fatbins=k"]
    {
        assert_eq!(warnings(calls), "");
    }

    let built = project.set("NVCC_BUILD_BINDINGS", "update").build(&["header=k.h"]).ok();
    assert!(built.warnings().starts_with("NVCC_BUILD_BINDINGS=update has no effect"));
    assert!(built.directives("rerun-if-env-changed").contains(&"NVCC_BUILD_BINDINGS"));
}

#[test]
fn a_setting_that_the_environment_overrules_draws_a_warning() {
    let mut project = Project::new(&[HOST, ("k.cu", "")]);
    project.set("NVCC_PREPEND_FLAGS", "-ccbin /usr/bin/g++");
    assert_eq!(project.build(&["file=k.c", "ccbin=g++"]).ok().warnings(), "");
    let other = format!("ccbin=g++-{}", tools::other_gcc());
    let warnings = project.build(&["file=k.c", &other]).ok().warnings();
    assert!(warnings.contains("no effect: nvcc obeys the -ccbin /usr/bin/g++"), "{warnings}");

    project.set("NVCC_BUILD_WRAPPER", "env");
    let warnings = project.call(&words("file=k.cu steps ptx compile_fatbins=k")).ok().warnings();
    assert!(warnings.starts_with("`steps(true)` has no effect: compiles go through a wrapper"));
}

#[test]
fn fatbins_objects_and_a_library_can_share_a_name() {
    let project = Project::new(&[("k.cu", KERNEL), HEADER]);
    let main = r#"print!("{} {}", unsafe { answer() }, k::KERNELS[0].demangled)"#;
    for calls in [
        "file=k.cu compile_fatbins=k header=k.h compile=k",
        "file=k.cu header=k.h compile=k compile_objects=k compile_fatbins=k",
    ] {
        let built = project.call(&words(calls)).ok();
        assert_eq!(built.warnings(), "");
        assert_eq!(run_rust(&project, &built, main), "42 fill(int*)");
    }
    let replaced = project.call(&words("file=k.cu compile=k define=OTHER compile=k")).ok();
    assert!(replaced.warnings().starts_with("a second call replaces the library named k"));
}

#[test]
fn generated_rust_goes_with_its_setting_and_the_scripts_own_stays() {
    let project = Project::new(&[HOST, HEADER]);
    let file = project.out_dir.join("k.rs");
    project.build(&["file=k.c", "header=k.h"]).ok();
    assert!(file.exists());
    project.build(&["file=k.c"]).ok();
    assert!(!file.exists());

    project.build(&["file=k.c", "header=k.h"]).ok();
    project.write(&file, "// the script's");
    project.build(&["file=k.c"]).ok();
    assert_eq!(generated(&project), "// the script's");
}

#[test]
fn a_fixed_kind_of_wrappers_is_the_same_everywhere_or_an_error() {
    let mut project = Project::new(&[("k.cu", "__global__ void fill(int *out) {}")]);
    let build = |project: &Project, kind| project.call(&["file=k.cu", kind, "compile_fatbins=k"]);
    assert_eq!(build(&project, "ptx_wrappers").ok().warnings(), "");
    let from_ptx = generated(&project);
    assert!(from_ptx.contains("fn fill<") && !from_ptx.contains("DevicePtrMut<i32>"));

    assert_eq!(build(hide_libclang(&mut project), "ptx_wrappers").ok().warnings(), "");
    assert_eq!(generated(&project), from_ptx);
    build(&project, "source_wrappers").fails_with(&["needs libclang", "WrapperKind::Ptx"]);

    assert_eq!(build(project.unset("LIBCLANG_PATH"), "source_wrappers").ok().warnings(), "");
    assert!(generated(&project).contains("out: &mut impl ::cudarc::driver::DevicePtrMut<i32>"));
}

#[test]
fn source_wrappers_refuse_a_kernel_that_libclang_cannot_read_until_it_is_blocked() {
    let source = "template <class F> __global__ void apply(F f) { f(); }
                  void launch() { apply<<<1, 1>>>([] __device__ {}); }";
    let project = Project::new(&[("k.cu", source)]);
    let build = |more: &[&str]| {
        let calls = ["file=k.cu", "flag=--extended-lambda", "source_wrappers"];
        project.call(&[&calls, more, &["compile_fatbins=k"]].concat())
    };
    let failed = build(&[]).fails_with(&["libclang cannot read", "apply<"]);
    let literal = failed.stderr.split_once("`block(").unwrap().1.split_once(")`").unwrap().0;
    let pattern: String = serde_json::from_str(literal).unwrap();
    assert_eq!(build(&[&format!("block={pattern}")]).ok().warnings(), "");
}

#[test]
fn without_the_feature_bindgen_what_needs_it_fails() {
    let mut project = Project::new(&[("k.cu", ""), ("src/lib.rs", "")]);
    let script = r#"use nvcc_build::WrapperKind::{Ptx, Source};
        let mut build = nvcc_build::Build::new();
        build.file("k.cu").block("old");
        for kind in [Ptx, Source] {
            let error = build.cudarc_wrapper_kind(kind).try_compile_fatbins("k").unwrap_err();
            println!("cargo::warning={}", error.to_string().lines().next().unwrap());
        }"#;
    project.package(".", "no_bindgen", "[workspace]", script);
    let printed = run(&mut project.set("NVCC_BUILD_SKIP", "1").cargo(&["check"])).ok().stderr;
    for words in [
        "error: choosing wrappers with `allow` or `block` needs the feature `bindgen`",
        "error: `WrapperKind::Source` needs the feature `bindgen`",
    ] {
        assert!(printed.contains(words), "{printed}");
    }
}

#[test]
fn exclude_does_not_match_the_folders_above_the_sources() {
    let files = ["tests/app/kernels/k.cu", "tests/app/kernels/tests/t.cu"].map(|path| (path, ""));
    let mut project = Project::new(&files);
    let folder = format!("source_dir={}", project.root.join("tests/app/kernels").display());
    project.set("NVCC_BUILD_SKIP", "1").call(&[&folder, "exclude=tests", "compile_fatbins=k"]).ok();
    let code = generated(&project);
    assert!(code.contains("pub mod k ") && !code.contains("pub mod t "), "{code}");
}
