//! A lock between threads and processes, for which nobody waits for ever.
//!
//! The system frees a lock when its holder dies, but not while it is suspended, as by Ctrl-Z. So a
//! holder keeps renewing the mtime of the lock's file, and whoever waits looks for that sign of life.

use crate::base::{Guarded, Stamp, background, os};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

const HEARTBEAT: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(10);
/// Five seconds. Pauses are counted, since a clock would run on while the waiter is suspended too.
const PAUSES_UNTIL_SUSPENDED: u32 = 500;

/// The files of this process's locks. While the list is not empty, a thread runs `show_life`.
static HELD: Guarded<Vec<Weak<File>>> = Guarded::new(Vec::new());

/// Its file exists only while it is held. A file that has contents is not a mere lock's, and stays.
pub(crate) struct Lock {
    file: Arc<File>,
    path: PathBuf,
}

impl Lock {
    /// Waits if someone else holds the lock. It fails with `TimedOut` if that holder is suspended.
    pub(crate) fn acquire(path: &Path) -> io::Result<Self> {
        let (mut last_sign, mut pauses) = (None, 0);
        while pauses < PAUSES_UNTIL_SUSPENDED {
            match Self::attempt(path) {
                Ok(Some(lock)) => return Ok(lock),
                Ok(None) => {}
                // On some of Windows' file systems, a removed file keeps its name and refuses to
                // open until all who had it open have closed it.
                Err(cause) if is_denied_on_windows(&cause) && pauses < 200 => {}
                Err(cause) => return Err(cause),
            }
            thread::sleep(PAUSE);
            let sign = Stamp::of(path);
            pauses = if sign == last_sign { pauses + 1 } else { 0 };
            last_sign = sign;
        }
        Err(io::Error::new(io::ErrorKind::TimedOut, "a suspended process holds its lock"))
    }

    pub(crate) fn try_acquire(path: &Path) -> Option<Self> {
        Self::attempt(path).ok()?
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    fn attempt(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        if !os::try_lock(&file)? || !is_still_linked(&file, path) {
            return Ok(None);
        }
        let file = Arc::new(file);
        let mut held = HELD.lock();
        if held.is_empty() {
            background::spawn(Box::new(show_life))?;
        }
        held.push(Arc::downgrade(&file));
        Ok(Some(Self { file, path: path.to_owned() }))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        let _ = os::unlock(&self.file);
    }
}

/// The last holder may have removed the file, and a lock on a removed file excludes nobody.
fn is_still_linked(file: &File, path: &Path) -> bool {
    Stamp::of(path).is_some_and(|stamp| Some(stamp.inode) == os::inode(file))
}

fn is_denied_on_windows(cause: &io::Error) -> bool {
    os::IS_WINDOWS && cause.kind() == io::ErrorKind::PermissionDenied
}

fn show_life() {
    loop {
        thread::sleep(HEARTBEAT);
        let mut held = HELD.lock();
        held.retain(|file| file.strong_count() > 0);
        if held.is_empty() {
            return;
        }
        for file in held.iter().filter_map(Weak::upgrade) {
            let _ = file.set_modified(SystemTime::now());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::SeqCst;

    #[test]
    fn a_lock_admits_one_holder_and_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("lock");
        let inside = AtomicBool::new(false);
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    for _ in 0..200 {
                        let _lock = Lock::acquire(&path).unwrap();
                        assert!(!inside.swap(true, SeqCst));
                        thread::yield_now();
                        inside.store(false, SeqCst);
                    }
                });
            }
        });
        assert!(!path.exists());
    }

    #[test]
    fn a_lock_on_a_replaced_file_is_none_and_a_file_with_contents_is_readable_and_stays() {
        let folder = tempfile::tempdir().unwrap();
        let [path, moved] = ["lock", "moved"].map(|name| folder.path().join(name));
        let old = File::create(&path).unwrap();
        fs::rename(&path, &moved).unwrap();
        fs::write(&path, "a").unwrap();
        assert!(!is_still_linked(&old, &path));
        let lock = Lock::try_acquire(&path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"a");
        drop(lock);
        assert!(path.exists());
    }

    #[test]
    fn a_holder_is_waited_for_only_while_it_shows_life() {
        let folder = tempfile::tempdir().unwrap();
        let [alive, silent] = ["alive", "silent"].map(|name| folder.path().join(name));
        let holder = Lock::try_acquire(&alive).unwrap();
        let silent_holder = File::create(&silent).unwrap();
        assert!(os::try_lock(&silent_holder).unwrap());
        let waiter = thread::spawn(move || Lock::acquire(&alive).is_ok());
        let refusal = Lock::acquire(&silent).err().unwrap();
        assert_eq!(refusal.kind(), io::ErrorKind::TimedOut);
        thread::sleep(2 * HEARTBEAT);
        drop(holder);
        assert!(waiter.join().unwrap());
    }
}
