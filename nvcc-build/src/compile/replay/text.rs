//! What later steps need to know of a preprocessed text, without keeping the text.

use crate::base::Digest;
use crate::base::bytes::{contains, find_all};
use crate::base::collections::{PushAll, SortedSet, sort};
use crate::cuda::markers::stretches;
use crate::engine::inputs::EMBEDDING_WORDS;
use crate::engine::stored_fields;

/// With these, equal tokens on other lines or in other files give other code.
const POSITION_WORDS: [&str; 4] =
    ["__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE", "source_location"];

/// The functions of libdevice that choose other code for 80 than for 86 and 89, and the intrinsic
/// through which they ask. `scripts/libdevice-arch-tests.sh` lists them for a toolkit.
const ARCH_WORDS: [&str; 4] = ["sinpi", "cospi", "tgamma", "__nvvm_reflect"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Text {
    pub(super) exact: Digest,
    /// Of the text without the project's line markers, blank lines and indentation.
    pub(super) tokens: Digest,
    pub(super) positions_matter: bool,
    /// Whether it may use one of `ARCH_WORDS`.
    pub(super) asks_for_arch: bool,
    /// Whether the assembler may be told to read a file.
    pub(super) embeds_files: bool,
}

stored_fields!(Text { exact, tokens, positions_matter, asks_for_arch, embeds_files });

impl Text {
    /// Also returns the files that were read. System headers are hashed as they stand, in bulk,
    /// since they are most of the text and no edit moves their lines.
    pub(super) fn analyse(
        text: &[u8],
        is_system: &dyn Fn(&str) -> bool,
    ) -> (Self, SortedSet<String>) {
        let mut tokens = blake3::Hasher::new();
        let mut files = SortedSet::new();
        let mut arch_words = Vec::new();
        for word in ARCH_WORDS {
            arch_words.push_all(find_all(text, word));
        }
        sort(&mut arch_words);
        arch_words.reverse();
        let mut asks_for_arch = false;

        let mut unhashed = 0;
        for stretch in stretches(text, is_system) {
            let (marker, in_system) = (stretch.marker.as_ref(), stretch.in_system);
            if let Some(marker) = marker.filter(|it| stretch.range.start == 0 || it.enters_file()) {
                files.insert(marker.file());
            }
            while arch_words.last().is_some_and(|place| *place < stretch.range.end) {
                arch_words.pop();
                asks_for_arch |=
                    !marker.is_some_and(|it| in_system && only_declares_math(&it.file()));
            }
            let Some(marker) = marker.filter(|_| !in_system) else { continue };
            tokens.update(&text[unhashed..stretch.range.start]);
            unhashed = stretch.range.end;
            // Warnings are off in what a system macro expands to.
            let ending: &[u8] = if marker.is_system_code() { b" \n" } else { b"\n" };
            let mut kept = Vec::new();
            for (_, code) in stretch.lines() {
                kept.extend_from_slice(code.trim_ascii());
                kept.extend_from_slice(ending);
            }
            tokens.update(&kept);
        }
        tokens.update(&text[unhashed..]);
        let summary = Self {
            exact: Digest::of(text),
            tokens: tokens.finalize().into(),
            positions_matter: POSITION_WORDS.iter().any(|word| contains(text, word))
                || has_raw_string(text),
            asks_for_arch,
            embeds_files: EMBEDDING_WORDS.iter().any(|word| contains(text, word)),
        };
        (summary, files)
    }
}

/// These headers declare the functions, or wrap them under names that `ARCH_WORDS` match too.
fn only_declares_math(file: &str) -> bool {
    let ends = [
        "/cmath",
        "/bits/mathcalls.h",
        "/math.h",
        "/math_functions.h",
        "/math_functions.hpp",
        "_function.tcc",
        "_zeta.tcc",
    ];
    ends.iter().any(|end| file.ends_with(end))
        || file.contains("/cuda/std/") && file.contains("math")
}

/// In a raw string, blank lines and indentation are text.
fn has_raw_string(text: &[u8]) -> bool {
    find_all(text, "R\"").any(|at| {
        let word = text[..at].rsplit(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next();
        matches!(word, Some(b"" | b"u8" | b"u" | b"U" | b"L"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn analyse(text: &str) -> Text {
        Text::analyse(text.as_bytes(), &|file| file.starts_with("/usr/")).0
    }

    const HEADER: &str =
        "# 0 \"k.cu\"\n# 1 \"/usr/math.h\" 1 3\nfloat sinpif(float);\n# 2 \"k.cu\" 2\n";

    #[test]
    fn lists_the_files_that_were_entered_and_not_those_that_a_line_directive_names() {
        let text = format!("{HEADER}# 1 \"a\\\\b \\\"c\\\".h\" 1\n# 7 \"ghost.y\"\n");
        let files = Text::analyse(text.as_bytes(), &|_| false).1;
        assert_eq!(Vec::from_iter(files), ["/usr/math.h", "a\\b \"c\".h", "k.cu"]);
    }

    #[test]
    fn notices_what_makes_equal_tokens_differ() {
        let with = |code: &str| analyse(&format!("{HEADER}{code}\n"));
        assert!(!with("puts(\"ERROR\");").positions_matter && !with("").asks_for_arch);
        assert!(with("int a = __builtin_LINE();").positions_matter);
        assert!(with("auto a = u8R\"(\n\n)\";").positions_matter);
        assert!(with("float a = sinpif(b);").asks_for_arch);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tokens_follow_the_code_and_not_its_place(
            code in prop::collection::vec(("[a-z;#][a-z;]{0,5}", "( {0,3}|\n{1,3}|# [0-9]{1,3} \"k\\.cu\"\n)"), 1..9),
            changed: prop::sample::Index,
        ) {
            let plain: Vec<_> = code.iter().map(|(line, _)| format!("{line}\n")).collect();
            let moved: String = code.iter().map(|(line, gap)| format!("{gap}{line}\n")).collect();
            let text = analyse(&format!("{HEADER}{}", plain.concat()));
            prop_assert_eq!(text.tokens, analyse(&format!("{HEADER}{moved}")).tokens);


            let mut edited = plain.clone();
            edited[changed.index(plain.len())].insert(0, 'X');
            prop_assert_ne!(text.tokens, analyse(&format!("{HEADER}{}", edited.concat())).tokens);
        }

        #[test]
        fn different_bytes_have_different_exact_digests(text in "(# |\n|\"|[0-9]| |a|\\\\){0,30}") {
            prop_assert_ne!(analyse(&text).exact, analyse(&format!("{text}\n")).exact);
        }
    }
}
