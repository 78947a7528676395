//! Runs each action at most once, within the build's job slots and memory.
//!
//! What it has to know of particular tools comes in as data, in `Setup`.

mod action;
pub(crate) mod cache;
mod history;
pub(crate) mod inputs;
pub(crate) mod notes;
mod progress;
mod schedule;
pub(crate) mod stored;
mod task;
#[cfg(all(test, unix))]
mod tests;
pub(crate) mod used;

#[cfg(feature = "cli")]
pub(crate) use action::put_first;
pub(crate) use action::{Action, Done, Made};
pub(crate) use history::StepRecord;
pub(crate) use inputs::Reads;
pub(crate) use schedule::{Jobs, Lane, MEMORY_FOLDER_VARIABLE};
pub(crate) use stored::{Reader, Stored, stored_fields, stored_variants};
pub(crate) use task::{Step, Task};

use crate::base::collections::PushAll;
use crate::base::size::GIB;
use crate::base::{
    Cargo, Description, Digest, Error, ErrorKind, Guarded, Lock, Paths, Result, Stamp, Supervisor,
    fs, home, os,
};
use cache::{Cache, Parts, SharedCache};
use inputs::{Inputs, Search};
use progress::Progress;
use std::path::{Path, PathBuf};
use std::time::{Instant, UNIX_EPOCH};

/// Asks for each result to be checked against a compile that uses no cache.
pub(crate) const VERIFY: &str = "NVCC_BUILD_VERIFY";

pub(crate) struct Setup {
    pub(crate) package: String,
    pub(crate) library: String,
    pub(crate) paths: Paths,
    pub(crate) search: Search,
    /// Whether this process stands for one compiler of a build tool that runs many.
    pub(crate) is_launcher: bool,
    /// Whether a tool's output says that it ran out of memory.
    pub(crate) reports_no_memory: fn(&str) -> bool,
    /// Makes the error for a tool that failed, from a headline, its output and some notes.
    pub(crate) failure: fn(ErrorKind, String, &str, &[String]) -> Error,
}

pub(crate) struct Engine {
    pub(crate) inputs: Inputs,
    pub(crate) jobs: Jobs,
    pub(crate) progress: Progress,
    pub(crate) memory_budget: u64,
    pub(crate) started: Instant,
    /// The steps that belong to no one source, such as linking.
    pub(crate) other_steps: Guarded<Vec<StepRecord>>,
    setup: Setup,
    cache: Cache,
    shared: Vec<SharedCache>,
    /// The entries that a pack of this build would hold.
    used: Guarded<Vec<used::UsedEntry>>,
    is_verifying: bool,
    supervisor: Supervisor,
    /// Each file that `digest_of_tool` has read, as it was then.
    tools: Guarded<Vec<(PathBuf, Option<Stamp>)>>,
    /// Outside cargo nothing else keeps two builds out of one folder.
    _work_lock: Option<Lock>,
}

impl Engine {
    pub(crate) fn open(cargo: &Cargo, mut setup: Setup) -> Result<Self> {
        let started = Instant::now();
        let paths = &setup.paths;
        let work_lock = lock_work_folder(&paths.work)?;
        let create_scratch = || {
            os::create_private_dir(&paths.scratch)
                .map_err(|cause| Error::io("create", &paths.scratch, cause))
        };
        // In a shared temporary folder, someone else's folder of this name must not be emptied.
        if !paths.scratch.starts_with(&paths.work) {
            create_scratch()?;
        }
        fs::remove(&paths.scratch)?;
        create_scratch()?;

        let jobs = Jobs::new(cargo, setup.is_launcher)?;
        let is_on = cargo.switch("NVCC_BUILD_CACHE")? != Some(false);
        Ok(Self {
            cache: open_cache(cargo, paths, is_on)?,
            shared: if is_on { cache::shared::named(cargo)? } else { Vec::new() },
            used: Guarded::default(),
            is_verifying: cargo.switch(VERIFY)? == Some(true),
            inputs: Inputs::new(paths, std::mem::take(&mut setup.search)),
            memory_budget: jobs.memory_budget(),
            jobs,
            supervisor: Supervisor::new(cargo.in_build_script()),
            progress: Progress::open(cargo, &setup.library),
            other_steps: Guarded::default(),
            tools: Guarded::default(),
            _work_lock: work_lock,
            setup,
            started,
        })
    }

    /// Compilers are hundreds of megabytes, so a digest is kept for as long as the file's stamp
    /// lasts. If the file changes later in this build, no more results are stored.
    pub(crate) fn digest_of_tool(&self, path: &Path) -> Option<Digest> {
        let stamp = Stamp::of(path);
        let tool = (path.to_owned(), stamp);
        if !self.tools.lock().contains(&tool) {
            self.tools.lock().push(tool);
        }
        let key = Digest::of_parts(["digest of a tool", &format!("{path:?} {:?}", stamp?)]);
        if let Some(known) = self.cache.load(key) {
            return Some(known);
        }
        let now = UNIX_EPOCH.elapsed().ok()?;
        let digest = Digest::of_file(path).ok()?;
        // A file written within the same tick of the clock could change and keep its stamp.
        if now.as_nanos() as i128 - stamp?.changed > 2_000_000_000 {
            self.cache.save(key, &digest);
        }
        Some(digest)
    }

    /// Shows `is_wanted` what the build's own cache and then each shared one holds under a key,
    /// until it says yes.
    fn find_entry(&self, key: Digest, is_wanted: &mut dyn FnMut(Parts) -> bool) -> bool {
        self.cache.get(key).is_some_and(&mut *is_wanted)
            || self.shared.iter().any(|shared| shared.get(key).is_some_and(&mut *is_wanted))
    }

    /// A sentence for each shared cache that was too slow, and for a budget that was not shared.
    pub(crate) fn complaints(&self) -> impl Iterator<Item = String> {
        self.shared.iter().filter_map(SharedCache::complaint).chain(self.jobs.complaint())
    }

    fn tools_are_unchanged(&self) -> bool {
        self.tools.lock().iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }

    /// A hint is a guess that may save time. It may be wrong, so its user has to check it.
    pub(crate) fn hint<T: Stored>(&self, description: &Description) -> Option<T> {
        self.cache.load(description.key())
    }

    pub(crate) fn leave_hint(&self, description: &Description, hint: &dyn Stored) {
        self.cache.save(description.key(), hint);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.cache.enforce_cap();
        let Setup { package, library, paths, .. } = &self.setup;
        let mut folders = vec![self.cache.folder.display().to_string()];
        folders.push_all(self.shared.iter().map(|shared| shared.folder.display().to_string()));
        let (package, library, entries) = (package.clone(), library.clone(), self.used.take());
        let used = used::UsedByBuild { package, library, folders, entries };
        let bytes = stored::to_bytes(used::FORM, &used);
        let _ = fs::write_if_changed(&paths.work.join(used::FILE), bytes);
        // Under the output folder the response files stay, so that a reported command can be run.
        if !paths.scratch.starts_with(&paths.work) {
            let _ = fs::remove(&paths.scratch);
        }
    }
}

/// `None` on a file system that has no locks.
fn lock_work_folder(work: &Path) -> Result<Option<Lock>> {
    match Lock::acquire(&work.join("lock")) {
        Err(cause) if cause.kind() == std::io::ErrorKind::TimedOut => {
            Err(Error::io("build in", work, cause)
                .help("resume the other build that uses this folder, as with `fg`, or end it"))
        }
        outcome => Ok(outcome.ok()),
    }
}

/// Without the user's cache a small one in the output folder still spares unchanged files.
fn open_cache(cargo: &Cargo, paths: &Paths, is_on: bool) -> Result<Cache> {
    let cap = cache::size_cap(cargo)?;
    if is_on {
        if let Some(home) = home::find(cargo)? {
            match Cache::open(&home, cap) {
                Ok(cache) => return Ok(cache),
                Err(cause) => cargo.warn(format!(
                    "the cache in {} is not used: {cause}; NVCC_BUILD_CACHE_DIR moves it",
                    home.display()
                )),
            }
        }
    }
    let private = paths.work.join("cache");
    let mut opened = Cache::open(&private, GIB);
    // A cache's own folder is tagged only if we made it, so then it is ours to replace.
    if opened.is_err() && home::is_tagged(&private) {
        fs::remove(&private)?;
        opened = Cache::open(&private, GIB);
    }
    opened.map_err(|cause| Error::io("create", &private, cause))
}
