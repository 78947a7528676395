//! Reads the PTX that cicc writes as a list of variables and functions.

use crate::base::bytes::{contains, find, find_all, line_end};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Of a function or a kernel.
    Declaration,
    Variable,
    Function,
    Kernel,
}

#[derive(Clone)]
pub(super) struct Item {
    pub(super) kind: Kind,
    pub(super) name: String,
    /// Whole lines.
    pub(super) text: Vec<u8>,
}

/// Returns the directives at the top too. `Err` has the line that is not understood.
pub(super) fn parse(ptx: &[u8]) -> Result<(&[u8], Vec<Item>), String> {
    let last_directive = find(ptx, b"\n.address_size ").ok_or("no address size")?;
    let mut at = line_end(ptx, last_directive + 1);
    let (header, mut items) = (&ptx[..at], Vec::new());
    while at < ptx.len() {
        let line = ptx[at..line_end(ptx, at)].trim_ascii();
        if line.is_empty() || line.starts_with(b"//") {
            at = line_end(ptx, at) + 1;
            continue;
        }
        // A variable's values can be megabytes.
        let head = String::from_utf8_lossy(&line[..find(line, b" = ").unwrap_or(line.len())]);
        let item = item(&head, &ptx[at..]).ok_or(head)?;
        at += item.text.len();
        items.push(item);
    }
    Ok((header, items))
}

fn item(head: &str, text: &[u8]) -> Option<Item> {
    let is_linkage = |word: &&str| [".visible", ".extern", ".weak", ".common"].contains(word);
    let first = head.split_whitespace().find(|word| !is_linkage(word))?;
    let name = head.split_whitespace().next_back()?.split(['(', '[', ';']).next()?.to_owned();
    let mut end = line_end(text, 0);
    let mut kind = match first {
        _ if name.is_empty() => return None,
        ".global" | ".const" | ".shared" if text[end - 1] == b';' => Kind::Variable,
        ".func" => Kind::Function,
        ".entry" => Kind::Kernel,
        _ => return None,
    };
    if kind != Kind::Variable {
        let semicolon = find(text, b";")?;
        if contains(&text[..semicolon], "{") {
            end = body_end(text)?;
        } else {
            (kind, end) = (Kind::Declaration, line_end(text, semicolon));
        }
    }
    Some(Item { kind, name, text: text.get(..=end)?.to_vec() })
}

/// Inline assembly can have a brace at the start of a line too.
fn body_end(text: &[u8]) -> Option<usize> {
    let (mut counted, mut begun, mut ended) = (0, 0, 0);
    for brace in find_all(text, "\n}\n") {
        begun += find_all(&text[counted..brace], "// begin inline asm").count();
        ended += find_all(&text[counted..brace], "// end inline asm").count();
        if begun == ended {
            return Some(brace + 2);
        }
        counted = brace;
    }
    None
}

/// Each name in the text that starts so, and where it is.
pub(super) fn names_from<'a>(text: &'a [u8], start: &str) -> Vec<(usize, &'a [u8])> {
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$';
    let mut names = Vec::new();
    for at in find_all(text, start) {
        let mut end = at + start.len();
        while end < text.len() && is_in_name(text[end]) {
            end += 1;
        }
        if at == 0 || !is_in_name(text[at - 1]) {
            names.push((at, &text[at..end]));
        }
    }
    names
}

/// The digits from `start` on, if any.
pub(super) fn number_at(text: &[u8], start: usize) -> Range<usize> {
    let mut end = start;
    while let Some(b'0'..=b'9') = text.get(end) {
        end += 1;
    }
    start..end
}
