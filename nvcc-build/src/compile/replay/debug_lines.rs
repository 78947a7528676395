//! Lets host code with debug information outlive a comment that moves its lines.
//!
//! gcc compiles a text in which the project's lines are numbered by their order, which a comment does
//! not change. The true numbers are then written into the assembly, whether it is fresh or stored.

use crate::base::bytes::{contains, find, find_all, line_end, spliced};
use crate::base::collections::{Gather, PushAll};
use crate::cuda::markers::stretches;
use std::collections::HashMap;

/// Larger than any true line, and large enough that gcc gives each number four bytes.
const FIRST: usize = 100_000_000;

pub(super) struct Renumbered {
    pub(super) text: Vec<u8>,
    /// The true line for each number from `FIRST` on.
    lines: Vec<u32>,
}

impl Renumbered {
    pub(super) fn of(text: &[u8], is_system: &dyn Fn(&str) -> bool) -> Self {
        let mut renumbered = Self { text: Vec::with_capacity(text.len()), lines: Vec::new() };
        let (mut numbers, mut is_in_preamble) = (HashMap::new(), true);
        for stretch in stretches(text, is_system) {
            // cudafe++ puts a preamble on lines 1 to 3, before cuda_runtime.h. Code that is on those
            // lines too must not share their numbers, or a comment above it would change the text.
            if is_in_preamble && stretch.in_system && !numbers.is_empty() {
                numbers.clear();
                is_in_preamble = false;
            }
            let Some(marker) = stretch.marker.as_ref().filter(|_| !stretch.in_system) else {
                renumbered.text.extend_from_slice(&text[stretch.range]);
                continue;
            };
            // The first marker names the file that is compiled.
            if stretch.range.start == 0 || marker.enters_or_leaves() {
                marker.write(1, marker.quoted_file, true, &mut renumbered.text);
            }
            for (line, code) in stretch.lines() {
                let number = *numbers.entry((marker.quoted_file, line)).or_insert_with(|| {
                    renumbered.lines.push(line);
                    FIRST + renumbered.lines.len() - 1
                });
                marker.write(number, marker.quoted_file, false, &mut renumbered.text);
                renumbered.text.extend_from_slice(code);
                renumbered.text.push(b'\n');
            }
        }
        renumbered
    }

    /// `assembly` was made with `-dA`, whose comments tell a line from any other number.
    pub(super) fn restore(&self, assembly: &[u8]) -> Vec<u8> {
        // Where each line's number starts: `.loc FILE LINE`, or `.long LINE # DW_AT_decl_line`.
        let mut places = find_all(assembly, "\n\t.loc ")
            .filter_map(|at| Some(at + 8 + find(&assembly[at + 7..], b" ")?))
            .into_vec();
        let mut attributes = find_all(assembly, "DW_AT_decl_line").into_vec();
        attributes.push_all(find_all(assembly, "DW_AT_call_line"));
        for at in attributes {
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
                places.push_all(
                    rest.iter().position(u8::is_ascii_whitespace).map(|length| start + 3 + length),
                );
            }
        }
        let mut edits = Vec::new();
        for at in places {
            let end = at + assembly[at..].iter().position(u8::is_ascii_whitespace).unwrap_or(0);
            edits.push_all(self.true_line(&assembly[at..end]).map(|it| (at..end, it.to_string())));
        }
        spliced(assembly, edits)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_on_the_lines_of_the_preamble_is_numbered_like_any_other() {
        let with_code_on = |line: u32| {
            let text = format!(
                "# 1 \"k.cu\"\nint preamble;\n# 1 \"/usr/h\"\nint h;\n# {line} \"k.cu\"\nint code;\n"
            );
            Renumbered::of(text.as_bytes(), &|file| file.starts_with("/usr"))
        };
        assert_eq!(with_code_on(1).text, with_code_on(9).text);
        assert_eq!([with_code_on(1).lines, with_code_on(9).lines], [[1, 1], [1, 9]]);
    }
}
