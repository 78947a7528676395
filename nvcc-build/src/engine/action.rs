//! An action is work whose result is looked up first, and made at most once. This is the only
//! place that decides whether a result is current.

use super::cache::Parts;
use super::inputs::{Reads, Scope};
use super::jobs::Lane;
use super::stored::{Stored, from_bytes, from_parts, to_bytes};
use super::task::Task;
use super::trail::{Link, key_of_steps};
use crate::base::{Description, Digest, Result};

/// The lists of inputs that are kept for one action, such as those of several git branches.
const REMEMBERED_LISTS: usize = 8;
const LIST_FORM: &str = "files that were read";

/// Adds a list to an action's entry, which has one in each part.
pub(super) fn put_first(mut lists: Parts, list: Vec<u8>) -> Parts {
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
    /// Another description that a fresh result answers.
    pub(crate) second_key: &'a dyn Fn(&T) -> Option<Description>,
    pub(crate) is_stored: bool,
    /// Whether the result tells of this machine's files, and so stays out of packs.
    pub(crate) is_local: bool,
}

impl<'a, T> Action<'a, T> {
    pub(crate) fn new(name: &'a str, description: Description) -> Self {
        Self {
            name,
            description,
            scope: None,
            accept: &Some,
            second_key: &|_| None,
            is_stored: true,
            is_local: false,
        }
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
        let look = || self.look_up(action).inspect(|_| self.record_hit(action.name));
        if let Some(found) = look() {
            return Ok(found);
        }
        // Without the lock, the work may only be done twice.
        let _lock = self.engine.cache.lock_entry(action.description.key(), &mut || lane.release());
        if let Some(found) = look() {
            return Ok(found);
        }
        let (made, steps) = self.trail.follow(|| make(lane));
        let made = made?;
        let description = self.store(action, &made, steps);
        let reads = made.reads.unwrap_or_default();
        Ok(Done { value: made.value, reads, description, was_cached: false })
    }

    /// For actions that run after a result is stored, and that belong in each pack that holds it.
    pub(crate) fn add_steps_to<T>(&self, result: &Description, work: impl FnOnce() -> T) -> T {
        let (value, mut steps) = self.trail.follow(work);
        if !steps.is_empty() {
            let (cache, key) = (&self.engine.cache, key_of_steps(result.key()));
            steps.extend(cache.load::<Vec<Link>>(key).unwrap_or_default());
            cache.save(key, &steps);
        }
        value
    }

    /// Tries each list of files that the action has read before, here or for a shared cache.
    pub(crate) fn look_up<T: Stored>(&self, action: &Action<T>) -> Option<Done<T>> {
        if self.ignores_cache || self.is_aside && self.engine.remakes_what_is_aside {
            return None;
        }
        if action.scope.is_none() {
            return self.look_up_with(action, Reads::default());
        }
        let key = action.description.key();
        self.engine.entries(key).flatten().find_map(|list| {
            let done = self.look_up_with(action, from_bytes(LIST_FORM, &list)?)?;
            self.has_used(action, &[Link { key, list: Digest::of(list) }]);
            Some(done)
        })
    }

    fn look_up_with<T: Stored>(&self, action: &Action<T>, reads: Reads) -> Option<Done<T>> {
        let description = self.with_files(action, &reads).ok()?;
        let key = description.key();
        let value = self.engine.entries(key).filter_map(from_parts).find_map(action.accept)?;
        self.has_used(action, &[Link::to_result(key)]);
        Some(Done { value, reads, description: Ok(description), was_cached: true })
    }

    fn has_used<T>(&self, action: &Action<T>, links: &[Link]) {
        if !action.is_local {
            self.trail.add(links);
            self.engine.used.lock().extend_from_slice(links);
        }
    }

    /// `steps` are the entries that went into the result.
    fn store<T: Stored>(
        &self,
        action: &Action<T>,
        made: &Made<T>,
        mut steps: Vec<Link>,
    ) -> Result<Description, String> {
        let (cache, inputs) = (&self.engine.cache, self.inputs);
        if !action.is_stored || self.ignores_cache {
            return Err("it reads files that no tool lists".into());
        }
        if !self.engine.tools_are_unchanged() {
            return Err("a tool was replaced during the build".into());
        }
        let mut description = action.description.clone();
        if let Some(scope) = &action.scope {
            let reads = made.reads.as_ref().ok_or("the compiler did not list what it read")?;
            description = self.with_files(action, reads)?;
            if !inputs.are_settled(reads, scope) {
                return Err("a file that it reads changed during the build".into());
            }
            let (key, list) = (action.description.key(), to_bytes(LIST_FORM, reads));
            self.has_used(action, &[Link { key, list: Digest::of(&list) }]);
            cache.put(key, &put_first(cache.get(key).unwrap_or_default(), list));
        }
        let key = description.key();
        cache.save(key, &made.value);
        if let Some(second) = (action.second_key)(&made.value) {
            cache.save(second.key(), &made.value);
            steps.push(Link::to_result(second.key()));
        }
        if !steps.is_empty() {
            cache.save(key_of_steps(key), &steps);
        }
        self.has_used(action, &[Link::to_result(key)]);
        Ok(description)
    }

    fn with_files<T>(&self, action: &Action<T>, reads: &Reads) -> Result<Description, String> {
        let description = action.description.clone();
        match &action.scope {
            Some(scope) => Ok(description.and(&self.inputs.state(reads, scope)?)),
            None => Ok(description),
        }
    }
}
