//! Ends the processes whose work turns out not to be needed.

use crate::base::{Guarded, os};
use std::sync::Arc;

/// Its clones are the same one. Once it has been used, a process that is started with it ends at once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cancel(Arc<Guarded<State>>);

#[derive(Debug, Default)]
struct State {
    is_cancelled: bool,
    processes: Vec<u32>,
}

impl Cancel {
    pub(crate) fn cancel(&self) {
        let mut state = self.0.lock();
        state.is_cancelled = true;
        state.processes.drain(..).for_each(os::terminate);
    }

    pub(super) fn add(&self, process: u32) {
        let mut state = self.0.lock();
        if state.is_cancelled { os::terminate(process) } else { state.processes.push(process) }
    }

    /// Before the process is waited for, since from then on its id may be another's.
    pub(super) fn remove(&self, process: u32) {
        self.0.lock().processes.retain(|other| *other != process);
    }
}
