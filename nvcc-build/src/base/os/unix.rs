//! The system's own calls on Unix.

use std::fs::{File, Metadata};
use std::os::fd::AsRawFd;
pub(crate) use std::os::unix::fs::symlink as link;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::{fs, io};

/// Cargo compiles build dependencies unoptimised, where any search written in Rust crawls. The C
/// library's is optimised regardless.
pub(crate) fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let start = haystack.as_ptr();
    // SAFETY: each pointer comes with the length of its own slice.
    let found =
        unsafe { libc::memmem(start.cast(), haystack.len(), needle.as_ptr().cast(), needle.len()) };
    (!found.is_null()).then(|| found.addr() - start.addr())
}

/// Creates a folder that only its owner can write, or checks that an existing one is such.
pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = fs::metadata(path)?;
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    let owners = [metadata.uid(), fs::symlink_metadata(path)?.uid()];
    if owners != [user; 2] || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write to it"));
    }
    Ok(())
}

/// The same path for all of this user's processes, whatever their variables.
pub(crate) fn users_temporary_folder(name: &str) -> PathBuf {
    // SAFETY: `geteuid` has no preconditions.
    format!("/tmp/{name}-{}", unsafe { libc::geteuid() }).into()
}

/// The time is in nanoseconds since 1970.
pub(crate) fn inode_and_change_time(_: &Path, metadata: &Metadata) -> Option<(u64, i128)> {
    let seconds = i128::from(metadata.ctime());
    Some((metadata.ino(), seconds * 1_000_000_000 + i128::from(metadata.ctime_nsec())))
}

pub(crate) fn inode(file: &File) -> Option<u64> {
    Some(file.metadata().ok()?.ino())
}

/// Takes an exclusive lock, unless another has it. The lock ends when the file is closed.
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    match flock(file, libc::LOCK_EX | libc::LOCK_NB) {
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    flock(file, libc::LOCK_UN)
}

fn flock(file: &File, operation: libc::c_int) -> io::Result<()> {
    // SAFETY: the descriptor is open for as long as the file is borrowed.
    if unsafe { libc::flock(file.as_raw_fd(), operation) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// By another signal than the one that means a lack of memory.
pub(crate) fn terminate(process: u32) {
    // SAFETY: `kill` has no preconditions.
    unsafe { libc::kill(process as libc::pid_t, libc::SIGTERM) };
}

pub(crate) fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL)
}

/// Linux tells it in files, which the engine reads along with those of the cgroups.
pub(crate) fn available_memory() -> Option<u64> {
    None
}

/// The terminal to which the parent process writes its messages, if it writes them to one.
pub(crate) fn terminal_of_parent() -> Option<File> {
    let path = fs::read_link(format!("/proc/{}/fd/2", std::os::unix::process::parent_id())).ok()?;
    // Opening a named pipe could wait for ever.
    let device = path.starts_with("/dev").then(|| File::options().write(true).open(path).ok());
    device?.filter(io::IsTerminal::is_terminal)
}

/// A file that a tool wrote.
pub(crate) fn decode_file(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// What a tool printed.
pub(crate) fn decode_output(bytes: &[u8]) -> String {
    decode_file(bytes)
}

/// Has the command take the place of this process, so that a signal reaches it as it always would.
#[cfg(feature = "cli")]
pub(crate) fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// Also returns the seconds of CPU time and the peak memory in bytes.
pub(crate) fn wait(child: Child) -> io::Result<(ExitStatus, f64, u64)> {
    let mut status = 0;
    // SAFETY: `rusage` holds only integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and nothing else waits for this child.
    while unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        let cause = io::Error::last_os_error();
        if cause.kind() != io::ErrorKind::Interrupted {
            return Err(cause);
        }
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    let peak_memory = usage.ru_maxrss as u64 * 1024;
    Ok((ExitStatus::from_raw(status), cpu_seconds, peak_memory))
}
