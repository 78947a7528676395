//! A prebuilt folder is used where it fits, and nowhere else.

mod library;
mod trust;

use crate::bindings::{generated, hide_libclang};
use crate::compatibility::products::cli;
use crate::support::{Project, Run, files_below, run, tools};
use std::path::Path;

const KERNEL: &str = r#"#include "value.h"
#include <stdint.h>
#if __has_include("optional.h")
#define MORE 1
#else
#define MORE 0
#endif
#ifdef FOR_HIP
#include "hip.h"
#endif
struct Params { long length; };
extern "C" __global__ void fill(int *out, Params params) { out[params.length] = VALUE + MORE + N; }
"#;

const FILES: [(&str, &str); 6] = [
    ("kernels/k.cu", KERNEL),
    ("kernels/hip.h", "// Only other compilers read this.\n"),
    ("first/.keep", ""),
    ("second/value.h", "#define VALUE 1\n"),
    ("new/fast.cu", "extern \"C\" __global__ void fast() {}\n"),
    ("src/lib.rs", ""),
];

const CALLS: [&str; 9] = [
    "source_dir=kernels",
    "include=first",
    "include=second",
    "define=N=4",
    "source_wrappers",
    "group=has_fast",
    "group.file=new/fast.cu",
    "group.min_arch=90",
    "prebuilt=prebuilt",
];

fn build(project: &Project, more: &[&str]) -> Run {
    project.call(&[&CALLS, more, &["compile_fatbins=k"]].concat())
}

/// The same package in another folder, on a machine where any use of a tool but the linker fails.
fn copy_for_a_user(author: &Project) -> Project {
    let mut user = Project::in_folder("another name", &[]);
    for file in files_below(&author.root).iter().filter(|it| !it.starts_with(&author.out_dir)) {
        user.write(file.strip_prefix(&author.root).unwrap(), std::fs::read(file).unwrap());
    }
    let (bin, nowhere) = (user.outside("bin"), user.outside("nowhere"));
    for tool in ["cc", "ld", "ld.bfd"] {
        user.link(bin.join(tool), Path::new("/usr/bin").join(tool));
    }
    hide_libclang(&mut user).set("PATH", bin).set("CUDA_HOME", nowhere).unset("CUDA_ARCHS");
    user
}

#[track_caller]
fn assert_used(project: &Project, built: Run) -> Run {
    let built = built.ok();
    assert_eq!((&project.report()["outcome"], &*built.warnings()), (&"prebuilt".into(), ""));
    built
}

#[track_caller]
fn assert_misfit(built: Run, words: &str) {
    built.fails_with(&["the prebuilt folder \"prebuilt\" does not fit: ", words]);
}

#[test]
fn images_are_used_exactly_where_they_fit() {
    let mut author = Project::new(&FILES);
    build(author.set("NVCC_BUILD_PREBUILT", "update").set("CUDA_ARCHS", "80"), &[]).ok();
    for file in files_below(&author.root.join("prebuilt")) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(author.outside("").to_str().unwrap()), "{}", file.display());
        assert!(!text.contains("c_long") && !text.contains("cu13"), "{}", file.display());
    }

    let mut user = copy_for_a_user(&author);
    let built = assert_used(&user, build(&user, &[]));
    assert_eq!(built.directives("rustc-cfg"), ["cuda_built", "cuda_arch=\"80\""]);
    assert_eq!(
        user.read(user.out_dir.join("k.info.rs")),
        author.read(author.out_dir.join("k.info.rs"))
    );
    let shown = user.call(&[&CALLS[..], &["show_fatbins=k"]].concat());
    let image = Path::new(shown.directives("image")[0].strip_prefix("k=").unwrap());
    assert_eq!(tools::images(image), ("80".into(), "80".into()));
    assert!(generated(&user).contains(&format!("include_bytes!({image:?})")));
    assert!(generated(&user).contains("pub length: i64,"));
    let explained = cli(&user, "explain target").ok().stdout;
    assert!(explained.contains("the prebuilt folder \"prebuilt\""), "{explained}");

    what_does_not_count_keeps_the_fit(&author);
    changes_to_the_package_end_the_fit(&author);
    variables_that_change_the_code_end_the_fit(&mut user);
    the_wanted_gpus_need_code(&author);
    the_rust_never_vanishes(&author);

    // With a toolkit the build compiles, and tells why.
    author.edit("second/value.h", "1", "2");
    assert_eq!(build(author.unset("NVCC_BUILD_PREBUILT"), &[]).ok().warnings(), "");
    assert_eq!(author.compiled(), ["kernels/k.cu"]);
    let explained = cli(&author, "explain target").ok().stdout;
    assert!(explained.contains("does not fit: second/value.h has changed"), "{explained}");
}

fn what_does_not_count_keeps_the_fit(author: &Project) {
    let mut user = copy_for_a_user(author);
    for file in
        files_below(&user.root).iter().filter(|it| it.extension().is_some_and(|it| it != "fatbin"))
    {
        let mark = if file.starts_with(user.root.join("prebuilt")) { "\u{feff}" } else { "" };
        user.write(file, mark.to_owned() + &user.read(file).replace('\n', "\r\n"));
        user.backdate(file);
    }
    // As `cargo package` may.
    std::fs::remove_file(user.root.join("kernels/hip.h")).unwrap();
    std::fs::remove_dir_all(user.root.join("first")).unwrap();
    user.write("second/unrelated.h", "");
    for (name, value) in [
        ("OPT_LEVEL", "0"),
        ("DEBUG", "true"),
        ("CARGO_PKG_VERSION", "7.1.0"),
        ("CXXFLAGS", "-O2 -I/opt/x"),
        ("NVCC_PREPEND_FLAGS", "-ccbin=/opt/g++ -t4 -arch=sm_86"),
        ("NVCC_BUILD_MODE", "'Exact' "),
        ("TARGET", "aarch64-unknown-linux-gnu"),
        ("TARGET", "x86_64-pc-windows-msvc"),
        ("TARGET", "x86_64-pc-windows-gnu"),
    ] {
        user.set(name, value).clean();
        assert_used(&user, build(&user, &["steps=false", "fetch", "ccbin=absent"]));
    }
}

fn changes_to_the_package_end_the_fit(author: &Project) {
    for (path, text, words) in [
        ("kernels/k.cu", "", "kernels/k.cu has changed"),
        ("second/value.h", "#define VALUE 2\n", "second/value.h has changed"),
        ("kernels/deep/added.cu", "", "has gained `file kernels/deep/added.cu`"),
        ("first/value.h", "#define VALUE 1\n", "first/value.h is new"),
        ("kernels/value.h", "", "kernels/value.h is new"),
        ("kernels/optional.h", "", "kernels/optional.h is new"),
        ("second/stdint.h", "", "second/stdint.h is new"),
        ("first/bits/types.h", "", "first/bits/types.h is new"),
        ("second/value.h.gch", "", "second/value.h.gch is new"),
        ("new/fast.cu", "", "new/fast.cu has changed"),
    ] {
        let user = copy_for_a_user(author);
        user.write(path, text);
        assert_misfit(build(&user, &[]), words);
    }
    let mut user = copy_for_a_user(author);
    for (call, words) in [
        ("define=N=5", "has gained `define N=5`"),
        ("flag=--use_fast_math", "`flag --use_fast_math`"),
        ("ptx_wrappers", "`cudarc_wrapper_kind Ptx` in place of `cudarc_wrapper_kind Source`"),
        ("exclude=k.cu", "has lost `file kernels/k.cu`"),
        ("dependency=cutlass,4.2", "`dependency cutlass 4.2.0`"),
        ("env=A=secret", "`env A "),
    ] {
        assert_misfit(build(&user, &[call]), words);
    }

    std::fs::remove_file(user.root.join("second/value.h")).unwrap();
    build(user.unset("CUDA_HOME").hide_system_cuda(), &[]).fails_with(&[
        "no CUDA toolkit was found",
        "second/value.h is missing",
        "NVCC_BUILD_FETCH=1",
        "or undo that change",
    ]);
}

fn variables_that_change_the_code_end_the_fit(user: &mut Project) {
    user.write("elsewhere/stdint.h", "");
    for (name, value) in [
        ("NVCC_APPEND_FLAGS", "-DVALUE=3"),
        ("NVCC_PREPEND_FLAGS", "-arch=sm_80 --use_fast_math"),
        ("NVCC_BUILD_MODE", "draft"),
        ("PTXAS_FLAGS", "-O0"),
        ("CXX", "g++ -DVALUE=3"),
        ("CPATH", "elsewhere"),
    ] {
        assert_misfit(build(user.set(name, value), &[]), name);
        user.unset(name);
        let built = assert_used(user, build(user, &[]));
        assert!(built.directives("rerun-if-env-changed").contains(&name), "{name}");
    }
    let refused = build(user.set("NVCC_BUILD_PREBUILT", "Off "), &[]).fails_with(&["CUDA_HOME"]);
    assert!(!refused.stderr.contains("prebuilt folder"), "{}", refused.stderr);
    build(user.set("NVCC_BUILD_PREBUILT", "renew"), &[]).fails_with(&["\"renew\" is not known"]);
}

fn the_wanted_gpus_need_code(author: &Project) {
    let mut user = copy_for_a_user(author);
    user.set("CUDA_ARCHS", "80,8.6");
    assert_used(&user, build(&user, &[]));
    for (list, words) in [
        ("75", "it has no code for 75 (from CUDA_ARCHS)"),
        ("90", "it has no code for 90"),
        ("87", "it has no code for 87"),
        ("90-virtual", "its group has_fast has no code for 90"),
        ("61", "sm_61"),
    ] {
        assert_misfit(build(user.set("CUDA_ARCHS", list), &[]), words);
    }

    user.unset("CUDA_ARCHS").unset("CUDA_VISIBLE_DEVICES");
    for (gpu, driver, misfit) in [
        ("8.9", "13.0", None),
        ("8.7", "13.0", None),
        ("7.5", "13.0", Some("no code for 75")),
        ("9.0", "13.0", Some("its group has_fast has no code for 90")),
        ("8.0", "12.8", Some("needs a driver for CUDA 13.0, and this machine's is for 12.8")),
    ] {
        let answers = format!(
            "if [ $# = 0 ]; then echo CUDA Version: {driver}; else echo {gpu},GPU-0,1,A; fi"
        );
        user.program("bin/nvidia-smi", &answers);
        match misfit {
            Some(words) => assert_misfit(build(&user, &[]), words),
            None => drop(assert_used(&user, build(&user, &[]))),
        }
    }
}

fn the_rust_never_vanishes(author: &Project) {
    let has_wrappers_alone = |user: &Project, more: &[&str]| {
        user.clean();
        let built = build(user, more).ok();
        let code = generated(user);
        assert!(
            code.contains("pub unsafe fn fill(") && code.contains("pub unsafe fn fast("),
            "{code}"
        );
        assert!(!code.contains("include_bytes") && built.directives("rustc-cfg").is_empty());
        built.warnings()
    };
    for (name, value) in
        [("NVCC_BUILD_SKIP", "1"), ("DOCS_RS", "1"), ("TARGET", "aarch64-apple-darwin")]
    {
        let mut user = copy_for_a_user(author);
        std::fs::remove_dir_all(user.root.join("prebuilt/code")).unwrap();
        assert_eq!(has_wrappers_alone(user.set(name, value), &[]), "");
        user.write("second/value.h", "");
        assert!(has_wrappers_alone(&user, &[]).contains("not current: second/value.h has changed"));
        build(user.set("NVCC_BUILD_PREBUILT", "update"), &[])
            .fails_with(&["a build that compiles nothing"]);
    }

    let mut user = copy_for_a_user(author);
    std::fs::remove_dir_all(user.root.join("prebuilt/code")).unwrap();
    assert_misfit(build(&user, &[]), "the package lacks it");
    user.unset("CUDA_HOME").hide_system_cuda();
    assert!(has_wrappers_alone(&user, &["optional"]).contains("the package lacks it"));
    user.set("TARGET", "aarch64-apple-darwin").write("prebuilt/k.fatbins.without-code.rs", "");
    assert_misfit(build(&user, &[]), "without-code.rs is damaged");
    user.set("NVCC_BUILD_PREBUILT", "off");
    build(&user, &[]).fails_with(&["`optional(true)`", "NVCC_BUILD_SKIP"]);
}

#[test]
fn cargo_needs_no_feature_and_notices_when_the_fit_ends() {
    let mut author = Project::new(&FILES);
    author.write(
        "src/main.rs",
        "include!(concat!(env!(\"OUT_DIR\"), \"/k.rs\"));\n\
        fn main() { print!(\"{} {}\", k::KERNELS[0].name, VALUE) }",
    );
    author.write("second/value.h", "#define VALUE 7\n");
    let calls = ["source_dir=kernels", "include=first", "include=second", "define=N=4"];
    let more = ["header=second/value.h", "prebuilt=prebuilt", "compile_fatbins=k"];
    author.set("NVCC_BUILD_PREBUILT", "update").call(&[&calls[..], &more].concat()).ok();
    let script = r#"nvcc_build::Build::new().source_dir("kernels").includes(["first", "second"])
        .define("N", "4").header("second/value.h").prebuilt("prebuilt").compile_fatbins("k");"#;
    author.package(".", "prebuilt_fit", "[workspace]", script);

    let mut user = copy_for_a_user(&author);
    user.set("PATH", "/usr/bin:/bin");
    assert_eq!(run(&mut user.cargo(&["run"])).ok().stdout, "fill 7");
    assert!(!run(&mut user.cargo(&["run"])).ok().stderr.contains("Compiling"));
    let manifest = "prebuilt/k.fatbins.txt";
    for path in ["first/value.h", "kernels/added.cu", "kernels/k.cu", manifest] {
        let earlier = std::fs::read(user.root.join(path));
        user.write(path, "");
        assert!(run(&mut user.cargo(&["build"])).stderr.contains("does not fit"), "{path}");
        match earlier {
            Ok(text) => user.write(path, text),
            Err(_) => std::fs::remove_file(user.root.join(path)).unwrap(),
        }
        run(&mut user.cargo(&["build"])).ok();
    }
}

/// Never write this fixture anew: crates that were published with its format have to keep building.
#[test]
fn a_folder_of_format_1_is_used() {
    let author = Project::new(&[]);
    let fixture = tools::repository().join("tests/fixtures/prebuilt-format-1");
    for file in files_below(&fixture) {
        author.write(file.strip_prefix(&fixture).unwrap(), std::fs::read(&file).unwrap());
    }
    let user = copy_for_a_user(&author);
    let calls = "file=k.cu include=include define=N=4 flag=--use_fast_math std=c++17 ptx header=include/k.h \
                 group=wide group.file=wide.cu group.vary=W=1;2 group.min_arch=90 prebuilt=prebuilt compile_fatbins=k";
    let built = assert_used(&user, user.call(&Vec::from_iter(calls.split(' '))));
    let main = r#"print!("{LIMIT} {} {}", k::PTX.contains(".entry fill"), wide_2::KERNELS.len())"#;
    assert_eq!(crate::bindings::run_rust(&user, &built, main), "8 true 0");
}
