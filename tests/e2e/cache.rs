//! What hits, what misses, and what damage costs.

use crate::support::{KERNEL, PRINT_ANSWER, Project, Run, files_below, run, tools};
use std::fs::File;
use std::process::Stdio;

/// C compiles in a hundredth of the time, and goes through the same cache.
const ANSWER_C: &str = "#include \"value.h\"\nint answer(void) { return VALUE; }";
const ENGINES: [&str; 2] = ["steps=true", "steps=false"];

fn answer(project: &Project, calls: &[&str]) -> String {
    project.run_c(&project.build(calls).ok(), PRINT_ANSWER)
}

#[test]
fn another_checkout_hits_and_would_have_built_the_same_bytes() {
    let source = "#include <cassert>\n#include \"generated.h\"\n\
                  namespace { __global__ void hidden(int *p) { assert(p); generated(p); int unused; } }\n\
                  extern \"C\" const char *launch() { hidden<<<1, 1>>>(0); return __FILE__; }";
    for engine in ENGINES {
        let checkout = |folder| {
            let project = Project::in_folder(folder, &[("k.cu", source)]);
            project.write(
                project.out_dir.join("generated.h"),
                "__device__ void generated(int *p) { assert(*p); }",
            );
            project
        };
        let build = |project: &Project| {
            let (file, include) = (project.root.join("k.cu"), project.out_dir.display());
            project
                .build(&[
                    engine,
                    "debug",
                    &format!("file={}", file.display()),
                    &format!("include={include}"),
                ])
                .ok()
        };
        let (first, mut second, third) =
            (checkout("one"), checkout("another one"), checkout("a third"));
        let warnings = build(&first).warnings();
        assert!(warnings.contains("unused"));
        assert_eq!(build(second.set("NVCC_BUILD_CACHE_DIR", first.cache())).warnings(), warnings);
        assert!(second.steps_run().is_empty());
        build(&third);
        assert!(
            first.library_bytes() == second.library_bytes()
                && first.library_bytes() == third.library_bytes(),
            "{engine}"
        );
    }
}

#[test]
fn line_information_ties_a_result_to_its_folder_and_mtime() {
    let (first, mut second) =
        (Project::new(&[("k.cu", KERNEL)]), Project::new(&[("k.cu", KERNEL)]));
    first.build(&["file=k.cu", "line_info"]).ok();
    second.set("NVCC_BUILD_CACHE_DIR", first.cache()).build(&["file=k.cu", "line_info"]).ok();
    let ptx = tools::cuobjdump(&["-ptx"], &second.library());
    assert!(
        ptx.contains(second.root.to_str().unwrap()) && !ptx.contains(first.root.to_str().unwrap())
    );
    second.write("k.cu", KERNEL);
    second.build(&["file=k.cu", "line_info"]).ok();
    assert!(second.steps_run().contains(&"ptxas sm_80".to_owned()));
}

#[test]
fn sly_changes_miss() {
    let source = "#include \"value.h\"\n#if __has_include(<bonus.h>)\n#define BONUS 10\n#else\n#define BONUS 0\n#endif\n\
                  #ifdef __cplusplus\nextern \"C\"\n#endif\nint answer() { return VALUE + BONUS; }";
    for (file, engine) in
        [("src/k.c", ENGINES[0]), ("src/k.cu", ENGINES[0]), ("src/k.cu", ENGINES[1])]
    {
        let mut project = Project::new(&[
            (file, source),
            ("late/value.h", "#define VALUE 1"),
            ("extra/bonus.h", ""),
        ]);
        let calls =
            [&format!("file={file}"), engine, "flag=-Iflagged", "include=early", "include=late"];
        assert_eq!(answer(&project, &calls), "1");

        let header = project.root.join("late/value.h");
        let mtime = header.metadata().unwrap().modified().unwrap();
        project.write(&header, "#define VALUE 2");
        File::options().write(true).open(&header).unwrap().set_modified(mtime).unwrap();
        assert_eq!(answer(&project, &calls), "2");

        project.write("early/value.h", "#define VALUE 3");
        assert_eq!(answer(&project, &calls), "3");
        project.write("src/value.h", "#define VALUE 4");
        assert_eq!(answer(&project, &calls), "4");

        let probed = if file.ends_with(".c") { "late/bonus.h" } else { "flagged/bonus.h" };
        project.write(probed, "");
        assert_eq!(answer(&project, &calls), "14");
        std::fs::remove_file(project.root.join(probed)).unwrap();
        assert_eq!(answer(&project, &calls), "4");
        assert!(project.compiled().is_empty());
        assert_eq!(answer(project.set("CPATH", "extra"), &calls), "14");
    }
}

#[test]
fn a_header_that_shadows_one_of_the_system_misses() {
    let project =
        Project::new(&[("k.c", "#include <limits.h>\nint answer(void) { return CHAR_BIT; }")]);
    assert_eq!(answer(&project, &["file=k.c", "include=mine"]), "8");
    project.write("mine/limits.h", "#define CHAR_BIT 9");
    assert_eq!(answer(&project, &["file=k.c", "include=mine"]), "9");
}

#[test]
fn a_file_that_a_flag_names_is_part_of_the_key() {
    let project =
        Project::new(&[("k.c", "int answer(void) { return VALUE; }"), ("flags", "-DVALUE=1")]);
    assert_eq!(answer(&project, &["file=k.c", "host_flag=@flags"]), "1");
    project.write("flags", "-DVALUE=2");
    assert_eq!(answer(&project, &["file=k.c", "host_flag=@flags"]), "2");
}

#[test]
fn a_toolkit_or_a_compiler_that_is_replaced_in_place_misses() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let copy = project.outside("toolkit");
    run(project.command("cp").arg("-rs").arg(tools::toolkit("13.0")).arg(&copy)).ok();
    let compiler = project.program("c++", "exec g++ \"$@\"");
    project.set("CUDA_HOME", &copy).set("NVCC_CCBIN", compiler).build(&["file=k.cu"]).ok();

    std::fs::remove_file(copy.join("bin/ptxas")).unwrap();
    std::os::unix::fs::symlink(tools::toolkit("newest").join("bin/ptxas"), copy.join("bin/ptxas"))
        .unwrap();
    project.build(&["file=k.cu"]).ok();
    assert_eq!(project.record("k.cu")["why"], serde_json::json!(["the toolkit changed"]));
    assert!(project.steps_run().contains(&"ptxas sm_80".to_owned()));

    project.program("c++", &format!("exec g++-{} \"$@\"", tools::other_gcc()));
    project.build(&["file=k.cu"]).ok();
    assert!(
        project.record("k.cu")["why"]
            .as_array()
            .unwrap()
            .contains(&"the host compiler changed".into())
    );
}

#[test]
fn what_reads_the_clock_or_embeds_a_file_is_not_stored() {
    let embeds = "asm(\".pushsection .rodata\\nblob: .incbin \\\"blob\\\"\\n.popsection\");\n\
                  extern const char blob[] __attribute__((visibility(\"hidden\")));\nextern \"C\" int answer() { return blob[0]; }";
    let project = Project::new(&[
        ("time.c", "const char *when = __TIME__;"),
        ("k.cu", embeds),
        ("blob", "A"),
    ]);
    assert_eq!(answer(&project, &["file=time.c", "file=k.cu"]), "65");
    project.write("blob", "B");
    assert_eq!(answer(&project, &["file=time.c", "file=k.cu"]), "66");
    assert_eq!(
        project.record("time.c")["why"],
        serde_json::json!(["it cannot be cached: time.c uses __TIME__"])
    );
}

#[test]
fn a_file_that_changes_while_it_compiles_is_not_stored() {
    let mut project =
        Project::new(&[("k.c", ANSWER_C), ("value.h", "#define VALUE 1"), ("edit", "")]);
    let edits_once = "g++ \"$@\" || exit\ncase \"$*\" in *k.c*) rm edit 2>/dev/null && echo '#define VALUE 2' >value.h; esac; true";
    project.set("NVCC_CCBIN", project.program("c++", edits_once));
    assert_eq!(answer(&project, &["file=k.c"]), "1");
    assert_eq!(answer(&project, &["file=k.c"]), "2");
}

#[test]
fn finished_work_is_kept_when_another_file_fails() {
    let late_failure = "int broken(void) { return }";
    let mut project =
        Project::new(&[("good.c", &"int a;\n".repeat(5000)), ("bad.c", late_failure)]);
    // With one slot the larger file goes first.
    project.set("NUM_JOBS", "1").build(&["file=good.c", "file=bad.c"]).fails_with(&["bad.c"]);
    project.write("bad.c", "int fixed;");
    project.clean();
    project.build(&["file=good.c", "file=bad.c"]).ok();
    assert_eq!(project.compiled(), ["bad.c"]);
}

#[test]
fn two_builds_at_once_compile_once() {
    let first = Project::new(&[("k.cu", KERNEL)]);
    let mut second = Project::new(&[("k.cu", KERNEL)]);
    second.set("NVCC_BUILD_CACHE_DIR", first.cache());
    let start = |project: &Project| {
        project
            .script(&["file=k.cu", "compile=k"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for build in [start(&first), start(&second)] {
        Run::from(build.wait_with_output().unwrap()).ok();
    }
    assert_eq!([first.compiled(), second.compiled()].concat(), ["k.cu"]);
    assert!(first.library_bytes() == second.library_bytes());
}

#[test]
fn damaged_entries_cost_only_time() {
    let project = Project::new(&[("k.cu", KERNEL)]);
    project.build(&["file=k.cu"]).ok();
    let expected = project.library_bytes();
    let damages: [fn(&mut Vec<u8>); 2] =
        [|bytes| bytes.truncate(bytes.len() / 2), |bytes| *bytes.last_mut().unwrap() ^= 1];
    for damage in damages {
        for path in files_below(&project.cache()) {
            let mut bytes = std::fs::read(&path).unwrap();
            damage(&mut bytes);
            std::fs::write(path, bytes).unwrap();
        }
        project.clean();
        project.build(&["file=k.cu"]).ok();
        assert!(project.compiled() == ["k.cu"] && project.library_bytes() == expected);
    }
}

#[test]
fn a_cache_that_cannot_be_used_or_written_costs_only_time() {
    let mut project =
        Project::new(&[("k.c", ANSWER_C), ("value.h", "#define VALUE 1"), ("a file", "")]);
    project.build(&["file=k.c"]).ok();
    // A file in the place of each folder makes every write fail, as a full disk does.
    for shard in 0..256 {
        let path = project.cache().join(format!("v1/{shard:02x}"));
        let _ = std::fs::remove_dir_all(&path);
        std::fs::write(path, "").unwrap();
    }
    assert_eq!(answer(&project, &["file=k.c"]), "1");
    assert_eq!(std::fs::read_dir(project.cache().join("v1/busy")).unwrap().count(), 0);

    for unusable in ["a file/cache", "/proc/cache"] {
        let build = project.set("NVCC_BUILD_CACHE_DIR", unusable).build(&["file=k.c"]).ok();
        assert!(build.warnings().contains("is not used"));
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "1");
    }
}

#[test]
fn stays_under_its_cap() {
    let mut project = Project::new(&[]);
    project.set("NVCC_BUILD_CACHE_SIZE", "250K");
    for round in 0..8 {
        project.write("k.c", format!("char large[100000] = {{{round} + 1}};"));
        project.build(&["file=k.c"]).ok();
    }
    let size: u64 =
        files_below(&project.cache()).iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!(size <= 250 * 1024 && project.cache().join("CACHEDIR.TAG").exists(), "{size}");
    project.build(&["file=k.c"]).ok();
    assert!(project.compiled().is_empty());
}
