//! `Group::vary`: one source, compiled for each combination of defines.

use crate::bindings::generated;
use crate::support::Project;

const SIZE: &str = r#"extern "C" int NVCC_BUILD_VARIANT(size)() { return N * sizeof(T); }"#;

fn outcomes(project: &Project) -> Vec<String> {
    let report = project.report();
    let files = report["files"].as_array().unwrap().iter();
    files.map(|file| format!("{} {}", file["variant"], file["outcome"]).replace('"', "")).collect()
}

#[test]
fn each_combination_is_compiled_bound_and_cached_by_itself() {
    let project = Project::new(&[("size.cpp", SIZE)]);
    let build = |numbers| {
        let group = ["group=g", "group.file=size.cpp", numbers, "group.vary=T=char;long long"];
        project.build(&[&["define=N=0", "bind_launchers"], &group[..]].concat()).ok()
    };
    build("group.vary=N=3");
    let built = build("group.vary=N=-1;3");
    assert_eq!(
        outcomes(&project),
        [
            "[N=-1,T=char] compiled",
            "[N=-1,T=long long] compiled",
            "[N=3,T=char] cached",
            "[N=3,T=long long] cached"
        ]
    );
    let main =
        "fn main() { unsafe { print!(\"{} {}\", size_minus_1_char(), size_3_long_long()) } }";
    let program = project.link_rust(&built, "lld", &(generated(&project) + main));
    assert_eq!(project.command(program).output().unwrap().stdout, b"-1 24");
}

#[test]
fn variants_of_a_kernel_link_together_with_rdc() {
    // The name is so long that the values do not fit into those of the objects.
    let name = format!("{}.cu", "k".repeat(70));
    let source = r#"namespace { __global__ void fill(int *out) { *out = N; } }
        extern "C" int NVCC_BUILD_VARIANT(launch)(int *out) { fill<<<1, 1>>>(out); return N; }"#;
    let project = Project::new(&[(&name, source)]);
    let file = format!("group.file={name}");
    let built = project.build(&["rdc", "group=g", &file, "group.vary=N=1;2"]).ok();
    assert_eq!(project.record(&name)["engine"], "steps");
    let program = r#"#include <stdio.h>
        int launch_1(int *), launch_2(int *);
        int main(void) { printf("%d%d", launch_1(0), launch_2(0)); }"#;
    assert_eq!(project.run_c(&built, program), "12");
}

#[test]
fn each_variant_is_a_module_of_its_own() {
    let source = r#"extern "C" __global__ void fill(VALUE value) {}"#;
    let project = Project::new(&[("fill.cu", source)]);
    let calls = [
        "group=g",
        "group.file=fill.cu",
        "group.vary=VALUE=char;double",
        "ptx",
        "compile_fatbins=k",
    ];
    let built = project.call(&calls).ok();
    let main = r#"fn main() {
        let sizes = [fill_char::KERNELS, fill_double::KERNELS].map(|it| it[0].parameters[0].size);
        print!("{sizes:?} {}", fill_char::PTX == fill_double::PTX);
    }"#;
    let program = project.link_rust(&built, "lld", &(generated(&project) + main));
    assert_eq!(project.command(program).output().unwrap().stdout, b"[1, 8] false");
}

#[test]
fn errors_name_the_variants() {
    let project =
        Project::new(&[("k.c", "_Static_assert(N < 3, \"\"); int answer(void) { return N; }")]);
    let build = |vary: &[&str]| project.build(&[&["group=g", "group.file=k.c"], vary].concat());
    build(&["group.vary=N=1;2"]).fails_with(&["k.c [N=1] and k.c [N=2] both define answer"]);
    build(&["group.vary=N=1;3"]).fails_with(&["could not compile k.c [N=3]"]);
    build(&["group.vary=N=1;1"]).fails_with(&["over \"1\" twice"]);
    build(&["group.vary=N="]).fails_with(&["over no values"]);
    build(&["group.vary=-DN=1"]).fails_with(&["not the name of a macro"]);
    let many: Vec<_> = (0..70).map(|number| format!("group.vary=M{number}=0;1")).collect();
    build(&many.iter().map(String::as_str).collect::<Vec<_>>())
        .fails_with(&["more than 1024 variants"]);
}
