//! Cargo drives CMake: what is built and linked, and what is noticed.

use super::{call, cmake_4, images, printed, script, with_project};
use crate::support::{KERNEL, PRINT_ANSWER, Project, Run, run, tools};
use std::path::Path;

/// What the fixture prints, in a program that rustc links with GNU ld as the directives say.
fn report(project: &Project, build: &Run) -> String {
    let program = "unsafe extern \"C\" { safe fn report(); } fn main() { report() }";
    run(&mut project.command(project.link_rust(build, "bfd", program))).ok().stdout
}

/// The fixture, and a header of its that lies outside the package.
fn layers() -> (Project, String) {
    let project = Project::in_folder("a package", &[]);
    let fixture = tools::repository().join("tests/fixtures/cmake/layers");
    run(project.command("cp").arg("-r").arg(fixture).arg("native")).ok();
    project.write(project.outside("include/answer.h"), "#define ANSWER 42\n");
    let folder = project.outside("include").display().to_string();
    (project, folder)
}

#[test]
fn make_and_cmake_3_link_a_whole_project_and_notice_each_change() {
    let (mut project, outside) = layers();
    let outside = format!("define=OUTSIDE={outside}");
    let greeting = r#"'a;b "c" $(d) ${e} \f '"#;
    let replaced = |ours: &str| {
        format!(
            "the CMake project asks for the architectures \"52\", and is built for {ours} (from CUDA_ARCHS) instead"
        )
    };
    let calls = ["native", &outside, &format!("define=GREETING={greeting}"), "compile=layers"];
    let build = call(&project, &calls).ok();
    assert_eq!(
        report(&project, &build),
        format!("answer=42 ping=111 plugin=7 runtime=13000 curand=10 greeting={greeting}\n")
    );
    assert_eq!(build.warnings().trim(), replaced("sm_80 compute_80"));
    assert_eq!(printed(&build, "archs: "), "sm_80 compute_80");
    assert!(project.read(project.out_dir.join("layers.info.rs")).contains("= (13, 0);"));

    let core = project.out_dir.join("nvcc-build/layers/lib/libcore.a");
    let written = || core.metadata().unwrap().modified().unwrap();
    let first = written();
    call(&project, &calls).ok();
    assert_eq!(written(), first);

    project.write(project.outside("include/answer.h"), "#define ANSWER 43\n");
    project.write("native/core/added.cpp", "int added_later() { return 1; }");
    let build = call(&project, &calls).ok();
    assert!(report(&project, &build).starts_with("answer=43 "));
    assert!(tools::inspect("nm", &[], &core).contains("added_later"));

    // CMake's cache would keep the greeting and the compiler.
    project.set("CUDA_HOME", tools::toolkit("12.9")).set("CUDA_ARCHS", "86-real");
    let build = call(&project, &["native", &outside, "compile=layers"]).ok();
    assert_eq!(
        report(&project, &build),
        "answer=43 ping=111 plugin=7 runtime=12090 curand=0 greeting=unset\n"
    );
    assert_eq!(images(printed(&build, "library: ")), "86 | -");
    assert_eq!(build.warnings().trim(), replaced("sm_86"));
}

#[test]
fn cargo_with_ninja_and_cmake_4_reruns_when_it_has_to_and_only_then() {
    let (mut project, outside) = layers();
    project.set("CMAKE", cmake_4()).set("CMAKE_GENERATOR", "Ninja");
    // No folder that CMake knows holds this header: only the depfile names it.
    project.write(project.outside("deep.h"), "#define ANSWER 42\n");
    project.write(project.outside("include/answer.h"), "#include \"../deep.h\"\n");
    let script = format!(
        r#"nvcc_build::CMake::new("native").define("OUTSIDE", {outside:?}).compile("layers");"#
    );
    project.package(".", "cmake-layers", "", &script);
    project.edit("Cargo.toml", "{ path", "{ features = [\"cmake\"], path");
    project.write("src/lib.rs", "unsafe extern \"C\" { pub safe fn report(); }");
    project.write("src/main.rs", "fn main() { cmake_layers::report() }");
    let program = Project::cargo_target_dir().join("debug/cmake-layers");
    let is_rebuilt =
        |project: &Project| run(&mut project.cargo(&["build"])).ok().stderr.contains("Compiling");
    let output = |project: &Project| run(&mut project.command(&program)).ok().stdout;

    assert!(is_rebuilt(&project));
    assert!(output(&project).starts_with("answer=42 ping=111 plugin=7 runtime=13000 curand=10 "));
    assert!(!is_rebuilt(&project));

    project.write(project.outside("deep.h"), "#define ANSWER 44\n");
    assert!(is_rebuilt(&project));
    assert!(output(&project).starts_with("answer=44 "));

    assert!(is_rebuilt(project.set("CUDA_ARCHS", "90")));
    assert_eq!(images(&program), "90 | -");
    assert!(!is_rebuilt(&project));
}

#[test]
fn a_shared_library_is_built_by_the_named_host_compiler_with_link_time_optimisation() {
    let lines = "add_library(k SHARED k.cu version.cpp)\nset_target_properties(k PROPERTIES \
                 CUDA_SEPARABLE_COMPILATION ON INTERPROCEDURAL_OPTIMIZATION ON)";
    let kernel = KERNEL.replace("return 42;", "extern int version(); return version() + __GNUC__;");
    let version = "extern \"C\" int version() { return 100 * __GNUC__; }";
    let mut project =
        with_project(lines, &[("native/k.cu", &kernel), ("native/version.cpp", version)]);
    project.set("CUDAHOSTCXX", "g++");
    let gcc = tools::other_gcc();
    let build = call(&project, &["native", &format!("ccbin=g++-{gcc}"), "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), format!("{gcc}{gcc}"));
    assert_eq!(images(printed(&build, "library: ")), "80 | -");
    assert_eq!(printed(&build, "archs: "), "sm_80 compute_80");
}

#[test]
fn a_project_at_the_root_links_the_driver_and_follows_a_changed_default() {
    let list = r#"
        cmake_minimum_required(VERSION 3.18)
        project(k LANGUAGES CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        set(ANSWER 1 CACHE STRING "")
        add_library(cuda src/k.cu)
        add_library(k src/answer.cpp)
        target_compile_definitions(k PRIVATE ANSWER=${ANSWER})
        target_link_libraries(k PRIVATE cuda CUDA::cuda_driver)"#;
    let answer = "extern \"C\" int answer() { return ANSWER; }";
    let files = [("CMakeLists.txt", list), ("src/k.cu", ""), ("src/answer.cpp", answer)];
    let mut project = Project::new(&files);
    project.set("CUDA_HOME", tools::toolkit("12.9"));
    let build = call(&project, &[".", "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "1");

    // Neither the stub nor the project's own `cuda` may be found in place of the driver.
    assert!(build.directives("rustc-link-lib").contains(&"dylib=cuda-stub"), "{build:?}");
    assert!(!build.directives("rustc-link-lib").contains(&"static=cuda"));
    assert!(build.directives("rustc-link-arg").is_empty(), "{build:?}");
    // Watching the root would watch the output too.
    let watched: Vec<_> = build.directives("rerun-if-changed").into_iter().map(Path::new).collect();
    assert!(watched.contains(&&*project.root.join("src")) && !watched.contains(&&*project.root));

    let kernel = project.out_dir.join("nvcc-build/k/cmake/build/CMakeFiles/cuda.dir/src/k.cu.o");
    let written = || kernel.metadata().unwrap().modified().unwrap();
    let first = written();
    project.edit("CMakeLists.txt", "ANSWER 1", "ANSWER 2");
    let build = call(&project, &[".", "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "2");
    assert_eq!(written(), first);
}

#[test]
fn what_a_killed_build_left_half_written_is_built_again() {
    let mut project = with_project("add_library(k k.cu)", &[("native/k.cu", KERNEL)]);
    // The forwarder, and perhaps a shell, stand between Make and the launcher.
    let body = r#"case "$*" in *k.cu.o*) if rm ../../../../../../kill-once; then
        make=$PPID
        for _ in forwarder shell; do
            grep -q make /proc/$make/comm || make=$(cut -d' ' -f4 /proc/$make/stat)
        done
        echo junk > CMakeFiles/k.dir/k.cu.o
        grep -q make /proc/$make/comm && kill -KILL $make
        exit 1
        fi; esac; exec "$@""#;
    project.write("kill-once", "");
    project.set("CMAKE_CUDA_COMPILER_LAUNCHER", project.program("launcher", body));
    call(&project, &["native", "compile=k"]).fails_with(&["did not build"]);
    let object = project.out_dir.join("nvcc-build/k/cmake/build/CMakeFiles/k.dir/k.cu.o");
    assert_eq!(project.read(object), "junk\n");
    let build = call(&project, &["native", "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
}

/// Four steps that each note how many are running.
fn with_slow_steps() -> Project {
    let lines = r#"
        add_library(k INTERFACE)
        foreach(n 1 2 3 4)
          add_custom_target(step${n} sh "${PROJECT_SOURCE_DIR}/step.sh" ${n}
                            WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/..")
          add_dependencies(k step${n})
        endforeach()"#;
    let step = "touch running.$1; sleep 1; ls running.* | wc -l >> counts; rm running.$1";
    with_project(lines, &[("native/step.sh", step)])
}

fn most_at_once(project: &Project) -> u32 {
    project.read("counts").lines().map(|count| count.parse().unwrap()).max().unwrap()
}

#[test]
fn ninja_keeps_to_cargos_number_of_jobs() {
    let mut project = with_slow_steps();
    call(project.set("NUM_JOBS", "1"), &["native", "generator=Ninja", "compile=k"]).ok();
    assert_eq!(most_at_once(&project), 1);
}

#[test]
fn without_a_forwarder_make_takes_its_slots_from_the_jobserver() {
    let mut project = with_slow_steps();
    project.set("NUM_JOBS", "4").set("CMAKE_BUILD_PARALLEL_LEVEL", "4").set("RUSTC", "missing");
    let script = script(&project, &[]);
    // An outer Make serves two slots, as cargo would.
    let program = Path::new(script.get_program()).display();
    let rule = "+CARGO_MAKEFLAGS=\"$$MAKEFLAGS\" env -u MAKEFLAGS -u MFLAGS";
    project.write("Makefile", format!("all:\n\t{rule} '{program}' native compile=k\n"));
    let variables = script.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let build = run(project.command("make").envs(variables).arg("-j2")).ok();
    assert!(build.warnings().contains("CMake runs nvcc itself"), "{build:?}");
    assert_eq!(most_at_once(&project), 2);
}
