//! Whenever a fingerprint spares the optimiser, the result is what plain nvcc makes of that edit. In the
//! mode `Split`, whenever a part is spared, it is what a build with no cache makes.
//!
//! `scripts/toolkit-matrix.sh` makes the long run, through `RANDOM_SEED`, `RANDOM_ROUNDS`,
//! `MATRIX_TOOLKIT`, and `MUTATION_SOURCES`, which lists further kernels as `PATH` does.

use crate::random::setting;
use crate::support::{Project, tools};
use fastrand::Rng;
use serde_json::Value;

/// Each replaces one occurrence of a text.
const REPLACEMENTS: [(&str, &str); 30] = [
    ("__device__ ", "__device__ __noinline__ "),
    ("__device__ ", "__device__ __forceinline__ "),
    ("__device__ ", "static __device__ "),
    ("__device__ ", "__attribute__((const)) __device__ "),
    ("__device__ ", "__host__ __device__ "),
    ("__global__ void ", "__global__ void __launch_bounds__(64) "),
    ("__global__ void ", "__global__ void __launch_bounds__(64, 16) "),
    ("const float *", "const float *__restrict__ "),
    ("const T *", "const T *__restrict__ "),
    (" __restrict__", ""),
    ("const ", ""),
    ("int ", "volatile int "),
    ("int ", "unsigned "),
    ("float ", "double "),
    ("__shared__ ", "__shared__ __align__(64) "),
    ("__constant__ ", "__device__ "),
    ("asm volatile", "asm"),
    ("    for (", "_Pragma(\"unroll\") for ("),
    ("    for (", "_Pragma(\"unroll 1\") for ("),
    ("#pragma unroll", "// #pragma unroll"),
    ("    if (", "    if (__builtin_expect(threadIdx.x > 9, 0)) {} else if ("),
    ("    return ", "    __builtin_assume(threadIdx.x < 8); return "),
    ("    return ", "    int unused; return "),
    ("    return ", "    static const char name[] = \"x\"; (void)name; return "),
    (" + ", " - "),
    (" * ", " / "),
    (" < ", " <= "),
    (";\n", ";;\n\n\n"),
    ("{\n", "{ struct Local { int a; }; auto unused = [] { return 1; }; (void)unused;\n"),
    ("<<<", "<<<1 * "),
];

/// Each goes before or after the rest, with a new number for `@`.
const ADDITIONS: [&str; 11] = [
    "__global__ void added@(int *a) { *a = @; }",
    "namespace { __global__ void private@(int *a) { *a = @; } }",
    "namespace { __device__ int private@; }",
    "static __device__ int unused@(int a) { return a + @; }",
    "__device__ float unused@(float a) { return sinf(a) * @; }",
    "template <class T> __global__ void unused@(T *a) { *a = @; }",
    "static int host@() { return @; }",
    "extern \"C\" const char *host@() { return \"text @\"; }",
    "static __device__ int variable@ = @;",
    "namespace { struct Unused@ { char a[@]; }; }",
    "inline __device__ const char *text@() { return \"text @\"; }",
];

const FLAGS: [&str; 6] = [
    "--use_fast_math",
    "-fmad=false",
    "-maxrregcount=32",
    "--restrict",
    "-prec-div=false",
    "-std=c++20",
];

fn mutate(text: &str, random: &mut Rng) -> String {
    let replace_one = |random: &mut Rng, old: &str, new: &str| {
        let places: Vec<_> = text.match_indices(old).map(|(at, _)| at).collect();
        random.choice(places).map(|at| [&text[..at], new, &text[at + old.len()..]].concat())
    };
    let addition = random.choice(ADDITIONS).unwrap().replace('@', &random.u16(1..).to_string());
    let mutated = match random.u8(..10) {
        0 => Some(format!("{addition}\n{text}")),
        1 | 2 => Some(format!("{text}\n{addition}\n")),
        3 | 4 => {
            let [old, new] = [(); 2].map(|()| random.u8(1..9).to_string());
            replace_one(random, &old, &new)
        }
        5 => {
            let name = random.choice(["index", "total", "value", "count", "idx", "tid"]).unwrap();
            Some(text.replace(name, &format!("{name}_")))
        }
        _ => {
            let (old, new) = random.choice(REPLACEMENTS).unwrap();
            replace_one(random, old, new)
        }
    };
    mutated.filter(|mutated| mutated != text).unwrap_or_else(|| mutate(text, random))
}

/// `None` if the source does not compile. Else whether the optimiser was spared, for all or for a part.
fn build_and_check(project: &mut Project, calls: &[&str], context: &str) -> Option<bool> {
    (project.unset("NVCC_BUILD_VERIFY").call(calls).code == Some(0)).then_some(())?;
    let steps = project.steps_run();
    let ran = |tool: &str| steps.iter().any(|step| step.starts_with(tool));
    let record = project.record("k.cu");
    let is_reused_part = |step: &Value| {
        step["name"].as_str().unwrap().starts_with("cicc compute_80 part")
            && step["outcome"] == "cached"
    };
    let reuses_a_part = record["steps"].as_array().unwrap().iter().any(is_reused_part);
    let was_spared = ran("fingerprint") && !ran("cicc") || reuses_a_part;
    if was_spared {
        let checked = project.set("NVCC_BUILD_VERIFY", "1").call(calls);
        let is_right =
            checked.code == Some(0) && !checked.warnings().contains("cannot be verified");
        assert!(
            is_right,
            "{context}, {calls:?}\n{}{}\n{}",
            checked.warnings(),
            checked.stderr,
            project.read("k.cu")
        );
    }
    Some(was_spared)
}

#[test]
fn an_equal_fingerprint_means_equal_ptx_and_stubs() {
    let (compiled, spared) = edit_at_random("exact", "features.cu", 10);
    assert!(spared * 5 >= compiled && spared < compiled, "too few to prove anything");
}

#[test]
fn reused_parts_give_what_fresh_ones_give() {
    let (compiled, spared) = edit_at_random("split", "parts.cu", 4);
    assert!(spared * 3 >= compiled, "too few to prove anything");
}

/// Returns the number of edits, and of those that spared the optimiser.
fn edit_at_random(mode: &str, fixture: &str, rounds: u64) -> (u64, u64) {
    let (seed, rounds) = (setting("RANDOM_SEED", 1), setting("RANDOM_ROUNDS", rounds));
    let fixtures = tools::repository().join("tests/fixtures/mutation");
    let mut sources = vec![fixtures.join(fixture)];
    if let Some(more) = std::env::var_os("MUTATION_SOURCES") {
        sources
            .extend([fixture, "parts.cu", "halves.cu", "cub.cu"].map(|name| fixtures.join(name)));
        sources.extend(std::env::split_paths(&more));
    }
    let mut random = Rng::with_seed(seed);
    let (mut compiled, mut spared) = (0, 0);
    for source in &sources {
        let original = std::fs::read_to_string(source).unwrap();
        let mut text = original.clone();
        let mut project = Project::new(&[("k.cu", &text)]);
        project.set("CUDA_HOME", tools::matrix_toolkit()).set("NVCC_BUILD_FINGERPRINT", "always");
        project.set("NVCC_BUILD_MODE", mode).set("NVCC_BUILD_PARTS", "3");
        let include = format!("include={}", source.parent().unwrap().display());
        let common =
            ["file=k.cu", "flag=--extended-lambda", "flag=--expt-relaxed-constexpr", &include];
        let as_ptx = [&common[..], &["ptx", "compile_fatbins=k"]].concat();
        project.call(&as_ptx).ok();
        let (mut edits, mut refused_in_a_row) = (0, 0);
        while edits < rounds.div_ceil(sources.len() as u64) {
            let edited = mutate(&text, &mut random);
            project.write("k.cu", &edited);
            let flag = format!("flag={}", random.choice(FLAGS).unwrap());
            let flags = if random.u8(..10) == 0 { &[flag.as_str()][..] } else { &[] };
            // Only an object holds the stubs, and it takes three times as long.
            let as_object = [&common[..], &["compile_objects=k"]].concat();
            let is_object = edits % 5 == 4;
            let calls = [flags, if is_object { &as_object } else { &as_ptx }].concat();
            let context = format!("seed {seed}, {}, edit {edits}", source.display());
            let Some(was_spared) = build_and_check(&mut project, &calls, &context) else {
                refused_in_a_row += 1;
                assert!(refused_in_a_row < 30, "{context}: no edit compiles\n{text}");
                // A kept edit may have broken the host code, which a build of PTX does not compile.
                if is_object {
                    text = original.clone();
                }
                continue;
            };
            refused_in_a_row = 0;
            (edits, compiled, spared) = (edits + 1, compiled + 1, spared + u64::from(was_spared));
            if flags.is_empty() && random.bool() {
                text = edited;
            }
        }
    }
    println!("{mode}: {compiled} edits, of which {spared} spared the optimiser");
    (compiled, spared)
}
