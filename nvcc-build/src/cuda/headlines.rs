//! Tells what a compiler says in its own words from what it repeats of the source.
//!
//! Compilers echo the lines that they complain of, and the text of `#error` and `static_assert`. So
//! a search of their whole output finds whatever a source holds.

/// A line that starts a message.
pub(super) struct Headline<'a> {
    /// The source or header that the message is about.
    pub(super) file: Option<&'a str>,
    pub(super) text: &'a str,
    /// Whether the source may have chosen the words.
    pub(super) may_quote: bool,
}

/// The start of a line that names a place, and the rest of it.
pub(super) struct Position<'a> {
    pub(super) file: &'a str,
    pub(super) line: u32,
    pub(super) column: Option<u32>,
    pub(super) text: &'a str,
    is_gccs: bool,
}

/// What comes before a text of the source's that can have line breaks in it.
const LONG_QUOTES: [&str; 5] =
    ["static assertion", "static_assert", "#pragma message", "deprecated", "Pragma message"];

pub(super) fn headlines(output: &str) -> Vec<Headline<'_>> {
    let mut found = Vec::new();
    let mut is_in_quote = false;
    let mut lines = output.lines().peekable();
    while let Some(line) = lines.next() {
        // An excerpt is indented, but for an older clang's, which only has the caret below it.
        let is_excerpt = line.starts_with(char::is_whitespace)
            || is_caret(line)
            || lines.peek().is_some_and(|next| is_caret(next));
        if is_excerpt || line.is_empty() {
            is_in_quote = false;
            continue;
        }
        let place = place(line);
        if place.is_none() && is_in_quote {
            continue;
        }
        let Some(Position { file, text, is_gccs, .. }) = place else {
            found.push(Headline { file: None, text: line, may_quote: false });
            continue;
        };
        is_in_quote = LONG_QUOTES.iter().any(|start| text.contains(start));
        // After `#pragma GCC error`, nothing marks gcc's message as the source's.
        let may_quote =
            is_gccs || is_in_quote || text.contains("#error") || text.contains("#warning");
        found.push(Headline { file: Some(file), text, may_quote });
    }
    found
}

fn is_caret(line: &str) -> bool {
    line.contains('^') && line.chars().all(|c| " \t~^".contains(c))
}

/// Splits `k.cu:3:1: text`, which is gcc's form, or `k.cu(3): text`, which is nvcc's and cl's.
pub(super) fn place(line: &str) -> Option<Position<'_>> {
    line.match_indices(": ").find_map(|(at, _)| {
        let (place, text) = (&line[..at], &line[at + 2..]);
        if let Some((file, numbers)) = place.strip_suffix(')').and_then(|it| it.rsplit_once('(')) {
            let (line, column) = match numbers.split_once(',') {
                Some((line, column)) => (line.parse().ok()?, Some(column.parse().ok()?)),
                None => (numbers.parse().ok()?, None),
            };
            return Some(Position { file, line, column, text, is_gccs: false });
        }
        let (before, last) = without_number(place)?;
        let (file, line, column) = match without_number(before) {
            Some((file, line)) => (file, line, Some(last)),
            None => (before, last, None),
        };
        Some(Position { file, line, column, text, is_gccs: true })
    })
}

/// Splits `k.cu:3`.
pub(super) fn without_number(place: &str) -> Option<(&str, u32)> {
    let (before, number) = place.rsplit_once(':')?;
    Some((before, number.parse().ok()?))
}
