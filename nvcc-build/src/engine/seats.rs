//! Job slots for launchers that have no jobserver. Each is a process of its own, and without these
//! each would take all cores.
//!
//! A seat is a locked file in a folder that all of a user's launchers share. A launcher may always
//! run one process, since its build tool has counted that. For each further one it needs a seat.

use crate::base::{Lock, os};
use std::path::PathBuf;

pub(super) struct Seats {
    folder: PathBuf,
    count: usize,
    held: Vec<Lock>,
}

impl Seats {
    /// None is ever free if the folder cannot be used.
    pub(super) fn new(folder: PathBuf, count: usize) -> Self {
        let count = if os::create_private_dir(&folder).is_ok() { count } else { 0 };
        Self { folder, count, held: Vec::new() }
    }

    /// How many processes this launcher may run.
    pub(super) fn allowed(&self) -> usize {
        self.held.len().max(1)
    }

    /// Takes seats that are free, or gives seats up, so as to hold `wanted` of them.
    pub(super) fn aim_for(&mut self, wanted: usize) {
        self.held.truncate(wanted);
        let missing = wanted - self.held.len();
        let paths = (0..self.count).map(|number| self.folder.join(format!("seat-{number}")));
        self.held.extend(paths.filter_map(|path| Lock::try_acquire(&path)).take(missing));
    }
}

/// The number in the `-j8` that make hands down, also where it keeps its jobserver to itself.
pub(super) fn jobs_of_make(flags: &str) -> Option<usize> {
    let mut options = flags.split(' ').take_while(|word| *word != "--");
    options.find_map(|word| word.strip_prefix("-j")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launchers_share_the_seats_and_each_may_run_one_process() {
        let folder = tempfile::tempdir().unwrap();
        let [mut first, mut second] = [(); 2].map(|()| Seats::new(folder.path().join("seats"), 3));
        first.aim_for(8);
        second.aim_for(8);
        assert_eq!((first.allowed(), second.allowed()), (3, 1));
        first.aim_for(1);
        second.aim_for(8);
        assert_eq!((first.allowed(), second.allowed()), (1, 2));
    }

    #[test]
    fn reads_the_jobs_of_make() {
        assert_eq!(jobs_of_make("s -j8 --jobserver-auth=3,4"), Some(8));
        assert_eq!(jobs_of_make("-j -- X=a -j2"), None);
    }
}
