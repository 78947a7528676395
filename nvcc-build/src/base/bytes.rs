//! Substring search that is fast in a build script.

pub(crate) use super::os::find;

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
