//! The processes that wait to start, and the slots and the memory that they wait for.

use super::budget::Budget;
use super::slots::Slots;
use crate::base::background::Timer;
use crate::base::{Error, Result};
use std::thread::{self, Thread};

/// What a process needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    /// The highest goes first.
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

struct Waiter {
    need: Need,
    thread: Thread,
}

pub(super) struct Queue {
    pub(super) slots: Slots,
    pub(super) budget: Budget,
    /// Calls `dispatch` as time passes, since other builds cannot wake this one.
    pub(super) timer: Option<Timer>,
    pub(super) failure: Option<Error>,
    pub(super) keeps_going: bool,
    /// The most urgent first.
    waiting: Vec<Waiter>,
}

impl Queue {
    pub(super) fn new(slots: Slots, budget: Budget) -> Self {
        Self { slots, budget, timer: None, failure: None, keeps_going: false, waiting: Vec::new() }
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// The calling thread is unparked once it has what it needs, or the build has failed.
    pub(super) fn push(&mut self, need: Need) {
        let place = self.waiting.partition_point(|other| other.need.urgency >= need.urgency);
        self.waiting.insert(place, Waiter { need, thread: thread::current() });
        self.dispatch();
    }

    /// Whether the calling thread has got what it pushed. After a failure, it leaves the queue without.
    pub(super) fn has_granted(&mut self) -> Result<bool> {
        let own = thread::current().id();
        let Some(place) = self.waiting.iter().position(|it| it.thread.id() == own) else {
            return Ok(true);
        };
        let Some(failure) = &self.failure else { return Ok(false) };
        self.waiting.remove(place);
        Err(failure.clone())
    }

    /// Gives a process that has one slot the idle ones that memory allows. Returns how many.
    pub(super) fn widen(&mut self, need: Need) -> usize {
        let idle = self.slots.find_idle(need.width - 1);
        let mut added = 0;
        if idle > 0 {
            self.budget.read_ledger();
            while added < idle && self.budget.fits(need.memory_to_widen) {
                self.budget.take(need.memory_to_widen);
                added += 1;
            }
            self.budget.write_ledger();
        }
        self.slots.in_use += added;
        self.slots.return_idle();
        added
    }

    /// Wakes those who can start, and asks for the tokens that the others lack.
    pub(super) fn dispatch(&mut self) {
        let pause = self.budget.pause();
        // A build that finds all in its cache never needs the ledger.
        if self.budget.is_listed() || self.waiting.iter().any(|it| it.need.memory > 0) {
            self.budget.read_ledger();
        }
        let lacking_a_slot = self.start_those_that_fit();
        self.budget.write_ledger();
        if self.budget.pause() < pause {
            self.timer.as_ref().inspect(|timer| timer.wake());
        }
        self.slots.return_idle();
        self.slots.request(lacking_a_slot);
    }

    /// Returns how many lack a slot and nothing else. Those neither hold memory nor queue for it,
    /// since the builds that they would hold up may have all the slots.
    fn start_those_that_fit(&mut self) -> usize {
        let mut lacking_a_slot = 0;
        // Nothing may overtake a process that needs everything else to end.
        let mut is_draining = false;
        self.budget.wanted = 0;
        for waiter in std::mem::take(&mut self.waiting) {
            let memory = waiter.need.memory;
            if self.failure.is_some() {
                waiter.thread.unpark();
            } else if is_draining || !self.budget.fits(memory) {
                is_draining |= self.budget.is_exceeded_by(memory);
                if self.budget.wanted == 0 {
                    self.budget.wanted = memory;
                }
            } else if lacking_a_slot > 0 || self.slots.find_idle(1) == 0 {
                lacking_a_slot += 1;
            } else {
                self.budget.take(memory);
                self.slots.in_use += 1;
                waiter.thread.unpark();
                continue;
            }
            self.waiting.push(waiter);
        }
        lacking_a_slot
    }
}
