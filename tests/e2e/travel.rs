//! Another machine has the package, the toolkit and a dependency's headers in other folders.
//! What it takes from the first one's cache has to be what it would have made itself.

use crate::compatibility::products::cli;
use crate::support::{PRINT_ANSWER, Project, Run, run, tools};
use std::path::Path;

const SOURCE: &str = r#"#include <cassert>
#include <cuda_fp16.h>
#include <dependency.h>
__global__ void k(__half *p) { checked(p); p[0] = __hadd(p[1], p[2]); }
extern "C" const char *launch() { k<<<1, 1>>>(0); return file(); }
"#;
const HEADER: &str = r#"__device__ inline void checked(void *p) { assert(p); int unused; }
inline const char *file() { return __FILE__; }
"#;

/// Two machines, each with a cache of its own. The second has a copy of the toolkit's headers, and
/// symlinks to its large files. Hard links would change their stamps under the other tests.
fn machines(header: &str) -> (Project, Project) {
    let [first, mut second] =
        ["one", "two"].map(|name| Project::in_folder(name, &[("k.cu", SOURCE)]));
    let (original, toolkit) = (tools::toolkit("13.0"), second.outside("another cuda"));
    run(second.command("cp").arg("-rs").args([&original, &toolkit])).ok();
    let headers = [original.join("include"), toolkit.clone()];
    run(second.command("cp").args(["-r", "--remove-destination"]).args(headers)).ok();
    second.set("CUDA_HOME", toolkit);
    for project in [&first, &second] {
        project.write(project.outside("dependency/dependency.h"), header);
    }
    (first, second)
}

fn build(project: &Project, calls: &[&str]) -> Run {
    let include = format!("include={}", project.outside("dependency").display());
    project.build(&[&["file=k.cu", &include], calls].concat()).ok()
}

/// The steps that ran, once a build with no cache has given the same library and warnings.
fn steps_from(cache: &Path, project: &mut Project, calls: &[&str]) -> Vec<String> {
    let warnings = build(project.set("NVCC_BUILD_CACHE_FROM", cache), calls).warnings();
    let (steps, library) = (project.steps_run(), project.library_bytes());
    project.clean();
    assert_eq!(build(project.set("NVCC_BUILD_CACHE", "off"), calls).warnings(), warnings);
    assert!(project.library_bytes() == library, "{calls:?} {steps:?}");
    project.unset("NVCC_BUILD_CACHE");
    steps
}

fn ran(steps: &[String], tool: &str) -> bool {
    steps.iter().any(|step| step.starts_with(tool))
}

#[test]
fn each_step_hits_in_other_folders() {
    let (first, mut second) = machines(HEADER);
    build(&first, &["debug"]);
    second.set("NVCC_BUILD_CACHE_FROM", first.cache());
    let warnings = build(&second, &["debug"]).warnings();
    let header = second.outside("dependency/dependency.h");
    assert!(warnings.contains(header.to_str().unwrap()), "{warnings}");
    assert_eq!(second.steps_run(), [""; 0]);

    // This makes the file's own key miss, and nothing that follows the preprocessor.
    second.write("k.cu", SOURCE.replace("file(); }", "file(); } // a comment"));
    build(&second, &["debug"]);
    assert_eq!(second.steps_run(), ["preprocess compute_80", "preprocess host"]);

    // The host compiler now reads the code that the first machine's cudafe++ wrote.
    let steps = steps_from(&first.cache(), &mut second, &["debug", "host_flag=-fno-plt"]);
    assert!(ran(&steps, "host compile") && !ran(&steps, "cudafe++"), "{steps:?}");
}

#[test]
fn with_another_gcc_the_optimiser_and_ptxas_hit() {
    let (mut first, mut second) = machines(HEADER);
    build(first.set("NVCC_BUILD_FINGERPRINT", "always"), &[]);
    second.set("NVCC_BUILD_FINGERPRINT", "always");
    second.set("CXX", format!("g++-{}", tools::other_gcc()));
    let steps = steps_from(&first.cache(), &mut second, &[]);
    assert!(
        ran(&steps, "host compile") && !ran(&steps, "cicc") && !ran(&steps, "ptxas"),
        "{steps:?}"
    );
}

#[test]
fn plain_nvcc_hits_too() {
    let (first, mut second) = machines(HEADER);
    build(&first, &["steps=false", "debug"]);
    assert_eq!(steps_from(&first.cache(), &mut second, &["steps=false", "debug"]), [""; 0]);
}

/// In each case the two machines make different code. The source is light, since it is built 24 times.
#[test]
fn a_path_that_cannot_be_mapped_keeps_a_result_local() {
    let source = "#include <dependency.h>\n__global__ void k(int *p) { device(p); }\n\
                  const char *launch() { k<<<1, 1>>>(0); return host(); }";
    let header = |device: &str, host: &str| {
        format!(
            "__device__ inline void device(int *p) {{ {device}; }}\n\
             inline const char *host() {{ static int n; return {host}; }}"
        )
    };
    let in_code = "its code may hold absolute paths";
    let cases = [
        (header("*(const char **)p = __builtin_FILE()", "0"), "std=c++17", in_code),
        (header("asm volatile(\"membar.gl;\")", "0"), "lto", in_code),
        (header("", "__FILE__ + n++"), "host_flag=-fsanitize=undefined", "a sanitizer"),
        (header("*p = 1", "0"), "line_info", "line information"),
    ];
    let (mut first, mut second) = machines("");
    for (header, call, cause) in cases {
        for project in [&mut first, &mut second] {
            project.set("NVCC_BUILD_FINGERPRINT", "always").write("k.cu", source);
            project.write(project.outside("dependency/dependency.h"), &header);
        }
        for calls in [["steps=true", call], ["steps=false", call]] {
            build(&first, &calls);
            let why = first.record("k.cu")["why"].to_string();
            assert!(why.contains(&format!("for these folders only: {cause}")), "{why}");
            steps_from(&first.cache(), &mut second, &calls);
            assert!(first.library_bytes() != second.library_bytes(), "{calls:?}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_program_from_a_pack_computes_on_the_gpu() {
    let source = r#"__managed__ int sum;
        __global__ void add() { atomicAdd(&sum, threadIdx.x); }
        extern "C" int answer() { add<<<1, 100>>>(); return cudaDeviceSynchronize() ? -1 : sum; }"#;
    let (mut first, mut second) = machines(HEADER);
    for project in [&mut first, &mut second] {
        project.set("CUDA_ARCHS", "75").write("k.cu", source);
    }
    build(&first, &[]);
    let pack = first.outside("k.pack");
    cli(&first, &format!("cache export {} target", pack.display())).ok();
    cli(&second, &format!("cache import {}", pack.display())).ok();
    let built = build(&second, &[]);
    assert_eq!(second.steps_run(), [""; 0]);
    assert_eq!(second.unset("CUDA_VISIBLE_DEVICES").run_c(&built, PRINT_ANSWER), "4950");
}
