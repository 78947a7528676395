//! The last step of an object: the assembler joins the host code and the fat binary.

use super::Halt;
use super::cudafe::HostSource;
use super::fatbin_source::DEVICE_CODE_FILE;
use super::fatbinary::Packed;
use super::host_compile::{Assembly, without_preprocessor_options};
use super::runner::Replay;
use crate::base::{Result, fs};
use crate::engine::{Action, Lane, Step};

const NAME: &str = "assemble";

pub(super) fn object(
    replay: &Replay,
    lane: &mut Lane,
    host: &HostSource,
    assembly: &Assembly,
    packed: &Packed,
) -> Result<Vec<u8>, Halt> {
    if packed.frame != assembly.frame {
        return Err(Halt::Unusable("fatbinary's C source depends on the device code".into()));
    }
    let command = without_preprocessor_options(&host.pass.compile);
    let run = |lane: &mut Lane| {
        let (input, output) = (replay.file("host.s"), replay.file("host.o"));
        fs::write(&input, &assembly.text)?;
        fs::write(&replay.file(DEVICE_CODE_FILE), &packed.fatbin)?;
        let folder = format!("-Wa,-I,{}", replay.file("").display());
        let command = replay
            .command(&command)?
            .args(replay.has_clang().then_some("-Qunused-arguments"))
            .args([&folder, "-c", "-x", "assembler"])
            .arg(input)
            .option("-o", &output);
        replay.run_silent_step(lane, &Step::light(NAME, f64::MAX), &command)?;
        Ok::<_, Halt>(fs::read(&output)?.into())
    };
    let description = replay
        .describe(NAME, &command.options)
        .with_list("inputs", [&assembly.text, &packed.fatbin]);
    let is_stored = !host.source.text.embeds_files;
    Ok(replay.task.run(lane, &Action { is_stored, ..Action::new(NAME, description) }, run)?.value)
}
