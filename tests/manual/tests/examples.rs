//! rustdoc passes over a block that is marked `ignore` or has a language that it does not know.
//! These tests see to it that no Rust escapes the compiler in either way.

use crate::{files, parse, read};
use nvcc_build_manual::PAGES;
use pulldown_cmark::{CodeBlockKind, Event, Tag};

const COMPILED: [&str; 2] = ["rust", "rust,no_run"];
/// For code that needs generated Rust. It is quoted from a crate in `examples/`, which CI builds.
const QUOTED: &str = "rust,ignore";
const OTHER_LANGUAGES: [&str; 14] = [
    "bat",
    "c",
    "cmake",
    "cpp",
    "cuda",
    "dockerfile",
    "json",
    "make",
    "nix",
    "powershell",
    "sh",
    "text",
    "toml",
    "yaml",
];

/// The language and the text of each fenced block.
fn blocks(page: &str) -> Vec<(String, String)> {
    let markdown = read(page);
    let mut events = parse(&markdown);
    let mut blocks = Vec::new();
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event {
            let mut code = String::new();
            while let Some(Event::Text(text)) = events.next() {
                code += &text;
            }
            blocks.push((language.to_string(), code));
        }
    }
    blocks
}

fn unindented(code: &str) -> String {
    code.lines().map(|line| format!("{}\n", line.trim())).collect()
}

#[test]
fn each_block_is_rust_or_plainly_something_else() {
    for page in PAGES {
        for (language, code) in blocks(page) {
            if COMPILED.contains(&&*language) || language == QUOTED {
                continue;
            }
            assert!(
                OTHER_LANGUAGES.contains(&&*language),
                "{page}: mark this block `rust,no_run`, or add \"{language}\" to OTHER_LANGUAGES:\n{code}"
            );
            let is_rust =
                ["nvcc_build::", "Build::new", "fn main"].iter().any(|it| code.contains(it));
            assert!(!is_rust, "{page}: mark this block `rust,no_run`:\n{code}");
        }
    }
}

#[test]
fn each_ignored_block_is_quoted_from_an_example() {
    let mut sources = files::below("examples", "rs");
    // It lies outside the workspace, and CI does not build it.
    sources.retain(|path| !path.starts_with("examples/cutlass/"));
    let sources: Vec<_> = sources.iter().map(|path| unindented(&read(path))).collect();
    let mut quoted = 0;
    for page in PAGES {
        for (_, code) in blocks(page).iter().filter(|(language, _)| language == QUOTED) {
            // A blank line in a block may stand for lines that were left out.
            let parts: Vec<_> = code.split("\n\n").map(unindented).collect();
            assert!(
                sources.iter().any(|source| parts.iter().all(|part| source.contains(part))),
                "{page}: mark this block `rust,no_run`, or quote it from a file in examples/:\n{code}"
            );
            quoted += 1;
        }
    }
    assert!(quoted > 0);
}
