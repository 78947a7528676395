//! A name with two definitions gives each caller its own, or fails the build.

use crate::support::{Project, Run, run, tools};

const VARIANTS: [&str; 3] = ["group=g", "group.file=k.cpp", "group.vary=TILE=64;128"];

const MERGED: &str = r#"
template <class T> int tile() { return TILE; }
struct Shape { int size = TILE; virtual int get() { return size + TILE; } };
inline int &calls() { static int count = 0; return count; }
template <int N> int unique() { return N; }
template int unique<TILE>();
extern "C" int NVCC_BUILD_VARIANT(answer)() {
    Shape shape, *volatile pointer = &shape;
    return tile<float>() + pointer->get() + 1000 * ++calls();
}
"#;

#[test]
fn variants_get_their_own_templates_and_share_their_variables() {
    let user = r#"template <int N> int unique(); extern "C" int other() { return unique<128>(); }"#;
    let project = Project::new(&[("k.cpp", MERGED), ("user.cpp", user)]);
    let main = r#"unsafe extern "C" {
            safe fn answer_64() -> i32; safe fn answer_128() -> i32; safe fn other() -> i32;
        }
        fn main() { print!("{} {} {}", answer_64(), answer_128(), other()) }"#;
    for (more, linker) in [("ccbin=g++", "bfd"), ("ccbin=clang++", "lld"), ("shared", "lld")] {
        let calls = [&["opt_level=0", "debug", "file=user.cpp", more], &VARIANTS[..]].concat();
        let program = project.link_rust(&project.build(&calls).ok(), linker, main);
        assert_eq!(run(&mut project.command(program)).ok().stdout, "1192 2384 128", "{more}");
    }
}

#[test]
fn an_object_with_more_sections_than_elf_counts_plainly_gets_its_own_too() {
    let padding = r#"asm(".macro pad\n.section .pad\\@,\"a\"\n.byte 0\n.endm\n.rept 66000\npad\n.endr\n.text");"#;
    let project = Project::new(&[("k.cpp", &format!("{padding}{MERGED}"))]);
    let built = project.build(&[&["opt_level=0"], &VARIANTS[..]].concat()).ok();
    let main = r#"unsafe extern "C" { safe fn answer_64() -> i32; safe fn answer_128() -> i32; }
        fn main() { print!("{} {}", answer_64(), answer_128()) }"#;
    let program = project.link_rust(&built, "lld", main);
    assert_eq!(run(&mut project.command(program)).ok().stdout, "1192 2384");
}

#[test]
fn what_cannot_have_two_copies_is_refused_by_name() {
    let variable = r#"inline int &tile() { static int value = TILE; return value; }
                      extern "C" int NVCC_BUILD_VARIANT(answer)() { return tile()++; }"#;
    let project = Project::new(&[
        ("k.cpp", variable),
        ("a.c", "int softmax(void) { return 1; }"),
        ("b.c", "int softmax(void) { return 2; }"),
    ]);
    project.build(&VARIANTS).fails_with(&["k.cpp [TILE=128] both define tile()::value, with diff"]);
    project.build(&["file=a.c", "file=b.c"]).fails_with(&["a.c and b.c both define softmax"]);
}

const KERNEL: &str = r#"
template <class T> __device__ __noinline__ T tile() { return TILE; }
template <class T> __global__ void fill(T *out) { *out = tile<T>(); }
extern "C" int NVCC_BUILD_VARIANT(answer)() {
    int *on_gpu, value = 0;
    cudaMalloc(&on_gpu, 4);
    fill<<<1, 1>>>(on_gpu);
    cudaMemcpy(&value, on_gpu, 4, cudaMemcpyDeviceToHost);
    return value;
}
"#;

#[test]
fn variants_of_a_template_kernel_have_their_own_handles_or_fail_the_device_link() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.set("CUDA_HOME", tools::toolkit("12.9")).set("NVCC_CCBIN", "g++");
    let variants = |vary| ["group=g", "group.file=k.cu", vary];
    let built = project.build(&variants("group.vary=TILE=64;128")).ok();
    // The runtime knows a kernel by the address of its host function.
    let main =
        "int answer_64(void), answer_128(void); int main(void) { answer_64(); answer_128(); }";
    let symbols = tools::inspect("nm", &[], &project.link_c("cc", &built, main));
    let handles = symbols.lines().filter(|line| line.contains(" _Z4fillIiEvPT_.own."));
    assert_eq!(std::collections::BTreeSet::from_iter(handles.map(|line| &line[..16])).len(), 2);

    project.set("CUDA_HOME", tools::toolkit("13.0"));
    project.build(&[&["rdc"], &variants("group.vary=TILE=64;128")[..]].concat()).fails_with(&[
        "both define",
        "<int>(",
        "with different device code",
    ]);
    project.build(&[&["rdc", "define=TILE=1"], &variants("group.vary=N=1;2")[..]].concat()).ok();
}

#[test]
#[ignore = "needs a GPU"]
fn variants_of_a_template_kernel_run_their_own_code() {
    let mut project = Project::new(&[("k.cu", KERNEL)]);
    project.unset("CUDA_VISIBLE_DEVICES").set("CUDA_ARCHS", "native");
    let main = r#"#include <stdio.h>
        int answer_64(void), answer_128(void);
        int main(void) { printf("%d %d", answer_64(), answer_128()); }"#;
    for (calls, expected) in [
        // This is how CUDA 12 compiles a template kernel.
        ("flag=-static-global-template-stub=false group=g group.vary=TILE=64;128", "64 128"),
        ("rdc define=TILE=7 group=g group.vary=UNUSED=64;128", "7 7"),
    ] {
        let built = project.build(&Vec::from_iter(calls.split(' ').chain(["group.file=k.cu"])));
        assert_eq!(project.run_c(&built.ok(), main), expected);
    }
}

/// What two scripts would tell cargo together.
fn joined(first: Run, second: Run) -> Run {
    Run { stdout: first.stdout + &second.stdout, ..second }
}

#[test]
fn two_libraries_keep_their_own_templates_and_cannot_share_a_function() {
    let source = r#"template <class T> int tile() { return TILE; }
                    extern "C" int NAME() { return tile<float>(); }"#;
    let project = Project::new(&[("k.cpp", source)]);
    let build = |library: &str, tile: u32, name: &str, more: &str| {
        let calls = format!(
            "file=k.cpp opt_level=0 define=TILE={tile} define=NAME={name} {more} compile={library}"
        );
        project.call(&Vec::from_iter(calls.split_whitespace())).ok()
    };
    let main = r#"unsafe extern "C" { safe fn one() -> i32; safe fn two() -> i32; }
                  fn main() { print!("{} {}", one(), two()) }"#;
    let both = joined(build("a", 1, "one", ""), build("b", 2, "two", ""));
    let program = project.link_rust(&both, "bfd", main);
    assert_eq!(run(&mut project.command(program)).ok().stdout, "1 2");

    let main = r#"unsafe extern "C" { safe fn softmax() -> i32; } fn main() { softmax(); }"#;
    for (kind, linker) in [("", "bfd"), ("", "lld"), ("shared", "lld")] {
        let both = joined(build("a", 1, "softmax", kind), build("b", 2, "softmax", kind));
        let linked = project.try_link_rust(&both, linker, main).1;
        assert!(linked.stderr.contains("softmax.is_defined_by_two_libraries"), "{linked:?}");
    }
    let equal = joined(build("a", 1, "softmax", ""), build("b", 1, "softmax", ""));
    project.link_rust(&equal, "lld", main);
}

#[test]
fn more_device_code_than_a_program_can_hold_is_refused() {
    let source = r#"asm(".section .nv_fatbin,\"aw\",@nobits\n.skip 0x50000000\n.text");"#;
    let project = Project::new(&[("k.cpp", source)]);
    project.build(&VARIANTS).fails_with(&["2.5 GiB of device code", "CUDA_ARCHS"]);
}
