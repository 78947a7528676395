//! The C source in which fatbinary wraps device code for the host compiler.
//!
//! nvcc has the host compile wait for it, and so for every architecture. Here the host code is
//! compiled around a *frame*: that source without its data, which the assembler reads later.

use crate::base::bytes::find;

pub(super) const FATBIN_SOURCE_FILE: &str = "fatbin.c";

/// The assembler looks in the working folder first, so this must be no name of the user's.
pub(super) const DEVICE_CODE_FILE: &str = "nvcc-build-device-code.fatbin";

const DATA_LINE: &[u8] = b"\n\".quad ";
const AFTER_DATA: &[u8] = b"\n\".text\\n\");";
const ARRAY: &str = "fatbinData[";

/// The source with its data replaced, and the number of bytes that the data had. The result is the
/// same for any device code. `None` if the source is not of the known form.
pub(super) fn frame(source: &[u8]) -> Option<(Vec<u8>, usize)> {
    let data = find(source, DATA_LINE)?;
    let after = data + find(&source[data..], AFTER_DATA)?;
    let tail = std::str::from_utf8(&source[after..]).ok()?;
    let (before_length, rest) = tail.split_once(ARRAY)?;
    let (words, rest) = rest.split_once(']')?;
    let replacement =
        format!("\n\".incbin \\\"{DEVICE_CODE_FILE}\\\"\\n\"{before_length}{ARRAY}]{rest}");
    Some((
        [&source[..data], replacement.as_bytes()].concat(),
        words.parse::<usize>().ok()?.checked_mul(8)?,
    ))
}
