//! A header's items are what the compiler of each object made of them, or are refused by name.

use super::{generated, hide_libclang, run_rust, rustc};
use crate::support::Project;

const HEADER: &str = r#"
#pragma once
#include <stdarg.h>
#include <stdint.h>
#ifdef __CUDACC__
#include <cuda_fp16.h>
#define ALIGNED __align__(16)
typedef __half half_t;
typedef cudaStream_t stream_t;
#else
#define ALIGNED
typedef uint16_t half_t;
typedef void *stream_t;
#endif
#ifndef LENGTH
#define LENGTH 2
#define REAL float
#endif
#ifdef __cplusplus
extern "C" {
#endif
struct ALIGNED inner { int32_t x; };
typedef struct { char tag; struct inner in; } aligned;
typedef struct { int32_t values[LENGTH]; int32_t last; } row;
typedef struct { unsigned low : 3; union { int32_t i; float f; }; half_t h; } same;
static const unsigned long INNER_SIZE = sizeof(struct inner);
void vlog(const char *format, va_list values);
int32_t read_aligned(const aligned *a);
int32_t read_row(const row *r);
REAL twice(REAL x);
int32_t read_same(same s, stream_t stream);
#ifdef __cplusplus
}
#endif
"#;

const CUDA: &str = r#"#include "api.h"
int32_t read_aligned(const aligned *a) { return a->in.x; }
int32_t read_row(const row *r) { return r->last; }
REAL twice(REAL x) { return 2 * x; }
int32_t read_same(same s, stream_t) { return s.low; }"#;

const GROUP: [&str; 4] =
    ["group=wide", "group.file=k.cu", "group.define=LENGTH=5", "group.define=REAL=double"];

#[test]
fn the_macros_of_nvcc_and_of_a_group_reach_rust_and_checked_in_bindings_follow_them() {
    let mut project = Project::new(&[("api.h", HEADER), ("k.cu", CUDA)]);
    let calls = [&["header=api.h", "checked_in_bindings=ffi.rs"], &GROUP[..]].concat();
    // `same` keeps what only bindgen gives it, though its `half_t` is another type for nvcc.
    let main = r#"let (mut a, mut r, mut s) = (aligned::default(), row::default(), same::default());
        (a.in_.x, r.last) = (42, 43);
        s.set_low(5);
        let stream: *mut std::ffi::c_void = std::ptr::null_mut();
        unsafe { print!("{} {} {} {} {LENGTH} {INNER_SIZE}", read_aligned(&a), read_row(&r), twice(1.5f64), read_same(s, stream)) }"#;

    // A skipped build has no compiler to ask, so a later one does not trust what it wrote.
    project.set("NVCC_BUILD_SKIP", "1").set("NVCC_BUILD_BINDINGS", "update").build(&calls).ok();
    let built = project.unset("NVCC_BUILD_SKIP").unset("NVCC_BUILD_BINDINGS").build(&calls).ok();
    assert!(built.warnings().contains("no compiler has confirmed"), "{}", built.warnings());
    assert_eq!(run_rust(&project, &built, main), "42 43 3 5 5 16");

    project.set("NVCC_BUILD_BINDINGS", "update").build(&calls).ok();
    let built = hide_libclang(project.set("NVCC_BUILD_BINDINGS", "check")).build(&calls).ok();
    assert_eq!(
        (built.warnings(), run_rust(&project, &built, main)),
        (String::new(), "42 43 3 5 5 16".into())
    );
    project
        .build(&[&calls[..], &["group.define=LENGTH=6"]].concat())
        .fails_with(&["a group's macros"]);
}

#[test]
fn what_two_sources_read_differently_has_no_one_name() {
    let source = |name: &str| {
        format!("#include \"api.h\"\nint32_t {name}(const row *r) {{ return r->last; }}")
    };
    let project =
        Project::new(&[("api.h", HEADER), ("a.c", &source("read_row")), ("b.c", &source("other"))]);
    let calls = ["header=api.h", "file=a.c", "group=wide", "group.file=b.c", GROUP[2], GROUP[3]];
    let built = project.build(&calls).ok();
    for words in
        ["row differs", "as row_a, row_b", "as LENGTH_a, LENGTH_b", "another source declares it"]
    {
        assert!(built.warnings().contains(words), "{words}: {}", built.warnings());
    }
    let main =
        r#"print!("{} {LENGTH_b}", unsafe { read_row(&row_a { values: [0; 2], last: 42 }) })"#;
    assert_eq!(run_rust(&project, &built, main), "42 5");
    let errors = rustc(&project, &built, "let _: row; LENGTH;").stderr;
    assert!(
        errors.contains("cannot find type `row`") && errors.contains("cannot find value `LENGTH`")
    );

    project.write("api.h", "enum E { A }; typedef struct { enum E e; int32_t last; } row;");
    project.edit("a.c", "#include", "#include <stdint.h>\n#include");
    let calls = [
        "header=api.h",
        "file=a.c",
        "clang_arg=-includestdint.h",
        "host_flag=-fpack-struct=1",
        "host_flag=-fshort-enums",
    ];
    project
        .build(&calls)
        .fails_with(&["does not confirm", "libclang says that row has the size 8"]);
}

#[test]
fn what_cpp_passes_otherwise_than_c_is_refused() {
    let header = r#"
        #include <cuda_fp16.h>
        template <class T> struct Owner { T *p; ~Owner() {} };
        template <class T> struct Pair { T a, b; };
        struct Empty {};
        struct Made { Made(); int x; };
        struct Keeper { int keep(Owner<int> owner); int plain(); Keeper(__half2); int x; };
        namespace deep { int cpp(int); int cpp(__half2 pair); }
        extern "C" {
        /** Of two lines.

pub fn fake(); */
        float sum(__half2 pair);
        void owned(Owner<int>);
        int after(Empty, int);
        long double wide();
        __half narrow(float);
        Made make();
        float first(const __half2 *pair);
        void launch(dim3);
        int second(Pair<int> pair);
        }"#;
    let source = "#include \"api.hpp\"\n__half narrow(float x) { return x; }\nint second(Pair<int> pair) { return pair.b; }";
    let project = Project::new(&[("api.hpp", header), ("k.cu", source)]);
    let built = project.build(&["file=k.cu", "header=api.hpp"]).ok();
    let warnings = built.warnings();
    let mut refused: Vec<_> = warnings.lines().filter_map(|line| line.split(' ').next()).collect();
    refused.sort();

    assert_eq!(
        refused,
        ["Keeper_Keeper", "Keeper_keep", "after", "deep_cpp1", "owned", "sum", "wide"],
        "{warnings}"
    );
    let code = generated(&project);
    assert!(refused.iter().all(|name| !code.contains(&format!("fn {name}("))), "{code}");
    assert!(
        ["first", "Keeper_plain", "deep_cpp"]
            .iter()
            .all(|name| code.contains(&format!("fn {name}(")))
    );
    // The toolkit's structs are the same to both readers, so bindgen's text stands.
    assert!(code.contains("fn launch(arg1: dim3)"), "{code}");
    for name in ["narrow", "make"] {
        assert!(
            code.contains(&format!("#[cfg(not(target_env = \"msvc\"))]\n    pub fn {name}(")),
            "{code}"
        );
    }
    let main = r#"let pair = Pair { b: 42, ..Pair::<i32>::default() };
        unsafe { print!("{:x} {}", std::mem::transmute::<__half, u16>(narrow(1.0)), second(pair)) }"#;
    assert_eq!(run_rust(&project, &built, main), "3c00 42");
}

#[test]
fn the_compilers_of_a_cmake_project_confirm_its_header() {
    let lines = "cmake_minimum_required(VERSION 3.18)\nproject(k LANGUAGES CXX CUDA)\n\
                 add_library(k other.cpp k.cu)\n\
                 set_source_files_properties(k.cu PROPERTIES COMPILE_DEFINITIONS \"LENGTH=5;REAL=double\")";
    let files = [
        ("native/CMakeLists.txt", lines),
        ("native/api.h", HEADER),
        ("native/k.cu", CUDA),
        ("native/other.cpp", ""),
    ];
    let project = Project::new(&files);
    let built = crate::cmake::call(&project, &["native", "header=native/api.h", "compile=k"]).ok();
    let main = r#"let (mut a, mut r) = (aligned::default(), row::default());
        (a.in_.x, r.last) = (42, 43);
        unsafe { print!("{} {}", read_aligned(&a), read_row(&r)) }"#;
    assert_eq!(run_rust(&project, &built, main), "42 43");
}
