//! Packs the images into a fat binary.

use super::runner::Replay;
use super::{Halt, fatbin_source};
use crate::base::{Result, fs};
use crate::engine::{Action, Lane, Step, stored_fields};

pub(super) struct Packed {
    pub(super) fatbin: Vec<u8>,
    /// See `fatbin_source::frame`. Empty if there is no host side.
    pub(super) frame: Vec<u8>,
}
stored_fields!(Packed { fatbin, frame });

/// Runs fatbinary on the first images of the recipe, which may be none.
pub(super) fn pack(replay: &Replay, lane: &mut Lane, images: &[Vec<u8>]) -> Result<Packed, Halt> {
    let recipe = replay.recipe;
    // A lone PTX or cubin is the product as it is.
    let Some(fatbinary) = &recipe.fatbinary else {
        return Ok(Packed { fatbin: images.concat(), frame: Vec::new() });
    };
    let name = if images.is_empty() { "frame" } else { "fatbinary" };
    let options = recipe.images.iter().take(images.len()).map(|image| &image.option);
    let description = (replay
        .describe_without_host("fatbinary", &fatbinary.options)
        .with_list("kinds", options.clone()))
    .with_list("images", images)
    .with("embedded", [u8::from(recipe.host.is_some())]);
    let done = replay.task.run(lane, &Action::new(name, description), |lane| {
        let output = replay.file(&format!("{name}.fatbin"));
        let source = output.with_extension("c");
        let mut command = replay.command(fatbinary)?.arg(format!("--create={}", output.display()));
        for (place, (option, image)) in options.clone().zip(images).enumerate() {
            let file = replay.file(&format!("{place}.image"));
            fs::write(&file, image)?;
            command = command.arg(format!("{option}{}", file.display()));
        }
        command = command
            .args(recipe.host.iter().map(|_| format!("--embedded-fatbin={}", source.display())));
        // It is short, and what waits for it holds memory.
        replay.run_silent_step(lane, &Step::light(name, f64::MAX), &command)?;
        let fatbin = fs::read(&output)?;
        if recipe.host.is_none() {
            return Ok(Packed { fatbin, frame: Vec::new() }.into());
        }
        match fatbin_source::frame(&fs::read(&source)?) {
            Some((frame, length)) if length == fatbin.len() => Ok(Packed { fatbin, frame }.into()),
            _ => Err(Halt::Unusable("fatbinary's C source is not of the known form".into())),
        }
    })?;
    Ok(done.value)
}
