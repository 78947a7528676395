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

use super::cicc::Cicc;
use super::cudafe::HostSource;
use super::device::DeviceCode;
use super::host_compile::Assembly;
use super::preprocess::Preprocessed;
use super::ptxas::MadeImage;
use super::recipe::ImageSource;
use super::runner::Replay;
use super::{Halt, assemble, device, device_preprocess, fatbinary, host_compile, ptxas};
use crate::base::Result;
use crate::base::collections::IntoVec;
use crate::compile::Artifact;
use crate::engine::{Lane, Made, Reads};

/// What one device pass and the steps behind it made.
struct Branch {
    code: DeviceCode,
    /// Each with its place in `Recipe::images`.
    images: Vec<(usize, MadeImage)>,
    assembly: Option<Assembly>,
}

/// The state of a file once its module id is known.
struct Order<'a> {
    replay: &'a Replay<'a>,
    /// Beside `Recipe::passes`.
    texts: Vec<Preprocessed<'a>>,
    host: Option<HostSource<'a>>,
    module_id: Vec<u8>,
    /// With no host pass, the first device pass has run to make the id.
    first_code: Option<DeviceCode>,
    likely_stubs: Option<Vec<u8>>,
}

/// `width` is the file's share of the slots.
pub(super) fn run(replay: &Replay, lane: &mut Lane, width: usize) -> Result<Made<Artifact>, Halt> {
    let recipe = replay.recipe;
    let preprocess_all = |lane: &mut Lane| {
        lane.fork(&recipe.passes, |lane, pass| device_preprocess::preprocess(replay, lane, pass))
    };
    let order = match &recipe.host {
        Some(pass) => {
            let (host, texts) =
                lane.both(|lane| HostSource::make(replay, lane, pass), preprocess_all)?;
            let likely_stubs = if width > 1 { host.likely_stubs(replay) } else { None };
            let module_id = host.module_id.clone();
            Order { replay, texts, host: Some(host), module_id, first_code: None, likely_stubs }
        }
        None => {
            let texts = preprocess_all(lane)?;
            let cicc = Cicc::new(replay, &recipe.passes[0], &texts[0], None);
            let code = device::generate(&cicc, lane)?;
            let (module_id, first_code) = (code.made.module_id.clone(), Some(code));
            Order { replay, texts, host: None, module_id, first_code, likely_stubs: None }
        }
    };
    let branches = order.branches(lane)?;
    order.join(lane, branches)
}

impl Order<'_> {
    /// The branch with the host code is the longest, so it comes first.
    fn branches(&self, lane: &mut Lane) -> Result<Vec<Branch>, Halt> {
        let replay = self.replay;
        let mut passes = (0..replay.recipe.passes.len()).into_vec();
        passes.swap(0, self.host.as_ref().map_or(0, |host| host.pass.stubs_from));
        let all = |lane: &mut Lane| lane.fork(&passes, |lane, &pass| self.branch(lane, pass));
        let (Some(host), Some(stubs)) = (&self.host, &self.likely_stubs) else {
            return all(lane);
        };
        let (early, mut branches) = lane.both(
            |lane| Ok(host_compile::compile(&replay.tentatively(), lane, host, stubs).ok()),
            all,
        )?;
        if branches[0].assembly.is_none() {
            // The guess was right. If its compile failed, a second one has the error to report.
            branches[0].assembly = match early {
                Some(assembly) => Some(assembly),
                None => Some(host_compile::compile(replay, lane, host, stubs)?),
            };
        }
        Ok(branches)
    }

    fn branch(&self, lane: &mut Lane, index: usize) -> Result<Branch, Halt> {
        let replay = self.replay;
        let (pass, source) = (&replay.recipe.passes[index], &self.texts[index]);
        let cicc = Cicc::new(replay, pass, source, Some(&self.module_id));
        let code = match &self.first_code {
            Some(code) if index == 0 => code.clone(),
            _ => device::generate(&cicc, lane)?,
        };
        if !code.lacks_fingerprint {
            return self.after_cicc(lane, index, code);
        }
        let (branch, ()) = lane.both(
            |lane| self.after_cicc(lane, index, code.clone()),
            |lane| {
                device::keep_for_later(&cicc, lane, &code);
                Ok(())
            },
        )?;
        Ok(branch)
    }

    fn after_cicc(
        &self,
        lane: &mut Lane,
        pass: usize,
        mut code: DeviceCode,
    ) -> Result<Branch, Halt> {
        let (replay, stubs) = (self.replay, &code.made.stubs);
        let mut places = (0..replay.recipe.images.len()).into_vec();
        places.retain(|&place| replay.recipe.images[place].pass == pass);
        let make_images = |lane: &mut Lane| {
            lane.fork(&places, |lane, &place| Ok((place, self.image(lane, place, &code)?)))
        };
        let is_guessed = self.likely_stubs.as_ref() == Some(stubs);
        let (assembly, images) = match &self.host {
            Some(host) if host.pass.stubs_from == pass && !is_guessed => {
                host.remember_stubs(replay, stubs);
                let compile = |lane: &mut Lane| host_compile::compile(replay, lane, host, stubs);
                lane.both(|lane| compile(lane).map(Some), make_images)?
            }
            _ => (None, make_images(lane)?),
        };
        if let Some(check) = &replay.recipe.passes[pass].check {
            code.made.printed += &ptxas::check(replay, lane, check, &code.made.code)?;
        }
        Ok(Branch { code, images, assembly })
    }

    fn image(&self, lane: &mut Lane, place: usize, code: &DeviceCode) -> Result<MadeImage, Halt> {
        let bytes = match &self.replay.recipe.images[place].source {
            ImageSource::Ptxas(it) => return ptxas::assemble(self.replay, lane, place, it, code),
            ImageSource::Cicc => &code.made.code,
            ImageSource::SecondOutput => &code.made.second_output,
        };
        Ok(MadeImage { bytes: bytes.clone(), printed: String::new() })
    }

    /// Makes the product, and gathers what all the steps printed and read.
    fn join(&self, lane: &mut Lane, mut branches: Vec<Branch>) -> Result<Made<Artifact>, Halt> {
        let (replay, recipe) = (self.replay, self.replay.recipe);
        let (mut printed, mut reads) = (recipe.warnings.clone(), Vec::new());
        if let Some(host) = &self.host {
            printed += &host.source.printed;
            printed += &host.printed;
            reads.push(&host.source.reads);
        }
        for text in &self.texts {
            printed += &text.printed;
            reads.push(&text.reads);
        }
        let assembly = branches[0].assembly.take();
        let mut ptx = Vec::new();
        let mut images = vec![Vec::new(); recipe.images.len()];
        let mut printed_by_ptxas = vec![String::new(); recipe.images.len()];
        for branch in branches {
            printed += &branch.code.made.printed;
            if self.host.is_none() || replay.unit.keeps_ptx {
                ptx.extend_from_slice(&branch.code.made.code);
            }
            for (place, image) in branch.images {
                (images[place], printed_by_ptxas[place]) = (image.bytes, image.printed);
            }
        }
        printed += &printed_by_ptxas.concat();

        let packed = fatbinary::pack(replay, lane, &images)?;
        let bytes = match (&self.host, &assembly) {
            (Some(host), Some(assembly)) => {
                printed += &assembly.printed;
                reads.push(&assembly.reads);
                assemble::object(replay, lane, host, assembly, &packed)?
            }
            _ => packed.fatbin,
        };
        let reads = Some(Reads::union(reads.into_iter()));
        Ok(Made { value: Artifact { bytes, ptx, printed }, reads })
    }
}
