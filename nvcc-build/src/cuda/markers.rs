//! The lines by which a preprocessor says where its text came from: `# 12 "file" 1 3` from gcc and
//! clang, and `#line 12 "file"` from cl.

use crate::base::bytes::{contains, find, find_all, line_end, spliced};
use crate::base::collections::SortedSet;
use crate::base::places::{Place, Places};
use std::ops::Range;

pub(crate) struct Marker<'a> {
    pub(crate) line: u32,
    /// Empty if the file stays the same.
    pub(crate) quoted_file: &'a [u8],
    flags: &'a [u8],
}

impl<'a> Marker<'a> {
    /// Plain loops, since this runs unoptimised on thousands of lines.
    pub(crate) fn parse(text: &'a [u8]) -> Option<Self> {
        let mut rest = match text {
            [b'#', b' ', rest @ ..] | [b'#', b'l', b'i', b'n', b'e', b' ', rest @ ..] => rest,
            _ => return None,
        };
        let mut line = None;
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            line =
                Some(line.unwrap_or(0_u32).wrapping_mul(10).wrapping_add(u32::from(digit - b'0')));
            rest = after;
        }
        let [b' ', b'"', rest @ ..] = rest else {
            return Some(Self { line: line?, quoted_file: &[], flags: &[] });
        };
        let mut close = rest.len().checked_sub(1)?;
        while rest[close] != b'"' {
            close = close.checked_sub(1)?;
        }
        Some(Self { line: line?, quoted_file: &rest[..close], flags: &rest[close + 1..] })
    }

    pub(crate) fn file(&self) -> String {
        if !contains(self.quoted_file, "\\") {
            return String::from_utf8_lossy(self.quoted_file).into_owned();
        }
        let (mut name, mut rest) = (Vec::new(), self.quoted_file);
        loop {
            let byte;
            (byte, rest) = match rest {
                [] => return String::from_utf8_lossy(&name).into_owned(),
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                    ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), rest)
                }
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            };
            name.push(byte);
        }
    }

    /// Whether gcc or clang opens the file here, as it does not for a `#line` in the source.
    pub(crate) fn enters_file(&self) -> bool {
        self.flags.starts_with(b" 1")
    }

    pub(crate) fn enters_or_leaves(&self) -> bool {
        self.enters_file() || self.flags.starts_with(b" 2")
    }

    /// Appends a marker for another line or file. Unless it is to replace this one, it opens and closes none.
    pub(crate) fn write(
        &self,
        line: usize,
        quoted_file: &[u8],
        is_this_one: bool,
        text: &mut Vec<u8>,
    ) {
        let flags =
            if self.enters_or_leaves() && !is_this_one { &self.flags[2..] } else { self.flags };
        for piece in [format!("# {line} \"").as_bytes(), quoted_file, b"\"", flags, b"\n"] {
            text.extend_from_slice(piece);
        }
    }

    pub(crate) fn is_system_code(&self) -> bool {
        self.flags.contains(&b'3')
    }
}

/// The text from one marker of gcc or clang up to the next.
pub(crate) struct Stretch<'a> {
    /// `None` for what comes before the first, or after a line that only looks like one.
    pub(crate) marker: Option<Marker<'a>>,
    /// Where it starts and ends in the text, its marker included.
    pub(crate) range: Range<usize>,
    /// What follows the marker's line.
    pub(crate) body: &'a [u8],
    /// Whether the last marker so far names a header of the tools.
    pub(crate) in_system: bool,
}

pub(crate) fn stretches<'a>(
    text: &'a [u8],
    is_system: &dyn Fn(&str) -> bool,
) -> impl Iterator<Item = Stretch<'a>> {
    let (mut at, mut quoted_file, mut in_system) = (0, &b""[..], false);
    std::iter::from_fn(move || {
        if at >= text.len() {
            return None;
        }
        let (start, marker_end) = (at, line_end(text, at));
        at =
            find(&text[marker_end..], b"\n# ").map_or(text.len(), |length| marker_end + length + 1);
        let marker =
            Marker::parse(&text[start..marker_end]).filter(|it| !it.quoted_file.is_empty());
        if let Some(marker) = marker.as_ref().filter(|it| it.quoted_file != quoted_file) {
            (quoted_file, in_system) = (marker.quoted_file, is_system(&marker.file()));
        }
        let body = &text[at.min(marker_end + 1)..at];
        Some(Stretch { marker, range: start..at, body, in_system })
    })
}

impl<'a> Stretch<'a> {
    /// The lines that are not blank, each with its number.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (u32, &'a [u8])> + use<'a> {
        let (body, mut at) = (self.body, 0);
        let first = self.marker.as_ref().map_or(0, |marker| marker.line);
        let lines = std::iter::from_fn(move || {
            let line = body.get(at..line_end(body, at.min(body.len())))?;
            at += line.len() + 1;
            Some(line)
        });
        (first..=u32::MAX).zip(lines).filter(|(_, line)| !line.trim_ascii().is_empty())
    }
}

/// The text with a portable path in each marker. A path in the code itself stays.
pub(crate) fn portable(text: &[u8], places: &Places) -> Vec<u8> {
    respell(text, places, |place| [place.folder_and_slash(), place.mark_and_slash()])
}

/// The reverse of `portable`, with this build's folders.
pub(crate) fn local(text: &[u8], places: &Places) -> Vec<u8> {
    respell(text, places, |place| [place.mark_and_slash(), place.folder_and_slash()])
}

fn respell(text: &[u8], places: &Places, old_and_new: fn(&Place) -> [String; 2]) -> Vec<u8> {
    // A marker escapes these, so such a folder is never found in one, and cannot be put into one.
    let plain = places.all().iter().filter(|place| !place.folder.contains(['"', '\\']));
    let mut edits = Vec::new();
    for place in plain {
        let [old, new] = old_and_new(place);
        let (old, new) = (format!(" \"{old}"), format!(" \"{new}"));
        for at in find_all(text, &old).filter(|&at| ends_in_a_line_number(&text[..at])) {
            edits.push((at..at + old.len(), new.clone()));
        }
    }
    spliced(text, edits)
}

fn ends_in_a_line_number(mut text: &[u8]) -> bool {
    while let [before @ .., b'0'..=b'9'] = text {
        text = before;
    }
    text == b"# " || text.ends_with(b"\n# ") || text.ends_with(b"\n#line ")
}

/// The files that any compiler's markers name with their first line, as each does on entering one.
#[cfg_attr(not(any(test, feature = "bindgen")), expect(dead_code))]
pub(crate) fn entered_files(text: &[u8]) -> SortedSet<String> {
    let starts = ["\n# 1 \"", "\n#line 1 \""].into_iter().flat_map(|start| find_all(text, start));
    let markers = starts.filter_map(|at| Marker::parse(&text[at + 1..line_end(text, at + 1)]));
    // With `-g`, gcc names the working folder, with two slashes at its end.
    let is_file = |name: &String| !name.starts_with('<') && !name.ends_with("//");
    markers.map(|marker| marker.file()).filter(is_file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_markers_of_gcc_clang_and_cl() {
        let text = b"\n# 1 \"/pkg//\"\n# 1 \"<built-in>\" 1\n# 1 \"a \\\"b\\\".h\" 1 3\nint x;\n\
                     # 1 \"\\303\\251.h\" 1\n#line 1 \"C:\\\\k.cu\"\r\n";
        assert_eq!(Vec::from_iter(entered_files(text)), ["C:\\k.cu", "a \"b\".h", "é.h"]);
    }
}
