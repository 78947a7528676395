//! The right to make one entry, which keeps other builds from making it too.

use super::{Cache, Parts};
use crate::base::{Digest, Guarded, Lock};

pub(crate) struct Claim {
    key: Digest,
    /// What the cache held under the key when the claim was made.
    entry: Option<Parts>,
    hold: Guarded<Hold>,
}

enum Hold {
    /// With no lock if the cache's folder gives none.
    Held {
        _lock: Option<Lock>,
    },
    PutDown,
    /// Another build took it up, and has made the entry or is making it.
    Lost,
}

impl Claim {
    /// Waits for a build that has the claim, so look for the entry again once this returns.
    pub(crate) fn acquire(cache: &Cache, key: Digest, before_waiting: impl FnMut()) -> Self {
        let lock = Lock::acquire(&cache.claim_file(key), before_waiting).ok();
        Self { key, entry: cache.get(key), hold: Guarded::new(Hold::Held { _lock: lock }) }
    }

    /// Lets another build make the entry while this one cannot.
    pub(crate) fn put_down(&self) {
        let mut hold = self.hold.lock();
        if matches!(*hold, Hold::Held { .. }) {
            *hold = Hold::PutDown;
        }
    }

    /// Holds the claim again, unless it is lost. It never waits.
    pub(crate) fn take_up(&self, cache: &Cache) {
        let mut hold = self.hold.lock();
        if matches!(*hold, Hold::PutDown) {
            let lock = Lock::try_acquire(&cache.claim_file(self.key));
            let is_ours = lock.is_some() && cache.get(self.key) == self.entry;
            *hold = if is_ours { Hold::Held { _lock: lock } } else { Hold::Lost };
        }
    }

    pub(crate) fn is_lost(&self) -> bool {
        matches!(*self.hold.lock(), Hold::Lost)
    }
}
