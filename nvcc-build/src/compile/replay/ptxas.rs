//! Runs ptxas, which turns PTX into machine code, on the slots that would otherwise idle.

use super::device::DeviceCode;
use super::recipe::{Command, ImageSource, Ptxas};
use super::runner::Replay;
use super::{Halt, cubin_note, threads};
use crate::base::{Result, fs};
use crate::engine::{Action, Lane, Made, Step, stored_fields};
use std::cell::Cell;

/// Less PTX than this takes ptxas a few tenths of a second.
const WORTH_THREADS: usize = 32 << 10;

/// One image for the fat binary, and what ptxas printed if it made it.
pub(super) struct MadeImage {
    pub(super) bytes: Vec<u8>,
    pub(super) printed: String,
}
stored_fields!(MadeImage { bytes, printed });

/// Makes the image at `place`. Neither it nor its key depends on the number of threads.
pub(super) fn assemble(
    replay: &Replay,
    lane: &mut Lane,
    place: usize,
    ptxas: &Ptxas,
    code: &DeviceCode,
) -> Result<MadeImage, Halt> {
    let Ptxas { command: planned, file_names } = ptxas;
    let name = step_name(planned);
    let ptx = &code.made.code;
    // With `-G` the cubin holds the names of both files, though not their folder.
    let is_debug = planned.has("-g") || planned.has("--device-debug");
    let [input_name, output_name] =
        if is_debug { [&*file_names[0], &file_names[1]] } else { ["device.ptx", "device.cubin"] };
    let description =
        (replay.describe_without_host("ptxas", &planned.options).and(&code.line_info))
            .with_list("file names", [input_name, output_name])
            .with("PTX", ptx);
    let done = replay.task.run(lane, &Action::new(&name, description), |lane| {
        let folder = replay.file(&place.to_string());
        fs::create_dir(&folder)?;
        let (input, output) = (folder.join(input_name), folder.join(output_name));
        fs::write(&input, ptx)?;
        let program = replay.program(planned)?;
        let command =
            |options: &[String]| program.clone().args(options).arg(&input).option("-o", &output);
        let step = Step { growth: threads::GROWTH, ..Step::heavy(&name, replay.urgency) };

        if !is_debug && takes_threads(replay, planned, ptx) {
            let (width, used) = (share_of_slots(replay), Cell::new(0));
            let printed = replay.run_on_slots(lane, &Step { width, ..step.clone() }, &|slots| {
                used.set(slots.max(2));
                let mut options = threads::replaced(&planned.options, None);
                options.push(format!("-split-compile={}", used.get()));
                command(&options)
            })?;
            let (cubin, planned_threads) = (fs::read(&output)?, threads::planned(&planned.options));
            if let Some(bytes) = cubin_note::as_planned(cubin, used.get(), planned_threads) {
                return Ok(MadeImage { bytes, printed }.into());
            }
        }
        let printed = replay.run_step(lane, &step, &command(&planned.options))?;
        Ok::<_, Halt>(MadeImage { bytes: fs::read(&output)?, printed }.into())
    })?;
    Ok(done.value)
}

/// Any number of threads from two on gives the same cubin, but one thread can give its symbols
/// another order. So idle slots have no say in this. Where functions are called through
/// relocations, threads change the machine code too.
fn takes_threads(replay: &Replay, planned: &Command, ptx: &[u8]) -> bool {
    if let Some(threads) = threads::planned(&planned.options) {
        return threads != 1;
    }
    let is_fast = |word: &String| word.starts_with("--Ofast-compile") || word.starts_with("-Ofc");
    let has_relocated_calls = planned.has("--compile-only")
        || planned.has("-c")
        || planned.options.iter().any(|word| is_fast(word) && !word.ends_with("=max"));
    replay.context.config.tools.toolkit.version().at_least(12, 8)
        && ptx.len() >= WORTH_THREADS
        && !has_relocated_calls
        && !replay.task.adds_no_threads
}

fn share_of_slots(replay: &Replay) -> usize {
    let images = replay.recipe.images.iter();
    let cubins = images.filter(|image| matches!(image.source, ImageSource::Ptxas(_)));
    replay.share_of_slots(cubins.count())
}

/// Has ptxas check PTX that goes into the binary as it is. Returns what was printed.
pub(super) fn check(
    replay: &Replay,
    lane: &mut Lane,
    ptxas: &Command,
    ptx: &[u8],
) -> Result<String, Halt> {
    let name = step_name(ptxas);
    let description =
        replay.describe_without_host("ptxas", &ptxas.options).with("PTX to check", ptx);
    let done = replay.task.run(lane, &Action::new(&name, description), |lane| {
        let input = replay.file(&format!("{}.ptx", name.replace(' ', "-")));
        fs::write(&input, ptx)?;
        let step = Step::heavy(&name, replay.urgency);
        replay.run_step(lane, &step, &replay.command(ptxas)?.arg(input)).map(Made::from)
    })?;
    Ok(done.value)
}

fn step_name(ptxas: &Command) -> String {
    ptxas.starting_with("-arch=").unwrap_or_default().replace("-arch=", "ptxas ")
}
