//! What the text of one source or header means for caching. The reading is textual: a word in a
//! comment or in a branch that is off counts too, which costs time only.

use crate::base::bytes::{contains, find, find_all, line_end};
use crate::base::collections::{Gather, PushAll};

/// They bring in the clock.
pub(super) const CLOCK_WORDS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
/// They bring in a file that no depfile lists.
pub(crate) const EMBEDDING_WORDS: [&str; 6] =
    [".incbin", ".INCBIN", ".include ", ".include\\", "#embed", "__has_embed"];

const HEADER_ENDINGS: [&str; 12] =
    ["h", "hh", "hpp", "hxx", "cuh", "cu", "c", "inc", "inl", "def", "ipp", "tpp"];

#[derive(Default)]
pub(super) struct Contents {
    /// Why a result that read this file must not be stored.
    pub(super) untrackable: Option<&'static str>,
    pub(super) embeds_files: bool,
    /// Those of `Search::keywords` that it has.
    pub(super) keywords: Vec<&'static str>,
    /// The names that it may ask `__has_include` about.
    pub(super) probes: Vec<String>,
    /// These three are known for the project's files alone.
    pub(super) includes: Vec<String>,
    pub(super) includes_by_macro: bool,
    pub(super) is_read_once: bool,
}

impl Contents {
    pub(super) fn of(text: &[u8], is_system: bool, keywords: &[&'static str]) -> Self {
        let find_word =
            |words: &[&'static str]| words.iter().copied().find(|it| contains(text, it));
        let embedding = find_word(&EMBEDDING_WORDS);
        let mut contents = Self {
            untrackable: find_word(&CLOCK_WORDS).or(embedding),
            embeds_files: embedding.is_some(),
            keywords: keywords.iter().copied().filter(|word| contains(text, word)).into_vec(),
            ..Self::default()
        };
        if is_system {
            for at in find_all(text, "has_include").chain(find_all(text, "HAS_INCLUDE")) {
                let line = String::from_utf8_lossy(&text[at..line_end(text, at)]);
                let argument = line.split_once('(').map_or("", |(_, rest)| rest);
                contents.probes.push_all(literal_name(argument).map(String::from));
            }
            return contents;
        }
        let mut at = 0;
        while let Some(distance) = find(&text[at..], b"#") {
            let start = at + distance + 1;
            at = line_end(text, start);
            while at < text.len() && text[start..at].trim_ascii_end().ends_with(b"\\") {
                at = line_end(text, at + 1);
            }
            let line = String::from_utf8_lossy(&text[start..at]);
            contents.add_directive(&line.replace("\\\r\n", "").replace("\\\n", ""));
        }
        contents
    }

    /// `line` is what follows the `#`.
    fn add_directive(&mut self, line: &str) {
        let line = without_leading_space(line);
        let (name, rest) = line.split_at(line.len() - line.trim_start_matches(is_in_word).len());
        match name {
            "include" | "include_next" | "import" => match literal_name(rest) {
                Some(name) => self.includes.push(name.to_owned()),
                None => {
                    self.includes_by_macro = true;
                    self.includes.push_all(header_names(rest).map(String::from));
                }
            },
            "embed" => {
                (self.untrackable, self.embeds_files) = (Some("#embed"), true);
                self.probes.push_all(literal_name(rest).map(String::from));
            }
            "pragma" => self.is_read_once |= rest.contains("once"),
            "define" => {
                self.includes.push_all(header_names(rest).map(String::from));
                // The uses of a macro with such a name are found as those of `__has_include` are.
                let defined =
                    rest.trim_start().split(|c| !is_in_word(c)).next().unwrap_or_default();
                self.add_probes(rest, asks_for_a_header(defined));
            }
            "if" | "elif" => {
                self.probes.push_all(header_names(rest).map(String::from));
                self.add_probes(rest, false);
            }
            _ => {}
        }
    }

    fn add_probes(&mut self, mut rest: &str, may_pass_names_on: bool) {
        let mut previous = "";
        while let Some(start) = rest.find(is_in_word) {
            let after = rest[start..].trim_start_matches(is_in_word);
            let word = &rest[start..rest.len() - after.len()];
            if asks_for_a_header(word) && previous != "defined" {
                let argument = without_leading_space(after).strip_prefix('(');
                match argument.and_then(literal_name) {
                    Some(name) => self.probes.push(name.to_owned()),
                    None if may_pass_names_on => {}
                    // A flag such as `HAS_INCLUDE_FOO`.
                    None if argument.is_none() && !word.starts_with("__has_include") => {}
                    None => self.untrackable = Some("a __has_include of a macro"),
                }
            }
            (previous, rest) = (word, after);
        }
    }
}

/// Libraries wrap `__has_include` in macros such as `MY_HAS_INCLUDE`.
fn asks_for_a_header(word: &str) -> bool {
    word.contains("has_include") || word.contains("HAS_INCLUDE") || word == "__has_embed"
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// A comment is a space too.
fn without_leading_space(text: &str) -> &str {
    let mut text = text.trim_start();
    while let Some((_, after)) =
        text.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
    {
        text = after.trim_start();
    }
    text
}

fn literal_name(argument: &str) -> Option<&str> {
    let name = without_leading_space(argument).strip_prefix(['<', '"'])?;
    name.split_once(['>', '"']).map(|(name, _)| name)
}

/// The words that look like the name of a header, since a macro may hand any of them to `#include`.
pub(super) fn header_names(text: &str) -> impl Iterator<Item = &str> {
    let text = if text.contains('.') { text } else { "" };
    let words = text.split(|c: char| c.is_whitespace() || "\"<>(),=".contains(c));
    words.filter(|word| word.rsplit_once('.').is_some_and(|(_, end)| HEADER_ENDINGS.contains(&end)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_names_through_wrappers_and_gives_up_on_macros() {
        let text = "\u{feff}#if defined(__has_include)\n#define MY_HAS_INCLUDE(x) __has_include(x)\n\
                    #if MY_HAS_INCLUDE( <a/b>) && __has_include_next /**/ \\\r\n(\"c\")\n\
                    # include /* why */ \"d e\"\r\n#define F STRING(f/g.h)\n#include F";
        let contents = Contents::of(text.as_bytes(), false, &[]);
        assert_eq!(contents.probes, ["a/b", "c"]);
        assert_eq!(contents.includes, ["d e", "f/g.h"]);
        assert!(contents.includes_by_macro && contents.untrackable.is_none());
        let embeds = Contents::of(b"# embed <a.bin>\n#if __has_embed(\"b\")", false, &[]);
        assert!(embeds.embeds_files && embeds.probes == ["a.bin", "b"]);
        for text in [
            "# embed NAME",
            "#if __has_include(NAME)",
            "#define HAVE(x) __has_include(x)",
            "#define HAVE __has_include",
        ] {
            assert!(Contents::of(text.as_bytes(), false, &[]).untrackable.is_some(), "{text}");
        }
    }
}
