//! The device code for one architecture: from the cache by its text or by its fingerprint, or fresh.

use super::cicc::{Cicc, retarget};
use super::translated::Translated;
use super::{Halt, fingerprint};
use crate::base::{Description, Result};
use crate::engine::{Action, Lane, Made};

#[derive(Clone)]
pub(super) struct DeviceCode {
    /// Its `code` is PTX, or with LTO cicc's own intermediate code.
    pub(super) made: Translated,
    /// What ptxas adds to line information: the paths and mtimes of the sources.
    pub(super) line_info: Description,
    /// Whether the optimiser has just run, and its result is not yet stored under a fingerprint.
    pub(super) lacks_fingerprint: bool,
}

pub(super) fn generate(cicc: &Cicc, lane: &mut Lane) -> Result<DeviceCode, Halt> {
    let (replay, source, name) = (cicc.replay, cicc.source, cicc.name());
    let action = Action {
        accept: &|stored: Translated| stored.if_right_for(&source.text),
        ..Action::new(&name, cicc.describe(cicc.module_id))
    };
    let mut lacks_fingerprint = false;
    let done = replay.task.run(lane, &action, |lane| {
        if fingerprint::comes_first(cicc) {
            return fingerprint::reuse_or_run(cicc, lane).map(Made::from);
        }
        lacks_fingerprint = true;
        cicc.run(lane).map(Made::from)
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
    Ok(DeviceCode { made, line_info, lacks_fingerprint })
}
