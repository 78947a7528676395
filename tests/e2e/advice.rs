//! Each command that a message suggests is run as it is printed, and has to mend the fault.

use crate::cmake::{self, module::choose};
use crate::compatibility::products::cli;
use crate::compatibility::toolkit::add_fetched_toolkit;
use crate::fetch::allow_downloads;
use crate::support::{PRINT_ANSWER, Project, Run, files_below, run, tools};

/// The first text between backticks in a line of help that has this word.
#[track_caller]
fn suggested(refusal: &Run, word: &str) -> String {
    let help = refusal.stderr.lines().filter_map(|line| line.split_once("help: "));
    let mut commands = help.flat_map(|(_, text)| text.split('`').skip(1).step_by(2));
    let command = commands.find(|command| command.contains(word));
    command.unwrap_or_else(|| panic!("no command with {word} in {refusal:?}")).to_owned()
}

#[track_caller]
fn follow(project: &Project, refusal: &Run, word: &str) -> Run {
    run(project.command("sh").arg("-c").arg(suggested(refusal, word))).ok()
}

#[test]
fn libraries_are_added_one_by_one_and_the_fetched_toolkit_stays_as_it_is() {
    let source = "#include <cublas_v2.h>\n#include <nvtx3/nvToolsExt.h>\n\
                  extern \"C\" int answer() {\n\
                  int major = 0; nvtxMarkA(\"\"); cublasGetProperty(MAJOR_VERSION, &major); return major; }";
    let mut project =
        Project::new(&[("k.cu", source), ("k.h", "#include <nvml.h>"), ("k.c", "int k;")]);
    let toolkit = add_fetched_toolkit(&mut project);
    let before = files_below(&toolkit);
    allow_downloads(project.unset("CUDA_HOME").hide_system_cuda());

    let calls = ["file=k.cu", "link_lib=cublas"];
    let no_header = project.build(&calls[..1]).fails_with(&["cublas_v2.h is a header of cuBLAS"]);
    follow(&project, &no_header, "install");
    let no_header = project.build(&calls).fails_with(&["is a header of NVTX"]);
    follow(&project, &no_header, "install");
    assert_eq!(project.run_c(&project.build(&calls).ok(), PRINT_ANSWER), "13");

    let calls = ["file=k.c", "header=k.h", "allow=nvmlInit_v2", "link_lib=nvidia-ml"];
    follow(&project, &project.build(&calls[..3]).fails_with(&["header of NVML"]), "install");
    let program = "int nvmlInit_v2(void); int main(void) { return nvmlInit_v2(); }";
    project.link_c("cc", &project.build(&calls).ok(), program);
    assert!(files_below(&toolkit) == before, "the toolkit's folder was changed");

    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(k LANGUAGES CXX)\n\
                 find_package(CUDAToolkit REQUIRED)\nadd_library(k STATIC k.cpp)\n\
                 target_link_libraries(k CUDA::cublas)";
    project.write("native/CMakeLists.txt", lists);
    project.write("native/k.cpp", source);
    let build = cmake::call(&project, &["native", "compile=k"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "13");

    cli(&project, "cache clean --toolkits").ok();
    assert!(!project.cache().join("libraries/13.0").exists());
}

#[test]
fn a_cross_build_gets_the_runtime_of_its_target() {
    let source = "#include <cuda_runtime_api.h>\n\
                  int answer(void) { int version = 0; cudaRuntimeGetVersion(&version); return version; }";
    let mut project = Project::new(&[("k.c", source), ("k.cu", "__global__ void kernel() {}")]);
    allow_downloads(&mut project);
    let calls = ["file=k.c", "file=k.cu", "rdc", "target=aarch64-unknown-linux-gnu"];
    follow(&project, &project.build(&calls).fails_with(&["was not found"]), "install");
    let program =
        project.link_c("aarch64-linux-gnu-gcc", &project.build(&calls).ok(), PRINT_ANSWER);
    let mut qemu = project.command("qemu-aarch64");
    assert_eq!(run(qemu.args(["-L", "/usr/aarch64-linux-gnu"]).arg(program)).ok().stdout, "13000");
}

#[test]
fn a_conda_environment_gets_the_package_of_its_own_release() {
    let mut project = Project::new(&[("k.c", "#include <nvtx3/nvToolsExt.h>")]);
    let (original, copy) = (tools::toolkit("12.9"), project.outside("my env"));
    for folder in ["bin", "targets", "conda-meta"] {
        std::fs::create_dir_all(copy.join(folder)).unwrap();
    }
    project.write(copy.join("conda-meta/history"), "");
    for part in ["bin/nvcc", "bin/nvcc.profile", "targets/x86_64-linux"] {
        run(project.command("cp").arg("-as").arg(original.join(part)).arg(copy.join(part))).ok();
    }
    allow_downloads(project.set("CUDA_HOME", &copy).set("MAMBA_ALWAYS_YES", "true"));
    let refusal = project.build(&["file=k.c"]).fails_with(&["cuda-version=12.9"]);
    follow(&project, &refusal, "install");
    project.build(&["file=k.c"]).ok();
}

#[test]
fn a_header_of_the_users_own_gets_no_advice_and_curands_does() {
    let mut project =
        Project::new(&[("a.c", "#include <cublast.h>"), ("b.c", "#include <curand_kernel.h>")]);
    project.set("CUDA_HOME", tools::toolkit("newest"));
    assert!(!project.build(&["file=a.c"]).fails_with(&["cublast.h"]).stderr.contains("help"));
    project.build(&["file=b.c"]).fails_with(&["header of cuRAND", "cuda-toolkit[curand]==13.5.0"]);
}

#[test]
fn the_cmake_modules_command_installs_a_toolkit_that_it_finds() {
    let mut project = Project::new(&[]);
    allow_downloads(project.unset("CUDA_HOME").hide_system_cuda());
    let (venv, cmake) = (project.outside("venv"), "/usr/bin/cmake".as_ref());
    // An environment's own pip takes seconds to set up, so this one borrows the system's.
    let options = ["-m", "venv", "--without-pip", "--system-site-packages"];
    run(project.command("python3").args(options).arg(&venv)).ok();
    project.program("venv/bin/pip", "exec \"$VIRTUAL_ENV/bin/python\" -m pip \"$@\"");
    project.set("PATH", format!("{}/bin:/usr/bin", venv.display())).set("VIRTUAL_ENV", &venv);
    follow(&project, &choose(&project, cmake, &[]).fails_with(&["no CUDA toolkit"]), "pip");
    assert!(choose(&project, cmake, &[]).ok().stdout.contains("venv/lib"));
}

/// These would change the machine or take a gigabyte, so the installers only plan them.
#[test]
fn the_systems_installers_know_the_packages() {
    let mut project = Project::new(&[("k.h", "int k(void);"), ("k.c", "int k;")]);
    allow_downloads(project.hide_system_cuda());
    let calls = ["file=k.c", "header=k.h"];
    let no_libclang = project.set("LIBCLANG_PATH", "/nowhere").build(&calls);
    let command = suggested(&no_libclang, "apt") + " --simulate";
    run(project.command("sh").args(["-c", &command])).ok();

    let no_toolkit = project.unset("CUDA_HOME").build(&calls);
    project.write(project.outside("env/conda-meta/history"), "");
    let conda = "conda() { micromamba \"$@\" --dry-run; }";
    let script = format!("{conda}; {}", suggested(&no_toolkit, "conda"));
    let mut shell = project.command("sh");
    let plan = run(shell.args(["-c", &script]).env("CONDA_PREFIX", project.outside("env"))).ok();
    assert!(plan.stdout.contains("cuda-nvcc-tools"), "{plan:?}");
}

/// The download itself has its tests, so here the toolkit arrives between the advice and the command.
#[test]
fn the_suggested_fetch_is_that_of_the_wanted_version() {
    let mut project = Project::new(&[]);
    project.hide_system_cuda().unset("CUDA_HOME").set("CARGO_NET_OFFLINE", "true");
    project.set("NVCC_BUILD_FETCH", "13.0");
    let refusals = [project.call(&["toolkit"]), cli(&project, "archs")];
    add_fetched_toolkit(project.unset("NVCC_BUILD_FETCH"));
    for refusal in refusals {
        let command = suggested(&refusal, "fetch");
        let words = command.strip_prefix("cargo nvcc ").unwrap();
        assert!(cli(&project, words).ok().stdout.contains("toolkits/13.0.2"));
    }
}

/// clap reads the words in order, so it refuses a wrong one before it reaches `--help`.
#[test]
fn each_example_in_the_help_of_the_cli_is_understood() {
    let project = Project::new(&[]);
    for command in
        ["", "doctor", "inspect", "archs", "explain", "compile-commands", "fetch", "cache"]
    {
        let help = cli(&project, &format!("{command} --help")).ok().stdout;
        for example in help.split_once("Examples:").unwrap().1.split("cargo nvcc ").skip(1) {
            let words = example.split(['\n', ')']).next().unwrap().split("  ").next().unwrap();
            cli(&project, &format!("{words} --help")).ok();
        }
    }
    assert_eq!(cli(&project, "explain --kernel --help").code, Some(2));
}

#[test]
fn each_suggested_spelling_of_an_architecture_is_accepted() {
    let mut project = Project::new(&[]);
    for wrong in
        ["-gencode arch=compute_80", "-code=sm_80", "8,6", "860", "12", "101", "80a", "90f"]
    {
        let refusal =
            project.set("CUDA_ARCHS", wrong).call(&["archs"]).fails_with(&["help: write "]);
        let (_, spellings) = refusal.stderr.trim().split_once("help: write ").unwrap();
        for spelling in spellings.split(" for ").next().unwrap().split(" or ") {
            project.set("CUDA_ARCHS", spelling).call(&["archs"]).ok();
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn nvidia_smi_tells_an_architecture_and_the_driver_starts() {
    let source = "#include <cuda.h>\nint answer(void) { return cuInit(0); }";
    let mut project = Project::new(&[("k.c", source)]);
    project.unset("CUDA_VISIBLE_DEVICES");
    let refusal = project.set("CUDA_ARCHS", "rtx4090").call(&["archs"]);
    let told = follow(&project, &refusal, "nvidia-smi").stdout;
    project.set("CUDA_ARCHS", told.lines().last().unwrap());
    let build = project.build(&["file=k.c", "link_lib=cuda"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "0");
}
