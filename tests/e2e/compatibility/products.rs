//! Today's `cargo nvcc` and today's library as files, whose paths cargo gives no test of this package.

use crate::support::{Project, Run, run, tools};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

#[derive(Default)]
struct Products {
    cli: PathBuf,
    library: String,
    dependency_folders: BTreeSet<PathBuf>,
}

/// It asks for the CLI's tests in the workspace's own target folder. They need the CLI and the
/// library with all features, just as `scripts/test.sh` has built them already.
static PRODUCTS: LazyLock<Products> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(tools::repository());
    cargo.args(["test", "--no-run", "--offline", "--workspace", "--test=cli"]);
    cargo.arg("--message-format=json-render-diagnostics");
    cargo.arg("--target-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());

    let mut products = Products::default();
    for line in run(&mut cargo).ok().stdout.lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        let Some(file) = message["filenames"][0].as_str() else { continue };
        products.dependency_folders.insert(Path::new(file).parent().unwrap().to_owned());
        match message["target"]["name"].as_str() {
            Some("cargo-nvcc") => products.cli = file.into(),
            Some("nvcc_build") => products.library = file.into(),
            _ => {}
        }
    }
    products
});

/// `cargo nvcc` with these words.
pub fn cli(project: &Project, words: &str) -> Run {
    run(&mut cli_command(project, words))
}

pub fn cli_command(project: &Project, words: &str) -> Command {
    let packed = tools::packed_program("cargo-nvcc");
    let mut command = project.command(packed.unwrap_or_else(|| PRODUCTS.cli.clone()));
    command.args(words.split_whitespace());
    command
}

/// What `cargo nvcc` prints with `--json`. It has to succeed.
#[track_caller]
pub fn cli_json(project: &Project, words: &str) -> Value {
    serde_json::from_str(&cli(project, &format!("{words} --json")).ok().stdout).unwrap()
}

pub fn rustc(project: &Project, source: &Path, program: &Path) -> Command {
    let mut rustc = project.command(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.arg("--edition=2024").arg(source).arg("-o").arg(program);
    rustc
}

/// Compiles a build script against today's library, and returns the program.
pub fn compile_script(project: &Project, source: &Path) -> PathBuf {
    let program = project.outside("build-script");
    let mut rustc = rustc(project, source, &program);
    rustc.arg(format!("--extern=nvcc_build={}", PRODUCTS.library));
    for folder in &PRODUCTS.dependency_folders {
        rustc.arg("-L").arg(format!("dependency={}", folder.display()));
    }
    run(&mut rustc).ok();
    program
}
