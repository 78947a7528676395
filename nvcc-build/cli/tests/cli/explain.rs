use crate::support::{CommandExt, Sandbox, toolkit};

#[test]
fn tells_what_was_compiled_and_why_and_builds_show_progress() {
    let sandbox = Sandbox::new();
    sandbox.package("explained", "");
    sandbox.write("k/n.cuh", "#define N 1");
    sandbox.write("k/b.cu", "#include \"n.cuh\"\n__global__ void b(int *out) { *out = N; }");
    sandbox.cargo_build().env("NVCC_BUILD_PROGRESS", sandbox.path("progress")).exits(0);
    let progress = String::from_utf8(sandbox.read("progress")).unwrap();
    assert!(progress.starts_with("nvcc-build k: 2 of 2 files to compile, for sm_80"), "{progress}");
    assert!(progress.contains("nvcc-build k: [2/2] k/"), "{progress}");

    // `script` gives cargo a terminal.
    sandbox.write("k/n.cuh", "#define N 2");
    let cargo = sandbox.cargo_build();
    let mut on_terminal = sandbox.command("script");
    on_terminal.envs(cargo.get_envs().map(|(name, value)| (name, value.unwrap())));
    on_terminal.env("CARGO", cargo.get_program()).env("NVCC_BUILD_PROGRESS", "1");
    on_terminal.args(["-qec", "\"$CARGO\" --offline build", "/dev/null"]);
    on_terminal.exits(0).says(&["nvcc-build k: 1 of 2 files", "nvcc-build k: [1/1] k/b.cu"]);

    sandbox.cli("explain -p explained --kernels").exits(0).says(&[
        "k of explained-0.1: built",
        "1 file compiled, 1 from the cache",
        "k/b.cu compiled",
        "k/n.cuh changed",
        "k/k.cu cached",
        "\n ptxas 1 0",
        "1024 160 0 tile",
    ]);
    let json = sandbox.cli("explain -p explained --kernels --json").exits(0).json();
    assert_eq!(json[0]["files"][0]["kernels"][0]["name"], "b(int*)");

    sandbox.write("k/n.cuh", "#define N oops");
    sandbox.cargo_build().exits(101);
    let report = json[0]["report"].as_str().unwrap();
    let run = sandbox.cli("explain --kernels").arg(report).exits(0).says(&["k/b.cu failed"]);
    assert!(!run.stdout.contains("b(int*)"));
}

#[test]
fn shows_the_parts_of_a_launched_command_and_says_when_they_would_have_paid() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "__global__ void k0() {}\n__global__ void k1() {}");
    let mut launch = sandbox.cli("launch");
    launch.arg(toolkit("13.0").join("bin/nvcc")).args(["-arch=sm_80", "-c", "k.cu", "-o", "k.o"]);
    launch.env("NVCC_BUILD_MODE", "split").env("NVCC_BUILD_PARTS", "2").exits(0);
    let mut report = sandbox.cli("explain --json .").exits(0).json()[0].take();
    let path = report["report"].as_str().unwrap().to_owned();
    assert!(report["files"][0]["steps"].to_string().contains("cicc compute_80 part 2"));

    report["files"][0]["steps"][0]["cpu_seconds"] = 25.into();
    for (name, is_advised) in [("cicc compute_80 part 1", false), ("cicc compute_80", true)] {
        report["files"][0]["steps"][0]["name"] = name.into();
        std::fs::write(&path, report.to_string()).unwrap();
        let advice = "k.cu was optimised on one core for 25 s; NVCC_BUILD_MODE=split";
        assert_eq!(sandbox.cli("explain .").exits(0).stdout.contains(advice), is_advised);
    }
}

#[test]
fn says_why_there_is_nothing_to_explain() {
    let sandbox = Sandbox::new();
    sandbox.cli("explain").exits(2).says(&["cannot find the workspace", "help:"]);
    sandbox.cli("explain .").exits(2).says(&["holds no build", "cargo build"]);
    let cases =
        [("{\"format\":2}", "has format 2"), ("{\"format\":1}", "not a build's"), ("{", "EOF")];
    for (report, words) in cases {
        sandbox.write("out/nvcc-build/k/report.json", report);
        sandbox.cli("explain .").exits(2).says(&["report.json", words]);
    }
}
