//! The file in which the builds on a machine tell each other what memory they hold and want.
//!
//! It has a line for each build, and is read and rewritten under its own lock. Every release of
//! this library may use it at once, so a change in its form needs a new name.

use crate::base::collections::Mapped;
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
#[derive(Default)]
pub(super) struct Line {
    /// Also the name of a file beside the ledger, which the build locks for as long as it lives.
    pub(super) build: String,
    pub(super) written: u64,
    /// Zero if it waits for no memory.
    pub(super) waits_since: u64,
    pub(super) usage: Vec<Usage>,
}

/// What a build has in one pool, in bytes.
pub(super) struct Usage {
    pub(super) pool: String,
    /// What the pool had free when no build held any of it.
    pub(super) size: u64,
    pub(super) held: u64,
    pub(super) wanted: u64,
}

impl Line {
    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ');
        Some(Self {
            build: words.next().filter(|word| is_name_of_a_build(word))?.to_owned(),
            written: words.next()?.parse().ok()?,
            waits_since: words.next()?.parse().ok()?,
            usage: words.map(Usage::parse).collect::<Option<_>>()?,
        })
    }

    pub(super) fn usage_in(&self, pool: &str) -> Option<&Usage> {
        self.usage.iter().find(|usage| usage.pool == pool)
    }

    fn to_text(&self) -> String {
        let mut line = format!("{} {} {}", self.build, self.written, self.waits_since);
        for Usage { pool, size, held, wanted } in &self.usage {
            line += &format!(" {pool}:{size}:{held}:{wanted}");
        }
        line + "\n"
    }
}

impl Usage {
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

pub(super) struct Ledger {
    folder: PathBuf,
    /// The system gives it up if the build is killed.
    _alive: Lock,
    /// The ledger's file, while this build has it locked.
    file: Option<File>,
}

impl Ledger {
    pub(super) fn join(folder: &Path, build: &str) -> io::Result<Self> {
        os::create_private_dir(folder)?;
        // This removes the files of builds that were killed.
        for path in fs::children(folder) {
            if is_name_of_a_build(fs::file_name(&path)) {
                drop(Lock::try_acquire(&path));
            }
        }
        let alive = Lock::acquire(&folder.join(build))?;
        Ok(Self { folder: folder.to_owned(), _alive: alive, file: None })
    }

    /// A damaged line is dropped, as is that of a build which died holding memory. If a line's build
    /// lives, it soon writes it again.
    pub(super) fn lock_and_read(&mut self) -> io::Result<Vec<Line>> {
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
        let mut bytes = Vec::new();
        (&*self.file.insert(file)).take(MAX_LENGTH).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        if !text.starts_with("build-") && text.trim_end_matches('\0').len() > 1 {
            return Err(io::Error::other(format!("its file {FILE_NAME} is not nvcc-build's")));
        }
        let mut lines = Vec::new();
        for line in text.lines().filter_map(Line::parse) {
            let holds = line.usage.iter().any(|usage| usage.held > 0);
            if !holds || Lock::try_acquire(&self.folder.join(&line.build)).is_none() {
                lines.push(line);
            }
        }
        Ok(lines)
    }

    /// It is written in place, since ext4 sends a file to the disk when it is emptied or replaced.
    /// The length comes first, so that a killed build leaves a file that `lock_and_read` accepts.
    pub(super) fn write_and_unlock(&mut self, others: &[Line], own: &Line) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let mut text = others.mapped(Line::to_text).concat();
        if !own.usage.is_empty() {
            text += &own.to_text();
        }
        text.push('\n');
        file.set_len(text.len() as u64)?;
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        os::unlock(file)?;
        self.file = None;
        Ok(())
    }
}
