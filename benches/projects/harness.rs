//! What every contender's build script shares: its inputs, and the record of its own time.
#![allow(dead_code)]

use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs};

/// The corpus's flags. cudaforge always passes the last one, so everyone does.
pub const FLAGS: [&str; 3] =
    ["--expt-relaxed-constexpr", "--use_fast_math", "--default-stream=per-thread"];

/// Runs `build`, and writes what it cost to the file that the benchmark reads.
pub fn timed(build: impl FnOnce()) {
    // Unset while the benchmark only compiles the build dependencies.
    let Some(record) = env::var_os("BENCH_RECORD") else {
        return;
    };
    let start = Instant::now();
    build();
    let wall = start.elapsed().as_secs_f64();
    let (own, compilers) = (cpu_seconds(0), cpu_seconds(-1));
    // Not `ru_maxrss`, which starts at the size of cargo.
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak: u64 = peak.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    let peak = peak * 1024;
    let json = format!(
        r#"{{"wall":{wall},"own_cpu":{own},"children_cpu":{compilers},"peak_bytes":{peak}}}"#
    );
    fs::write(record, json).unwrap();
}

fn cpu_seconds(who: i32) -> f64 {
    unsafe extern "C" {
        fn getrusage(who: i32, usage: *mut [i64; 18]) -> i32;
    }
    let mut usage = [0; 18];
    // SAFETY: on 64-bit Linux, `struct rusage` is 18 longs, and starts with two `timeval`s.
    assert_eq!(unsafe { getrusage(who, &mut usage) }, 0);
    (usage[0] + usage[2]) as f64 + (usage[1] + usage[3]) as f64 / 1e6
}

/// The architectures' numbers.
pub fn archs() -> Vec<String> {
    println!("cargo::rerun-if-env-changed=CUDA_ARCHS");
    let list = env::var("CUDA_ARCHS").unwrap().replace("-real", "");
    list.split(',').map(String::from).collect()
}

pub fn gencode(arch: &String) -> String {
    format!("-gencode=arch=compute_{arch},code=sm_{arch}")
}

pub fn jobs() -> usize {
    env::var("NUM_JOBS").unwrap().parse().unwrap()
}

pub fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").unwrap().into()
}

/// nvcc's flags for the host code of cargo's profile, as nvcc-build chooses them by itself.
pub fn profile_flags() -> Vec<String> {
    let mut flags = vec![format!("-O{}", env::var("OPT_LEVEL").unwrap())];
    flags.extend((env::var("DEBUG").unwrap() != "false").then(|| "-g".to_owned()));
    flags
}

/// The files below `kernels` with one of the extensions, sorted.
pub fn kernel_files(extensions: &[&str]) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::from("kernels")]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if extensions.iter().any(|e| path.extension().unwrap() == *e) {
                files.push(path);
            }
        }
    }
    files.sort();
    files
}
