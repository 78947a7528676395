use crate::support::{CommandExt, Sandbox};
use std::process::{Command, Stdio};

#[test]
fn cleaning_is_safe_beside_a_build_and_removes_only_entries() {
    let sandbox = Sandbox::new();
    let info = || sandbox.cli("cache info --json").exits(0).json();
    sandbox.cli("cache clean --toolkits").exits(0);
    assert!(info()["entries"] == 0 && !sandbox.path("cache").exists());

    sandbox.package("cleaned", "");
    let mut build = sandbox.cargo_build().stderr(Stdio::null()).spawn().unwrap();
    while build.try_wait().unwrap().is_none() {
        sandbox.cli("cache clean").exits(0);
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    assert!(build.wait().unwrap().success());

    sandbox.write("k/b.cu", "__global__ void b() {}");
    sandbox.cargo_build().exits(0);
    let full = info()["bytes"].as_u64().unwrap();
    sandbox.cli("cache prune").exits(0).says(&["Removed 0 B"]);
    sandbox.cli(&format!("cache prune --size {}b", full - 1)).exits(0);
    assert!((1..full).contains(&info()["bytes"].as_u64().unwrap()));
    sandbox.cli("cache prune --size 8").exits(2).says(&["a number and a unit"]);

    let foreign = ["cache/notes", "cache/v1/ab/notes", "cache/toolkits/13.0.2/mine"];
    foreign.iter().for_each(|name| sandbox.write(name, "mine"));
    sandbox.cli("cache clean --toolkits").exits(0);
    assert_eq!(info()["entries"], 0);
    assert!(foreign.iter().all(|name| sandbox.path(name).exists()));
}

#[test]
fn a_fetched_toolkit_serves_builds_until_it_is_cleaned() {
    let sandbox = Sandbox::new();
    sandbox.cli("fetch 12.4").exits(2).says(&["cannot be fetched", "13.0.2"]);
    sandbox.cli("fetch").env("CARGO_NET_OFFLINE", "true").exits(2).says(&["CARGO_NET_OFFLINE"]);

    // pip needs this machine's settings, and the spinner needs the terminal of `script`.
    let mut fetch = Command::new("script");
    fetch.args(["-qec", "\"$CLI\" fetch 13.0", "/dev/null"]).env_remove("CARGO_NET_OFFLINE");
    fetch.env("CLI", env!("CARGO_BIN_EXE_cargo-nvcc")).env("TERM", "xterm");
    fetch.env("NVCC_BUILD_CACHE_DIR", sandbox.path("cache"));
    fetch.exits(0).says(&["NVIDIA's licence", "MiB downloaded and unpacked", "Fetched CUDA 13.0"]);

    let again = sandbox.cli("fetch").with_toolkit("12.9").exits(0);
    again.says(&["is already in", "Builds find another toolkit first"]);
    sandbox.cli("cache clean").exits(0);
    sandbox.cli("cache").exits(0).says(&["toolkits/13.0.2 ("]);
    sandbox.cli("cache clean --toolkits").exits(0).says(&["Removed the toolkit"]);
    assert!(!sandbox.path("cache/toolkits/13.0.2").exists());
}
