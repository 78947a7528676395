//! Ends the compilers when the build ends, however it ends.

use crate::base::background::Timer;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A shell that leads a process group, and kills it if its input closes without a word.
pub(crate) struct Watchdog {
    shell: Child,
    parent: Option<u32>,
    /// Kills the group once that parent is gone.
    timer: Option<Timer>,
}

impl Watchdog {
    pub(crate) fn start(follow_parent: bool) -> Option<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", "read word || kill -KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok()?;
        let (parent, group) = (follow_parent.then(parent_id), shell.id() as libc::pid_t);
        let timer = Timer::start(Box::new(move || {
            if is_gone(parent) {
                // SAFETY: `killpg` has no preconditions. The id is the shell's until `drop` waits for it.
                unsafe { libc::killpg(group, libc::SIGKILL) };
            }
            Duration::from_millis(200)
        }));
        Some(Self { shell, parent, timer: timer.ok() })
    }

    pub(crate) fn adopt(&self, command: &mut Command) -> io::Result<()> {
        if is_gone(self.parent) {
            return Err(io::Error::other("cargo has ended"));
        }
        command.process_group(self.shell.id() as i32);
        Ok(())
    }
}

fn is_gone(parent: Option<u32>) -> bool {
    parent.is_some_and(|parent| parent != parent_id())
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.timer = None;
        let _ = self.shell.stdin.take().map(|mut input| input.write_all(b"done\n"));
        let _ = self.shell.wait();
    }
}
