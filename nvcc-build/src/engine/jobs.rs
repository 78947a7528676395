//! Decides which process starts next: within cargo's jobserver and a memory budget, longest first.
//!
//! Work is ordinary blocking code on threads. Each thread has a `Lane`, through which it asks for
//! a slot before it starts a process.

use crate::base::{Cargo, Error, ErrorKind, Guarded, Result};
use jobserver::{Acquired, Client, HelperThread};
use std::sync::mpsc::Sender;
use std::sync::{Arc, MutexGuard, OnceLock, mpsc};

/// What a process needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    /// Seconds of work that wait for this process, its own included. The most goes first.
    pub(crate) urgency: f64,
    /// Bytes, on one slot.
    pub(crate) memory: u64,
    /// Slots that it could use if they are idle.
    pub(crate) width: usize,
    /// Bytes, for each of those but the first.
    pub(crate) memory_to_widen: u64,
}

impl Need {
    /// More memory than any budget: such a process runs with nothing beside it.
    pub(crate) const ALONE: Self =
        Self { urgency: f64::INFINITY, memory: u64::MAX, width: 1, memory_to_widen: 0 };
}

pub(crate) struct Jobs {
    state: Arc<Guarded<State>>,
    jobserver: Option<Jobserver>,
    limit: usize,
}

struct Jobserver {
    client: &'static Client,
    helper: HelperThread,
    /// A process owns one slot without a token, so its builds take turns.
    _turn: Turn,
}

#[derive(Default)]
struct State {
    slots_without_token: usize,
    tokens: Vec<Acquired>,
    tokens_requested: usize,
    slots_in_use: usize,
    budget: u64,
    memory_in_use: u128,
    waiting: Vec<(Need, Sender<Result<()>>)>,
    failure: Option<Error>,
    unfinished: usize,
}

impl Jobs {
    pub(crate) fn new(cargo: &Cargo, memory_budget: u64) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let limit = cargo.peek("NUM_JOBS").and_then(|jobs| jobs.parse().ok());
        let client = cargo.in_build_script().then(inherited_client).flatten();
        Self::with(limit.unwrap_or(cores).max(1), memory_budget, client)
    }

    fn with(limit: usize, budget: u64, client: Option<&'static Client>) -> Self {
        let state =
            Arc::new(Guarded::new(State { budget: budget.min(u64::MAX - 1), ..State::default() }));
        let jobserver = client.and_then(|client| {
            let turn = Turn::wait();
            let state = Arc::clone(&state);
            let receive = move |token: std::io::Result<Acquired>| {
                let mut state = state.lock();
                state.tokens_requested -= 1;
                state.tokens.extend(token);
                state.dispatch();
            };
            Some(Jobserver {
                client,
                helper: client.clone().into_helper_thread(receive).ok()?,
                _turn: turn,
            })
        });
        state.lock().slots_without_token = if client.is_some() { 1 } else { limit };
        Self { state, jobserver, limit }
    }

    /// The most slots that there can be.
    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// How many of the items that `for_each` works on are not finished.
    pub(crate) fn unfinished(&self) -> usize {
        self.state.lock().unfinished
    }

    pub(crate) fn has_idle_slot(&self) -> bool {
        let mut state = self.state.lock();
        let has_one = state.waiting.is_empty() && self.find_idle_slot(&mut state);
        self.dispatch(state);
        has_one
    }

    /// Takes a token of the jobserver if one is needed and free.
    fn find_idle_slot(&self, state: &mut State) -> bool {
        if let (0, Some(jobserver)) = (state.idle_slots(), &self.jobserver) {
            state.tokens.extend(jobserver.client.try_acquire().ok().flatten());
        }
        state.idle_slots() > 0
    }

    pub(crate) fn lane(&self) -> Lane<'_> {
        Lane { jobs: self, slots: 0, memory: 0 }
    }

    /// Starts nothing new from now on. Returns the first failure, which is the one to report.
    pub(crate) fn fail(&self, error: Error) -> Error {
        let mut state = self.state.lock();
        let first = state.failure.get_or_insert(error).clone();
        state.dispatch();
        first
    }

    /// Works through `items` in order, enough of them at a time to keep every slot busy.
    pub(crate) fn for_each<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<()> + Sync,
    ) -> Result<()> {
        self.state.lock().unfinished += items.len();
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
                self.state.lock().unfinished -= 1;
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

    fn dispatch(&self, mut state: MutexGuard<State>) {
        let wanted = state.dispatch().min(self.limit);
        if let Some(jobserver) = &self.jobserver {
            while state.tokens_requested < wanted {
                state.tokens_requested += 1;
                jobserver.helper.request_token();
            }
        }
    }
}

impl State {
    fn idle_slots(&self) -> usize {
        (self.slots_without_token + self.tokens.len()).saturating_sub(self.slots_in_use)
    }

    /// One process may always run, or a file larger than the budget would never be built.
    fn fits(&self, memory: u64) -> bool {
        self.slots_in_use == 0 || self.memory_in_use + u128::from(memory) <= self.budget.into()
    }

    /// Wakes those who can start, and gives spare tokens back. Returns how many lack only a slot.
    fn dispatch(&mut self) -> usize {
        if let Some(failure) = &self.failure {
            for (_, wake) in self.waiting.drain(..) {
                let _ = wake.send(Err(failure.clone()));
            }
        }
        let mut lacking_a_slot = 0;
        let mut index = 0;
        while let Some(&(need, _)) = self.waiting.get(index) {
            if !self.fits(need.memory) {
                if need.memory > self.budget {
                    // It needs everything else to end, so nothing may overtake it.
                    break;
                }
                index += 1;
            } else if self.idle_slots() == 0 {
                lacking_a_slot += 1;
                index += 1;
            } else {
                self.slots_in_use += 1;
                self.memory_in_use += u128::from(need.memory);
                let _ = self.waiting.remove(index).1.send(Ok(()));
            }
        }
        let spare = self.idle_slots();
        self.tokens.truncate(self.tokens.len().saturating_sub(spare));
        lacking_a_slot
    }
}

/// One thread's claim on slots. It keeps them between two processes, so that a chain of urgent
/// steps is not overtaken in each gap. Call `release` before blocking on anything else.
pub(crate) struct Lane<'a> {
    jobs: &'a Jobs,
    slots: usize,
    memory: u128,
}

impl<'a> Lane<'a> {
    /// Waits for a slot. Returns how many were granted.
    pub(crate) fn acquire(&mut self, need: Need) -> Result<usize> {
        let (wake, woken) = mpsc::channel();
        let mut state = self.give_back();
        let place = (state.waiting).partition_point(|(other, _)| other.urgency >= need.urgency);
        state.waiting.insert(place, (need, wake));
        self.jobs.dispatch(state);
        woken.recv().unwrap_or(Ok(()))?;
        (self.slots, self.memory) = (1, need.memory.into());
        self.widen(need);
        Ok(self.slots)
    }

    fn widen(&mut self, need: Need) {
        let mut state = self.jobs.state.lock();
        while self.slots < need.width
            && state.fits(need.memory_to_widen)
            && self.jobs.find_idle_slot(&mut state)
        {
            state.slots_in_use += 1;
            state.memory_in_use += u128::from(need.memory_to_widen);
            self.slots += 1;
            self.memory += u128::from(need.memory_to_widen);
        }
    }

    pub(crate) fn release(&mut self) {
        if self.slots > 0 {
            self.jobs.dispatch(self.give_back());
        }
    }

    fn give_back(&mut self) -> MutexGuard<'a, State> {
        let mut state = self.jobs.state.lock();
        state.slots_in_use -= std::mem::take(&mut self.slots);
        state.memory_in_use -= std::mem::take(&mut self.memory);
        state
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
        let (jobs, work) = (self.jobs, &work);
        std::thread::scope(|scope| {
            let spawn = |item| {
                let thread = std::thread::Builder::new();
                thread.spawn_scoped(scope, move || work(&mut jobs.lane(), item))
            };
            let threads: Vec<_> = rest.iter().map(spawn).collect();
            let mut results = vec![work(self, first)];
            self.release();
            results.extend(threads.into_iter().map(|thread| match thread {
                Ok(thread) => {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(cause) => {
                    let message = format!("cannot start a thread: {cause}");
                    Err(Error::new(ErrorKind::Io, message).help("lower cargo's -j").into())
                }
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
    // SAFETY: cargo keeps the descriptors that it names open in a build script, the client checks
    // that they are pipes, and it is never dropped.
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
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;
    use std::time::Duration;

    fn need(urgency: f64, memory: u64) -> Need {
        Need { urgency, memory, width: 1, memory_to_widen: memory }
    }

    fn most_at_once(jobs: &Jobs, need: Need) -> usize {
        let (now, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |lane: &mut Lane, _: &()| {
            lane.acquire(need)?;
            most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(20));
            now.fetch_sub(1, SeqCst);
            Ok(())
        };
        jobs.for_each(&[(); 24], work).unwrap();
        most.into_inner()
    }

    #[test]
    fn slots_and_memory_both_limit() {
        assert_eq!(most_at_once(&Jobs::with(3, 100, None), need(1.0, 1)), 3);
        assert_eq!(most_at_once(&Jobs::with(8, 100, None), need(1.0, 40)), 2);
        assert_eq!(most_at_once(&Jobs::with(8, 100, None), need(1.0, 500)), 1);
        assert_eq!(most_at_once(&Jobs::with(8, u64::MAX, None), Need::ALONE), 1);
    }

    #[test]
    fn takes_only_the_tokens_that_others_leave_and_returns_them() {
        let client = Box::leak(Box::new(Client::new(3).unwrap()));
        let held_by_another_crate = client.acquire().unwrap();
        let jobs = Jobs::with(4, 100, Some(client));
        assert_eq!(most_at_once(&jobs, need(1.0, 1)), 3);
        drop((jobs, held_by_another_crate));
        assert_eq!(client.available().unwrap(), 3);
    }

    #[test]
    fn a_wide_process_takes_the_idle_slots_that_memory_allows() {
        let jobs = Jobs::with(4, 100, None);
        let wide = |memory| Need { width: 9, ..need(1.0, memory) };
        assert_eq!(jobs.lane().acquire(wide(1)).unwrap(), 4);
        assert_eq!(jobs.lane().acquire(wide(50)).unwrap(), 2);
    }

    #[test]
    fn the_most_urgent_starts_first_and_none_after_a_failure() {
        let jobs = Jobs::with(1, 100, None);
        let started = Guarded::new(Vec::new());
        let mut lane = jobs.lane();
        lane.acquire(need(0.0, 1)).unwrap();
        let outcome = lane.fork(&[0, 2, 9, 1, 5], |lane, &urgency| {
            if urgency == 0 {
                while jobs.state.lock().waiting.len() < 4 {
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
