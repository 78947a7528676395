//! NVIDIA's libraries, by name.

use super::{dynamic, needs};
use crate::support::{KERNEL, PRINT_ANSWER, Project, files_below, run, tools};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[test]
fn curand_is_found_without_its_unversioned_name() {
    let source = "#include <curand.h>\n\
                  extern \"C\" int answer() { int version = 0; curandGetVersion(&version); return version / 1000; }";
    let project = Project::new(&[("k.cu", source)]);
    for kind in ["shared=false", "shared"] {
        let build = project.build(&["file=k.cu", "link_lib=cuRAND", kind]).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "10");
    }
}

#[test]
fn the_driver_links_through_a_stub_that_no_program_can_load() {
    let source = "#include <cuda.h>\nint answer(void) { return cuInit(0); }";
    let mut project = Project::new(&[("k.c", source)]);
    // The first has a stub of its own, and the second has none.
    for (toolkit, is_shared) in [("12.9", false), ("12.9", true), ("13.0", false), ("13.0", true)] {
        project.set("CUDA_HOME", tools::toolkit(toolkit));
        let kind = format!("shared={is_shared}");
        let build = project.build(&["file=k.c", "link_lib=cuda", &kind]).ok();
        let program = project.link_c("cc", &build, PRINT_ANSWER);
        let user = if is_shared { project.out_dir.join("libk.so") } else { program };
        assert!(needs(&user, "libcuda.so.1"));
        assert!(dynamic(&user, "RUNPATH").is_empty());
        assert!(!build.directives("rustc-link-arg").concat().contains("stubs"));
        // `cargo run` puts the search folders on the loader's path.
        let files = files_below(&project.out_dir);
        assert!(!files.iter().any(|file| file.ends_with("libcuda.so")));
    }
}

#[test]
fn a_missing_library_is_named_with_its_package_before_anything_compiles() {
    let project = Project::new(&[("k.cu", "#error not reached")]);
    let fails = |name: &str, words| project.build(&["file=k.cu", name]).fails_with(words);
    fails("link_lib=nvjpeg", &["library nvjpeg", "cuda-toolkit[nvjpeg]==13.0.2", "tried"]);
    fails("link_lib=nvjpeg_static", &["only the shared nvJPEG", "link_lib(\"nvjpeg\")"]);
    fails("link_lib=cublass", &["library cublass", "check the name"]);
}

#[test]
fn a_library_installed_apart_is_found_and_the_runtime_is_still_the_toolkits() {
    let mut project = Project::new(&[
        ("k.cu", &format!("extern \"C\" int apart();{}", KERNEL.replace("42", "apart()"))),
        ("apart.c", "int apart(void) { return 7; }"),
        ("libs/libcudart_static.a", "not an archive"),
    ]);
    let compile = ["-shared", "-fPIC", "-Wl,-soname,libcudnn.so.9", "-o", "libs/libcudnn.so.9"];
    run(project.command("cc").arg("apart.c").args(compile)).ok();
    let folder = project.root.join("libs");
    let build = project.set("LIBRARY_PATH", folder).build(&["file=k.cu", "link_lib=cudnn"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "7");
}

#[test]
fn an_archive_is_followed_by_those_that_it_calls() {
    let empty = "!<arch>\n";
    let archives = ["libs/libcublas_static.a", "libs/libcublasLt_static.a"];
    let mut project =
        Project::new(&[("k.c", "int k;"), (archives[0], empty), (archives[1], empty)]);
    let folder = project.root.join("libs");
    project.set("CUDA_HOME", tools::toolkit("12.9")).set("LIBRARY_PATH", folder);
    let build = project.build(&["file=k.c", "link_lib=cublas_static"]).ok();
    assert_eq!(
        build.directives("rustc-link-lib")[..6].join(" "),
        "static=k static=cublas_static static=cublasLt_static static=culibos static=cudart_static dylib=stdc++"
    );
}

/// With `cp -as`, since a toolkit's root is the real path of the folder above nvcc's.
fn copy_toolkit(project: &mut Project, from: &Path, to: &str) -> PathBuf {
    let copy = project.outside(to);
    std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
    run(project.command("cp").arg("-as").arg(from).arg(&copy)).ok();
    project.set("CUDA_HOME", &copy);
    copy
}

#[test]
fn a_stub_that_the_build_makes_has_each_function_of_nvidias_own() {
    let mut project = Project::new(&[("k.c", "int k;")]);
    let target = tools::toolkit("12.9").join("targets/x86_64-linux");
    let toolkit = copy_toolkit(&mut project, &tools::toolkit("13.0"), "cuda");
    std::fs::remove_dir_all(toolkit.join("include")).unwrap();
    std::os::unix::fs::symlink(target.join("include"), toolkit.join("include")).unwrap();
    // A cross build does not look at this machine's own driver.
    let cross = "target=aarch64-unknown-linux-gnu";
    project.build(&["file=k.c", "link_lib=cuda", "cudart=none", cross]).ok();

    let functions = |stub: PathBuf| -> BTreeSet<String> {
        let listing = tools::inspect("readelf", &["-W", "--dyn-syms"], &stub);
        let names = listing.lines().filter_map(|line| line.split(' ').next_back());
        names.filter(|name| name.starts_with("cu")).map(str::to_owned).collect()
    };
    let ours = functions(project.out_dir.join("nvcc-build/k/stubs/libcuda-stub.so"));
    let nvidias = functions(target.join("lib/stubs/libcuda.so"));
    assert!(ours.contains("cuLaunchKernel_ptsz") && ours.contains("cuMemcpyHtoD_v2_ptds"));
    // These two have headers in other packages.
    let is_declared =
        |name: &&String| !name.starts_with("cudbg") && !name.starts_with("cuProfiler");
    let lacking: Vec<_> = nvidias.difference(&ours).filter(is_declared).collect();
    assert!(lacking.is_empty(), "{lacking:?}");
}

#[test]
fn a_wheel_beside_the_toolkit_gives_its_header_too() {
    let user =
        |name| format!("#include <nccl.h>\nextern \"C\" int {name}() {{ return NCCL + nccl(); }}");
    let mut project = Project::new(&[
        ("k.cu", &user("answer")),
        ("other.cpp", &user("other")),
        ("nccl.c", "int nccl(void) { return 2; }"),
    ]);
    let toolkit = copy_toolkit(&mut project, &tools::toolkit("13.0"), "my env/nvidia/cu13");
    let wheel = toolkit.with_file_name("nccl");
    let header = |value| format!("#define NCCL {value}\nextern \"C\" int nccl();");
    project.write(wheel.join("lib/libnccl.so.2"), "");
    let compile = ["nccl.c", "-shared", "-fPIC", "-Wl,-soname,libnccl.so.2", "-o"];
    run(project.command("cc").args(compile).arg(wheel.join("lib/libnccl.so.2"))).ok();
    for (value, answer) in [(40, "42"), (50, "52")] {
        project.write(wheel.join("include/nccl.h"), header(value));
        let build = project.build(&["file=k.cu", "file=other.cpp", "link_lib=nccl"]).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), answer);
        assert_ne!(project.record("k.cu")["engine"], "nvcc", "{}", project.record("k.cu"));
    }
}

#[test]
fn a_cmake_project_links_the_driver_with_a_toolkit_that_has_no_stub() {
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(k LANGUAGES CXX)\n\
                 find_package(CUDAToolkit REQUIRED)\nadd_library(k STATIC k.cpp)\n\
                 target_link_libraries(k CUDA::cuda_driver)";
    let source = "#include <cuda.h>\nextern \"C\" int answer() { return cuInit(0); }";
    let project = Project::new(&[("native/CMakeLists.txt", lists), ("native/k.cpp", source)]);
    let build = crate::cmake::call(&project, &["native", "compile=k"]).ok();
    let program = project.link_c("cc", &build, PRINT_ANSWER);
    assert!(needs(&program, "libcuda.so.1"));
    assert!(!build.directives("rustc-link-arg").concat().contains("stubs"), "{build:?}");
}
