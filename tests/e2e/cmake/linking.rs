//! Cargo drives CMake: the host compiler's libraries and arguments, and the device link.

use super::{call, cmake_4, printed, with_project};
use crate::support::{USES_HOST_LIBRARIES, tools};

#[test]
fn condas_runtime_openmp_lto_and_the_tools_arguments_reach_the_program() {
    let lines = r#"
        enable_language(C)
        add_library(k k.cu k.cpp k.c)
        target_compile_options(k PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fopenmp,-flto>)"#;
    let cuda = USES_HOST_LIBRARIES.replace("return threads;", "return threads + X + from_cpp();");
    let cuda = format!("int from_cpp();{cuda}");
    let cpp = "extern \"C\" int from_c(); int from_cpp() { return 10 * X + from_c(); }";
    let c = "int from_c(void) { return Y; }";
    let mut project =
        with_project(lines, &[("native/k.cu", &cuda), ("native/k.cpp", cpp), ("native/k.c", c)]);
    project.out_dir = project.outside("a folder");
    let conda = tools::toolkit("12.9").join("bin/x86_64-conda-linux-gnu-c++");
    let log = project.outside("log");
    let archiver = project.program("multi", &format!("echo \"$@\" >> {log:?}; exec \"$@\""));
    project.activate_conda().set("CXX", format!("{} -DX='(5 + 5)'", conda.display()));
    project.set("CC", "gcc -DY=1000").set("CXXFLAGS", "-flto=auto");
    project.set("AR", format!("{} ar", archiver.display())).set("ARFLAGS", "--target=elf64-x86-64");

    let build = call(&project, &["native", "compile=k"]).ok();
    assert_eq!(project.run_rust(&build), "printed 1113");
    assert!(build.warnings().contains("-flto is turned off"));
    assert!(project.read(log).contains("ar --target=elf64-x86-64 qc libk.a"));
    call(project.set("AR", "/nope"), &["native", "compile=k"]).fails_with(&["AR=\"/nope\""]);
}

#[test]
fn an_optimised_static_library_keeps_its_ptx_and_its_options_for_the_device_link() {
    let lines = r#"
        cmake_policy(SET CMP0069 NEW)
        add_library(k k.cu k.cpp)
        set_target_properties(k PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_compile_options(k PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-Xfatbin -compress-all>")"#;
    let cuda = "__global__ void kernel() {}\nint from_cuda() { return 42; }";
    let cpp = "int from_cuda(); extern \"C\" int answer() { return from_cuda(); }";
    let mut project = with_project(lines, &[("native/k.cu", cuda), ("native/k.cpp", cpp)]);
    project.set("CMAKE", cmake_4());
    let build =
        call(&project, &["native", "define=CMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "compile=k"])
            .ok();
    assert_eq!(project.run_rust(&build), "42");
    assert_eq!(printed(&build, "archs: "), "sm_80 compute_80");
    let program = project.outside("main");
    assert!(tools::cuobjdump(&["-all", "-lptx"], &program).contains("sm_80.ptx"));
    assert!(tools::cuobjdump(&[], &program).contains("compressed"));
}
