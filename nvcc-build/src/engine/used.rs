//! Which entries of the cache a build used, and which went into each result. A pack is made of them.

use super::stored::stored_fields;
use crate::base::{Digest, Guarded};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};

/// In a library's work folder. It holds a `UsedByBuild`.
pub(crate) const FILE: &str = "used-entries";
/// This changes with the layout of `UsedByBuild`.
pub(crate) const FORM: &str = "used entries 1";

/// What a build took from the caches or put there.
pub(crate) struct UsedByBuild {
    pub(crate) package: String,
    pub(crate) library: String,
    /// The build's own cache, then the shared ones.
    pub(crate) folders: Vec<String>,
    pub(crate) entries: Vec<UsedEntry>,
}
stored_fields!(UsedByBuild { package, library, folders, entries });

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UsedEntry {
    pub(crate) key: Digest,
    /// For an entry that holds lists of files, the digest of the one that was used. Else zero.
    pub(crate) list: Digest,
}
stored_fields!(UsedEntry { key, list });

impl UsedEntry {
    pub(crate) fn result(key: Digest) -> Self {
        Self { key, list: Digest::default() }
    }
}

/// The key of the entry that lists what went into a result, such as the steps of a compile.
pub(crate) fn key_of_steps(result: Digest) -> Digest {
    Digest::of_parts([b"the steps of".as_slice(), &result.0])
}

/// The entries that one task has used so far.
#[derive(Default)]
pub(super) struct UsedByTask {
    entries: Guarded<Vec<(ThreadId, UsedEntry)>>,
    actions_running: AtomicUsize,
}

impl UsedByTask {
    pub(super) fn add(&self, entry: UsedEntry) {
        self.entries.lock().push((thread::current().id(), entry));
    }

    /// Returns what `end_action` needs: where the action's entries start, and whether it is the outermost.
    pub(super) fn begin_action(&self) -> (usize, bool) {
        (self.entries.lock().len(), self.actions_running.fetch_add(1, SeqCst) == 0)
    }

    /// The entries that the action used. Those of other threads belong to the task's outermost
    /// action alone, since its steps run beside each other.
    pub(super) fn end_action(&self, (first, is_outermost): (usize, bool)) -> Vec<UsedEntry> {
        self.actions_running.fetch_sub(1, SeqCst);
        let mut used = Vec::new();
        for (user, entry) in &self.entries.lock()[first..] {
            if is_outermost || *user == thread::current().id() {
                used.push(*entry);
            }
        }
        used
    }
}
