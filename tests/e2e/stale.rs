//! Changes that no compiler's list of headers shows, and the check that would catch one more.

use crate::support::{KERNEL, PRINT_ANSWER, Project, files_below, run};

const ANSWER: &str =
    "\n#ifdef __cplusplus\nextern \"C\"\n#endif\nint answer(void) { return VALUE; }\n";

fn answer(project: &Project, calls: &[&str]) -> String {
    project.run_c(&project.build(calls).ok(), PRINT_ANSWER)
}

/// gcc names a system header by its real path if that is shorter.
#[test]
fn a_symlink_that_the_compiler_resolves_is_still_followed() {
    for (file, engine) in [("k.c", "steps"), ("k.cu", "steps=true"), ("k.cu", "steps=false")] {
        let mut project = Project::new(&[(file, &format!("#include <value.h>{ANSWER}"))]);
        for number in ["1", "2", "3"] {
            project.write(
                project.outside(&format!("{number}/value.h")),
                format!("#define VALUE {number}"),
            );
        }
        project.write(project.outside("4"), "#define VALUE 4");
        let current = project.outside("the-current-version");
        project.set("CPLUS_INCLUDE_PATH", &current).set("C_INCLUDE_PATH", &current);
        let calls = [&format!("file={file}"), engine];
        for number in ["1", "2"] {
            project.link(&current, number);
            assert_eq!(answer(&project, &calls), number, "{file} {engine}");
        }
        if file == "k.c" {
            for (target, value) in [("../4", "4"), ("../3/value.h", "3")] {
                project.link(current.join("value.h"), target);
                assert_eq!(answer(&project, &calls), value);
            }
        }
    }
}

#[test]
fn a_header_that_pragma_once_skipped_counts() {
    let header = "#pragma once\n#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n";
    for second in ["\"b/other.h\"", "SECOND"] {
        let source = format!("#include \"a/cfg.h\"\n#include {second}{ANSWER}");
        let project = Project::new(&[("k.c", &source), ("a/cfg.h", header), ("b/other.h", header)]);
        let calls = ["file=k.c", "define=SECOND=\"b/other.h\""];
        ["a/cfg.h", "b/other.h"].iter().for_each(|file| project.backdate(file));
        assert_eq!(answer(&project, &calls), "1");
        project.write("b/other.h", header);
        assert_eq!(answer(&project, &calls), "2");
        project.write("b/other.h", header.replace('2', "3"));
        project.backdate("b/other.h");
        assert_eq!(answer(&project, &calls), "3");
    }
}

#[test]
fn a_precompiled_header_counts_and_so_does_the_header_behind_it() {
    let source = format!("#include \"x.h\"{ANSWER}");
    let project = Project::new(&[("k.c", &source), ("x.h", "#define VALUE 1\n")]);
    assert_eq!(answer(&project, &["file=k.c"]), "1");
    for value in ["2", "3"] {
        project.write("other.h", format!("#define VALUE {value}\n"));
        run(project.command("gcc").args(["-O3", "-fPIC", "other.h", "-o", "x.h.gch"])).ok();
        assert_eq!(answer(&project, &["file=k.c"]), value);
    }
}

#[test]
fn has_include_counts_behind_any_macro() {
    for (definition, test, call) in [
        ("#define HAVE __has_include", "HAVE(\"x.h\")", "steps"),
        ("#define GLUE(a, b) a##b", "GLUE(__has_inc, lude)(\"x.h\")", "steps"),
        ("", "HAVE(\"x.h\")", "define=HAVE=__has_include"),
    ] {
        let source = format!(
            "{definition}\n#if {test}\n#define VALUE 2\n#else\n#define VALUE 1\n#endif{ANSWER}"
        );
        let project = Project::new(&[("k.c", &source)]);
        assert_eq!(answer(&project, &["file=k.c", call]), "1");
        project.write("x.h", "");
        assert_eq!(answer(&project, &["file=k.c", call]), "2", "{test}");
    }
}

/// The compiler sees the swapped files, and by the time it ends they are swapped back.
#[test]
fn older_files_that_are_swapped_in_during_a_compile_poison_no_entry() {
    for swap in [
        "mv inc x; mv old inc; mv x old",
        "mv inc/sub x; mv old/sub inc/sub; mv x old/sub",
        "mv inc/sub/value.h x; mv old/sub/value.h inc/sub/value.h; mv x old/sub/value.h",
    ] {
        let source = format!("#include \"sub/value.h\"{ANSWER}");
        let files = [
            ("k.c", &*source),
            ("1.h", "#define VALUE 1"),
            ("2.h", "#define VALUE 2"),
            ("once", ""),
        ];
        let mut project = Project::new(&files);
        project.link("inc/sub/value.h", "../../1.h");
        project.link("old/sub/value.h", "../../2.h");
        let compiler = format!(
            "case \"$*\" in *k.c*) if rm once 2>/dev/null; then {swap}; g++ \"$@\"; {swap}; exit; fi; esac; g++ \"$@\""
        );
        project.set("NVCC_CCBIN", project.program("c++", &compiler));
        assert_eq!(answer(&project, &["file=k.c", "include=inc"]), "2");
        assert_eq!(answer(&project, &["file=k.c", "include=inc"]), "1", "{swap}");
    }
}

#[test]
fn the_device_pass_has_the_macros_that_host_flags_set() {
    for (flag, test) in
        [("-Ofast", "defined __FAST_MATH__"), ("-O0", "!defined __USE_EXTERN_INLINES")]
    {
        let source = format!("#if !({test})\n#error the macros differ\n#endif\n");
        let project = Project::new(&[("k.cu", &source)]);
        project.call(&["file=k.cu", &format!("host_flag={flag}"), "compile_fatbins=k"]).ok();
        assert_eq!(project.record("k.cu")["engine"], "steps");
    }
}

#[test]
fn checked_in_bindings_notice_a_header_that_a_variable_supplies() {
    let mut project = Project::new(&[("api.h", "#include <real.h>\nvoid scale(real by);")]);
    let [first, second] = ["first", "second"].map(|name| project.outside(name));
    let write = |project: &Project, folder: &std::path::Path, ty: &str| {
        project.write(folder.join("real.h"), format!("typedef {ty} real;"));
    };
    write(&project, &first, "float");
    write(&project, &second, "float");
    let calls = ["header=api.h", "checked_in_bindings=api.rs"];
    project.set("NVCC_BUILD_SKIP", "1").set("CPATH", &first);
    project.set("NVCC_BUILD_BINDINGS", "update").build(&calls).ok();
    project.set("NVCC_BUILD_BINDINGS", "check").set("CPATH", &second).build(&calls).ok();
    write(&project, &second, "double");
    project.build(&calls).fails_with(&["not current", "real.h has changed"]);
}

#[test]
fn verify_accepts_right_results_and_names_a_wrong_one() {
    let source = format!("#include <cassert>\n{KERNEL}\nvoid check(int x) {{ assert(x); }}");
    let mut project = Project::new(&[("k.cu", &source), ("c.c", "int number = 1234567;")]);
    project.set("NVCC_BUILD_VERIFY", "1");
    for profile in [&[][..], &["opt_level=0", "debug"]] {
        let built = project.build(&[&["file=k.cu", "file=c.c"], profile].concat()).ok();
        assert_eq!(built.warnings(), "");
    }

    let lies = "sed -i s/1234567/7654321/ c.c; \"$@\"; sed -i s/7654321/1234567/ c.c";
    project.set("NVCC_BUILD_WRAPPER", project.program("liar", lies));
    project.build(&["file=c.c"]).fails_with(&["c.c differs from a plain compile, in .data"]);
    assert!(
        files_below(&project.out_dir).iter().any(|file| file.to_str().unwrap().contains("plain-c"))
    );
}
