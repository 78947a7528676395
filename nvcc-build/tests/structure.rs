//! Holds the library to the structure that contributing/design.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A folder imports only from later rows.
const ROWS: [&[&str]; 7] = [
    &["api"],
    &["driver"],
    &["compile", "cmake", "prebuilt", "fetch"],
    &["link", "generate"],
    &["plan"],
    &["cuda", "engine"],
    &["base"],
];

/// The path of a module, such as `["cuda", "arch"]`.
type Module = Vec<String>;

/// The code of each module, without its comments and its tests.
fn modules() -> BTreeMap<Module, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![(Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Module::new())];
    while let Some((folder, parent)) = pending.pop() {
        for entry in folder.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let mut module = parent.clone();
            if name != "mod" && name != "lib" {
                module.push(name.clone());
            }
            if path.is_dir() {
                pending.push((path, module));
            } else if path.extension().unwrap() == "rs" && name != "tests" {
                let text = std::fs::read_to_string(path).unwrap();
                let lines = text.lines().take_while(|line| *line != "mod tests {");
                let code: Vec<_> = lines.filter(|line| !line.trim().starts_with("//")).collect();
                found.insert(module, code.join("\n"));
            }
        }
    }
    found
}

/// The paths at the start of `text`: one for `a::b`, and two for `a::{b, c::d}`.
fn paths_at(text: &str) -> Vec<String> {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let (start, rest) = text.split_at(text.find(|c| !is_in_path(c)).unwrap_or(text.len()));
    match rest.strip_prefix('{').filter(|_| start.ends_with("::")) {
        Some(list) => {
            let items = list.split_once('}').unwrap().0.split(',');
            items.map(|item| format!("{start}{}", item.trim())).collect()
        }
        None => vec![start.to_owned()],
    }
}

/// The module that defines what `path` names in `from`. A name that a parent takes from one of its
/// children leads to that child.
fn definer(all: &BTreeMap<Module, String>, from: &Module, path: &str) -> Module {
    let mut module = from.clone();
    for name in path.split("::") {
        let child = [&module[..], &[name.to_owned()]].concat();
        if name == "crate" {
            module.clear();
        } else if name == "super" {
            module.pop();
        } else if all.contains_key(&child) {
            module = child;
        } else {
            let mut imports = all[&module].split("use ").skip(1).flat_map(paths_at);
            return match imports.find(|import| import.ends_with(&format!("::{name}"))) {
                Some(import) if import != path => definer(all, &module, &import),
                _ => module,
            };
        }
    }
    module
}

/// Each pair of siblings, files or folders, of which the first imports from the second.
fn imports() -> BTreeSet<(Module, Module)> {
    let all = modules();
    let mut pairs = BTreeSet::new();
    for (from, code) in &all {
        let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
        for path in starts.flat_map(|(at, _)| paths_at(&code[at..])) {
            let to = definer(&all, from, &path);
            if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                pairs.insert((from[..=fork].to_vec(), to[..=fork].to_vec()));
            }
        }
    }

    pairs
}

#[test]
fn folders_import_only_from_lower_rows() {
    let row = |folder: &Module| ROWS.iter().position(|row| row.contains(&&*folder[0])).unwrap();
    let mut between_folders = imports();
    between_folders.retain(|(from, _)| from.len() == 1);
    assert!(between_folders.contains(&(vec!["api".into()], vec!["driver".into()])));
    between_folders.retain(|(from, to)| row(from) >= row(to));
    assert!(between_folders.is_empty(), "these go up or sideways: {between_folders:?}");
}

#[test]
fn no_siblings_import_each_other_in_a_circle() {
    let mut pairs = imports();
    // An import is in no circle if nothing imports its source, or its target imports nothing.
    loop {
        let before = pairs.clone();
        pairs.retain(|(from, to)| {
            before.iter().any(|(_, other)| other == from)
                && before.iter().any(|(other, _)| other == to)
        });
        if pairs == before {
            break;
        }
    }
    assert!(pairs.is_empty(), "these form a circle: {pairs:?}");
}

#[test]
fn only_the_os_folder_asks_which_system_this_is() {
    for (module, code) in modules() {
        let signs =
            ["cfg(unix)", "cfg!(unix)", "not(unix)", "cfg(windows)", "cfg!(windows)", "std::os::"];
        let asks = signs.iter().any(|sign| code.contains(sign));
        assert!(!asks || module.starts_with(&["base".into(), "os".into()]), "{module:?}");
    }
}

#[test]
fn the_engine_knows_nothing_of_cuda() {
    for (module, code) in modules() {
        let code = code.to_lowercase().replace("nvcc_build", "").replace("nvcc-build", "");
        let knows = ["cuda", "nvcc", "ptx", "cicc"].iter().any(|word| code.contains(word));
        assert!(!knows || !module.starts_with(&["engine".into()]), "{module:?}");
    }
}
