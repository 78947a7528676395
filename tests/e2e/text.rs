//! Paths, defines and sources that are awkward for nvcc, its shell or cargo.

use crate::support::{KERNEL, PRINT_ANSWER, Project};

const ENGINES: [&str; 2] = ["steps=true", "steps=false"];

#[test]
fn awkward_folders_work() {
    let source = format!("#include \"v.h\"\n#include \"w.h\"\n{}", KERNEL.replace("42", "V + W"));
    for engine in ENGINES {
        let files = [
            ("s, 'r' #源/k 1.cu", &*source),
            ("i, 'n' #头/v.h", "#define V 40"),
            ("$(touch x)`touch x`/w.h", "#define W 2"),
        ];
        let project = Project::in_folder("a b,'c' #内核", &files);
        let calls =
            [engine, "source_dir=s, 'r' #源", "include=i, 'n' #头", "include=$(touch x)`touch x`"];
        let build = project.build(&calls).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
        assert_eq!(project.record(files[0].0)["engine"] == "steps", engine == ENGINES[0]);
        for (path, _) in files {
            assert!(
                build
                    .directives("rerun-if-changed")
                    .contains(&project.root.join(path).to_str().unwrap()),
                "{path}"
            );
        }
        project.build(&calls).ok();
        assert!(project.compiled().is_empty() && !project.root.join("x").exists());
    }
}

#[test]
fn an_output_folder_that_a_shell_would_run_works() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.out_dir = project.root.join("o $(touch x) \"`touch x`\"");
    let build = project.build(&["file=k.cu", "rdc"]).ok();
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    assert!(!project.root.join("x").exists());
}

#[test]
fn any_define_arrives_intact() {
    let text = r#"a, 'b' \"c\" \\ $(touch x) `touch x` $HOME #;&|<> 内核 %s"#;
    let source = "#ifndef CUDA_API_PER_THREAD_DEFAULT_STREAM\n#error\n#endif\n\
                  static_assert(PAIR(1, 2) == 3 EMPTY);\nextern \"C\" const char *text() { return TEXT; }";
    let program = "#include <stdio.h>\nconst char *text(), *c_text();\nint main() { printf(\"%s|%s\", text(), c_text()); }";
    for engine in ENGINES {
        let project =
            Project::new(&[("k.cu", source), ("c.c", "const char *c_text() { return TEXT; }")]);
        let define = format!("define=TEXT=\"{text}\"");
        let calls = [
            engine,
            "file=k.cu",
            "file=c.c",
            &define,
            "define=PAIR(a, b)=((a) + (b))",
            "define=EMPTY=",
            "define=CUDA_API_PER_THREAD_DEFAULT_STREAM",
        ];
        let expected = text.replace("\\\"", "\"").replace("\\\\", "\\");
        assert_eq!(
            project.run_c(&project.build(&calls).ok(), program),
            format!("{expected}|{expected}")
        );
        assert!(!project.root.join("x").exists());
    }
}

#[test]
fn what_a_shell_would_run_is_refused_by_name() {
    for (path, character) in
        [("$(touch x)/k.cu", "$"), ("`touch x`.cu", "`"), ("a\"b/k.cu", "\""), ("a,b.cu", ",")]
    {
        let project = Project::new(&[(path, KERNEL)]);
        project
            .build(&[&format!("file={path}")])
            .fails_with(&[path, &format!("character {character}")]);
        assert!(!project.root.join("x").exists());
    }
    let project = Project::in_folder("$(touch x)", &[("k.cu", KERNEL)]);
    project.build(&["file=k.cu"]).fails_with(&["working folder", "character $"]);

    let project = Project::new(&[("`touch x`/k.cu", KERNEL), ("k.cu", KERNEL)]);
    std::os::unix::fs::symlink("`touch x`", project.root.join("plain")).unwrap();
    project.build(&["file=plain/k.cu"]).fails_with(&["character `"]);
    project.build(&["file=k.cu", "flag=-DA=$(touch x)"]).fails_with(&["character $", "define(..)"]);
    project.build(&["file=k.cu", "flag=-Xcompiler=-O2;touch x"]).fails_with(&["character ;"]);
}

#[test]
fn no_value_injects_a_directive() {
    let injected = "x\ncargo::rustc-cfg=injected";
    let project = Project::new(&[
        ("k.c", "#warning \"\\ncargo::rustc-cfg=injected\"\n"),
        (&format!("{injected}/k.cu"), KERNEL),
    ]);
    for call in [
        "include",
        "define=A",
        "flag",
        "host_flag",
        "link_lib",
        "source_dir",
        "group",
        "export_include",
        "out_dir",
    ] {
        project.build(&["file=k.c", &format!("{call}={injected}")]).fails_with(&["error: "]);
    }
    assert!(!project.build(&["file=k.c"]).ok().directives("rustc-cfg").contains(&"injected"));
}

#[test]
fn a_bom_crlf_and_gbk_comments_compile_and_their_diagnostics_show() {
    let source = b"\xef\xbb\xbf// \xc4\xda\xba\xcb\r\n__global__ void k() {\r\n  int unused; /* \xb4\xed */\r\n}\r\n#warning \xb4\xed here\r\n";
    for engine in ENGINES {
        let project = Project::new(&[]);
        project.write("k.cu", source);
        let warnings = project.build(&[engine, "file=k.cu"]).ok().warnings();
        assert!(
            warnings.contains("k.cu:3: warning") && warnings.contains("k.cu:5:2: warning"),
            "{warnings}"
        );
    }
}

#[test]
fn a_utf_16_file_is_named_in_place_of_its_many_diagnostics() {
    let project = Project::new(&[("k.cu", "#include \"wide.h\"")]);
    let units = || KERNEL.trim_start().encode_utf16();
    let marked: Vec<_> = [0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect();
    project.write("wide.cu", &marked);
    project.write("wide.c", &marked);
    project.write("wide.h", units().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    for (call, source, wide) in [
        ("steps=true", "wide.cu", "wide.cu"),
        ("steps=false", "k.cu", "wide.h"),
        ("warnings=false", "wide.c", "wide.c"),
    ] {
        let failed = project.build(&[call, &format!("file={source}")]);
        let failed = failed.fails_with(&[&format!("{wide} is saved as UTF-16"), "as UTF-8"]);
        assert!(failed.stderr.lines().count() < 10, "{}", failed.stderr);
    }
}

#[test]
fn endings_in_capitals_are_sources_too() {
    let more = "extern \"C\" int more() { return 42; }";
    let source = format!("extern \"C\" int more();{}", KERNEL.replace("42", "more()"));
    let project = Project::new(&[("src/a.CU", &source), ("b.CPP", more), ("c.C", "")]);
    for calls in [["steps=true", "source_dir=src"], ["steps=false", "file=src/a.CU"]] {
        let build = project.build(&[calls[0], calls[1], "file=b.CPP"]).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
        assert_eq!(project.record("src/a.CU")["engine"] == "steps", calls[0] == "steps=true");
    }
    project.build(&["file=c.C"]).fails_with(&["c.C is C++ to some compilers", ".cpp"]);
}

#[test]
fn checked_in_bindings_survive_a_byte_order_mark_crlf_and_trailing_spaces() {
    let mut project = Project::new(&[("k.h", "int answer(void);\n")]);
    let calls = ["header=k.h", "checked_in_bindings=ffi.rs"];
    project.set("NVCC_BUILD_SKIP", "1").set("NVCC_BUILD_BINDINGS", "Update").build(&calls).ok();
    project.write("ffi.rs", format!("\u{feff}{}", project.read("ffi.rs").replace('\n', "\r\n")));
    assert_eq!(project.set("NVCC_BUILD_BINDINGS", "CHECK").build(&calls).ok().warnings(), "");
    project.edit("ffi.rs", "\r", " \r");
    assert_eq!(project.unset("NVCC_BUILD_BINDINGS").build(&calls).ok().warnings(), "");
}
