//! What only the project's files still show once they are preprocessed: comments and macros.

use super::clang::Cursor;
use crate::base::fs;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub(crate) struct Files {
    working_folder: PathBuf,
    /// The folders of the system's and the toolkit's headers, and of fetched ones.
    foreign: Vec<PathBuf>,
    known: RefCell<BTreeMap<String, Rc<File>>>,
}

pub(crate) struct File {
    /// The real path.
    pub(crate) path: PathBuf,
    /// Empty unless the file is the project's.
    pub(super) lines: Vec<String>,
}

/// A `#define` that may stand for a value.
pub(crate) struct Macro {
    pub(super) name: String,
    pub(super) doc: String,
    pub(super) file: Rc<File>,
}

impl Files {
    pub(crate) fn new(working_folder: &Path, foreign: &[PathBuf]) -> Self {
        let real = |folder| fs::real_path(&working_folder.join(folder)).ok();
        Self {
            working_folder: working_folder.to_owned(),
            foreign: foreign.iter().filter_map(real).collect(),
            known: RefCell::default(),
        }
    }

    /// `name` is as a compiler gives it.
    pub(crate) fn get(&self, name: &str) -> Rc<File> {
        let read = || {
            let path = self.working_folder.join(name);
            let path = fs::real_path(&path).unwrap_or(path);
            let is_own = !self.foreign.iter().any(|folder| path.starts_with(folder));
            let bytes = if is_own { fs::read(&path).unwrap_or_default() } else { Vec::new() };
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.trim_start_matches('\u{feff}').lines().map(|it| it.trim().to_owned());
            Rc::new(File { path, lines: lines.collect() })
        };
        self.known.borrow_mut().entry(name.to_owned()).or_insert_with(read).clone()
    }

    /// The project's file that holds a declaration.
    pub(crate) fn of(&self, cursor: Cursor) -> Option<Rc<File>> {
        let file = (!cursor.is_in_system_header()).then(|| self.get(&cursor.location().file))?;
        file.is_own().then_some(file)
    }

    /// The doc comment of a declaration, as lines of Rust.
    pub(crate) fn doc(&self, cursor: Cursor) -> String {
        let location = cursor.location();
        // In `struct Range { float low; };` a comment is for the struct alone.
        let is_member = cursor.parent().ty().layout().is_some();
        match self.of(cursor) {
            Some(_) if is_member && cursor.parent().location() == location => String::new(),
            Some(file) => file.doc(location.line.saturating_sub(1)),
            None => String::new(),
        }
    }

    /// Those that have no parameters, and that cannot upset the parser of a text which uses them.
    pub(crate) fn macros(&self, names: &[String]) -> Vec<Macro> {
        let mut all = Vec::new();
        for file in names.iter().map(|name| self.get(name)) {
            for index in 0..file.lines.len() {
                if let Some((name, rest)) = file.define(index) {
                    all.push((Macro { name, doc: file.doc(index), file: file.clone() }, rest));
                }
            }
        }
        let mut unfit = BTreeSet::from(["_Pragma", "__pragma", "__COUNTER__", "__LINE__"]);
        unfit.extend(["__FILE__", "__DATE__", "__TIME__", "__TIMESTAMP__"]);
        loop {
            let count = unfit.len();
            for (found, rest) in &all {
                let is_balanced = rest.matches('(').count() == rest.matches(')').count();
                let mut words = rest.split(|c| !is_in_name(c));
                if rest.contains(['{', '}', ';'])
                    || !is_balanced
                    || words.any(|it| unfit.contains(it))
                {
                    unfit.insert(&found.name);
                }
            }
            if unfit.len() == count {
                break;
            }
        }
        let mut seen: BTreeSet<String> = unfit.into_iter().map(String::from).collect();
        all.retain(|(found, rest)| {
            !rest.starts_with('(') && !rest.trim().is_empty() && seen.insert(found.name.clone())
        });
        all.into_iter().map(|(found, _)| found).collect()
    }
}

impl File {
    pub(crate) fn is_own(&self) -> bool {
        !self.lines.is_empty()
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.lines.iter().any(|line| line.contains(word))
    }

    /// The names in its `#include` lines.
    pub(crate) fn includes(&self) -> Vec<&str> {
        let name = |line| directive(line, "include")?.split(['"', '<', '>']).nth(1);
        self.lines.iter().map(String::as_str).filter_map(name).collect()
    }

    /// The name that this line defines, and what follows it up to any comment.
    fn define(&self, mut index: usize) -> Option<(String, String)> {
        let mut text = directive(&self.lines[index], "define")?.to_owned();
        while text.ends_with('\\') {
            index += 1;
            text.pop();
            text += self.lines.get(index)?;
        }
        let (name, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
        let code = rest.split("//").next()?.split("/*").next()?;
        (!name.is_empty()).then(|| (name.to_owned(), code.to_owned()))
    }

    /// The `///` or `/** */` comment above a line, or else a `///<` at its end.
    fn doc(&self, index: usize) -> String {
        let Some(line) = self.lines.get(index) else {
            return String::new();
        };
        let mut above = &self.lines[..index];
        while let [before @ .., last] = above {
            // These may stand between a comment and what it is about.
            if last != "extern \"C\"" && directive(last, "ifndef").is_none() {
                break;
            }
            above = before;
        }
        let mut text = comment_at_end(above);
        if text.is_empty() {
            let trailing = ["///<", "//!<", "/**<"].iter().find_map(|it| line.split_once(it));
            text.extend(trailing.map(|(_, comment)| comment.trim_end_matches("*/")));
        }
        as_rust_doc(&text)
    }
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.strip_prefix('#')?.trim_start().strip_prefix(name)?.trim_start())
}

/// The text of the doc comment with which these lines end.
fn comment_at_end(lines: &[String]) -> Vec<&str> {
    let has_mark = |line: &str, marks: [&str; 2]| {
        marks
            .iter()
            .any(|mark| line.strip_prefix(mark).is_some_and(|it| !it.starts_with(['<', '/'])))
    };
    if !lines.last().is_some_and(|line| line.ends_with("*/")) {
        let count = lines.iter().rev().take_while(|line| has_mark(line, ["///", "//!"])).count();
        return lines[lines.len() - count..].iter().map(|line| &line[3..]).collect();
    }
    let start = lines.iter().rposition(|line| line.contains("/*"));
    let Some(start) = start.filter(|&start| has_mark(&lines[start], ["/**", "/*!"])) else {
        return Vec::new();
    };
    let block = [&lines[start][3..]].into_iter().chain(lines[start + 1..].iter().map(|it| &**it));
    block.map(|line| line.trim_end_matches("*/").trim_start_matches('*')).collect()
}

/// rustdoc would run indented and fenced C++ as a test, and take `x[i]` and `<T>` for a link and a tag.
fn as_rust_doc(lines: &[&str]) -> String {
    let (mut doc, mut is_in_fence) = (String::new(), false);
    for line in lines.join("\n").trim().lines().map(str::trim) {
        let mut text = String::new();
        if line.starts_with("```") || line.starts_with("~~~") {
            is_in_fence = !is_in_fence;
            text += if is_in_fence { "```text" } else { "```" };
        } else {
            let mut is_in_code = is_in_fence;
            // rustc refuses a comment that changes the direction of the text.
            let is_hidden = |c: &char| {
                c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            };
            for c in line.replace('\t', " ").chars().filter(|c| !is_hidden(c)) {
                is_in_code ^= c == '`' && !is_in_fence;
                text.extend((!is_in_code && "[]<".contains(c)).then_some('\\'));
                text.push(c);
            }
        }
        doc += format!("/// {text}").trim_end();
        doc.push('\n');
    }
    doc + if is_in_fence { "/// ```\n" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doc_comments_are_found_and_cannot_become_tests_or_links() {
        for (text, doc) in [
            ("// plain\nint x;", ""),
            ("/// Of another.\nint y; ///< Of y.\nint x;", ""),
            ("/* plain */\nint x;", ""),
            ("int x; ///< After.", "/// After.\n"),
            ("/// a[i]\n///     `b<T>`\nextern \"C\"\nint x;", "/// a\\[i\\]\n/// `b<T>`\n"),
            (
                "/**\n * One.\n * ```\n * f<1>();\n */\nint x;",
                "/// One.\n/// ```text\n/// f<1>();\n/// ```\n",
            ),
        ] {
            let lines: Vec<_> = text.lines().map(|line| line.trim().to_owned()).collect();
            let last = lines.len() - 1;
            assert_eq!(File { path: PathBuf::new(), lines }.doc(last), doc, "{text}");
        }
    }
}
