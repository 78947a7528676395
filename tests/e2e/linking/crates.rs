//! Crates that depend on each other, built by cargo and run without it.

use crate::support::{Project, Run, USES_HOST_LIBRARIES, run, tools};

const BUILD: &str = "nvcc_build::Build::new().file(\"k.cu\")";

/// A kernel, and a host function of this name that returns `value`.
fn source(name: &str, value: &str) -> String {
    format!(
        "static __global__ void kernel() {{}}\n\
         extern \"C\" void launch_{name}() {{ kernel<<<1, 1>>>(); }}\n\
         extern \"C\" int {name}() {{ return {value}; }}"
    )
}

/// The program `name`, which prints its `top()` and the `base()` of its dependency `NAME_base`.
fn two_crates(name: &str, base_script: &str, top_script: &str) -> Project {
    let declare = |name| format!("unsafe extern \"C\" {{ pub safe fn {name}() -> i32; }}");
    let main = format!("fn main() {{ print!(\"{{}} {{}}\", {name}_base::base(), top()) }}");
    let project = Project::new(&[
        ("base/k.cu", &source("base", "1")),
        ("base/src/lib.rs", &declare("base")),
        ("k.cu", &source("top", "2")),
        ("src/main.rs", &(declare("top") + &main)),
    ]);
    project.package("base", &format!("{name}_base"), &format!("links = \"{name}\""), base_script);
    let dependency = format!("[workspace]\n[dependencies]\n{name}_base = {{ path = \"base\" }}");
    project.package(".", name, &dependency, top_script);
    project
}

/// Links the program with GNU ld or lld.
fn link(project: &Project, name: &str, linker: &str) -> Run {
    let choice = format!("-Clink-arg=-fuse-ld={linker}");
    run(&mut project.cargo(&["rustc", "--quiet", "--bin", name, "--", &choice]))
}

fn output_of(project: &Project, name: &str) -> Run {
    run(&mut project.command(Project::cargo_target_dir().join("debug").join(name)))
}

#[test]
fn two_crates_share_a_header_and_the_names_of_their_files_and_libraries() {
    let project = two_crates(
        "twins",
        &format!("{BUILD}.export_include(\"include\").rdc(true).compile(\"k\");"),
        &format!("{BUILD}.rdc(true).compile(\"k\");"),
    );
    project.write("base/include/base.cuh", "#define FROM_BASE 2");
    project.write("k.cu", format!("#include <base.cuh>\n{}", source("top", "FROM_BASE")));
    for linker in ["bfd", "lld"] {
        link(&project, "twins", linker).ok();
        assert_eq!(output_of(&project, "twins").ok().stdout, "1 2");
    }
    project.edit("base/include/base.cuh", "2", "3");
    link(&project, "twins", "lld").ok();
    assert_eq!(output_of(&project, "twins").ok().stdout, "1 3");
}

#[test]
fn a_dependent_finds_a_shared_library_after_one_line_in_its_script() {
    let shared = format!("{BUILD}.shared(true).cudart(nvcc_build::Cudart::Shared).compile(\"k\");");
    let project = two_crates("heir", &shared, "");
    project.write("src/main.rs", "fn main() { print!(\"{}\", heir_base::base()) }");
    link(&project, "heir", "lld").ok();
    assert!(output_of(&project, "heir").stderr.contains("libk.so: cannot open"));

    project.write("build.rs", "fn main() { nvcc_build::inherit_rpaths(); }");
    for linker in ["bfd", "lld"] {
        link(&project, "heir", linker).ok();
        assert_eq!(output_of(&project, "heir").ok().stdout, "1");
    }

    // The package's own tests need no line.
    project.write("base/tests/own.rs", "#[test] fn one() { assert_eq!(heir_base::base(), 1) }");
    let test = ["test", "-p", "heir_base", "--test", "own", "--no-run"];
    let printed = run(&mut project.cargo(&test)).ok().stderr;
    let path = printed.trim_end().rsplit_once('(').unwrap().1.trim_end_matches(')');
    assert!(run(&mut project.command(path)).ok().stdout.contains("1 passed"));
}

#[test]
fn a_dependent_runs_with_the_newer_cpp_runtime_of_its_dependency() {
    let conda = tools::toolkit("12.9").join("bin/x86_64-conda-linux-gnu-g++");
    let start = "nvcc_build::Build::new().file(\"k.cpp\")";
    let project = two_crates(
        "newer",
        &format!("{start}.ccbin({conda:?}).compile(\"a\");"),
        &format!("{start}.compile(\"b\");"),
    );
    for (path, name) in [("base/k.cpp", "base"), ("k.cpp", "top")] {
        project.write(path, USES_HOST_LIBRARIES.replace("answer", name));
    }
    for linker in ["bfd", "lld"] {
        link(&project, "newer", linker).ok();
        assert_eq!(output_of(&project, "newer").ok().stdout, "printed printed 1 1");
    }
}

#[test]
fn toolkits_of_different_majors_do_not_meet_silently() {
    let older = tools::toolkit("12.9");
    let project = two_crates(
        "majors",
        &format!(
            "unsafe {{ std::env::set_var(\"CUDA_HOME\", {older:?}) }}; {BUILD}.compile(\"a\");"
        ),
        &format!("{BUILD}.compile(\"b\");"),
    );
    for linker in ["bfd", "lld"] {
        let Run { code, stderr, .. } = link(&project, "majors", linker);
        assert!(code != Some(0) && stderr.contains("different_major_versions_of_CUDA"), "{stderr}");
    }
}

#[test]
fn whole_archive_keeps_an_object_that_nothing_refers_to() {
    let registers = "#include <stdio.h>\nstatic int printed = (printf(\"kept\"), fflush(stdout));";
    let project = Project::new(&[("k.cu", registers), ("src/main.rs", "fn main() {}")]);
    for (whole, expected) in [(false, ""), (true, "kept")] {
        let script = format!("{BUILD}.whole_archive({whole}).compile(\"k\");");
        project.package(".", "whole", "[workspace]", &script);
        link(&project, "whole", "lld").ok();
        assert_eq!(output_of(&project, "whole").ok().stdout, expected);
    }
}
