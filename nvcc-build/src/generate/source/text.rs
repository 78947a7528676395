//! A source as the real preprocessor leaves it.

use crate::base::bytes::{find_all, line_end};
use crate::base::error::{ErrorKind, Result};
use crate::base::fs;
use crate::cuda::arch::{Arch, Archs};
use crate::cuda::dialect::fill_all;
use crate::engine::inputs::Reads;
use crate::engine::jobs::Lane;
use crate::engine::{Step, Task};
use crate::plan::{Language, Product, Unit};
use std::collections::BTreeSet;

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

pub(crate) fn preprocess(task: &Task, lane: &mut Lane, unit: &Unit, side: Side) -> Result<Text> {
    let config = task.session.config;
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
    task.run(lane, &Step::light("preprocess for libclang", 0.0), ErrorKind::Compile, &command)?;
    let bytes = fs::read(&output)?;
    let files = marked_files(&bytes);
    let files = files.iter().map(String::as_str).chain([unit.source.as_str()]);
    Ok(Text { reads: task.session.inputs.reads(files), bytes })
}

/// The files in the lines `# 1 "file"` and `#line 1 "file"`.
fn marked_files(text: &[u8]) -> BTreeSet<String> {
    // The marker on entering a file has line 1.
    let starts = ["\n# 1 \"", "\n#line 1 \""];
    let starts = starts.iter().flat_map(|start| find_all(text, start).map(|at| at + start.len()));
    let lines: BTreeSet<_> = starts.map(|at| &text[at..line_end(text, at)]).collect();
    // With `-g`, gcc names the working folder, with two slashes at its end.
    let is_file = |name: &String| !name.starts_with('<') && !name.ends_with("//");
    lines.into_iter().map(unquote).filter(is_file).collect()
}

fn unquote(mut rest: &[u8]) -> String {
    let mut name = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [] | [b'"', ..] => return String::from_utf8_lossy(&name).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
            }
            [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
        };
        name.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_markers_of_gcc_clang_and_cl() {
        let text = b"\n# 1 \"/pkg//\"\n# 1 \"<built-in>\" 1\n# 1 \"a \\\"b\\\".h\" 1 3\nint x;\n\
                     # 1 \"\\303\\251.h\" 1\n#line 1 \"C:\\\\k.cu\"\r\n";
        assert_eq!(Vec::from_iter(marked_files(text)), ["C:\\k.cu", "a \"b\".h", "é.h"]);
    }
}
