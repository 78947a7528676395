//! The mode `Split`: several runs of cicc each optimise some of a file's kernels, and their PTX is joined.
//!
//! ```text
//!                 +-> part 1 -+
//! text -> survey -+-> ...     +-> join
//!                 +-> part 9 -+
//! ```
//!
//! Each part is the whole text, less the bodies of the other parts' kernels. A checksum of a kernel's
//! declaration gives its part, so no other kernel and no machine has a say in that.

mod join;
mod line_info;
mod ptx;
mod scanner;
mod survey;
mod weight;

use super::cicc::{Cicc, Part};
use super::fingerprint::Fresh;
use super::text::Text;
use super::translated::Translated;
use super::{Halt, fingerprint, threads};
use crate::base::collections::{Gather, SortedSet};
use crate::base::{Description, Guarded, fs};
use crate::cuda::markers;
use crate::engine::{Action, Lane, Made};
use scanner::Kernel;
use survey::{Survey, registered_kernels, registered_variables};
use weight::Weight;

/// It is the same for all files, so that a new kernel moves no other. Nine cost about a fifth more CPU time than
/// one, and an odd number spreads sizes such as 8, 16 and 24.
const PARTS: usize = 9;

const LIGHT: &str = "it is light";

/// A file's text for one architecture, ready to be cut into parts.
pub(super) struct Splitting<'a> {
    cicc: &'a Cicc<'a>,
    text: Vec<u8>,
    kernels: Vec<Kernel>,
    count: usize,
    /// `None` if the user has set the number of parts.
    weight: Option<Weight>,
    fresh: &'a Guarded<Fresh>,
}

impl<'a> Splitting<'a> {
    /// `None` if the text alone shows that the file stays whole.
    pub(super) fn of(
        cicc: &'a Cicc<'a>,
        lane: &mut Lane,
        fresh: &'a Guarded<Fresh>,
    ) -> Result<Option<Self>, Halt> {
        let (replay, forced) = (cicc.replay, cicc.replay.context.config.forced_parts);
        let text = fs::read(&cicc.input(lane)?)?;
        let is_system = |file: &str| replay.task.inputs.is_system(file);
        let weight = forced.is_none().then(|| Weight::of(&text, &is_system));
        let reason = if weight.as_ref().is_some_and(Weight::is_plainly_light) {
            LIGHT
        } else if threads::planned(&cicc.pass.cicc.options).is_some_and(|threads| threads != 1) {
            "--split-compile is among its flags"
        } else {
            let has_line_info = replay.context.config.code.has_line_info;
            let kernels = scanner::kernels(&text, has_line_info || cicc.text().positions_matter);
            if !kernels.is_empty() {
                let count = forced.unwrap_or(PARTS);
                return Ok(Some(Self { cicc, text, kernels, count, weight, fresh }));
            }
            "it has no kernel"
        };
        explain_whole(cicc, reason);
        Ok(None)
    }

    pub(super) fn optimise(&self, lane: &mut Lane) -> Result<Translated, Halt> {
        let cicc = self.cicc;
        // The id that cicc makes by itself is often not the one of cudafe++, and each part needs that.
        let must_wait_for_id = cicc.module_id.is_none() && cicc.replay.recipe.host.is_some();
        let wait_for_id = || Err(Halt::Unusable("its parts need the module id".into()));
        let is_vast = self.weight.as_ref().is_some_and(Weight::is_vast);
        if must_wait_for_id && is_vast {
            return wait_for_id();
        }
        let (engine, was_split) =
            (cicc.replay.context.engine, fingerprint::describe(cicc).with("was split", ""));
        // The parts need not wait for a survey that is long, or whose verdict is as good as known.
        let starts_early =
            self.has_many_slots() && (is_vast || engine.hint(&was_split) == Some(true));
        let early_id = cicc.module_id.filter(|_| starts_early);
        let (survey, early) = lane.both(
            |lane| Ok::<_, Halt>(survey::take(cicc, lane).ok()),
            |lane| Ok(early_id.and_then(|id| self.run_parts(lane, id).ok())),
        )?;
        // If the source has an error, the real run reports it.
        let Some(survey) = survey else {
            return run_whole(
                cicc,
                lane,
                "its run with the optimiser off failed, or was not understood",
            );
        };
        let obstacle = self.obstacle(&survey);
        engine.leave_hint(&was_split, &(obstacle.is_none() && fingerprint::is_allowed(cicc)));
        if let Some(reason) = obstacle {
            let run = |lane: &mut Lane| run_whole(cicc, lane, &reason);
            return fingerprint::reuse_or(cicc, lane, &survey.made, &Description::default(), &run);
        }
        if must_wait_for_id {
            return wait_for_id();
        }
        let division = (Description::default().with("parts", self.count.to_string()))
            .with_list("kernels", self.kernels.iter().map(|kernel| &kernel.head));
        fingerprint::reuse_or(cicc, lane, &survey.made, &division, &|lane| {
            let parts = match &early {
                Some(parts) => Ok(parts.clone()),
                None => self.run_parts(lane, &survey.made.module_id),
            };
            match parts.and_then(|parts| joined(&survey, &parts).map_err(Halt::Unusable)) {
                Err(Halt::Unusable(reason)) => run_whole(cicc, lane, &reason),
                outcome => outcome,
            }
        })
    }

    fn has_many_slots(&self) -> bool {
        let replay = self.cicc.replay;
        2 * replay.share_of_slots(replay.recipe.passes.len()) > self.count
    }

    fn obstacle(&self, survey: &Survey) -> Option<String> {
        if self.weight.as_ref().is_some_and(|it| !it.is_heavy(survey.unoptimised_size)) {
            return Some(LIGHT.to_owned());
        }
        let name = survey.private_variables.first()?;
        Some(format!(
            "its kernels may share {name}, a static variable of a function or a temporary"
        ))
    }

    /// Each result comes with its part's number.
    fn run_parts(&self, lane: &mut Lane, id: &[u8]) -> Result<Vec<(usize, Translated)>, Halt> {
        let replay = &self.cicc.replay.tentatively();
        let whole = Cicc { replay, module_id: Some(id), ..*self.cicc };
        let mut indices = (0..self.count).into_vec();
        indices.retain(|&index| self.kernels.iter().any(|it| it.may_be_in(index, self.count)));
        lane.fork(&indices, |lane, &index| Ok((index + 1, self.run_part(&whole, lane, index)?)))
    }

    /// From the cache by its text or by its fingerprint, or fresh.
    fn run_part(&self, whole: &Cicc, lane: &mut Lane, index: usize) -> Result<Translated, Halt> {
        let replay = whole.replay;
        // With relocatable code, a kernel can launch one of another part.
        let can_declare = !whole.pass.cicc.has("--device-c");
        let bytes =
            scanner::text_of_part(&self.text, &self.kernels, index, self.count, can_declare);
        let portable = markers::portable(&bytes, &replay.context.config.paths.places);
        let (text, _) = Text::analyse(&portable, &|file| replay.task.inputs.is_system(file));
        // All parts are for the same architectures.
        let text = Text { asks_for_arch: whole.text().asks_for_arch, ..text };
        let path = whole.file(&format!("{} {index}", whole.name()), "ii");
        let part = Part { number: index + 1, text, path };
        let cicc = &Cicc { part: Some(&part), ..*whole };
        let name = cicc.name();
        let made =
            replay.task.run(lane, &Action::new(&name, cicc.describe(cicc.module_id)), |lane| {
                fs::write(&part.path, &bytes)?;
                fingerprint::reuse_or_run(cicc, lane, self.fresh).map(Made::from)
            });
        match made {
            Ok(done) => Ok(done.value),
            Err(Halt::Unusable(_)) => Err(Halt::Unusable("a part does not compile".into())),
            Err(failure) => Err(failure),
        }
    }
}

fn joined(survey: &Survey, parts: &[(usize, Translated)]) -> Result<Translated, String> {
    let (mut codes, mut variables) = (Vec::new(), SortedSet::new());
    for (number, made) in parts {
        // The front end's warnings are off in a part, and the survey has them.
        if !made.printed.is_empty() {
            return Err("the optimiser has messages for it".to_owned());
        }
        variables.extend(registered_variables(&made.stubs));
        codes.push((*number, &made.code[..]));
    }
    if variables != registered_variables(&survey.made.stubs) {
        return Err("its parts have other variables than its launch stubs".to_owned());
    }
    Ok(Translated {
        code: join::join(&codes, &registered_kernels(&survey.made.stubs))?,
        ..survey.made.clone()
    })
}

fn run_whole(cicc: &Cicc, lane: &mut Lane, reason: &str) -> Result<Translated, Halt> {
    let made = cicc.run(lane)?;
    explain_whole(cicc, reason);
    Ok(made)
}

fn explain_whole(cicc: &Cicc, reason: &str) {
    cicc.replay.remarks.lock().insert(format!("it is not split: {reason}"));
}
