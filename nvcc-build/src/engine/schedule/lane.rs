//! One thread's hold on job slots and memory.

use super::queue::{Need, Queue};
use crate::base::{Error, ErrorKind, Guarded, Result};
use std::sync::MutexGuard;
use std::thread;

type Work<'a> = Box<dyn FnOnce(&mut Lane) + Send + 'a>;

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
        self.give_back().push(need);
        while !self.queue.lock().has_granted()? {
            thread::park();
        }
        let added = if need.width > 1 { self.queue.lock().widen(need) } else { 0 };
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
        let (work, mut results, mut all) = (&work, Vec::new(), Vec::<Work>::new());
        for _ in items {
            results.push(None);
        }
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
            for work in all {
                let mut lane = Lane::new(self.queue);
                let started = thread::Builder::new().spawn_scoped(scope, move || work(&mut lane));
                // The others may need this lane's slot before they can end.
                started.map_err(no_thread).inspect_err(|_| self.release())?;
            }
            first(self);
            self.release();
            Ok(())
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
