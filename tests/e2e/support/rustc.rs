//! Programs that rustc links as a build's directives say.

use super::{Project, Run, run, tools};
use std::path::{Path, PathBuf};

impl Project {
    /// `linker` is `bfd` or `lld`.
    pub fn link_rust(&self, build: &Run, linker: &str, program: &str) -> PathBuf {
        let (output, linked) = self.try_link_rust(build, linker, program);
        linked.ok();
        output
    }

    pub fn try_link_rust(&self, build: &Run, linker: &str, program: &str) -> (PathBuf, Run) {
        let [source, output] = ["main.rs", "main"].map(|name| self.outside(name));
        self.write(&source, program);
        let mut rustc = self.command(Path::new(env!("CARGO")).with_file_name("rustc"));
        rustc.arg("--edition=2024").arg(source).arg("-o").arg(&output);
        for (option, key) in [("-L", "search"), ("-l", "lib"), ("-Clink-arg=", "arg")] {
            let values = build.directives(&format!("rustc-link-{key}"));
            rustc.args(values.iter().map(|value| format!("{option}{value}")));
        }
        (output, run(rustc.arg(format!("-Clink-arg=-fuse-ld={linker}"))))
    }

    /// What a Rust program prints, which ends with the value of `answer()`.
    pub fn run_rust(&self, build: &Run) -> String {
        let program = r#"unsafe extern "C" { safe fn answer() -> i32; }
                         fn main() { print!("{}", answer()) }"#;
        run(&mut self.command(self.link_rust(build, "lld", program))).ok().stdout
    }

    /// Sets what `conda activate` does for the compilers. Its gcc is newer than the system's.
    pub fn activate_conda(&mut self) -> &mut Self {
        let prefix = tools::toolkit("12.9");
        let tool = |name| format!("{}/bin/x86_64-conda-linux-gnu-{name}", prefix.display());
        self.set("CUDA_HOME", &prefix).set("CC", tool("cc")).set("CXX", tool("c++"));
        self.set("AR", tool("ar")).set("NVCC_PREPEND_FLAGS", format!(" -ccbin={}", tool("c++")))
    }
}
