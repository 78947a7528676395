//! Ends the compilers when the build ends, however it ends.

use std::io;
use std::io::Write;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::sync::mpsc::{RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

/// A shell that leads a process group, and kills it if its input closes without a word.
pub(crate) struct Watchdog {
    shell: Child,
    parent: Option<u32>,
    keeper: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Watchdog {
    pub(crate) fn start(follow_parent: bool) -> Option<Self> {
        let mut shell = Command::new("/bin/sh")
            .args(["-c", "read word || kill -KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok()?;
        let mut input = shell.stdin.take()?;
        let parent = follow_parent.then(parent_id);
        let (done, until_done) = mpsc::channel();
        let keep = move || {
            let pause = Duration::from_millis(200);
            while until_done.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                if is_gone(parent) {
                    return;
                }
            }
            let _ = input.write_all(b"done\n");
        };
        let keeper = std::thread::Builder::new().spawn(keep).ok()?;
        Some(Self { shell, parent, keeper: Some((done, keeper)) })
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
        if let Some((done, keeper)) = self.keeper.take() {
            drop(done);
            let _ = keeper.join();
        }
        let _ = self.shell.wait();
    }
}
