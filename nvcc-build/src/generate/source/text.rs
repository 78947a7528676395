//! A source as the real preprocessor leaves it.

use super::Reading;
use crate::base::{ErrorKind, Result, fs};
use crate::cuda::dialect::fill_all;
use crate::cuda::{Arch, Archs, markers};
use crate::engine::{Lane, Reads, Step};
use crate::plan::{Language, Product};

/// Which of nvcc's passes over a source.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Host,
    Device(Arch),
}

pub(crate) struct Text {
    pub(super) bytes: Vec<u8>,
    pub(crate) reads: Reads,
}

pub(crate) fn preprocess(
    Reading { context, task, unit }: &Reading,
    lane: &mut Lane,
    side: Side,
) -> Result<Text> {
    let config = context.config;
    let output = task.scratch()?.join("text.ii");
    let archs = match side {
        Side::Host => Archs::only_ptx(unit.archs.virtuals()),
        Side::Device(arch) => Archs::only_ptx([arch]),
    };
    let mut command = unit.uncompressed(Product::Object, archs).invocation(config);
    let is_cuda = unit.language == Language::Cuda;
    // `nvcc -E` is a device pass, which differs from the host's by this macro.
    command = command.args((is_cuda && side == Side::Host).then_some("-U__CUDA_ARCH__"));
    command = command.args(fill_all(unit.dialect(config).preprocess_to, &output)).arg(&unit.source);
    task.execute(lane, &Step::light("preprocess for libclang", 0.0), ErrorKind::Compile, &command)?;
    let bytes = fs::read(&output)?;
    let files = markers::entered_files(&bytes);
    let files = files.iter().map(String::as_str).chain([unit.source.as_str()]);
    Ok(Text { reads: context.engine.inputs.reads(files), bytes })
}
