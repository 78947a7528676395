//! How a text file was saved, as far as its first bytes tell. It serves to explain a failure.

use crate::base::fs;
use std::fmt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Encoding {
    /// ASCII, or anything that extends it.
    Plain,
    Utf8WithMark,
    Utf16,
    Utf32,
}

impl Encoding {
    /// A file that cannot be read counts as plain.
    pub(crate) fn of_file(path: &Path) -> Self {
        match fs::read_start(path, 4)[..] {
            [0xef, 0xbb, 0xbf, ..] => Self::Utf8WithMark,
            [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => Self::Utf32,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0] | [0, _, 0, _] => Self::Utf16,
            _ => Self::Plain,
        }
    }

    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Self::Utf16 | Self::Utf32)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plain => "plain text",
            Self::Utf8WithMark => "UTF-8 with a byte-order mark",
            Self::Utf16 => "UTF-16",
            Self::Utf32 => "UTF-32",
        })
    }
}
