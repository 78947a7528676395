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

impl Finished {
    /// nvcc reports a killed step as exit 137, 255 or 1, depending on the step and on `--threads`.
    pub(crate) fn ran_out_of_memory(&self) -> bool {
        const SIGNS: [&str; 7] = [
            "Killed signal terminated program",
            "virtual memory exhausted",
            "LLVM ERROR: out of memory",
            "cc1plus: out of memory",
            "atastrophic error: out of memory",
            "Memory allocation failure",
            "instance of 'std::bad_alloc'",
        ];
        let killed = os::was_killed(self.status);
        !self.status.success()
            && (killed
                || self.status.code() == Some(137)
                || self.output.lines().any(|line| line.trim() == "Killed")
                || SIGNS.iter().any(|sign| self.output.contains(sign)))
    }
}

/// nvcc forwards no signal, so its children run on when it dies. Here they all share a process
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
        let (mut reader, writer) = io::pipe()?;
        let mut command = cmd.to_command();
        command.stdout(writer.try_clone()?).stderr(writer);
        if let Some(watchdog) = &self.watchdog {
            watchdog.adopt(&mut command)?;
        }
        let child = command.spawn()?;
        // It holds the pipe's other end, which would keep the read below from ending.
        drop(command);
        let mut output = Vec::new();
        let read = reader.read_to_end(&mut output);
        let (status, cpu_seconds, peak_memory) = os::wait(child)?;
        read?;
        Ok(Finished {
            status,
            output: String::from_utf8_lossy(&output).into_owned(),
            seconds: started.elapsed().as_secs_f64(),
            cpu_seconds,
            peak_memory,
        })
    }
}
