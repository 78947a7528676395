//! Takes the results of a build out of one cache and puts them into another, as records.
//! The CLI packs these into a file.
//!
//! The CLI may be of another version than the build's library, so nothing here reads a result.

use super::action::put_first;
use super::cache::{Cache, Parts, SharedCache};
use super::stored::{from_bytes, from_parts, stored_fields, stored_variants, to_bytes, to_parts};
use super::trail::{Link, key_of_steps};
use super::{Engine, notes};
use crate::base::{Digest, Error, Result, fs};
use std::collections::BTreeSet;
use std::path::Path;

/// In a library's work folder.
const USED_FILE: &str = "used-entries";
/// These change with the layout of `Used` and of `Record`.
const USED_FORM: &str = "used entries 1";
const RECORD_FORM: &str = "record 1";

/// What a build took from the caches or put there.
struct Used {
    package: String,
    library: String,
    /// The build's own cache, then the shared ones.
    folders: Vec<String>,
    links: Vec<Link>,
}
stored_fields!(Used { package, library, folders, links });

/// How a record meets an entry that the cache has under its key.
enum Kind {
    /// The entry stays.
    Result,
    /// The lists of files are joined.
    Lists,
    /// The entry is replaced.
    Note,
}
stored_variants!(Kind { Result, Lists, Note });

struct Record {
    kind: Kind,
    key: Digest,
    parts: Parts,
}
stored_fields!(Record { kind, key, parts });

impl Engine {
    pub(super) fn write_used_entries(&self) -> Result<()> {
        let shared = self.shared.iter().map(|shared| &shared.folder);
        let folders = [&self.cache.folder].into_iter().chain(shared);
        let used = Used {
            package: self.setup.package.clone(),
            library: self.setup.library.clone(),
            folders: folders.map(|folder| folder.to_string_lossy().into_owned()).collect(),
            links: self.used.take(),
        };
        fs::write_if_changed(&self.setup.paths.work.join(USED_FILE), to_bytes(USED_FORM, &used))
    }
}

/// The records of one library's last build, which are read from the cache one at a time.
pub struct Export {
    caches: Vec<SharedCache>,
    pending: BTreeSet<Link>,
    seen: BTreeSet<Link>,
    /// Records that need no more reading.
    ready: Vec<Record>,
    /// How many results were found so far, those of single steps included.
    pub results: usize,
    /// How many have left the cache since the build.
    pub missing: usize,
}

impl Export {
    /// `work` is the folder of the build's report.
    pub fn of_build(work: &Path) -> Result<Self> {
        let file = std::fs::read(work.join(USED_FILE)).unwrap_or_default();
        let used: Used = from_bytes(USED_FORM, &file).ok_or_else(|| {
            Error::invalid(format!("the build in {} does not say what it used", work.display()))
                .help("build again, with the version of nvcc-build that this program has")
        })?;
        let mut ready = Vec::new();
        for path in fs::children(&work.join(notes::FOLDER)) {
            let key = notes::key_in_pack([&used.package, &used.library, fs::file_name(&path)]);
            ready.push(Record { kind: Kind::Note, key, parts: to_parts(&fs::read(&path)?) });
        }
        Ok(Self {
            caches: used.folders.iter().map(|folder| SharedCache::new(folder.into())).collect(),
            pending: used.links.into_iter().collect(),
            seen: BTreeSet::new(),
            ready,
            results: 0,
            missing: 0,
        })
    }

    fn entries(&self, key: Digest) -> impl Iterator<Item = Parts> {
        self.caches.iter().filter_map(move |cache| cache.get(key))
    }

    fn follow(&mut self, link: Link) {
        let key = link.key;
        if !link.is_to_result() {
            // The entry's other lists are those of other checkouts and branches.
            let list = self.entries(key).flatten().find(|list| Digest::of(list) == link.list);
            self.missing += usize::from(list.is_none());
            self.ready.extend(list.map(|list| Record {
                kind: Kind::Lists,
                key,
                parts: vec![list],
            }));
            return;
        }
        let (result, steps) = (self.entries(key).next(), self.entries(key_of_steps(key)).next());
        if let Some(parts) = steps {
            self.pending.extend(from_parts::<Vec<Link>>(parts.clone()).unwrap_or_default());
            self.ready.push(Record { kind: Kind::Result, key: key_of_steps(key), parts });
        }
        *if result.is_some() { &mut self.results } else { &mut self.missing } += 1;
        self.ready.extend(result.map(|parts| Record { kind: Kind::Result, key, parts }));
    }
}

impl Iterator for Export {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        while self.ready.is_empty() {
            let link = self.pending.pop_first()?;
            if self.seen.insert(link) {
                self.follow(link);
            }
        }
        self.ready.pop().map(|record| to_bytes(RECORD_FORM, &record))
    }
}

/// Adds a record to the cache. Returns whether that had anything new.
pub(crate) fn import(cache: &Cache, record: &[u8]) -> Result<bool> {
    let Record { kind, key, mut parts } = from_bytes(RECORD_FORM, record)
        .ok_or_else(|| Error::invalid("the pack holds a record that is not nvcc-build's"))?;
    match (kind, cache.get(key)) {
        (Kind::Result, Some(_)) => return Ok(false),
        (Kind::Note, Some(old)) if old == parts => return Ok(false),
        (Kind::Lists, Some(old)) if parts.iter().all(|list| old.contains(list)) => {
            return Ok(false);
        }
        (Kind::Lists, Some(old)) => parts = parts.into_iter().fold(old, put_first),
        _ => {}
    }
    let bytes = super::cache::entry::encode(key, &parts);
    let fill = &mut |mut file: &std::fs::File| std::io::Write::write_all(&mut file, &bytes);
    cache
        .write(key, bytes.len() as u64, fill)
        .map_err(|cause| Error::io("add to", &cache.folder, cause))?;
    Ok(true)
}
