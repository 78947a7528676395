//! The mode `Split` optimises a file's kernels in parts.

use crate::support::{PRINT_ANSWER, Project, tools};
use std::collections::BTreeSet;

/// The last characters of these kernels' names put each of a pair into another part of two.
const KERNELS: &str = r#"
extern "C" __device__ int printf(const char *, ...);
__device__ int counter;
template <int N> __device__ int of_each;
__device__ int first(int x) { return x + 100; }
extern "C" __global__ void plain0(int *p) { *p = first(counter); printf("zero\n"); }
extern "C" __global__ void plain1(int *p) { counter = *p * 200; printf("one\n"); }
template <int N> __global__ void instance(int *p) { of_each<N> = *p; }
extern "C" void launch(int *p) { instance<0><<<1, 1>>>(p); instance<1><<<1, 1>>>(p); }
extern "C" int answer() { return 42; }
"#;

const AS_PTX: [&str; 3] = ["file=k.cu", "ptx", "compile_fatbins=k"];

fn in_two_parts(source: &str) -> Project {
    let mut project = Project::new(&[("k.cu", source)]);
    project.set("NVCC_BUILD_MODE", "split").set("NVCC_BUILD_PARTS", "2");
    project
}

fn runs_of(project: &Project, tool: &str) -> Vec<String> {
    project.steps_run().into_iter().filter(|step| step.starts_with(tool)).collect()
}

fn output(project: &Project) -> std::path::PathBuf {
    project.record("k.cu")["output"].as_str().unwrap().into()
}

fn why(project: &Project, source: &str) -> String {
    project.record(source)["why"].to_string()
}

#[test]
fn an_edit_optimises_one_part_and_gives_what_a_cold_build_on_other_slots_does() {
    let mut project = in_two_parts(KERNELS);
    let built = project.set("NUM_JOBS", "1").build(&["file=k.cu"]).ok();
    assert_eq!(runs_of(&project, "cicc"), ["cicc compute_80 part 1", "cicc compute_80 part 2"]);
    assert_eq!(project.run_c(&built, PRINT_ANSWER), "42");

    // The other part's text is as it was, so not even its fingerprint is taken.
    project.edit("k.cu", "* 200;", "* 201;\n");
    project.build(&["file=k.cu"]).ok();
    let of_kernel = runs_of(&project, "cicc");
    assert_eq!((of_kernel.len(), runs_of(&project, "fingerprint compute_80 part").len()), (1, 1));

    project.edit("k.cu", "+ 100", "+ 101");
    project.set("NUM_JOBS", "8").build(&["file=k.cu"]).ok();
    let of_function = runs_of(&project, "cicc");
    assert!(of_function.len() == 1 && of_function != of_kernel, "{of_function:?}");

    project.edit(
        "k.cu",
        "template <int N> __global__",
        "__global__ void added() {}\ntemplate <int N> __global__",
    );
    project.build(&["file=k.cu"]).ok();
    assert_eq!(runs_of(&project, "cicc").len(), 1, "{}", why(&project, "k.cu"));
    assert!(runs_of(&project, "cicc")[0].contains(" part "));

    project.edit("k.cu", "42", "43");
    project.set("NUM_JOBS", "1").build(&["file=k.cu"]).ok();
    assert_eq!(runs_of(&project, "fingerprint"), ["fingerprint compute_80"]);
    assert!(runs_of(&project, "cicc").is_empty() && runs_of(&project, "ptxas").is_empty());

    let warm = std::fs::read(output(&project)).unwrap();
    project.clean();
    project.set("NVCC_BUILD_CACHE", "off").set("NUM_JOBS", "8").build(&["file=k.cu"]).ok();
    assert!(warm == std::fs::read(output(&project)).unwrap());
}

#[test]
fn the_join_has_each_variable_once_and_each_parts_own_strings_and_functions() {
    let more = "namespace space { __global__ void qualified(); } __global__ void space::qualified() {}\n\
                namespace { __global__ void hidden() {} } void use_it() { hidden<<<1, 1>>>(); }\n\
                static __device__ __noinline__ int scaled(int *p, int by) { return *p * by; }\n\
                extern \"C\" __global__ void calls0(int *p) { *p = scaled(p, 1111); }\n\
                extern \"C\" __global__ void calls1(int *p) { *p = scaled(p, 2222); asm(\"{\\n}\\n\"); }";
    let project = in_two_parts(&format!("{KERNELS}{more}"));
    project.call(&AS_PTX).ok();
    assert!(!why(&project, "k.cu").contains("not split"), "{}", why(&project, "k.cu"));
    let ptx = project.read(output(&project));
    for variable in [" counter;", " _Z7of_eachILi0EE;", " _Z7of_eachILi1EE;"] {
        assert_eq!(ptx.matches(&format!(".u32{variable}")).count(), 1, "{variable} in {ptx}");
    }
    let kernel = |name: &str| ptx.split(".entry ").find(|it| it.starts_with(name)).unwrap();
    for (name, text) in [("plain0", "{122, 101, 114, 111, 10"), ("plain1", "{111, 110, 101, 10")] {
        let string = ptx.lines().find(|line| line.contains(text)).unwrap();
        let string = string.split([' ', '[']).find(|word| word.starts_with("$str")).unwrap();
        assert!(kernel(name).contains(string), "{ptx}");
    }
    let mut called = BTreeSet::new();
    for (name, factor) in [("calls0", "1111"), ("calls1", "2222")] {
        let function = kernel(name).split([',', '\t']).find(|it| it.contains("scaled")).unwrap();
        let body = ptx.split_once(&format!("{function}(")).unwrap().1.split("\n}").next().unwrap();
        assert!(body.contains(factor), "{ptx}");
        called.insert(function);
    }
    assert_eq!(called.len(), 2);
}

#[test]
fn line_information_is_nvccs() {
    let mut project = in_two_parts(
        "#include \"zero.h\"\n#include \"one.h\"\n\
         template <int N> __global__ void k(float *p) { *p = N ? one(*p) : zero(*p); }\n\
         template __global__ void k<0>(float *);\ntemplate __global__ void k<1>(float *);",
    );
    project.write("zero.h", "__device__ inline float zero(float x) { return x * 3; }");
    project.write("one.h", "\n__device__ inline float one(float x) { return x + 5; }");
    let mut listings = Vec::new();
    for (mode, runs) in [("split", 2), ("exact", 1)] {
        project.set("NVCC_BUILD_MODE", mode);
        project.call(&["file=k.cu", "line_info", "cubin", "compile_fatbins=k"]).ok();
        assert_eq!(runs_of(&project, "cicc").len(), runs, "{}", why(&project, "k.cu"));
        let nvdisasm = tools::toolkit("newest").join("bin/nvdisasm");
        let listing = tools::inspect(nvdisasm.to_str().unwrap(), &["-c", "-gi"], &output(&project));
        listings.push(listing);
    }
    assert!(listings[0].contains("one.h\", line 2 inlined at"), "{}", listings[0]);
    assert_eq!(listings[0], listings[1]);
}

#[test]
fn messages_come_once_with_their_true_lines() {
    // In the part that lacks its one caller, `helper` is never used.
    let source = "static __device__ int helper() { return 1; }\n\
                  __global__ void k0(int *p) { *p = helper(); }\n\n\
                  __global__ void k1(int *p) { *p = 2; }";
    let project = in_two_parts(source);
    project.call(&[&["warnings_into_errors"], &AS_PTX[..]].concat()).ok();
    assert_eq!(runs_of(&project, "cicc compute_80 part").len(), 2);
    assert_eq!(runs_of(&project, "cicc").len(), 2, "{}", why(&project, "k.cu"));

    project.edit("k.cu", "*p = 2;", "int unused, local = 0; *p = atomicAdd(&local, 1);");
    let warnings = project.call(&AS_PTX).ok().warnings();
    assert_eq!(warnings.matches("k.cu:4: warning #177-D").count(), 1, "{warnings}");
    assert_eq!(warnings.matches("atomic on local memory").count(), 1, "{warnings}");
    assert!(why(&project, "k.cu").contains("not split: the optimiser has messages"));

    project.edit("k.cu", "int unused,", "oops");
    let failed = project.call(&AS_PTX).fails_with(&["k.cu:4: error"]);
    assert_eq!(failed.stderr.matches("\"oops\" is undefined").count(), 1, "{failed:?}");
}

#[test]
fn a_group_has_its_own_mode_and_only_its_heavy_files_are_split() {
    // Each kernel has much code to optimise, though little is left of it.
    let lines =
        (0..500).map(|line| format!("if (n > 0 && n < 0) p[{line}] += p[N] * p[{line} + 1];\n"));
    let instances = (0..9).map(|n| format!("template __global__ void k<{n}>(int *, int);\n"));
    let lines: String = lines.collect();
    let heavy =
        format!("template <int N> __global__ void k(int *p, int n) {{\n{lines}{lines}{lines}}}\n");
    let mut project = Project::new(&[
        ("heavy.cu", &(heavy + &instances.collect::<String>())),
        ("k.cu", KERNELS),
        ("draft.cu", KERNELS),
        ("other.cu", KERNELS),
    ]);
    let split = ["group=split", "group.file=heavy.cu", "group.file=k.cu", "group.mode=split"];
    let draft = ["group=draft", "group.file=draft.cu", "group.mode=draft"];
    let calls = [&split[..], &draft, &["file=other.cu", "ptx", "compile_fatbins=k"]].concat();
    project.set("NVCC_BUILD_FINGERPRINT", "off").call(&calls).ok();
    // The names of the nine instances differ by a digit.
    assert_eq!(runs_of(&project, "cicc compute_80 part").len(), 9, "{}", why(&project, "heavy.cu"));
    assert!(why(&project, "k.cu").contains("it is not split: it is light"));
    assert!(!why(&project, "other.cu").contains("split"));
    let is_draft = |source| project.record(source)["command"].to_string().contains("-compile=max");
    assert!(is_draft("draft.cu") && !is_draft("other.cu"));

    project.write("heavy.cu", KERNELS);
    project.set("NVCC_BUILD_MODE", "exact").call(&calls).ok();
    assert_eq!(project.compiled(), ["heavy.cu", "k.cu", "draft.cu"]);
}

#[test]
fn what_cannot_be_split_is_compiled_whole_and_the_reason_is_given() {
    let mut project = in_two_parts(
        "__attribute__((used, global)) void missed() {}\n__global__ void k0() {}\n__global__ void k1() {}",
    );
    project.call(&AS_PTX).ok();
    assert!(why(&project, "k.cu").contains("the kernel _Z6missedv has a body in 2 of its parts"));
    assert!(!project.read(output(&project)).contains("another part"));

    project.write(
        "k.cu",
        "__global__ void k0(void **) {}\n__global__ void k1(void **p) { *p = (void *)k0; }",
    );
    project.call(&AS_PTX).ok();
    assert!(why(&project, "k.cu").contains("takes the address of a kernel"));

    let built = project.set("NVCC_BUILD_STEPS", "0").call(&AS_PTX).ok();
    assert!(
        built.warnings().contains("Split is not used, and the code is built exactly: steps are")
    );
    project.set("NVCC_BUILD_PARTS", "1").call(&AS_PTX).fails_with(&["PARTS=\"1\"", "from 2 to 64"]);
}

#[test]
fn a_cmake_project_is_split() {
    let project = in_two_parts("");
    let lines = "cmake_minimum_required(VERSION 3.18)\nproject(k LANGUAGES CUDA)\nadd_library(k STATIC k.cu)";
    project.write("native/CMakeLists.txt", lines);
    project.write("native/k.cu", KERNELS);
    let built = crate::cmake::call(&project, &["native", "compile=k"]).ok();
    assert_eq!(runs_of(&project, "cicc"), ["cicc compute_80 part 1", "cicc compute_80 part 2"]);
    assert_eq!(project.run_c(&built, PRINT_ANSWER), "42");
}
