//! A job slot is the right to run a process. A build has one of its own, and each further one is a
//! token of cargo's or make's jobserver.
//!
//! Launchers that have no jobserver would each take all cores, so their slots are locked files in a
//! folder that they share. Each may run one process without a file, since its build tool has counted that.

use crate::base::Lock;
use jobserver::{Acquired, Client, HelperThread};
use std::path::PathBuf;

#[derive(Default)]
pub(super) struct Slots {
    /// The most that there can be. With no jobserver and no files, all of them are this build's.
    pub(super) limit: usize,
    pub(super) in_use: usize,
    pub(super) jobserver: Option<&'static Client>,
    /// Waits for the tokens that were requested, and hands each to `receive`.
    pub(super) helper: Option<HelperThread>,
    tokens: Vec<Acquired>,
    tokens_requested: usize,
    /// The folder of the launchers' files.
    pub(super) folder: Option<PathBuf>,
    files: Vec<Lock>,
}

impl Slots {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    fn idle(&self) -> usize {
        let held = match (self.jobserver, &self.folder) {
            (Some(_), _) => 1 + self.tokens.len(),
            (None, Some(_)) => self.files.len().max(1),
            (None, None) => self.limit,
        };
        held.saturating_sub(self.in_use)
    }

    /// Takes slots that are free at this moment, until `wanted` are idle. Returns how many are.
    pub(super) fn find_idle(&mut self, wanted: usize) -> usize {
        if let Some(folder) = &self.folder {
            for number in 0..self.limit {
                if self.files.len() < self.in_use.saturating_add(wanted) {
                    self.files.extend(Lock::try_acquire(&folder.join(format!("slot-{number}"))));
                }
            }
        }
        while self.idle() < wanted {
            let token = self.jobserver.and_then(|client| client.try_acquire().ok().flatten());
            let Some(token) = token else { break };
            self.tokens.push(token);
        }
        self.idle().min(wanted)
    }

    pub(super) fn return_idle(&mut self) {
        self.files.truncate(self.in_use);
        self.tokens.truncate(self.in_use.saturating_sub(1));
    }

    pub(super) fn request(&mut self, wanted: usize) {
        if let Some(helper) = &self.helper {
            while self.tokens_requested < wanted.min(self.limit) {
                self.tokens_requested += 1;
                helper.request_token();
            }
        }
    }

    pub(super) fn receive(&mut self, token: Option<Acquired>) {
        self.tokens_requested -= 1;
        self.tokens.extend(token);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launchers_share_the_files_and_each_may_run_one_process() {
        let folder = tempfile::tempdir().unwrap();
        let launcher = || Slots { folder: Some(folder.path().into()), ..Slots::new(3) };
        let (mut first, mut second) = (launcher(), launcher());
        assert_eq!((first.find_idle(8), second.find_idle(8)), (3, 1));
        first.in_use = 1;
        first.return_idle();
        assert_eq!(second.find_idle(8), 2);
    }
}
