//! Substring search and replacement that are fast in a build script.

use super::collections::sort_by;
pub(crate) use super::os::find;
use std::ops::Range;

pub(crate) fn contains(haystack: &[u8], needle: &str) -> bool {
    find(haystack, needle.as_bytes()).is_some()
}

/// The start of each occurrence of a needle that is not empty.
pub(crate) fn find_all<'a>(haystack: &'a [u8], needle: &'a str) -> impl Iterator<Item = usize> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + find(&haystack[from..], needle.as_bytes())?;
        from = at + needle.len();
        Some(at)
    })
}

/// The index of the newline that ends the line at `from`, or the length of the text.
pub(crate) fn line_end(text: &[u8], from: usize) -> usize {
    find(&text[from..], b"\n").map_or(text.len(), |length| from + length)
}

/// The text with each of these ranges replaced. One that overlaps an earlier one is passed over.
pub(crate) fn spliced(text: &[u8], mut edits: Vec<(Range<usize>, String)>) -> Vec<u8> {
    sort_by(&mut edits, &|(a, _), (b, _)| a.start.cmp(&b.start));
    let (mut new, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            new.extend_from_slice(&text[copied..range.start]);
            new.extend_from_slice(replacement.as_bytes());
            copied = range.end;
        }
    }
    new.extend_from_slice(&text[copied..]);
    new
}
