//! Work on a thread of its own. It is boxed, since a thread's code is costly to compile for each caller.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub(crate) fn spawn(work: Box<dyn FnOnce() + Send>) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(work)
}

/// Calls a function again and again, until it is dropped.
pub(crate) struct Timer {
    has_ended: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Timer {
    /// `tick` returns the longest pause before its next call.
    pub(crate) fn start(mut tick: Box<dyn FnMut() -> Duration + Send>) -> io::Result<Self> {
        let has_ended = Arc::new(AtomicBool::new(false));
        let is_over = Arc::clone(&has_ended);
        let thread = spawn(Box::new(move || {
            while !is_over.load(SeqCst) {
                thread::park_timeout(tick());
            }
        }))?;
        Ok(Self { has_ended, thread: Some(thread) })
    }

    /// Ends the pause early.
    pub(crate) fn wake(&self) {
        self.thread.as_ref().inspect(|it| it.thread().unpark());
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.has_ended.store(true, SeqCst);
        self.wake();
        self.thread.take().map(JoinHandle::join);
    }
}
