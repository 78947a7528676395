//! Compiles through a wrapper: the real sccache, on a real Redis, and wrappers that fail.

use crate::support::{KERNEL, PRINT_ANSWER, Project, Run, run, tools};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A process that ends with the test.
struct Server(Child);

impl Server {
    fn start(command: &mut Command, is_ready: impl Fn() -> bool) -> Self {
        let child = command.stdout(Stdio::null()).spawn();
        let mut server = Self(child.expect("run scripts/install-tools.sh"));
        for _ in 0..1200 {
            assert_eq!(server.0.try_wait().unwrap(), None, "{command:?} ended");
            if is_ready() {
                return server;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("{command:?} does not listen");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn start_redis(project: &Project) -> (Server, String) {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    let mut command = project.command("redis-server");
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
    let server = Server::start(&mut command, || TcpStream::connect(address).is_ok());
    (server, format!("redis://{address}"))
}

fn sccache() -> PathBuf {
    tools::installed("build-tools/bin/sccache")
}

/// Gives the project a socket and a disk cache that no other sccache uses. Returns the socket.
fn isolate_sccache(project: &mut Project, machine: &str) -> PathBuf {
    let [socket, folder] =
        ["socket", "sccache"].map(|name| project.outside(&format!("{machine}-{name}")));
    project.set("SCCACHE_SERVER_UDS", &socket).set("SCCACHE_DIR", folder);
    socket
}

fn start_sccache(project: &mut Project, machine: &str) -> Server {
    let socket = isolate_sccache(project, machine);
    let mut command = project.command(sccache());
    command.env("SCCACHE_START_SERVER", "1").env("SCCACHE_NO_DAEMON", "1");
    Server::start(&mut command, || UnixStream::connect(&socket).is_ok())
}

/// Stops a server that a build started.
struct StopOnDrop(Command);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        let _ = self.0.arg("--stop-server").output();
    }
}

/// The kinds of steps that sccache counts under `cache_hits` or `cache_misses`.
fn counted(project: &Project, counter: &str) -> Vec<String> {
    let mut command = project.command(sccache());
    let stats = run(command.args(["--show-stats", "--stats-format=json"])).ok().stdout;
    let stats: serde_json::Value = serde_json::from_str(&stats).unwrap();
    stats["stats"][counter]["counts"].as_object().unwrap().keys().cloned().collect()
}

fn answer(project: &Project, calls: &[&str]) -> String {
    project.run_c(&project.build(calls).ok(), PRINT_ANSWER)
}

#[test]
fn a_second_machine_gets_hits_from_redis_and_a_host_edit_still_shows() {
    let mut project = Project::new(&[("k.cu", KERNEL), ("more.cpp", "int more() { return 1; }")]);
    let calls = ["file=k.cu", "file=more.cpp"];
    let (_redis, endpoint) = start_redis(&project);
    project.set("SCCACHE_REDIS_ENDPOINT", endpoint).set("NVCC_BUILD_WRAPPER", sccache());

    let first = start_sccache(&mut project, "first");
    assert_eq!(answer(&project, &calls), "42");
    let kinds = counted(&project, "cache_misses");
    assert!(
        ["C/C++", "CUBIN", "CUDA", "PTX"].iter().all(|kind| kinds.contains(&kind.to_string())),
        "{kinds:?}"
    );
    let library = project.library_bytes();
    drop(first);

    let _second = start_sccache(&mut project, "second");
    project.set("NVCC_BUILD_CACHE_DIR", project.outside("second-cache")).clean();
    let build = project.build(&calls).ok();
    assert_eq!(project.compiled(), ["k.cu", "more.cpp"]);
    assert_eq!(counted(&project, "cache_hits"), kinds);
    assert_eq!(counted(&project, "cache_misses"), [""; 0]);
    assert!(project.library_bytes() == library);
    assert_eq!(tools::images(&project.library()), ("80".into(), "80".into()));
    assert!(
        build.directives("rerun-if-changed").iter().any(|path| path.ends_with("/cuda_runtime.h"))
    );

    project.edit("k.cu", "return 42", "return 43");
    assert_eq!(answer(&project, &calls), "43");
}

#[test]
fn a_server_that_a_build_starts_serves_later_builds_and_headers_of_each_pass_count() {
    let source = r#"
        #ifdef __CUDA_ARCH__
        #include "device.h"
        #else
        #include "host.h"
        extern "C" int answer() { return ANSWER; }
        #endif
        __global__ void fill(int *out) { int unused; *out = 7; }
    "#;
    let mut project =
        Project::new(&[("k.cu", source), ("device.h", ""), ("host.h", "#define ANSWER 1")]);
    isolate_sccache(&mut project, "only");
    project.set("RUSTC_WRAPPER", sccache());
    let _stop = StopOnDrop(project.command(sccache()));

    let build = project.build(&["file=k.cu"]).ok();
    assert!(build.warnings().starts_with("k.cu:8: warning"), "{}", build.warnings());
    for header in ["device.h", "host.h"] {
        assert!(build.directives("rerun-if-changed").iter().any(|path| path.ends_with(header)));
    }

    project.write("host.h", "#define ANSWER 2");
    project.clean();
    let build = project.build(&["file=k.cu"]).ok();
    assert!(!build.warnings().contains("wrapper"), "{}", build.warnings());
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "2");
    assert!(counted(&project, "cache_hits").contains(&"CUBIN".to_owned()));
}

#[test]
fn a_define_that_needs_a_response_file_arrives_through_sccache() {
    let mut project =
        Project::new(&[("k.cu", r#"extern "C" int answer() { return sizeof(TEXT); }"#)]);
    let _server = start_sccache(&mut project, "only");
    project.set("NVCC_BUILD_WRAPPER", sccache());
    assert_eq!(answer(&project, &["file=k.cu", r#"define=TEXT="a, $b""#]), "6");
    assert_eq!(answer(&project, &["file=k.cu", r#"define=TEXT="a, $bc""#]), "7");
}

#[test]
fn sccache_for_rustc_does_not_break_a_toolkit_that_is_newer_than_it() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let _server = start_sccache(&mut project, "only");
    project.set("RUSTC_WRAPPER", sccache()).set("CUDA_HOME", tools::toolkit("newest"));
    assert_eq!(answer(&project, &["file=k.cu"]), "42");
    assert_eq!(tools::images(&project.library()), ("80".into(), "80".into()));
}

const HOST_ONLY: [(&str, &str); 1] = [("k.c", "int answer(void) { return 42; }")];

fn build_through(project: &mut Project, variable: &str, name: &str, body: &str) -> Run {
    let wrapper = project.program(name, body);
    project.set(variable, wrapper).build(&["file=k.c"])
}

#[test]
fn a_wrapper_that_fails_is_named() {
    let mut project = Project::new(&HOST_ONLY);
    let named = ["/launcher (NVCC_BUILD_WRAPPER)", "NVCC_BUILD_WRAPPER=off"];
    let faults = [
        ("echo no route to the farm; exit 3", "no route to the farm"),
        ("exit 0", "the wrapper did not write k-"),
        (r#""$@"; for last; do :; done; rm "$last""#, ".d)"),
    ];
    for (body, sign) in faults {
        build_through(&mut project, "NVCC_BUILD_WRAPPER", "launcher", body)
            .fails_with(&named)
            .fails_with(&[sign]);
    }
    project.set("NVCC_BUILD_WRAPPER", "no-such-wrapper");
    project.build(&["file=k.c"]).fails_with(&["NVCC_BUILD_WRAPPER", "no-such-wrapper"]);
}

#[test]
fn rustcs_wrapper_is_used_only_if_it_is_sccache_and_only_while_it_works() {
    let mut project = Project::new(&HOST_ONLY);
    project.set("NVCC_BUILD_CACHE", "off");
    assert_eq!(build_through(&mut project, "RUSTC_WRAPPER", "other", "exit 1").ok().warnings(), "");

    let build = build_through(&mut project, "RUSTC_WRAPPER", "sccache", "exit 1").ok();
    assert!(build.warnings().contains("/sccache (RUSTC_WRAPPER) failed"), "{}", build.warnings());
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");

    assert_eq!(project.set("NVCC_BUILD_WRAPPER", "off").build(&["file=k.c"]).ok().warnings(), "");
}

#[test]
fn what_a_wrapper_made_is_not_served_without_it() {
    let mut project = Project::new(&[("k.c", "int answer(void) { return ANSWER; }")]);
    let wrapper = project.program("launcher", r#"exec "$@" -UANSWER -DANSWER=2"#);
    let calls = ["file=k.c", "define=ANSWER=1"];
    assert_eq!(answer(project.set("NVCC_BUILD_WRAPPER", wrapper), &calls), "2");
    assert_eq!(answer(project.unset("NVCC_BUILD_WRAPPER"), &calls), "1");
}

#[test]
fn what_is_said_of_a_wrapper_is_not_cached() {
    for (body, sign) in [
        ("echo sccache: error: no server; exit 2", "failed and was left out"),
        (r#"echo sccache: warning: compiling locally; exec "$@""#, "compiling locally"),
    ] {
        let mut project = Project::new(&HOST_ONLY);
        let build = build_through(&mut project, "RUSTC_WRAPPER", "sccache", body).ok();
        assert!(build.warnings().contains(sign) && build.warnings().contains("sccache: "));
        assert!(build.directives("rerun-if-changed").iter().any(|path| path.ends_with("/sccache")));
        let mended = build_through(&mut project, "RUSTC_WRAPPER", "sccache", r#"exec "$@""#).ok();
        assert_eq!((mended.warnings(), project.compiled()), (String::new(), Vec::new()));
    }
}
