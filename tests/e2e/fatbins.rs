//! Embedded device code, its metadata, and the cudarc wrappers, judged by rustc.

mod typed;

use crate::bindings::{generated, hide_libclang, run_rust};
use crate::support::{Project, Run, run, tools};
use std::path::PathBuf;

const KERNELS: &str = r#"
#include <cuda_fp16.h>
struct Box { float x; double y; };
extern "C" __global__ void axpy(float a, const float *__restrict__ x, float y[], size_t n) {}
extern "C" __global__ void match(Box stream, bool type, __half h, const void *any, unsigned) {}
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void late(short *out) {}
#else
extern "C" __global__ void early(char *out) {}
#endif
template <class T, int N> __global__ void fill(T *out, T value) { *out = value * N; }
template __global__ void fill<double, 2>(double *, double);
namespace ops { __global__ void twin(int *) {} __global__ void twin(float *) {} }
namespace { __global__ void hidden(int *out) { *out = 1; } }
void keep() { hidden<<<1, 1>>>(nullptr); }
"#;

const SIMPLE: &str = "extern \"C\" __global__ void one(int *out) { *out = 1; }";

fn build(project: &Project, calls: &[&str]) -> Run {
    project.call(&[&["source_dir=src"], calls, &["compile_fatbins=k"]].concat())
}

/// The bytes that a Rust program finds in `IMAGE`, as a file.
fn image(project: &Project, built: &Run, module: &str) -> PathBuf {
    let main = format!("std::fs::write(\"image\", {module}::IMAGE).unwrap()");
    run_rust(project, built, &main);
    project.root.join("image")
}

#[test]
fn metadata_names_the_kernels_that_the_image_holds_on_old_and_new_toolkits() {
    let list = r#"assert_eq!(k::IMAGE.as_ptr() as usize % 16, 0);
        std::fs::write("image", k::IMAGE).unwrap();
        for kernel in k::KERNELS {
            let layouts: Vec<_> = kernel.parameters.iter().map(|p| (p.size, p.align)).collect();
            println!("{}|{} {:?} {layouts:?}", kernel.name, kernel.demangled, kernel.archs);
        }"#;
    for toolkit in ["12.0", "newest"] {
        let mut project = Project::new(&[("src/k.cu", KERNELS)]);
        project.set("CUDA_HOME", tools::toolkit(toolkit)).set("CUDA_ARCHS", "80-real;90-real");
        let built = build(&project, &["flag=--no-compress"]).ok();
        assert!(built.directives("rustc-link-lib").is_empty());
        let listing = run_rust(&project, &built, list);
        let (names, mut facts): (Vec<_>, Vec<_>) =
            listing.lines().filter_map(|line| line.split_once('|')).unzip();
        facts.sort();
        assert_eq!(
            facts,
            [
                r#"(anonymous namespace)::hidden(int*) ["80", "90"] [(8, 8)]"#,
                r#"axpy ["80", "90"] [(4, 4), (8, 8), (8, 8), (8, 8)]"#,
                r#"early ["80"] [(8, 8)]"#,
                r#"late ["90"] [(8, 8)]"#,
                r#"match ["80", "90"] [(16, 8), (1, 1), (2, 2), (8, 8), (4, 4)]"#,
                r#"ops::twin(float*) ["80", "90"] [(8, 8)]"#,
                r#"ops::twin(int*) ["80", "90"] [(8, 8)]"#,
                r#"void fill<double, 2>(double*, double) ["80", "90"] [(8, 8), (8, 8)]"#,
            ],
            "{toolkit}"
        );
        let image = project.root.join("image");
        // The newest cuobjdump cannot read what 12.0 makes for architecture 90.
        assert!(toolkit == "12.0" || tools::images(&image) == ("80 90".into(), "-".into()));
        let bytes = String::from_utf8_lossy(&std::fs::read(image).unwrap()).into_owned();
        assert!(names.iter().all(|name| bytes.contains(&format!(".text.{name}\0"))), "{names:?}");
    }
}

#[test]
fn ptx_and_cubins_are_options_and_a_cached_build_runs_nothing() {
    let mut project = Project::in_folder("a b 中", &[("src/a/k.cu", SIMPLE), ("src/type.cu", "")]);
    project.write("src/b/k.cu", SIMPLE.replace("one", "two"));
    let built = build(&project, &["cubin"]).ok();
    assert!(std::fs::read(image(&project, &built, "a_k")).unwrap().starts_with(b"\x7fELF"));
    build(project.set("CUDA_ARCHS", "80,90"), &["cubin"]).fails_with(&["one real architecture"]);

    let built = build(&project, &["ptx"]).ok();
    let main = r#"assert_eq!(b_k::IMAGE, format!("{}\0", b_k::PTX).as_bytes());
        print!("{} {} {}", b_k::PTX.contains(".target sm_80"), b_k::KERNELS[0].name, type_::KERNELS.len())"#;
    assert_eq!(run_rust(&project, &built, main), "true two 0");

    project.set("CUDA_ARCHS", "90");
    let calls = ["source_wrappers", "flag=-Xfatbin", "flag=-compress-all"];
    build(&project, &calls).ok();
    let first = generated(&project);
    project.clean();
    let again = build(hide_libclang(&mut project), &calls).ok();
    assert_eq!((generated(&project), again.warnings()), (first, String::new()));
    let report = project.report();
    assert!(project.compiled().is_empty());
    assert!(
        report["other_steps"].as_array().unwrap().iter().all(|step| step["outcome"] == "cached")
    );
}

#[test]
fn each_file_is_compiled_once_and_lists_the_same_kernels_by_every_route() {
    let mut project = Project::new(&[("src/k.cu", SIMPLE)]);
    project.set("CUDA_ARCHS", "80-real").set("NVCC_BUILD_CACHE", "off");
    for calls in [&["steps=false"][..], &["steps=false", "cubin"], &["ptx"], &[]] {
        project.clean();
        build(&project, calls).ok();
        let mut compilers = project.steps_run();
        compilers.retain(|step| step == "nvcc" || step.starts_with("cicc"));
        assert_eq!(compilers.len(), 1, "{calls:?}");
        assert_eq!(project.report()["other_steps"], serde_json::json!([]));
        assert!(generated(&project).contains(r#"name: "one", demangled: "one", archs: &["80"]"#));
    }
}

#[test]
fn what_cannot_be_embedded_is_refused() {
    let varying = "#if __CUDA_ARCH__ >= 900\nusing T = double;\n#else\nusing T = float;\n#endif\n\
                   extern \"C\" __global__ void k(T) {}";
    let mut project = Project::new(&[("src/k.cu", varying), ("host.c", "")]);
    build(&project, &["rdc"]).fails_with(&["device link"]);
    build(&project, &["bind_launchers"]).fails_with(&["needs host code"]);
    build(&project, &["file=host.c"]).fails_with(&["host.c has no device code"]);
    build(project.set("CUDA_ARCHS", "80,90"), &[]).fails_with(&["other parameters for 90"]);
}

/// Has cargo build these statements in a crate that depends on cudarc.
pub fn check(project: &Project, name: &str, statements: &str) -> Run {
    build_functions(project, name, &[statements.to_owned()])
}

/// Each body is in a function of its own, which starts on a new line after the first.
fn build_functions(project: &Project, name: &str, bodies: &[String]) -> Run {
    let manifest = format!(
        "[package]\nname = \"{name}\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n[dependencies]\n\
         cudarc = {{ version = \"0.19\", default-features = false, features = [\"std\", \"driver\", \
         \"nvrtc\", \"fallback-dynamic-loading\", \"cuda-12000\"] }}\n[workspace]\n"
    );
    project.write("Cargo.toml", manifest);
    project.write("Cargo.lock", std::fs::read(tools::repository().join("Cargo.lock")).unwrap());
    let mut code = format!(
        "#![deny(warnings)] #![allow(nonstandard_style)] use cudarc::driver::*; include!({:?});\n",
        project.out_dir.join("k.rs")
    );
    for (number, body) in bodies.iter().enumerate() {
        code += &format!(
            "#[allow(unused)] pub unsafe fn f{number}(m: &k::Module, s: &std::sync::Arc<CudaStream>, c: LaunchConfig, \
             x: CudaSlice<f32>, mut y: CudaSlice<f32>, mut d: CudaSlice<f64>) {{ {body}; }}\n"
        );
    }
    project.write("lib.rs", code);
    run(&mut project.cargo(&["build", "--quiet", "--message-format=short"]))
}

/// Each statement has to draw an error of its own, with these words.
#[track_caller]
fn mistakes_are_caught(project: &Project, name: &str, start: &str, mistakes: &[(&str, &str)]) {
    let bodies: Vec<_> =
        mistakes.iter().map(|(statement, _)| format!("{start}{statement}")).collect();
    let errors = build_functions(project, name, &bodies).stderr;
    for (line, (statement, words)) in (2..).zip(mistakes) {
        let is_it =
            |error: &str| error.starts_with(&format!("lib.rs:{line}:")) && error.contains(words);
        assert!(errors.lines().any(is_it), "{statement} drew no {words:?} in {errors}");
    }
}

const RIGHT: &str = "m.axpy(s, c, 2.0, &x.slice(1..), &mut y, 5usize);
    m.axpy(s, c, 2.0, &launch::Address::<f32>::null(s), &mut y.slice_mut(1..), 5usize);
    m.fill_double_2(s, c, &mut d, 1.0);
    m.ops_twin_float_ptr(s, c, &mut y);
    m.hidden(s, c, &mut launch::Address::<i32>::new(s, 8));
    m.late(s, c, &mut launch::Address::<i16>::null(s))";

#[test]
fn wrappers_take_the_types_of_the_source_and_no_others() {
    let mut project = Project::new(&[("src/k.cu", KERNELS)]);
    let built = build(project.set("CUDA_ARCHS", "80,90"), &["source_wrappers"]).ok();
    assert!(!built.warnings().contains("PTX"), "{}", built.warnings());
    let check = |statements: &str| check(&project, "typed_wrappers", statements);
    let by_value =
        "m.match_(s, c, types::Box { x: 1.0, y: 2.0 }, true, types::__half { bits: 0 }, &d, 1)";
    check(&format!("{RIGHT}; {by_value}; s.alloc_zeros::<types::__half>(1)")).ok();
    let mistakes = [
        ("m.axpy(s, c, 2.0, &x, &mut y)", "takes 6 arguments"),
        ("m.axpy(s, c, 2.0, &x, &mut y, 5u32)", "expected `usize`, found `u32`"),
        ("m.axpy(s, c, 2.0, &x, &y, 5)", "differ in mutability"),
        ("m.fill_double_2(s, c, &mut y, 1.0)", "DevicePtrMut<f64>"),
        ("m.early(s, c, &mut y)", "DevicePtrMut<i8>"),
    ];
    mistakes_are_caught(&project, "typed_wrappers", "", &mistakes);

    project.edit("src/k.cu", "const float *__restrict__ x", "const int *x");
    build(&project, &["source_wrappers", "block=early"]).ok();
    assert!(check(RIGHT).stderr.contains("DevicePtr<i32>"));
    assert!(!generated(&project).contains("fn early"));
}

#[test]
fn ptx_wrappers_take_what_the_ptx_allows_and_know_what_is_written() {
    let copy = "extern \"C\" __global__ void copy(float *to, float *from) { to[threadIdx.x] = from[threadIdx.x]; }";
    let mut project = Project::new(&[("src/k.cu", &format!("{KERNELS}{copy}"))]);
    build(hide_libclang(&mut project).set("CUDA_ARCHS", "90"), &["ptx_wrappers"]).ok();
    let code = generated(&project);
    let copy = code.split_once("fn copy<").unwrap().1.split_once("SAFETY").unwrap().0;
    assert!(
        copy.contains("arg0.word(stream, true)") && copy.contains("arg1.word(stream, false)"),
        "{copy}"
    );

    let check = |project: &Project, statements: &str| check(project, "ptx_wrappers", statements);
    check(&project, &format!("{RIGHT}; m.match_(s, c, [0u64; 2], true, 0u16, &d, 1u32)")).ok();
    let mistakes = [
        ("m.axpy(s, c, 2.0, &x, &mut y)", "takes 6 arguments"),
        ("m.axpy(s, c, 2.0f64, &x, &mut y, 5u64)", "expected `f32`, found `f64`"),
        ("m.axpy(s, c, 2.0, &x, &mut y, 5u32)", "Word<"),
        ("m.match_(s, c, [0u64; 2], true, 0u16, &d, 1f32)", "Integer<4>"),
    ];
    mistakes_are_caught(&project, "ptx_wrappers", "", &mistakes);
    let too_large = check(&project, "m.match_(s, c, [0u64; 3], true, 0u16, &d, 1u32)");
    assert!(too_large.stderr.contains("another size"), "{}", too_large.stderr);

    build(project.unset("CUDA_HOME").set("DOCS_RS", "1"), &["ptx_wrappers"]).ok();
    check(&project, "k::Module::load(s.context()); k::IMAGE.len() + k::KERNELS.len()").ok();
}
