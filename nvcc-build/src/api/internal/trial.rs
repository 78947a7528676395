//! The parts of a build that `cargo nvcc doctor` tries out.

use crate::api::build::Build;
use crate::base::{Cargo, Cmd, Error, ErrorKind, Result, fs};
use crate::cuda::Toolkit;
use crate::cuda::dialect::fill_all;
use crate::driver::resolve;
use crate::link::runtime::Runtime;
use crate::plan::{HostContext, HostTools, Settings, Toolchain};
use std::path::{Path, PathBuf};

pub struct HostCompiler {
    pub path: PathBuf,
    pub name: String,
    pub origin: String,
}

pub fn host_compiler(toolkit: &Toolkit, scratch: &Path) -> Result<HostCompiler> {
    let host = toolchain(&Cargo::of_process(), toolkit, scratch)?.0.host;
    Ok(HostCompiler { name: host.name(), path: host.path, origin: host.origin })
}

/// Builds CUDA source that has a `main` as a build script would, and links it with the libraries
/// that rustc would be told of. Returns the program.
pub fn build_program(toolkit: &Toolkit, source: &str, folder: &Path) -> Result<PathBuf> {
    let file = folder.join("trial.cu");
    fs::write(&file, source)?;
    let output =
        Build::new().file(&file).out_dir(folder).cargo_metadata(false).try_compile("trial")?;
    let library = output.library().ok_or_else(|| {
        Error::invalid("nothing was compiled").help("unset NVCC_BUILD_SKIP and DOCS_RS")
    })?;

    let cargo = Cargo::of_process();
    let (Toolchain { target, host, .. }, archiver) = &toolchain(&cargo, toolkit, folder)?;
    let tools = HostTools { target, host, archiver };
    let (settings, paths) = (&Settings::default(), &cargo.paths(Some(folder), "trial")?);
    let context = HostContext { cargo: &cargo, name: "trial", settings, paths, tools, cuda: None };
    let runtime = Runtime::resolve(context, toolkit)?;
    let program = folder.join("trial").with_extension(std::env::consts::EXE_EXTENSION);
    let dialect = tools.target.dialect();
    let command = (tools.host.command(&tools.host.path).cwd(folder))
        .arg(library)
        .args(runtime.arguments(dialect))
        .args(fill_all(dialect.program, &program));
    command.ask().map_err(|output| {
        Error::new(ErrorKind::Link, "a test program compiles, but does not link")
            .tool_output(&output)
            .note(format!("command: {command}"))
            .help("install the C++ standard library's development files, or check CXXSTDLIB")
    })?;
    Ok(program)
}

fn toolchain(cargo: &Cargo, toolkit: &Toolkit, scratch: &Path) -> Result<(Toolchain, Cmd)> {
    let settings = Settings::default().with_arch_flags();
    let args = settings.read_args(cargo, scratch)?;
    resolve::tools(cargo, &settings, &args, toolkit.clone(), scratch)
}
