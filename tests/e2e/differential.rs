//! Replayed steps, fresh and reused, give what plain nvcc gives: SASS, PTX, host code and symbols.
//! `TESTED_RELEASES` lists the releases that this has passed on, in CI or by `scripts/toolkit-matrix.sh`.

use crate::support::{Project, run, tools};
use std::collections::BTreeSet;
use std::path::Path;

const SOURCES: [(&str, &str); 2] = [
    ("varied.cu", include_str!("../fixtures/differential/varied.cu")),
    ("positions.cu", include_str!("../fixtures/differential/positions.cu")),
];

/// All that an object holds but the names of the temporary files that it was made from.
fn contents(project: &Project, out_dir: &Path, calls: &[&str]) -> Vec<(String, String)> {
    let mut objects = crate::support::files_below(&out_dir.join("nvcc-build/k/obj"));
    // The object of a removed source stays in the folder.
    let has_positions = project.root.join("positions.cu").exists();
    objects.retain(|object| has_positions || !object.to_str().unwrap().contains("/positions-"));
    let views = objects.iter().flat_map(|object| {
        let name = object.file_name().unwrap().to_str().unwrap();
        let view = |what: &str, program: &str, options: &[&str]| {
            let is_arm = calls.iter().any(|call| call.contains("aarch64")) && program == "objdump";
            let mut command =
                project.command(if is_arm { "aarch64-linux-gnu-objdump" } else { program });
            command.current_dir(object.parent().unwrap());
            let text = run(command.args(options).arg(name)).ok().stdout;
            (format!("{what} of {name}"), text)
        };
        let data = [
            "-s",
            "-j.nv_fatbin",
            "-j__nv_relfatbin",
            "-j__nv_module_id",
            "-j.nvFatBinSegment",
            "-j.rodata",
            "-j.rodata.str1.1",
            "-j.rodata.str1.8",
            "-j.data",
        ];
        let device = view("device code and data", "objdump", &data);
        // A sanitizer's data names the temporary files too.
        if calls.iter().any(|call| call.contains("-fsanitize")) {
            let code = view("host code", "objdump", &["-d"]);
            return [
                code,
                view("symbols", "nm", &["-j"]),
                view("device code", "objdump", &data[..2]),
            ];
        }
        if !calls.contains(&"opt_level=0") {
            return [view("host code", "objdump", &["-dr"]), view("symbols", "nm", &[]), device];
        }
        let (what, code) =
            view("host code", "objdump", &["-dr", "--no-addresses", "--no-show-raw-insn"]);
        [(what, without_nops(&code)), view("symbols", "nm", &["-j"]), device]
    });
    views.inspect(|(what, text)| assert!(text.lines().count() > 3, "{what}: {text}")).collect()
}

/// At `-O0` gcc gives some places in the source a `nop`, and what a macro expands to has other
/// places once it has been preprocessed. That shifts the offsets too.
fn without_nops(code: &str) -> String {
    let lines = code.lines().filter(|line| line.trim() != "nop");
    lines.flat_map(|line| [line.split("+0x").next().unwrap(), "\n"]).collect()
}

fn assert_same_as_nvcc(project: &Project, calls: &[&str]) {
    let mut calls = [&["flag=--extended-lambda", "define=ANY=1", "source_dir=."], calls].concat();
    if !calls.contains(&"compile_objects=k") {
        calls.push("compile=k");
    }
    project.call(&calls).ok();
    for file in project.report()["files"].as_array().unwrap() {
        assert_ne!(file["engine"], "nvcc", "{calls:?}: {}", file["why_not_steps"]);
    }
    let plain = project.root.join("target/plain");
    project
        .call(&[&["steps=false", &format!("out_dir={}", plain.display())], &calls[..]].concat())
        .ok();
    let [ours, theirs] =
        [&project.out_dir, &plain].map(|out_dir| contents(project, out_dir, &calls));
    assert_eq!(ours.len(), theirs.len());
    for ((what, ours), (_, theirs)) in ours.iter().zip(&theirs) {
        let difference = ours.lines().zip(theirs.lines()).find(|(a, b)| a != b);
        assert!(ours == theirs, "{what} with {calls:?}: {difference:?}");
    }
}

fn project_for(toolkit: &Path, sources: &[(&str, &str)]) -> Project {
    let mut project = Project::new(sources);
    project.set("CUDA_HOME", toolkit).set("NVCC_BUILD_FINGERPRINT", "always");
    project
}

/// Returns the project, with its cache filled.
fn check_edits(toolkit: &Path) -> Project {
    let mut project = project_for(toolkit, &SOURCES);
    project.set("CUDA_ARCHS", "80,86");
    assert_same_as_nvcc(&project, &[]);

    // A comment, a host edit and an added architecture: much of the result is now reused.
    for (name, source) in SOURCES {
        project.write(name, format!("// moved\n\n{}", source.replace("+ 1000", "+ 2000")));
    }
    assert_same_as_nvcc(project.set("CUDA_ARCHS", "80,compute_86,89,90a"), &[]);
    project.write("varied.cu", format!("\n\n{}", project.read("varied.cu")));
    assert_same_as_nvcc(&project, &[]);
    project
}

/// CI has time for this on the oldest toolkit and the newest, and the matrix runs it on all.
fn check_edits_and_modes(toolkit: &Path) {
    let mut project = check_edits(toolkit);
    project.set("CUDA_ARCHS", "80");
    assert_same_as_nvcc(&project, &["rdc"]);
    let symbols = tools::inspect("nm", &["--defined-only"], &project.library());
    let ids = symbols
        .lines()
        .filter_map(|line| line.split_once("__cudaRegisterLinkedBinary_")?.1.get(..9));
    assert_eq!(BTreeSet::from_iter(ids).len(), SOURCES.len(), "module ids differ between files");

    std::fs::remove_file(project.root.join("positions.cu")).unwrap();
    for mode in [&["lto"][..], &["device_debug"], &["line_info"], &["debug", "opt_level=0"]] {
        assert_same_as_nvcc(&project, mode);
    }
}

#[test]
fn cuda_12_0() {
    check_edits_and_modes(&tools::toolkit("12.0"));
}

#[test]
fn cuda_12_9() {
    check_edits(&tools::toolkit("12.9"));
}

#[test]
fn cuda_13_0() {
    check_edits(&tools::toolkit("13.0"));
}

#[test]
fn cuda_newest() {
    check_edits_and_modes(&tools::toolkit("newest"));
}

#[test]
#[ignore = "scripts/toolkit-matrix.sh runs it for each toolkit"]
fn any_toolkit() {
    check_edits_and_modes(&tools::matrix_toolkit());
    check_other_hosts_and_products(&tools::matrix_toolkit());
}

fn check_other_hosts_and_products(toolkit: &Path) {
    let mut project = project_for(toolkit, &SOURCES[..1]);
    for calls in [
        "ccbin=clang++",
        "target=aarch64-unknown-linux-gnu",
        "host_flag=-fsanitize=address,undefined",
    ] {
        // Conda's toolkits keep the headers for each target apart, and have only their own.
        if !(calls.contains("aarch64") && toolkit.join("conda-meta").exists()) {
            assert_same_as_nvcc(&project, &[calls, "compile_objects=k"]);
        }
    }
    project.set("NVCC_BUILD_VERIFY", "1");
    for kind in ["ptx", "cubin"] {
        let built =
            project.call(&["source_dir=.", "flag=--extended-lambda", kind, "compile_fatbins=k"]);
        assert!(!built.ok().warnings().contains("cannot be verified"));
        assert_eq!(project.record("varied.cu")["engine"], "steps");
    }
}

#[test]
fn clang_arm_sanitizers_ptx_and_cubins() {
    check_other_hosts_and_products(&tools::toolkit("newest"));
}
