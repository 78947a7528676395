//! The cache as a whole.

use crate::base::{Cargo, Error, Result, fs, home};
use crate::engine::cache;
use crate::engine::cache::Cache;
use std::path::{Path, PathBuf};

pub struct Store {
    pub home: PathBuf,
    pub cap: u64,
    /// Whether builds use the cache.
    pub is_on: bool,
    /// `None` until a build has made it.
    cache: Option<Cache>,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

impl Store {
    pub fn open() -> Result<Self> {
        let cargo = Cargo::of_process();
        let home = home::find(&cargo)?.ok_or_else(|| {
            Error::invalid("there is no home folder to keep a cache in")
                .help("set NVCC_BUILD_CACHE_DIR")
        })?;
        let cap = cache::size_cap(&cargo)?;
        let exists = home.join(cache::FORMAT).is_dir();
        let cache = exists.then(|| open_cache(&home, cap)).transpose()?;
        Ok(Self { is_on: cargo.switch("NVCC_BUILD_CACHE")? != Some(false), home, cap, cache })
    }

    pub fn usage(&self) -> Usage {
        let entries = self.cache.as_ref().map(Cache::entries).unwrap_or_default();
        Usage { entries: entries.len(), bytes: entries.iter().map(|entry| entry.size).sum() }
    }

    /// Removes the entries used longest ago until `limit` bytes remain. Returns the bytes that it
    /// removed, and those that remain.
    pub fn prune(&self, limit: u64) -> (u64, u64) {
        self.cache.as_ref().map_or((0, 0), |cache| cache.prune(limit))
    }
}

pub(super) fn open_cache(home: &Path, cap: u64) -> Result<Cache> {
    Cache::open(home, cap).map_err(|cause| {
        Error::io("use the cache in", home, cause)
            .help("point NVCC_BUILD_CACHE_DIR at a folder that only you can write")
    })
}

/// The bytes of all files below a path. Symlinks are not followed.
pub fn folder_size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => fs::children(path).iter().map(|it| folder_size(it)).sum(),
        Ok(entry) => entry.len(),
        Err(_) => 0,
    }
}
