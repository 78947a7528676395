//! Finds the files that `.incbin`, `.include` and `#embed` may have read, so that cargo can watch them.
//!
//! No compiler lists them, and macros may put a name together from pieces. So every file counts
//! whose path is made of words that the sources have. One too many only costs a run of the script.

use super::contents::EMBEDDING_WORDS;
use crate::base::bytes::{contains, find_all};
use crate::base::collections::PushAll;
use crate::base::size::MIB;
use crate::base::{Cargo, Paths, fs};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// A source may name files in these, whose times say nothing.
const NOT_ON_DISK: [&str; 3] = ["/dev", "/proc", "/sys"];

/// `text` is the sources and the flags, and `folders` are those in which a name is looked for.
pub(super) fn watch(cargo: &Cargo, paths: &Paths, mut text: Vec<u8>, folders: &[PathBuf]) {
    let mut watched = HashSet::new();
    loop {
        let length = text.len();
        for file in find(paths, &text, folders) {
            if !watched.insert(file.clone()) {
                continue;
            }
            cargo.watch(&file);
            // The assembler looks in the working folder first, so a new file there would hide it.
            for name in folders.iter().filter_map(|folder| file.strip_prefix(folder).ok()) {
                cargo.watch_for(&paths.root.join(name));
            }
            // What `.include` reads may name further files.
            if file.metadata().is_ok_and(|it| it.len() < MIB) {
                let mut more = std::fs::read(&file).unwrap_or_default();
                if EMBEDDING_WORDS.iter().any(|word| contains(&more, word)) {
                    text.push(b'\n');
                    text.append(&mut more);
                }
            }
        }
        if text.len() == length {
            return;
        }
    }
}

fn find(paths: &Paths, text: &[u8], folders: &[PathBuf]) -> Vec<PathBuf> {
    let mut pending = folders.to_vec();
    for name in paths_that_lead_outside(text) {
        for folder in folders {
            // What is missing may be the start of a name.
            let path = folder.join(&name);
            let nearest = path.ancestors().find(|step| step.exists() && step.parent().is_some());
            pending.push_all(nearest.map(Path::to_owned));
        }
    }
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    while let Some(path) = pending.pop() {
        if NOT_ON_DISK.iter().any(|folder| path.starts_with(folder)) {
            continue;
        }
        if path.is_file() {
            files.push(path);
        } else if fs::real_path(&path).is_ok_and(|real| seen.insert(real)) {
            let may_be_named =
                |it: &PathBuf| is_spelled(text, fs::file_name(it)) && !paths.holds_the_output(it);
            pending.push_all(fs::children(&path).into_iter().filter(may_be_named));
        }
    }
    files
}

/// Those that are absolute or have `..`, each up to any space in it.
fn paths_that_lead_outside(text: &[u8]) -> Vec<String> {
    let is_end = |byte: &u8| byte.is_ascii_whitespace() || b"\"\\()<>,".contains(byte);
    let mut paths = Vec::new();
    for sign in ["\"/", "(/", "\"..", "../"] {
        for at in find_all(text, sign) {
            let start = text[..=at].iter().rposition(is_end).map_or(0, |end| end + 1);
            let path = text[start..].split(is_end).next().unwrap_or_default();
            paths.push(String::from_utf8_lossy(path).into_owned());
        }
    }
    paths
}

/// Whether the text has each run of letters in a file's name, and each run of digits.
fn is_spelled(text: &[u8], name: &str) -> bool {
    let has = |word: &str, is_alike: fn(&u8) -> bool| {
        let goes_on = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(is_alike);
        find_all(text, word)
            .any(|at| !goes_on(at.checked_sub(1)) && !goes_on(Some(at + word.len())))
    };
    let has_word = |word: &str| has(word, u8::is_ascii_alphabetic);
    let has_letters = |run: &str| {
        let mut halves = (2..run.len() - 1).filter_map(|at| run.split_at_checked(at));
        has_word(run) || halves.any(|(first, second)| has_word(first) && has_word(second))
    };
    let mut letters = name.split(|c: char| !c.is_alphabetic()).filter(|run| !run.is_empty());
    let mut digits = name.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    // A comment that speaks of git does not name `.git`.
    (!name.starts_with('.') || contains(text, name))
        && letters.all(has_letters)
        && digits.all(|run| has(run, u8::is_ascii_digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_be_put_together_from_the_words_of_the_text() {
        let text = r#"EMBED("lut" #kind "_" #n ".bin") F(sine, 16) "größe 2" // first src git"#;
        for name in ["lutsine_16.bin", "lut16", "größe 2", "src"] {
            assert!(is_spelled(text.as_bytes(), name), "{name}");
        }
        for name in ["lut_1.bin", "lut.rs", "cosine", ".git"] {
            assert!(!is_spelled(text.as_bytes(), name), "{name}");
        }
    }
}
