//! Reads from each source its launchers, and the header's items as its compiler saw them.

use super::header::Header;
use crate::base::{Error, Result, fs};
use crate::engine::{Lane, Reads};
use crate::generate::declarations::{Declarations, Refusal};
use crate::generate::filter::Filter;
use crate::generate::items::{Item, Kind};
use crate::generate::source::{self, Parsed, Problem, Reader, Reading, Side, Wanted, is_mangled};
use crate::generate::{error, left_out};
use crate::plan::{BuildContext, Compiled, Product, Unit};
use object::{Object, ObjectSymbol, SymbolKind, SymbolScope};
use std::collections::{BTreeMap, BTreeSet};

/// What one source declares.
pub(super) struct Source {
    /// For messages.
    pub(super) label: String,
    /// For the names of its types, where those differ from another source's.
    pub(super) stem: String,
    /// Not so if its group was left out.
    pub(super) is_built: bool,
    pub(super) found: Declarations,
}

/// The functions that an object defines, and whether each is out of Rust's reach.
type Symbols = BTreeMap<String, bool>;

pub(super) fn of_compiled(
    context: BuildContext,
    lane: &mut Lane,
    header: &Header,
    Compiled { unit, path, .. }: &Compiled,
) -> Result<(Source, Reads)> {
    let settings = &context.options.settings;
    if unit.product != Product::Object {
        return of_unit(context, lane, header, unit, Side::Device, Symbols::new());
    }
    let symbols = match symbols(&fs::read(path)?, &unit.label(), settings.shared) {
        Err(_) if !settings.bindings.launchers => Symbols::new(),
        symbols => symbols?,
    };
    of_unit(context, lane, header, unit, Side::Host, symbols)
}

/// `None` if it cannot be read. It is compiled only if its launchers need wrappers.
pub(super) fn of_left_out(
    context: BuildContext,
    lane: &mut Lane,
    header: &Header,
    unit: &Unit,
) -> Option<(Source, Reads)> {
    let settings = &context.options.settings;
    let mut defined = Symbols::new();
    if settings.bindings.launchers && settings.wrapper_kind.is_some() {
        let object = left_out::compile(context, lane, unit, Product::Object)?;
        defined = symbols(&object, &unit.label(), settings.shared).ok()?;
    }
    let (source, reads) = of_unit(context, lane, header, unit, Side::Host, defined).ok()?;
    left_out::watch(context, unit, &reads);
    Some((Source { is_built: false, ..source }, reads))
}

fn of_unit(
    context: BuildContext,
    lane: &mut Lane,
    header: &Header,
    unit: &Unit,
    side: Side,
    mut symbols: Symbols,
) -> Result<(Source, Reads)> {
    let settings = &context.options.settings;
    let (filter, of_header) = (Filter::new(settings)?, header.symbols());
    let has_launchers = settings.bindings.launchers;
    symbols.retain(|symbol, _| {
        of_header.contains(&**symbol)
            || has_launchers && !is_mangled(symbol) && filter.admits(symbol)
    });
    let wanted = format!("{has_launchers} {symbols:?} {}", header.describe(&context.config.paths));
    let read = |reading: &mut Reading| read(reading, header, &symbols);
    let done = source::read_unit(context, lane, unit, side, ["declarations", &wanted], &read)?;
    let source =
        Source { label: unit.label(), stem: unit.stem(), is_built: true, found: done.value };
    Ok((source, done.reads))
}

/// `defined` are the launchers and the header's functions that the source's object holds.
pub(super) fn read(
    reading: &mut Reading,
    header: &Header,
    defined: &Symbols,
) -> Result<Declarations> {
    let (settings, files) = (reading.settings, reading.files);
    let text = reading.preprocess(0)?;
    let sees_header =
        text.files.iter().any(|name| header.own_files.contains(&files.get(name).path));
    if !sees_header && defined.is_empty() && !settings.bindings.launchers {
        return Ok(Declarations::default());
    }
    let (filter, names, of_header) = (Filter::new(settings)?, header.names(), header.symbols());
    let wanted: Wanted = &|file, name, kind| {
        names.contains(name) && header.own_files.contains(&file.path)
            || kind == Kind::Value && settings.bindings.launchers && filter.admits(name)
    };
    let (parsed, macros) = match reading.parse(&text, wanted, "") {
        Ok(parsed) => parsed,
        Err(cause) if defined.keys().any(|symbol| !of_header.contains(&**symbol)) => {
            return Err(cause);
        }
        // The compiler can judge the header's own reading without libclang's help.
        Err(_) if sees_header => {
            return reading.confirm_header(&text, &header.claims).map(|()| Default::default());
        }
        Err(_) => return Ok(Declarations::default()),
    };

    let mut reader = Reader::new(settings, files)?;
    reader.binds_variables = !names.is_empty();
    let mut symbols: BTreeSet<_> = defined.keys().map(String::as_str).collect();
    symbols.extend(of_header.iter().filter(|_| sees_header));
    let functions = parsed.functions_among(&symbols);
    let functions: BTreeMap<_, _> = functions.iter().map(|it| (it.symbol(), it)).collect();
    for symbol in symbols {
        let is_launcher = !of_header.contains(symbol);
        let unsupported = |why: &str| Err(Problem::Unsupported(why.to_owned()));
        let outcome = match functions.get(symbol) {
            None if is_launcher => unsupported("libclang found no declaration of that name"),
            None => continue,
            Some(function) if !function.can_be_linked() => continue,
            Some(_) if is_launcher && defined[symbol] => {
                unsupported("the shared library does not export it")
            }
            Some(function) => reader.host_function(function),
        };
        match outcome {
            Ok(item) => {
                reader.found.items.push(Item { is_defined: defined.contains_key(symbol), ..item })
            }
            Err(Problem::Unsupported(why)) => reader.found.refused.push(Refusal {
                symbol: symbol.into(),
                name: symbol.into(),
                why,
            }),
            Err(Problem::Misread(what)) if is_launcher => {
                return Err(misread(reading, &parsed, symbol, &what));
            }
            Err(Problem::Misread(_)) => reader.has_misread = true,
        }
    }
    reader.add_definitions(&parsed, &macros, wanted);
    reading.confirm(&text, &reader.claims)?;
    if reader.has_misread && sees_header {
        reading.confirm_header(&text, &header.claims)?;
    }
    reading.compare_passes(&text, wanted, &mut reader.found)?;
    Ok(reader.found)
}

fn misread(reading: &Reading, parsed: &Parsed, symbol: &str, what: &str) -> Error {
    error(format!("libclang cannot read {what}, which {symbol} in {} needs", reading.label))
        .tool_output(&parsed.errors_in_project())
        .help(format!(
            "use a newer libclang, or declare the function by hand and `block({symbol:?})`"
        ))
}

fn symbols(object: &[u8], label: &str, is_shared: bool) -> Result<Symbols> {
    let file = object::File::parse(object).map_err(|cause| {
        error(format!("cannot read the symbols of the object of {label}: {cause}"))
            .help("`bind_launchers` needs machine code: remove -flto or /GL from the host flags")
    })?;
    let mut functions = Symbols::new();
    for symbol in file.symbols() {
        let name = symbol.name().unwrap_or_default();
        if name == "__gnu_lto_slim" {
            return Err(error(format!(
                "the object of {label} has no symbols, since -flto made it"
            ))
            .help("add the host flag -ffat-lto-objects"));
        }
        if symbol.kind() == SymbolKind::Text && !symbol.is_undefined() && symbol.is_global() {
            functions.insert(name.to_owned(), is_shared && symbol.scope() != SymbolScope::Dynamic);
        }
    }
    Ok(functions)
}
