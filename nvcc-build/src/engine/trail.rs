//! Which entries of the cache a build used, and which went into each result. A pack is made of them.

use super::stored::stored_fields;
use crate::base::{Digest, Guarded};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};

/// An entry that was used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub(super) key: Digest,
    /// For an entry that holds lists of files, the digest of the one that was used. Else zero.
    pub(super) list: Digest,
}
stored_fields!(Link { key, list });

impl Link {
    pub(super) fn to_result(key: Digest) -> Self {
        Self { key, list: Digest::default() }
    }

    pub(super) fn is_to_result(&self) -> bool {
        self.list == Digest::default()
    }
}

/// The key of the entry that lists what went into a result, such as the steps of a compile.
pub(super) fn key_of_steps(result: Digest) -> Digest {
    Digest::of_parts([b"the steps of".as_slice(), &result.0])
}

/// The entries that one task has used so far.
#[derive(Default)]
pub(super) struct Trail {
    links: Guarded<Vec<(ThreadId, Link)>>,
    running: AtomicUsize,
}

impl Trail {
    pub(super) fn add(&self, links: &[Link]) {
        let thread = thread::current().id();
        self.links.lock().extend(links.iter().map(|link| (thread, *link)));
    }

    /// Also returns the entries that the work used. Those of other threads belong to the task's
    /// outermost action alone, since its steps run beside each other.
    pub(super) fn follow<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Link>) {
        let start = self.links.lock().len();
        let is_outermost = self.running.fetch_add(1, SeqCst) == 0;
        let result = work();
        self.running.fetch_sub(1, SeqCst);
        let (links, own) = (self.links.lock(), thread::current().id());
        let used = links[start..].iter().filter(|(thread, _)| is_outermost || *thread == own);
        (result, used.map(|(_, link)| *link).collect())
    }
}
