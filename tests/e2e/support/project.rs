//! A package in a temporary folder, with a cache of its own, built by `script` or by cargo.

use super::{Run, run, tools};
use serde_json::Value;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

const TRIPLE: &str = "x86_64-unknown-linux-gnu";

pub struct Project {
    top: TempDir,
    pub root: PathBuf,
    pub out_dir: PathBuf,
    env: BTreeMap<String, OsString>,
}

impl Project {
    /// Builds with toolkit 13.0 for architecture 80 unless told otherwise. Its programs see no GPU.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::in_folder("package", files)
    }

    pub fn in_folder(name: &str, files: &[(&str, &str)]) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join(name);
        let mut project =
            Self { out_dir: root.join("target/out"), env: BTreeMap::new(), root, top };
        std::fs::create_dir_all(&project.out_dir).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
            .set("PATH", "/usr/bin:/bin")
            .set("CUDA_HOME", tools::toolkit("13.0"))
            .set("CUDA_ARCHS", "80")
            .set("CUDA_VISIBLE_DEVICES", "-1");
        project.set("NVCC_BUILD_CACHE_DIR", project.cache());
        // Tests count the compilers that run at once, so none may wait for another test's.
        project.set("NVCC_BUILD_MEMORY_DIR", project.outside("memory"));
        project
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    /// For a test whose search for a toolkit or a GPU reaches the places where a machine has its own.
    pub fn hide_system_cuda(&mut self) -> &mut Self {
        let source = tools::repository().join("tests/fixtures/hide_system_cuda.c");
        let library = self.outside("hide_system_cuda.so");
        run(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source)).ok();
        let top = self.outside("");
        self.set("VISIBLE_TOOLS", tools::installed("")).set("VISIBLE_PROJECT", top);
        self.set("LD_PRELOAD", library)
    }

    /// A path beside the package, for tools and other checkouts.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.outside("cache")
    }

    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Replaces text that has to be there.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}");
        self.write(path, text.replace(old, new));
    }

    /// Makes a symlink, in place of any file or symlink at that path.
    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = std::fs::remove_file(&path);
        std::os::unix::fs::symlink(target, path).unwrap();
    }

    /// Gives a file an mtime long ago, the same for all.
    pub fn backdate(&self, path: impl AsRef<Path>) {
        let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_500_000_000);
        std::fs::File::open(self.root.join(path)).unwrap().set_modified(long_ago).unwrap();
    }

    /// Writes a shell script beside the package, and returns its path.
    pub fn program(&self, name: &str, body: &str) -> PathBuf {
        let path = self.outside(name);
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// As `cargo clean` does.
    pub fn clean(&self) {
        std::fs::remove_dir_all(&self.out_dir).unwrap();
        std::fs::create_dir(&self.out_dir).unwrap();
    }

    /// A program in the package's root, with no variables but the project's.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", self.outside("home"))
            .envs(&self.env);
        command
    }

    /// `script` as cargo starts a build script in a release build.
    pub fn script(&self, calls: &[&str]) -> Command {
        let script = tools::packed_program("script").unwrap_or(env!("CARGO_BIN_EXE_script").into());
        let mut command = self.command(script);
        let from_cargo = [
            ("TARGET", TRIPLE),
            ("HOST", TRIPLE),
            ("OPT_LEVEL", "3"),
            ("DEBUG", "false"),
            ("NUM_JOBS", "2"),
        ];
        command.envs(from_cargo).env("OUT_DIR", &self.out_dir).envs(&self.env).args(calls);
        command
    }

    pub fn call(&self, calls: &[&str]) -> Run {
        run(&mut self.script(calls))
    }

    /// These calls, then `compile("k")`.
    pub fn build(&self, calls: &[&str]) -> Run {
        self.call(&[calls, &["compile=k"]].concat())
    }

    /// Real cargo, offline, in a target folder that the tests share, so that nvcc-build is compiled
    /// once. Each test has to give its packages names of their own.
    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO"));
        let home = PathBuf::from(std::env::var_os("HOME").unwrap());
        let cargo_home = std::env::var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
        command
            .env("CARGO_HOME", cargo_home)
            .env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"));
        command.env("CARGO_TARGET_DIR", Self::cargo_target_dir()).env("CARGO_INCREMENTAL", "0");
        command.arg("--offline").args(arguments);
        command
    }

    pub fn cargo_target_dir() -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects")
    }

    /// Writes `folder/Cargo.toml` and `folder/build.rs`. `more` follows the manifest's `edition`.
    pub fn package(&self, folder: &str, name: &str, more: &str, script: &str) {
        let library = tools::repository().join("nvcc-build");
        let manifest = format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{more}\n\
             [build-dependencies]\nnvcc-build = {{ path = {library:?} }}\n"
        );
        self.write(format!("{folder}/Cargo.toml"), manifest);
        self.write(format!("{folder}/build.rs"), format!("fn main() {{ {script} }}"));
        self.write(
            format!("{folder}/Cargo.lock"),
            std::fs::read(tools::repository().join("Cargo.lock")).unwrap(),
        );
    }

    pub fn library(&self) -> PathBuf {
        self.out_dir.join("libk.a")
    }

    pub fn library_bytes(&self) -> Vec<u8> {
        std::fs::read(self.library()).unwrap()
    }

    /// The report of the last `build`.
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.read(self.out_dir.join("nvcc-build/k/report.json"))).unwrap()
    }

    /// The report's record of one source.
    pub fn record(&self, source: &str) -> Value {
        let report = self.report();
        let mut files = report["files"].as_array().unwrap().iter();
        files.find(|file| file["source"] == source).unwrap().clone()
    }

    /// The sources that the last `build` compiled.
    pub fn compiled(&self) -> Vec<String> {
        let report = self.report();
        let files = report["files"].as_array().unwrap().iter();
        let compiled = files.filter(|file| file["outcome"] == "compiled");
        compiled.map(|file| file["source"].as_str().unwrap().to_owned()).collect()
    }

    /// The processes that the last `build` ran for its sources, sorted, without `nvcc --dryrun`.
    pub fn steps_run(&self) -> Vec<String> {
        let report = self.report();
        let files = report["files"].as_array().unwrap().iter();
        let steps = files.flat_map(|file| file["steps"].as_array().unwrap());
        let ran = steps.filter(|step| step["outcome"] != "cached" && step["name"] != "plan");
        let mut names: Vec<_> = ran.map(|step| step["name"].as_str().unwrap().to_owned()).collect();
        names.sort();
        names
    }

    /// Links a C program as the directives of `build` say, and returns its path.
    pub fn link_c(&self, compiler: &str, build: &Run, program: &str) -> PathBuf {
        let [source, output] = ["main.c", "main"].map(|name| self.outside(name));
        self.write(&source, program);
        let mut command = self.command(compiler);
        command.arg(&source).arg("-o").arg(&output).args(build.directives("rustc-link-arg"));
        for folder in build.directives("rustc-link-search") {
            command.arg("-L").arg(folder.strip_prefix("native=").unwrap());
        }
        for library in build.directives("rustc-link-lib") {
            command.arg(format!("-l{}", library.split_once('=').unwrap().1));
        }
        run(&mut command).ok();
        output
    }

    /// What a C program prints when it is linked with the library of `build`.
    pub fn run_c(&self, build: &Run, program: &str) -> String {
        run(&mut self.command(self.link_c("cc", build, program))).ok().stdout
    }
}
