//! `cargo-nvcc launch` gives what nvcc would.

use crate::support::{CommandExt, Sandbox, items, toolkit};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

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
fn make_settles_on_a_rule_for_both_files_and_a_failure_keeps_the_object() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "");
    let (launcher, nvcc) = (env!("CARGO_BIN_EXE_cargo-nvcc"), toolkit("13.0").join("bin/nvcc"));
    let rule =
        format!("all: k.o k.d\nk.o k.d &: k.cu\n\t{launcher:?} launch {nvcc:?} -MD -c k.cu\n");
    sandbox.write("Makefile", rule);
    sandbox.command("make").exits(0);
    for file in ["k.o", "k.d"] {
        sandbox.command("touch").args(["-d", "yesterday", file]).exits(0);
    }
    sandbox.command("make").exits(0).says(&["launch"]);
    sandbox.command("make").arg("--question").exits(0);

    let object = sandbox.read("k.o");
    sandbox.write("k.cu", "#error broken");
    sandbox.command("make").arg("-B").exits(2);
    assert!(sandbox.read("k.o") == object);
}

#[test]
fn one_source_with_no_external_symbol_links_with_itself_from_another_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "namespace { __global__ void k() {} }");
    // CUDA 12.0 takes no seed, and has a random number in its place.
    for name in ["12.0", "13.0"] {
        let nvcc = toolkit(name).join("bin/nvcc");
        let objects = ["a", "b"].map(|folder| format!("{name}{folder}/k.o"));
        for object in &objects {
            let folder = sandbox.path(object).with_file_name("");
            std::fs::create_dir(&folder).unwrap();
            let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-nvcc"));
            command.current_dir(folder).arg("launch").arg(&nvcc);
            command.args(["-ccbin", "g++-12", "-arch=sm_80", "-dc", "../k.cu"]).exits(0);
        }
        let mut link = sandbox.command(&nvcc);
        link.args(["-ccbin", "g++-12", "-arch=sm_80", "-dlink", "--cudadevrt=none"]);
        link.args(objects).exits(0);
    }

    // With an external symbol the folder has no part in the id, so the device code serves both.
    sandbox.write("k.cu", "__global__ void k() {}");
    for (folder, is_reused) in [("13.0a", false), ("13.0b", true)] {
        launch(&sandbox).current_dir(sandbox.path(folder)).args(["-c", "../k.cu"]).exits(0);
        let ran = steps_run(&sandbox, folder);
        assert_eq!(ran.iter().all(|step| !step.starts_with("cicc")), is_reused, "{ran:?}");
    }
}

#[test]
fn a_result_for_the_gpus_present_serves_no_others() {
    // It stands for the driver of a machine that has an A100 and an H100.
    let driver = r#"#include <stdlib.h>
        int cuInit() { return 0; }
        int cuGetErrorName() { return 0; }
        int cuDeviceGetCount(int *count) { *count = 1; return 0; }
        int cuDeviceGet(int *device) { *device = atoi(getenv("CUDA_VISIBLE_DEVICES")); return 0; }
        int cuDeviceGetAttribute(int *value, int which, int device) {
            *value = which == 75 ? 8 + device : 0;
            return 0;
        }"#;
    let sandbox = Sandbox::new();
    sandbox.write("driver.c", driver);
    sandbox.command("cc").args(["-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"]).exits(0);
    // The real one lists each GPU too, whether it is visible or not.
    sandbox.write("nvidia-smi", "#!/bin/sh\necho 8.0; echo 9.0");
    sandbox.command("chmod").args(["+x", "nvidia-smi"]).exits(0);
    sandbox.write("k.cu", "__global__ void k() {}");
    for (device, arch, is_cached) in [("0", "80", false), ("1", "90", false), ("0", "80", true)] {
        let mut command = launch(&sandbox);
        command.env("LD_LIBRARY_PATH", sandbox.path("")).env("CUDA_VISIBLE_DEVICES", device);
        command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("").display()));
        command.args(["-arch=native", "-c", "k.cu"]).exits(0);
        let mut list = sandbox.command(toolkit("newest").join("bin/cuobjdump"));
        list.args(["-lelf", "k.o"]).exits(0).says(&[&format!("sm_{arch}.cubin")]);
        assert_eq!(steps_run(&sandbox, ".").is_empty(), is_cached);
    }
}

#[test]
fn a_command_that_runs_unchanged_ends_with_the_launcher() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "");
    // Each of these keeps the launcher's output open for as long as it lives.
    let wait = "echo started >started; exec sleep 600";
    sandbox
        .write("g++", format!("#!/bin/sh\ncase \"$*\" in *SLOW*) {wait};; esac\nexec g++ \"$@\""));
    sandbox.command("chmod").args(["+x", "g++"]).exits(0);
    let mut compile = launch(&sandbox);
    compile.args(["-ccbin", "./g++", "-DSLOW", "--keep", "-c", "k.cu"]);
    let mut other = sandbox.command(env!("CARGO_BIN_EXE_cargo-nvcc"));
    other.args(["launch", "sh", "-c", wait]);
    for mut command in [compile, other] {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        while std::fs::remove_file(sandbox.path("started")).is_err() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(50));
        }
        let start = Instant::now();
        sandbox.command("sh").args(["-c", &format!("kill -TERM {}", child.id())]).exits(0);
        assert!(!child.wait_with_output().unwrap().status.success());
        assert!(start.elapsed() < Duration::from_secs(300));
    }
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
