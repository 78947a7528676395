//! The forwarder: a program that CMake runs in front of each compiler. It hands the command to the
//! build script, and runs it itself only if the script says so, or if no script is listening.
//!
//! rustc compiles this one file during the build, so it uses nothing but the standard library.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::process::Command;

/// It holds the script's port, a space and a secret.
pub const VARIABLE: &str = "NVCC_BUILD_FORWARD_TO";
/// Under the name `nvcc`, the forwarder stands for the program that this file beside it names.
pub const REAL_NVCC_FILE: &str = "real-nvcc.txt";
/// It names the folder through which builds share the machine's memory.
pub const MEMORY_VARIABLE: &str = "NVCC_BUILD_MEMORY_DIR";

/// The first byte of an answer. The compiler's messages follow the first two.
pub const SUCCEEDED: u8 = b'0';
pub const FAILED: u8 = b'1';
pub const HAND_ON: u8 = b'>';

fn main() {
    std::process::exit(forward().unwrap_or_else(|cause| {
        eprintln!("error: nvcc-build's forwarder failed: {cause}");
        1
    }));
}

/// Returns the exit status.
#[allow(clippy::disallowed_methods, reason = "this is a program of its own")]
fn forward() -> io::Result<i32> {
    let mut words: Vec<_> = std::env::args_os().skip(1).collect();
    let own_path = std::env::current_exe()?;
    if own_path.file_stem().is_some_and(|stem| stem == "nvcc") {
        words.insert(0, std::fs::read_to_string(own_path.with_file_name(REAL_NVCC_FILE))?.into());
    }
    let Ok(address) = std::env::var(VARIABLE) else {
        return run(&words, None);
    };
    let mut script = send(&address, &words)?;
    let mut answer = [0];
    script.read_exact(&mut answer)?;
    if answer == [HAND_ON] {
        // The script keeps a job slot and memory for this command until the connection closes. If
        // the command is `cargo nvcc launch`, it must not wait for that memory to be given back.
        return run(&words, Some(own_path.with_file_name("memory")));
    }
    io::copy(&mut script, &mut io::stderr())?;
    Ok(i32::from(answer != [SUCCEEDED]))
}

/// A request is the secret, a length of four bytes, and then these, with a zero byte between them:
/// the working folder, each variable as `NAME=value`, an empty text, and the words.
#[allow(clippy::disallowed_methods, reason = "this is a program of its own")]
fn send(address: &str, words: &[OsString]) -> io::Result<TcpStream> {
    let (port, secret) = address.split_once(' ').unwrap_or_default();
    let mut body = std::env::current_dir()?.into_os_string().into_encoded_bytes();
    for (name, value) in std::env::vars_os() {
        body.extend(format!("\0{}={}", name.to_string_lossy(), value.to_string_lossy()).bytes());
    }
    body.push(0);
    for word in words {
        body.push(0);
        body.extend(word.as_encoded_bytes());
    }
    let mut script = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().unwrap_or(0)))?;
    script.write_all(&[secret.as_bytes(), &(body.len() as u32).to_le_bytes(), &body].concat())?;
    Ok(script)
}

fn run(words: &[OsString], memory_folder: Option<PathBuf>) -> io::Result<i32> {
    let (program, args) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    // Another forwarder below this one would wait for a second slot.
    let mut command = Command::new(program);
    command.args(args).env_remove(VARIABLE);
    let status = command.envs(memory_folder.map(|folder| (MEMORY_VARIABLE, folder))).status();
    let status = status.map_err(|cause| io::Error::other(format!("{program:?}: {cause}")))?;
    if status.code().is_none() {
        eprintln!("error: {program:?} was ended ({status})");
    }
    Ok(status.code().unwrap_or(1))
}
