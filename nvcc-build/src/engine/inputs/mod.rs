//! The files that a compile read, and whether a compile would read the same today.
//!
//! The answer rests on contents, never on mtimes, and on which files of the same names exist in
//! the folders that are searched, since a new one could be found first.

mod contents;
mod namesakes;

use crate::base::{Description, Digest, Guarded, Paths, Result, Stamp};
use crate::engine::stored_fields;
use contents::Contents;
use namesakes::Listings;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

/// Portable paths, one a line. Most compiles share one list of system headers, which is then
/// examined once.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reads {
    pub(crate) system: String,
    pub(crate) project: String,
}

stored_fields!(Reads { system, project });

/// How the compilers of a build find files.
#[derive(Default)]
pub(crate) struct Search {
    /// The folders of the tools' own headers.
    pub(crate) system_dirs: Vec<String>,
    /// Other ways in which the path of such a header may start.
    pub(crate) system_aliases: Vec<String>,
    pub(crate) user_dirs: Vec<String>,
    /// The flags of all commands, which can use the same macros as a file.
    pub(crate) flags: Vec<String>,
    /// The words that may be asked about, in `Scope` and in `project_mentions`.
    pub(crate) keywords: &'static [&'static str],
    /// Whether results hold the paths and mtimes of their inputs.
    pub(crate) places_are_output: bool,
}

/// What the state of the inputs depends on besides the files.
pub(crate) struct Scope<'a> {
    /// The command's defines, which can use the same macros as a file.
    pub(crate) defines: &'a [String],
    /// A keyword, and a value that counts only if something mentions that keyword.
    pub(crate) if_mentioned: Option<(&'static str, &'a str)>,
}

pub(crate) struct Inputs {
    paths: Paths,
    flags: Vec<String>,
    keywords: &'static [&'static str],
    places_are_output: bool,
    system_dirs: Vec<String>,
    search_dirs: BTreeSet<String>,
    /// A file that has not changed since this time of the file system's clock was read whole.
    start: i128,
    files: Guarded<HashMap<String, Option<Examined>>>,
    surveys: Guarded<HashMap<[u8; 32], Arc<Survey>>>,
    listings: Listings,
}

/// A file as it was when this build first read it.
type Examined = Arc<(Stamp, Contents)>;

/// The state of one list of files.
#[derive(Default)]
struct Survey {
    files: Description,
    /// Existing files that could be found in place of one that was read, or that were probed for.
    namesakes: Vec<String>,
    has_probes: bool,
    untrackable: Option<String>,
    keywords: BTreeSet<&'static str>,
}

impl Inputs {
    pub(super) fn new(paths: &Paths, search: &Search) -> Self {
        let mut search_dirs = BTreeSet::from_iter(search.system_dirs.clone());
        search_dirs.extend(search.user_dirs.iter().map(|folder| paths.portable(folder)));
        // `-include` looks in the working folder first.
        search_dirs.insert(".".to_owned());
        let system_dirs = search.system_dirs.iter().chain(&search.system_aliases);
        Self {
            paths: paths.clone(),
            flags: search.flags.clone(),
            keywords: search.keywords,
            places_are_output: search.places_are_output,
            system_dirs: system_dirs
                .map(|folder| format!("{folder}{}", std::path::MAIN_SEPARATOR))
                .collect(),
            search_dirs,
            start: next_tick(&paths.scratch.join("clock")),
            files: Guarded::default(),
            surveys: Guarded::default(),
            listings: Listings::default(),
        }
    }

    /// Whether a header belongs to the tools.
    pub(crate) fn is_system(&self, path: &str) -> bool {
        self.system_dirs.iter().any(|folder| path.starts_with(folder))
    }

    pub(crate) fn reads<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Reads {
        let mut reads = Reads::default();
        for path in BTreeSet::from_iter(paths) {
            let list = if self.is_system(path) { &mut reads.system } else { &mut reads.project };
            *list += &self.paths.portable(path);
            list.push('\n');
        }
        reads
    }

    /// All that a result depends on through these files. `Err` says why it cannot be told.
    pub(super) fn state(&self, reads: &Reads, scope: &Scope) -> Result<Description, String> {
        let [system, project] = self.surveys_of(reads);
        let in_flags =
            contents::UNTRACKABLE.iter().find(|word| self.command_mentions(scope.defines, word));
        let in_flags = in_flags.map(|word| format!("a flag or define uses {word}"));
        if let Some(reason) =
            project.untrackable.clone().or(system.untrackable.clone()).or(in_flags)
        {
            return Err(reason);
        }
        let namesakes = [&system, &project].map(|survey| Digest::of(survey.namesakes.join("\n")));
        let mut state =
            (project.files.clone().and(&system.files)).with_list("which headers exist", namesakes);
        if let Some((keyword, value)) = scope.if_mentioned
            && (system.keywords.contains(keyword)
                || self.project_mentions(reads, scope.defines, keyword))
        {
            state = state.with(keyword, value);
        }
        if self.places_are_output {
            state =
                state.with("the paths and mtimes in the line information", self.whereabouts(reads));
        }
        Ok(state)
    }

    /// What line information holds about these files.
    pub(crate) fn whereabouts(&self, reads: &Reads) -> Digest {
        let describe = |path| {
            let path = self.paths.locate(path);
            let metadata = path.metadata().ok();
            format!("{path:?} {:?}", metadata.map(|file| (file.modified().ok(), file.len())))
        };
        Digest::of_parts(reads.project.lines().chain(reads.system.lines()).map(describe))
    }

    /// Whether the project's own files, the flags or these defines have one of the keywords.
    pub(crate) fn project_mentions(
        &self,
        reads: &Reads,
        defines: &[String],
        keyword: &str,
    ) -> bool {
        let [_, project] = self.surveys_of(reads);
        project.keywords.contains(keyword) || self.command_mentions(defines, keyword)
    }

    fn command_mentions(&self, defines: &[String], word: &str) -> bool {
        self.flags.iter().chain(defines).any(|flag| flag.contains(word))
    }

    /// Whether `state` describes what a compiler saw: nothing in it has changed during this build.
    pub(super) fn are_settled(&self, reads: &Reads) -> bool {
        let stamp_now = |path: &str| Stamp::of(&self.paths.locate(path));
        let is_old = |stamp: &Stamp| stamp.changed < self.start;
        let is_as_hashed = |path: &str| {
            let hashed = self.files.lock().get(path).cloned().flatten();
            hashed.is_some_and(|file| stamp_now(path).filter(is_old) == Some(file.0))
        };
        let [system, project] = self.surveys_of(reads);
        let mut namesakes = system.namesakes.iter().chain(&project.namesakes);
        // A file that was only probed for leaves no trace but in its folder.
        let folders = if project.has_probes { self.folders_for(reads) } else { BTreeSet::new() };
        let is_in_build_folder =
            |folder: &&String| !self.paths.can_watch(&self.paths.locate(folder));
        reads.project.lines().chain(reads.system.lines()).all(is_as_hashed)
            && namesakes.all(|path| stamp_now(path).is_some_and(|stamp| is_old(&stamp)))
            && (folders.iter().filter(|folder| !is_in_build_folder(folder)))
                .all(|folder| stamp_now(folder).is_none_or(|stamp| is_old(&stamp)))
    }

    /// The folders in which a new file could change what is read, but for the system's.
    pub(crate) fn project_folders(&self, reads: &Reads) -> BTreeSet<String> {
        let mut folders = self.folders_for(reads);
        folders.retain(|folder| !self.is_system(&format!("{folder}{}", std::path::MAIN_SEPARATOR)));
        folders
    }

    /// `#include "x"` looks beside the including file first.
    fn folders_for(&self, reads: &Reads) -> BTreeSet<String> {
        let parents =
            reads.project.lines().filter_map(|path| path.rsplit_once(std::path::is_separator));
        let mut folders = self.search_dirs.clone();
        folders.extend(parents.map(|(parent, _)| parent.to_owned()));
        folders
    }

    fn surveys_of(&self, reads: &Reads) -> [Arc<Survey>; 2] {
        let folders = self.folders_for(reads);
        let joined = folders.iter().map(String::as_str).collect::<Vec<_>>().join("\n");
        [(&reads.system, true), (&reads.project, false)].map(|(list, is_system)| {
            let key = Digest::of_parts([list, &joined]).0;
            let known = self.surveys.lock().get(&key).cloned();
            known.unwrap_or_else(|| {
                let survey = Arc::new(self.survey(list, &folders, is_system));
                self.surveys.lock().entry(key).or_insert(survey).clone()
            })
        })
    }

    fn survey(&self, list: &str, folders: &BTreeSet<String>, is_system: bool) -> Survey {
        let mut survey = Survey::default();
        let mut probes = Vec::new();
        for path in list.lines() {
            let Some(file) = self.file(path, is_system) else {
                survey.untrackable = Some(format!("it names {path}, which cannot be read"));
                continue;
            };
            let contents = &file.1;
            survey.files = survey.files.with(path, contents.digest);
            survey.keywords.extend(&contents.keywords);
            probes.extend(contents.probes.clone());
            if let Some(word) = contents.untrackable {
                survey.untrackable = Some(format!("{path} uses {}", word.trim()));
            }
        }
        if is_system {
            survey.files = Description::default().with("the system's headers", survey.files.key());
        }
        survey.has_probes = !probes.is_empty();
        let starts: Vec<_> = self.system_dirs.iter().chain(folders).filter(|_| is_system).collect();
        let names = list.lines().map(|path| below_any(path, &starts));
        let names = names.flat_map(|path| namesakes::possible_names(path, is_system));
        let names = names.chain(probes.iter().map(String::as_str));
        survey.namesakes = self.listings.existing(names, folders, &self.paths);
        survey
    }

    fn file(&self, path: &str, is_system: bool) -> Option<Examined> {
        if let Some(known) = self.files.lock().get(path) {
            return known.clone();
        }
        let located = self.paths.locate(path);
        let file = Stamp::of(&located).and_then(|stamp| {
            let text = std::fs::read(&located).ok()?;
            Some(Arc::new((stamp, Contents::of(&text, is_system, self.keywords))))
        });
        self.files.lock().entry(path.to_owned()).or_insert(file).clone()
    }
}

impl Reads {
    pub(crate) fn union<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let merge = |list: fn(&Self) -> &String| -> String {
            let paths: BTreeSet<_> = all.clone().flat_map(|reads| list(reads).lines()).collect();
            paths.into_iter().flat_map(|path| [path, "\n"]).collect()
        };
        Self { system: merge(|reads| &reads.system), project: merge(|reads| &reads.project) }
    }
}

/// A system header's name is no longer than its path below the highest folder that is searched.
fn below_any<'a>(path: &'a str, folders: &[&String]) -> &'a str {
    let below = |folder: &&String| {
        let rest = path.strip_prefix(folder.trim_end_matches(std::path::is_separator))?;
        rest.strip_prefix(std::path::is_separator)
    };
    folders.iter().filter_map(below).max_by_key(|rest| rest.len()).unwrap_or(path)
}

/// File times advance in ticks of a few milliseconds. Waiting for the next one sets what the
/// script has just generated apart from what changes from now on.
fn next_tick(marker: &Path) -> i128 {
    let now =
        || std::fs::write(marker, "x").ok().and(Stamp::of(marker)).map_or(0, |stamp| stamp.changed);
    let first = now();
    let later = (0..20).map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        now()
    });
    later.into_iter().find(|&time| time > first).unwrap_or(first)
}
