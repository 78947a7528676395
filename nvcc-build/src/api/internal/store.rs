//! The cache and the fetched toolkits, as a whole.

use crate::base::{Cargo, Error, Lock, Result, Version, fs, home};
use crate::cuda::Toolkit;
use crate::cuda::toolkit::fetch::Pin;
use crate::cuda::toolkit::{fetch, wheels};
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
        let is_cache = |area: &PathBuf| {
            is_tagged(area) && !area.ends_with(fetch::AREA) && !area.ends_with(wheels::AREA)
        };
        let exists = fs::children(&home).iter().any(is_cache);
        let cache = exists.then(|| Cache::open(&home, cap)).transpose().map_err(|cause| {
            Error::io("use the cache in", &home, cause)
                .help("point NVCC_BUILD_CACHE_DIR at a folder that only you can write")
        })?;
        Ok(Self { is_on: cargo.switch("NVCC_BUILD_CACHE")? != Some(false), home, cap, cache })
    }

    pub fn usage(&self) -> Usage {
        let entries = self.cache.as_ref().map(Cache::entries).unwrap_or_default();
        Usage { entries: entries.len(), bytes: entries.iter().map(|entry| entry.size).sum() }
    }

    /// Removes the entries used longest ago until `limit` bytes remain. Returns what remains.
    pub fn prune(&self, limit: u64) -> u64 {
        self.cache.as_ref().map_or(0, |cache| cache.prune(limit))
    }

    /// The folders of fetched toolkits, each named by its version.
    pub fn toolkits(&self) -> Vec<PathBuf> {
        let area = self.home.join(fetch::AREA);
        let is_ours = |folder: &PathBuf| {
            let name = fs::file_name(folder);
            Pin::find("", Some(name)).is_ok_and(|pin| pin.version == name)
        };
        fs::children(&area).into_iter().filter(|it| is_tagged(&area) && is_ours(it)).collect()
    }

    /// Waits for a download in progress. Each toolkit is whole or absent at every moment.
    /// The libraries that were added to toolkits go too.
    pub fn remove_toolkits(&self) -> Result<()> {
        let libraries = self.home.join(wheels::AREA);
        if is_tagged(&libraries) {
            let releases = fs::children(&libraries).into_iter();
            let is_release = |it: &PathBuf| Version::parse(fs::file_name(it)).is_some();
            releases.filter(is_release).try_for_each(|release| fs::remove(&release))?;
        }
        let area = self.home.join(fetch::AREA);
        if !is_tagged(&area) {
            return Ok(());
        }
        let _lock = Lock::acquire(&area.join("lock"), || {})
            .map_err(|cause| Error::io("lock", &area, cause))?;
        let partial = area.join("partial");
        fs::remove(&partial)?;
        self.toolkits().iter().try_for_each(|toolkit| {
            fs::rename(toolkit, &partial)?;
            fs::remove(&partial)
        })
    }
}

fn is_tagged(area: &Path) -> bool {
    std::fs::read_to_string(area.join("CACHEDIR.TAG")).is_ok_and(|tag| tag.contains("nvcc-build"))
}

/// The bytes of all files below a path. Symlinks are not followed.
pub fn folder_size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(entry) if entry.is_dir() => fs::children(path).iter().map(|it| folder_size(it)).sum(),
        Ok(entry) => entry.len(),
        Err(_) => 0,
    }
}

/// `on_download` is told the version and the folder that will grow, unless the toolkit is there.
pub fn fetch(version: Option<&str>, on_download: &mut dyn FnMut(&str, &Path)) -> Result<Toolkit> {
    let cargo = Cargo::of_process();
    let target = super::own_target(&cargo);
    target.check_has_cuda()?;
    let pin = Pin::find("the command", version)?;
    fetch::fetch(&cargo, &target, pin, &mut |folder| on_download(pin.version, folder))
}
