//! The files that a compile read, and whether a compile would read the same today.
//!
//! The answer rests on contents. A compiler does not list all that it looked at: it skips copies of
//! a header, resolves symlinks and prefers precompiled ones. So the candidates count too, which are
//! all files that the searched folders hold under a name that may have been included.

mod candidates;
mod contents;
mod embedded;
mod reads;
mod scan;
mod settled;
mod summary;

pub(crate) use candidates::Folders;
pub(crate) use contents::EMBEDDING_WORDS;
pub(crate) use reads::{PathsHeld, Reads};
pub(crate) use summary::Summary;

use crate::base::collections::{Gather, Mapped, PushAll, SortedSet, sort};
use crate::base::{Cargo, Description, Digest, Guarded, Paths, fs};
use scan::{Examined, Scan, Scanner};
use settled::Start;
use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, PathBuf};
use std::sync::Arc;

/// The label of the candidates in a description.
pub(crate) const CANDIDATES: &str = "which headers exist";

/// The labels of what ties a result to the folders of one machine.
pub(crate) const LINE_INFORMATION: &str = "the paths and mtimes in the line information";
pub(crate) const FOLDERS_IN_CODE: &str = "the folders that its code names";

/// How the compilers of a build find files.
#[derive(Clone, Default)]
pub(crate) struct Search {
    /// The folders of the tools' own headers.
    pub(crate) system_dirs: Vec<String>,
    /// Other ways in which the path of such a header may start.
    pub(crate) system_aliases: Vec<String>,
    pub(crate) user_dirs: Vec<String>,
    /// Headers that the command line includes. They are looked for in the working folder first.
    pub(crate) forced: Vec<String>,
    /// Whether `#include "x"` looks beside each file that is open, and not only beside the last.
    pub(crate) looks_beside_all: bool,
    /// The flags of all commands, which can use the same macros as a file.
    pub(crate) flags: Vec<String>,
    /// The words that may be asked about, in `Scope` and in `mentions`.
    pub(crate) keywords: &'static [&'static str],
    /// Whether results hold the paths and mtimes of their inputs.
    pub(crate) places_are_output: bool,
    /// Whether they hold the paths, and the keywords with which they may.
    pub(crate) paths_are_output: bool,
    pub(crate) path_keywords: &'static [&'static str],
}

/// What the state of the inputs depends on besides the files.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    /// The command's defines, which can use the same macros as a file.
    pub(crate) defines: &'a [String],
    /// A keyword, and a value that counts only if something mentions that keyword.
    pub(crate) if_mentioned: Option<(&'static str, &'a str)>,
}

pub(crate) struct Inputs {
    paths: Paths,
    search: Search,
    /// Each ends in a separator.
    system_prefixes: Vec<String>,
    /// Where the symlinks on the way to the user's folders lead.
    links: Digest,
    scanner: Scanner,
    start: Start,
    /// What each compile that cargo was told of read, and its defines.
    watched: Guarded<Vec<(Reads, Vec<String>)>>,
}

impl Inputs {
    pub(crate) fn new(paths: &Paths, search: Search) -> Self {
        Self::with(paths, search, Examined::default())
    }

    /// For a command that starts now, in a build that writes headers as it goes. It looks at all
    /// folders anew, but a file that has kept its stamp is not read again.
    #[cfg(feature = "cmake")]
    pub(crate) fn afresh(&self, paths: &Paths, search: Search) -> Self {
        Self::with(paths, search, self.scanner.examined.clone())
    }

    fn with(paths: &Paths, mut search: Search, examined: Examined) -> Self {
        let spelled = [&search.system_dirs[..], &search.system_aliases].concat();
        for list in [&mut search.user_dirs, &mut search.system_dirs, &mut search.system_aliases] {
            list.iter_mut().for_each(|folder| *folder = paths.portable(folder));
        }
        let start = Start::now(paths, &[&search.user_dirs[..], &search.system_dirs].concat());
        let (mut seen, mut targets) = (HashSet::new(), Vec::new());
        for folder in search.user_dirs.iter().map(|folder| paths.locate(folder)) {
            if !paths.is_generated(&folder) {
                for (step, _) in fs::way_to(&folder, &mut seen) {
                    targets.push_all(step.read_link().map(|target| format!("{target:?}")));
                }
            }
        }
        let mut system = [&search.system_dirs[..], &search.system_aliases, &spelled].concat();
        sort(&mut system);
        system.dedup();
        system.iter_mut().for_each(|folder| folder.push(MAIN_SEPARATOR));
        Self {
            links: Digest::of_parts(&targets),
            system_prefixes: system,
            scanner: Scanner::new(paths, &search, examined, start.time),
            paths: paths.clone(),
            search,
            start,
            watched: Guarded::default(),
        }
    }

    /// Whether a header belongs to the tools. Its path may be portable.
    pub(crate) fn is_system(&self, path: &str) -> bool {
        self.system_prefixes.iter().any(|folder| path.starts_with(folder))
    }

    pub(crate) fn reads<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> Reads {
        let mut portable = Vec::new();
        for path in paths {
            portable.push(self.paths.portable(path));
        }
        let (mut system, mut project) = (Vec::new(), Vec::new());
        for path in &portable {
            if self.is_system(path) { system.push(&**path) } else { project.push(&**path) }
        }
        Reads::new(system, project)
    }

    /// All that a result depends on through these files. `Err` says why it cannot be told.
    pub(super) fn state(&self, reads: &Reads, scope: &Scope) -> Result<Description, String> {
        let words = [&contents::CLOCK_WORDS[..], &EMBEDDING_WORDS, &["__has_include"]].concat();
        if let Some(word) = words.iter().find(|word| self.command_mentions(scope.defines, word)) {
            return Err(format!("a flag or define uses {word}"));
        }
        let scans = self.scans(reads, scope.defines);
        let mut state = Description::default();
        let mut candidates = vec![self.links, self.scanner.copies(&scans)];
        for scan in &scans {
            if let Some(reason) = &scan.untrackable {
                return Err(reason.clone());
            }
            state = state.and(&scan.files);
            candidates.push(scan.candidates_digest);
        }
        state = state.with_list(CANDIDATES, &candidates);
        if let Some((keyword, value)) = scope.if_mentioned {
            if self.mentions(reads, scope.defines, keyword, |_| true) {
                state = state.with(keyword, value);
            }
        }
        if self.search.places_are_output {
            state = state.with(LINE_INFORMATION, self.whereabouts(reads));
        }
        Ok(state.and(&self.folders_held(reads, scope.defines)))
    }

    /// For a compile that another tool ran: the state of its inputs, and when the last of them, or
    /// of the candidates, was changed. `None` if that cannot be told.
    #[cfg(feature = "cmake")]
    pub(crate) fn digest_and_last_change(
        &self,
        reads: &Reads,
        defines: &[String],
    ) -> Option<(Digest, i128)> {
        let state = self.state(reads, &Scope { defines, if_mentioned: None }).ok()?;
        let scans = self.scans(reads, defines);
        Some((state.key(), scan::files_of(&scans).iter().map(|file| file.stamp.changed).max()?))
    }

    /// The places whose real paths may be in a result that was made from these files.
    pub(crate) fn folders_held(&self, reads: &Reads, defines: &[String]) -> Description {
        let is_mentioned = |word: &&str| self.mentions(reads, defines, word, |_| true);
        let holds_paths = match reads.paths_held {
            PathsHeld::None => false,
            PathsHeld::IfMentioned => self.search.path_keywords.iter().any(is_mentioned),
            PathsHeld::OfFiles | PathsHeld::Any => true,
        };
        let mut folders = Vec::new();
        for place in self.paths.places.all() {
            let is_read = || {
                let (mark, mut lists) = (place.mark_and_slash(), reads.project.iter());
                reads.system.contains(&mark) || lists.any(|list| list.contains(&mark))
            };
            if reads.paths_held == PathsHeld::Any
                || (holds_paths || self.search.paths_are_output) && is_read()
            {
                folders.push_all([&place.mark, &place.folder]);
            }
        }
        if folders.is_empty() {
            return Description::default();
        }
        Description::default().with_list(FOLDERS_IN_CODE, folders)
    }

    /// Whether `state` describes what a compiler saw: nothing in it has changed during this build.
    pub(super) fn are_settled(&self, reads: &Reads, scope: &Scope) -> bool {
        let folders = [&self.search.user_dirs[..], &self.search.system_dirs].concat();
        self.start.saw(&self.scans(reads, scope.defines), &folders)
    }

    /// What line information holds about these files.
    pub(crate) fn whereabouts(&self, reads: &Reads) -> Digest {
        let describe = |path: &&str| {
            let path = self.paths.locate(path);
            let metadata = path.metadata().ok();
            format!("{path:?} {:?}", metadata.map(|file| (file.modified().ok(), file.len())))
        };
        Digest::of_parts([reads.project_files(), reads.system_files()].concat().mapped(describe))
    }

    /// Whether the flags, these defines or a file that `counts` have one of the keywords.
    pub(crate) fn mentions(
        &self,
        reads: &Reads,
        defines: &[String],
        keyword: &str,
        counts: impl Fn(&str) -> bool,
    ) -> bool {
        let scans = self.scans(reads, defines);
        let has_it = |(word, path): &(&str, String)| *word == keyword && counts(path);
        scans.iter().any(|scan| scan.keywords.iter().any(has_it))
            || self.command_mentions(defines, keyword)
    }

    fn command_mentions(&self, defines: &[String], word: &str) -> bool {
        self.search.flags.iter().chain(defines).any(|flag| flag.contains(word))
    }

    /// Has cargo rerun the script when the state of any of these compiles may have changed.
    pub(crate) fn watch<'a>(
        &self,
        cargo: &Cargo,
        compiles: impl Iterator<Item = (&'a Reads, &'a [String])>,
    ) {
        self.watch_all(cargo, &compiles.into_vec());
    }

    fn watch_all(&self, cargo: &Cargo, compiles: &[(&Reads, &[String])]) {
        let (mut scans, mut seen, mut embedding) = (Vec::new(), HashSet::new(), Vec::new());
        for &(reads, defines) in compiles {
            self.watched.lock().push((reads.clone(), defines.to_vec()));
            let mut own = self.scans(reads, defines);
            if own.iter().any(|scan| scan.embeds_files)
                || EMBEDDING_WORDS.iter().any(|word| self.command_mentions(defines, word))
            {
                embedding.push((reads, defines));
            }
            own.retain(|scan| seen.insert(Arc::as_ptr(scan).addr()));
            scans.append(&mut own);
        }
        if !embedding.is_empty() {
            self.watch_embedded(cargo, &embedding);
        }

        let locate = |path: &str| self.paths.locate(path);
        let mut watched = SortedSet::new();
        for file in scan::files_of(&scans) {
            if watched.insert(file.path.as_str()) {
                cargo.watch(&locate(&file.path));
            }
        }
        let (mut names, mut folders) = (SortedSet::new(), self.search.user_dirs.clone());
        for scan in &scans {
            names.extend(scan.names.iter().map(String::as_str));
            folders.push_all(scan.open_folders.iter().cloned());
            scan.absent.iter().for_each(|path| cargo.watch_for(&locate(path)));
            // The system's folders are too large to watch whole.
            for name in &scan.probes {
                for folder in &self.search.system_dirs {
                    cargo.watch_for(&locate(folder).join(name));
                }
            }
        }
        cargo.watch_search(self.locate_each_once(folders).iter().map(PathBuf::as_path), &names);
    }

    fn watch_embedded(&self, cargo: &Cargo, compiles: &[(&Reads, &[String])]) {
        let (mut files, mut words) = (Vec::new(), self.search.flags.clone());
        let mut folders = [&self.search.user_dirs[..], &[".".into()]].concat();
        for (reads, defines) in compiles {
            words.extend_from_slice(defines);
            for file in reads.project_files() {
                files.push(file.to_owned());
                folders.push(scan::folder_of(file).to_owned());
            }
        }
        // A path in a flag, as in `-Wa,-I/data`, then starts as one in a string does.
        let mut text = format!("\"{}", words.join("\""))
            .replace("-I", "\"")
            .replace([',', '='], "\"")
            .into_bytes();
        for file in self.locate_each_once(files) {
            text.push(b'\n');
            text.append(&mut std::fs::read(file).unwrap_or_default());
        }
        embedded::watch(cargo, &self.paths, text, &self.locate_each_once(folders));
    }

    fn locate_each_once(&self, mut paths: Vec<String>) -> Vec<PathBuf> {
        sort(&mut paths);
        paths.dedup();
        paths.mapped(|path| self.paths.locate(path))
    }

    fn scans(&self, reads: &Reads, defines: &[String]) -> Vec<Arc<Scan>> {
        let mut forced = Vec::new();
        for word in self.search.flags.iter().chain(defines) {
            forced.push_all(contents::header_names(word));
        }
        forced.push_all(self.search.forced.iter().map(String::as_str));
        self.scanner.scans(reads, &forced)
    }
}
