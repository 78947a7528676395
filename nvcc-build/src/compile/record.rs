//! How each unit's compile went, for the build's report.

use crate::base::collections::PushAll;
use crate::base::{Description, Result};
use crate::engine::inputs::{CANDIDATES, FOLDERS_IN_CODE, LINE_INFORMATION};
use crate::engine::{Done, StepRecord};
use crate::plan::{Context, OWN_FOLDERS, Unit};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Cached,
    Compiled,
    /// It failed, or was cut short when another file did.
    Unfinished,
}

#[derive(Clone, Debug)]
pub(crate) enum Method {
    Steps,
    /// With the reason why its steps were not replayed.
    Nvcc(String),
    /// Another build tool's command that goes to nvcc unchanged, with the reason.
    #[cfg_attr(not(any(feature = "cli", feature = "cmake")), expect(dead_code))]
    HandedOn(String),
    Host,
}

#[derive(Clone, Debug)]
pub(crate) struct UnitRecord {
    pub(crate) unit: Unit,
    /// `None` if nothing was compiled.
    pub(crate) method: Option<Method>,
    pub(crate) steps: Vec<StepRecord>,
    pub(crate) outcome: Outcome,
    pub(crate) why: Vec<String>,
}

/// A pack of another project's state can differ in every header.
const LABELS_SHOWN: usize = 5;

/// The labels that keep a result from serving other machines, each with its cause.
const LOCAL: [(&str, &str); 3] = [
    (LINE_INFORMATION, "line information holds absolute paths and mtimes"),
    (OWN_FOLDERS, "a sanitizer, a flag or the compiler keeps absolute paths in the code"),
    (FOLDERS_IN_CODE, "its code may hold absolute paths, as with LTO or __builtin_FILE"),
];

/// Compares the description that made the key with that of the last build in this folder, and with
/// those of a pack and of the shared caches.
pub(super) fn why<T>(context: Context, unit: &Unit, done: &Done<T>) -> Result<Vec<String>> {
    let engine = context.engine;
    engine.complaints().for_each(|complaint| context.cargo.warn(complaint));
    let now = match &done.description {
        Ok(description) => description,
        Err(reason) => return Ok(vec![format!("it cannot be cached: {reason}")]),
    };
    let mut why = Vec::new();
    if !done.was_cached {
        match engine.last_note(&unit.name).map(|last| changes(now, &last)) {
            None => why.push("it is new to this output folder, and is not in the cache".to_owned()),
            Some(labels) if labels.is_empty() => {
                why.push("its result is no longer in the cache".to_owned())
            }
            Some(labels) => why.push_all(labels.iter().map(|label| format!("{label} changed"))),
        }
        for (place, note) in engine.notes_of_others(&unit.name) {
            why.push(difference(&place, changes(now, &note)));
        }
        let labels = now.to_text();
        if let Some((_, cause)) = LOCAL.iter().find(|(label, _)| labels.contains(label)) {
            why.push(format!("it is cached for these folders only: {cause}"));
        }
    }
    engine.leave_note(&unit.name, now, !done.was_cached)?;
    Ok(why)
}

fn changes(now: &Description, note: &str) -> Vec<String> {
    let mut labels = now.changed_since(note);
    // A header that was read is a candidate too, so that label says something only by itself.
    if labels.len() > 1 {
        labels.retain(|label| label != CANDIDATES);
    }
    labels
}

fn difference(place: &str, mut labels: Vec<String>) -> String {
    if labels.is_empty() {
        return format!("its result from {place} is missing or damaged");
    }
    if labels.len() > LABELS_SHOWN {
        let more = labels.split_off(LABELS_SHOWN).len();
        labels.push(format!("and {more} more"));
    }
    format!("{place} differs in {}", labels.join(", "))
}
