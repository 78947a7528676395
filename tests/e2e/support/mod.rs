//! Throwaway projects, the installed tools, and ways to look at what was built.

mod project;
mod run;
mod rustc;
pub mod tools;

pub use project::Project;
pub use run::{Run, run};

/// A kernel behind a launcher, and a host function that a test can call with no GPU.
pub const KERNEL: &str = r#"
__global__ void fill(int *out) { out[threadIdx.x] = 7; }
extern "C" void launch_fill(int *out) { fill<<<1, 32>>>(out); }
extern "C" int answer() { return 42; }
"#;

/// Prints `printed ` through the C++ runtime, and answers with OpenMP's number of threads, 3.
pub const USES_HOST_LIBRARIES: &str = r#"
#include <iostream>
extern "C" int answer() {
    int threads = 0;
#pragma omp parallel num_threads(3) reduction(+ : threads)
    threads += 1;
    std::cout << "printed " << std::flush;
    return threads;
}
"#;

/// A C program that prints what `answer` returns.
pub const PRINT_ANSWER: &str = r#"
#include <stdio.h>
int answer(void);
int main(void) { printf("%d", answer()); }
"#;

/// All files in a folder and below it, sorted.
pub fn files_below(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files =
        entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] });
    let mut files: Vec<_> = files.collect();
    files.sort();
    files
}
