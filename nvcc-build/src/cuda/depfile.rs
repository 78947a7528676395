//! The lists of headers that compilers write.

use crate::base::collections::{Gather, Mapped};
use crate::base::{fs, os};
use std::path::Path;

/// A file that reads a thousand headers has a depfile of 100 KB.
const MAX_LENGTH: usize = 64 << 20;

/// The paths in a depfile. `None` if it is missing, or `parse` refuses it.
pub(crate) fn read(path: &Path, parse: fn(&str) -> Option<Vec<String>>) -> Option<Vec<String>> {
    let paths = parse(&os::decode_file(&std::fs::read(path).ok()?))?;
    Some(if os::IS_WINDOWS { paths.mapped(|path| respell(path)) } else { paths })
}

/// Folders are told apart by their text. On Windows nvcc writes slashes, and cl lower case.
pub(super) fn respell(path: &str) -> String {
    let path = path.replace('/', "\\");
    let real = Some(Path::new(&path)).filter(|it| it.is_absolute()).map(fs::real_path);
    real.and_then(|real| real.ok()?.into_os_string().into_string().ok()).unwrap_or(path)
}

/// nvcc's depfile is not make syntax: one path a line, in which only a space is escaped.
pub(crate) fn parse_nvcc(text: &str) -> Option<Vec<String>> {
    let path = |line: &str| {
        let line = line.strip_suffix(" \\").unwrap_or(line);
        let path = line.trim_start_matches(' ').replace("\\ ", " ");
        if path.contains("\\3") { without_octal_escapes(&path).unwrap_or(path) } else { path }
    };
    let paths = prerequisites(text, " : ")?.lines().map(path);
    // `-MP` adds a rule for each header after an empty line.
    Some(paths.take_while(|path| !path.is_empty()).into_vec())
}

/// clang writes each byte that is not ASCII as `\303` or the like, and nvcc copies that.
fn without_octal_escapes(path: &str) -> Option<String> {
    let mut pieces = path.split('\\');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(3)?;
        bytes.push(u8::from_str_radix(digits, 8).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The make syntax of gcc and clang.
pub(crate) fn parse_make(text: &str) -> Option<Vec<String>> {
    let mut paths = vec![String::new()];
    let mut characters = prerequisites(text, ": ")?.chars().peekable();
    while let Some(character) = characters.next() {
        let literal = match (character, characters.peek()) {
            ('\\', Some(' ' | '#' | '\t')) | ('$', Some('$')) => characters.next(),
            ('\\', Some('\n')) => characters.next().and(None),
            ('\n', _) => break,
            (' ' | '\t', _) => None,
            _ => Some(character),
        };
        match literal {
            Some(character) => paths.last_mut()?.push(character),
            None => paths.push(String::new()),
        }
    }
    paths.retain(|path| !path.is_empty());
    Some(paths)
}

/// The JSON of `cl /sourceDependencies`: its source, and the strings of its `Includes` array.
pub(crate) fn parse_msvc(text: &str) -> Option<Vec<String>> {
    // No Windows path holds a quote, so the quotes pair up and a backslash is the only escape.
    let source = prerequisites(text, "\"Source\":")?.split('"').nth(1)?;
    let pieces = prerequisites(text, "\"Includes\":")?.split('"');
    let between_and_strings = pieces.into_vec();
    let includes = between_and_strings
        .chunks_exact(2)
        .take_while(|pair| !pair[0].contains(']'))
        .map(|pair| pair[1]);
    let paths = std::iter::once(source).chain(includes);
    Some(paths.map(|path| path.replace("\\\\", "\\")).into_vec())
}

fn prerequisites<'a>(text: &'a str, after: &str) -> Option<&'a str> {
    (text.len() <= MAX_LENGTH).then_some(text.split_once(after)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn nvcc_leaves_the_target_and_all_but_spaces_raw() {
        let text = "o ut/k.o : a\\ b/k.cu \\\n    /usr/x#$:.h \\\n    last.h\n\nlast.h:\n";
        assert_eq!(parse_nvcc(text).unwrap(), ["a b/k.cu", "/usr/x#$:.h", "last.h"]);
    }

    #[test]
    fn nvcc_copies_clangs_escapes() {
        let text = r"k.o : Ren\303\251e/a\ b.h \
    \345\206\205.h \
    not\303/utf8.h";
        assert_eq!(parse_nvcc(text).unwrap(), ["Renée/a b.h", "内.h", r"not\303/utf8.h"]);
    }

    #[test]
    fn reads_the_json_of_cl() {
        let text = r#"{"Version": "1.1", "Data": {"Source": "c:\\p\\a.cpp", "ProvidedModule": "",
            "Includes": ["c:\\p\\[x].h", "c:\\p\\b c.h"], "ImportedModules": []}}"#;
        assert_eq!(parse_msvc(text).unwrap(), [r"c:\p\a.cpp", r"c:\p\[x].h", r"c:\p\b c.h"]);
    }

    #[test]
    fn a_path_on_windows_gets_the_spelling_of_the_file_system() {
        assert_eq!(
            parse_nvcc("k.obj : k.cu \\\r\n    a\\ b/c.h\r\n").unwrap(),
            ["k.cu", "a b/c.h"]
        );
        assert_eq!(respell("a b/c.h"), r"a b\c.h");
        if os::IS_WINDOWS {
            let top = tempfile::tempdir().unwrap();
            let header = fs::real_path(top.path()).unwrap().join("Header.h").display().to_string();
            std::fs::write(&header, "").unwrap();
            assert_eq!(respell(&header.to_lowercase().replace('\\', "/")), header);
        }
    }

    #[test]
    fn refuses_what_is_too_long_or_has_no_rule() {
        assert_eq!(parse_nvcc(&format!("a : {}", "b".repeat(MAX_LENGTH))), None);
        assert_eq!(parse_make("no rule"), None);
    }

    fn paths() -> impl Strategy<Value = Vec<String>> {
        prop::collection::vec("[a-z/][a-z/ #$:,'内]{0,12}", 1..8)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn reads_back_what_nvcc_writes(paths in paths()) {
            let escaped: Vec<_> = paths.iter().map(|path| path.replace(' ', "\\ ")).collect();
            let text = format!("k.o : {}\n", escaped.join(" \\\n    "));
            prop_assert_eq!(parse_nvcc(&text), Some(paths));
        }

        #[test]
        fn reads_back_what_gcc_writes(paths in paths()) {
            let escape = |path: &String| path.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
            let escaped: Vec<_> = paths.iter().map(escape).collect();
            let text = format!("k.o: {}\n", escaped.join(" \\\n "));
            prop_assert_eq!(parse_make(&text), Some(paths));
        }
    }
}
