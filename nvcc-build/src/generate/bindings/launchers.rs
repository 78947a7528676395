//! Declares the `extern "C"` host functions that the objects export.

use super::{Filter, Generated};
use crate::base::cargo::Cargo;
use crate::base::error::Result;
use crate::base::fs;
use crate::engine::inputs::Reads;
use crate::engine::jobs::Lane;
use crate::generate::items::{Merged, Types};
use crate::generate::names::Scope;
use crate::generate::source::{Function, Parsed, Problem, Reader, Side};
use crate::generate::stage::{Row, Stage};
use crate::generate::{error, names, source};
use crate::plan::Compiled;
use object::{Object, ObjectSymbol, SymbolKind, SymbolScope};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// With the symbol and the signature.
const BOUND_ROW: &str = "bound";
/// With the symbol and the reason.
const UNBOUND_ROW: &str = "unbound";

/// Adds to the headers' bindings what they do not declare already.
pub(super) fn append(
    stage: &Stage,
    compiled: &[Compiled],
    generated: &mut Generated,
    cargo: &Cargo,
) -> Result<()> {
    let config = stage.session.config;
    let filter = Filter::new(&config.settings)?;
    let declared = declared_names(&generated.code);
    let is_wanted =
        |name: &str| filter.admits(name) && !declared.contains(&names::identifier(name));
    let results =
        stage.map(compiled, |lane, object| read(stage, lane, object, &filter, &is_wanted))?;

    let mut sources = Vec::new();
    for (object, (rows, reads)) in compiled.iter().zip(&results) {
        generated.files.extend(reads.project.lines().map(|file| config.paths.locate(file)));
        let signatures: String = tagged(rows, BOUND_ROW).map(|(_, signature)| signature).collect();
        let stem = Path::new(&object.unit.source).file_stem().unwrap_or_default();
        sources.push((stem.to_string_lossy().into_owned(), Types::used_by(rows, &signatures)));
    }
    let merged = Merged::of(&sources);
    let code = &mut generated.code;
    for (name, found) in &merged.types {
        // The checks then hold the header's type to this source's layout.
        if !declared.contains(name) {
            *code += &found.definition;
        }
        *code += &found.checks;
    }

    let mut functions = BTreeMap::new();
    for (index, (object, (rows, _))) in compiled.iter().zip(&results).enumerate() {
        for (symbol, signature) in tagged(rows, BOUND_ROW) {
            functions.insert(symbol, merged.resolve(index, signature, ""));
        }
        for (symbol, reason) in tagged(rows, UNBOUND_ROW) {
            *code += &format!("// {symbol} is not bound: {reason}\n");
            cargo.warn(format!(
                "{symbol} in {} is not bound: {reason}; `block({symbol:?})` silences this",
                object.unit.source
            ));
        }
    }
    *code += &extern_block(&functions);
    Ok(())
}

fn extern_block(functions: &BTreeMap<&str, String>) -> String {
    let is_plain = |symbol: &str| names::identifier(symbol) == symbol;
    let plain: Vec<_> = functions.keys().copied().filter(|symbol| is_plain(symbol)).collect();
    let mut scope = Scope::without(&plain);
    let declare = |(symbol, signature): (&&str, &String)| match is_plain(symbol) {
        true => format!("    pub fn {symbol}{signature};\n"),
        false => {
            let name = scope.claim(symbol);
            format!("    #[link_name = {symbol:?}]\n    pub fn {name}{signature};\n")
        }
    };
    format!("unsafe extern \"C\" {{\n{}}}\n", functions.iter().map(declare).collect::<String>())
}

fn tagged<'a>(rows: &'a [Row], tag: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    rows.iter().filter_map(move |row| match &row[..] {
        [kind, symbol, text] if kind == tag => Some((symbol.as_str(), text.as_str())),
        _ => None,
    })
}

/// The functions and types in bindgen's output, which has each at the start of a line.
fn declared_names(code: &str) -> BTreeSet<String> {
    let name = |line: &str| {
        let starts = ["    pub fn ", "pub struct ", "pub union ", "pub type "];
        let rest = starts.iter().find_map(|start| line.strip_prefix(start))?;
        rest.split([' ', '(', '<', ';']).next().map(str::to_owned)
    };
    code.lines().filter_map(name).collect()
}

fn read(
    stage: &Stage,
    lane: &mut Lane,
    object: &Compiled,
    filter: &Filter,
    is_wanted: &(impl Fn(&str) -> bool + Sync),
) -> Result<(Vec<Row>, Reads)> {
    let settings = &stage.session.config.settings;
    let mut symbols = c_functions(&object.path, settings.shared)?;
    symbols.retain(|symbol, _| is_wanted(symbol));
    // A source with no launcher is read too if it is recorded, since an edit of a header may add one.
    if symbols.is_empty() && settings.bindings.checked_in.is_none() {
        return Ok(Default::default());
    }
    let more = source::describe(settings).with("the symbols", format!("{symbols:?}"));
    stage.derive(lane, &object.unit, "launchers", &more, |task, lane| {
        let text = source::preprocess(task, lane, &object.unit, Side::Host)?;
        let parsed = Parsed::new(stage.cargo, task, &object.unit, &text, "")?;
        let functions = parsed.functions(&|name| symbols.contains_key(name));
        let mut reader = Reader::new(settings, filter);
        let mut rows = Vec::new();
        for (symbol, &is_hidden) in &symbols {
            let function = functions.iter().find(|function| function.name == *symbol && function.has_c_linkage());
            let (tag, text) = match signature(&mut reader, function, is_hidden) {
                Ok(Some(signature)) => (BOUND_ROW, signature),
                Ok(None) => continue,
                Err(Problem::Unsupported(reason)) => (UNBOUND_ROW, reason),
                Err(Problem::Misread(what)) => {
                    return Err(error(format!("libclang cannot read {what}, which {symbol} in {} needs", task.label))
                        .tool_output(&parsed.errors_in_project())
                        .help(format!("use a newer libclang, or declare the function by hand and `block({symbol:?})`")));
                }
            };
            rows.push(vec![tag.to_owned(), symbol.clone(), text]);
        }
        source::confirm_layouts(task, lane, &object.unit, Side::Host, &reader.claims)?;
        rows.extend(reader.rows);
        Ok((rows, Some(text.reads)))
    })
}

/// `None` for what is no launcher, though it has a symbol.
fn signature(
    reader: &mut Reader,
    function: Option<&Function>,
    is_hidden: bool,
) -> Result<Option<String>, Problem> {
    let unsupported = |reason: &str| Problem::Unsupported(reason.to_owned());
    let function = function.ok_or(unsupported("libclang found no declaration of that name"))?;
    if !function.runs_on_host() || function.cursor.is_inline() {
        return Ok(None);
    }
    if is_hidden {
        return Err(unsupported("the shared library does not export it"));
    }
    reader.signature(function.cursor).map(Some)
}

/// The unmangled functions that an object defines, and whether each is out of Rust's reach.
fn c_functions(path: &Path, is_shared: bool) -> Result<BTreeMap<String, bool>> {
    let bytes = fs::read(path)?;
    let file = object::File::parse(&*bytes).map_err(|cause| {
        error(format!("cannot read the symbols of {}: {cause}", path.display()))
            .help("`bind_launchers` needs machine code: remove -flto or /GL from the host flags")
    })?;
    let mut functions = BTreeMap::new();
    for symbol in file.symbols() {
        let name = symbol.name().unwrap_or_default();
        if name == "__gnu_lto_slim" {
            return Err(error(format!("{} has no symbols, since -flto made it", path.display()))
                .help("add the host flag -ffat-lto-objects"));
        }
        let is_function = symbol.kind() == SymbolKind::Text && !symbol.is_undefined();
        if is_function && symbol.is_global() && !name.starts_with("_Z") && !name.starts_with('?') {
            functions.insert(name.to_owned(), is_shared && symbol.scope() != SymbolScope::Dynamic);
        }
    }
    Ok(functions)
}
