//! How each unit's compile went, for the build's report.

use crate::base::{Paths, Result, fs};
use crate::engine::inputs::CANDIDATES;
use crate::engine::{Done, StepRecord};
use crate::plan::Unit;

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

/// Compares the description that made the key with that of the last build in this folder.
pub(super) fn why<T>(paths: &Paths, unit: &Unit, done: &Done<T>) -> Result<Vec<String>> {
    let now = match &done.description {
        Ok(description) => description,
        Err(reason) => return Ok(vec![format!("it cannot be cached: {reason}")]),
    };
    let folder = paths.work.join("last");
    let path = folder.join(&unit.name);
    let last = std::fs::read_to_string(&path).ok().filter(|_| !done.was_cached);
    let mut changed = last.map(|last| now.changed_since(&last));
    // A header that was read is a candidate too, so that label says something only by itself.
    if let Some(labels) = changed.as_mut().filter(|labels| labels.len() > 1) {
        labels.retain(|label| label != CANDIDATES);
    }
    fs::create_dir(&folder)?;
    fs::write_if_changed(&path, now.to_text())?;
    Ok(match changed {
        _ if done.was_cached => Vec::new(),
        None => vec!["it is new to this output folder, and is not in the cache".to_owned()],
        Some(labels) if labels.is_empty() => {
            vec!["its result is no longer in the cache".to_owned()]
        }
        Some(labels) => labels.iter().map(|label| format!("{label} changed")).collect(),
    })
}
