//! Decides which process starts next: within cargo's jobserver and a memory budget, longest first.
//!
//! Work is ordinary blocking code on threads. Each thread has a `Lane`, through which it asks for
//! a slot before it starts a process.

mod budget;
mod lane;
mod queue;
mod slots;

pub(crate) use budget::FOLDER_VARIABLE as MEMORY_FOLDER_VARIABLE;
pub(crate) use lane::Lane;
pub(super) use queue::Need;

use crate::base::background::Timer;
use crate::base::{Cargo, Error, Guarded, Result, os};
use budget::Budget;
use jobserver::Client;
use lane::no_thread;
use queue::Queue;
use slots::Slots;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard, OnceLock};

/// A process has only one slot that needs no token, so its builds take turns.
static OWN_SLOT: Guarded<()> = Guarded::new(());

pub(crate) struct Jobs {
    queue: Arc<Guarded<Queue>>,
    unfinished: AtomicUsize,
    _own_slot: Option<MutexGuard<'static, ()>>,
}

impl Jobs {
    pub(super) fn new(cargo: &Cargo, is_launcher: bool) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let limit = cargo.peek("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let of_make = || jobs_of_make(&cargo.peek("MAKEFLAGS").filter(|_| is_launcher)?);
        let mut slots = Slots::new(of_make().or(limit).unwrap_or(cores).max(1));
        let budget = Budget::new(cargo)?;
        if is_launcher || cargo.in_build_script() {
            slots.jobserver = inherited_jobserver();
        }
        if is_launcher && slots.jobserver.is_none() {
            if os::create_private_dir(&budget.folder).is_ok() {
                slots.folder = Some(budget.folder.clone());
            } else {
                slots.limit = 1;
            }
        }
        Self::with(slots, budget)
    }

    fn with(slots: Slots, budget: Budget) -> Result<Self> {
        let jobserver = slots.jobserver;
        let jobs = Self {
            _own_slot: jobserver.map(|_| OWN_SLOT.lock()),
            queue: Arc::new(Guarded::new(Queue::new(slots, budget))),
            unfinished: AtomicUsize::new(0),
        };
        if let Some(client) = jobserver {
            let queue = Arc::clone(&jobs.queue);
            let helper = client.clone().into_helper_thread(move |token| {
                let mut queue = queue.lock();
                queue.slots.receive(token.ok());
                queue.dispatch();
            });
            jobs.queue.lock().slots.helper = Some(helper.map_err(no_thread)?);
        }
        // It looks at the other builds' memory, and shows them that this one lives.
        let queue = Arc::clone(&jobs.queue);
        let timer = Timer::start(Box::new(move || {
            let mut queue = queue.lock();
            queue.dispatch();
            queue.budget.pause()
        }));
        jobs.queue.lock().timer = Some(timer.map_err(no_thread)?);
        Ok(jobs)
    }

    /// Says so if the memory budget could not be shared.
    pub(super) fn complaint(&self) -> Option<String> {
        self.queue.lock().budget.complaint()
    }

    pub(super) fn memory_budget(&self) -> u64 {
        self.queue.lock().budget.size()
    }

    /// The most slots that there can be.
    pub(crate) fn limit(&self) -> usize {
        self.queue.lock().slots.limit
    }

    /// How many of the items that `map` works on are not finished.
    pub(crate) fn unfinished(&self) -> usize {
        self.unfinished.load(Relaxed)
    }

    pub(crate) fn has_idle_slot(&self) -> bool {
        let mut queue = self.queue.lock();
        let has_one = queue.waiting() == 0 && queue.slots.find_idle(1) == 1;
        queue.slots.return_idle();
        has_one
    }

    pub(crate) fn lane(&self) -> Lane<'_> {
        Lane::new(&self.queue)
    }

    /// Starts nothing new from now on. Returns the first failure, which is the one to report.
    pub(crate) fn fail(&self, error: Error) -> Error {
        let mut queue = self.queue.lock();
        if queue.keeps_going {
            return error;
        }
        let first = queue.failure.get_or_insert(error).clone();
        queue.dispatch();
        first
    }

    /// From now on a failure stops no other work, since another build tool decides when to stop.
    #[cfg(feature = "cmake")]
    pub(crate) fn keep_going(&self) {
        self.queue.lock().keeps_going = true;
    }

    /// Works through `items` in order, enough of them at a time to keep every slot busy.
    /// The results are in the same order.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut results = Vec::new();
        for _ in items {
            results.push(Guarded::new(None));
        }
        self.for_each_index(items.len(), &|lane, index| {
            *results[index].lock() = Some(work(lane, &items[index])?);
            Ok(())
        })?;
        let mut values = Vec::new();
        for result in &results {
            values.push(result.take().expect("all work has succeeded"));
        }
        Ok(values)
    }

    fn for_each_index(
        &self,
        count: usize,
        work: &(dyn Fn(&mut Lane, usize) -> Result<()> + Sync),
    ) -> Result<()> {
        self.unfinished.fetch_add(count, Relaxed);
        let next = AtomicUsize::new(0);
        let worker = |lane: &mut Lane, _: &()| loop {
            // With a slot first, or the first slots would go to whichever threads asked first.
            lane.acquire(Need { urgency: f64::MAX, memory: 0, ..Need::ALONE })?;
            let index = next.fetch_add(1, Relaxed);
            if index >= count {
                return Ok(());
            }
            let outcome = work(lane, index);
            self.unfinished.fetch_sub(1, Relaxed);
            outcome.map_err(|error| self.fail(error))?;
        };
        self.lane().fork(&vec![(); count.min(4 * self.limit())], worker).map(drop)
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        let mut queue = self.queue.lock();
        let threads = (queue.slots.helper.take(), queue.timer.take());
        // Each is waited for, and may be about to lock the queue.
        drop((queue, threads));
        self.queue.lock().budget.leave();
    }
}

fn inherited_jobserver() -> Option<&'static Client> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: cargo keeps the descriptors that it names open in a build script. Make may close
    // them, but the client checks that they are pipes, and a launcher has opened none of its own
    // by now. The client is never dropped.
    let connect = || unsafe { Client::from_env_ext(true) }.client.ok();
    CLIENT.get_or_init(connect).as_ref()
}

/// The number in the `-j8` that make hands down, also where it keeps its jobserver to itself.
fn jobs_of_make(flags: &str) -> Option<usize> {
    let mut options = flags.split(' ').take_while(|word| *word != "--");
    options.find_map(|word| word.strip_prefix("-j")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::Ordering::SeqCst;
    use std::time::Duration;
    use tempfile::TempDir;

    /// A machine, on which builds share a ledger.
    struct Machine(TempDir, u64);

    impl Machine {
        fn with(memory: u64) -> Self {
            Self(tempfile::tempdir().unwrap(), memory)
        }

        fn build(&self, limit: usize, client: Option<&'static Client>) -> Jobs {
            let mut slots = Slots::new(limit);
            slots.jobserver = client;
            Jobs::with(slots, Budget::of_machine_with(self.1, self.0.path())).unwrap()
        }
    }

    fn need(urgency: f64, memory: u64) -> Need {
        Need { urgency, memory, width: 1, memory_to_widen: memory }
    }

    fn most_at_once(builds: &[Jobs], need: Need) -> usize {
        let (now, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |lane: &mut Lane, _: &()| {
            lane.acquire(need)?;
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            now.fetch_sub(1, SeqCst);
            Ok(())
        };
        std::thread::scope(|scope| {
            for jobs in builds {
                scope.spawn(|| jobs.map(&vec![(); 24 / builds.len()], work).unwrap());
            }
        });
        most.into_inner()
    }

    #[test]
    fn reads_the_jobs_of_make() {
        assert_eq!(jobs_of_make("s -j8 --jobserver-auth=3,4"), Some(8));
        assert_eq!(jobs_of_make("-j -- X=a -j2"), None);
    }

    #[test]
    fn slots_and_memory_both_limit() {
        let (machine, unknown) = (Machine::with(100), Machine::with(u64::MAX));
        assert_eq!(most_at_once(&[machine.build(3, None)], need(1.0, 1)), 3);
        assert_eq!(most_at_once(&[machine.build(8, None)], need(1.0, 40)), 2);
        assert_eq!(most_at_once(&[machine.build(8, None)], need(1.0, 500)), 1);
        assert_eq!(most_at_once(&[unknown.build(8, None)], Need::ALONE), 1);
    }

    #[test]
    fn several_builds_have_one_budget() {
        let machine = Machine::with(100);
        let builds = [(); 4].map(|()| machine.build(2, None));
        assert_eq!(most_at_once(&builds, need(1.0, 30)), 3);
        assert_eq!(most_at_once(&builds, Need::ALONE), 1);
    }

    #[test]
    fn takes_only_the_tokens_that_others_leave_and_returns_them() {
        let client = Box::leak(Box::new(Client::new(3).unwrap()));
        let held_by_another_crate = client.acquire().unwrap();
        assert_eq!(most_at_once(&[Machine::with(100).build(4, Some(client))], need(1.0, 1)), 3);
        drop(held_by_another_crate);
        assert_eq!(client.available().unwrap(), 3);
    }

    #[test]
    fn a_wide_process_takes_the_idle_slots_that_memory_allows() {
        let machine = Machine::with(100);
        let jobs = machine.build(4, None);
        let wide = |memory| Need { width: 9, ..need(1.0, memory) };
        assert_eq!(jobs.lane().acquire(wide(1)).unwrap(), 4);
        assert_eq!(jobs.lane().acquire(wide(50)).unwrap(), 2);
    }

    #[test]
    fn the_most_urgent_starts_first_and_none_after_a_failure() {
        let machine = Machine::with(100);
        let jobs = machine.build(1, None);
        let started = Guarded::new(Vec::new());
        let mut lane = jobs.lane();
        lane.acquire(need(0.0, 1)).unwrap();
        let outcome = lane.fork(&[0, 2, 9, 1, 5], |lane, &urgency| {
            if urgency == 0 {
                while jobs.queue.lock().waiting() < 4 {
                    std::thread::yield_now();
                }
                return Ok(());
            }
            lane.acquire(need(urgency.into(), 1))?;
            started.lock().push(urgency);
            match urgency {
                2 => Err(jobs.fail(Error::invalid("failed"))),
                _ => Ok(()),
            }
        });
        assert_eq!(outcome.unwrap_err().message(), "failed");
        assert_eq!(*started.lock(), [9, 5, 2]);
    }
}
