//! Examines each file, each name and each piece of a list once for the whole build.

use super::candidates::{Folders, forms, is_precompiled};
use super::contents::Contents;
use super::{Reads, Search};
use crate::base::collections::{PushAll, SortedSet, sort};
use crate::base::paths::tails;
use crate::base::{Description, Digest, Guarded, Paths, Stamp, fs};
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::is_separator;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// A file as it was when this build first looked at it.
#[derive(Clone)]
pub(super) struct File {
    pub(super) path: String,
    pub(super) stamp: Stamp,
    digest: Digest,
}

/// The candidates for one name, and a digest of their paths and contents.
struct Found(Vec<File>, Digest);

/// The state of one piece of a list.
#[derive(Default)]
pub(super) struct Scan {
    pub(super) files: Description,
    pub(super) candidates_digest: Digest,
    pub(super) untrackable: Option<String>,
    pub(super) embeds_files: bool,
    /// Each with the file that has it.
    pub(super) keywords: Vec<(&'static str, String)>,
    /// What was looked for in the searched folders, and of that what `__has_include` may ask about.
    pub(super) names: SortedSet<String>,
    pub(super) probes: SortedSet<String>,
    /// Paths beside the files at which a header would have been found.
    pub(super) absent: Vec<String>,
    /// Folders in which any name may have been looked for, as by an `#include` of a macro.
    pub(super) open_folders: SortedSet<String>,
    read: Vec<File>,
    /// The digests of the files that say `#pragma once`.
    once: Vec<Digest>,
    candidates: Vec<Arc<Found>>,
}

/// What a scan is of. Each list is named by its digest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    SystemFiles(Digest),
    ProjectFiles(Digest),
    /// The names of one list of files, as looked for in some of the `open_folders`.
    NamesInFolders {
        files: Digest,
        folders: Digest,
    },
    ForcedNames(Digest),
}

/// A result that is worked out once for each key.
struct Memo<K, T>(Guarded<HashMap<K, Arc<T>>>);

impl<K: Eq + Hash, T> Memo<K, T> {
    fn new() -> Self {
        Self(Guarded::default())
    }

    fn get(&self, key: K, make: &dyn Fn() -> T) -> Arc<T> {
        let known = self.0.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let made = Arc::new(make());
            self.0.lock().entry(key).or_insert(made).clone()
        })
    }
}

/// The digest and the contents of files, by their stamp and by whether they are the system's.
pub(super) type Examined = Arc<Guarded<HashMap<(Stamp, bool), (Digest, Arc<Contents>)>>>;

pub(super) struct Scanner {
    paths: Paths,
    /// Other scanners share it. It holds only files that were last changed before `start`, since
    /// a later one could change again within the same tick of the clock, and keep its stamp.
    pub(super) examined: Examined,
    start: i128,
    keywords: &'static [&'static str],
    looks_beside_all: bool,
    /// The folders of the system's headers, under each of their names.
    roots: Vec<String>,
    searched: Folders,
    files: Memo<String, Option<(File, Arc<Contents>)>>,
    /// By a name in the searched folders, and by a path beside a file.
    found: Memo<String, Found>,
    found_beside: Memo<String, Found>,
    scans: Memo<Subject, Scan>,
    /// One file has many paths, and its stamp tells that it has been hashed.
    digests: Guarded<HashMap<Stamp, Digest>>,
    /// The first file that was seen with each contents.
    originals: Guarded<HashMap<Digest, Stamp>>,
    has_copies: AtomicBool,
}

impl Scanner {
    pub(super) fn new(paths: &Paths, search: &Search, examined: Examined, start: i128) -> Self {
        let mut searched = [&search.system_dirs[..], &search.user_dirs].concat();
        sort(&mut searched);
        searched.dedup();
        Self {
            paths: paths.clone(),
            examined,
            start,
            keywords: search.keywords,
            looks_beside_all: search.looks_beside_all,
            roots: [&search.system_dirs[..], &search.system_aliases].concat(),
            searched: Folders::list(paths, &searched),
            files: Memo::new(),
            found: Memo::new(),
            found_beside: Memo::new(),
            scans: Memo::new(),
            digests: Guarded::default(),
            originals: Guarded::default(),
            has_copies: AtomicBool::new(false),
        }
    }

    /// `forced` are the names that the command line may include.
    pub(super) fn scans(&self, reads: &Reads, forced: &[&str]) -> Vec<Arc<Scan>> {
        let mut lists = vec![Digest::of(&reads.system)];
        let of_system = || self.of_files(&reads.system, true);
        let mut scans = vec![self.scans.get(Subject::SystemFiles(lists[0]), &of_system)];
        let mut open = Vec::new();
        for piece in &reads.project {
            let list = Digest::of(piece);
            let scan = self.scans.get(Subject::ProjectFiles(list), &|| self.of_files(piece, false));
            open.push_all(scan.open_folders.iter().cloned());
            lists.push(list);
            scans.push(scan);
        }
        if !open.is_empty() {
            sort(&mut open);
            open.dedup();
            let folders = Digest::of_parts(&open);
            let listed = LazyCell::new(|| Folders::list(&self.paths, &open));
            for (index, files) in lists.into_iter().enumerate() {
                let in_open = || self.of_names_in(&scans[index].names, &listed);
                scans.push(self.scans.get(Subject::NamesInFolders { files, folders }, &in_open));
            }
        }
        let subject = Subject::ForcedNames(Digest::of_parts(forced));
        scans.push(self.scans.get(subject, &|| self.of_forced(forced)));
        scans
    }

    fn of_names_in(&self, names: &SortedSet<String>, folders: &Folders) -> Scan {
        let mut places = Vec::new();
        for name in names {
            places.append(&mut folders.places(name));
        }
        self.finish(Scan { candidates: vec![Arc::new(self.existing(places))], ..Scan::default() })
    }

    fn of_forced(&self, names: &[&str]) -> Scan {
        let mut scan = Scan::default();
        for name in names {
            self.look_beside(".", name, &mut scan);
            scan.names.insert(name.to_string());
        }
        self.finish(scan)
    }

    fn of_files(&self, list: &str, is_system: bool) -> Scan {
        let mut scan = Scan::default();
        let mut files = Description::default();
        for path in list.lines() {
            let examined = self.files.get(path.to_owned(), &|| self.examine(path, is_system));
            let Some((file, contents)) = &*examined else {
                scan.untrackable = Some(format!("it names {path}, which cannot be read"));
                continue;
            };
            if let Some(word) = contents.untrackable {
                scan.untrackable = Some(format!("{path} uses {}", word.trim()));
            }
            scan.embeds_files |= contents.embeds_files;
            files = files.with(path, file.digest);
            scan.read.push(file.clone());
            scan.keywords.push_all(contents.keywords.iter().map(|word| (*word, path.to_owned())));
            scan.names.extend(contents.probes.iter().chain(&contents.includes).cloned());
            if is_system {
                scan.names.extend(
                    tails(self.below_roots(path))
                        .filter(|it| !it.starts_with(".."))
                        .map(String::from),
                );
                continue;
            }
            scan.names.extend(tails(path).map(String::from));
            scan.probes.extend(contents.probes.clone());
            scan.once.push_all(contents.is_read_once.then_some(file.digest));
            let folder = folder_of(path);
            for name in contents.probes.iter().chain(&contents.includes) {
                self.look_beside(folder, name, &mut scan);
            }
            if contents.includes_by_macro || self.looks_beside_all {
                scan.open_folders.insert(folder.to_owned());
            }
        }
        scan.files = if is_system {
            Description::default().with("the system's headers", files.key())
        } else {
            files.folded()
        };
        self.finish(scan)
    }

    fn look_beside(&self, folder: &str, name: &str, scan: &mut Scan) {
        let place = format!("{folder}/{name}");
        let found = self.found_beside.get(place.clone(), &|| self.existing(forms(&place)));
        if found.0.is_empty() {
            scan.absent.push(place);
        } else {
            scan.candidates.push(found);
        }
    }

    /// Adds the candidates for the scan's names.
    fn finish(&self, mut scan: Scan) -> Scan {
        for name in &scan.names {
            scan.candidates
                .push(self.found.get(name.clone(), &|| self.existing(self.searched.places(name))));
        }
        scan.candidates.retain(|found| !found.0.is_empty());
        scan.candidates_digest = Digest::of_parts(scan.candidates.iter().map(|found| found.1));
        scan
    }

    fn existing(&self, mut places: Vec<String>) -> Found {
        let mut files = Vec::new();
        while let Some(path) = places.pop() {
            let located = self.paths.locate(&path);
            let Ok(metadata) = located.metadata() else { continue };
            if metadata.is_file() {
                let stamp = Stamp::with_metadata(&located, &metadata);
                let known = self.digests.lock().get(&stamp).copied();
                // A compiler cannot use a file that cannot be read.
                let digest = known.or_else(|| Digest::of_file(&located).ok()).unwrap_or_default();
                files.push(self.register(path, stamp, digest));
            } else if is_precompiled(&path) {
                places.push_all(
                    fs::children(&located).iter().map(|it| format!("{path}/{}", fs::file_name(it))),
                );
            }
        }
        // An absolute name is mapped on one machine and not on another, if it leads into a place.
        let describe =
            |file: &File| [self.paths.portable(&file.path).as_bytes(), &file.digest.0].concat();
        let digest = Digest::of_parts(files.iter().map(describe));
        Found(files, digest)
    }

    fn examine(&self, path: &str, is_system: bool) -> Option<(File, Arc<Contents>)> {
        let located = self.paths.locate(path);
        let stamp = Stamp::of(&located)?;
        let known = self.examined.lock().get(&(stamp, is_system)).cloned();
        let (digest, contents) = match known {
            Some(known) => known,
            None => {
                let text = std::fs::read(&located).ok()?;
                (Digest::of(&text), Arc::new(Contents::of(&text, is_system, self.keywords)))
            }
        };
        if stamp.inode != 0 && stamp.changed < self.start {
            self.examined.lock().insert((stamp, is_system), (digest, contents.clone()));
        }
        Some((self.register(path.to_owned(), stamp, digest), contents))
    }

    fn register(&self, path: String, stamp: Stamp, digest: Digest) -> File {
        if stamp.inode != 0 {
            self.digests.lock().insert(stamp, digest);
        }
        if *self.originals.lock().entry(digest).or_insert(stamp) != stamp {
            self.has_copies.store(true, SeqCst);
        }
        File { path, stamp, digest }
    }

    /// gcc takes two files with `#pragma once` for one if their bytes and their mtimes, in seconds,
    /// are equal. This tells which files are equal so.
    pub(super) fn copies(&self, scans: &[Arc<Scan>]) -> Digest {
        let mut by_contents = HashMap::<Digest, Vec<&File>>::new();
        if self.has_copies.load(SeqCst) {
            for scan in scans {
                by_contents.extend(scan.once.iter().map(|digest| (*digest, Vec::new())));
            }
            for file in files_of(scans) {
                let Some(equal) = by_contents.get_mut(&file.digest) else { continue };
                if equal.iter().all(|other| other.stamp != file.stamp) {
                    equal.push(file);
                }
            }
        }
        let second = |file: &File| file.stamp.modified / 1_000_000_000;
        let mut pairs = Vec::new();
        for equal in by_contents.values() {
            for file in equal {
                let is_copy = |it: &&&File| it.stamp != file.stamp && second(it) == second(file);
                for copy in equal.iter().filter(is_copy) {
                    pairs.push(format!("{}\n{}", file.path, copy.path));
                }
            }
        }
        sort(&mut pairs);
        Digest::of_parts(&pairs)
    }

    /// A system header's name is no longer than its path below the highest folder that is searched.
    fn below_roots<'a>(&self, path: &'a str) -> &'a str {
        let below = |root: &String| {
            path.strip_prefix(root.trim_end_matches(is_separator))?.strip_prefix(is_separator)
        };
        self.roots.iter().filter_map(below).max_by_key(|rest| rest.len()).unwrap_or(path)
    }
}

pub(super) fn folder_of(file: &str) -> &str {
    file.rsplit_once(is_separator).map_or(".", |(folder, _)| folder)
}

/// Those that were read, and the candidates.
pub(super) fn files_of(scans: &[Arc<Scan>]) -> Vec<&File> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for scan in scans {
        files.extend(&scan.read);
    }
    for scan in scans {
        for found in &scan.candidates {
            if seen.insert(Arc::as_ptr(found).addr()) {
                files.extend(&found.0);
            }
        }
    }
    files
}
