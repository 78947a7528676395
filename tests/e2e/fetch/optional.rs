//! An optional build that went without CUDA runs again when it can have it, and not before.

use crate::support::{Project, Run, run, tools};

fn cargo_run(project: &Project) -> Run {
    run(&mut project.cargo(&["run"])).ok()
}

/// A script copies a toolkit where pip would download one, if the file `online` is there.
#[test]
fn a_fetched_crate_whose_download_failed_tries_again() {
    let mut project = Project::new(&[
        ("k.c", "int k;"),
        ("src/main.rs", r#"fn main() { print!("{}", cfg!(cuda_built)); }"#),
    ]);
    let calls = r#"nvcc_build::Build::new().file("k.c").optional(true).fetch(true).compile("k");"#;
    project.package(".", "optional-fetch", "", calls);
    let online = project.outside("online");
    let pip = format!(
        "case \"$*\" in *--version*) exit;; esac\n\
         [ -e {online:?} ] || {{ echo ConnectionError; exit 1; }}\n\
         cp -r {:?} wheels",
        tools::installed("cuda-13.0")
    );
    let bin = project.program("bin/python3", &pip).with_file_name("");
    project.hide_system_cuda().unset("CUDA_HOME");
    project.set("PATH", format!("{}:/usr/bin", bin.display()));

    let forbidden = cargo_run(project.set("CARGO_NET_OFFLINE", "true"));
    assert!(forbidden.stdout == "false" && forbidden.stderr.contains("CARGO_NET_OFFLINE"));
    assert!(!cargo_run(&project).stderr.contains("Compiling"));
    let offline = cargo_run(project.unset("CARGO_NET_OFFLINE"));
    assert!(offline.stdout == "false" && offline.stderr.contains("pip is offline"), "{offline:?}");

    // Cargo passes over each watched path below the sources of a crate from git or a registry.
    let directives = project.build(&["file=k.c", "optional", "fetch"]).ok();
    let watched = directives.directives("rerun-if-changed").into_iter().map(std::path::Path::new);
    let missing: Vec<_> = watched.filter(|path| !path.exists()).collect();
    assert!(missing.len() == 1 && missing[0].starts_with(&project.out_dir), "{missing:?}");

    project.write(online, "");
    assert_eq!(cargo_run(&project).stdout, "true");
}

#[test]
fn a_toolkit_that_is_installed_later_is_noticed() {
    let mut project = Project::new(&[
        ("k.c", "int k;"),
        ("src/main.rs", r#"fn main() { print!("{}", cfg!(cuda_built)); }"#),
    ]);
    let calls = r#"let mut build = nvcc_build::Build::new();
        println!("cargo::rustc-check-cfg=cfg(cuda_built)");
        if build.optional(true).toolkit().is_some() { build.file("k.c").compile("k"); }"#;
    project.package(".", "optional-install", "", calls);
    let [bin, venv] = ["bin", "venv"].map(|name| project.outside(name));
    let packages = venv.join("lib/python3.12/site-packages");
    project.write(packages.join("other.py"), "");
    project.hide_system_cuda().unset("CUDA_HOME").set("VIRTUAL_ENV", venv);
    project.set("PATH", format!("{}:/usr/bin", bin.display()));
    project.write(bin.join("other"), "");

    for (place, installed) in [
        (bin.join("nvcc"), tools::toolkit("13.0").join("bin/nvcc")),
        (packages.join("nvidia"), tools::installed("cuda-13.0/nvidia")),
        (project.cache().join("toolkits/13.0.2"), tools::installed("cuda-13.0")),
    ] {
        // The edit stands for a new checkout, which has not seen the last toolkit.
        project.edit("build.rs", "fn main", "fn main");
        assert_eq!(cargo_run(&project).stdout, "false");
        project.write(bin.join("unrelated"), "");
        assert!(!cargo_run(&project).stderr.contains("Compiling"));
        project.link(&place, installed);
        assert_eq!(cargo_run(&project).stdout, "true", "{place:?}");
        std::fs::remove_file(place).unwrap();
    }
}
