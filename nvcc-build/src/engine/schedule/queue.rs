//! The processes that wait to start, and the slots and the memory that they wait for.

use super::budget::Budget;
use super::slots::Slots;
use crate::base::Error;
use std::sync::mpsc::Sender;
use std::thread::Thread;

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

struct Waiter {
    need: Need,
    /// It is dropped unused if the build fails.
    start: Sender<()>,
}

pub(super) struct Queue {
    pub(super) slots: Slots,
    pub(super) budget: Budget,
    /// Calls `dispatch` as time passes, since other builds cannot wake this one.
    pub(super) timer: Option<Thread>,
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

    pub(super) fn push(&mut self, need: Need, start: Sender<()>) {
        let place = self.waiting.partition_point(|other| other.need.urgency >= need.urgency);
        self.waiting.insert(place, Waiter { need, start });
        self.dispatch();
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
        if self.failure.is_some() {
            self.waiting.clear();
        }
        let pause = self.budget.pause();
        // A build that finds all in its cache never needs the ledger.
        if self.budget.is_listed() || self.waiting.iter().any(|it| it.need.memory > 0) {
            self.budget.read_ledger();
        }
        let lacking_a_slot = self.start_those_that_fit();
        self.budget.write_ledger();
        if self.budget.pause() < pause {
            self.timer.iter().for_each(Thread::unpark);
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
            if is_draining || !self.budget.fits(memory) {
                is_draining |= self.budget.is_exceeded_by(memory);
                if self.budget.wanted == 0 {
                    self.budget.wanted = memory;
                }
            } else if lacking_a_slot > 0 || self.slots.find_idle(1) == 0 {
                lacking_a_slot += 1;
            } else {
                if waiter.start.send(()).is_ok() {
                    self.budget.take(memory);
                    self.slots.in_use += 1;
                }
                continue;
            }
            self.waiting.push(waiter);
        }
        lacking_a_slot
    }
}
