//! `compile_commands.json` for clangd. It cannot read nvcc's options, so a `.cu` file gets clang's.

use crate::base::error::Result;
use crate::base::fs;
use crate::base::json::Json;
use crate::plan::{Config, Language, Unit};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// clang includes these in every CUDA file. CUDA 13 has dropped the first, and the second comes
/// with cuRAND, which many toolkits lack. Empty ones at the end of the search path stand in.
const HEADERS_THAT_CLANG_EXPECTS: [&str; 2] =
    ["texture_fetch_functions.h", "curand_mtgp32_kernel.h"];

/// The options that change how a file is parsed: each spelling of nvcc's or gcc's, then clang's.
const PARSING_OPTIONS: [(&str, &str); 15] = [
    ("--define-macro", "-D"),
    ("--undefine-macro", "-U"),
    ("--include-path", "-I"),
    ("--system-include", "-isystem"),
    ("--pre-include", "-include"),
    ("--std", "-std="),
    ("-std", "-std="),
    ("-isystem", "-isystem"),
    ("-iquote", "-iquote"),
    ("-idirafter", "-idirafter"),
    ("-include", "-include"),
    ("--sysroot", "--sysroot="),
    ("-D", "-D"),
    ("-U", "-U"),
    ("-I", "-I"),
];

/// The command of each source.
#[derive(Default)]
pub(super) struct Database(BTreeMap<String, Vec<String>>);

impl Database {
    pub(super) fn add(&mut self, config: &Config, units: &[Unit]) {
        for unit in units {
            self.0.entry(unit.source.clone()).or_insert_with(|| arguments(config, unit));
        }
    }

    pub(super) fn write(&self, config: &Config) -> Result<()> {
        let folder = stand_ins(config);
        fs::create_dir(&folder)?;
        for header in HEADERS_THAT_CLANG_EXPECTS {
            fs::write_if_changed(&folder.join(header), "")?;
        }
        let root = &config.paths.root;
        let entry = |(source, arguments): (&String, &Vec<String>)| {
            Json::Object(vec![
                ("directory", Json::text(root.display())),
                ("file", Json::text(root.join(source).display())),
                ("arguments", Json::texts(arguments)),
            ])
        };
        let entries = Json::List(self.0.iter().map(entry).collect());
        let path = config.paths.work.join("compile_commands.json");
        fs::write_if_changed(&path, format!("{entries}\n"))
    }
}

fn stand_ins(config: &Config) -> PathBuf {
    config.paths.work.join("clangd")
}

fn arguments(config: &Config, unit: &Unit) -> Vec<String> {
    let invocation = unit.invocation(config);
    let mut words: Vec<_> = invocation.command.words().map(String::from).collect();
    let (reference, indirect) = invocation.response_file.map(|it| (it.word(), it.args)).unzip();
    let indirect = indirect.unwrap_or_default();
    if unit.language == Language::Cuda {
        words.extend_from_slice(&config.variable_flags);
        let own = [parsing_options(&indirect), parsing_options(&as_nvcc_splits(&words[1..]))];
        words = [for_clang(config), own.concat()].concat();
    } else {
        words.retain(|word| Some(word) != reference.as_ref());
        words.extend(indirect);
    }
    words.extend(["-c".to_owned(), unit.source.clone()]);
    words
}

/// The host pass: it names no architecture, so it works with a clang that is older than the GPU.
fn for_clang(config: &Config) -> Vec<String> {
    let (toolkit, target) = (&config.tools.toolkit, &config.tools.target);
    let fixed = [
        "clang++",
        "-xcuda",
        "--cuda-host-only",
        "-nocudalib",
        "--no-cuda-version-check",
        "-Wno-unknown-cuda-version",
        // Old clangs refuse such declarations, which libcu++ has.
        "-Xclang",
        "-fcuda-allow-variadic-functions",
        "-std=c++17",
    ];
    let mut words = fixed.map(String::from).to_vec();
    // clang takes a folder for a toolkit if it has `bin` and `include`. Conda's is one level down.
    let above_headers = toolkit.include_dirs().iter().filter_map(|folder| folder.parent());
    let is_whole = |root: &&Path| root.join("bin").is_dir() && root.join("include/cuda.h").exists();
    let root = std::iter::once(toolkit.root()).chain(above_headers).find(is_whole);
    words.push(format!("--cuda-path={}", root.unwrap_or(toolkit.root()).display()));
    words.extend(target.is_cross().then(|| format!("--target={}", target.triple)));
    words.extend(toolkit.include_dirs().iter().map(|it| format!("-isystem{}", it.display())));
    words.push(format!("-idirafter{}", stand_ins(config).display()));
    words
}

/// nvcc reads a comma in a value as a list, and hands what follows `-Xcompiler` to the host.
fn as_nvcc_splits(words: &[String]) -> Vec<String> {
    let mut split = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let for_host = ["-Xcompiler", "--compiler-options"].map(|name| word.strip_prefix(name));
        if let Some(rest) = for_host.into_iter().flatten().next() {
            let list = value(rest, &mut words).unwrap_or_default();
            split.extend(list.split([',', ' ']).map(String::from));
        } else if let Some((option, list)) = option(word, &mut words) {
            split.extend(list.split(',').map(|item| format!("{option}{item}")));
        }
    }
    split
}

fn parsing_options(words: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        kept.extend(option(word, &mut words).map(|(option, value)| format!("{option}{value}")));
    }
    kept
}

type Words<'a> = std::slice::Iter<'a, String>;

fn option<'a>(word: &'a str, following: &mut Words<'a>) -> Option<(&'static str, &'a str)> {
    let mut options = PARSING_OPTIONS.into_iter();
    let (rest, option) = options.find_map(|(name, it)| Some((word.strip_prefix(name)?, it)))?;
    // Not `-stdlib`.
    let is_other = option.ends_with('=') && rest.starts_with(|c| c != '=');
    (!is_other).then(|| Some((option, value(rest, following)?)))?
}

fn value<'a>(rest: &'a str, following: &mut Words<'a>) -> Option<&'a str> {
    match rest {
        "" => following.next().map(String::as_str),
        _ => Some(rest.strip_prefix('=').unwrap_or(rest)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changes_parsing_reaches_clang() {
        let flags = "-ccbin g++ -gencode=arch=compute_80,code=sm_80 --use_fast_math -DA=1,B \
                     --include-path a -I=b --std c++20 -Xcompiler=-fPIC,-stdlib=libc++,-DC \
                     -Xcompiler -isystem,c --pre-include=d.h -U";
        let flags: Vec<_> = flags.split_whitespace().map(String::from).collect();
        assert_eq!(
            parsing_options(&as_nvcc_splits(&flags)).join(" "),
            "-DA=1 -DB -Ia -Ib -std=c++20 -DC -isystemc -included.h"
        );
    }
}
