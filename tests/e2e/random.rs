//! Random edits, deletions, flag changes and kills never leave a result that a clean build lacks.
//! `RANDOM_SEED` and `RANDOM_ROUNDS` make a longer run.

use crate::support::Project;
use std::process::Stdio;
use std::time::Duration;

const SOURCE: &str = "#include \"value.h\"\n#if __has_include(\"maybe.h\")\n#include \"maybe.h\"\n#endif\n\
    namespace { __global__ void kernel(int *out) { *out = VALUE + FLAG + 10; } }\n\
    extern \"C\" int launch(int *out) { kernel<<<1, 1>>>(out); return VALUE + 20; }\n";

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn the_result_is_always_that_of_a_build_without_the_cache() {
    let seed = setting("RANDOM_SEED", 1);
    let mut random = fastrand::Rng::with_seed(seed);
    let mut project = Project::new(&[
        ("src/k.cu", SOURCE),
        ("src/c.c", "#include \"value.h\"\nint c = VALUE + FLAG;"),
        ("late/value.h", "#define VALUE 0\n"),
    ]);
    let (mut flag, mut debug) = (0, false);
    for round in 0..setting("RANDOM_ROUNDS", 8) {
        for _ in 0..3 {
            let number = random.u8(..3);
            let optional =
                random.choice(["src/value.h", "early/value.h", "early/maybe.h"]).unwrap();
            match random.u8(..10) {
                0 => project
                    .write("src/k.cu", format!("// a comment\n\n{}", project.read("src/k.cu"))),
                1 => project.write("src/k.cu", SOURCE.replace("+ 10", &format!("+ {number}"))),
                2 => project.write("src/k.cu", SOURCE.replace("+ 20", &format!("+ {number}"))),
                3 => project
                    .write("src/k.cu", format!("extern \"C\" void first{number}() {{}}\n{SOURCE}")),
                4 => project.write("late/value.h", format!("#define VALUE {number}\n")),
                5 => project.write(optional, format!("#undef VALUE\n#define VALUE 1{number}\n")),
                6 => drop(std::fs::remove_file(project.root.join(optional))),
                7 => (flag, debug) = (number, random.bool()),
                8 => drop(project.set("CUDA_ARCHS", ["80", "86", "80,86"][usize::from(number)])),
                _ => project.clean(),
            }
        }
        let (define, debug) = (format!("define=FLAG={flag}"), format!("debug={debug}"));
        let calls = [
            "file=src/k.cu",
            "file=src/c.c",
            "include=early",
            "include=late",
            &define,
            &debug,
            "compile=k",
        ];
        if random.bool() {
            let mut doomed = project.script(&calls).stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(random.u64(..1500)));
            doomed.kill().unwrap();
            doomed.wait().unwrap();
        }
        project.call(&calls).ok();

        let clean = tempfile::tempdir().unwrap();
        crate::support::run(
            project.script(&calls).env("NVCC_BUILD_CACHE", "off").env("OUT_DIR", clean.path()),
        )
        .ok();
        let expected = std::fs::read(clean.path().join("libk.a")).unwrap();
        assert!(project.library_bytes() == expected, "seed {seed}, round {round}");
        assert_eq!(std::fs::read_dir(project.cache().join("v1/busy")).unwrap().count(), 0);
    }
}
