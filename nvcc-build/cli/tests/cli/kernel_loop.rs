use crate::support::{CommandExt, KERNELS, Sandbox, items};
use serde_json::Value;

const CALLS: &str = r#".define("TEXT", "\"a, $b\"").file("host.c").flag("--verbose")"#;

/// A workspace whose member `name` lies in the folder `member`.
fn workspace(name: &str, more_calls: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.package(name, &format!("{CALLS}{more_calls}"));
    sandbox.write("member/host.c", "char text[] = TEXT;");
    for part in ["Cargo.toml", "build.rs", "src", "k"] {
        std::fs::rename(sandbox.path(part), sandbox.path(&format!("member/{part}"))).unwrap();
    }
    sandbox.write("Cargo.toml", "[workspace]\nmembers = [\"member\"]\nresolver = \"3\"");
    sandbox
}

#[test]
fn errors_are_placed_from_the_workspace_and_check_finds_them_in_every_pass() {
    let sandbox = workspace("checked", "");
    let in_shell = |mut command: std::process::Command| {
        command.env("PWD", sandbox.path("")).env("CUDA_ARCHS", "80,90");
        command.env("NVCC_APPEND_FLAGS", "-DAPPENDED=1 --keep --keep-dir kept");
        command
    };
    let source = |condition: &str| {
        format!(
            "static_assert(sizeof(TEXT) == 6 && APPENDED);\n#if {condition}\n  int x = oops;\n#endif\n"
        )
    };
    sandbox.write("member/k/k.cu", source("1"));
    in_shell(sandbox.cargo_build()).exits(101).says(&[" member/k/k.cu:3: error: identifier"]);
    std::fs::remove_dir_all(sandbox.path("member/kept")).unwrap();
    let reports = || sandbox.cli("explain -p checked --json").exits(0).stdout;
    let before = reports();

    sandbox.write("member/k/k.cu", source("!defined(__CUDA_ARCH__)"));
    sandbox.write("member/host.c", "char text[] = TEXT;\n#warning old\n");
    sandbox.cli("check").exits(1).says(&[
        "member/k/k.cu:3: error: identifier \"oops\"",
        "member/host.c:2:2: warning",
        "Checked 2 files: 1 error, 1 warning",
        "could not compile member/k/k.cu",
    ]);

    sandbox.write("member/k/k.cu", source("__CUDA_ARCH__ == 900"));
    let printed = sandbox.cli("check -p checked --file k.cu --message-format json").exits(1).stdout;
    let lines: Vec<Value> = printed.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(lines.len() == 2 && lines[1]["success"] == false, "{printed}");
    assert!(lines[0]["package_id"].as_str().unwrap().ends_with("checked@0.1.0"));
    let span = &lines[0]["message"]["spans"][0];
    assert!(span["file_name"] == "member/k/k.cu" && span["line_start"] == 3, "{span}");
    let [start, end] = ["byte_start", "byte_end"].map(|it| span[it].as_u64().unwrap() as usize);
    assert_eq!(&sandbox.read("member/k/k.cu")[start..end], b"int x = oops;");

    sandbox.cli("check -p checked -f member/host.c").exits(0).says(&["Checked 1 file: 0 errors"]);
    std::fs::remove_file(sandbox.path("member/host.c")).unwrap();
    sandbox.cli("check -p checked -f host.c").exits(1).says(&["No such file"]);
    sandbox.cli("check -p checked -f other.cu").exits(2).says(&["other.cu is no source"]);
    assert!(reports() == before && !sandbox.path("member/kept").exists());
}

#[test]
fn show_compiles_todays_source_for_one_of_the_builds_architectures() {
    let sandbox = workspace(
        "shown",
        r#".group(nvcc_build::Group::new("g").file("k/k.cu").vary("tile", ["a", "b"]))"#,
    );
    sandbox.write("member/k/k.cu", "#error not yet");
    sandbox.cargo_build().with_toolkit("12.9").env("CUDA_ARCHS", "80,90").exits(101);
    sandbox.cli("show k.cu -p shown").exits(1).says(&["member/k/k.cu:1:2: error"]);

    sandbox.write("member/k/k.cu", KERNELS);
    let shown = sandbox
        .cli("show member/k/k.cu -p shown --arch 9.0 --variant tile=b --json")
        .exits(0)
        .json();
    assert!(shown["ptx"].as_str().unwrap().contains(".target sm_90"));
    assert!(shown["sass"].as_str().unwrap().contains("Function : b"));
    let kernel = |name: &str| items(&shown["kernels"]).find(|it| it["name"] == name).unwrap();
    assert!(kernel("spill(float volatile*)")["spills"].as_u64() > Some(0));
    assert!(kernel("b")["shared_bytes"].as_u64() >= Some(1024));

    sandbox.cli("show k.cu -p shown --arch 86").exits(2).says(&["name one of 80, 90"]);
    sandbox.cli("show host.c -p shown").exits(2).says(&["is host code"]);
}

#[test]
fn check_and_show_work_on_the_oldest_toolkit_and_without_cuobjdump() {
    let sandbox = workspace("oldest", "");
    sandbox.write("member/k/k.cu", "#error not yet");
    sandbox.cargo_build().with_toolkit("12.0").exits(101);
    sandbox.write("member/k/k.cu", "__global__ void k() { int unused; }");
    sandbox.cli("check -p oldest").exits(0).says(&["k.cu:1: warning", "0 errors, 1 warning"]);
    sandbox.cli("show k.cu -p oldest").exits(0).says(&[".entry", "no SASS", "k.cu for sm_80"]);
}
