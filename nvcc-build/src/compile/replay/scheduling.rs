//! How soon a step of one file should start, and on how many slots.

use super::runner::Replay;

pub(super) const CUDAFE: &str = "cudafe++";
pub(super) const HOST_COMPILE: &str = "host compile";

impl Replay<'_> {
    /// The seconds that these steps take one after the other.
    pub(super) fn urgency(&self, steps: &[&str]) -> f64 {
        let mut seconds = 0.0;
        for step in steps {
            seconds += self.task.history.seconds(step).unwrap_or(self.seconds_of_new_step);
        }
        seconds
    }

    /// The same for steps that every cicc waits for, with the longest chain that follows them.
    pub(super) fn urgency_before_cicc(&self, steps: &[&str]) -> f64 {
        let last = self.urgency(&["ptxas"]).max(self.urgency(&[HOST_COMPILE]));
        self.urgency(steps) + self.urgency(&["cicc"]) + last
    }

    /// The most slots for one of `siblings` steps of this file. Each file that is not finished gets an
    /// equal share, since a slot that a step has taken stays with it to its end.
    pub(super) fn share_of_slots(&self, siblings: usize) -> usize {
        let jobs = &self.context.engine.jobs;
        jobs.limit().div_ceil((jobs.unfinished() * siblings).max(1))
    }
}
