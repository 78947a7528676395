//! A cache folder that others fill, such as a Docker layer or a network share. It is only read.

use super::{FORMAT, Parts, entry};
use crate::base::{Cargo, Digest, Guarded, Result, background};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

const VARIABLE: &str = "NVCC_BUILD_CACHE_FROM";
/// How long one folder may keep a build waiting for nothing.
const PATIENCE: Duration = Duration::from_secs(5);
/// A miss that is quicker than this does not count as waiting, since a large build has thousands.
const PROMPT: Duration = Duration::from_millis(50);

pub(crate) struct SharedCache {
    pub(crate) folder: PathBuf,
    patience_left: Guarded<Duration>,
}

/// The folders that the user named. One that cannot be used gets a warning.
pub(crate) fn named(cargo: &Cargo) -> Result<Vec<SharedCache>> {
    let list = cargo.get(VARIABLE)?.unwrap_or_default();
    let mut caches = Vec::new();
    for home in std::env::split_paths(&list) {
        let Ok(home) = std::path::absolute(home) else { continue };
        let asked = home.clone();
        let cause = match unless_it_stalls(PATIENCE, move |_| entries_folder(&asked)) {
            Some(Ok(folder)) => {
                caches.push(SharedCache::new(folder));
                continue;
            }
            Some(Err(cause)) => cause.to_string(),
            None => "it does not answer".to_owned(),
        };
        cargo.warn(format!("{VARIABLE} names {}, which is not used: {cause}", home.display()));
    }
    Ok(caches)
}

/// The user may have named the cache's folder or the one of its entries.
fn entries_folder(home: &Path) -> io::Result<PathBuf> {
    if home.metadata()?.is_file() {
        return Err(io::Error::other(
            "it is a file; a pack has to be imported, with `cache import`",
        ));
    }
    let inner = home.join(FORMAT);
    match inner.join(".").metadata() {
        Ok(_) => Ok(inner),
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            Err(io::Error::other("it cannot be read; its owner can run `chmod -R a+rX` on it"))
        }
        Err(_) if home.ends_with(FORMAT) => Ok(home.to_owned()),
        Err(_) => Err(io::Error::other(format!("it holds no cache, which has a folder {FORMAT}"))),
    }
}

/// A call to a dead network share never returns, so the work gets a thread that nobody joins. It is
/// given a function to tell of progress, so that a large entry is not taken for a stall.
fn unless_it_stalls<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce(&dyn Fn()) -> T + Send + 'static,
) -> Option<T> {
    let state = Arc::new(Guarded::new((Instant::now(), None)));
    let (shared, waiter) = (Arc::clone(&state), thread::current());
    let run = Box::new(move || {
        let result = work(&|| shared.lock().0 = Instant::now());
        shared.lock().1 = Some(result);
        waiter.unpark();
    });
    background::spawn(run).ok()?;
    loop {
        let left = match &mut *state.lock() {
            (last_progress, None) => patience.checked_sub(last_progress.elapsed())?,
            (_, result) => return result.take(),
        };
        thread::park_timeout(left);
    }
}

impl SharedCache {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, patience_left: Guarded::new(PATIENCE) }
    }

    pub(crate) fn get(&self, key: Digest) -> Option<Parts> {
        let patience = *self.patience_left.lock();
        if patience.is_zero() {
            return None;
        }
        let (path, started) = (entry::path(&self.folder, key), Instant::now());
        let answer = unless_it_stalls(patience, move |tell| entry::load(&path, key, tell));
        let lost = match answer {
            Some(Some(parts)) => return Some(parts),
            Some(None) => started.elapsed().saturating_sub(PROMPT),
            None => PATIENCE,
        };
        let mut left = self.patience_left.lock();
        *left = left.saturating_sub(lost);
        None
    }

    /// A sentence for the user, if this build has stopped asking the folder.
    pub(crate) fn complaint(&self) -> Option<String> {
        let (folder, seconds) = (self.folder.display(), PATIENCE.as_secs());
        let has_given_up = self.patience_left.lock().is_zero();
        has_given_up.then(|| {
            format!("the cache in {folder} ({VARIABLE}) was left out after {seconds} s of waiting")
        })
    }
}
