//! Cargo drives CMake: whose choice of architectures counts, and what is reported of it.

use super::{call, images, printed, with_project};
use crate::support::{KERNEL, PRINT_ANSWER};

#[test]
fn a_target_gets_our_architectures_unless_it_has_its_own() {
    let lines = r#"
        set(CMAKE_CUDA_ARCHITECTURES 52)
        add_compile_definitions(CUDA_ARCH=520)
        foreach(name inherited off own flags)
          add_library(${name} k.cu)
        endforeach()
        set_target_properties(off flags PROPERTIES CUDA_ARCHITECTURES OFF)
        set_target_properties(own PROPERTIES CUDA_ARCHITECTURES 90a-real)
        target_compile_options(flags PRIVATE -gencode=arch=compute_75,code=sm_75)
        add_library(k INTERFACE)
        target_link_libraries(k INTERFACE inherited off own flags)"#;
    let mut project = with_project(lines, &[("native/k.cu", KERNEL)]);
    project.unset("CUDA_ARCHS");
    let build = call(&project, &["native", "default_archs=100f", "compile=k"]).ok();
    let of = |name| images(project.out_dir.join(format!("nvcc-build/k/lib/lib{name}.a")));
    assert_eq!(
        ["inherited", "off", "own", "flags"].map(of),
        ["100f | -", "100f | -", "90a | -", "75 | -"]
    );
    assert_eq!(printed(&build, "archs: "), "sm_75 sm_90a sm_100f");
    let warnings = build.warnings();
    assert!(
        warnings.contains("\"52\", and is built for sm_100f (from default_archs)"),
        "{build:?}"
    );
    assert!(warnings.contains("still compiles with -DCUDA_ARCH=520"), "{build:?}");
    assert_eq!(warnings.lines().count(), 2, "{build:?}");
}

#[test]
fn a_project_on_the_old_find_cuda_gets_our_architectures_and_its_headers_are_watched() {
    let lines = r#"
        find_package(CUDA REQUIRED)
        cuda_select_nvcc_arch_flags(chosen 7.0)
        list(APPEND CUDA_NVCC_FLAGS ${chosen} "-DOWN=2 -arch=sm_52")
        cuda_add_library(hopper hopper.cu OPTIONS -gencode arch=compute_90a,code=sm_90a)
        set(CUDA_SEPARABLE_COMPILATION ON)
        cuda_add_library(k k.cu)
        target_link_libraries(k hopper)"#;
    let kernel = KERNEL.replace("return 42;", "return OUTSIDE + OWN + OF_SCRIPT;");
    let kernel = format!("#include \"../outside.h\"\n{kernel}");
    let files = [
        ("native/k.cu", &*kernel),
        ("native/hopper.cu", "__global__ void hopper() {}"),
        ("outside.h", "#define OUTSIDE 30"),
    ];
    let project = with_project(lines, &files);
    project.edit("native/CMakeLists.txt", "CXX CUDA", "CXX");
    let build = call(&project, &["native", "cudaflag=-DOF_SCRIPT=10", "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    let of = |name| images(project.out_dir.join(format!("nvcc-build/k/lib/lib{name}.a")));
    assert_eq!(["k", "hopper"].map(of), ["80 | 80", "90a | -"]);
    assert_eq!(printed(&build, "archs: "), "sm_80 sm_90a compute_80");
    assert!(build.directives("rustc-cfg").contains(&"cuda_arch=\"90a\""), "{build:?}");
    let theirs = "\"-gencode arch=compute_70,code=sm_70 -arch=sm_52\", and is built for sm_80";
    assert!(build.warnings().contains(theirs), "{build:?}");
    assert!(build.directives("rerun-if-changed").iter().any(|path| path.ends_with("/outside.h")));
    let report = project.report();
    let engines = report["files"].as_array().unwrap().iter().map(|file| &file["engine"]);
    assert_eq!(Vec::from_iter(engines), ["steps"; 2], "{report}");
}
