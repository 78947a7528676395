//! Runs ptxas, which turns PTX into machine code, on the slots that would otherwise idle.

use super::device::DeviceCode;
use super::recipe::{Command, Front};
use super::runner::Replay;
use super::{Halt, cubin_note, threads};
use crate::base::{Result, fs};
use crate::engine::{Action, Lane, Made, Step, stored_fields};
use std::cell::Cell;

/// Less PTX than this takes ptxas a few tenths of a second.
const WORTH_THREADS: usize = 32 << 10;

/// One image for the fat binary, and what ptxas printed if it made it.
pub(super) struct Image {
    pub(super) bytes: Vec<u8>,
    pub(super) printed: String,
}
stored_fields!(Image { bytes, printed });

/// Makes the image at `place`. Neither it nor its key depends on the number of threads.
pub(super) fn assemble(
    replay: &Replay,
    lane: &mut Lane,
    place: usize,
    ptxas: &Command,
    code: &DeviceCode,
) -> Result<Image, Halt> {
    let arch = ptxas.options.iter().find_map(|option| option.strip_prefix("-arch="));
    let name = format!("ptxas {}", arch.unwrap_or_default());
    let ptx = &code.made.code;
    let description =
        replay.describe_without_host("ptxas", &ptxas.options).and(&code.places).with("PTX", ptx);
    let done = replay.task.run(lane, &Action::new(&name, description), |lane| {
        // With `-G` the cubin holds the names of both files, though not their folder.
        let folder = replay.file(&place.to_string());
        fs::create_dir(&folder)?;
        let [input, output] = ["device.ptx", "device.cubin"].map(|name| folder.join(name));
        fs::write(&input, ptx)?;
        let program = replay.program(ptxas)?;
        let command =
            |options: &[String]| program.clone().args(options).arg(&input).option("-o", &output);
        let mut step =
            Step { growth: threads::GROWTH, ..Step::heavy(&name, replay.urgency(&[&name])) };

        let config = replay.context.config;
        if config.tools.toolkit.version().at_least(12, 8) && !ptxas.options.contains(&"-g".into()) {
            if ptx.len() >= WORTH_THREADS {
                step.width = replay.share_of_slots(
                    replay.recipe.images.iter().filter(|it| it.ptxas.is_some()).count(),
                );
            }
            let (planned, used) = (threads::planned(&ptxas.options), Cell::new(None));
            let printed = replay.run_on_slots(lane, &step, |slots| {
                used.set((slots > 1 || planned.is_some()).then_some(slots));
                let mut options = threads::replaced(&ptxas.options, None);
                options.extend(used.get().map(|threads| format!("-split-compile={threads}")));
                command(&options)
            })?;
            if let Some(bytes) = cubin_note::as_planned(fs::read(&output)?, used.get(), planned) {
                return Ok(Image { bytes, printed }.into());
            }
        }
        let printed =
            replay.run_step(lane, &Step { width: 1, ..step }, &command(&ptxas.options))?;
        Ok::<_, Halt>(Image { bytes: fs::read(&output)?, printed }.into())
    })?;
    Ok(done.value)
}

/// Has ptxas check PTX that goes into the binary as it is. Returns what was printed.
pub(super) fn check(
    replay: &Replay,
    lane: &mut Lane,
    front: &Front,
    code: &DeviceCode,
) -> Result<String, Halt> {
    let Some(ptxas) = &front.check else {
        return Ok(String::new());
    };
    let name = format!("ptxas {}", front.arch);
    let description =
        replay.describe_without_host("ptxas", &ptxas.options).with("PTX to check", &code.made.code);
    let done = replay.task.run(lane, &Action::new(&name, description), |lane| {
        let input = replay.file(&format!("{}.checked.ptx", front.arch));
        fs::write(&input, &code.made.code)?;
        let step = Step::heavy(&name, replay.urgency(&[&name]));
        replay.run_step(lane, &step, &replay.command(ptxas)?.arg(input)).map(Made::from)
    })?;
    Ok(done.value)
}
