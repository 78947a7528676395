//! A temporary folder with an environment of its own, and the tools of `scripts/install-tools.sh`.

use serde_json::Value;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// One kernel that spills, and one with shared memory and a stack.
pub const KERNELS: &str = r#"
__global__ void __launch_bounds__(1024, 2) spill(volatile float *p) {
    float v[64];
#pragma unroll
    for (int i = 0; i < 64; i++) v[i] = p[i + threadIdx.x];
#pragma unroll
    for (int i = 0; i < 64; i++) p[i + threadIdx.x] = v[63 - i] * v[i];
}
extern "C" __global__ void tile(int *out, int n) {
    __shared__ int shared[256];
    int local[40];
    for (int i = 0; i < n; i++) local[out[i]] = i;
    shared[threadIdx.x] = local[n];
    __syncthreads();
    *out = shared[n];
}
"#;

pub fn toolkit(name: &str) -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let caches =
        variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".cache"));
    let folder = variable("NVCC_BUILD_TEST_TOOLS").unwrap_or(caches.join("nvcc-build-test-tools"));
    let inner = if name.starts_with("12") { "" } else { "/nvidia/cu13" };
    let root = folder.join(format!("cuda-{name}{inner}"));
    assert!(root.exists(), "{} is missing: run scripts/install-tools.sh", root.display());
    root
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        // The loader stops at this empty file, so `doctor` never meets the machine's own driver.
        sandbox.write("no-driver/libcuda.so.1", "");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// A program that is told of no toolkit, finds no driver, and has the cache in `cache`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", self.path("home")).env("NVCC_BUILD_CACHE_DIR", self.path("cache"));
        command.env("LD_LIBRARY_PATH", self.path("no-driver"));
        command
    }

    /// `cargo nvcc`, as cargo starts it.
    pub fn cli(&self, arguments: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_cargo-nvcc"));
        command.env("CARGO", env!("CARGO")).arg("nvcc").args(arguments.split_whitespace());
        command
    }

    /// Runs a toolkit's program, which has to succeed.
    pub fn tool(&self, toolkit_name: &str, program: &str, arguments: &str) -> Run {
        let mut command = self.command(toolkit(toolkit_name).join("bin").join(program));
        // The default g++ may be too new for CUDA 12.0.
        command.env("NVCC_PREPEND_FLAGS", "-ccbin g++-12 -Wno-deprecated-gpu-targets");
        command.args(arguments.split_whitespace()).exits(0)
    }

    /// A package with `k/k.cu`. `calls` come before `compile("k")`.
    pub fn package(&self, name: &str, calls: &str) {
        let library = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\
             [build-dependencies]\nnvcc-build = {{ path = {library:?} }}\n"
        );
        let script = format!("nvcc_build::Build::new().source_dir(\"k\"){calls}.compile(\"k\");");
        self.write("Cargo.toml", manifest);
        self.write("Cargo.lock", std::fs::read(library.with_file_name("Cargo.lock")).unwrap());
        self.write("build.rs", format!("fn main() {{ {script} }}"));
        self.write("src/lib.rs", "");
        self.write("k/k.cu", KERNELS);
        // The tests share a target folder, so that nvcc-build is compiled once.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects");
        self.write(".cargo/config.toml", format!("build.target-dir = {target:?}"));
    }

    /// `cargo build`, with toolkit 13.0 for architecture 80.
    pub fn cargo_build(&self) -> Command {
        let home = PathBuf::from(std::env::var_os("HOME").unwrap());
        let cargo_home = std::env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
        let mut command = self.command(env!("CARGO"));
        command.env("CARGO_HOME", cargo_home).env("CARGO_INCREMENTAL", "0");
        command.env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"));
        command.args(["--offline", "build"]).env("CUDA_ARCHS", "80").with_toolkit("13.0");
        command
    }
}

pub trait CommandExt {
    fn with_toolkit(&mut self, name: &str) -> &mut Self;
    fn exits(&mut self, code: i32) -> Run;
}

impl CommandExt for Command {
    fn with_toolkit(&mut self, name: &str) -> &mut Self {
        self.env("CUDA_HOME", toolkit(name))
    }

    #[track_caller]
    fn exits(&mut self, code: i32) -> Run {
        let output = self.output().unwrap_or_else(|cause| panic!("cannot run {self:?}: {cause}"));
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        assert_eq!(output.status.code(), Some(code), "{self:?}\n{stdout}{stderr}");
        Run { stdout, stderr }
    }
}

pub struct Run {
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts that each phrase is in the output. A run of spaces counts as one.
    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        let words: Vec<_> = all.split(' ').filter(|word| !word.is_empty()).collect();
        for phrase in phrases {
            assert!(words.join(" ").contains(phrase), "no {phrase:?} in:\n{all}");
        }
        self
    }
}

pub fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().unwrap().iter()
}
