//! An action is work whose result is looked up first, and made at most once. This is the only
//! place that decides whether a result is current.

use super::cache::Parts;
use super::inputs::{Reads, Scope};
use super::schedule::Lane;
use super::stored::{Stored, from_bytes, from_parts, to_bytes};
use super::task::Task;
use super::used::{UsedEntry, key_of_steps};
use crate::base::{Description, Digest, Result};

/// The lists of inputs that are kept for one action, such as those of several git branches.
const REMEMBERED_LISTS: usize = 8;
const LIST_FORM: &str = "files that were read";

/// Adds a list to an action's entry, which has one in each part.
pub(crate) fn put_first(mut lists: Parts, list: Vec<u8>) -> Parts {
    lists.retain(|earlier| *earlier != list);
    lists.insert(0, list);
    lists.truncate(REMEMBERED_LISTS);
    lists
}

pub(crate) struct Action<'a, T> {
    /// For the build's report.
    pub(crate) name: &'a str,
    /// All that the result depends on, but for the files that it turns out to read.
    pub(crate) description: Description,
    /// For an action that learns its input files only by running, as a compiler does its headers.
    pub(crate) scope: Option<Scope<'a>>,
    /// Adapts a stored result to today, or rejects it.
    pub(crate) accept: &'a dyn Fn(T) -> Option<T>,
    pub(crate) is_stored: bool,
    /// Whether the result tells of this machine's files, and so stays out of packs.
    pub(crate) is_local: bool,
}

impl<'a, T> Action<'a, T> {
    pub(crate) fn new(name: &'a str, description: Description) -> Self {
        Self { name, description, scope: None, accept: &Some, is_stored: true, is_local: false }
    }

    /// Without the type of its result, so that most of the code below is compiled only once.
    fn untyped(&self) -> Action<'a, ()> {
        let Self { name, scope, is_stored, is_local, .. } = *self;
        Action { scope, is_stored, is_local, ..Action::new(name, self.description.clone()) }
    }
}

/// A fresh result.
pub(crate) struct Made<T> {
    pub(crate) value: T,
    /// For an action with a scope. `None` if the tool did not say what it read.
    pub(crate) reads: Option<Reads>,
}

impl<T> From<T> for Made<T> {
    fn from(value: T) -> Self {
        Self { value, reads: None }
    }
}

pub(crate) struct Done<T> {
    pub(crate) value: T,
    pub(crate) reads: Reads,
    /// What the result is stored under, files included. `Err` says why it could not be stored.
    pub(crate) description: Result<Description, String>,
    /// If so, the files that the action writes on its way are not there.
    pub(crate) was_cached: bool,
}

impl Task<'_> {
    /// Of several builds that want one result at once, one calls `make` and the others wait.
    pub(crate) fn run<T: Stored, E>(
        &self,
        lane: &mut Lane,
        action: &Action<T>,
        make: impl FnOnce(&mut Lane) -> Result<Made<T>, E>,
    ) -> Result<Done<T>, E> {
        let mut found = self.look_up(action);
        let mut _lock = None;
        if found.is_none() {
            // If the other build is suspended there is no lock, and the work is done twice.
            _lock = self.engine.cache.lock_entry(action.description.key(), &mut || lane.release());
            found = self.look_up(action);
        }
        if let Some(found) = found {
            self.record_hit(action.name);
            return Ok(found);
        }
        let begun = self.used.begin_action();
        let made = make(lane);
        let steps = self.used.end_action(begun);
        let Made { value, reads } = made?;
        let description = self.store(&action.untyped(), &value, reads.as_ref(), steps);
        Ok(Done { value, reads: reads.unwrap_or_default(), description, was_cached: false })
    }

    pub(crate) fn look_up<T: Stored>(&self, action: &Action<T>) -> Option<Done<T>> {
        let mut value = None;
        let (reads, description) = self.find(&action.untyped(), &mut |parts| {
            value = from_parts(parts).and_then(action.accept);
            value.is_some()
        })?;
        Some(Done { value: value?, reads, description: Ok(description), was_cached: true })
    }

    /// Stores what was learnt in making `result`, and has each pack that holds that hold this too.
    pub(crate) fn store_beside(
        &self,
        result: &Description,
        entry: Description,
        value: &dyn Stored,
    ) {
        if let Ok(entry) = self.store(&Action::new("", entry), value, None, Vec::new()) {
            let (cache, key) = (&self.engine.cache, key_of_steps(result.key()));
            let mut steps: Vec<UsedEntry> = cache.load(key).unwrap_or_default();
            steps.push(UsedEntry::result(entry.key()));
            cache.save(key, &steps);
        }
    }

    /// Tries each list of files that the action has read before, here or for a shared cache.
    fn find(
        &self,
        action: &Action<()>,
        accept: &mut dyn FnMut(Parts) -> bool,
    ) -> Option<(Reads, Description)> {
        // Verifying compares compiles alone, so it takes no other result from a cache.
        if self.ignores_cache || self.is_standalone && self.engine.is_verifying {
            return None;
        }
        let mut try_with = |reads: Reads| {
            let description = self.with_files(action, &reads).ok()?;
            if !self.engine.find_entry(description.key(), accept) {
                return None;
            }
            self.has_used(action, UsedEntry::result(description.key()));
            Some((reads, description))
        };
        if action.scope.is_none() {
            return try_with(Reads::default());
        }
        let (key, mut found) = (action.description.key(), None);
        self.engine.find_entry(key, &mut |lists| {
            for list in &lists {
                found = from_bytes(LIST_FORM, list).and_then(&mut try_with);
                if found.is_some() {
                    self.has_used(action, UsedEntry { key, list: Digest::of(list) });
                    return true;
                }
            }
            false
        });
        found
    }

    fn has_used(&self, action: &Action<()>, entry: UsedEntry) {
        if !action.is_local {
            self.used.add(entry);
            self.engine.used.lock().push(entry);
        }
    }

    /// `steps` are the entries that went into the result.
    fn store(
        &self,
        action: &Action<()>,
        value: &dyn Stored,
        reads: Option<&Reads>,
        steps: Vec<UsedEntry>,
    ) -> Result<Description, String> {
        let cache = &self.engine.cache;
        if !action.is_stored || self.ignores_cache {
            return Err("it reads files that no tool lists".into());
        }
        if !self.engine.tools_are_unchanged() {
            return Err("a tool was replaced during the build".into());
        }
        let mut description = action.description.clone();
        if let Some(scope) = &action.scope {
            let reads = reads.ok_or("the compiler did not list what it read")?;
            description = self.with_files(action, reads)?;
            if !self.inputs.are_settled(reads, scope) {
                return Err("a file that it reads changed during the build".into());
            }
            let (key, list) = (action.description.key(), to_bytes(LIST_FORM, reads));
            self.has_used(action, UsedEntry { key, list: Digest::of(&list) });
            cache.put(key, &put_first(cache.get(key).unwrap_or_default(), list));
        }
        let key = description.key();
        cache.save(key, value);
        if !steps.is_empty() {
            cache.save(key_of_steps(key), &steps);
        }
        self.has_used(action, UsedEntry::result(key));
        Ok(description)
    }

    fn with_files(&self, action: &Action<()>, reads: &Reads) -> Result<Description, String> {
        let description = action.description.clone();
        match &action.scope {
            Some(scope) => Ok(description.and(&self.inputs.state(reads, scope)?)),
            None => Ok(description),
        }
    }
}
