//! The calls that real libraries' scripts need: each has its effect, and a change of it rebuilds.

use crate::bindings::generated;
use crate::support::{PRINT_ANSWER, Project, Run, run, tools};

fn answer(project: &Project, calls: &[&str]) -> String {
    project.run_c(&project.build(calls).ok(), PRINT_ANSWER)
}

fn run_rust(project: &Project, built: &Run, program: &str) -> String {
    run(&mut project.command(project.link_rust(built, "lld", program))).ok().stdout
}

#[test]
fn undefine_beats_earlier_defines_and_loses_to_later_ones() {
    let source = "#ifndef N\n#define N 0\n#endif\nint answer(void) { return N; }";
    let mut project = Project::new(&[("k.c", source)]);
    assert_eq!(answer(&project, &["file=k.c", "define=N=1", "undefine=N"]), "0");
    assert_eq!(answer(&project, &["file=k.c", "undefine=N", "define=N=2"]), "2");
    assert_eq!(
        answer(&project, &["undefine=N", "group=g", "group.file=k.c", "group.define=N=3"]),
        "3"
    );
    assert_eq!(answer(project.set("CFLAGS", "-DN=4"), &["file=k.c", "undefine=N"]), "0");
    project
        .build(&["file=k.c", "undefine=-UN"])
        .fails_with(&["\"-UN\" is not the name of a macro"]);
}

#[test]
fn nvcc_gets_a_cuda_file_the_scripts_variables_and_the_flags_that_it_supports() {
    let source = r#"
        #include <value.h>
        #if defined(GONE) || !defined(__CUDACC_EXTENDED_LAMBDA__)
        #error
        #endif
        __global__ void kernel() {}
        extern "C" int answer() { return VALUE; }"#;
    let headers = [("a/value.h", "#define VALUE 1"), ("b/value.h", "#define VALUE 2")];
    let project = Project::new(&[("k.cpp", source), headers[0], headers[1]]);
    let calls = [
        "cuda_file=k.cpp",
        "env=NVCC_PREPEND_FLAGS=-DGONE",
        "undefine=GONE",
        "flag_if_supported=--no-such-flag",
        "flag_if_supported=-Xcompiler=-fno-such-flag",
        "flag_if_supported=-Xptxas=--no-such-flag",
        "flag_if_supported=-maxrregcount",
        "flag_if_supported=--extended-lambda",
    ];
    assert_eq!(answer(&project, &[&calls[..], &["env=CPATH=a"]].concat()), "1");
    assert_eq!(project.record("k.cpp")["engine"], "steps");
    assert_eq!(answer(&project, &["cuda_file=k.cpp", calls[7], "env=CPATH=b"]), "2");
}

#[test]
fn any_variable_of_the_script_reaches_the_compiler_and_the_key() {
    let project = Project::new(&[("k.c", "int answer(void) { return N; }")]);
    let compiler = project.program("g++", r#"exec g++ -DN="$NUMBER" "$@""#);
    let ccbin = format!("ccbin={}", compiler.display());
    assert_eq!(answer(&project, &["file=k.c", &ccbin, "env=NUMBER=1"]), "1");
    assert_eq!(answer(&project, &["file=k.c", &ccbin, "env=NUMBER=2"]), "2");
    project.build(&["file=k.c", "env==1"]).fails_with(&["cannot set the variable"]);
}

#[test]
fn toolkit_dir_beats_the_variables_and_is_never_replaced() {
    let project = Project::new(&[]);
    let call = format!("toolkit_dir={}", tools::toolkit("12.9").display());
    assert!(project.call(&[&call, "toolkit"]).ok().stdout.contains("toolkit: 12.9"));
    let absent = project.call(&["toolkit_dir=absent", "optional", "toolkit"]);
    absent.fails_with(&["toolkit_dir(\"absent\") is not a usable", "no such folder"]);
}

#[test]
fn objects_and_libraries_from_elsewhere_are_linked_and_watched() {
    let main = "int one(void), two(void); int answer(void) { return one() + two(); }";
    let project = Project::new(&[("k.c", main), ("lib/two.c", "int two(void) { return 20; }")]);
    let shell = |line: &str| run(project.command("sh").args(["-c", line])).ok();
    shell("cd lib && cc -c two.c && ar rc libtwo.a two.o");
    let calls =
        ["file=k.c", "object=one.o", "link_search=absent", "link_search=lib", "link_lib=two"];
    project.build(&calls).fails_with(&["the object one.o does not exist"]);
    for number in [1, 2] {
        shell(&format!("echo 'int one(void) {{ return {number}; }}' | cc -xc -c - -o one.o"));
        let built = project.build(&calls).ok();
        assert_eq!(project.run_c(&built, PRINT_ANSWER), format!("2{number}"));
        assert!(built.directives("rerun-if-changed").iter().any(|path| path.ends_with("one.o")));
    }
    project.build(&["object=one.o"]).ok();
    assert!(tools::inspect("nm", &[], &project.library()).contains(" T one"));
}

#[test]
fn an_object_joins_the_device_link() {
    let user = "__device__ int one(); __global__ void kernel(int *out) { *out = one(); }";
    let project = Project::new(&[("k.cu", user), ("one.cu", "__device__ int one() { return 1; }")]);
    let nvcc = tools::toolkit("13.0").join("bin/nvcc");
    run(project.command(nvcc).args(["-dc", "-arch=sm_80", "one.cu"])).ok();
    project.build(&["file=k.cu", "rdc"]).fails_with(&["Undefined reference"]);
    project.build(&["file=k.cu", "rdc", "object=one.o"]).ok();
}

#[test]
fn the_script_names_the_archiver_and_the_cpp_runtime() {
    let mut project = Project::new(&[("k.c", "int answer(void) { return 1; }")]);
    project.build(&["file=k.c"]).ok();
    let log = project.outside("log");
    let archiver =
        project.program("my-ar", &format!("echo \"$MARK $*\" >>{log:?}; exec ar \"$@\""));
    let call = format!("archiver={}", archiver.display());
    project.set("AR", "absent").set("CXXSTDLIB", "c++");
    let runtimes = |name: &str| {
        let stdlib = format!("cpp_link_stdlib={name}");
        let built = project.build(&["file=k.c", &call, "env=MARK=marked", &stdlib]).ok();
        let libraries = built.directives("rustc-link-lib");
        libraries.into_iter().filter(|name| name.contains("c++")).collect::<String>()
    };
    assert_eq!(runtimes("static=stdc++"), "static=stdc++");
    assert_eq!(runtimes("none"), "");
    assert!(
        project.read(log).lines().any(|line| line.starts_with("marked") && line.contains("libk.a"))
    );
    project
        .build(&["file=k.c", "archiver=absent"])
        .fails_with(&["`archiver(\"absent\")` names no"]);
}

#[test]
fn a_group_has_headers_and_host_flags_of_its_own() {
    let project = Project::new(&[
        ("k.c", "#include <value.h>\nint own(void); int answer(void) { return own() + VALUE; }"),
        ("own.c", "#include <value.h>\nint own(void) { return VALUE * FACTOR; }"),
        ("include/value.h", "#define VALUE 1\n#ifdef FACTOR\n#define VALUE 2\n#endif"),
        ("first/other.h", ""),
    ]);
    let calls = [
        "file=k.c",
        "include=include",
        "group=g",
        "group.file=own.c",
        "group.include=first",
        "group.host_flag=-DFACTOR=10",
    ];
    assert_eq!(answer(&project, &calls), "21");
    project.write("first/value.h", "#define VALUE 3");
    assert_eq!(answer(&project, &calls), "31");
}

#[test]
fn rust_code_learns_which_group_runs_on_a_gpu() {
    let kernel = r#"extern "C" __global__ void kernel() {}"#;
    let needs_flag = format!("{kernel} static_assert(A + B == 3);");
    let files =
        [("k.cu", kernel), ("new/n.cu", &needs_flag), ("new/skip.cu", "#error"), ("h.cu", kernel)];
    let mut project = Project::new(&files);
    project.set("CUDA_ARCHS", "75-real,89-real,90-virtual");
    let calls = "source_dir=. exclude=skip.cu cargo_metadata=false \
                 group=late group.file=h.cu group.min_arch=100 \
                 group=exact group.file=h.cu group.archs=90a \
                 group=fp8 group.source_dir=new group.min_arch=89";
    let calls: Vec<_> =
        calls.split(' ').chain(["group.flags=-DA=1 -DB=2", "show_fatbins=k"]).collect();
    let built = project.call(&calls).ok();
    let main = r#"fn main() {
        use cuda_groups::*;
        for code in [UNGROUPED, FP8, EXACT, LATE] {
            let gpus = [70, 75, 86, 89, 90, 120].into_iter().filter(|it| code.runs_on(it / 10, it % 10));
            println!("{:?} {:?} {:?}", code.sass, code.ptx, Vec::from_iter(gpus));
        }
    }"#;
    let info = project.read(project.out_dir.join("k.info.rs"));
    assert_eq!(
        run_rust(&project, &built, &(info + main)).replace('"', ""),
        "[75, 89] [90] [75, 89, 90, 120]\n[89] [90] [89, 90, 120]\n[90a] [] [90]\n[] [] []\n"
    );

    let images = built.directives("image");
    let names: Vec<_> = images.iter().map(|image| image.split('=').next().unwrap()).collect();
    assert_eq!(names, ["exact_h", "n", "k"]);
    let of_k = built.directives("image_of_k")[0];
    assert_eq!(images[2], format!("k={of_k}"));
    assert!(std::fs::read(of_k).unwrap().starts_with(&0xba55_ed50_u32.to_le_bytes()));
}

#[test]
fn a_script_can_read_the_link_directives_and_the_parts_of_an_error() {
    let project =
        Project::new(&[("k.c", "int answer(void) { return 7; }"), ("bad.c", "#error mine")]);
    let shown =
        project.call(&["file=k.c", "shared", "cargo_metadata=false", "show_library=k"]).ok();
    assert_eq!(project.run_c(&shown, PRINT_ANSWER), "7");
    let shown = project.call(&["file=bad.c", "show_library=k"]).ok().stdout;
    assert!(shown.contains("output: Some(\"bad.c:1:2: error: #error mine"), "{shown}");
    let shown = project.call(&["file=k.c", "opt_level=9", "show_library=k"]).ok().stdout;
    assert_eq!(shown, "hints: [\"use 0 to 3\"]\noutput: None\n");
}

#[test]
fn structs_derive_what_their_fields_allow() {
    let header = "typedef struct { int numbers[2]; float *data; } Whole;
                  typedef float Real;
                  struct Floats { Whole whole; Real reals[2][2]; };
                  union Either { int a; float b; };
                  struct Neither { union Either either; };
                  struct Calls { void (*call)(void); };
                  void take(struct Floats *a, struct Neither *b, struct Calls *c);";
    let source =
        "#include \"k.h\"\nvoid take(struct Floats *a, struct Neither *b, struct Calls *c) {}";
    let project = Project::new(&[("k.h", header), ("k.c", source)]);
    let main = "fn total<T: Eq + std::hash::Hash>() {} fn partial<T: PartialEq>() {}
                fn main() { total::<Whole>(); partial::<Floats>(); }";
    for way in ["header=k.h", "bind_launchers"] {
        project.build(&["file=k.c", way]).ok();
        assert!(!generated(&project).contains("PartialEq"));
        let built = project.build(&["file=k.c", way, "derive=Eq", "derive=Hash"]).ok();
        run_rust(&project, &built, &(generated(&project) + main));
    }
    project
        .build(&["file=k.c", "derive=eq"])
        .fails_with(&["does not know \"eq\"", "PartialEq, Eq"]);
}
