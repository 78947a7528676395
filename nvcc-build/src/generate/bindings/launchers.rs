//! Declares the `extern "C"` host functions that the objects export.

use super::{Filter, Generated};
use crate::base::{Result, fs};
use crate::engine::{Lane, Made, Reads};
use crate::generate::items::{Declarations, Item, Merged, Refusal};
use crate::generate::names::Scope;
use crate::generate::source::{Function, Parsed, Problem, Reader, Side};
use crate::generate::{error, names, source};
use crate::plan::{BuildContext, Compiled};
use object::{Object, ObjectSymbol, SymbolKind, SymbolScope};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Adds to the headers' bindings what they do not declare already.
pub(super) fn append(
    context: BuildContext,
    compiled: &[Compiled],
    generated: &mut Generated,
) -> Result<()> {
    let BuildContext { cargo, config, engine, .. } = context;
    let filter = Filter::new(&context.options.settings)?;
    let declared = declared_names(&generated.code);
    let is_wanted =
        |name: &str| filter.admits(name) && !declared.contains(&names::identifier(name));
    let results = engine
        .jobs
        .map(compiled, |lane, object| read(context, lane, object, &filter, &is_wanted))?;

    let stems: Vec<_> = compiled.iter().map(|object| object.unit.stem()).collect();
    let labels = stems.iter().map(String::as_str);
    let merged = Merged::of(labels.zip(results.iter().map(|(found, _)| found)));
    let code = &mut generated.code;
    for (name, found) in &merged.types {
        // The checks then hold the header's type to this source's layout.
        if !declared.contains(name) {
            *code += &found.definition;
        }
        *code += &found.checks;
    }

    let mut functions = BTreeMap::new();
    for (index, (object, (found, reads))) in compiled.iter().zip(&results).enumerate() {
        generated.files.extend(reads.project_files().map(|file| config.paths.locate(file)));
        for item in &found.items {
            let signature = item.signature(&item.parameter_names(&[]));
            functions.insert(item.symbol.as_str(), merged.resolve(index, &signature, ""));
        }
        for Refusal { name: symbol, why: reason } in &found.refused {
            *code += &format!("// {symbol} is not bound: {reason}\n");
            cargo.warn(format!(
                "{symbol} in {} is not bound: {reason}; `block({symbol:?})` silences this",
                object.unit.label()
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
    let declare = |(symbol, signature): (&&str, &String)| {
        if is_plain(symbol) {
            format!("    pub fn {symbol}{signature};\n")
        } else {
            let name = scope.claim(symbol);
            format!("    #[link_name = {symbol:?}]\n    pub fn {name}{signature};\n")
        }
    };
    format!("unsafe extern \"C\" {{\n{}}}\n", functions.iter().map(declare).collect::<String>())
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
    context: BuildContext,
    lane: &mut Lane,
    object: &Compiled,
    filter: &Filter,
    is_wanted: &(impl Fn(&str) -> bool + Sync),
) -> Result<(Declarations, Reads)> {
    let settings = &context.options.settings;
    let mut symbols = c_functions(&object.path, settings.shared)?;
    symbols.retain(|symbol, _| is_wanted(symbol));
    // A source with no launcher is read too if it is recorded, since an edit of a header may add one.
    if symbols.is_empty() && settings.bindings.checked_in.is_none() {
        return Ok(Default::default());
    }
    let wanted = format!("{symbols:?}");
    let done = source::declarations(
        context,
        lane,
        &object.unit,
        "launchers",
        &wanted,
        |reading, lane| {
            let text = source::preprocess(reading, lane, Side::Host)?;
            let parsed = Parsed::new(reading, &text, "")?;
            let functions = parsed.functions(&|name| symbols.contains_key(name));
            let mut reader = Reader::new(settings, filter);
            for (symbol, &is_hidden) in &symbols {
                let function = functions
                    .iter()
                    .find(|function| function.name == *symbol && function.has_c_linkage());
                match launcher(&mut reader, function, is_hidden) {
                    Ok(item) => reader.found.items.extend(item),
                    Err(Problem::Unsupported(why)) => {
                        reader.found.refused.push(Refusal { name: symbol.clone(), why })
                    }
                    Err(Problem::Misread(what)) => {
                        return Err(error(format!("libclang cannot read {what}, which {symbol} in {} needs", object.unit.label()))
                        .tool_output(&parsed.errors_in_project())
                        .help(format!("use a newer libclang, or declare the function by hand and `block({symbol:?})`")));
                    }
                }
            }
            source::confirm_layouts(reading, lane, Side::Host, &reader.claims)?;
            Ok(Made { value: reader.found, reads: Some(text.reads) })
        },
    )?;
    Ok((done.value, done.reads))
}

/// `None` for what is no launcher, though it has a symbol.
fn launcher(
    reader: &mut Reader,
    function: Option<&Function>,
    is_hidden: bool,
) -> Result<Option<Item>, Problem> {
    let unsupported = |reason: &str| Problem::Unsupported(reason.to_owned());
    let function = function.ok_or(unsupported("libclang found no declaration of that name"))?;
    if !function.runs_on_host() || function.cursor.is_inline() {
        return Ok(None);
    }
    if is_hidden {
        return Err(unsupported("the shared library does not export it"));
    }
    reader.host_function(function.cursor).map(Some)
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
