//! One budget of memory for the compilers of all of a user's builds on a machine.
//!
//! There is no daemon. Each build writes what it holds and wants into a ledger, and decides from
//! the others' lines whether its next process fits. Memory is held only by a process that has a
//! slot and waits for nothing, so whoever waits for memory waits for work that ends by itself.

mod ledger;
mod pools;
#[cfg(test)]
mod tests;

use crate::base::size::size_from;
use crate::base::{Cargo, Result, os};
use ledger::{Entry, Ledger, Membership, Stake};
use pools::Pool;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Names the ledger's folder. It is not watched, since it changes no result.
pub(crate) const FOLDER_VARIABLE: &str = "NVCC_BUILD_MEMORY_DIR";

/// A build rewrites its line at least this often.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// A build that is silent for this many milliseconds, as a suspended one is, is passed in the queue.
const PLACE_LAPSES: u64 = 1_000;
/// After this many it loses its share too, so that a suspended build cannot stop the rest for ever.
const SHARE_LAPSES: u64 = 30_000;

/// One build's part in the budget.
pub(super) struct Share {
    /// `NVCC_BUILD_MEMORY`.
    setting: Option<u64>,
    folder: PathBuf,
    read_pools: Box<dyn Fn() -> Vec<Pool> + Send>,
    /// A build joins when it first needs memory, so one that finds all in its cache never does.
    membership: Option<Membership>,
    failure: Option<io::Error>,
    own: Entry,
    /// How many builds waited ahead of this one when it last looked, if it has company.
    place: Option<u32>,
}

impl Share {
    pub(super) fn new(cargo: &Cargo) -> Result<Self> {
        // Neither TMPDIR nor the cache's folder is the same for all builds on a machine.
        let named = cargo.peek(FOLDER_VARIABLE).and_then(|name| std::path::absolute(name).ok());
        let folder = named.unwrap_or_else(|| os::users_temporary_folder("nvcc-build-memory"));
        let setting = size_from(cargo, "NVCC_BUILD_MEMORY")?;
        Ok(Self::with(setting, folder, Box::new(pools::of_this_process)))
    }

    fn with(
        setting: Option<u64>,
        folder: PathBuf,
        read_pools: Box<dyn Fn() -> Vec<Pool> + Send>,
    ) -> Self {
        let own = Entry { build: ledger::new_name(), ..Entry::default() };
        Self { setting, folder, read_pools, membership: None, failure: None, own, place: None }
    }

    /// A share of a machine that has this much free whatever runs on it.
    #[cfg(test)]
    pub(super) fn of_machine_with(free: u64, folder: &std::path::Path) -> Self {
        let pools = move || vec![Pool { name: "machine".into(), free }];
        Self::with(None, folder.to_owned(), Box::new(pools))
    }

    /// All of the user's builds on this machine share it.
    pub(super) fn folder(&self) -> &std::path::Path {
        &self.folder
    }

    /// For the report: the setting, or what is free now. `u64::MAX` if that is not known.
    pub(super) fn budget(&self) -> u64 {
        let free = || (self.read_pools)().iter().map(|pool| pool.free).min();
        self.setting.or_else(free).unwrap_or(u64::MAX)
    }

    pub(super) fn complaint(&self) -> Option<String> {
        Some(format!(
            "the memory budget is not shared with other builds, since {} cannot be used: {}; \
             {FOLDER_VARIABLE} names another folder",
            self.folder.display(),
            self.failure.as_ref()?
        ))
    }

    /// Whether the ledger says that this build holds or wants anything.
    pub(super) fn is_listed(&self) -> bool {
        !self.own.stakes.is_empty()
    }

    /// The time until `review` is due again. The first in the queue looks most often.
    pub(super) fn pause(&self) -> Duration {
        match self.place {
            Some(place) if self.own.waits_since > 0 => {
                HEARTBEAT.min(Duration::from_millis(20) * (place + 1))
            }
            _ => HEARTBEAT,
        }
    }

    /// Shows `decide` the memory that there is, and then tells the other builds what it decided.
    /// They cannot decide anything in between. `held` is what this build's processes have now.
    pub(super) fn review<T>(&mut self, held: u128, decide: impl FnOnce(&mut Room) -> T) -> T {
        let (ledger, mut entries) = self.read_others().unwrap_or_else(|cause| {
            self.give_up(cause);
            (None, Vec::new())
        });
        let now = now();
        let is_ahead = |entry: &&Entry| {
            let own_turn = if self.own.waits_since > 0 { self.own.waits_since } else { u64::MAX };
            entry.waits_since > 0
                && entry.written.abs_diff(now) < PLACE_LAPSES
                && (entry.waits_since, &entry.build) < (own_turn, &self.own.build)
        };
        let ahead: Vec<_> = entries.iter().filter(is_ahead).collect();
        let limits = self.limits(held, &entries, &ahead);
        self.place = (!entries.is_empty()).then_some(ahead.len() as u32);

        let mut room = Room { limits, held, ..Room::default() };
        let decision = decide(&mut room);

        if room.wanted == 0 || room.has_started {
            self.own.waits_since = 0;
        }
        if room.wanted > 0 && self.own.waits_since == 0 {
            // The clock may not have moved since the last in the queue came.
            let last = entries.iter().map(|entry| entry.waits_since).max().unwrap_or(0);
            self.own.waits_since = now.max(last.saturating_add(1));
        }
        self.own.written = now;
        self.own.stakes = room.stakes();
        entries.extend(self.is_listed().then(|| self.own.clone()));
        if let Some(Err(cause)) = ledger.map(|mut ledger| ledger.write(&entries)) {
            self.give_up(cause);
        }
        decision
    }

    /// Removes this build's file from the folder. It holds no memory by then.
    pub(super) fn leave(&mut self) {
        self.membership = None;
    }

    /// From now on this build keeps to the budget by itself.
    fn give_up(&mut self, cause: io::Error) {
        self.membership = None;
        self.failure = Some(cause);
    }

    fn read_others(&mut self) -> io::Result<(Option<Ledger>, Vec<Entry>)> {
        let is_new = self.membership.is_none() && self.failure.is_none();
        if is_new {
            self.membership = Some(Membership::join(&self.folder, &self.own.build)?);
        }
        let Some(membership) = &self.membership else {
            return Ok((None, Vec::new()));
        };
        let ledger = membership.open()?;
        let (mut entries, now) = (ledger.read()?, now());
        entries.retain(|entry| {
            let holds = entry.stakes.iter().any(|stake| stake.held > 0);
            entry.build != self.own.build
                && entry.written.abs_diff(now) < SHARE_LAPSES
                && !(holds && membership.has_died(&entry.build))
        });
        if is_new && entries.is_empty() {
            membership.sweep();
        }
        Ok((Some(ledger), entries))
    }

    fn limits(&self, held: u128, others: &[Entry], ahead: &[&Entry]) -> Vec<Limit> {
        let mut pools = (self.read_pools)();
        if let Some(setting) = self.setting {
            // Builds with the same setting share that amount, within what the machine has.
            let name = format!("{setting}-of-{}", pools[0].name);
            pools.insert(0, Pool { name, free: setting });
        }
        let mut limits = Vec::new();
        let mut ceiling = u64::MAX;
        for (index, Pool { name, free }) in pools.into_iter().enumerate() {
            let holders = stakes_in(&name, others).filter(|stake| stake.held > 0);
            let own = stakes_in(&name, [&self.own]).filter(|_| held > 0);
            // Running compilers have taken a part of their shares from what is free, and nobody
            // knows which part. So the size stays what it was before the first of them started.
            let before = holders.clone().chain(own).map(|stake| stake.size).max();
            let size = before.unwrap_or(0).max(free).max(self.setting.unwrap_or(0));
            let size = size.min(u64::MAX - 1);
            let queued = stakes_in(&name, ahead.iter().copied()).map(|stake| stake.wanted);
            let taken = holders.map(|stake| stake.held).chain(queued).map(u128::from).sum();
            // The user's word beats the system's.
            let free = if self.setting.is_some() { u64::MAX } else { free };
            limits.push(Limit { pool: name, size, free, taken, ceiling });
            let is_enforced = index > 0 || self.setting.is_none();
            if is_enforced {
                ceiling = ceiling.min(size);
            }
        }
        limits
    }
}

fn stakes_in<'a>(
    pool: &'a str,
    entries: impl IntoIterator<Item = &'a Entry, IntoIter: Clone>,
) -> impl Iterator<Item = &'a Stake> + Clone {
    entries.into_iter().flat_map(|entry| &entry.stakes).filter(move |stake| stake.pool == pool)
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(1, |since| since.as_millis() as u64)
}

/// One pool, as this build sees it at one moment.
struct Limit {
    pool: String,
    size: u64,
    /// What is free now. Programs that keep no ledger may have taken memory since `size` was read.
    free: u64,
    /// What other builds hold, and what those ahead in the queue want.
    taken: u128,
    /// The most that this build can take, since a cgroup within the pool gives it no more.
    ceiling: u64,
}

impl Limit {
    fn capped(&self, memory: u128) -> u64 {
        memory.min(self.ceiling.into()) as u64
    }
}

/// The memory that this build may use at one moment.
#[derive(Default)]
pub(super) struct Room {
    limits: Vec<Limit>,
    held: u128,
    wanted: u64,
    has_started: bool,
}

impl Room {
    /// One process may always run in a pool, or a file larger than the pool would never be built.
    pub(super) fn fits(&self, memory: u64) -> bool {
        if memory == 0 {
            return true;
        }
        self.limits.iter().all(|limit| {
            let used = limit.taken + u128::from(limit.capped(self.held));
            let memory = limit.capped(memory.into());
            used == 0 || used + u128::from(memory) <= limit.size.into() && memory <= limit.free
        })
    }

    /// Whether it fits only when nothing else runs.
    pub(super) fn is_exceeded_by(&self, memory: u64) -> bool {
        self.limits.iter().any(|limit| memory > limit.size)
    }

    pub(super) fn take(&mut self, memory: u64) {
        self.held += u128::from(memory);
        self.has_started |= memory > 0;
    }

    /// Queues for memory. Builds that come later leave room for the first amount that is named.
    pub(super) fn want(&mut self, memory: u64) {
        if self.wanted == 0 {
            self.wanted = memory;
        }
    }

    fn stakes(&self) -> Vec<Stake> {
        if self.held == 0 && self.wanted == 0 {
            return Vec::new();
        }
        let stake = |limit: &Limit| Stake {
            pool: limit.pool.clone(),
            size: limit.size,
            held: limit.capped(self.held),
            wanted: limit.capped(self.wanted.into()),
        };
        self.limits.iter().map(stake).collect()
    }
}
