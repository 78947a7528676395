//! A second key for cicc's optimising run: its own intermediate code before any optimisation.
//!
//! That code holds only what the kernels use, so it outlives edits to host code and to unused parts
//! of headers. Only the PTX is reused. The stubs and the warnings come from the short run that makes
//! the fingerprint, and so are those of today's source.

use super::cicc::{Cicc, Part};
use super::cudafe::CUDAFE;
use super::recipe::Command;
use super::translated::Translated;
use super::{Halt, threads};
use crate::base::text::strings;
use crate::base::{Description, Guarded, Result, fs};
use crate::cuda::markers::stretches;
use crate::engine::{Action, Lane, Step, stored_fields};
use crate::plan::Fingerprints;
use std::path::Path;

/// The releases on which the mutation test has passed.
const TESTED_RELEASES: [&str; 4] = ["12.0", "12.9", "13.0", "13.5"];

/// A fingerprint is worth an idle slot, or any slot, once cicc has taken so many CPU seconds and so many
/// times as long as cudafe++, whose time foretells that of the short run.
const WORTH_AN_IDLE_SLOT: (f64, f64) = (2.0, 4.0);
const WORTH_ANY_SLOT: (f64, f64) = (10.0, 20.0);

/// The CPU seconds that a fingerprint may take before it is given up. ggml's take about 2, and CUTLASS's 10.
const LEAST_LIMIT: f64 = 4.0;

struct Optimised {
    ptx: Vec<u8>,
    /// Not if the optimiser had messages of its own, which the short run would not repeat.
    is_reusable: bool,
}
stored_fields!(Optimised { ptx, is_reusable });

/// What the optimiser has just made, of parts or of a whole text, with no fingerprint taken before.
pub(super) type Fresh = Vec<(Option<Part>, Translated)>;

/// Takes the fingerprint before the optimiser runs, if an earlier one was worth keeping.
pub(super) fn reuse_or_run(
    cicc: &Cicc,
    lane: &mut Lane,
    fresh: &Guarded<Fresh>,
) -> Result<Translated, Halt> {
    let is_always = cicc.replay.context.config.fingerprints == Fingerprints::Always;
    if !is_allowed(cicc) || !is_always && cicc.replay.task.look_up(&worth_taking(cicc)).is_none() {
        let made = cicc.run(lane)?;
        fresh.lock().push((cicc.part.cloned(), made.clone()));
        return Ok(made);
    }
    // If the source has an error, the real run reports it.
    let Ok(short) = short_run(cicc, lane, cicc.replay.higher_urgency()) else {
        return cicc.run(lane);
    };
    reuse_or(cicc, lane, &short, &Description::default(), &|lane| cicc.run(lane))
}

/// `short` is the result of the short run, and `how` is what else decides the code that `optimise` makes.
pub(super) fn reuse_or(
    cicc: &Cicc,
    lane: &mut Lane,
    short: &Translated,
    how: &Description,
    optimise: &dyn Fn(&mut Lane) -> Result<Translated, Halt>,
) -> Result<Translated, Halt> {
    if !is_allowed(cicc) {
        return optimise(lane);
    }
    let (name, mut fresh) = (cicc.name(), None);
    let action = Action {
        accept: &|stored: Optimised| stored.is_reusable.then_some(stored),
        ..Action::new(&name, with_fingerprint(cicc, short).and(how))
    };
    let done = cicc.replay.task.run(lane, &action, |lane| {
        Ok::<_, Halt>(optimised(fresh.insert(optimise(lane)?), short).into())
    })?;
    Ok(fresh.unwrap_or_else(|| Translated { code: done.value.ptx, ..short.clone() }))
}

/// Stores what the optimiser has just made under its fingerprint, if a later build would gain by that.
pub(super) fn keep_for_later(cicc: &Cicc, lane: &mut Lane, made: &Translated) {
    let task = cicc.replay.task;
    let seconds = task.cpu_seconds(&cicc.name());
    let is_idle = || cicc.replay.context.engine.jobs.has_idle_slot();
    let front_end = task.cpu_seconds(CUDAFE).max(task.history.seconds(CUDAFE).unwrap_or(0.0));
    let is_worth = |(least, times): (f64, f64)| seconds >= least && seconds >= times * front_end;
    // Most edits leave most parts as they were, so a part's is worth it however little it saves.
    let is_part = cicc.part.is_some();
    if !is_allowed(cicc)
        || !(is_part || is_worth(WORTH_ANY_SLOT) || is_worth(WORTH_AN_IDLE_SLOT) && is_idle())
    {
        return;
    }
    // With templates such as CUTLASS's, the front end is nearly all of cicc's time. Only trying tells.
    let (engine, too_slow) = (cicc.replay.context.engine, describe(cicc).with("too slow", ""));
    if engine.hint(&too_slow) == Some(true) {
        return;
    }
    let least = if is_part { LEAST_LIMIT } else { LEAST_LIMIT.min(seconds / 2.0) };
    let replay = &cicc.replay.limited_to((seconds / 10.0).max(least));
    let Ok(short) = short_run(&Cicc { replay, ..*cicc }, lane, 0.0) else {
        engine.leave_hint(&too_slow, &true);
        return;
    };
    // About half of all edits change the device code, and for those the short run is lost time.
    if is_part || seconds >= 2.0 * task.cpu_seconds(&step_name(cicc)) {
        let result = cicc.describe(cicc.module_id);
        task.store_beside(&result, with_fingerprint(cicc, &short), &optimised(made, &short));
        task.store_beside(&result, worth_taking(cicc).description, &true);
    }
}

/// Debug information and the intermediate code of LTO hold more than the kernels' code.
pub(super) fn is_allowed(cicc: &Cicc) -> bool {
    let config = cicc.replay.context.config;
    let is_wanted = match config.fingerprints {
        Fingerprints::Off => false,
        Fingerprints::Always => true,
        Fingerprints::Auto => TESTED_RELEASES.contains(&&*config.tools.toolkit.version().release()),
    };
    is_wanted && !config.code.has_line_info && !cicc.is_lto()
}

pub(super) fn step_name(cicc: &Cicc) -> String {
    format!("fingerprint {}", cicc.label())
}

/// The `code` of its result is the fingerprint.
pub(super) fn short_run(cicc: &Cicc, lane: &mut Lane, urgency: f64) -> Result<Translated, Halt> {
    let replay = &cicc.replay.tentatively();
    let mut options = threads::replaced(&cicc.pass.cicc.options, None);
    options.retain(|option| !option.starts_with("--Ofast-compile"));
    options.extend(strings(&["-lto", "-O0"]));
    let command = Command { program: cicc.pass.cicc.program.clone(), options };
    let run = |lane: &mut Lane, name: String, input: &Path| {
        Cicc { replay, ..*cicc }.run_as(
            lane,
            &Step::heavy(name, urgency),
            &command,
            cicc.archs()[0],
            input,
            // The unoptimised code names the working folder, in which cicc reads nothing.
            Path::new("/"),
        )
    };
    let text = Cicc { replay, ..*cicc }.input(lane)?;
    if cicc.text().positions_matter {
        return run(lane, step_name(cicc), &text);
    }
    let on_line_one = cicc.file(&step_name(cicc), "ii");
    let is_system = |file: &str| replay.task.inputs.is_system(file);
    fs::write(&on_line_one, without_positions(&fs::read(&text)?, &is_system))?;
    let short = run(lane, step_name(cicc), &on_line_one)?;
    if short.printed.is_empty() {
        return Ok(short);
    }
    // Its warnings name no true line.
    let with_true_lines = run(lane, format!("warnings {}", cicc.label()), &text)?;
    Ok(Translated { code: short.code, ..with_true_lines })
}

/// The unoptimised code holds the file, line and column of each statement, though the PTX does not.
/// So the files lose their folders, and each line of the project becomes line 1, unindented.
fn without_positions(text: &[u8], is_system: &dyn Fn(&str) -> bool) -> Vec<u8> {
    let mut on_line_one = Vec::with_capacity(text.len());
    for stretch in stretches(text, is_system) {
        let Some(marker) = &stretch.marker else {
            on_line_one.extend_from_slice(&text[stretch.range]);
            continue;
        };
        let name = marker.quoted_file.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let line = if stretch.in_system { marker.line as usize } else { 1 };
        marker.write(line, name, true, &mut on_line_one);
        if stretch.in_system {
            on_line_one.extend_from_slice(stretch.body);
            continue;
        }
        for (_, code) in stretch.lines() {
            marker.write(1, name, false, &mut on_line_one);
            on_line_one.extend_from_slice(code.trim_ascii());
            on_line_one.push(b'\n');
        }
    }
    on_line_one
}

/// The options name the package, the library and the file. The host compiler's version matters only
/// to the front end, whose work the fingerprint shows.
pub(super) fn describe(cicc: &Cicc) -> Description {
    let mut options = cicc.pass.cicc.options_but_seed();
    options.retain(|option| {
        !option.starts_with("--gnu_version=") && !option.starts_with("--clang_version=")
    });
    (cicc.replay.describe_without_host("optimiser", &options))
        .with_list("architecture", cicc.archs())
        .with_list("part", cicc.part.map(|part| part.number.to_string()))
}

/// An entry that is in the cache if a fingerprint of this file was worth keeping.
fn worth_taking(cicc: &Cicc) -> Action<'static, bool> {
    Action::new("fingerprint", describe(cicc))
}

/// The module id is left out, since the fingerprint holds each name that the id gets into.
fn with_fingerprint(cicc: &Cicc, short: &Translated) -> Description {
    describe(cicc).with("fingerprint", &short.code)
}

fn optimised(full: &Translated, short: &Translated) -> Optimised {
    let is_reusable = full.printed == short.printed
        && full.stubs == short.stubs
        && full.module_id == short.module_id;
    Optimised { ptx: full.code.clone(), is_reusable }
}
