//! Decides which process starts next: within cargo's jobserver and a memory budget, longest first.
//!
//! Work is ordinary blocking code on threads. Each thread has a `Lane`, through which it asks for
//! a slot before it starts a process.

use super::memory::Share;
use super::queue::{Need, Queue};
use super::seats::{Seats, jobs_of_make};
use super::slots::Slots;
use crate::base::{Cargo, Error, ErrorKind, Guarded, Result};
use jobserver::Client;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard, OnceLock, mpsc};

pub(crate) struct Jobs {
    queue: Arc<Guarded<Queue>>,
    limit: usize,
    unfinished: AtomicUsize,
    /// A process owns one slot without a token, so its builds take turns.
    _turn: Option<Turn>,
}

impl Jobs {
    pub(super) fn new(cargo: &Cargo, share: Share, is_launcher: bool) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let limit = cargo.peek("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let of_make = || jobs_of_make(&cargo.peek("MAKEFLAGS").filter(|_| is_launcher)?);
        let limit = of_make().or(limit).unwrap_or(cores).max(1);
        let client = (is_launcher || cargo.in_build_script()).then(inherited_client).flatten();
        let needs_seats = is_launcher && client.is_none();
        let seats = needs_seats.then(|| Seats::new(share.folder().to_owned(), limit));
        let jobs = Self::with(limit, share, client)?;
        jobs.queue.lock().slots.seats = seats;
        Ok(jobs)
    }

    fn with(limit: usize, share: Share, client: Option<&'static Client>) -> Result<Self> {
        let queue = Queue::new(Slots::new(limit, client), share);
        let jobs = Self {
            _turn: client.map(|_| Turn::wait()),
            queue: Arc::new(Guarded::new(queue)),
            limit,
            unfinished: AtomicUsize::new(0),
        };
        if let Some(client) = client {
            let queue = Arc::clone(&jobs.queue);
            let helper = client.clone().into_helper_thread(move |token| {
                let mut queue = queue.lock();
                queue.slots.receive(token.ok());
                queue.dispatch();
            });
            jobs.queue.lock().slots.helper = Some(helper.map_err(no_thread)?);
        }
        let mut locked = jobs.queue.lock();
        let queue = Arc::clone(&jobs.queue);
        let timer = std::thread::Builder::new().spawn(move || keep_time(&queue));
        locked.timer = Some(timer.map_err(no_thread)?.thread().clone());
        drop(locked);
        Ok(jobs)
    }

    /// Says so if the memory budget could not be shared.
    pub(super) fn complaint(&self) -> Option<String> {
        self.queue.lock().share.complaint()
    }

    /// The most slots that there can be.
    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// How many of the items that `for_each` works on are not finished.
    pub(crate) fn unfinished(&self) -> usize {
        self.unfinished.load(Relaxed)
    }

    pub(crate) fn has_idle_slot(&self) -> bool {
        let mut queue = self.queue.lock();
        let has_one = queue.waiting() == 0 && queue.slots.find_idle(1) == 1;
        queue.slots.return_spare_tokens();
        has_one
    }

    pub(crate) fn lane(&self) -> Lane<'_> {
        Lane { jobs: self, slots: 0, memory: 0 }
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
    #[allow(dead_code)]
    pub(crate) fn keep_going(&self) {
        self.queue.lock().keeps_going = true;
    }

    /// Works through `items` in order, enough of them at a time to keep every slot busy.
    pub(crate) fn for_each<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<()> + Sync,
    ) -> Result<()> {
        self.unfinished.fetch_add(items.len(), Relaxed);
        let queue = Guarded::new(items.iter());
        // Taken while holding a slot, or the first slots would go to whichever threads asked first.
        let next = |lane: &mut Lane| {
            lane.acquire(Need { urgency: f64::MAX, memory: 0, ..Need::ALONE })?;
            Ok::<_, Error>(queue.lock().next())
        };
        let workers = vec![(); items.len().min(4 * self.limit)];
        let drained = self.lane().fork(&workers, |lane, ()| {
            while let Some(item) = next(lane)? {
                work(lane, item).map_err(|error| self.fail(error))?;
                self.unfinished.fetch_sub(1, Relaxed);
            }
            Ok(())
        });
        drained.map(drop)
    }

    /// `for_each` that returns the results, in the order of the items.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let slots: Vec<_> = items.iter().map(|item| (item, Guarded::new(None))).collect();
        self.for_each(&slots, |lane, (item, slot)| {
            *slot.lock() = Some(work(lane, item)?);
            Ok(())
        })?;
        Ok(slots.iter().filter_map(|(_, slot)| slot.lock().take()).collect())
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        let (helper, timer) = {
            let mut queue = self.queue.lock();
            (queue.slots.helper.take(), queue.timer.take())
        };
        // This waits for the helper's thread, which may be about to lock the queue.
        drop(helper);
        timer.iter().for_each(std::thread::Thread::unpark);
        self.queue.lock().share.leave();
    }
}

/// Looks at the other builds' memory, and shows them that this one lives, until `Jobs` is dropped.
fn keep_time(queue: &Guarded<Queue>) {
    loop {
        let mut queue = queue.lock();
        if queue.timer.is_none() {
            return;
        }
        queue.dispatch();
        let pause = queue.share.pause();
        drop(queue);
        std::thread::park_timeout(pause);
    }
}

fn no_thread(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")).help("lower cargo's -j")
}

/// One thread's hold on slots. It keeps them between two processes, so that a chain of urgent
/// steps is not overtaken in each gap. Call `release` before blocking on anything else.
pub(crate) struct Lane<'a> {
    jobs: &'a Jobs,
    slots: usize,
    memory: u128,
}

impl<'a> Lane<'a> {
    /// Waits for a slot and for memory. Returns how many slots were granted.
    pub(super) fn acquire(&mut self, need: Need) -> Result<usize> {
        let (sender, start) = mpsc::channel();
        let mut queue = self.give_back();
        queue.push(need, sender);
        queue.dispatch();
        drop(queue);
        if start.recv().is_err() {
            self.jobs.queue.lock().failure.clone().map_or(Ok(()), Err)?;
        }
        let added = if need.width > 1 { self.jobs.queue.lock().widen(need) } else { 0 };
        self.slots = 1 + added;
        self.memory = u128::from(need.memory) + added as u128 * u128::from(need.memory_to_widen);
        Ok(self.slots)
    }

    pub(crate) fn release(&mut self) {
        if self.slots > 0 {
            self.give_back().dispatch();
        }
    }

    fn give_back(&mut self) -> MutexGuard<'a, Queue> {
        let mut queue = self.jobs.queue.lock();
        queue.give_back(std::mem::take(&mut self.slots), std::mem::take(&mut self.memory));
        queue
    }

    /// Works on all items at once, the first on this lane, and returns the results in order.
    pub(crate) fn fork<T: Sync, R: Send, E: Send + From<Error>>(
        &mut self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let Some((first, rest)) = items.split_first() else {
            return Ok(Vec::new());
        };
        if rest.is_empty() {
            return Ok(vec![work(self, first)?]);
        }
        let work = &work;
        std::thread::scope(|scope| {
            let spawn = |item| {
                let (thread, mut lane) = (std::thread::Builder::new(), self.jobs.lane());
                thread.spawn_scoped(scope, move || work(&mut lane, item))
            };
            let threads: Vec<_> = rest.iter().map(spawn).collect();
            let mut results = vec![work(self, first)];
            self.release();
            results.extend(threads.into_iter().map(|thread| match thread {
                Ok(thread) => {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(cause) => Err(no_thread(cause).into()),
            }));
            results.into_iter().collect()
        })
    }

    /// `fork` for two pieces of work with different results.
    pub(crate) fn both<A: Send, B: Send, E: Send + From<Error>>(
        &mut self,
        first: impl Fn(&mut Lane) -> Result<A, E> + Sync,
        second: impl Fn(&mut Lane) -> Result<B, E> + Sync,
    ) -> Result<(A, B), E> {
        let results = self.fork(&[true, false], |lane, &is_first| {
            if is_first {
                first(lane).map(|result| (Some(result), None))
            } else {
                second(lane).map(|result| (None, Some(result)))
            }
        })?;
        let (firsts, seconds): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let mut pairs = firsts.into_iter().flatten().zip(seconds.into_iter().flatten());
        Ok(pairs.next().expect("fork returns a result for each item"))
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

fn inherited_client() -> Option<&'static Client> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: cargo keeps the descriptors that it names open in a build script. Make may close
    // them, but the client checks that they are pipes, and a launcher has opened none of its own
    // by now. The client is never dropped.
    let connect = || unsafe { Client::from_env_ext(true) }.client.ok();
    CLIENT.get_or_init(connect).as_ref()
}

/// A process-wide lock that, unlike a mutex guard, may be shared between threads.
struct Turn;

static TURN_IS_TAKEN: Guarded<bool> = Guarded::new(false);
static TURN_ENDED: std::sync::Condvar = std::sync::Condvar::new();

impl Turn {
    fn wait() -> Self {
        let free = TURN_ENDED.wait_while(TURN_IS_TAKEN.lock(), |taken| *taken);
        *free.unwrap_or_else(std::sync::PoisonError::into_inner) = true;
        Self
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *TURN_IS_TAKEN.lock() = false;
        TURN_ENDED.notify_one();
    }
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
            Jobs::with(limit, Share::of_machine_with(self.1, self.0.path()), client).unwrap()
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
                scope.spawn(|| jobs.for_each(&vec![(); 24 / builds.len()], work).unwrap());
            }
        });
        most.into_inner()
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
