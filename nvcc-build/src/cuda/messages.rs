//! The places that compilers' messages name, in the form that terminals and editors open.

use super::headlines::{place, without_number};
use crate::base::collections::Gather;
use std::path::{Component, Path, PathBuf};

/// An error or a warning.
#[cfg(feature = "cli")]
pub struct Message {
    /// Otherwise it is a warning.
    pub is_error: bool,
    /// As the compiler spelled it.
    pub file: PathBuf,
    /// The first is 1.
    pub line: u32,
    /// nvcc's own front end gives none.
    pub column: Option<u32>,
    /// The first line, after the place and the level.
    pub text: String,
    /// With its context, excerpts and notes.
    pub whole: String,
}

/// Those that name a place, each once.
#[cfg(feature = "cli")]
pub fn messages(output: &str) -> Vec<Message> {
    let read = |whole: &str| {
        whole.lines().filter(|line| !line.starts_with(char::is_whitespace)).find_map(|line| {
            let place = place(line)?;
            let (level, text) = place.text.split_once(": ")?;
            // As in `warning #177-D`, `catastrophic error` and cl's `fatal error C1083`.
            let has = |wanted| level.split(' ').take(2).any(|word| word == wanted);
            (has("error") || has("warning")).then(|| Message {
                is_error: has("error"),
                file: place.file.into(),
                line: place.line,
                column: place.column,
                text: text.trim().to_owned(),
                whole: whole.trim_end().to_owned(),
            })
        })
    };
    let output = super::diagnostics::without_repeats(output);
    super::diagnostics::messages(&output).into_iter().filter_map(read).collect()
}

/// Rewrites each place as `path:line`. The compiler ran in `package`, and the reader is in `reader`.
pub fn relocate(output: &str, package: &Path, reader: Option<&Path>) -> String {
    // Only a file that exists is taken for one, since messages quote the source too.
    let spell = |file: &str| {
        let is_file = package.join(file).is_file();
        is_file.then(|| path_for(&package.join(file), reader).display().to_string())
    };
    let in_include_chain = |line: &str| {
        let (start, rest) = line.split_once(" from ")?;
        let (file, _) = without_number(rest.trim_end().trim_end_matches([',', ':']))?;
        let file = without_number(file).map_or(file, |(file, _)| file);
        let is_chain = ["In file included", ""].contains(&start.trim());
        is_chain.then_some(format!("{start} from {}{}", spell(file)?, &rest[file.len()..]))
    };
    let with_place = |line: &str| {
        let place = place(line)?;
        let column = place.column.map(|column| format!(":{column}")).unwrap_or_default();
        Some(format!("{}:{}{column}: {}", spell(place.file)?, place.line, place.text))
    };
    let with_function = |line: &str| {
        let (file, rest) = line.split_once(": In ")?;
        Some(format!("{}: In {rest}", spell(file)?))
    };
    let rewrite = |line: &str| {
        let rewritten = with_place(line).or_else(|| in_include_chain(line));
        rewritten.or_else(|| with_function(line)).unwrap_or_else(|| line.to_owned())
    };
    output.split_inclusive('\n').map(rewrite).into_text()
}

/// From the reader's folder if it lies below that, and else absolute.
pub fn path_for(absolute: &Path, reader: Option<&Path>) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in absolute.components() {
        // After a symlink, `..` does not lead back.
        if part != Component::ParentDir || tidy.is_symlink() || tidy.ends_with("..") || !tidy.pop()
        {
            tidy.push(part);
        }
    }
    reader.and_then(|reader| tidy.strip_prefix(reader).ok()).unwrap_or(&tidy).to_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_place_starts_at_the_reader() {
        let top = tempfile::tempdir().unwrap();
        let package = top.path().join("p");
        std::fs::create_dir(&package).unwrap();
        for file in ["k (1).cu", "../a.h"] {
            std::fs::write(package.join(file), "").unwrap();
        }
        for (printed, shown) in [
            ("k (1).cu(3): error: x\r\n", "p/k (1).cu:3: error: x\r\n"),
            ("../a.h(3,7): warning C1: x", "a.h:3:7: warning C1: x"),
            ("./k (1).cu:3:7: error: x", "p/k (1).cu:3:7: error: x"),
            ("k (1).cu: In function 'f':", "p/k (1).cu: In function 'f':"),
            ("In file included from ../a.h:1,\n", "In file included from a.h:1,\n"),
            ("       from k (1).cu:2:1:\n", "       from p/k (1).cu:2:1:\n"),
            ("  puts(\"../a.h(3): x\");", "  puts(\"../a.h(3): x\");"),
            ("f(3): no file", "f(3): no file"),
        ] {
            assert_eq!(relocate(printed, &package, Some(top.path())), shown);
        }
        let absolute = format!("{}/a.h:1: x", top.path().display());
        assert_eq!(relocate("../a.h(1): x", &package, None), absolute);
    }
}
