//! Tests on the text that users hand us.

use crate::base::{Error, Result, os};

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

/// As a shell would, except on Windows, where a backslash is part of a path.
pub(crate) fn split_words(text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let words = shlex::split(&text).filter(|_| !os::IS_WINDOWS);
    words.unwrap_or_else(|| text.split_whitespace().map(str::to_owned).collect())
}
