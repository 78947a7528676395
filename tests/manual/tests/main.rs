//! Holds the manual to the code, and its pages to each other.

mod examples;
mod files;
mod links;
mod variables;

use pulldown_cmark::{Options, Parser};

fn read(path: &str) -> String {
    std::fs::read_to_string(files::repository().join(path)).unwrap().replace('\r', "")
}

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES)
}
