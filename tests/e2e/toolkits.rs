//! Finding a toolkit and a host compiler for it.

mod nix;
mod packages;

use crate::support::{KERNEL, PRINT_ANSWER, Project, tools};
use std::os::unix::fs::symlink;
use std::path::Path;

fn found(project: &Project) -> String {
    let stdout = project.call(&["toolkit"]).ok().stdout;
    stdout.split_once("toolkit: ").unwrap().1.trim().to_owned()
}

fn link(original: &Path, link: &Path) {
    std::fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(original, link).unwrap();
}

#[test]
fn each_toolkit_builds_a_program_that_runs() {
    for name in tools::TOOLKITS {
        let mut project = Project::new(&[("k.cu", KERNEL)]);
        let build = project.set("CUDA_HOME", tools::toolkit(name)).build(&["file=k.cu"]).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "42", "{name}");
        assert_eq!(build.warnings(), "", "{name}");
    }
}

#[test]
fn each_place_beats_the_next_and_is_watched_only_if_it_was_reached() {
    let mut project = Project::new(&[]);
    project.hide_system_cuda();
    let venv = project.outside("venv");
    link(
        &tools::installed("cuda-newest/nvidia"),
        &venv.join("lib/python3.12/site-packages/nvidia"),
    );
    link(&tools::installed("cuda-13.0"), &project.cache().join("toolkits/13.0.2"));
    project
        .set("CUDACXX", tools::toolkit("12.0").join("bin/nvcc"))
        .set("CUDA_HOME", tools::toolkit("12.9"))
        .set("PATH", tools::toolkit("13.0").join("bin"))
        .set("CONDA_PREFIX", tools::toolkit("12.0"))
        .set("VIRTUAL_ENV", venv);
    assert!(found(&project).starts_with("12.0"));
    assert!(found(project.unset("CUDACXX")).starts_with("12.9"));
    assert!(found(project.unset("CUDA_HOME")).starts_with("13.0"));

    let asked = project.call(&["toolkit"]).ok();
    let watched = asked.directives("rerun-if-env-changed");
    assert!(watched.contains(&"CUDA_HOME") && watched.contains(&"CUDAToolkit_ROOT"));
    assert!(!watched.contains(&"PATH") && !watched.contains(&"CONDA_PREFIX"));
    assert!(asked.directives("rerun-if-changed").iter().any(|path| path.ends_with("bin/nvcc")));

    assert!(found(project.set("PATH", "/nowhere")).starts_with("12.0"));
    assert!(found(project.unset("CONDA_PREFIX")).contains("cuda-newest"));
    assert!(found(project.unset("VIRTUAL_ENV")).starts_with("13.0"));
}

#[test]
fn with_none_the_error_lists_each_place_and_each_way_to_get_one() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.hide_system_cuda();
    let broken = project.program("bin/nvcc", "echo 'not today' >&2; exit 3");
    project.unset("CUDA_HOME").set("PATH", broken.parent().unwrap()).set("CONDA_PREFIX", "/no/env");
    project.build(&["file=k.cu"]).fails_with(&[
        "no CUDA toolkit was found",
        "CUDACXX",
        "CUDA_HOME",
        "bin/nvcc does not work",
        "not today",
        "CONDA_PREFIX=/no/env",
        "VIRTUAL_ENV",
        "/usr/local/cuda",
        "/opt/cuda",
        "NVCC_BUILD_FETCH=1",
        "NVCC_BUILD_SKIP=1",
    ]);
    let skipped = project.build(&["file=k.cu", "optional"]).ok();
    assert!(
        skipped.directives("rustc-cfg").is_empty()
            && skipped.directives("rustc-link-lib").is_empty()
    );
}

#[test]
fn a_named_toolkit_that_is_broken_is_an_error_even_beside_a_good_one() {
    let mut project = Project::new(&[]);
    project.set("PATH", tools::toolkit("13.0").join("bin")).set("CUDA_HOME", "/no/toolkit");
    project.call(&["optional", "toolkit"]).fails_with(&["CUDA_HOME=/no/toolkit", "no such folder"]);

    let headless = project.outside("headless");
    for part in ["bin/nvcc", "bin/nvcc.profile"] {
        link(&tools::toolkit("13.0").join(part), &headless.join(part));
    }
    project
        .set("CUDA_HOME", headless)
        .call(&["toolkit"])
        .fails_with(&["headless", "cuda_runtime.h"]);
    project
        .set("NVCC", "nvcc -O3")
        .call(&["toolkit"])
        .fails_with(&["NVCC=nvcc -O3", "NVCC_APPEND_FLAGS"]);
}

#[test]
fn nvcc_behind_a_script_or_a_lone_symlink_leads_to_its_own_toolkit() {
    let real = tools::toolkit("12.9").join("bin/nvcc");
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let script = project.program("usr/bin/nvcc", &format!("exec '{}' \"$@\"", real.display()));
    let build = project.set("CUDACXX", script).build(&["file=k.cu"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    assert_eq!(project.record("k.cu")["engine"], "steps");

    let lone = project.outside("local/bin/nvcc");
    link(&real, &lone);
    assert!(found(project.set("CUDACXX", lone)).ends_with("cuda-12.9"));
}

#[test]
fn a_symlink_that_selects_the_toolkit_is_watched() {
    let mut project = Project::new(&[]);
    let [outer, inner] = ["cuda", "alternatives/cuda"].map(|name| project.outside(name));
    link(&tools::toolkit("13.0"), &inner);
    link(&inner, &outer);
    let asked = project.set("CUDA_HOME", &outer).call(&["toolkit"]).ok();
    for path in [outer, inner] {
        assert!(asked.directives("rerun-if-changed").contains(&path.to_str().unwrap()));
    }
}

/// The gcc 14 of conda's CUDA 12.9 is too new for CUDA 12.0.
#[test]
fn a_host_compiler_that_is_too_new_is_replaced_unless_it_was_named() {
    let too_new = tools::toolkit("12.9").join("bin/x86_64-conda-linux-gnu-g++");
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.set("CUDA_HOME", tools::toolkit("12.0")).set("CXX", &too_new);
    project.build(&["file=k.cu"]).ok();
    assert!(project.report()["host_compiler"].as_str().unwrap().contains("(gcc 12."));

    for (variable, value) in [
        ("NVCC_CCBIN", too_new.display().to_string()),
        ("NVCC_PREPEND_FLAGS", format!("-ccbin={}", too_new.display())),
    ] {
        let refused = project.set(variable, value).build(&["file=k.cu"]);
        let refused = refused.fails_with(&[
            "CUDA 12.0 does not accept gcc 14",
            "gcc up to 12",
            "clang up to 14",
            "g++-12",
        ]);
        assert!(!refused.stderr.contains("allow-unsupported"));
        project.unset(variable);
    }
}

#[test]
fn a_named_host_compiler_is_used_or_refused_by_name() {
    let gcc = tools::other_gcc();
    let mut project = Project::new(&[("k.cu", &format!("static_assert(__GNUC__ == {gcc});"))]);
    project.set("CUDAHOSTCXX", format!("g++-{gcc}")).build(&["file=k.cu"]).ok();
    project.build(&["file=k.cu", "ccbin=g++-99"]).fails_with(&[
        "ccbin(..)",
        "g++-99",
        "no such program",
    ]);
}

#[test]
fn a_tilde_in_a_variable_is_the_home_folder() {
    let mut project = Project::new(&[("k.c", "int k;"), ("uses.c", "#include <mine.h>")]);
    let home = project.outside("home");
    link(&tools::toolkit("13.0"), &home.join("cuda"));
    link("/usr/bin/g++".as_ref(), &home.join("g++"));
    project.write(home.join("lib/libmine.a"), "!<arch>\n");
    project.write(home.join("include/mine.h"), "");
    project
        .set("NVCC_BUILD_CACHE_DIR", "~/cc")
        .set("NVCC_BUILD_PROGRESS", "~/progress")
        .set("CUDA_HOME", "$HOME/cuda\r")
        .set("CXX", "~/g++")
        .set("LIBRARY_PATH", "/nowhere:~/lib")
        .set("CPATH", "~/include");
    let build = project.build(&["file=k.c", "link_lib=mine"]).ok();
    assert!(home.join("cc/CACHEDIR.TAG").exists() && home.join("progress").exists());
    assert!(!project.root.join("~").exists());
    assert!(project.report()["host_compiler"].as_str().unwrap().contains("home/g++"));

    // gcc reads this one by itself.
    assert!(build.warnings().contains("CPATH has \"~/include\""));
    project.build(&["file=uses.c"]).fails_with(&["CPATH has \"~/include\""]);
    project.set("NVCC_BUILD_CACHE_DIR", "~nobody/cc");
    project.build(&["file=k.c"]).fails_with(&["NVCC_BUILD_CACHE_DIR=~nobody/cc", "whole path"]);
}
