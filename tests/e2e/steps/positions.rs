//! A comment moves lines and columns, and some host code can tell.

use crate::support::{Project, tools};

const NAMES: &str = r#"
template <class T> const char *name(T) { return __PRETTY_FUNCTION__; }
struct { int field; } unnamed;
__global__ void kernel() {}
extern "C" const char *of_struct() { return name(unnamed); }
extern "C" const char *of_lambda() { void (*unused)(int *) = 0; (void)unused; return name([] {}); }
extern "C" int offloaded(int x) {
#pragma omp target map(x)
    x++;
    return x;
}
"#;

const PRINT_NAMES: &str = r#"
#include <stdio.h>
const char *of_struct(void), *of_lambda(void);
int main(void) { printf("%s %s", of_struct(), of_lambda()); }
"#;

#[test]
fn clang_names_types_by_the_lines_and_columns_that_nvcc_gives_them() {
    let project = Project::new(&[("k.cu", NAMES)]);
    let calls = ["file=k.cu", "ccbin=clang++"];
    project.build(&calls).ok();
    project.write("k.cu", format!("// a comment{NAMES}").replace("comment", "comment\n"));
    let names = project.run_c(&project.build(&calls).ok(), PRINT_NAMES);
    assert_eq!(project.record("k.cu")["engine"], "steps");
    assert!(names.contains("struct at k.cu:4:") && names.contains("lambda at k.cu:7:"), "{names}");

    let plain = project.build(&[&calls[..], &["steps=false"]].concat()).ok();
    assert_eq!(names, project.run_c(&plain, PRINT_NAMES));
}

/// A gcc that can offload keeps such a region as intermediate code, with its lines.
#[test]
fn openmp_regions_get_their_new_lines() {
    let mut project = Project::new(&[("k.cu", NAMES)]);
    let calls = ["file=k.cu", "host_flag=-fopenmp", "compile_objects=k"];
    project.call(&calls).ok();
    project.write("k.cu", format!("\n\n{NAMES}"));
    project.call(&calls).ok();
    assert!(project.steps_run().contains(&"host compile".to_owned()));
    let object = |project: &Project| {
        let path = project.record("k.cu")["output"].as_str().unwrap().to_owned();
        tools::inspect("objdump", &["-s"], path.as_ref())
    };
    let after_the_edit = object(&project);
    project.clean();
    project.set("NVCC_BUILD_CACHE", "off").call(&calls).ok();
    assert!(after_the_edit == object(&project));
}
