//! `compile_commands.json` for clangd. It cannot read nvcc's options, so a `.cu` file gets clang's.

use crate::base::collections::{Gather, PushAll, SortedSet};
use crate::base::text::strings;
use crate::base::{Json, Result, fs};
use crate::cuda::{ParsingArg, dialect};
use crate::plan::{Config, Language, Unit};
use std::path::{Path, PathBuf};

/// clang includes these in every CUDA file. CUDA 13 has dropped the first, and the second comes
/// with cuRAND, which many toolkits lack. Empty ones at the end of the search path stand in.
const HEADERS_THAT_CLANG_EXPECTS: [&str; 2] =
    ["texture_fetch_functions.h", "curand_mtgp32_kernel.h"];

pub(super) fn write(config: &Config, units: &[Unit]) -> Result<()> {
    let folder = stand_ins(config);
    fs::create_dir(&folder)?;
    for header in HEADERS_THAT_CLANG_EXPECTS {
        fs::write_if_changed(&folder.join(header), "")?;
    }
    let root = &config.paths.root;
    let (mut entries, mut sources) = (Vec::new(), SortedSet::new());
    for unit in units {
        // A source that is in several groups gets the command of the first.
        if sources.insert(unit.source.as_str()) {
            entries.push(Json::Object(vec![
                ("directory", Json::text(root.display())),
                ("file", Json::text(root.join(&unit.source).display())),
                ("arguments", Json::texts(arguments(config, unit))),
            ]));
        }
    }
    let entries = Json::List(entries);
    fs::write_if_changed(&config.paths.work.join("compile_commands.json"), format!("{entries}\n"))
}

fn stand_ins(config: &Config) -> PathBuf {
    config.paths.work.join("clangd")
}

fn arguments(config: &Config, unit: &Unit) -> Vec<String> {
    let mut words;
    if unit.language == Language::Cuda {
        words = for_clang(config);
        words.push_all(unit.parsing_args(config).iter().map(ParsingArg::word));
    } else {
        let command = unit.invocation(config);
        words = command.words().map(String::from).into_vec();
        if let Some(file) = command.response_file {
            words.retain(|word| *word != file.word());
            words.extend(file.args);
        }
    }
    words.push_all(["-c".to_owned(), unit.source.clone()]);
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
    let mut words = strings(&fixed);
    // clang takes a folder for a toolkit if it has `bin` and `include`. Conda's is one level down.
    let is_whole = |root: &&Path| root.join("bin").is_dir() && root.join("include/cuda.h").exists();
    let mut root = toolkit.root();
    if !is_whole(&root) {
        let mut above_headers = toolkit.include_dirs().iter().filter_map(|folder| folder.parent());
        root = above_headers.find(is_whole).unwrap_or(root);
    }
    words.push(format!("--cuda-path={}", root.display()));
    words.push_all(target.is_cross().then(|| format!("--target={}", target.triple)));
    words.extend(toolkit.include_args(&dialect::GNU));
    words.push(format!("-idirafter{}", stand_ins(config).display()));
    words
}
