//! The order of one file's steps.
//!
//! ```text
//! preprocess host -> cudafe++ -----+-> preprocess stubs -> host compile -+
//!                                  |                                     +-> assemble
//! preprocess (each) -> cicc (each) +-> ptxas (each) -> fatbinary --------+
//! ```
//!
//! Two guesses let steps overlap, and each is checked before its result is used. cicc needs the
//! module id that cudafe++ makes, and starts with the likely one. The host code includes launch
//! stubs that cicc writes, and most edits leave those as they were, so it is compiled around the
//! last build's stubs while cicc runs.

use super::cicc::Cicc;
use super::cudafe::HostSource;
use super::device::DeviceCode;
use super::host_compile::Assembly;
use super::module_id::Guess;
use super::preprocess::Preprocessed;
use super::ptxas::MadeImage;
use super::recipe::{HostPass, ImageSource};
use super::runner::Replay;
use super::{Halt, assemble, device, device_preprocess, fatbinary, host_compile, ptxas};
use crate::base::Result;
use crate::base::collections::Gather;
use crate::base::process::Cancel;
use crate::compile::Artifact;
use crate::engine::{Lane, Made, Reads};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

/// What one device pass and the steps behind it made.
struct Branch {
    /// What its preprocessing read and printed.
    reads: Reads,
    printed: String,
    code: DeviceCode,
    /// Each with its place in `Recipe::images`.
    images: Vec<(usize, MadeImage)>,
    /// The host code, if it was compiled around this pass's stubs.
    assembly: Option<Assembly>,
}

pub(super) fn run(replay: &Replay, lane: &mut Lane) -> Result<Made<Artifact>, Halt> {
    let Some(pass) = &replay.recipe.host else {
        let branches = device_code_alone(replay, lane)?;
        return join(replay, lane, None, branches);
    };
    let guess = Guess::of(replay, pass);
    Object { replay, pass, guess, host: OnceLock::new() }.make(lane)
}

/// With no host pass, the first device pass makes the module id.
fn device_code_alone(replay: &Replay, lane: &mut Lane) -> Result<Vec<Branch>, Halt> {
    let passes = &replay.recipe.passes;
    let texts =
        lane.fork(passes, |lane, pass| device_preprocess::preprocess(replay, lane, pass))?;
    let first = device::generate(&Cicc::new(replay, &passes[0], &texts[0], None), lane)?;
    lane.fork(&(0..passes.len()).into_vec(), |lane, &index| {
        let cicc = Cicc::new(replay, &passes[index], &texts[index], Some(&first.made.module_id));
        let code = if index == 0 { first.clone() } else { device::generate(&cicc, lane)? };
        after_cicc(&cicc, lane, index, &code)
    })
}

/// The work on a file that has host code.
struct Object<'a> {
    replay: &'a Replay<'a>,
    pass: &'a HostPass,
    guess: Option<Guess>,
    host: OnceLock<Result<HostSource<'a>, Halt>>,
}

impl<'a> Object<'a> {
    fn make(&self, lane: &mut Lane) -> Result<Made<Artifact>, Halt> {
        let replay = self.replay;
        // The branch with the host code is the longest, so it comes first.
        let mut passes = (0..replay.recipe.passes.len()).into_vec();
        passes.swap(0, self.pass.stubs_from);
        let (early, mut branches) = lane.both(
            |lane| self.compile_host_early(lane),
            |lane| lane.fork(&passes, |lane, &index| self.branch(lane, index)),
        )?;
        let host = self.host(lane)?;
        let assembly = match branches[0].assembly.take().or(early) {
            Some(assembly) => assembly,
            // The stubs were as guessed, and their compile failed. This one has the error to report.
            None => self.compile_host(lane, &branches[0].code)?,
        };
        join(replay, lane, Some((host, &assembly)), branches)
    }

    /// The first lane that asks runs cudafe++, and the others wait for it.
    fn host(&self, lane: &mut Lane) -> Result<&HostSource<'a>, Halt> {
        let make = || HostSource::make(self.replay, lane, self.pass);
        self.host.get_or_init(make).as_ref().map_err(Halt::clone)
    }

    /// Its lane keeps its slot from cudafe++ on, and ranks above cicc, so that no race decides
    /// whether the longest step of a light file starts first.
    fn compile_host_early(&self, lane: &mut Lane) -> Result<Option<Assembly>, Halt> {
        let host = self.host(lane)?;
        let Some(stubs) = &host.likely_stubs else { return Ok(None) };
        Ok(host_compile::compile(&self.replay.tentatively(), lane, host, stubs).ok())
    }

    fn compile_host(&self, lane: &mut Lane, code: &DeviceCode) -> Result<Assembly, Halt> {
        let host = self.host(lane)?;
        host.remember_stubs(self.replay, &code.made.stubs);
        host_compile::compile(self.replay, lane, host, &code.made.stubs)
    }

    fn branch(&self, lane: &mut Lane, index: usize) -> Result<Branch, Halt> {
        let (replay, pass) = (self.replay, &self.replay.recipe.passes[index]);
        let source = device_preprocess::preprocess(replay, lane, pass)?;
        let mut early = None;
        if let Some(guess) = &self.guess {
            early =
                self.generate_early(&Cicc::new(replay, pass, &source, guess.id()), lane, guess)?;
        }
        if self.host.get().is_none() {
            // cudafe++ may need this slot.
            lane.release();
        }
        let host = self.host(lane)?;
        let cicc = Cicc::new(replay, pass, &source, Some(&host.module_id));
        let code = match early {
            Some(code) if code.made.module_id == host.module_id => code,
            _ => device::generate(&cicc, lane)?,
        };
        if index != self.pass.stubs_from || host.likely_stubs.as_ref() == Some(&code.made.stubs) {
            return after_cicc(&cicc, lane, index, &code);
        }
        let (assembly, branch) = lane.both(
            |lane| self.compile_host(lane, &code),
            |lane| after_cicc(&cicc, lane, index, &code),
        )?;
        Ok(Branch { assembly: Some(assembly), ..branch })
    }

    /// Runs cicc beside cudafe++, and ends it as soon as the guess is seen to be wrong. If it fails,
    /// the run with the right id has the error to report.
    fn generate_early(
        &self,
        cicc: &Cicc,
        lane: &mut Lane,
        guess: &Guess,
    ) -> Result<Option<DeviceCode>, Halt> {
        let (cancel, code, watcher) = (&Cancel::default(), OnceLock::new(), thread::current());
        let replay = &self.replay.unless(cancel);
        let watch = |lane: &mut Lane| {
            lane.release();
            let host = self.host(lane);
            lane.release();
            while code.get().is_none()
                && host.as_ref().is_ok_and(|it| !guess.is_known_to_be_wrong(replay, &it.module_id))
            {
                thread::park_timeout(Duration::from_millis(100));
            }
            cancel.cancel();
            Ok::<_, Halt>(())
        };
        lane.both(watch, |lane| {
            code.get_or_init(|| device::generate(&Cicc { replay, ..*cicc }, lane).ok());
            watcher.unpark();
            Ok(())
        })?;
        Ok(code.into_inner().flatten())
    }
}

/// Makes the images of the pass at `index`.
fn after_cicc(
    cicc: &Cicc,
    lane: &mut Lane,
    index: usize,
    code: &DeviceCode,
) -> Result<Branch, Halt> {
    let replay = cicc.replay;
    let mut places = (0..replay.recipe.images.len()).into_vec();
    places.retain(|&place| replay.recipe.images[place].pass == index);
    let (images, ()) = lane.both(
        |lane| lane.fork(&places, |lane, &place| Ok((place, image(replay, lane, place, code)?))),
        |lane| {
            device::keep_for_later(cicc, lane, code);
            Ok::<_, Halt>(())
        },
    )?;
    let mut code = code.clone();
    if let Some(check) = &cicc.pass.check {
        code.made.printed += &ptxas::check(replay, lane, check, &code.made.code)?;
    }
    let Preprocessed { reads, printed, .. } = cicc.source;
    Ok(Branch { reads: reads.clone(), printed: printed.clone(), code, images, assembly: None })
}

fn image(
    replay: &Replay,
    lane: &mut Lane,
    place: usize,
    code: &DeviceCode,
) -> Result<MadeImage, Halt> {
    let bytes = match &replay.recipe.images[place].source {
        ImageSource::Ptxas(it) => return ptxas::assemble(replay, lane, place, it, code),
        ImageSource::Cicc => &code.made.code,
        ImageSource::SecondOutput => &code.made.second_output,
    };
    Ok(MadeImage { bytes: bytes.clone(), printed: String::new() })
}

/// Makes the product, and gathers what all the steps printed and read.
fn join(
    replay: &Replay,
    lane: &mut Lane,
    host: Option<(&HostSource, &Assembly)>,
    branches: Vec<Branch>,
) -> Result<Made<Artifact>, Halt> {
    let recipe = replay.recipe;
    let (mut printed, mut reads) = (recipe.warnings.clone(), Vec::new());
    if let Some((host, _)) = host {
        printed += &host.source.printed;
        printed += &host.printed;
        reads.push(&host.source.reads);
    }
    let mut ptx = Vec::new();
    let mut images = vec![Vec::new(); recipe.images.len()];
    let mut printed_by_ptxas = vec![""; recipe.images.len()];
    for branch in &branches {
        printed += &branch.printed;
        printed += &branch.code.made.printed;
        reads.push(&branch.reads);
        if host.is_none() || replay.unit.keeps_ptx {
            ptx.extend_from_slice(&branch.code.made.code);
        }
        for (place, image) in &branch.images {
            (images[*place], printed_by_ptxas[*place]) = (image.bytes.clone(), &image.printed);
        }
    }
    printed += &printed_by_ptxas.concat();

    let packed = fatbinary::pack(replay, lane, &images)?;
    let bytes = match host {
        Some((host, assembly)) => {
            printed += &assembly.printed;
            reads.push(&assembly.reads);
            assemble::object(replay, lane, host, assembly, &packed)?
        }
        None => packed.fatbin,
    };
    let reads = Some(Reads::union(reads.into_iter()));
    Ok(Made { value: Artifact { bytes, ptx, printed }, reads })
}
