//! The one table of nvcc's options, and the reader of their spellings.

use crate::base::collections::PushAll;
use crate::base::size::MIB;
use crate::base::text::split_words;
use Form::{List, Switch, Value};
use Role::*;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Switch,
    Value,
    /// Values with commas between them.
    List,
}

/// What an option means to this crate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// These four are for this crate to set, since the link and the metadata must know of them.
    Architecture,
    Relocation,
    Output,
    HostCompiler,
    /// It changes how a source is read, so libclang and clangd need it too.
    Parsing,
    /// The device link needs it too: it is for nvlink, or it shapes code, which with LTO is
    /// generated at the link.
    DeviceLink,
    Compression,
    /// It has an effect that nvcc's plan of its steps does not show.
    Unplanned,
    Other,
}

type Row = (&'static str, &'static str, Form, Role);

/// The short name, by which the rest of the code asks, then the long one. An option belongs here if
/// something asks about it, or if its value can look like an option.
const OPTIONS: &[Row] = &[
    ("-arch", "--gpu-architecture", Value, Architecture),
    ("-code", "--gpu-code", Value, Architecture),
    ("-gencode", "--generate-code", Value, Architecture),
    ("-rdc", "--relocatable-device-code", Value, Relocation),
    ("-dc", "--device-c", Switch, Relocation),
    ("-dlto", "--dlink-time-opt", Switch, Relocation),
    ("-lto", "--lto", Switch, Relocation),
    ("-ltoir", "--ltoir", Switch, Output),
    ("-optix-ir", "--optix-ir", Switch, Output),
    ("-o", "--output-file", Value, Output),
    ("-c", "--compile", Switch, Output),
    ("-lib", "--lib", Switch, Output),
    ("-shared", "--shared", Switch, Output),
    ("-ptx", "--ptx", Switch, Output),
    ("-cubin", "--cubin", Switch, Output),
    ("-fatbin", "--fatbin", Switch, Output),
    ("-E", "--preprocess", Switch, Output),
    ("-MF", "--dependency-output", Value, Output),
    ("-MD", "--generate-dependencies-with-compile", Switch, Output),
    ("-MMD", "--generate-nonsystem-dependencies-with-compile", Switch, Output),
    ("-ccbin", "--compiler-bindir", Value, HostCompiler),
    ("-D", "--define-macro", List, Parsing),
    ("-U", "--undefine-macro", List, Parsing),
    ("-I", "--include-path", List, Parsing),
    ("-isystem", "--system-include", List, Parsing),
    ("-include", "--pre-include", List, Parsing),
    ("-std", "--std", Value, Parsing),
    ("-maxrregcount", "--maxrregcount", Value, DeviceLink),
    ("-Xptxas", "--ptxas-options", List, DeviceLink),
    ("-Xnvlink", "--nvlink-options", List, DeviceLink),
    ("-ftz", "--ftz", Value, DeviceLink),
    ("-fmad", "--fmad", Value, DeviceLink),
    ("-prec-div", "--prec-div", Value, DeviceLink),
    ("-prec-sqrt", "--prec-sqrt", Value, DeviceLink),
    ("-use_fast_math", "--use_fast_math", Switch, DeviceLink),
    ("-G", "--device-debug", Switch, DeviceLink),
    ("-lineinfo", "--generate-line-info", Switch, DeviceLink),
    ("-w", "--disable-warnings", Switch, DeviceLink),
    ("-Werror", "--Werror", List, DeviceLink),
    ("-res-usage", "--resource-usage", Switch, DeviceLink),
    ("-split-compile", "--split-compile", Value, DeviceLink),
    ("-split-compile-extended", "--split-compile-extended", Value, DeviceLink),
    ("-device-stack-protector", "--device-stack-protector", Value, DeviceLink),
    ("-target-dir", "--target-directory", Value, DeviceLink),
    ("-allow-unsupported-compiler", "--allow-unsupported-compiler", Switch, DeviceLink),
    ("-no-compress", "--no-compress", Switch, Compression),
    ("-Xfatbin", "--fatbin-options", List, Compression),
    ("-compress-mode", "--compress-mode", Value, Compression),
    ("-keep", "--keep", Switch, Unplanned),
    ("-keep-dir", "--keep-dir", Value, Unplanned),
    ("-save-temps", "--save-temps", Switch, Unplanned),
    ("-time", "--time", Value, Unplanned),
    ("-v", "--verbose", Switch, Other),
    ("-fdevice-time-trace", "--fdevice-time-trace", Value, Unplanned),
    ("-Ofc", "--Ofast-compile", Value, Other),
    ("-x", "--x", Value, Other),
    ("-dw", "--device-w", Switch, Other),
    ("-MT", "--dependency-target-name", Value, Other),
    ("-MP", "--generate-dependency-targets", Switch, Other),
    ("-M", "--generate-dependencies", Switch, Other),
    ("-MM", "--generate-nonsystem-dependencies", Switch, Other),
    ("-odir", "--output-directory", Value, Other),
    ("-force-cl-env-setup", "--force-cl-env-setup", Switch, Other),
    ("-dryrun", "--dryrun", Switch, Other),
    ("-t", "--threads", Value, Other),
    ("-frandom-seed", "--frandom-seed", Value, Other),
    ("-optf", "--options-file", List, Other),
    ("-Xcompiler", "--compiler-options", List, Other),
    ("-Xlinker", "--linker-options", List, Other),
    ("-Xarchive", "--archive-options", List, Other),
    ("-Xcudafe", "--cudafe-options", List, Other),
    ("-Xcicc", "--cicc-options", List, Other),
];

/// One option with its value, or one word that the table does not know.
#[derive(Clone, Debug)]
pub(crate) struct Arg {
    /// The short name, or empty if it is not known.
    pub(crate) option: &'static str,
    pub(crate) role: Role,
    pub(crate) values: Vec<String>,
    /// As they were typed.
    pub(crate) words: Vec<String>,
}

/// As they were typed, one after another.
pub(crate) fn words_of(args: &[&Arg]) -> Vec<String> {
    let mut words = Vec::new();
    for arg in args {
        words.extend_from_slice(&arg.words);
    }
    words
}

/// Those of a file of options, which is a few kilobytes. `None` if it is missing or far larger.
pub(super) fn words_in(file: &Path) -> Option<Vec<String>> {
    file.metadata().ok().filter(|file| file.len() <= MIB)?;
    // One Latin-1 letter in a macro must not hide the other options.
    let bytes = std::fs::read(file).unwrap_or_default();
    Some(split_words(&String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n")))
}

/// Reads `-x y`, `-x=y`, `--long y` and `--long=y` alike, and `-Xy` for an option of one letter.
pub(crate) fn parse(words: &[String]) -> Vec<Arg> {
    let mut args = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let mut arg =
            Arg { option: "", role: Other, values: Vec::new(), words: vec![word.clone()] };
        if let Some((&(option, _, form, role), mut value)) = recognise(word) {
            if form != Switch && value.is_none() {
                value = words.next().map(String::as_str);
                arg.words.push_all(value.map(str::to_owned));
            }
            let separates = |character| form == List && character == ',';
            arg.values = split_outside_quotes(value.unwrap_or_default(), separates);
            // Quotes are part of a macro's value, and only group the words of any other.
            if option != "-D" && option != "-Xcompiler" {
                arg.values.iter_mut().for_each(|value| value.retain(|character| character != '"'));
            }
            (arg.option, arg.role) = (option, role);
        }
        args.push(arg);
    }
    args
}

/// The word's row in the table, and the value that is part of the word.
fn recognise(word: &str) -> Option<(&'static Row, Option<&str>)> {
    let (name, value) = match word.split_once(['=', ' ']) {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    };
    if let Some(row) = OPTIONS.iter().find(|(short, long, ..)| name == *short || name == *long) {
        return Some((row, value));
    }
    let (letter, value) = word.split_at_checked(2)?;
    let is_attached =
        ["-D", "-U", "-I"].contains(&letter) || letter == "-t" && value.parse::<u32>().is_ok();
    let row = OPTIONS.iter().find(|(short, ..)| is_attached && letter == *short)?;
    Some((row, Some(value)))
}

/// As nvcc splits a list or a variable. The quotes stay, and a backslash makes a separator plain.
pub(super) fn split_outside_quotes(text: &str, separates: impl Fn(char) -> bool) -> Vec<String> {
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    let mut is_quoted = false;
    for character in text.chars() {
        is_quoted ^= character == '"' && !piece.ends_with('\\');
        if is_quoted || !separates(character) {
            piece.push(character);
        } else if character == ',' && piece.ends_with('\\') {
            piece.pop();
            piece.push(character);
        } else {
            pieces.push(std::mem::take(&mut piece));
        }
    }
    pieces.push(piece);
    pieces.retain(|piece| !piece.is_empty());
    pieces
}
