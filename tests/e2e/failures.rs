//! What the user sees when a source or a setting is wrong.

use crate::support::{KERNEL, Project};

#[test]
fn diagnostics_come_first_whole_and_once_then_the_command() {
    let source =
        "__global__ void k() {\n#ifdef __CUDA_ARCH__\n  first = 1;\n  second = 2;\n#endif\n}\n";
    for engine in ["steps=true", "steps=false"] {
        let mut project = Project::new(&[("k.cu", source)]);
        let failed = project
            .set("CUDA_ARCHS", "80,90")
            .build(&[engine, "file=k.cu"])
            .fails_with(&["could not compile k.cu"]);
        let (diagnostics, rest) = failed.stderr.split_once("\nerror: could not").unwrap();
        assert!(
            diagnostics.starts_with("k.cu:3: error: identifier \"first\" is undefined"),
            "{diagnostics}"
        );
        assert_eq!(diagnostics.matches("\"second\" is undefined").count(), 1);
        assert!(
            rest.contains("command: ") && rest.contains("bin/nvcc") && rest.contains("compute_90")
        );
        assert_eq!(project.report()["outcome"], "failed");
    }
}

#[test]
fn a_warning_is_shown_once_and_can_be_made_an_error_or_silenced() {
    for engine in ["steps=true", "steps=false"] {
        let mut project = Project::new(&[("k.cu", "__global__ void k() { int unused; }")]);
        let warnings =
            project.set("CUDA_ARCHS", "80,90").build(&[engine, "file=k.cu"]).ok().warnings();
        assert_eq!(warnings.matches("\"unused\" was declared").count(), 1, "{warnings}");
        project
            .set("CUDA_ARCHS", "80")
            .build(&[engine, "file=k.cu", "warnings_into_errors"])
            .fails_with(&["k.cu:1: error"]);
        assert_eq!(project.build(&[engine, "file=k.cu", "warnings=false"]).ok().warnings(), "");
    }
}

#[test]
fn bad_settings_are_named_with_their_fix() {
    let mut project = Project::new(&[("k.cu", KERNEL), ("empty/k.h", "")]);
    let refusals: [(&[&str], &[&str]); 13] = [
        (&["compile=k"], &["no files", "source_dir"]),
        (&["source_dir=empty", "compile=k"], &["empty holds no .cu file"]),
        (&["source_dir=absent", "compile=k"], &["absent does not exist"]),
        (&["file=absent.cu", "compile=k"], &["absent.cu does not exist", "package"]),
        (&["file=empty/k.h", "compile=k"], &["empty/k.h is not a source"]),
        (&["file=k.cu", "compile=libk.a"], &["\"libk.a\"", "bare name"]),
        (&["file=k.cu", "compile=../k"], &["\"../k\""]),
        (&["file=k.cu", "compile=cuda"], &["\"cuda\" would shadow"]),
        (&["file=k.cu", "compile=cudart"], &["\"cudart\" would shadow"]),
        (&["file=k.cu", "flag=-arch=sm_80", "compile=k"], &["-arch=sm_80", "CUDA_ARCHS"]),
        (&["file=k.cu", "define=-DX", "compile=k"], &["\"-DX\" is not the name of a macro"]),
        (&["file=k.cu", "opt_level=7", "compile=k"], &["level 7"]),
        (&["file=k.cu", "flag=--no-such-flag", "compile=k"], &["Unknown option '--no-such-flag'"]),
    ];
    for (calls, words) in refusals {
        project.call(calls).fails_with(words);
    }
    for variable in [
        "NVCC_BUILD_MEMORY",
        "NVCC_BUILD_CACHE",
        "NVCC_BUILD_CACHE_SIZE",
        "NVCC_BUILD_STEPS",
        "NVCC_BUILD_SKIP",
    ] {
        project
            .set(variable, "plenty")
            .build(&["file=k.cu"])
            .fails_with(&[variable, "plenty", "help:"]);
        project.unset(variable);
    }
}

#[test]
fn works_outside_a_build_script_given_an_output_folder() {
    let project = Project::new(&[("k.c", "int k;")]);
    let call = |calls: &[&str]| {
        crate::support::run(project.command(env!("CARGO_BIN_EXE_script")).args(calls))
    };
    call(&["file=k.c", "compile=k"]).fails_with(&["OUT_DIR", "out_dir(..)"]);
    assert_eq!(
        call(&["file=k.c", "out_dir=built", "cargo_metadata=false", "compile=k"]).ok().stdout,
        ""
    );
    assert!(project.root.join("built/libk.a").exists());
}

/// A header that declares `cospi` as glibc 2.41 does stands in for that release.
#[test]
fn the_clash_of_cuda_12_with_glibc_2_41_is_explained() {
    let header = "#include_next <math.h>\nextern \"C\" double cospi(double) noexcept(true);\n";
    let mut project =
        Project::new(&[("k.cu", KERNEL), ("glibc/cmath", &header.replace("math.h", "cmath"))]);
    project.set("CUDA_HOME", crate::support::tools::toolkit("12.9"));
    project.build(&["file=k.cu", "include=glibc"]).fails_with(&["glibc 2.41", "CUDA 13"]);
}

#[test]
fn a_source_cannot_pass_for_a_compiler() {
    let sources = [
        "#error Memory allocation failure",
        "static_assert(false, \"\\nKilled\\nvirtual memory exhausted\");",
        "int a = b(\"Unresolved extern function\");",
        "#error unsupported GNU version",
    ];
    for source in sources {
        let failed = Project::new(&[("k.cu", source)]).build(&["file=k.cu"]);
        let failed = failed.fails_with(&["could not compile k.cu"]);
        assert!(!failed.stderr.contains("help:"), "{}", failed.stderr);
    }
}

#[test]
fn an_argument_that_nvcc_refuses_is_named_with_its_fix() {
    let mut project = Project::new(&[("k.cu", ""), ("marked", "\u{feff}-DA")]);
    for (flag, words) in [
        ("-march=native", "`host_flag(\"-march=native\")`"),
        ("-Werror", "`warnings_into_errors(true)`"),
        ("-Werror=return-type", "`host_flag(..)`"),
        ("-Ofast", "`host_flag(..)`"),
        ("-std=gnu++17", "`std(..)`"),
        ("-optf=marked", "marked is saved as UTF-8 with a byte-order mark, which nvcc"),
        ("-Xcompiler=@marked", "marked is saved as UTF-8 with a byte-order mark, which gcc"),
    ] {
        project.build(&["file=k.cu", &format!("flag={flag}")]).fails_with(&[words]);
    }
    for variable in ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"] {
        for (value, words) in [
            ("\"unclosed", "close the quote"),
            ("-fPIC", "put -Xcompiler before it"),
            ("-optf absent", "check the path"),
        ] {
            let failed = project.set(variable, value).build(&["file=k.cu"]);
            let failed = failed.fails_with(&[&format!("{variable} holds: {value}"), words]);
            assert!(!failed.stderr.contains("CUDA_HOME"), "{}", failed.stderr);
        }
        project.unset(variable);
    }
}
