//! `cargo-nvcc launch`.

use anyhow::Result;
use std::ffi::OsString;
use std::process::ExitCode;

/// Run an nvcc command through the cache, as a compiler launcher for CMake or make
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER='cargo-nvcc;launch'
  make NVCC='cargo-nvcc launch nvcc'

Any command but a compile of one CUDA file runs unchanged. The exit status is the compiler's.")]
pub struct Args {
    /// The compiler, and then its arguments
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub fn run(Args { command }: Args) -> Result<ExitCode> {
    let Some(status) = nvcc_build::internal::launch(&command[0], &command[1..])? else {
        return Ok(ExitCode::SUCCESS);
    };
    if status.code().is_none() {
        eprintln!("error: {} was ended ({status})", command[0].display());
    }
    Ok(status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from))
}
