//! Adds the records of a pack to the user's cache.

use super::store::Store;
use crate::base::{Error, Result};
use crate::engine::cache::Cache;
use crate::engine::transfer;

pub struct Import(Cache);

impl Import {
    /// Makes the cache if there is none yet.
    pub fn begin(store: &Store) -> Result<Self> {
        Cache::open(&store.home, store.cap).map(Self).map_err(|cause| {
            Error::io("use the cache in", &store.home, cause)
                .help("point NVCC_BUILD_CACHE_DIR at a folder that only you can write")
        })
    }

    /// Returns whether the record had anything new.
    pub fn add(&self, record: &[u8]) -> Result<bool> {
        transfer::import(&self.0, record)
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        self.0.enforce_cap();
    }
}
