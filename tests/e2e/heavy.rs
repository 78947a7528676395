//! What makes heavy files fast: threads, modes, the fingerprint, and real crates' flags.

use crate::support::{KERNEL, PRINT_ANSWER, Project, files_below, run, tools};

/// Enough kernels that ptxas is given threads.
pub const MANY_KERNELS: &str = r#"
__constant__ float bias = 1;
template <int N> __device__ __noinline__ float shared(float x) { return x * N + 1; }
template <int N> __global__ void wave(float *x) {
    __shared__ float tile[32];
    tile[threadIdx.x] = sinf(x[threadIdx.x] * N) + bias;
    __syncthreads();
    x[N] = N % 3 ? tile[N] : shared<N % 2>(tile[1]);
}
template <int... N> void launch_all(float *x) { int all[] = {(wave<N><<<1, 1>>>(x), 0)...}; (void)all; }
extern "C" void launch(float *x) { launch_all<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12>(x); }
"#;

fn ran(project: &Project, tool: &str) -> bool {
    project.steps_run().iter().any(|step| step.starts_with(tool))
}

/// The fat binary from an empty cache.
fn fatbin(project: &mut Project, jobs: &str, calls: &[&str]) -> Vec<u8> {
    project.clean();
    project.set("NVCC_BUILD_CACHE", "off").set("NUM_JOBS", jobs);
    project.call(&[&["file=k.cu"], calls, &["compile_fatbins=k"]].concat()).ok();
    std::fs::read(project.record("k.cu")["output"].as_str().unwrap()).unwrap()
}

#[test]
fn the_number_of_threads_changes_no_byte_in_any_mode() {
    let mut project = Project::new(&[("k.cu", MANY_KERNELS)]);
    project.set("CUDA_HOME", tools::matrix_toolkit());
    project.set("CUDA_ARCHS", "90").set("NVCC_BUILD_PARTS", "2");
    let is_long_run = std::env::var_os("MATRIX_TOOLKIT").is_some();
    if is_long_run {
        project.set(
            "CUDA_ARCHS",
            if tools::matrix_toolkit().join("conda-meta").exists() {
                "80,90a"
            } else {
                "80,90a,120"
            },
        );
    }

    let mut results = Vec::new();
    for mode in ["exact", "split", "Draft"] {
        let wide = fatbin(project.set("NVCC_BUILD_MODE", mode), "15", &[]);
        let steps = project.record("k.cu")["steps"].as_array().unwrap().clone();
        let mut ptxas: Vec<_> = steps.iter().map(|step| step["name"].as_str().unwrap()).collect();
        ptxas.retain(|name| name.starts_with("ptxas sm"));
        let distinct = std::collections::BTreeSet::from_iter(&ptxas).len();
        assert!(distinct > 0 && distinct == ptxas.len(), "a note was not understood: {ptxas:?}");
        let steps = if mode == "split" { "steps=true" } else { "steps=false" };
        assert!(wide == fatbin(&mut project, "1", &[steps]), "{mode}");
        results.push(wide);
    }
    assert!(is_long_run || results[0] != results[1] && results[0] != results[2]);
}

#[test]
fn ptxas_gets_the_idle_slots_that_memory_allows() {
    let mut project = Project::new(&[("k.cu", MANY_KERNELS)]);
    let (copy, log) = (project.outside("toolkit"), project.outside("log"));
    run(project.command("cp").arg("-rs").arg(tools::toolkit("13.0")).arg(&copy)).ok();
    std::fs::remove_file(copy.join("bin/ptxas")).unwrap();
    let real = tools::toolkit("13.0").join("bin/ptxas");
    project.program("toolkit/bin/ptxas", &format!("echo \"$*\" >{log:?}; exec {real:?} \"$@\""));
    project.set("CUDA_HOME", copy).set("NVCC_BUILD_FINGERPRINT", "off");
    // With a second image, the thread that ran cicc may still hold its slot when ptxas starts.
    project.set("CUDA_ARCHS", "80-real");
    for (memory, threads) in [("100G", "-split-compile=6 "), ("3600M", "-split-compile=3 ")] {
        fatbin(project.set("NVCC_BUILD_MEMORY", memory), "6", &[]);
        let options = project.read(&log);
        assert!(options.contains(threads), "{options}");
    }
}

#[test]
fn a_mode_that_is_unknown_is_refused_and_one_that_the_toolkit_lacks_is_reported() {
    let mut project = Project::new(&[("c.c", "int c;")]);
    project
        .set("NVCC_BUILD_MODE", "fast")
        .build(&["file=c.c"])
        .fails_with(&["\"fast\"", "exact, split, draft"]);
    let built = project
        .set("NVCC_BUILD_MODE", "draft")
        .set("CUDA_HOME", tools::toolkit("12.0"))
        .build(&["file=c.c"]);
    assert!(built.ok().warnings().contains("built exactly: it needs CUDA 12.9"));
    let built = project.set("NVCC_BUILD_MODE", "split").build(&["file=c.c", "device_debug"]);
    assert!(built.ok().warnings().contains("Split is not used, and the code is built exactly"));
}

#[test]
fn a_fingerprint_spares_the_optimiser_and_keeps_todays_warnings_and_stubs() {
    let mut project =
        Project::new(&[("k.cu", &format!("#include \"k.h\"\n{KERNEL}")), ("k.h", "")]);
    project.set("NVCC_BUILD_FINGERPRINT", "always").build(&["file=k.cu"]).ok();
    project.write("k.h", "\ninline __device__ int never() { int unused; return 1; }\n");
    project.edit("k.cu", "42", "43");
    project.edit("k.cu", "__global__", "static int above;\n\n  __global__");
    let built = project.set("NVCC_BUILD_VERIFY", "1").build(&["file=k.cu"]).ok();
    assert!(ran(&project, "fingerprint") && !ran(&project, "cicc") && !ran(&project, "ptxas"));
    assert!(
        built.warnings().contains("k.h:2") || built.warnings().contains("k.h(2)"),
        "{}",
        built.warnings()
    );
    assert_eq!(project.run_c(&built, PRINT_ANSWER), "43");

    project.edit("k.cu", "= 7", "= 8");
    project.unset("NVCC_BUILD_VERIFY").build(&["file=k.cu"]).ok();
    assert!(ran(&project, "cicc"));
    project.call(&["file=k.cu", "line_info", "ptx", "compile_fatbins=k"]).ok();
    assert!(!ran(&project, "fingerprint"));
}

/// The table of lines, and the line of each declaration and inlined call.
fn debug_lines(project: &Project) -> Vec<String> {
    let object = files_below(&project.out_dir.join("nvcc-build/k/obj")).remove(0);
    let dump = tools::inspect("readelf", &["--debug-dump=decodedline,info"], &object);
    let number = |word: &str| match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None => word.parse().unwrap(),
    };
    let mut lines = Vec::new();
    for line in dump.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if line.contains("DW_AT_decl_line") || line.contains("DW_AT_call_line") {
            lines.push(format!("{} {}", words[1], number(words[words.len() - 1])));
        } else if line.starts_with("k.cu ") || line.starts_with("k.h ") {
            lines.push(words.join(" "));
        }
    }
    lines
}

#[test]
fn a_comment_moves_the_lines_of_debug_information_without_the_host_compiler() {
    let header =
        "struct Point { int x, y;\n int z; };\ninline int twice(Point p) {\n return p.x * 2; }\n";
    let host = "\nint one, two, three, four, five, six;\nint sum(Point p) {\n int a = twice(p);\n\n return a + 100000001; }\n";
    for level in ["opt_level=0", "opt_level=2"] {
        let project = Project::new(&[
            ("k.cu", &format!("#include \"k.h\"\n{KERNEL}{host}")),
            ("k.h", header),
        ]);
        let calls = ["file=k.cu", "debug", level];
        project.build(&calls).ok();
        let before = debug_lines(&project);
        project.edit("k.cu", "int sum", &format!("{}int sum", "// a comment\n".repeat(300)));
        project.edit("k.h", " int z", "\n int z");
        project.build(&calls).ok();
        assert!(!ran(&project, "host compile"), "{:?}", project.steps_run());
        let after = debug_lines(&project);
        assert!(after != before && after.iter().any(|line| line.starts_with("k.cu 309 ")));

        // With this word in the text, gcc is given the true lines.
        project.write("k.cu", project.read("k.cu") + "static_assert(__builtin_LINE(), \"\");");
        project.build(&calls).ok();
        assert!(ran(&project, "host compile"));
        assert_eq!(after, debug_lines(&project));
    }
}

/// cuda-gdb goes by those lines to tell that a breakpoint lies in a kernel.
#[test]
fn with_device_debug_a_launch_stub_has_the_lines_of_its_kernel() {
    let source = "__global__ void fill(int *out) {\n *out = 1;\n}\nint host() { return 2; }\n";
    let project = Project::new(&[("k.cu", source)]);
    project.build(&["file=k.cu", "debug", "device_debug"]).ok();
    assert!(ran(&project, "cicc"));
    let lines = debug_lines(&project);
    assert!(lines.iter().any(|line| line.starts_with("k.cu 3 ")), "{lines:?}");
}

#[test]
fn the_flags_of_real_crates_and_a_script_for_nvcc_keep_the_steps() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    let nvcc = tools::toolkit("13.0").join("bin/nvcc");
    project
        .set("CUDACXX", project.program("bin/nvcc", &format!("\nexec {} \"$@\"", nvcc.display())));
    project.set("NVCC_APPEND_FLAGS", "--threads 4").set("NVCC_BUILD_VERIFY", "1");
    let flags = [
        "-U__CUDA_NO_HALF_OPERATORS__",
        "--verbose",
        "-t0",
        "--split-compile=4",
        "-Xcompiler",
        "-fopenmp",
        "-static-global-template-stub=false",
    ];
    let calls = flags.map(|flag| format!("flag={flag}"));
    let calls: Vec<_> = calls.iter().map(String::as_str).chain(["file=k.cu"]).collect();
    assert_eq!(project.build(&calls).ok().warnings(), "");
    assert_eq!(project.record("k.cu")["engine"], "steps");

    project.program("bin/nvcc", &format!("{} \"$@\" && true", nvcc.display()));
    let built =
        project.unset("NVCC_BUILD_VERIFY").call(&["file=k.cu", "ptx", "compile_fatbins=k"]).ok();
    assert_eq!(built.warnings().matches("nvcc is a wrapper").count(), 1);
}

/// The stand-in spends CPU time before the real cicc runs, in the optimising run or in both.
#[test]
fn a_fingerprint_is_kept_where_it_pays_and_given_up_where_it_is_slow() {
    for (slow_runs, pays) in [("*-lto*) ;; *", true), ("*", false)] {
        let mut project = Project::new(&[("k.cu", KERNEL)]);
        let copy = project.outside("toolkit");
        run(project.command("cp").arg("-rs").arg(tools::toolkit("13.0")).arg(&copy)).ok();
        // nvcc takes its root from its own path.
        for file in ["bin/nvcc", "nvvm/bin/cicc"] {
            std::fs::remove_file(copy.join(file)).unwrap();
        }
        std::fs::copy(tools::toolkit("13.0").join("bin/nvcc"), copy.join("bin/nvcc")).unwrap();
        let real = tools::toolkit("13.0").join("nvvm/bin/cicc");
        let spin = "[ -e \"$0.fast\" ] || while [ \"$(cut -d' ' -f14 /proc/$$/stat)\" -lt 230 ]; do i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; done";
        project.program(
            "toolkit/nvvm/bin/cicc",
            &format!("case \"$*\" in {slow_runs}) {spin}; esac; exec {real:?} \"$@\""),
        );
        let calls = ["file=k.cu", "ptx", "compile_fatbins=k"];
        project.set("CUDA_HOME", &copy).set("NUM_JOBS", "4").call(&calls).ok();
        let steps = project.record("k.cu")["steps"].as_array().unwrap().clone();
        let short = steps.iter().find(|step| step["name"] == "fingerprint compute_80").unwrap();
        assert_eq!(short["outcome"], if pays { "ran" } else { "failed" });

        project.write(copy.join("nvvm/bin/cicc.fast"), "");
        project.edit("k.cu", "42", "43");
        project.call(&calls).ok();
        assert_eq!([ran(&project, "fingerprint"), ran(&project, "cicc")], [pays, !pays]);
    }
}
