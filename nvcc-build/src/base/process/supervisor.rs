//! Runs compilers so that none outlives the build, and measures them.

use super::Cmd;
use crate::base::os;
use std::io;
use std::io::Read;
use std::process::ExitStatus;
use std::time::Instant;

pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    /// Stdout and stderr, interleaved. Bytes that are not UTF-8 are replaced.
    pub(crate) output: String,
    pub(crate) seconds: f64,
    /// Of the process and its children; zero where the system does not tell.
    pub(crate) cpu_seconds: f64,
    /// Of the largest single process, in bytes; zero where the system does not tell.
    pub(crate) peak_memory: u64,
}

/// A compiler driver may forward no signal, so its children run on when it dies. Here they all share a process
/// group that is killed when this process ends, however it ends. On Windows cargo's job object
/// does that.
pub(crate) struct Supervisor {
    watchdog: Option<os::Watchdog>,
}

impl Supervisor {
    /// With `follow_parent`, the death of the parent process ends the compilers too.
    pub(crate) fn new(follow_parent: bool) -> Self {
        Self { watchdog: os::Watchdog::start(follow_parent) }
    }

    pub(crate) fn run(&self, cmd: &Cmd) -> io::Result<Finished> {
        let started = Instant::now();
        let (mut reader, writer) = os_pipe::pipe()?;
        let mut command = cmd.to_command();
        command.stdout(writer.try_clone()?).stderr(writer);
        if let Some(watchdog) = &self.watchdog {
            watchdog.adopt(&mut command)?;
        }
        let child = os::spawn(&mut command)?;
        // It holds the pipe's other end, which would keep the read below from ending.
        drop(command);
        let mut output = Vec::new();
        cmd.cancel.iter().for_each(|cancel| cancel.add(child.id()));
        let read = reader.read_to_end(&mut output);
        cmd.cancel.iter().for_each(|cancel| cancel.remove(child.id()));
        let (status, cpu_seconds, peak_memory) = os::wait(child)?;
        read?;
        Ok(Finished {
            status,
            output: os::decode_output(&output),
            seconds: started.elapsed().as_secs_f64(),
            cpu_seconds,
            peak_memory,
        })
    }
}
