//! The processes that wait to start, and the slots and the memory that they wait for.

use super::memory::{Room, Share};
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
    was_short_of_memory: bool,
}

pub(super) struct Queue {
    pub(super) slots: Slots,
    pub(super) share: Share,
    /// Calls `dispatch` as time passes, since other builds cannot wake this one.
    pub(super) timer: Option<Thread>,
    pub(super) failure: Option<Error>,
    pub(super) keeps_going: bool,
    memory_in_use: u128,
    waiting: Vec<Waiter>,
}

impl Queue {
    pub(super) fn new(slots: Slots, share: Share) -> Self {
        Self {
            slots,
            share,
            timer: None,
            failure: None,
            keeps_going: false,
            memory_in_use: 0,
            waiting: Vec::new(),
        }
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub(super) fn push(&mut self, need: Need, start: Sender<()>) {
        let place = self.waiting.partition_point(|other| other.need.urgency >= need.urgency);
        self.waiting.insert(place, Waiter { need, start, was_short_of_memory: false });
    }

    pub(super) fn give_back(&mut self, slots: usize, memory: u128) {
        self.slots.in_use -= slots;
        self.memory_in_use -= memory;
    }

    /// Gives a process that has one slot the idle ones that memory allows. Returns how many.
    pub(super) fn widen(&mut self, need: Need) -> usize {
        let idle = self.slots.find_idle(need.width - 1);
        if idle == 0 {
            return 0;
        }
        let short = self.waiting.iter().find(|waiter| waiter.was_short_of_memory);
        let added = self.share.review(self.memory_in_use, |room| {
            short.iter().for_each(|waiter| room.want(waiter.need.memory));
            let mut added = 0;
            while added < idle && room.fits(need.memory_to_widen) {
                room.take(need.memory_to_widen);
                added += 1;
            }
            added
        });
        self.slots.in_use += added;
        self.memory_in_use += added as u128 * u128::from(need.memory_to_widen);
        self.slots.return_spare_tokens();
        added
    }

    /// Wakes those who can start, and asks for the tokens that the others lack.
    pub(super) fn dispatch(&mut self) {
        if self.failure.is_some() {
            self.waiting.clear();
        }
        let Self { waiting, slots, share, memory_in_use, .. } = self;
        let pause = share.pause();
        slots.hold_seats(waiting.len());
        let round = if share.is_listed() || waiting.iter().any(|it| it.need.memory > 0) {
            share.review(*memory_in_use, |room| Round::play(waiting, slots, room))
        } else {
            Round::play(waiting, slots, &mut Room::default())
        };
        *memory_in_use += round.memory_taken;
        if share.pause() < pause {
            self.timer.iter().for_each(Thread::unpark);
        }
        slots.return_spare_tokens();
        slots.request(round.lacking_a_slot);
    }
}

/// One pass over the waiters, the most urgent first.
#[derive(Default)]
struct Round {
    memory_taken: u128,
    /// How many lack a slot and nothing else. They neither hold memory nor queue for it, since the
    /// builds that they would hold up may have all the slots.
    lacking_a_slot: usize,
}

impl Round {
    fn play(waiting: &mut Vec<Waiter>, slots: &mut Slots, room: &mut Room) -> Self {
        let mut round = Self::default();
        // Nothing may overtake a process that needs everything else to end.
        let mut is_draining = false;
        waiting.retain_mut(|waiter| {
            let memory = waiter.need.memory;
            if is_draining || !room.fits(memory) {
                is_draining |= room.is_exceeded_by(memory);
                room.want(memory);
                waiter.was_short_of_memory = true;
                return true;
            }
            if waiter.was_short_of_memory && round.lacking_a_slot == 0 {
                // Its turn would pass while a token is requested.
                slots.find_idle(1);
            }
            if slots.idle() == 0 {
                round.lacking_a_slot += 1;
                return true;
            }
            room.take(memory);
            slots.in_use += 1;
            round.memory_taken += u128::from(memory);
            let _ = waiter.start.send(());
            false
        });
        round
    }
}
