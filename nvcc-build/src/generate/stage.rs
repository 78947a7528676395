//! Derives facts from each source after it has compiled, within the slots and through the cache.

use crate::base::cargo::Cargo;
use crate::base::digest::Description;
use crate::base::error::Result;
use crate::base::sync::Guarded;
use crate::engine::inputs::{Reads, Scope};
use crate::engine::jobs::Lane;
use crate::engine::{Made, Session, StepRecord, Task};
use crate::plan::Unit;

/// Raise this when the same source would give other rows.
const REVISION: &str = "1";

/// One fact, in a form that the cache can hold. No field has a NUL.
pub(crate) type Row = Vec<String>;

/// What was run, for the build's report.
pub(crate) type Steps = Guarded<Vec<StepRecord>>;

pub(crate) struct Stage<'a> {
    #[cfg_attr(not(feature = "bindgen"), expect(dead_code))]
    pub(crate) cargo: &'a Cargo,
    pub(crate) session: &'a Session<'a>,
    pub(crate) steps: &'a Steps,
}

impl Stage<'_> {
    /// Works on all items at once, and returns the results in their order.
    pub(crate) fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&mut Lane, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let slots: Vec<_> = items.iter().map(|item| (item, Guarded::new(None))).collect();
        self.session.jobs.for_each(&slots, |lane, (item, slot)| {
            *slot.lock() = Some(work(lane, item)?);
            Ok(())
        })?;
        Ok(slots.iter().filter_map(|(_, slot)| slot.lock().take()).collect())
    }

    /// The rows that `make` derives from a unit, and the files that they rest on. `more` holds what
    /// else they depend on.
    pub(crate) fn derive(
        &self,
        lane: &mut Lane,
        unit: &Unit,
        what: &str,
        more: &Description,
        make: impl FnOnce(&Task, &mut Lane) -> Result<(Vec<Row>, Option<Reads>)>,
    ) -> Result<(Vec<Row>, Reads)> {
        let session = self.session;
        let task = Task::new(session, &format!("{}-{what}", unit.name), &unit.source);
        let command = (unit.describe(session.config).and(&session.identity.whole).and(more))
            .with_list("what is derived", [what, REVISION, env!("CARGO_PKG_VERSION")]);
        let scope = Scope { defines: &unit.defines, arch_list: "" };
        let tracked = task.tracked(lane, &command, &scope, |lane| {
            let (rows, reads) = make(&task, lane)?;
            let parts = rows.iter().map(|row| row.join("\0").into_bytes()).collect();
            Ok(Made { parts, reads })
        });
        if tracked.as_ref().is_ok_and(|tracked| tracked.was_cached) {
            task.record_hit(what);
        }
        self.steps.lock().extend(task.finish());
        let tracked = tracked?;
        let row =
            |part: &Vec<u8>| String::from_utf8_lossy(part).split('\0').map(String::from).collect();
        Ok((tracked.parts.iter().map(row).collect(), tracked.reads))
    }
}
