//! The device code for one architecture: from the cache by its text or by its fingerprint, or fresh.

use super::cicc::{Cicc, retarget};
use super::fingerprint::Fresh;
use super::parts::Splitting;
use super::translated::Translated;
use super::{Halt, fingerprint};
use crate::base::{Description, Guarded, Result};
use crate::engine::{Action, Lane, Made};
use crate::plan::Mode;

#[derive(Clone)]
pub(super) struct DeviceCode {
    /// Its `code` is PTX, or with LTO cicc's own intermediate code.
    pub(super) made: Translated,
    /// What ptxas adds to line information: the paths and mtimes of the sources.
    pub(super) line_info: Description,
    fresh: Fresh,
}

pub(super) fn generate(cicc: &Cicc, lane: &mut Lane) -> Result<DeviceCode, Halt> {
    let (replay, source, name) = (cicc.replay, cicc.source, cicc.name());
    let action = Action {
        accept: &|stored: Translated| stored.if_right_for(&source.text),
        ..Action::new(&name, cicc.describe(cicc.module_id))
    };
    let fresh = Guarded::default();
    let done = replay.task.run(lane, &action, |lane| {
        let is_split = replay.unit.mode(replay.context.config) == Mode::Split;
        match if is_split { Splitting::of(cicc, lane, &fresh)? } else { None } {
            Some(splitting) => splitting.optimise(lane).map(Made::from),
            None => fingerprint::reuse_or_run(cicc, lane, &fresh).map(Made::from),
        }
    })?;
    let mut made = done.value;
    if cicc.module_id.is_none() && !done.was_cached {
        // Another architecture makes the id once a higher one is added.
        replay.task.store_beside(&action.description, cicc.describe(Some(&made.module_id)), &made);
    }
    if cicc.archs().len() > 1 {
        retarget(&mut made.code, &cicc.pass.arch)
            .ok_or_else(|| Halt::Unusable("the PTX names no target".into()))?;
    }
    let mut line_info = Description::default();
    if replay.context.config.code.has_line_info {
        line_info = replay.text_key(&source.text, &source.reads, true);
    }
    Ok(DeviceCode { made, line_info, fresh: fresh.take() })
}

/// Takes the fingerprints that the code lacks. Nothing waits for them, so this runs beside ptxas.
pub(super) fn keep_for_later(cicc: &Cicc, lane: &mut Lane, code: &DeviceCode) {
    // If no thread can be started, a later build merely optimises more.
    let _: Result<_> = lane.fork(&code.fresh, |lane, (part, made)| {
        let cicc = Cicc { part: part.as_ref(), module_id: Some(&made.module_id), ..*cicc };
        fingerprint::keep_for_later(&cicc, lane, made);
        Ok(())
    });
}
