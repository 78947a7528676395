//! With real cargo: the script reruns for each change that matters, and for no other.

use crate::support::{KERNEL, Project, run, tools};

const MAIN: &str =
    "unsafe extern \"C\" { safe fn answer() -> i32; }\nfn main() { print!(\"{}\", answer()); }";

/// What the program prints, and whether cargo did any work for it.
fn cargo_run(project: &Project) -> (String, bool) {
    let finished = run(&mut project.cargo(&["run"])).ok();
    (finished.stdout, finished.stderr.contains("Compiling freshness"))
}

#[test]
fn cargo_reruns_the_script_exactly_when_it_should() {
    let source = format!(
        "#include \"value.h\"\n#include \"generated.h\"\n#if __CUDA_ARCH__ == 800\n#include \"../device/only.h\"\n#endif\n{}",
        KERNEL.replace("42", "VALUE + GENERATED")
    );
    let mut project = Project::new(&[
        ("src/main.rs", MAIN),
        ("kernels/k.cu", &source),
        ("second/value.h", "#ifndef VALUE\n#define VALUE 1\n#endif"),
        ("first/.keep", ""),
        ("device/only.h", ""),
        ("README.md", ""),
    ]);
    let script = r##"
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        std::fs::write(out.join("generated.h"), "#define GENERATED 100").unwrap();
        nvcc_build::Build::new().source_dir("kernels").includes(["first", "second"]).include(&out).compile("k");"##;
    project.package(".", "freshness", "", script);
    let did_work = |printed: &str| (printed.to_owned(), true);
    let did_nothing = |printed: &str| (printed.to_owned(), false);

    assert_eq!(cargo_run(&project), did_work("101"));
    assert_eq!(cargo_run(&project), did_nothing("101"));
    project.write("README.md", "edited");
    assert_eq!(cargo_run(project.set("PATH", "/bin:/usr/bin:/elsewhere")), did_nothing("101"));

    project.edit("second/value.h", "VALUE 1", "VALUE 2");
    assert_eq!(cargo_run(&project), did_work("102"));
    project.write("first/value.h", "#ifndef VALUE\n#define VALUE 3\n#endif");
    assert_eq!(cargo_run(&project), did_work("103"));
    assert_eq!(cargo_run(project.set("NVCC_APPEND_FLAGS", "-DVALUE=4")), did_work("104"));

    for (path, error) in
        [("device/only.h", "for one pass only"), ("kernels/deep/added.cu", "in an added file")]
    {
        project.write(path, format!("#error {error}"));
        assert!(run(&mut project.cargo(&["build"])).stderr.contains(error));
        project.write(path, "");
        assert_eq!(cargo_run(&project), did_work("104"));
    }

    assert_eq!(cargo_run(project.set("CUDA_ARCHS", "86")), did_work("104"));
    assert_eq!(
        tools::images(&Project::cargo_target_dir().join("debug/freshness")),
        ("86".into(), "86".into())
    );
    assert_eq!(cargo_run(&project), did_nothing("104"));
}

#[test]
fn cargo_reruns_the_script_for_each_file_that_the_assembler_reads() {
    let source = r#"
        #define EMBED(name) ".incbin \"" TABLES "/lut_" #name ".bin\"\n"
        __asm__(".pushsection .rodata\nbytes: .incbin \"a blob\"\n" EMBED(sine)
                ".include \"more.s\"\n.byte 0\n.popsection");
        extern const char bytes[] __attribute__((visibility("hidden")));
        int atoi(const char *);
        int answer(void) { return atoi(bytes); }"#;
    let project = Project::new(&[("src/main.rs", MAIN), ("k.c", source), ("notes.txt", "")]);
    let files = ["a blob", "data/lut_sine.bin", "../outside/last"];
    files.iter().for_each(|file| project.write(file, "1"));
    project.write("more.s", ".incbin \"../outside/last\"");
    let script =
        r#"nvcc_build::Build::new().file("k.c").define("TABLES", "\"data\"").compile("k");"#;
    project.package(".", "freshness_incbin", "", script);

    assert_eq!(cargo_run(&project), ("111".into(), true));
    for (file, printed) in files.iter().zip(["211", "221", "222"]) {
        project.write(file, "2");
        assert_eq!(cargo_run(&project), (printed.into(), true));
    }
    project.write("notes.txt", "edited");
    assert_eq!(cargo_run(&project), ("222".into(), false));
}

#[test]
fn an_edit_recompiles_only_the_files_that_read_it_even_with_no_cache() {
    let mut project = Project::new(&[
        ("a/k.cu", "#include \"k.h\"\nextern \"C\" int a() { return K; }"),
        ("a/k.h", "#define K 1"),
        ("b/k.cu", "extern \"C\" int b() { return 20; }"),
    ]);
    project.set("NVCC_BUILD_CACHE", "off").build(&["source_dir=."]).ok();
    project.edit("a/k.h", "1", "2");
    let build = project.build(&["source_dir=."]).ok();
    assert_eq!(project.compiled(), ["a/k.cu"]);
    assert_eq!(project.record("a/k.cu")["why"], serde_json::json!(["a/k.h changed"]));
    assert_eq!(
        project.run_c(
            &build,
            "#include <stdio.h>\nint a(), b();\nint main() { printf(\"%d\", a() + b()); }"
        ),
        "22"
    );
    assert!(!project.cache().exists());

    std::fs::remove_file(project.root.join("b/k.cu")).unwrap();
    project.build(&["source_dir=."]).ok();
    assert_eq!(tools::inspect("ar", &["t"], &project.library()).lines().count(), 1);
}

#[test]
fn cargo_sees_new_headers_and_symlinks_beside_the_target_folder() {
    let source =
        "#include <cfg/x.h>\n#include \"generated.h\"\nint answer(void) { return VALUE + OPTION; }";
    let project =
        Project::new(&[("src/main.rs", MAIN), ("kernels/k.c", source), ("options", "-DOPTION=0")]);
    for number in 1..5 {
        project.write(format!("../{number}/cfg/x.h"), format!("#define VALUE {number}"));
        project.write(format!("../{number}/options"), format!("-DOPTION={number}0"));
    }
    for path in crate::support::files_below(&project.outside("")) {
        path.ancestors()
            .take(3)
            .filter(|it| it.starts_with(project.outside("")))
            .for_each(|it| project.backdate(it));
    }
    project.link("vendor", "../1");
    let script = r#"
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        std::fs::write(out.join("generated.h"), "").unwrap();
        nvcc_build::Build::new().file("kernels/k.c").includes([".", "later/on", "vendor"]).include(&out)
            .host_flag("@options").out_dir(out.join("cuda")).compile("k");"#;
    project.package(".", "freshness-of-paths", "", script);

    let settles_on = |value: &str| {
        assert_eq!(
            [cargo_run(&project), cargo_run(&project)],
            [(value.into(), true), (value.into(), false)]
        );
    };
    settles_on("1");
    project.link("vendor", "../2");
    settles_on("2");
    std::fs::create_dir(project.root.join("later")).unwrap();
    settles_on("2");
    std::fs::rename(project.outside("3"), project.root.join("later/on")).unwrap();
    settles_on("3");
    std::fs::rename(project.outside("4/cfg"), project.root.join("cfg")).unwrap();
    settles_on("4");
    project.link("options", "../1/options");
    project.write("../1/options", "-DOPTION=10");
    settles_on("14");
    project.link("options", "../2/options");
    settles_on("24");
}
