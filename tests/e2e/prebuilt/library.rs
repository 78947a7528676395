//! A prebuilt static library links and runs with nothing but rustc and its linker.

use super::{assert_misfit, assert_used, copy_for_a_user};
use crate::bindings::{generated, run_rust, rustc};
use crate::support::{Project, Run, files_below, run, tools};

const LAUNCHERS: &str = r#"#include "k.h"
#include <cassert>
#include <cuda.h>
#include <string>
__device__ int twice(int);
namespace { __global__ void fill(int *out) { assert(out); *out = twice(2); } }
extern "C" cudaError_t launch(int *out, cudaStream_t stream) { fill<<<1, 1, 0, stream>>>(out); return cudaGetLastError(); }
extern "C" int answer(int LIMIT) { return std::stoi(std::to_string(LIMIT) + "2"); }
"#;

const HEADER: &str =
    "enum { LIMIT = 4 };\n/** Two\n}\nlines; */\nextern \"C\" int answer(int LIMIT);\n";

const CALLS: [&str; 12] = [
    "file=k.cu",
    "file=twice.cu",
    "rdc",
    "header=k.h",
    "bind_launchers",
    "group=sizes",
    "group.file=size.cpp",
    "group.vary=N=1;2",
    "link_lib=cuda",
    "prebuilt=prebuilt",
    "export_include=exported",
    "compile=k",
];

fn project(folder: &str) -> Project {
    let files = [
        ("k.cu", LAUNCHERS),
        ("k.h", HEADER),
        ("twice.cu", "__device__ int twice(int x) { return 2 * x; }"),
        ("size.cpp", "extern \"C\" int NVCC_BUILD_VARIANT(size)() { return N; }"),
        ("exported/.keep", ""),
    ];
    Project::in_folder(folder, &files)
}

#[test]
fn a_library_is_linked_as_a_compiled_one_is() {
    let mut author = project("package");
    let compiled = author.set("NVCC_BUILD_PREBUILT", "update").call(&CALLS).ok();
    assert_eq!(compiled.warnings(), "");
    let code = files_below(&author.root.join("prebuilt/code"));
    let runtime = code.iter().find(|it| it.to_str().unwrap().contains("cudart_static")).unwrap();
    let original = tools::toolkit("13.0").join("lib/libcudart_static.a");
    assert!(std::fs::read(runtime).unwrap() == std::fs::read(original).unwrap());

    let mut user = copy_for_a_user(&author);
    let built = assert_used(&user, user.call(&CALLS));
    let libraries = |run: &Run| run.directives("rustc-link-lib").join(" ");
    assert_eq!(
        libraries(&built),
        libraries(&compiled).replace("dylib=stdc++", "dylib:+verbatim=libstdc++.so.6")
    );
    assert!(libraries(&built).contains("static:+whole-archive=k_needs_cuda_13"));
    let guard =
        tools::inspect("nm", &[], &user.out_dir.join("nvcc-build/k/lib/libk_needs_cuda_13.a"));
    assert!(
        guard.contains("answer.is_defined_by_two") && guard.contains("versions_of_CUDA"),
        "{guard}"
    );
    let keys = |run: &Run| {
        Vec::from_iter(
            run.directives("metadata").iter().map(|it| it.split('=').next().unwrap().to_owned()),
        )
    };
    let mut expected = keys(&compiled);
    expected.retain(|key| key != "cuda_root");
    assert_eq!((keys(&built), generated(&user)), (expected, generated(&author)));
    let main = r#"unsafe { print!("{} {} {}", answer(4), size_2(), launch(0 as _, 0 as _) != 0) }"#;
    assert_eq!(run_rust(&user, &built, main), "42 2 true");

    assert_misfit(user.set("CXXFLAGS", "-DN=3").call(&CALLS), "CXXFLAGS");
    assert_misfit(user.unset("CXXFLAGS").set("CXXSTDLIB", "c++").call(&CALLS), "CXXSTDLIB");
    user.unset("CXXSTDLIB").set("TARGET", "aarch64-unknown-linux-gnu");
    assert_misfit(user.call(&CALLS), "there is no prebuilt/k.aarch64-unknown-linux-gnu.txt");

    // This linker's C++ library is one that has none of the names.
    let old = user.program(
        "old-cc",
        "case $1 in *stdc++*) exec cc -print-file-name=libdl.so.2;; esac; exec cc $1",
    );
    assert_misfit(
        user.unset("TARGET").set("RUSTC_LINKER", old).call(&CALLS),
        "C and C++ libraries lack",
    );

    // With no code the same program still links, and says why it cannot go on.
    let skipped = user
        .set("TARGET", "x86_64-unknown-linux-musl")
        .set("CARGO_CFG_TARGET_FEATURE", "crt-static")
        .call(&CALLS)
        .ok();
    assert_eq!((&*skipped.warnings(), &*libraries(&skipped)), ("", ""));
    rustc(&user, &skipped, main).ok();
    let failure = run(&mut user.command(user.root.join("main"))).stderr;
    assert!(
        failure.contains("answer cannot be called: this program was built without"),
        "{failure}"
    );

    // Another folder, another profile, another cache, a wrapper and no list give the same bytes.
    let mut auditor = project("a folder/further down");
    for file in files_below(&author.root.join("prebuilt")) {
        auditor.write(file.strip_prefix(&author.root).unwrap(), std::fs::read(&file).unwrap());
    }
    auditor.set("NVCC_BUILD_PREBUILT", "check").unset("CUDA_ARCHS");
    auditor.set("NVCC_BUILD_STEPS", "off").set("NVCC_BUILD_WRAPPER", "env");
    auditor.set("OPT_LEVEL", "0").set("DEBUG", "true").call(&CALLS).ok();
    assert_eq!(auditor.compiled().len(), 4);
    auditor
        .set("CUDA_HOME", tools::toolkit("12.9"))
        .call(&CALLS)
        .fails_with(&["was made with CUDA 13.0"]);
}

#[test]
fn a_shared_library_is_found_on_the_users_machine() {
    let source = "int other(void); int answer(void) { return other(); }";
    let mut author =
        Project::new(&[("k.c", source), ("other.c", "int other(void) { return 42; }")]);
    let folder = author.outside("lib");
    author.link(folder.join("libother.so"), "libother.so.3.1");
    author.link(folder.join("libother.so.3"), "libother.so.3.1");
    let flags = ["-shared", "-Wl,-soname,libother.so.3", "other.c", "-o"];
    run(author.command("cc").args(flags).arg(folder.join("libother.so.3.1"))).ok();
    let calls = ["file=k.c", "link_lib=other", "prebuilt=prebuilt"];
    author.set("LIBRARY_PATH", &folder).set("NVCC_BUILD_PREBUILT", "update").build(&calls).ok();

    let mut user = copy_for_a_user(&author);
    assert_misfit(user.build(&calls), "needs libother.so.3, which was not found");
    user.set("LIBRARY_PATH", &folder);
    assert_eq!(user.run_rust(&assert_used(&user, user.build(&calls))), "42");
}

#[test]
fn a_library_and_images_share_their_types_with_code_and_without() {
    let header = "struct Params { float scale; };\nconstexpr int BLOCK = 64;\n";
    let launcher =
        "#include \"k.h\"\nextern \"C\" int launch(Params, float *, cudaStream_t) { return 0; }";
    let kernel = "#include \"k.h\"\nstruct Own { int a; };\nconstexpr int TILE = 2;\n\
                  __global__ void scale(Params, Own, float *) {}";
    let mut author = Project::new(&[("k.h", header), ("launch.cu", launcher), ("k.cu", kernel)]);
    let calls = "file=launch.cu header=k.h bind_launchers source_wrappers prebuilt=prebuilt compile=k \
                 new file=k.cu source_wrappers prebuilt=prebuilt compile_fatbins=k";
    let calls = Vec::from_iter(calls.split(' '));
    author.set("NVCC_BUILD_PREBUILT", "update").call(&calls).ok();
    let mut user = copy_for_a_user(&author);
    assert_used(&user, user.call(&calls));
    let without_paths = |project: &Project| {
        let code = generated(project);
        code.lines().filter(|line| !line.contains("include_bytes!")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(without_paths(&user), without_paths(&author));

    user.set("TARGET", "aarch64-apple-darwin").call(&calls).ok();
    assert!(generated(&user).contains("Err(support::LEFT_OUT)"));
    let statements = "let params = Params { scale: (types::TILE + BLOCK) as f32 };
        m.scale(s, c, params, types::Own { a: 1 }, &mut y);
        cudarc_launchers::launch(params, &mut y, s);
        launch(params, 0 as _, 0 as _)";
    crate::fatbins::check(
        user.unset("TARGET").set("PATH", "/usr/bin"),
        "prebuilt_wrappers",
        statements,
    )
    .ok();
}
