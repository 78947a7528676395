//! Lists what a project can name in the CMake modules. Names that start with `_` are private.
//! To accept a change to `cmake.txt`, run this with `UPDATE_EXPECT=1`.

use std::collections::BTreeSet;
use std::path::Path;

#[test]
fn the_cmake_modules_are_those_of_the_snapshot() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cmake");
    expect_test::expect_file!["cmake.txt"].assert_eq(&describe_folder(&folder));
}

/// Users copy the files and include them by name, so each line starts with its file.
fn describe_folder(folder: &Path) -> String {
    let mut lines = BTreeSet::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "cmake") {
            let name = path.file_name().unwrap().display();
            let facts = describe(&std::fs::read_to_string(&path).unwrap());
            lines.extend(facts.iter().map(|fact| format!("{name}: {fact}\n")));
        }
    }
    lines.into_iter().collect()
}

/// It takes each command to start a line, and reads no further than that line.
fn describe(text: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    // The names of the functions that the line is in.
    let mut inside: Vec<&str> = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split([' ', '(', ')', '"']).filter(|it| !it.is_empty()).collect();
        match words[..] {
            [kind @ ("function" | "macro"), name, ref parameters @ ..] => {
                if is_public(name) {
                    facts.insert(format!("{name} is a {kind} of ({})", parameters.join(" ")));
                }
                inside.push(name);
            }
            ["endfunction" | "endmacro", ..] => drop(inside.pop()),
            _ => {}
        }
        let owner = inside.last().copied().unwrap_or("including it");
        if !is_public(owner) {
            continue;
        }
        for keyword in keywords(&words) {
            facts.insert(format!("{owner} takes the keyword {keyword}"));
        }
        if let ["set", variable, ..] = words[..]
            && is_public(variable)
            && (inside.is_empty() || words.contains(&"PARENT_SCOPE") || words.contains(&"CACHE"))
        {
            facts.insert(format!("{owner} sets {variable}"));
        }
        for variable in line.split("${").skip(1).filter_map(|rest| rest.split('}').next()) {
            if variable == "CUDA_ARCHS" || variable.starts_with("NVCC_BUILD_") {
                facts.insert(format!("{owner} reads {variable}"));
            }
        }
    }
    facts
}

fn is_public(name: &str) -> bool {
    !name.starts_with('_')
}

fn keywords<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let lists = match words {
        ["cmake_parse_arguments", "PARSE_ARGV", _, _, lists @ ..] => lists,
        ["cmake_parse_arguments", _, lists @ .., _] => lists,
        _ => {
            let tests = words.windows(3).filter(|three| three[1..] == ["IN_LIST", "ARGN"]);
            return tests.map(|three| three[0]).collect();
        }
    };
    lists.iter().flat_map(|list| list.split(';')).collect()
}

#[test]
fn it_shows_public_functions_with_their_keywords_and_results() {
    let text = r#"
        function(_helper a)
          set(HIDDEN 1 PARENT_SCOPE)
        endfunction()
        function(pick out)
          cmake_parse_arguments(PARSE_ARGV 1 arg "QUIET" "FROM;TO" "")
          if("ALL" IN_LIST ARGN)
            set(local 1)
            set(PICKED 1 PARENT_SCOPE)
          endif()
        endfunction()
    "#;
    expect_test::expect![[r#"
        pick is a function of (out)
        pick sets PICKED
        pick takes the keyword ALL
        pick takes the keyword FROM
        pick takes the keyword QUIET
        pick takes the keyword TO"#]]
    .assert_eq(&Vec::from_iter(describe(text)).join("\n"));
}
