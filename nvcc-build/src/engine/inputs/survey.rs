//! Examines each file, each name and each piece of a list once for the whole build.

use super::candidates::{Folders, forms, is_precompiled};
use super::contents::Contents;
use super::{Reads, Search};
use crate::base::paths::tails;
use crate::base::{Description, Digest, Guarded, Paths, Stamp, fs};
use std::collections::{BTreeMap, BTreeSet, HashMap};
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
pub(super) struct Survey {
    pub(super) files: Description,
    pub(super) candidates_digest: Digest,
    pub(super) untrackable: Option<String>,
    /// Each with the file that has it.
    pub(super) keywords: Vec<(&'static str, String)>,
    /// What was looked for in the searched folders, and of that what `__has_include` may ask about.
    pub(super) names: BTreeSet<String>,
    pub(super) probes: BTreeSet<String>,
    /// Paths beside the files at which a header would have been found.
    pub(super) absent: Vec<String>,
    /// Folders in which any name may have been looked for, as by an `#include` of a macro.
    pub(super) open_folders: BTreeSet<String>,
    read: Vec<File>,
    /// The digests of the files that say `#pragma once`.
    once: Vec<Digest>,
    candidates: Vec<Arc<Found>>,
}

/// A result that is worked out once for each key.
struct Memo<T>(Guarded<HashMap<String, Arc<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Guarded::default())
    }
}

impl<T> Memo<T> {
    fn get(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let known = self.0.lock().get(key).cloned();
        known.unwrap_or_else(|| {
            let made = Arc::new(make());
            self.0.lock().entry(key.to_owned()).or_insert(made).clone()
        })
    }
}

/// The digest and the contents of files, by their stamp and by whether they are the system's.
pub(super) type Examined = Arc<Guarded<HashMap<(Stamp, bool), (Digest, Arc<Contents>)>>>;

pub(super) struct Surveyor {
    paths: Paths,
    /// Other surveyors share it. It holds only files that were last changed before `start`, since
    /// a later one could change again within the same tick of the clock, and keep its stamp.
    pub(super) examined: Examined,
    start: i128,
    keywords: &'static [&'static str],
    looks_beside_all: bool,
    /// The folders of the system's headers, under each of their names.
    roots: Vec<String>,
    searched: Folders,
    files: Memo<Option<(File, Arc<Contents>)>>,
    found: Memo<Found>,
    surveys: Memo<Survey>,
    /// One file has many paths, and its stamp tells that it has been hashed.
    digests: Guarded<HashMap<Stamp, Digest>>,
    /// The first file that was seen with each contents.
    originals: Guarded<HashMap<Digest, Stamp>>,
    has_copies: AtomicBool,
}

impl Surveyor {
    pub(super) fn new(paths: &Paths, search: &Search, examined: Examined, start: i128) -> Self {
        let searched: BTreeSet<_> = search.system_dirs.iter().chain(&search.user_dirs).collect();
        Self {
            paths: paths.clone(),
            examined,
            start,
            keywords: search.keywords,
            looks_beside_all: search.looks_beside_all,
            roots: [&search.system_dirs[..], &search.system_aliases].concat(),
            searched: Folders::list(paths, searched),
            files: Memo::default(),
            found: Memo::default(),
            surveys: Memo::default(),
            digests: Guarded::default(),
            originals: Guarded::default(),
            has_copies: AtomicBool::new(false),
        }
    }

    /// `forced` are the names that the command line may include.
    pub(super) fn surveys(&self, reads: &Reads, forced: &[&str]) -> Vec<Arc<Survey>> {
        let once = |parts: &[&str], make: &dyn Fn() -> Survey| {
            self.surveys.get(&Digest::of_parts(parts).to_string(), make)
        };
        let mut surveys =
            vec![once(&["system", &reads.system], &|| self.of_files(&reads.system, true))];
        surveys.extend(
            reads.project.iter().map(|piece| once(&[piece], &|| self.of_files(piece, false))),
        );
        let mut open = BTreeSet::new();
        surveys.iter().for_each(|survey| open.extend(&survey.open_folders));
        if !open.is_empty() {
            let (key, folders) = (format!("{open:?}"), std::cell::OnceCell::new());
            let in_open = |survey: &Arc<Survey>| {
                once(&[&key, &format!("{:p}", Arc::as_ptr(survey))], &|| {
                    let folders =
                        folders.get_or_init(|| Folders::list(&self.paths, open.iter().copied()));
                    let found =
                        self.existing(survey.names.iter().flat_map(|name| folders.places(name)));
                    self.finish(Survey { candidates: vec![Arc::new(found)], ..Survey::default() })
                })
            };
            let more: Vec<_> = surveys.iter().map(in_open).collect();
            surveys.extend(more);
        }
        surveys.push(once(&["forced", &forced.join("\n")], &|| {
            let mut survey = Survey::default();
            for name in forced {
                self.look_beside(".", name, &mut survey);
                survey.names.insert(name.to_string());
            }
            self.finish(survey)
        }));
        surveys
    }

    fn of_files(&self, list: &str, is_system: bool) -> Survey {
        let mut survey = Survey::default();
        let mut files = Description::default();
        for path in list.lines() {
            let examined = self.files.get(path, || self.examine(path, is_system));
            let Some((file, contents)) = &*examined else {
                survey.untrackable = Some(format!("it names {path}, which cannot be read"));
                continue;
            };
            if let Some(word) = contents.untrackable {
                survey.untrackable = Some(format!("{path} uses {}", word.trim()));
            }
            files = files.with(path, file.digest);
            survey.read.push(file.clone());
            survey.keywords.extend(contents.keywords.iter().map(|word| (*word, path.to_owned())));
            survey.names.extend(contents.probes.iter().chain(&contents.includes).cloned());
            if is_system {
                survey.names.extend(
                    tails(self.below_roots(path))
                        .filter(|it| !it.starts_with(".."))
                        .map(String::from),
                );
                continue;
            }
            survey.names.extend(tails(path).map(String::from));
            survey.probes.extend(contents.probes.clone());
            survey.once.extend(contents.is_read_once.then_some(file.digest));
            let folder = path.rsplit_once(is_separator).map_or(".", |(folder, _)| folder);
            for name in contents.probes.iter().chain(&contents.includes) {
                self.look_beside(folder, name, &mut survey);
            }
            if contents.includes_by_macro || self.looks_beside_all {
                survey.open_folders.insert(folder.to_owned());
            }
        }
        survey.files = if is_system {
            Description::default().with("the system's headers", files.key())
        } else {
            files.folded()
        };
        self.finish(survey)
    }

    fn look_beside(&self, folder: &str, name: &str, survey: &mut Survey) {
        let place = format!("{folder}/{name}");
        let found = self.found.get(&format!("\0{place}"), || self.existing(forms(&place)));
        if found.0.is_empty() {
            survey.absent.push(place);
        } else {
            survey.candidates.push(found);
        }
    }

    /// Adds the candidates for the survey's names.
    fn finish(&self, mut survey: Survey) -> Survey {
        for name in &survey.names {
            survey
                .candidates
                .push(self.found.get(name, || self.existing(self.searched.places(name))));
        }
        survey.candidates.retain(|found| !found.0.is_empty());
        survey.candidates_digest = Digest::of_parts(survey.candidates.iter().map(|found| found.1));
        survey
    }

    fn existing(&self, places: impl IntoIterator<Item = String>) -> Found {
        let mut places: Vec<_> = places.into_iter().collect();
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
                places.extend(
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
    pub(super) fn copies(&self, surveys: &[Arc<Survey>]) -> Digest {
        let mut once = BTreeSet::<&Digest>::new();
        if self.has_copies.load(SeqCst) {
            once.extend(surveys.iter().flat_map(|survey| &survey.once));
        }
        let mut alike = BTreeMap::<_, BTreeMap<_, _>>::new();
        for file in files_of(surveys)
            .take_while(|_| !once.is_empty())
            .filter(|file| once.contains(&file.digest))
        {
            let group = alike.entry((file.digest, file.stamp.modified / 1_000_000_000));
            group.or_default().entry(file.stamp).or_insert(&file.path);
        }
        let groups = alike.values().filter(|group| group.len() > 1);
        let texts = groups.map(|group| format!("{:?}", BTreeSet::from_iter(group.values())));
        Digest::of_parts(BTreeSet::from_iter(texts))
    }

    /// A system header's name is no longer than its path below the highest folder that is searched.
    fn below_roots<'a>(&self, path: &'a str) -> &'a str {
        let below = |root: &String| {
            path.strip_prefix(root.trim_end_matches(is_separator))?.strip_prefix(is_separator)
        };
        self.roots.iter().filter_map(below).max_by_key(|rest| rest.len()).unwrap_or(path)
    }
}

/// Those that were read, and the candidates.
pub(super) fn files_of(surveys: &[Arc<Survey>]) -> impl Iterator<Item = &File> {
    let mut seen = BTreeSet::new();
    let candidates = surveys.iter().flat_map(|survey| &survey.candidates);
    let candidates = candidates.filter(move |found| seen.insert(Arc::as_ptr(found)));
    surveys.iter().flat_map(|survey| &survey.read).chain(candidates.flat_map(|found| &found.0))
}
