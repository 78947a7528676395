//! `cargo-nvcc launch` gives what nvcc would.

use crate::support::{CommandExt, Sandbox, items, toolkit};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// Its kernel's name holds a hash of the file's real path, and its `assert` the path as it was typed.
const SOURCE: &str = r#"#include "a b.h"
#include <assert.h>
namespace { __global__ void hidden(int *out) { int unused; assert(out); *out = N + sizeof TEXT; } }
extern "C" void go(int *out) { hidden<<<1, 1>>>(out); }
"#;
const FLAGS: [&str; 6] = ["-arch=sm_80", "-g", "-DTEXT=\"a (b)\"", "-MMD", "-MP", "-c"];

fn nvcc(sandbox: &Sandbox) -> Command {
    sandbox.command(toolkit("13.0").join("bin/nvcc"))
}

fn launch(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-nvcc"));
    command.arg("launch").arg(toolkit("13.0").join("bin/nvcc"));
    command
}

fn with_source() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", SOURCE);
    sandbox.write("a b.h", "#define N 1\n");
    sandbox
}

/// The processes that the launcher ran for the one object below `folder`.
fn steps_run(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let report = sandbox.cli(&format!("explain --json {folder}")).exits(0).json();
    let ran = items(&report[0]["files"][0]["steps"]).filter(|step| step["outcome"] == "ran");
    ran.map(|step| step["name"].as_str().unwrap().to_owned()).collect()
}

fn section(sandbox: &Sandbox, object: &str, name: &str) -> Vec<u8> {
    let arguments = ["-O", "binary", "--only-section", name, object, "section"];
    sandbox.command("objcopy").args(arguments).exits(0);
    sandbox.read("section")
}

#[test]
fn the_object_the_depfile_and_the_messages_are_nvccs() {
    let sandbox = with_source();
    let depfile = || -> BTreeSet<_> {
        let text = String::from_utf8(sandbox.read("k.d")).unwrap();
        text.lines().map(|line| line.trim_end_matches(" \\").to_owned()).collect()
    };
    let plain = nvcc(&sandbox).args(FLAGS).arg("k.cu").exits(0).says(&["never referenced"]);
    let (device_code, headers) = (section(&sandbox, "k.o", ".nv_fatbin"), depfile());
    assert!(!device_code.is_empty() && headers.contains("a\\ b.h:"));

    for is_cached in [false, true] {
        ["k.o", "k.d"].iter().for_each(|name| std::fs::remove_file(sandbox.path(name)).unwrap());
        let launched = launch(&sandbox).args(FLAGS).arg("k.cu").exits(0);
        assert_eq!(
            (launched.stdout, launched.stderr),
            (plain.stdout.clone(), plain.stderr.clone())
        );
        assert!(section(&sandbox, "k.o", ".nv_fatbin") == device_code);
        assert_eq!(Vec::from_iter(headers.difference(&depfile())), [""; 0]);
        assert_eq!(steps_run(&sandbox, ".").is_empty(), is_cached);
    }

    // The same files at another path have another module id, and other debug information.
    sandbox.write("other/k.cu", SOURCE);
    sandbox.write("other/a b.h", "#define N 1\n");
    launch(&sandbox).current_dir(sandbox.path("other")).args(FLAGS).arg("k.cu").exits(0);
    assert!(section(&sandbox, "other/k.o", ".nv_fatbin") != device_code);
    let folder = format!(": {}\n", sandbox.path("other").display());
    sandbox
        .command("readelf")
        .args(["-wi", "--dwarf-depth=1", "other/k.o"])
        .exits(0)
        .says(&[&folder]);

    sandbox.write("a b.h", "#define N missing\n");
    let plain = nvcc(&sandbox).args(FLAGS).arg("k.cu").output().unwrap();
    let launched = launch(&sandbox).args(FLAGS).arg("k.cu").output().unwrap();
    assert!(!plain.status.success());
    assert_eq!(launched, plain);
    sandbox.cli("explain").arg(sandbox.path("")).exits(0).says(&["cargo-nvcc launch: failed"]);
}

#[test]
fn under_makes_jobserver_other_toolkits_and_flags_give_nvccs_device_code() {
    let sandbox = with_source();
    let cases = [
        ("12.0", "-dc -arch=sm_80", "__nv_relfatbin"),
        ("12.9", "-c -arch=sm_80 -lineinfo", ".nv_fatbin"),
        ("newest", "-dc -gencode=arch=compute_80,code=lto_80", "__nv_relfatbin"),
    ];
    let mut rules = String::new();
    for (name, flags, _) in cases {
        let nvcc = toolkit(name).join("bin/nvcc");
        let command = format!("{nvcc:?} -ccbin g++-12 -DTEXT=1 {flags} k.cu -o {name}/k.o");
        // The `+` hands the jobserver down.
        rules += &format!("all: {name}/k.o\n{name}/k.o:\n\t+$(LAUNCHER) {command}\n");
        std::fs::create_dir(sandbox.path(name)).unwrap();
    }
    sandbox.write("Makefile", rules);
    let build = |launcher: &str| {
        let variable = format!("LAUNCHER={launcher}");
        let make = sandbox.command("make").args(["-B", "-j2", &variable]).exits(0);
        // Make complains of a token that was not given back.
        assert!(!make.stderr.contains("jobserver"), "{}", make.stderr);
        cases.map(|(name, _, code)| section(&sandbox, &format!("{name}/k.o"), code))
    };
    let plain = build("");
    assert!(plain.iter().all(|code| !code.is_empty()));
    assert!(build(concat!("'", env!("CARGO_BIN_EXE_cargo-nvcc"), "' launch")) == plain);
    for (name, ..) in cases {
        assert!(steps_run(&sandbox, name).iter().any(|step| step.starts_with("cicc")), "{name}");
    }
}

#[test]
fn what_is_not_known_goes_to_nvcc_unchanged() {
    let sandbox = Sandbox::new();
    for words in [&["--version"][..], &["--json"], &["-c", "missing.cu"]] {
        let plain = nvcc(&sandbox).args(words).output().unwrap();
        assert_eq!(launch(&sandbox).args(words).output().unwrap(), plain);
    }
    sandbox.cli("launch no-such-nvcc -c k.cu").exits(2).says(&["cannot run no-such-nvcc"]);

    // A cache would lose the second file that this flag writes.
    sandbox.write("k.cu", "int f() { return 1; }");
    launch(&sandbox).args(["-c", "k.cu", "-g", "-Xcompiler=-gsplit-dwarf"]).exits(0);
    assert!(sandbox.path("k.dwo").exists());
    sandbox.cli("explain .").exits(0).says(&["goes to nvcc unchanged", "-gsplit-dwarf"]);

    let mut with_a_slip = launch(&sandbox);
    with_a_slip
        .env("NVCC_BUILD_MODE", "daft")
        .args(["-c", "k.cu"])
        .exits(2)
        .says(&["daft", "draft"]);
}

#[test]
fn one_line_turns_it_on_in_cmake() {
    let sandbox = with_source();
    let module = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cmake/NvccBuild.cmake");
    let lists = format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(k LANGUAGES CXX)\ninclude({module:?})\n\
         nvcc_build_use_launcher()\nadd_library(k k.cu)\ntarget_compile_definitions(k PRIVATE TEXT=\"a\")\n\
         target_include_directories(k PRIVATE include)\n"
    );
    sandbox.write("CMakeLists.txt", lists);
    let cmake = |words: &str| {
        let mut command = sandbox.command("cmake");
        command.args(words.split(' ')).with_toolkit("13.0").env("CUDA_ARCHS", "80");
        command
    };
    cmake("-B build").exits(1).says(&["cargo-nvcc is not on PATH", "cargo install"]);
    cmake("-B build").arg(concat!("-DNVCC_BUILD_CLI=", env!("CARGO_BIN_EXE_cargo-nvcc"))).exits(0);
    cmake("--build build").exits(0);
    assert!(steps_run(&sandbox, "build").contains(&"ptxas sm_80".to_owned()));

    // Make reads the depfile, and the launcher sees that no code has changed.
    sandbox.write("a b.h", "#define N 1 // one\n");
    cmake("--build build").exits(0).says(&["Building CUDA object"]);
    assert!(
        steps_run(&sandbox, "build")
            .iter()
            .all(|step| step == "plan" || step.starts_with("preprocess"))
    );
    assert!(!cmake("--build build").exits(0).stdout.contains("Building"));
}
