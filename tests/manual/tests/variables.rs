//! Holds the two pages of variables to the library, the CLI and the CMake modules.
//!
//! A name often reaches its reader through a list or a constant. So each string in capitals counts as a
//! variable that is read, unless `not-variables.txt` has it.

use crate::{files, parse, read};
use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;
use std::collections::BTreeSet;

/// `NVCC`, `CUDAToolkit_ROOT` or `_CL_`, but no macro such as `__DATE__`.
const NAME: &str = "[A-Z]{2}[A-Z0-9]*|_?[A-Z][A-Za-z0-9]*_[A-Z0-9_]*";

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(&format!("(?-u){pattern}")).unwrap();
    pattern.captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The lines that have a string, without comments and tests.
fn lines_with_strings(source: &str) -> String {
    let lines = source.lines().take_while(|line| *line != "mod tests {");
    let lines = lines.filter(|line| line.contains('"') && !line.trim().starts_with("//"));
    lines.map(|line| format!("{line}\n")).collect()
}

fn read_by_rust(code: &str) -> Vec<String> {
    // These calls set a child's variable or define one of CMake's.
    let setters = Regex::new(r#"(?-u)\.(env|env_remove|add|add_path)\(\s*"\w+""#).unwrap();
    let code = setters.replace_all(code, "").into_owned();
    // A name with `{}` at its end stands for a family, as in `NVCC_BUILD_DEP_{}`.
    let mut names = captures(&format!(r#""({NAME})(?:\{{\w*\}})?""#), &code);
    names.extend(captures(
        r#"(?:\.peek|\.peek_paths|cargo\.get|env::var|env::var_os)\("(\w+)"\)"#,
        &code,
    ));
    names
}

fn read_by_cmake(source: &str) -> Vec<String> {
    let mut names = captures(r"(?:\$ENV\{|DEFINED ENV\{|\bENV )(\w+)", source);
    // `$ENV{${name}}` reads each of the names that a loop gives.
    for looped in captures(r"\$ENV\{\$\{(\w+)\}\}", source) {
        let lists = captures(&format!(r"foreach\({looped} ([\w ]*)\)"), source);
        let lists: Vec<_> = lists.iter().filter(|list| !list.starts_with("IN ")).collect();
        assert!(!lists.is_empty(), "which variables does $ENV{{${{{looped}}}}} read?");
        names.extend(lists.iter().flat_map(|list| list.split_whitespace()).map(String::from));
    }
    names
}

fn in_the_code() -> BTreeSet<String> {
    let (mut names, mut rust) = (BTreeSet::new(), String::new());
    for folder in ["nvcc-build/src", "nvcc-build/cli/src", "cmake"] {
        for path in files::below(folder, "rs").iter().filter(|path| !path.ends_with("/tests.rs")) {
            rust += &lines_with_strings(&read(path));
        }
        for path in files::below(folder, "cmake") {
            names.extend(read_by_cmake(&read(&path)));
        }
    }
    names.extend(read_by_rust(&rust));
    let others = read("tests/manual/tests/not-variables.txt");
    for word in others.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
    {
        names.remove(word);
    }
    names
}

/// The names in the first column of each table. `NVCC_BUILD_DEP_<NAME>` gives `NVCC_BUILD_DEP_`.
fn in_the_tables() -> BTreeSet<String> {
    let (mut names, mut is_first_cell) = (BTreeSet::new(), false);
    let pages = read("docs/variables.md") + "\n" + &read("contributing/variables.md");
    for event in parse(&pages) {
        match event {
            Event::Start(Tag::TableRow) => is_first_cell = true,
            Event::End(TagEnd::TableCell) => is_first_cell = false,
            Event::Code(name) if is_first_cell => {
                names.insert(name.split('<').next().unwrap().to_owned());
            }
            _ => {}
        }
    }
    names
}

#[test]
fn each_variable_that_is_read_is_in_a_table() {
    let missing = &in_the_code() - &in_the_tables();
    assert!(
        missing.is_empty(),
        "add these to docs/variables.md, or to tests/manual/tests/not-variables.txt: {missing:?}"
    );
}

#[test]
fn each_variable_in_a_table_is_read() {
    let unread = &in_the_tables() - &in_the_code();
    assert!(unread.is_empty(), "a variables.md has these, and nothing reads them: {unread:?}");
}

#[test]
fn each_of_our_variables_that_a_page_names_exists() {
    let mut code = String::new();
    for (folder, ending) in [
        ("nvcc-build/src", "rs"),
        ("nvcc-build/cli/src", "rs"),
        ("cmake", "cmake"),
        ("scripts", "sh"),
    ] {
        code.extend(files::below(folder, ending).iter().map(|path| read(path)));
    }
    let pattern = "(NVCC_BUILD_DEP_|NVCC_BUILD_[A-Z_]+)";
    let known = BTreeSet::from_iter(captures(pattern, &code));
    for page in nvcc_build_manual::PAGES {
        for name in captures(pattern, &read(page)) {
            assert!(known.contains(&name), "{page} names {name}, which the code does not have");
        }
    }
}

#[test]
fn names_are_found_however_they_are_read() {
    let rust = r#"const ALL: [&str; 2] = ["CL", "_CL_"]; format!("OF_{name}"); cargo.peek("windir");
        command.env("TMPDIR", "Debug");
        // "COMMENT""#;
    assert_eq!(read_by_rust(&lines_with_strings(rust)), ["CL", "_CL_", "OF_", "windir"]);
    let cmake = "set(ENV{SET} $ENV{One})\nforeach(name TWO THREE)\nset(x $ENV{${name}})";
    assert_eq!(read_by_cmake(cmake), ["One", "TWO", "THREE"]);
}
