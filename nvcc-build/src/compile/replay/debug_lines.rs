//! Lets host code with debug information outlive a comment that moves its lines.
//!
//! gcc compiles a text in which the project's lines are numbered by their order, which a comment does
//! not change. The true numbers are then written into the assembly, whether it is fresh or stored.

use crate::base::bytes::{contains, find, find_all, line_end};
use crate::cuda::markers::Marker;
use std::collections::HashMap;

/// Larger than any true line, and large enough that gcc gives each number four bytes.
const FIRST: usize = 100_000_000;

pub(super) struct Renumbered {
    pub(super) text: Vec<u8>,
    /// The true line for each number from `FIRST` on.
    lines: Vec<u32>,
}

impl Renumbered {
    pub(super) fn of(text: &[u8], is_system: impl Fn(&str) -> bool) -> Self {
        let mut renumbered = Self { text: Vec::with_capacity(text.len()), lines: Vec::new() };
        let mut numbers = HashMap::new();
        let (mut quoted_file, mut in_system) = (&b""[..], false);
        let mut at = 0;
        while at < text.len() {
            let marker_end = line_end(text, at);
            let end = find(&text[marker_end..], b"\n# ")
                .map_or(text.len(), |length| marker_end + length + 1);
            let marker =
                Marker::parse(&text[at..marker_end]).filter(|it| !it.quoted_file.is_empty());
            if let Some(marker) = marker.as_ref().filter(|marker| marker.quoted_file != quoted_file)
            {
                (quoted_file, in_system) = (marker.quoted_file, is_system(&marker.file()));
            }
            let Some(marker) = marker.filter(|_| !in_system) else {
                renumbered.text.extend_from_slice(&text[at..end]);
                at = end;
                continue;
            };
            // The first marker names the file that is compiled, and others open and close headers.
            if at == 0 || marker.flags.starts_with(b" 1") || marker.flags.starts_with(b" 2") {
                renumbered.mark(1, quoted_file, marker.flags);
            }
            let flags = &marker.flags[find(marker.flags, b" 3").unwrap_or(marker.flags.len())..];
            let (mut start, mut line) = (marker_end + 1, marker.line);
            while start < end {
                let stop = line_end(text, start);
                if !text[start..stop].trim_ascii().is_empty() {
                    let number = *numbers.entry((quoted_file, line)).or_insert_with(|| {
                        renumbered.lines.push(line);
                        FIRST + renumbered.lines.len() - 1
                    });
                    renumbered.mark(number, quoted_file, flags);
                    renumbered.text.extend_from_slice(&text[start..stop]);
                    renumbered.text.push(b'\n');
                }
                (start, line) = (stop + 1, line.saturating_add(1));
            }
            at = end;
        }
        renumbered
    }

    fn mark(&mut self, number: usize, quoted_file: &[u8], flags: &[u8]) {
        for piece in [format!("# {number} \"").as_bytes(), quoted_file, b"\"", flags, b"\n"] {
            self.text.extend_from_slice(piece);
        }
    }

    /// `assembly` was made with `-dA`, whose comments tell a line from any other number.
    pub(super) fn restore(&self, assembly: &[u8]) -> Vec<u8> {
        // Where each line's number starts: `.loc FILE LINE`, or `.long LINE # DW_AT_decl_line`.
        let mut places: Vec<_> = find_all(assembly, "\n\t.loc ")
            .filter_map(|at| Some(at + 8 + find(&assembly[at + 7..], b" ")?))
            .collect();
        for at in find_all(assembly, "DW_AT_decl_line").chain(find_all(assembly, "DW_AT_call_line"))
        {
            let mut start =
                assembly[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            // A line that many entries share stands in the table of their forms, after the form.
            if assembly[..at].ends_with(b"(") {
                let form = (line_end(assembly, at) + 1).min(assembly.len());
                if !contains(&assembly[form..line_end(assembly, form)], "DW_FORM_implicit_const") {
                    continue;
                }
                start = line_end(assembly, form) + 1;
            }
            if let Some([b'\t', b'.', rest @ ..]) = assembly.get(start..) {
                places.extend(
                    rest.iter().position(u8::is_ascii_whitespace).map(|length| start + 3 + length),
                );
            }
        }
        places.sort_unstable();
        let (mut restored, mut copied) = (Vec::with_capacity(assembly.len()), 0);
        for at in places {
            let length = assembly[at..].iter().position(u8::is_ascii_whitespace).unwrap_or(0);
            if let Some(line) = self.true_line(&assembly[at..at + length]).filter(|_| at >= copied)
            {
                restored.extend_from_slice(&assembly[copied..at]);
                restored.extend_from_slice(line.to_string().as_bytes());
                copied = at + length;
            }
        }
        restored.extend_from_slice(&assembly[copied..]);
        restored
    }

    fn true_line(&self, word: &[u8]) -> Option<u32> {
        let word = std::str::from_utf8(word).ok().filter(|word| word.len() == 9)?;
        let number = match word.strip_prefix("0x") {
            Some(digits) => usize::from_str_radix(digits, 16),
            None => word.parse(),
        };
        self.lines.get(number.ok()?.checked_sub(FIRST)?).copied()
    }
}
