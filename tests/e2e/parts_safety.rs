//! Kernels that depend on each other work when `Split` puts them in different parts, and a file in
//! which they would not is compiled whole. `scripts/compare-parts.py` compares real kernels.

use crate::support::{PRINT_ANSWER, Project, files_below, run, tools};
use std::collections::BTreeMap;

const SOURCES: [(&str, &str); 7] = [
    ("common.cuh", include_str!("../fixtures/parts_safety/common.cuh")),
    ("split.cu", include_str!("../fixtures/parts_safety/split.cu")),
    ("launches.cu", include_str!("../fixtures/parts_safety/launches.cu")),
    ("local.cu", include_str!("../fixtures/parts_safety/local.cu")),
    ("mutable.cu", include_str!("../fixtures/parts_safety/mutable.cu")),
    ("callback.cu", include_str!("../fixtures/parts_safety/callback.cu")),
    ("virtual.cu", include_str!("../fixtures/parts_safety/virtual.cu")),
];

/// Those of `split.cu`, in the order in which they run.
const CASES: [&str; 9] = [
    "variables",
    "pointer",
    "constant",
    "strings",
    "table",
    "functions",
    "shared",
    "heap",
    "lambda",
];

/// Each with a word of the reason for which it stays whole.
const WHOLE: [(&str, &str); 4] = [
    ("local", "static variable"),
    ("mutable", "static variable"),
    ("callback", "function pointers"),
    ("virtual", "virtual calls"),
];

fn in_two_parts() -> Project {
    let mut project = Project::new(&SOURCES);
    project.set("NVCC_BUILD_MODE", "split").set("NVCC_BUILD_PARTS", "2");
    project.set("NVCC_BUILD_FINGERPRINT", "off");
    project
}

/// The joined PTX of a file, once ptxas has accepted it.
fn ptx_of(project: &Project, name: &str) -> String {
    let calls = [&format!("file={name}.cu"), "flag=--extended-lambda", "ptx", "compile_fatbins=k"];
    assert_eq!(project.call(&calls).ok().warnings(), "");
    let mut files = files_below(&project.out_dir.join("nvcc-build/k/obj"));
    files.retain(|file| file.file_name().unwrap().to_str().unwrap().starts_with(name));
    let mut ptxas = project.command(tools::toolkit("13.0").join("bin/ptxas"));
    run(ptxas.args(["-arch=sm_80", "--compile-only"]).arg(&files[0])).ok();
    project.read(&files[0])
}

/// The part of each kernel, as the join has noted it.
fn parts_of_kernels(ptx: &str) -> BTreeMap<&str, &str> {
    let kernels = ptx.split("// Part ").skip(1).map(|text| {
        let name = text.split_once(".entry ").unwrap().1.split('(').next().unwrap();
        (name, text.lines().next().unwrap())
    });
    kernels.collect()
}

fn assert_in_different_parts(ptx: &str) {
    let mut together = Vec::new();
    for case in CASES {
        let mut parts = parts_of_kernels(ptx);
        parts.retain(|name, _| name.contains(&format!("{case}_")));
        assert_eq!(parts.len(), 2, "{case} in {ptx}");
        if parts.values().min() == parts.values().max() {
            together.push(parts);
        }
    }
    assert!(together.is_empty(), "rename one kernel of each of {together:?}");
}

fn assert_is_split(project: &Project, name: &str) {
    let why = project.record(&format!("{name}.cu"))["why"].to_string();
    let ran = |part| project.steps_run().iter().any(|step| step.ends_with(part));
    assert!(ran("part 1") && ran("part 2") && !why.contains("not split"), "{name}: {why}");
}

#[test]
fn the_kernels_of_each_case_are_in_different_parts_and_each_variable_is_one() {
    let project = in_two_parts();
    let ptx = ptx_of(&project, "split");
    assert_in_different_parts(&ptx);
    for variable in ["global", "internal", "unnamed", "managed", "pointee", "constants", "values"] {
        let mut declarations =
            ptx.lines().filter(|line| line.starts_with('.') && line.contains(".align"));
        let is_it = |line: &&str| {
            let name = line.split([';', '[', '=']).next().unwrap().trim_end();
            name.trim_end_matches('E').ends_with(variable)
        };
        assert!(declarations.find(is_it).is_some(), "{variable} in {ptx}");
        assert_eq!(declarations.find(is_it), None);
    }

    // Only a part that has a kernel is compiled, and this file has two kernels.
    project.build(&["file=launches.cu", "rdc"]).ok();
    assert_is_split(&project, "launches");
}

#[test]
fn a_file_whose_parts_could_not_see_each_others_work_stays_whole() {
    let project = in_two_parts();
    for (name, reason) in WHOLE {
        assert_eq!(parts_of_kernels(&ptx_of(&project, name)).len(), 0, "{name}");
        let why = project.record(&format!("{name}.cu"))["why"].to_string();
        assert!(why.contains(reason), "{name}: {why}");
    }
}

#[test]
#[ignore = "needs a GPU of architecture 90"]
fn kernels_in_different_parts_work_together() {
    let mut of_split = CASES.map(|case| format!("{case} 42\n")).concat();
    of_split = of_split.replace("strings", "first kernel\nsecond one\nstrings");
    let mut runs = vec![("launches", "rdc", "launches 42\n".to_owned())];
    for call in ["steps", "rdc", "line_info", "default_archs=80-virtual"] {
        runs.push(("split", call, of_split.clone()));
    }
    runs.extend(WHOLE.map(|(name, _)| (name, "steps", format!("{name} 42\n"))));
    std::thread::scope(|scope| {
        for (name, call, expected) in &runs {
            // `Exact` shows that the case itself is right.
            for mode in ["exact", "split"] {
                scope.spawn(move || {
                    assert_eq!(output(name, call, mode), format!("{expected}42"), "{call}, {mode}");
                });
            }
        }
    });
}

fn output(name: &str, call: &str, mode: &str) -> String {
    let mut project = in_two_parts();
    project.unset("CUDA_VISIBLE_DEVICES").unset("CUDA_ARCHS").set("NVCC_BUILD_MODE", mode);
    let file = format!("file={name}.cu");
    let build = project.build(&[&file, "flag=--extended-lambda", "default_archs=90", call]).ok();
    if mode == "split" && matches!(name, "split" | "launches") {
        assert_is_split(&project, name);
    }
    project.run_c(&build, PRINT_ANSWER)
}
