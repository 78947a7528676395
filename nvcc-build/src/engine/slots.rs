//! The right to run a process: one for each token of cargo's jobserver, and one without a token.

use super::seats::Seats;
use jobserver::{Acquired, Client, HelperThread};

pub(super) struct Slots {
    limit: usize,
    client: Option<&'static Client>,
    /// Waits for the tokens that were requested, and hands each to `receive`.
    pub(super) helper: Option<HelperThread>,
    /// For a launcher, in place of the jobserver.
    pub(super) seats: Option<Seats>,
    tokens: Vec<Acquired>,
    tokens_requested: usize,
    pub(super) in_use: usize,
}

impl Slots {
    pub(super) fn new(limit: usize, client: Option<&'static Client>) -> Self {
        Self {
            limit,
            client,
            helper: None,
            seats: None,
            tokens: Vec::new(),
            tokens_requested: 0,
            in_use: 0,
        }
    }

    pub(super) fn idle(&self) -> usize {
        let without_token = match self.client {
            Some(_) => 1,
            None => self.seats.as_ref().map_or(self.limit, Seats::allowed),
        };
        (without_token + self.tokens.len()).saturating_sub(self.in_use)
    }

    /// Takes tokens of the jobserver, if they are free, until `wanted` slots are idle.
    pub(super) fn find_idle(&mut self, wanted: usize) -> usize {
        self.hold_seats(wanted);
        while self.idle() < wanted {
            let token = self.client.and_then(|client| client.try_acquire().ok().flatten());
            let Some(token) = token else { break };
            self.tokens.push(token);
        }
        self.idle().min(wanted)
    }

    /// Holds a seat for each slot in use, and for so many more, as far as seats are free.
    pub(super) fn hold_seats(&mut self, more: usize) {
        if let Some(seats) = &mut self.seats {
            seats.aim_for(self.in_use.saturating_add(more));
        }
    }

    pub(super) fn request(&mut self, wanted: usize) {
        if let Some(helper) = &self.helper {
            while self.tokens_requested < wanted.min(self.limit) {
                self.tokens_requested += 1;
                helper.request_token();
            }
        }
    }

    pub(super) fn receive(&mut self, token: Option<Acquired>) {
        self.tokens_requested -= 1;
        self.tokens.extend(token);
    }

    pub(super) fn return_spare_tokens(&mut self) {
        self.hold_seats(0);
        self.tokens.truncate(self.tokens.len().saturating_sub(self.idle()));
    }
}
