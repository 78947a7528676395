//! Relocatable device code.

use crate::support::{PRINT_ANSWER, Project, run, tools};

const CALLEE: &str = "__device__ int twice(int value) { return 2 * value; }";
const CALLER: &str = r#"
__device__ int twice(int value);
extern "C" __global__ void caller(int *out) { *out = twice(*out); }
extern "C" int answer() { return 42; }
"#;
const PARENT: &str = r#"
__global__ void child() {}
extern "C" __global__ void parent() { child<<<1, 1>>>(); }
"#;
const FILES: [&str; 2] = ["file=callee.cu", "file=caller.cu"];

fn project() -> Project {
    let files = [("callee.cu", CALLEE), ("caller.cu", CALLER), ("parent.cu", PARENT)];
    Project::in_folder("a, b", &files)
}

/// The linked machine code for one architecture.
fn linked_sass(project: &Project, arch: &str) -> String {
    let object = project.out_dir.join("nvcc-build/k/to-link/device-link.o");
    let listing = tools::cuobjdump(&["-sass"], &object);
    let mut images = listing.split("Fatbin elf code");
    images.find(|image| image.contains(&format!("arch = sm_{arch}\n"))).unwrap().to_owned()
}

#[test]
fn device_code_spans_files_and_launches_kernels_in_either_library() {
    let mut project = project();
    for toolkit in ["12.0", "13.0"] {
        project.set("CUDA_HOME", tools::toolkit(toolkit));
        for kind in ["shared=false", "shared"] {
            let build =
                project.build(&[&FILES[..], &["file=parent.cu", "rdc", kind]].concat()).ok();
            assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
        }
    }
    let sass = linked_sass(&project, "80");
    assert!(sass.contains("Function : _Z5twicei") && sass.contains("Function : parent"));
}

#[test]
fn a_shared_library_registers_its_own_device_runtime() {
    let project = project();
    project.build(&["file=parent.cu", "rdc", "shared"]).ok();
    let library = project.out_dir.join("libk.so");
    let lists = |program, option, symbol: &str| {
        let listing = tools::inspect(program, &[option], &library);
        listing.lines().any(|line| line.contains(symbol) && line.contains("device_runtime"))
    };
    // The loader cannot redirect its registration, and no other link can take its image.
    assert!(lists("nm", "-a", "RegisterLinked") && !lists("readelf", "-rW", "RegisterLinked"));
    assert!(lists("nm", "-a", "__fatbinwrap") && !lists("nm", "-D", "__fatbinwrap"));
}

#[test]
fn lto_inlines_across_files_on_the_pip_toolkit() {
    let project = project();
    let calls_out = |calls: &[&str]| {
        let build = project.build(&[&FILES[..], calls].concat()).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
        let sass = linked_sass(&project, "80");
        let (_, from_caller) = sass.split_once("Function : caller").unwrap();
        from_caller.split("Function :").next().unwrap().contains("CALL")
    };
    assert!(calls_out(&["rdc"]));
    assert!(!calls_out(&["lto", "flag=-maxrregcount", "flag=32"]));
    assert!(!calls_out(&["lto", "file=parent.cu", "shared"]));
    assert!(!tools::toolkit("13.0").join("nvvm/lib64").exists());
}

#[test]
fn an_edit_reaches_the_linked_code() {
    let project = project();
    let calls = [&FILES[..], &["rdc"]].concat();
    project.build(&calls).ok();
    project.edit("callee.cu", "2 * value", "0x5eed * value");
    project.build(&calls).ok();
    assert_eq!(project.compiled(), ["callee.cu"]);
    assert!(linked_sass(&project, "80").contains("0x5eed"));
}

#[test]
fn the_objects_keep_their_ptx_for_later_gpus() {
    let mut project = project();
    for (kind, archs, expected) in
        [("rdc", "80", 2), ("lto", "80", 2), ("rdc", "80-virtual", 2), ("rdc", "80-real", 0)]
    {
        let build = project.set("CUDA_ARCHS", archs).build(&[&FILES[..], &[kind]].concat()).ok();
        assert_eq!(
            (build.warnings().as_str(), project.run_c(&build, PRINT_ANSWER).as_str()),
            ("", "42")
        );
        let listing = tools::cuobjdump(&["-all", "-lptx"], &project.outside("main"));
        assert_eq!(listing.matches("sm_80.ptx").count(), expected, "{kind} {archs}");
        let info = project.read(project.out_dir.join("k.info.rs"));
        assert_eq!(info.contains("PTX: &[&str] = &[\"80\"]"), expected > 0, "{info}");
    }
}

#[test]
#[ignore = "needs a GPU of architecture 90 or later"]
fn a_later_gpu_runs_the_objects_ptx() {
    let mut project = project();
    project.write("caller.cu", include_str!("../../fixtures/calls_across_files.cu"));
    project.unset("CUDA_VISIBLE_DEVICES");
    for archs in ["80", "80-virtual", "80-real"] {
        for calls in
            [["rdc", "shared=false"], ["rdc", "shared"], ["lto", "shared=false"], ["lto", "shared"]]
        {
            let build = project.set("CUDA_ARCHS", archs).build(&[FILES, calls].concat()).ok();
            let answer = project.run_c(&build, PRINT_ANSWER);
            assert_eq!(answer == "42", archs != "80-real", "{archs} {calls:?}: {answer}");
        }
    }
}

#[test]
fn the_flags_of_the_build_and_of_its_groups_reach_the_device_link() {
    let mut project = project();
    project.set("CUDA_ARCHS", "80-real");
    let object = project.out_dir.join("nvcc-build/k/to-link/device-link.o");
    let is_compressed = |calls: &[&str]| {
        let build = project.build(calls).ok();
        assert_eq!(build.warnings(), "");
        tools::cuobjdump(&[], &object).contains("compressed")
    };
    let files = [
        "rdc",
        "group=has_other",
        "group.file=callee.cu",
        "group.flag=-maxrregcount=64",
        "group=has_own",
        "group.file=caller.cu",
    ];
    let with = |calls: &[&str]| is_compressed(&[&files, calls].concat());
    assert!(with(&[
        "group=has_absent",
        "group.file=parent.cu",
        "group.archs=90a",
        "group.flag=-Xfatbin=-compress=false"
    ]));
    assert!(!with(&["group.flag=-Xfatbin=-compress=false", "group.flag=-maxrregcount=80"]));
    assert!(!with(&["flag=-Xfatbin", "flag=-compress=false"]));
}

#[test]
fn a_static_library_of_device_code_joins_the_device_link() {
    let mut project = project();
    let make_library = |project: &Project, name: &str| {
        let mut nvcc = project.command(tools::toolkit("13.0").join("bin/nvcc"));
        let options = ["-rdc=true", "-arch=sm_80", "-Xcompiler=-fPIC", "-lib", "-o"];
        run(nvcc.args(options).args([format!("lib{name}.a"), format!("{name}.cu")])).ok();
    };
    // No device code of the build refers to the second.
    project.write(
        "apart.cu",
        "__global__ void apart() {}\nextern \"C\" int from_apart() { return 42; }",
    );
    project.write(
        "caller.cu",
        format!("extern \"C\" int from_apart();{}", CALLER.replace("42", "from_apart()")),
    );
    ["callee", "apart"].iter().for_each(|name| make_library(&project, name));
    project.set("LIBRARY_PATH", project.root.clone());
    let calls = ["file=caller.cu", "rdc", "link_lib=callee", "link_lib=apart"];
    for kind in ["shared=false", "shared"] {
        let build = project.build(&[&calls[..], &[kind]].concat()).ok();
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
    }
    project.edit("callee.cu", "2 * value", "0x5eed * value");
    make_library(&project, "callee");
    project.build(&calls).ok();
    assert!(linked_sass(&project, "80").contains("0x5eed"));
}

/// The driver loads one image of the linked code, so that one has to hold every kernel for its GPU.
#[test]
fn a_group_is_linked_with_the_rest_for_its_gpus() {
    let mut project = project();
    let hopper = CALLER.replace("caller", "hopper").replace("answer", "unused");
    project
        .write("hopper.cu", hopper.replace("*out =", "asm(\"wgmma.fence.sync.aligned;\"); *out ="));
    project.set("CUDA_ARCHS", "80-real,90-real");
    let group = ["group=has_hopper", "group.file=hopper.cu", "group.archs=90a"];
    for kind in ["rdc", "lto"] {
        let build = project.build(&[&FILES[..], &group, &[kind]].concat()).ok();
        assert_eq!(build.warnings(), "");
        assert_eq!(project.run_c(&build, PRINT_ANSWER), "42");
        let kernels = |arch| {
            let sass = linked_sass(&project, arch);
            ["caller", "hopper"].map(|name| sass.contains(&format!("Function : {name}")))
        };
        assert_eq!([kernels("80"), kernels("90a")], [[true, false], [true, true]], "{kind}");
    }
}

#[test]
fn a_group_for_a_family_is_linked_into_each_image_of_that_family() {
    let mut project = project();
    project.write("family.cu", CALLER.replace("caller", "family").replace("answer", "unused"));
    project.set("CUDA_ARCHS", "100-real,103-real");
    let group = ["group=has_family", "group.file=family.cu", "group.archs=100f", "rdc"];
    project.build(&[&FILES[..], &group].concat()).ok();
    let object = project.out_dir.join("nvcc-build/k/to-link/device-link.o");
    assert_eq!(tools::images(&object).0, "100f 103");
    for sass in ["100f", "103"].map(|arch| linked_sass(&project, arch)) {
        assert!(sass.contains("Function : caller") && sass.contains("Function : family"));
    }
}

#[test]
fn code_that_needs_rdc_is_told_so() {
    let project = project();
    project.build(&FILES).fails_with(&["Unresolved extern function", "`rdc(true)`"]);
    project.build(&["file=parent.cu"]).fails_with(&["`rdc(true)`"]);
    project.build(&["file=caller.cu", "rdc"]).fails_with(&["_Z5twicei", "add the file"]);
}
