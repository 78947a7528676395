//! Fetching a toolkit with the real pip, through whatever index this machine uses.

mod cuda_12;
mod optional;
mod users_files;

use crate::compatibility::toolkit::add_fetched_toolkit;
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
    while std::fs::read_dir(area.join("nvcc-build-partial-0")).map_or(0, Iterator::count) < 2 {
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
    let pins = include_str!("../../nvcc-build/src/fetch/pins/13.0.2.txt");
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

#[test]
fn settings_for_another_place_or_other_packages_do_not_reach_a_download() {
    let mut project = Project::new(&[("k.c", "int k;"), ("others.txt", "nvidia-nvjpeg==0.1")]);
    add_fetched_toolkit(&mut project);
    allow_downloads(project.hide_system_cuda().unset("CUDA_HOME").unset("CARGO_NET_OFFLINE"));
    let (elsewhere, others) = (project.outside("elsewhere"), project.root.join("others.txt"));
    project.set("PIP_PREFIX", &elsewhere).set("PIP_ROOT", &elsewhere).set("PIP_TARGET", &elsewhere);
    project.set("PIP_CONSTRAINT", &others).set("PIP_REQUIREMENT", &others);
    project.set("PIP_USER", "1").set("PIP_DRY_RUN", "1");
    project.build(&["file=k.c", "link_lib=nvjpeg"]).ok();
    assert!(!elsewhere.exists());
}

/// The index has nothing, and tells who asked it.
#[test]
fn uv_stands_in_for_pip_and_asks_the_index_that_pip_would() {
    let mut project = with_no_toolkit();
    let python = run(project.command("python3").args(["-c", "import sys; print(sys.executable)"]));
    project.set("PATH", tools::installed("uv/bin")).set("UV_PYTHON", python.ok().stdout.trim());
    let index = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = index.local_addr().unwrap();
    let (sender, requests) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut client in index.incoming().flatten() {
            let mut request = [0; 4096];
            let length = client.read(&mut request).unwrap_or(0);
            let _ = sender.send(String::from_utf8_lossy(&request[..length]).into_owned());
            let _ = client.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n");
        }
    });
    project.unset("PIP_EXTRA_INDEX_URL").unset("PIP_FIND_LINKS").set("no_proxy", "127.0.0.1");
    project.set("UV_NO_CONFIG", "1").set("UV_NO_CACHE", "1");
    project.set("PIP_INDEX_URL", format!("http://{address}/of-pip"));
    project.call(&["toolkit"]).fails_with(&["the index refused", "does not read pip.conf"]);
    project.set("UV_DEFAULT_INDEX", format!("http://{address}/of-uv"));
    project.call(&["toolkit"]).fails_with(&["the index refused"]);
    let asked: Vec<_> = requests.try_iter().collect();
    assert!(asked[0].starts_with("GET /of-pip/nvidia-"), "{asked:?}");
    assert!(asked[asked.len() - 1].starts_with("GET /of-uv/nvidia-"), "{asked:?}");
}
