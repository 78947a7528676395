//! An optional build that went without CUDA runs again when it can have it, and not before.

use crate::support::{Project, Run, run, tools};
use std::path::Path;

/// A program that prints whether a crate from git was built with CUDA. That crate's build script
/// runs `script` with these calls.
fn with_a_crate_from_git(calls: &[&str]) -> Project {
    let mut project = Project::new(&[("src/main.rs", r#"fn main() { print!("{}", k::BUILT); }"#)]);
    let upstream = project.outside("upstream");
    let manifest = |name| format!("[package]\nname = {name:?}\nedition = \"2021\"\n");
    let script = format!(
        "fn main() {{ assert!(std::process::Command::new({:?}).args({calls:?}).status().unwrap().success()); }}",
        env!("CARGO_BIN_EXE_script")
    );
    project.write(upstream.join("Cargo.toml"), manifest("k"));
    project.write(upstream.join("build.rs"), script);
    project.write(upstream.join("src/lib.rs"), "pub const BUILT: bool = cfg!(cuda_built);");
    project.write(upstream.join("k.c"), "int k;");
    let commit = "git init && git add . && git -c user.name=test -c user.email=test@example.invalid commit -m k";
    run(project.command("sh").args(["-c", commit]).current_dir(&upstream)).ok();

    let dependency = format!("[dependencies]\nk = {{ git = \"file://{}\" }}", upstream.display());
    project.write("Cargo.toml", manifest("app") + &dependency);
    project.set("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"));
    project.set("CARGO_HOME", project.outside("cargo"));
    run(project.command(env!("CARGO")).arg("fetch")).ok();
    project.set("PATH", format!("{}:/usr/bin", project.outside("bin").display()));
    project.hide_system_cuda().unset("CUDA_HOME");
    project
}

fn cargo_run(project: &Project) -> Run {
    run(project.command(env!("CARGO")).arg("run")).ok()
}

/// A script copies a toolkit where pip would download one, if the file `online` is there.
#[test]
fn a_download_that_failed_is_tried_again() {
    let mut project = with_a_crate_from_git(&["file=k.c", "optional", "fetch", "compile=k"]);
    let online = project.outside("online");
    let pip = format!(
        "case \"$*\" in *--version*) exit;; esac\n\
         [ -e {online:?} ] || {{ echo ConnectionError; exit 1; }}\n\
         cp -r {:?} wheels",
        tools::installed("cuda-13.0")
    );
    project.program("bin/python3", &pip);

    assert_eq!(cargo_run(project.set("CARGO_NET_OFFLINE", "true")).stdout, "false");
    assert!(!cargo_run(&project).stderr.contains("Compiling"));
    assert_eq!(cargo_run(project.unset("CARGO_NET_OFFLINE")).stdout, "false");
    project.write(online, "");
    assert_eq!(cargo_run(&project).stdout, "true");
}

#[test]
fn a_toolkit_that_is_installed_later_is_noticed() {
    let mut project = with_a_crate_from_git(&["file=k.c", "optional", "compile=k"]);
    let [bin, venv] = ["bin", "venv"].map(|name| project.outside(name));
    let packages = venv.join("lib/python3.12/site-packages");
    project.set("VIRTUAL_ENV", venv).write(packages.join("other.py"), "");
    project.write(bin.join("other"), "");

    for (place, installed) in [
        (bin.join("nvcc"), tools::toolkit("13.0").join("bin/nvcc")),
        (packages.join("nvidia"), tools::installed("cuda-13.0/nvidia")),
        (project.cache().join("toolkits/13.0.2"), tools::installed("cuda-13.0")),
    ] {
        assert_eq!(cargo_run(&project).stdout, "false");
        project.write(bin.join("unrelated"), "");
        assert!(!cargo_run(&project).stderr.contains("Compiling"));
        project.link(&place, installed);
        assert_eq!(cargo_run(&project).stdout, "true", "{place:?}");
        std::fs::remove_file(place).unwrap();
        std::fs::remove_dir_all(project.root.join("target")).unwrap();
    }
}

/// Many scripts ask first, and call `compile` only if there is a toolkit.
#[test]
fn a_question_alone_waits_for_a_toolkit_too() {
    let project = with_a_crate_from_git(&["optional", "toolkit"]);
    cargo_run(&project);
    assert!(!cargo_run(&project).stderr.contains("Compiling"));
    project.link(project.outside("bin/nvcc"), tools::toolkit("13.0").join("bin/nvcc"));
    assert!(cargo_run(&project).stderr.contains("Compiling k"));
}
