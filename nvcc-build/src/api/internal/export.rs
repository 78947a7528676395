//! Takes the results of a build out of its caches, as records. The CLI packs these into a file.

use super::record::{self, LISTS, NOTE, RESULT};
use crate::base::{Digest, Error, Result, fs};
use crate::engine::cache::{Parts, SharedCache};
use crate::engine::notes;
use crate::engine::stored::{from_bytes, from_parts};
use crate::engine::used::{self, UsedByBuild, UsedEntry, key_of_steps};
use std::collections::BTreeSet;
use std::path::Path;

/// The records of one library's last build, which are read from the cache one at a time.
pub struct Export {
    caches: Vec<SharedCache>,
    pending: BTreeSet<UsedEntry>,
    seen: BTreeSet<UsedEntry>,
    /// Records that need no more reading.
    ready: Vec<Vec<u8>>,
    /// How many results were found so far, those of single steps included.
    pub results: usize,
    /// How many have left the cache since the build.
    pub missing: usize,
}

impl Export {
    /// `work` is the folder of the build's report.
    pub fn of_build(work: &Path) -> Result<Self> {
        let file = std::fs::read(work.join(used::FILE)).unwrap_or_default();
        let used: UsedByBuild = from_bytes(used::FORM, &file).ok_or_else(|| {
            Error::invalid(format!("the build in {} does not say what it used", work.display()))
                .help("build again, with the version of nvcc-build that this program has")
        })?;
        let mut ready = Vec::new();
        for path in fs::children(&work.join(notes::FOLDER)) {
            let key = notes::key_in_pack([&used.package, &used.library, fs::file_name(&path)]);
            ready.push(record::encode(NOTE, key, vec![fs::read(&path)?]));
        }
        Ok(Self {
            caches: used.folders.iter().map(|folder| SharedCache::new(folder.into())).collect(),
            pending: used.entries.into_iter().collect(),
            seen: BTreeSet::new(),
            ready,
            results: 0,
            missing: 0,
        })
    }

    fn entries(&self, key: Digest) -> impl Iterator<Item = Parts> {
        self.caches.iter().filter_map(move |cache| cache.get(key))
    }

    fn add_result(&mut self, key: Digest) {
        let (result, steps) = (self.entries(key).next(), self.entries(key_of_steps(key)).next());
        if let Some(steps) = steps {
            self.pending.extend(from_parts::<Vec<UsedEntry>>(steps.clone()).unwrap_or_default());
            self.ready.push(record::encode(RESULT, key_of_steps(key), steps));
        }
        if let Some(parts) = result {
            self.ready.push(record::encode(RESULT, key, parts));
            self.results += 1;
        } else {
            self.missing += 1;
        }
    }

    /// The entry's other lists are those of other checkouts and branches.
    fn add_list(&mut self, used: UsedEntry) {
        let list = self.entries(used.key).flatten().find(|list| Digest::of(list) == used.list);
        match list {
            Some(list) => self.ready.push(record::encode(LISTS, used.key, vec![list])),
            None => self.missing += 1,
        }
    }
}

impl Iterator for Export {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        while self.ready.is_empty() {
            let used = self.pending.pop_first()?;
            if !self.seen.insert(used) {
                continue;
            }
            if used == UsedEntry::result(used.key) {
                self.add_result(used.key);
            } else {
                self.add_list(used);
            }
        }
        self.ready.pop()
    }
}
