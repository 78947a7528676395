//! A cache folder that others fill, such as a Docker layer or a network share. It is only read.

use super::{FORMAT, Parts, entry};
use crate::base::size::MIB;
use crate::base::{Cargo, Digest, Guarded, Result};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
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
        let answer = in_background(move |answer| drop(answer.send(entries_folder(&asked))));
        let cause = match answer.recv_timeout(PATIENCE) {
            Ok(Ok(folder)) => {
                caches.push(SharedCache::new(folder));
                continue;
            }
            Ok(Err(cause)) => cause.to_string(),
            Err(_) => "it does not answer".to_owned(),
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

/// A call to a dead network share never returns, so it gets a thread that nobody joins.
fn in_background<T: Send + 'static>(work: impl FnOnce(Sender<T>) + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || work(sender));
    receiver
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
        let pieces = in_background(move |pieces| drop(send_file(&path, &pieces)));
        let mut bytes = Vec::new();
        let has_stalled = loop {
            match pieces.recv_timeout(patience) {
                Ok(piece) => bytes.extend_from_slice(&piece),
                Err(cause) => break cause == RecvTimeoutError::Timeout,
            }
        };
        let parts = entry::decode(key, &bytes);
        if parts.is_none() {
            let lost =
                if has_stalled { PATIENCE } else { started.elapsed().saturating_sub(PROMPT) };
            let mut left = self.patience_left.lock();
            *left = left.saturating_sub(lost);
        }
        parts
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

/// In pieces, so that a large entry that arrives steadily is not taken for a stall.
fn send_file(path: &Path, pieces: &Sender<Vec<u8>>) -> io::Result<()> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut rest = file.take(if length <= entry::MAX_LENGTH { length } else { 0 });
    loop {
        let mut piece = Vec::with_capacity(rest.limit().min(MIB) as usize);
        if (&mut rest).take(MIB).read_to_end(&mut piece)? == 0 || pieces.send(piece).is_err() {
            return Ok(());
        }
    }
}
