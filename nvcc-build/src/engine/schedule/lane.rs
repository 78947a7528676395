//! One thread's hold on job slots and memory.

use super::queue::{Need, Queue};
use crate::base::{Error, ErrorKind, Guarded, Result};
use std::sync::{MutexGuard, mpsc};
use std::thread;
use std::time::Duration;

type Work<'a> = Box<dyn FnOnce(&mut Lane) + Send + 'a>;

/// A process waits for a further slot this share of the time that all of them would save it, and a second at most.
const PATIENCE: f64 = 0.25;

/// It keeps its slots between two processes, so that a chain of urgent steps is not overtaken in
/// each gap. Call `release` before blocking on anything else.
pub(crate) struct Lane<'a> {
    queue: &'a Guarded<Queue>,
    slots: usize,
    memory: u128,
}

impl<'a> Lane<'a> {
    pub(super) fn new(queue: &'a Guarded<Queue>) -> Self {
        Self { queue, slots: 0, memory: 0 }
    }

    /// Waits for a slot and for memory. Returns how many slots were granted.
    pub(in crate::engine) fn acquire(&mut self, need: Need) -> Result<usize> {
        let (sender, start) = mpsc::channel();
        self.give_back().push(need, sender);
        if start.recv().is_err() {
            self.queue.lock().failure.clone().map_or(Ok(()), Err)?;
        }
        let added = if need.width > 1 { self.widen(need) } else { 0 };
        self.slots = 1 + added;
        self.memory = u128::from(need.memory) + added as u128 * u128::from(need.memory_to_widen);
        Ok(self.slots)
    }

    /// Gathers slots as other processes end, since none is ever idle while others wait for one.
    fn widen(&self, need: Need) -> usize {
        let (sender, granted) = mpsc::channel();
        for _ in 1..need.width {
            let slot = Need { urgency: f64::MAX, memory: 0, width: 1, memory_to_widen: 0 };
            self.queue.lock().push(slot, sender.clone());
        }
        drop(sender);
        let mut held = 1 + granted.try_iter().count();
        // Only this build's own processes are sure to hand over their slots.
        while held < need.width && self.queue.lock().slots.in_use > held {
            let saving = need.urgency * (1.0 / held as f64 - 1.0 / need.width as f64);
            let patience = Duration::from_secs_f64((PATIENCE * saving).clamp(0.0, 1.0));
            if granted.recv_timeout(patience).is_err() {
                break;
            }
            held += 1;
        }
        let mut queue = self.queue.lock();
        queue.slots.in_use -= held - 1 + granted.try_iter().count();
        // From here on the queue can grant no more.
        drop(granted);
        let added = queue.widen(need);
        queue.dispatch();
        added
    }

    pub(crate) fn release(&mut self) {
        if self.slots > 0 {
            self.give_back().dispatch();
        }
    }

    fn give_back(&mut self) -> MutexGuard<'a, Queue> {
        let mut queue = self.queue.lock();
        queue.slots.in_use -= std::mem::take(&mut self.slots);
        queue.budget.held -= std::mem::take(&mut self.memory);
        queue
    }

    /// Works on all items at once, the first on this lane, and returns the results in order.
    pub(crate) fn fork<T: Sync, R: Send, E: Send + From<Error>>(
        &mut self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<R, E> + Sync,
    ) -> Result<Vec<R>, E> {
        let mut results = Vec::new();
        results.resize_with(items.len(), || None);
        let (work, mut all) = (&work, Vec::<Work>::new());
        for (index, result) in results.iter_mut().enumerate() {
            all.push(Box::new(move |lane| *result = Some(work(lane, &items[index]))));
        }
        self.run_at_once(all)?;
        let mut values = Vec::new();
        for result in results {
            values.push(result.expect("all work has run")?);
        }
        Ok(values)
    }

    /// Does the first on this lane, and the second beside it.
    pub(crate) fn both<A: Send, B: Send, E: Send + From<Error>>(
        &mut self,
        first: impl FnOnce(&mut Lane) -> Result<A, E> + Send,
        second: impl FnOnce(&mut Lane) -> Result<B, E> + Send,
    ) -> Result<(A, B), E> {
        let (mut of_first, mut of_second) = (None, None);
        self.run_at_once(vec![
            Box::new(|lane| of_first = Some(first(lane))),
            Box::new(|lane| of_second = Some(second(lane))),
        ])?;
        Ok((of_first.expect("it has run")?, of_second.expect("it has run")?))
    }

    /// It is not generic, since a thread's code is costly to compile for each caller.
    fn run_at_once(&mut self, all: Vec<Work>) -> Result<()> {
        let mut all = all.into_iter();
        let Some(first) = all.next() else { return Ok(()) };
        if all.len() == 0 {
            first(self);
            return Ok(());
        }
        thread::scope(|scope| {
            let started = all.try_for_each(|work| {
                let mut lane = Lane::new(self.queue);
                thread::Builder::new().spawn_scoped(scope, move || work(&mut lane)).map(drop)
            });
            first(self);
            self.release();
            started.map_err(no_thread)
        })
    }
}

impl Drop for Lane<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

pub(super) fn no_thread(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")).help("lower cargo's -j")
}
