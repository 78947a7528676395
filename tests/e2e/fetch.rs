//! Fetching a toolkit with the real pip, through whatever index this machine uses.

use crate::support::{KERNEL, Project, Run, run, tools};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

fn with_no_toolkit() -> Project {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.hide_system_cuda().unset("CUDA_HOME").set("NVCC_BUILD_FETCH", "1");
    allow_downloads(&mut project);
    project
}

/// Gives a project this machine's settings for pip and conda.
pub fn allow_downloads(project: &mut Project) {
    let is_for_downloads = |name: &str| {
        let name = name.to_uppercase();
        ["PATH", "HOME"].contains(&&*name)
            || ["PIP_", "PYENV", "SSL", "PROXY", "CA_BUNDLE", "MAMBA", "CONDARC"]
                .iter()
                .any(|part| name.contains(part))
    };
    for (name, value) in std::env::vars().filter(|(name, _)| is_for_downloads(name)) {
        project.set(&name, value);
    }
}

#[test]
fn survives_a_kill_is_shared_by_two_builds_and_then_works_offline() {
    let mut project = with_no_toolkit();
    let area = project.cache().join("toolkits");
    let start = |project: &Project| {
        project.script(&["toolkit"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };

    let mut doomed = start(&project);
    while std::fs::read_dir(area.join("partial")).map_or(0, Iterator::count) < 2 {
        assert!(doomed.try_wait().unwrap().is_none(), "{:?}", doomed.wait_with_output());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    assert!(!area.join("13.0.2").exists());

    for build in [start(&project), start(&project)] {
        assert!(
            Run::from(build.wait_with_output().unwrap()).ok().stdout.contains("toolkit: 13.0.88")
        );
    }
    let mut left: Vec<_> =
        std::fs::read_dir(&area).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["13.0.2", "CACHEDIR.TAG"]);

    project.set("CARGO_NET_OFFLINE", "true").set("NVCC_BUILD_FETCH", "0").set("PATH", "/usr/bin");
    let build = project.build(&["file=k.cu"]).ok();
    // Cargo would rerun a script that watches a file which is newer than the script's start.
    for path in
        build.directives("rerun-if-changed").iter().filter(|path| path.contains("/toolkits/"))
    {
        let age = std::fs::metadata(path).unwrap().modified().unwrap().elapsed().unwrap();
        assert!(age.as_secs() > 3600, "{path}");
    }
}

#[test]
fn the_variable_beats_the_builder_and_takes_only_pinned_versions() {
    let mut project = with_no_toolkit();
    project
        .set("NVCC_BUILD_FETCH", "0")
        .call(&["fetch", "toolkit"])
        .fails_with(&["no CUDA toolkit was found"]);
    project.set("NVCC_BUILD_FETCH", "12.4").call(&["toolkit"]).fails_with(&[
        "NVCC_BUILD_FETCH",
        "\"12.4\"",
        "13.0.2",
    ]);
    project.unset("NVCC_BUILD_FETCH").set("CARGO_NET_OFFLINE", "true");
    project
        .call(&["fetch", "toolkit"])
        .fails_with(&["cannot fetch CUDA 13.0.2", "CARGO_NET_OFFLINE"]);
}

#[test]
fn says_whether_pip_is_missing_offline_or_refused() {
    with_no_toolkit()
        .set("PATH", "/nowhere")
        .call(&["toolkit"])
        .fails_with(&["pip is missing", "python3-pip"]);

    for (answer, verdict) in
        [("", "pip is offline"), ("HTTP/1.0 403 Forbidden\r\n\r\n", "the index refused")]
    {
        let index = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut project = with_no_toolkit();
        project.set("PIP_INDEX_URL", format!("http://{}/simple", index.local_addr().unwrap()));
        project
            .set("PIP_CONFIG_FILE", "/dev/null")
            .unset("PIP_EXTRA_INDEX_URL")
            .set("PIP_RETRIES", "1")
            .set("no_proxy", "127.0.0.1");
        std::thread::spawn(move || {
            for mut client in index.incoming().flatten() {
                let _ =
                    client.read(&mut [0; 4096]).and_then(|_| client.write_all(answer.as_bytes()));
            }
        });
        project.call(&["toolkit"]).fails_with(&[verdict]);
        assert!(project.call(&["optional", "toolkit"]).ok().warnings().contains(verdict));
    }
}

#[test]
fn a_wheel_with_another_hash_is_not_installed() {
    let mut project = with_no_toolkit();
    let pins = include_str!("../../nvcc-build/src/cuda/toolkit/pins/13.0.2.txt");
    for (name, rest) in pins.lines().filter_map(|line| line.split_once("==")) {
        let wheel = format!(
            "{}-{}-py3-none-any.whl",
            name.replace('-', "_"),
            rest.trim_end_matches([' ', '\\'])
        );
        project.write(format!("wheels/{wheel}"), "not NVIDIA's");
    }
    project.set("PIP_FIND_LINKS", project.root.join("wheels")).set("PIP_NO_INDEX", "1");
    project.call(&["optional", "toolkit"]).fails_with(&["pinned hash"]);
    assert!(!project.cache().join("toolkits/13.0.2").exists());
}

/// A script copies a toolkit where pip would download one, if the file `online` is there.
#[test]
fn an_optional_build_goes_on_offline_and_tries_again_online() {
    let mut project = Project::new(&[
        ("k.cu", KERNEL),
        ("src/main.rs", r#"fn main() { print!("{}", cfg!(cuda_built)); }"#),
    ]);
    let calls = r#"nvcc_build::Build::new().file("k.cu").optional(true).fetch(true).compile("k");"#;
    project.package(".", "optional-fetch", "", calls);
    let online = project.outside("online");
    let pip = format!(
        "case \"$*\" in *--version*) exit;; esac\n\
         [ -e {online:?} ] || {{ echo ConnectionError; exit 1; }}\n\
         cp -r {:?} wheels",
        tools::installed("cuda-13.0")
    );
    let bin = project.program("bin/python3", &pip).with_file_name("");
    project
        .hide_system_cuda()
        .unset("CUDA_HOME")
        .set("PATH", format!("{}:/usr/bin", bin.display()));
    let build = |project: &Project| run(&mut project.cargo(&["run"])).ok();

    let forbidden = build(project.set("CARGO_NET_OFFLINE", "true"));
    assert!(forbidden.stdout == "false" && forbidden.stderr.contains("CARGO_NET_OFFLINE"));
    assert!(!build(&project).stderr.contains("Compiling"));
    let offline = build(project.unset("CARGO_NET_OFFLINE"));
    assert!(offline.stdout == "false" && offline.stderr.contains("pip is offline"), "{offline:?}");
    project.write(online, "");
    assert_eq!(build(&project).stdout, "true");
}
