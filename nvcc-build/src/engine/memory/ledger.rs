//! The file in which the builds on a machine tell each other what memory they hold and want.
//!
//! It has a line for each build, and is read and rewritten under its own lock. Every release of
//! this library may use it at once, so a change in its form needs a new name.

use crate::base::{Lock, fs, os};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const FILE_NAME: &str = "ledger-v1";
const MAX_LENGTH: u64 = 1 << 20;
/// The lock is held for a moment, unless its holder was suspended in that moment.
const PATIENCE: Duration = Duration::from_secs(5);

/// One build's line. Times are milliseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Entry {
    /// Also the name of a file beside the ledger, which the build locks for as long as it lives.
    pub(super) build: String,
    pub(super) written: u64,
    /// Zero if it waits for no memory.
    pub(super) waits_since: u64,
    pub(super) stakes: Vec<Stake>,
}

/// What a build has in one pool, in bytes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stake {
    pub(super) pool: String,
    /// What the pool had free when no build held any of it.
    pub(super) size: u64,
    pub(super) held: u64,
    pub(super) wanted: u64,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        Some(Self {
            build: words.next().filter(|word| is_name_of_a_build(word))?.to_owned(),
            written: words.next()?.parse().ok()?,
            waits_since: words.next()?.parse().ok()?,
            stakes: words.map(Stake::parse).collect::<Option<_>>()?,
        })
    }

    fn to_line(&self) -> String {
        let mut line = format!("{} {} {}", self.build, self.written, self.waits_since);
        for Stake { pool, size, held, wanted } in &self.stakes {
            line += &format!(" {pool}:{size}:{held}:{wanted}");
        }
        line + "\n"
    }
}

impl Stake {
    fn parse(word: &str) -> Option<Self> {
        let mut fields = word.split(':');
        Some(Self {
            pool: fields.next()?.to_owned(),
            size: fields.next()?.parse().ok()?,
            held: fields.next()?.parse().ok()?,
            wanted: fields.next()?.parse().ok()?,
        })
    }
}

/// Files of such names get removed, and the folder may hold the user's own.
fn is_name_of_a_build(word: &str) -> bool {
    let digits = word.strip_prefix("build-");
    digits.is_some_and(|digits| digits.len() == 32 && digits.bytes().all(|c| c.is_ascii_hexdigit()))
}

/// A name that no other build has, in this process or another, or in another container.
pub(super) fn new_name() -> String {
    let random = || RandomState::new().hash_one(std::process::id());
    format!("build-{:016x}{:016x}", random(), random())
}

/// A build's place in the ledger's folder. The system gives it up if the build is killed.
pub(super) struct Membership {
    folder: PathBuf,
    _alive: Lock,
}

impl Membership {
    pub(super) fn join(folder: &Path, build: &str) -> io::Result<Self> {
        os::create_private_dir(folder)?;
        let alive = Lock::acquire(&folder.join(build), || {})?;
        Ok(Self { folder: folder.to_owned(), _alive: alive })
    }

    /// If so, its lock file is removed too.
    pub(super) fn has_died(&self, build: &str) -> bool {
        Lock::try_acquire(&self.folder.join(build)).is_some()
    }

    /// Removes the lock files of builds that were killed while they had no line.
    pub(super) fn sweep(&self) {
        for path in fs::children(&self.folder) {
            if is_name_of_a_build(fs::file_name(&path)) {
                drop(Lock::try_acquire(&path));
            }
        }
    }

    pub(super) fn open(&self) -> io::Result<Ledger> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let file = options.open(self.folder.join(FILE_NAME))?;
        let started = Instant::now();
        while !os::try_lock(&file)? {
            if started.elapsed() > PATIENCE {
                return Err(io::Error::other("its ledger cannot be locked"));
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(Ledger(file))
    }
}

/// The ledger, locked.
pub(super) struct Ledger(File);

impl Ledger {
    /// A damaged line is dropped. If its build lives, it soon writes it again.
    pub(super) fn read(&self) -> io::Result<Vec<Entry>> {
        let mut bytes = Vec::new();
        (&self.0).take(MAX_LENGTH).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).lines().filter_map(Entry::parse).collect())
    }

    /// It is written in place, since ext4 sends a file to the disk when it is emptied or replaced.
    pub(super) fn write(&mut self, entries: &[Entry]) -> io::Result<()> {
        let text = entries.iter().map(Entry::to_line).collect::<String>() + "\n";
        self.0.rewind()?;
        self.0.write_all(text.as_bytes())?;
        self.0.set_len(text.len() as u64)
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        let _ = os::unlock(&self.0);
    }
}
