//! Finds the GPU code in a file, with no toolkit and within fixed limits of time and memory.
//!
//! Nothing here refers to the rest of the crate, so that the fuzz test can include it.

mod container;
mod cubin;
mod fatbin;
mod image;
mod input;
mod ptx;

use std::io::{Read, Seek};

use anyhow::{Result, ensure};

pub use cubin::Kernel;
pub use image::{Image, Kind, Module, Target};
use input::Input;

/// The largest image that is unpacked to learn its module's toolkit.
const MAX_SAMPLE_BYTES: u64 = 8 << 20;
/// Once this much was unpacked, the toolkit of the remaining modules stays unknown.
const MAX_TOTAL_SAMPLE_BYTES: u64 = 128 << 20;
/// All that is unpacked to list kernels.
const MAX_TOTAL_UNPACKED_BYTES: u64 = 16 << 30;

/// An opened file and the GPU code in it.
pub struct Binary<R> {
    input: Input<R>,
    /// What the file is, such as "static library".
    pub format: &'static str,
    pub modules: Vec<Module>,
}

impl<R: Read + Seek + Clone> Binary<R> {
    pub fn read(file: R) -> Result<Self> {
        let mut input = Input::new(file)?;
        let container::Found { format, mut modules, is_device_linked } =
            container::find(&mut input)?;
        let mut allowance = MAX_TOTAL_SAMPLE_BYTES;
        for module in &mut modules {
            module.superseded = module.relocatable && is_device_linked;
            let sass = module.images.iter().filter(|it| it.kind == Kind::Sass);
            let Some(sample) = sass.min_by_key(|it| it.payload.cost()) else {
                continue;
            };
            let cost = sample.payload.cost();
            if cost <= MAX_SAMPLE_BYTES.min(allowance) {
                allowance -= cost;
                let summary = cubin::summarize(&sample.payload.unpack(&mut input)?)?;
                module.toolkit = summary.toolkit;
                // One architecture may have had its kernels removed by `#if`, so all must be small.
                module.empty = summary.empty && module.images.iter().all(Image::is_tiny);
            }
        }
        Ok(Self { input, format, modules })
    }

    /// The kernels of every SASS image. After a device link, those of its inputs are left out.
    pub fn kernels(&mut self) -> Result<Vec<Kernel>> {
        let modules = self.modules.iter().filter(|module| !module.superseded);
        let images = modules.flat_map(|module| &module.images);
        let images: Vec<_> = images.filter(|image| image.kind == Kind::Sass).collect();
        ensure!(
            images.iter().map(|image| image.payload.cost()).sum::<u64>()
                <= MAX_TOTAL_UNPACKED_BYTES,
            "its images unpack to more than the limit of {} GiB",
            MAX_TOTAL_UNPACKED_BYTES >> 30
        );
        let (mut kernels, mut names) = (Vec::new(), cubin::NameBudget::default());
        for image in images {
            let bytes = image.payload.unpack(&mut self.input)?;
            kernels.extend(cubin::kernels(&bytes, image.target, &mut names)?);
        }
        Ok(kernels)
    }
}
