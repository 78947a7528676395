//! The program, as a user runs it. `cargo test -p cuda-sys-demo -- --ignored` needs a GPU.

use std::collections::BTreeSet;
use std::process::Command;

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn run_with(variables: &[(&str, &str)], arguments: &str) -> Run {
    // `DEMO_PROGRAM` lets the tests run on a machine other than the one that built them.
    let program = std::env::var_os("DEMO_PROGRAM");
    let mut command = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_cuda-sys-demo").into()));
    command.envs(variables.iter().copied()).args(arguments.split_whitespace());
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Run { code: output.status.code(), stdout, stderr }
}

#[track_caller]
fn output(device: &str, arguments: &str) -> String {
    let run = run_with(&[], &format!("--device {device} {arguments}"));
    assert_eq!(run.code, Some(0), "{arguments}: {}", run.stderr);
    run.stdout
}

#[track_caller]
fn refuses(device: &str, arguments: &str, words: &str) {
    let run = run_with(&[], &format!("--device {device} {arguments}"));
    assert!(matches!(run.code, Some(1 | 2)) && run.stderr.contains(words), "{}", run.stderr);
}

fn hello_numbers_each_thread_once(device: &str) {
    // The last has more lines than the GPU's printf buffer holds.
    let shapes = [([3, 1, 1], [5, 1, 1]), ([2, 3, 1], [4, 2, 1]), ([5, 4, 3], [16, 8, 4])];
    for (grid, block) in shapes {
        let indices = |[x, y, z]: [u32; 3]| {
            (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| (i, j, k))))
        };
        let threads = indices(grid).flat_map(|b| indices(block).map(move |t| (b, t)));
        let line = |(id, (b, t))| format!("hello from block {b:?}, thread {t:?}, global id {id}");
        let mut expected: Vec<_> = threads.enumerate().map(line).collect();

        let [grid, block] = [grid, block].map(|[x, y, z]| format!("{x}x{y}x{z}"));
        let printed = output(device, &format!("hello --grid {grid} --block {block}"));
        let mut lines: Vec<_> = printed.lines().collect();
        lines.sort();
        expected.sort();
        assert!(lines == expected, "{grid} of {block}: {} lines", lines.len());
    }
    refuses(device, "hello --block 32x33", "limit is 1024 threads per block");
    refuses(device, "hello --block 1x1x65", "along z a block measures 1 to 64");
    refuses(device, "hello --grid 1x65536", "along y a grid measures 1 to 65535");
    refuses(device, "hello --grid 0", "along x");
    refuses(device, "hello --grid 2147483647x65535x65535 --block 1024", "64 bits");
}

fn increment_wraps(device: &str) {
    let printed = output(device, "increment -1 41 2147483647");
    assert!(printed.contains("became [0, 42, -2147483648]"), "{printed}");
}

/// The program compares each element with Rust's own sum.
fn vecadd_takes_any_length_and_alignment(device: &str, via: &str) {
    let cases =
        [(0, "0,0,0"), (1, "1,1,1"), (1027, "3,3,3"), (100_003, "0,0,0"), (100_003, "1,2,0")];
    for (length, offsets) in cases {
        let printed =
            output(device, &format!("vecadd --length {length} --offsets {offsets} --via {via}"));
        assert!(printed.starts_with(&format!("added {length} floats")), "{printed}");
    }
}

fn pi(device: &str, options: &str) -> f64 {
    let printed = output(device, &format!("pi {options}"));
    let (_, bits) = printed.trim_end().rsplit_once("0x").unwrap();
    f64::from_bits(u64::from_str_radix(bits, 16).unwrap())
}

fn pi_sums_every_term(device: &str, options: &str, many_terms: &[u64]) {
    for terms in [0, 1, 15, 16, 17, 4099] {
        let term = |k: u32| f64::from(4 - 8 * (k % 2).cast_signed()) / f64::from(2 * k + 1);
        let expected: f64 = (0..terms).rev().map(term).sum();
        assert!((pi(device, &format!("--terms {terms} {options}")) - expected).abs() < 1e-14);
    }
    // An even number N of terms falls short by 1/N, and the last term alone is 2/N.
    for &terms in many_terms {
        let shortfall = std::f64::consts::PI - pi(device, &format!("--terms {terms} {options}"));
        assert!((shortfall * terms as f64 - 1.0).abs() < 1e-3, "{terms}: {shortfall}");
    }
}

#[test]
fn on_the_cpu() {
    hello_numbers_each_thread_once("cpu");
    increment_wraps("cpu");
    vecadd_takes_any_length_and_alignment("cpu", "launcher");
    pi_sums_every_term("cpu", "", &[(1 << 25) + 6]);
}

#[test]
fn with_no_gpu_the_tour_says_so_and_runs() {
    let hidden = [("CUDA_VISIBLE_DEVICES", "-1")];
    let tour = run_with(&hidden, "");
    assert_eq!(tour.code, Some(0), "{}", tour.stderr);
    assert!(tour.stderr.contains("running on the CPU"));
    for words in ["built with CUDA", "global id 7", "[2, 3, 4, 5]", "GB/s", "pi = 3.1415926436"] {
        assert!(tour.stdout.contains(words), "no {words:?} in {}", tour.stdout);
    }

    // SAFETY: this only loads the driver, if there is one.
    let has_driver = unsafe { cudarc::driver::sys::is_culib_present() };
    let reasons: &[_] =
        if has_driver { &["sees no GPU", "update the driver"] } else { &["driver is missing"] };
    let refusal = run_with(&hidden, "--device gpu pi");
    let is_explained = reasons.iter().any(|reason| refusal.stderr.contains(reason));
    assert!(refusal.code == Some(1) && is_explained, "{}", refusal.stderr);
}

#[test]
fn bad_options_are_refused_by_name() {
    refuses("cpu", "hello --grid 1x2x3x4", "is not a shape");
    refuses("cpu", "vecadd --length 2^62", "lower --length");
    refuses("cpu", "vecadd --length 1e20", "below 2^64");
    refuses("cpu", "vecadd --offsets 1,2", "three numbers");
    refuses("cpu", "pi --terms 2^53", "too many");
    refuses("cpu", "pi --blocks 0", "--blocks");
}

#[test]
#[ignore = "needs a GPU"]
fn hello_and_increment_on_a_gpu() {
    hello_numbers_each_thread_once("gpu");
    increment_wraps("gpu");
}

#[test]
#[ignore = "needs a GPU"]
fn vecadd_on_a_gpu() {
    for via in ["launcher", "cudarc", "typed"] {
        vecadd_takes_any_length_and_alignment("gpu", via);
    }
}

#[test]
#[ignore = "needs a GPU, and 26 GB of memory on it and on the host"]
fn vecadd_past_32_bit_indices_on_a_gpu() {
    let length = (1_u64 << 31) + 1027;
    for options in ["--offsets 1,1,1", "--offsets 0,1,2 --via typed"] {
        let printed = output("gpu", &format!("vecadd --length {length} {options}"));
        assert!(printed.starts_with(&format!("added {length} floats")), "{printed}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn pi_on_a_gpu() {
    pi_sums_every_term("gpu", "", &[(1 << 25) + 6, 1_000_000_000, 100_000_000_000]);
    pi_sums_every_term("gpu", "--blocks 3", &[100_000_000]);
    let bits = |via| pi("gpu", &format!("--terms 1e10 --via {via}")).to_bits();
    assert_eq!(BTreeSet::from(["launcher", "launcher", "typed", "typed"].map(bits)).len(), 1);
}

#[test]
#[ignore = "needs a GPU"]
fn info_names_the_image_that_the_driver_loads() {
    let printed = output("gpu", "info");
    let after = |words| printed.split_once(words).expect(&printed).1.lines().next().unwrap();
    let (image, how) = after("image: ").split_once(", ").unwrap();
    let (real, of_ptx) = after("the driver loaded: ").split_once(", made from ").unwrap();
    assert_eq!(image.trim_end_matches(['a', 'f']), if how == "by JIT" { of_ptx } else { real });
}
