//! The order of one file's steps.
//!
//! ```text
//! preprocess host -> cudafe++ -+               +-> preprocess stubs -> host compile -+
//!                              +-> cicc (each) +                                     +-> assemble
//! preprocess (each) -----------+               +-> ptxas (each) -> fatbinary --------+
//! ```
//!
//! The host code includes launch stubs that cicc writes, but most edits leave those as they were.
//! So if slots are to spare, it is compiled around the last build's stubs while cicc runs, and the
//! result is used if cicc then writes the same.

use super::cicc::{Cicc, MODULE_ID_FILE};
use super::device::DeviceCode;
use super::host::{Assembly, Split};
use super::preprocess::Preprocessed;
use super::ptxas::Image;
use super::runner::Replay;
use super::{Halt, device, device_text, fatbinary, fingerprint, host, ptxas};
use crate::base::{Result, fs};
use crate::compile::Artifact;
use crate::engine::{Lane, Made, Reads};

/// What one front and the steps behind it made.
struct Branch {
    code: DeviceCode,
    /// Each with its place in `Recipe::images`.
    images: Vec<(usize, Image)>,
    assembly: Option<Assembly>,
}

/// The state of a file once its module id is known.
struct Order<'a> {
    replay: &'a Replay<'a>,
    /// Beside `Recipe::fronts`.
    texts: Vec<Preprocessed<'a>>,
    split: Option<Split<'a>>,
    module_id: Vec<u8>,
    /// With no host side, the first front has run to make the id.
    first_code: Option<DeviceCode>,
    likely_stubs: Option<Vec<u8>>,
}

/// `width` is the file's share of the slots.
pub(super) fn run(replay: &Replay, lane: &mut Lane, width: usize) -> Result<Made<Artifact>, Halt> {
    let recipe = replay.recipe;
    let (split, texts) = lane.both(
        |lane| recipe.host.as_ref().map(|side| host::split(replay, lane, side)).transpose(),
        |lane| {
            lane.fork(&recipe.fronts, |lane, front| device_text::preprocess(replay, lane, front))
        },
    )?;
    let (module_id, first_code) = match &split {
        Some(split) => (split.module_id.clone(), None),
        None => {
            let cicc =
                Cicc { replay, front: &recipe.fronts[0], source: &texts[0], module_id: None };
            let code = device::generate(&cicc, lane)?;
            (code.made.module_id.clone(), Some(code))
        }
    };
    fs::write(&replay.file(MODULE_ID_FILE), &module_id)?;
    let likely_stubs =
        split.as_ref().filter(|_| width > 1).and_then(|split| split.likely_stubs(replay));
    Order { replay, texts, split, module_id, first_code, likely_stubs }.finish(lane)
}

impl Order<'_> {
    fn finish(&self, lane: &mut Lane) -> Result<Made<Artifact>, Halt> {
        let (replay, recipe) = (self.replay, self.replay.recipe);
        // The branch with the host code is the longest, so it comes first.
        let mut fronts: Vec<_> = (0..recipe.fronts.len()).collect();
        fronts.swap(0, recipe.host.as_ref().map_or(0, |side| side.stubs_from));
        let branches =
            |lane: &mut Lane| lane.fork(&fronts, |lane, &front| self.branch(lane, front));
        let (early, mut branches) = match &self.likely_stubs {
            Some(stubs) => lane.both(
                |lane| Ok(self.compile_host(&replay.tentatively(), lane, stubs).ok().flatten()),
                branches,
            )?,
            None => (None, branches(lane)?),
        };

        let stubs = &branches[0].code.made.stubs.clone();
        let early = early.filter(|_| self.likely_stubs.as_ref() == Some(stubs));
        let assembly = match branches[0].assembly.take().or(early) {
            Some(assembly) => Some(assembly),
            // The guess was right and its compile failed, so this one has the error to report.
            None => self.compile_host(replay, lane, stubs)?,
        };

        let mut printed = recipe.warnings.clone();
        printed
            .extend(self.split.iter().flat_map(|split| [&*split.source.printed, &split.printed]));
        printed.extend(self.texts.iter().map(|text| &*text.printed));
        printed.extend(branches.iter().map(|branch| &*branch.code.made.printed));
        let mut ptx = Vec::new();
        if recipe.host.is_none() || replay.unit.keeps_ptx {
            branches.iter().for_each(|branch| ptx.extend_from_slice(&branch.code.made.code));
        }
        let mut images: Vec<_> = branches.into_iter().flat_map(|branch| branch.images).collect();
        images.sort_by_key(|(place, ..)| *place);
        printed.extend(images.iter().map(|(_, image)| &*image.printed));
        printed.extend(assembly.iter().map(|assembly| &*assembly.printed));

        let images: Vec<_> = images.into_iter().map(|(_, image)| image.bytes).collect();
        let packed = fatbinary::pack(replay, lane, &images)?;
        let bytes = match recipe.host.as_ref().zip(assembly.as_ref()) {
            Some((side, assembly)) => host::assemble(replay, lane, side, assembly, &packed)?,
            None => packed.fatbin,
        };
        let reads = (self.texts.iter().map(|text| &text.reads))
            .chain(self.split.iter().map(|split| &split.source.reads))
            .chain(assembly.iter().map(|assembly| &assembly.reads));
        Ok(Made { value: Artifact { bytes, ptx, printed }, reads: Some(Reads::union(reads)) })
    }

    fn branch(&self, lane: &mut Lane, front: usize) -> Result<Branch, Halt> {
        let (replay, recipe) = (self.replay, self.replay.recipe);
        let module_id = Some(&self.module_id[..]);
        let cicc =
            Cicc { replay, front: &recipe.fronts[front], source: &self.texts[front], module_id };
        let code = match self.first_code.as_ref().filter(|_| front == 0) {
            Some(code) => code.clone(),
            None => device::generate(&cicc, lane)?,
        };
        if !code.lacks_fingerprint {
            return self.after_cicc(lane, front, code);
        }
        let (branch, ()) = lane.both(
            |lane| self.after_cicc(lane, front, code.clone()),
            |lane| fingerprint::keep_for_later(&cicc, lane, &code.made),
        )?;
        Ok(branch)
    }

    fn after_cicc(
        &self,
        lane: &mut Lane,
        front: usize,
        mut code: DeviceCode,
    ) -> Result<Branch, Halt> {
        let (replay, recipe) = (self.replay, self.replay.recipe);
        let images = recipe.images.iter().enumerate().filter(|(_, image)| image.front == front);
        let images: Vec<_> = images.collect();
        let make_images = |lane: &mut Lane| {
            lane.fork(&images, |lane, &(place, image)| match &image.ptxas {
                Some(ptxas) => Ok((place, ptxas::assemble(replay, lane, place, ptxas, &code)?)),
                None => {
                    let bytes = if image.is_second_output {
                        &code.made.second_output
                    } else {
                        &code.made.code
                    };
                    Ok((place, Image { bytes: bytes.clone(), printed: String::new() }))
                }
            })
        };
        let feeds_host = recipe.host.as_ref().is_some_and(|side| side.stubs_from == front);
        let (assembly, images) =
            if feeds_host && self.likely_stubs.as_ref() != Some(&code.made.stubs) {
                self.split.iter().for_each(|split| split.remember_stubs(replay, &code.made.stubs));
                lane.both(|lane| self.compile_host(replay, lane, &code.made.stubs), make_images)?
            } else {
                (None, make_images(lane)?)
            };
        let from_check = ptxas::check(replay, lane, &recipe.fronts[front], &code)?;
        code.made.printed += &from_check;
        Ok(Branch { code, images, assembly })
    }

    /// `None` if there is no host side.
    fn compile_host(
        &self,
        replay: &Replay,
        lane: &mut Lane,
        stubs: &[u8],
    ) -> Result<Option<Assembly>, Halt> {
        let host = replay.recipe.host.as_ref().zip(self.split.as_ref());
        host.map(|(side, split)| host::compile(replay, lane, side, split, stubs)).transpose()
    }
}
