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
use ledger::{Ledger, Line, Usage};
use pools::Pool;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

/// Names the ledger's folder. It is not watched, since it changes no result.
pub(crate) const FOLDER_VARIABLE: &str = "NVCC_BUILD_MEMORY_DIR";

/// A build rewrites its line at least this often.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// A build that is silent for this many milliseconds, as a suspended one is, is passed in the queue.
const PLACE_LAPSES: u64 = 1_000;
/// After this many it loses its memory too, so that it cannot stop the rest for ever.
const MEMORY_LAPSES: u64 = 30_000;

/// The budget as one build sees it. The build decides between `read_ledger` and `write_ledger`,
/// and no other can decide anything meanwhile.
pub(super) struct Budget {
    /// What this build's processes have.
    pub(super) held: u128,
    /// What the first of them that waits for memory needs. Builds that come later leave that free.
    pub(super) wanted: u64,
    /// All of the user's builds on this machine share it.
    pub(super) folder: PathBuf,
    /// `NVCC_BUILD_MEMORY`.
    setting: Option<u64>,
    read_pools: Box<dyn Fn() -> Vec<Pool> + Send>,
    /// `None` until the build first needs memory. After an error it keeps to the budget by itself.
    ledger: Option<io::Result<Ledger>>,
    own: Line,
    others: Vec<Line>,
    /// Empty but between `read_ledger` and `write_ledger`.
    limits: Vec<Limit>,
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

impl Budget {
    pub(super) fn new(cargo: &Cargo) -> Result<Self> {
        // Neither TMPDIR nor the cache's folder is the same for all builds on a machine.
        let named = cargo.peek(FOLDER_VARIABLE).and_then(|name| std::path::absolute(name).ok());
        Ok(Self {
            held: 0,
            wanted: 0,
            folder: named.unwrap_or_else(|| os::users_temporary_folder("nvcc-build-memory")),
            setting: size_from(cargo, "NVCC_BUILD_MEMORY")?,
            read_pools: Box::new(pools::of_this_process),
            ledger: None,
            own: Line { build: ledger::new_name(), ..Line::default() },
            others: Vec::new(),
            limits: Vec::new(),
        })
    }

    /// On a machine that has this much free whatever runs on it.
    #[cfg(test)]
    pub(super) fn of_machine_with(free: u64, folder: &std::path::Path) -> Self {
        let read_pools = Box::new(move || vec![Pool { name: "machine".into(), free }]);
        Self { read_pools, ..Self::new(&Cargo::from_pairs([(FOLDER_VARIABLE, folder)])).unwrap() }
    }

    /// For the report: the setting, or what is free now. `u64::MAX` if that is not known.
    pub(super) fn size(&self) -> u64 {
        let free = || (self.read_pools)().iter().map(|pool| pool.free).min();
        self.setting.or_else(free).unwrap_or(u64::MAX)
    }

    pub(super) fn complaint(&self) -> Option<String> {
        let Some(Err(cause)) = &self.ledger else { return None };
        Some(format!(
            "the memory budget is not shared with other builds, since {} cannot be used: {cause}; \
             {FOLDER_VARIABLE} names another folder",
            self.folder.display()
        ))
    }

    /// Whether the ledger says that this build holds or wants anything.
    pub(super) fn is_listed(&self) -> bool {
        !self.own.usage.is_empty()
    }

    /// The time until the ledger is due again. The first in the queue looks most often.
    pub(super) fn pause(&self) -> Duration {
        if self.others.is_empty() || self.own.waits_since == 0 {
            return HEARTBEAT;
        }
        let ahead = self.others.iter().filter(|other| self.is_behind(other)).count();
        HEARTBEAT.min(Duration::from_millis(20) * (ahead as u32 + 1))
    }

    /// One process may always run in a pool, or a file larger than the pool would never be built.
    pub(super) fn fits(&self, memory: u64) -> bool {
        let fits_in = |limit: &Limit| {
            let used = limit.taken + u128::from(limit.capped(self.held));
            let memory = limit.capped(memory.into());
            used == 0 || used + u128::from(memory) <= limit.size.into() && memory <= limit.free
        };
        memory == 0 || self.limits.iter().all(fits_in)
    }

    /// Whether it fits only when nothing else runs.
    pub(super) fn is_exceeded_by(&self, memory: u64) -> bool {
        self.limits.iter().any(|limit| memory > limit.size)
    }

    /// A build that has had its turn goes to the end of the queue.
    pub(super) fn take(&mut self, memory: u64) {
        self.held += u128::from(memory);
        if memory > 0 {
            self.own.waits_since = 0;
        }
    }

    pub(super) fn read_ledger(&mut self) {
        let ledger = self.ledger.get_or_insert_with(|| Ledger::join(&self.folder, &self.own.build));
        self.others.clear();
        if let Ok(open) = ledger {
            match open.lock_and_read() {
                Ok(lines) => self.others = lines,
                Err(cause) => *ledger = Err(cause),
            }
        }
        let now = UNIX_EPOCH.elapsed().map_or(1, |since| since.as_millis() as u64);
        self.others.retain(|line| {
            line.build != self.own.build && line.written.abs_diff(now) < MEMORY_LAPSES
        });
        self.own.written = now;

        let mut pools = (self.read_pools)();
        if let Some(setting) = self.setting {
            // Builds with the same setting share that amount, within what the machine has.
            let name = format!("{setting}-of-{}", pools[0].name);
            pools.insert(0, Pool { name, free: setting });
        }
        let mut ceiling = u64::MAX;
        for (index, pool) in pools.into_iter().enumerate() {
            let limit = self.limit_in(pool, ceiling);
            let is_enforced = index > 0 || self.setting.is_none();
            if is_enforced {
                ceiling = ceiling.min(limit.size);
            }
            self.limits.push(limit);
        }
    }

    /// Tells the other builds what this one has decided, if it has read the ledger.
    pub(super) fn write_ledger(&mut self) {
        let limits = std::mem::take(&mut self.limits);
        if limits.is_empty() {
            return;
        }
        if self.wanted == 0 {
            self.own.waits_since = 0;
        } else if self.own.waits_since == 0 {
            // The clock may not have moved since the last in the queue came.
            let last = self.others.iter().map(|line| line.waits_since).max().unwrap_or(0);
            self.own.waits_since = self.own.written.max(last.saturating_add(1));
        }
        self.own.usage.clear();
        for limit in limits {
            let (held, wanted) = (limit.capped(self.held), limit.capped(self.wanted.into()));
            if self.held > 0 || self.wanted > 0 {
                self.own.usage.push(Usage { pool: limit.pool, size: limit.size, held, wanted });
            }
        }
        if let Some(Ok(ledger)) = &mut self.ledger {
            if let Err(cause) = ledger.write_and_unlock(&self.others, &self.own) {
                self.ledger = Some(Err(cause));
            }
        }
    }

    /// Removes this build's file from the folder. It holds no memory by then.
    pub(super) fn leave(&mut self) {
        self.ledger = None;
    }

    fn limit_in(&self, Pool { name, free }: Pool, ceiling: u64) -> Limit {
        let mut size = free.max(self.setting.unwrap_or(0));
        let mut taken = 0;
        // Running compilers have taken a part of their memory from what is free, and nobody knows
        // which part. So the size stays what it was before the first of them started.
        if let Some(own) = self.own.usage_in(&name).filter(|_| self.held > 0) {
            size = size.max(own.size);
        }
        for other in &self.others {
            let Some(usage) = other.usage_in(&name) else { continue };
            if usage.held > 0 {
                size = size.max(usage.size);
                taken += u128::from(usage.held);
            }
            if self.is_behind(other) {
                taken += u128::from(usage.wanted);
            }
        }
        // The user's word beats the system's.
        let free = if self.setting.is_some() { u64::MAX } else { free };
        Limit { pool: name, size: size.min(u64::MAX - 1), free, taken, ceiling }
    }

    /// Whether the other build comes first in the queue for memory.
    fn is_behind(&self, other: &Line) -> bool {
        let own_turn = if self.own.waits_since > 0 { self.own.waits_since } else { u64::MAX };
        other.waits_since > 0
            && other.written.abs_diff(self.own.written) < PLACE_LAPSES
            && (other.waits_since, &other.build) < (own_turn, &self.own.build)
    }
}
