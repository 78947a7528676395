//! Which of nvcc's steps each kind of edit runs.

mod module_id;
mod positions;
mod progress;
mod ptxas_options;
mod verify;

use crate::support::{KERNEL, PRINT_ANSWER, Project};

/// The steps that the last build ran, apart from preprocessing.
fn compilers_run(project: &Project) -> Vec<String> {
    let mut steps = project.steps_run();
    steps.retain(|step| !step.starts_with("preprocess"));
    steps
}

fn built(source: &str, archs: &str) -> Project {
    let mut project = Project::new(&[("k.cu", source), ("k.h", "#if 0\nunread\n#endif\n")]);
    project
        .set("NVCC_BUILD_FINGERPRINT", "off")
        .set("CUDA_ARCHS", archs)
        .build(&["file=k.cu"])
        .ok();
    project
}

#[test]
fn each_edit_runs_only_what_it_touches() {
    let mut project = built(&format!("#include \"k.h\"\n{KERNEL}"), "80");
    let before = project.library_bytes();
    project.edit("k.cu", "extern", "// a comment\n\n  /* and one more */ extern");
    project.edit("k.h", "unread", "still\nunread");
    project.build(&["file=k.cu"]).ok();
    assert_eq!(project.steps_run(), ["preprocess compute_80", "preprocess host"]);
    assert!(project.library_bytes() == before);

    project.edit("k.cu", "42", "43");
    let build = project.build(&["file=k.cu"]).ok();
    assert_eq!(
        compilers_run(&project),
        ["assemble", "cicc compute_80", "cudafe++", "host compile"]
    );
    assert_eq!(project.run_c(&build, PRINT_ANSWER), "43");

    project.edit("k.cu", "= 7", "= 8");
    project.build(&["file=k.cu"]).ok();
    assert_eq!(
        compilers_run(&project),
        ["assemble", "cicc compute_80", "cudafe++", "fatbinary", "ptxas sm_80"]
    );

    project.set("CUDA_ARCHS", "80,90").build(&["file=k.cu"]).ok();
    let added = [
        "assemble",
        "cicc compute_90",
        "fatbinary",
        "preprocess compute_90",
        "preprocess stubs",
        "ptxas sm_90",
    ];
    assert_eq!(project.steps_run(), added);

    project.set("OPT_LEVEL", "0").set("DEBUG", "true").build(&["file=k.cu"]).ok();
    assert_eq!(compilers_run(&project), ["assemble", "cudafe++", "host compile"]);
}

#[test]
fn equal_text_shares_one_cicc_unless_libdevice_would_tell_the_architectures_apart() {
    let ciccs = |project: Project| {
        project.steps_run().iter().filter(|step| step.starts_with("cicc")).count()
    };
    assert_eq!(ciccs(built(KERNEL, "80,86,89")), 1);
    assert_eq!(ciccs(built("__global__ void k(float *x) { *x = sinpif(*x); }", "80,86")), 2);
}

#[test]
fn code_that_can_tell_its_line_the_architectures_or_the_optimisation_is_recompiled() {
    let source = "__global__ void k(int *out) { out[0] = __builtin_LINE(); constexpr int all[] = {__CUDA_ARCH_LIST__}; out[1] = sizeof all;\n\
                  #ifdef __OPTIMIZE__\nout[2] = 1;\n#endif\n}\nvoid launch() { k<<<1, 1>>>(0); }";
    let mut project = built(source, "80");
    let reassembles = |project: &Project| {
        project.build(&["file=k.cu"]).ok();
        project.steps_run().contains(&"ptxas sm_80".to_owned())
    };
    project.write("k.cu", format!("\n{source}"));
    assert!(reassembles(&project));
    assert!(reassembles(project.set("OPT_LEVEL", "0")));
    assert!(reassembles(project.set("CUDA_ARCHS", "80,90")));
}

#[test]
fn diagnostics_follow_their_lines() {
    let source = "__global__ void k() {\n  int unused;\n}\nint host(int ignored) { return 0; }\n";
    let project = built(source, "80");
    project.write("k.cu", format!("\n\n\n{source}"));
    assert!(project.build(&["file=k.cu"]).ok().warnings().starts_with("k.cu:5: warning"));
    assert_eq!(compilers_run(&project), ["cicc compute_80"]);

    // gcc's warnings go by the line markers in cudafe++'s stored output.
    let warnings = project.build(&["file=k.cu", "warnings"]).ok().warnings();
    assert!(warnings.contains("k.cu:7:"), "{warnings}");
    project.write("k.cu", format!("\n{source}"));
    let warnings = project.build(&["file=k.cu", "warnings"]).ok().warnings();
    assert!(
        warnings.contains("k.cu:3: ")
            && warnings.contains("k.cu:5:")
            && !warnings.contains("k.cu:7:"),
        "{warnings}"
    );
}

#[test]
fn anything_unusual_goes_to_plain_nvcc_and_the_report_says_why() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let reason = |project: &Project, call| {
        project.build(&["file=k.cu", call]).ok();
        assert_eq!(project.steps_run(), ["nvcc"]);
        project.record("k.cu")["why_not_steps"].as_str().unwrap().to_owned()
    };
    assert!(reason(&project, "host_flag=-fstack-usage").contains("-fstack-usage"));
    assert!(reason(&project, "flag=--time=times.csv").contains("--time"));
    assert!(reason(project.set("NVCC_BUILD_STEPS", "off"), "steps=true").contains("switched off"));
}

#[test]
fn host_code_is_compiled_beside_cicc_and_again_if_the_stubs_turn_out_to_differ() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    // cicc would otherwise end before cudafe++ does.
    let slow = r#"case " $* " in *-D__CUDA_ARCH__*" -E "*k.cu*) sleep $PAUSE; esac; exec g++ "$@""#;
    project.set("CXX", project.program("c++", slow)).set("NVCC_BUILD_MEMORY", "64G");
    project.set("PAUSE", "0").build(&["file=k.cu"]).ok();
    project.edit("k.cu", "42", "43");
    project.set("PAUSE", "5").build(&["file=k.cu"]).ok();
    project.set("PAUSE", "0");
    let record = project.record("k.cu");
    let step = |name: &str| {
        record["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap()
    };
    let (host, cicc) = (step("preprocess stubs"), step("cicc compute_80"));
    assert!(
        host["start"].as_f64().unwrap()
            < cicc["start"].as_f64().unwrap() + cicc["seconds"].as_f64().unwrap()
    );

    // The old stubs still compile, but lack the new kernel; then they no longer compile.
    project.edit("k.cu", "extern \"C\" int", "__global__ void added() {}\nextern \"C\" int");
    project.build(&["file=k.cu"]).ok();
    assert!(
        crate::support::tools::inspect("nm", &[], &project.library())
            .contains("__device_stub__Z5added")
    );
    project.edit("k.cu", "void added() {}", "void renamed(int) {}");
    assert_eq!(project.run_c(&project.build(&["file=k.cu"]).ok(), PRINT_ANSWER), "43");

    project.edit("k.cu", "answer()", "answer(int ignored)");
    project
        .build(&["file=k.cu", "host_flag=-Werror=unused-parameter"])
        .fails_with(&["unused parameter", "step: host compile"]);
}

#[test]
#[ignore = "needs a GPU of architecture 90"]
fn programs_from_reused_steps_give_the_right_results() {
    let cases = [
        ("steps", "exact"),
        ("rdc", "exact"),
        ("debug", "exact"),
        ("steps", "split"),
        ("steps", "draft"),
    ];
    std::thread::scope(|scope| {
        for (call, mode) in cases {
            scope.spawn(move || edit_and_run(call, mode));
        }
    });
}

fn edit_and_run(call: &str, mode: &str) {
    let mut project =
        Project::new(&[("k.cu", include_str!("../fixtures/differential/checked.cu"))]);
    project
        .unset("CUDA_VISIBLE_DEVICES")
        .set("NVCC_BUILD_MODE", mode)
        .set("NVCC_BUILD_FINGERPRINT", "always");
    let answer = |project: &Project, unneeded: &str| {
        let build = project.build(&["file=k.cu", "flag=--extended-lambda", call]).ok();
        assert_eq!(project.record("k.cu")["engine"], "steps");
        assert!(!project.steps_run().iter().any(|step| step.starts_with(unneeded)), "{mode}");
        project.run_c(&build, PRINT_ANSWER)
    };
    // The PTX that is compiled just in time comes from a cicc run for 80.
    project.build(&["file=k.cu", "flag=--extended-lambda", call]).ok();
    let by_jit = answer(project.set("CUDA_ARCHS", "80,86"), "cicc");
    assert_eq!(by_jit, "1226", "{mode}");

    assert_eq!(answer(project.set("CUDA_ARCHS", "80,86,90"), "ptxas sm_8"), "1226");
    project.edit("k.cu", "__constant__", "// a comment\n\n__constant__");
    assert_eq!(answer(&project, "cicc"), "1226");
    project.edit("k.cu", "total + 0", "total + 1");
    assert_eq!(answer(&project, "cicc"), "1227");
    project.edit("k.cu", "&total, 100", "&total, 200");
    assert_eq!(answer(&project, "nvcc"), "1427");
    project.edit(
        "k.cu",
        "__constant__",
        "extern \"C\" void changes_the_module_id() {}\n__constant__",
    );
    assert_eq!(answer(&project, "nvcc"), "1427");
}
