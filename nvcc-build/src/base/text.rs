//! Tests on the text that users hand us.

use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::{Error, Result, os};

pub(crate) fn strings(words: &[&str]) -> Vec<String> {
    words.mapped(|word| word.to_string())
}

/// Whether a word passes a shell unchanged, even unquoted.
pub(crate) fn is_plain(word: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+=./:@".contains(&byte);
    word.bytes().all(|byte| is_plain(byte) || !byte.is_ascii())
}

/// Whether a path can stand in a shell's command, and in a list, as it is.
pub(crate) fn is_plain_path(path: &str) -> bool {
    if os::IS_WINDOWS {
        return !path.contains([',', '"', '%']);
    }
    is_plain(path) && !path.contains('=')
}

pub(crate) fn no_line_break(what: &str, text: &str) -> Result<()> {
    if text.contains(['\n', '\r', '\0']) {
        let message = format!("{what} {text:?} has a line break or a NUL, which no compiler takes");
        return Err(Error::invalid(message).help("remove it"));
    }
    Ok(())
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && name.starts_with(|c: char| !c.is_ascii_digit())
}

/// As a shell would, or on Windows as a program splits its command line.
pub(crate) fn split_words(text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if os::IS_WINDOWS {
        return split_for_windows(&text);
    }
    shlex::split(&text).unwrap_or_else(|| text.split_whitespace().map(str::to_owned).into_vec())
}

/// Double quotes group. Backslashes are literal, except that before a quote each pair stands for
/// one, and an odd one makes the quote literal.
fn split_for_windows(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut is_quoted, mut backslashes) = (false, 0_usize);
    for character in text.chars() {
        if character.is_ascii_whitespace() && !is_quoted {
            words.push_all(word.take());
        } else if character == '"' {
            let word = word.get_or_insert_default();
            word.truncate(word.len() - backslashes.div_ceil(2));
            if backslashes % 2 == 1 {
                word.push('"');
            } else {
                is_quoted = !is_quoted;
            }
        } else {
            word.get_or_insert_default().push(character);
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    words.extend(word);
    words
}

/// One word of a command line on Windows, or of a response file of Microsoft's tools.
pub(crate) fn quote_for_windows(word: &str) -> String {
    let doubled_at_end =
        |piece: &str| piece.to_owned() + &piece[piece.trim_end_matches('\\').len()..];
    let pieces = word.split('"').map(doubled_at_end).into_vec();
    format!("\"{}\"", pieces.join("\\\""))
}

/// The whole signature of a C++ symbol, and its name alone.
#[cfg(feature = "demangle")]
pub(crate) fn demangle(symbol: &str) -> Option<(String, String)> {
    // A plain name such as `f` would be read as a type.
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    let name_only = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    Some((parsed.demangle().ok()?, parsed.demangle_with_options(&name_only).ok()?))
}

#[cfg(not(feature = "demangle"))]
pub(crate) fn demangle(_: &str) -> Option<(String, String)> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn on_windows_quotes_group_and_backslashes_stay() {
        assert_eq!(
            split_for_windows(r#"/I"C:\Program Files\x" \\host\o'k "a b\\" /DS=\"s\" """#),
            [r"/IC:\Program Files\x", r"\\host\o'k", r"a b\", r#"/DS="s""#, ""]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoting_for_windows_is_undone(words in prop::collection::vec(r#"[a \\"'内]{0,8}"#, 0..4)) {
            let quoted: Vec<_> = words.iter().map(|word| quote_for_windows(word)).collect();
            prop_assert_eq!(split_for_windows(&quoted.join(" ")), words);
        }
    }
}
