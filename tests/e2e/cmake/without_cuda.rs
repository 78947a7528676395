//! Cargo drives CMake: one script builds a project with CUDA and without it.

use super::{call, printed, with_cpu_project};
use crate::support::{KERNEL, PRINT_ANSWER, tools};

#[test]
fn one_script_builds_for_the_cpu_with_no_toolkit_and_for_the_gpu_with_one() {
    let lines = r#"
        option(WITH_CUDA "" ON)
        if(WITH_CUDA)
          enable_language(CUDA)
          add_library(k k.cu)
        else()
          find_package(CUDAToolkit QUIET)
          if(CUDAToolkit_FOUND)
            message(FATAL_ERROR "it found a toolkit")
          endif()
          add_library(k k.cpp)
        endif()"#;
    let cpp = "#include <string>\nextern \"C\" int answer() { return std::stoi(\"7\"); }";
    let cuda = KERNEL.replace("return 42;", "return sizeof(TEXT) + FROM_VARIABLE;");
    let mut project = with_cpu_project(lines, &[("native/k.cpp", cpp), ("native/k.cu", &cuda)]);
    project.set("CUDAFLAGS", "-DFROM_VARIABLE=38");
    let calls = |choice| {
        ["native", "cuda_option=WITH_CUDA", "cudaflag=-DTEXT=\"a b\"", choice, "ask", "compile=k"]
    };

    let build = call(&project, &calls("cuda=true")).ok();
    assert_eq!(printed(&build, "asked: "), "Some(13) [sm_80 compute_80]");
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");

    // CMake would find this one by itself.
    project.set("CUDAToolkit_ROOT", tools::toolkit("12.9")).set("CUDA_HOME", "/no/cuda");
    let build = call(&project, &calls("cuda=false")).ok();
    assert_eq!(printed(&build, "asked: "), "None []");
    assert_eq!(project.run_rust(&build), "7");
    assert_eq!(build.warnings(), "");
    assert!(build.directives("rustc-cfg").is_empty(), "{build:?}");
    assert!(build.directives("rustc-link-lib").iter().all(|it| !it.contains("cuda")), "{build:?}");
    assert!(project.read(project.out_dir.join("k.info.rs")).contains("= (0, 0);"));

    project.unset("CUDAToolkit_ROOT").unset("CUDA_HOME").hide_system_cuda();
    let build = call(&project, &calls("optional")).ok();
    assert!(build.warnings().contains("building without CUDA"), "{build:?}");
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "7");

    // With no word of the project's option, nothing is known to build without a toolkit.
    let build = call(&project, &["native", "optional", "compile=k"]).ok();
    assert!(build.directives("rustc-link-lib").is_empty(), "{build:?}");
    let build = call(project.set("DOCS_RS", "1"), &calls("cuda=false")).ok();
    assert!(build.directives("rustc-link-lib").is_empty(), "{build:?}");
    call(project.unset("DOCS_RS"), &["native", "cuda=false", "compile=k"])
        .fails_with(&["could not configure", "this build is without CUDA"]);
}
