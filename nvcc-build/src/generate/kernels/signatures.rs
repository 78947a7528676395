//! The source's own types for the parameters of kernels.

use super::listing::Kernel;
use super::{Module, ptx};
use crate::base::{ErrorKind, Result};
use crate::engine::{Lane, Made, Reads};
use crate::generate::filter::Filter;
use crate::generate::items::{Declarations, Item, Parameter, Passing, Refusal};
use crate::generate::source::{Cursor, Function, Parsed, Problem, Reader, Reading, Side};
use crate::generate::{error, source};
use crate::plan::{BuildContext, Unit, WrapperKind};
use clang_sys as sys;
use std::collections::BTreeSet;

const STAND_IN: &str = "nvcc_build_kernel";

/// Decides which kernels are wrapped, and reads their types. Returns a warning for each that has
/// to do with what PTX says.
pub(super) fn read(
    context: BuildContext,
    lane: &mut Lane,
    unit: &Unit,
    module: &mut Module,
) -> Result<Vec<String>> {
    let settings = &context.options.settings;
    let filter = Filter::new(settings)?;
    for (kernel, is_wrapped) in module.kernels.iter().zip(&mut module.wrapped) {
        *is_wrapped &= filter.admits(&kernel.name);
    }
    let wrapped = module.kernels.iter().zip(&module.wrapped).filter(|(_, is_wrapped)| **is_wrapped);
    let kernels: Vec<_> = wrapped.map(|(kernel, _)| kernel).collect();
    if kernels.is_empty() || settings.wrapper_kind == Some(WrapperKind::Ptx) {
        return Ok(Vec::new());
    }
    context.cargo.get("LIBCLANG_PATH")?;
    let wanted = format!("{:?} {kernels:?}", settings.wrapper_kind);
    let mut has_libclang = true;
    let derived =
        source::declarations(context, lane, unit, "signatures", &wanted, |reading, lane| {
            source::load_libclang(context.cargo).inspect_err(|_| has_libclang = false)?;
            parse(reading, lane, &filter, kernels.clone())
        });
    let fallback = "arguments are checked only as far as PTX tells them apart";
    match derived {
        Ok(done) => module.typed = done.value,
        Err(cause) if settings.wrapper_kind.is_some() && cause.kind() == ErrorKind::Bindings => {
            return Err(cause.help("`WrapperKind::Ptx` does without libclang"));
        }
        Err(_) if !has_libclang => {
            return Ok(vec![format!("libclang was not found, so the kernels' {fallback}")]);
        }
        Err(cause) if cause.kind() == ErrorKind::Bindings => {
            return Ok(vec![format!("{}, so its kernels' {fallback}", cause.message())]);
        }
        Err(cause) => return Err(cause),
    }
    let warning = |Refusal { name, why }: &Refusal| {
        format!("{name} in {}: {why}, so its {fallback}", unit.label())
    };
    Ok(module.typed.refused.iter().map(warning).collect())
}

/// The highest architecture has most kernels, as a rule all of them.
fn parse(
    reading: &Reading,
    lane: &mut Lane,
    filter: &Filter,
    mut pending: Vec<&Kernel>,
) -> Result<Made<Declarations>> {
    let settings = &reading.context.options.settings;
    let mut reader = Reader::new(settings, filter);
    let mut reads = Vec::new();
    for arch in reading.unit.archs.virtuals().into_iter().rev() {
        let kernels: Vec<_>;
        (kernels, pending) =
            pending.into_iter().partition(|kernel| kernel.archs.contains(&arch.to_string()));
        if kernels.is_empty() {
            continue;
        }
        let text = source::preprocess(reading, lane, Side::Device(arch))?;
        let parsed = Parsed::new(reading, &text, &stand_ins(&kernels))?;
        let names: BTreeSet<_> = kernels.iter().map(|kernel| base_name(kernel)).collect();
        let functions =
            parsed.functions(&|name| names.contains(name) || name.starts_with(STAND_IN));
        for (number, kernel) in kernels.iter().enumerate() {
            let why = match signature(&mut reader, &functions, number, kernel) {
                Ok(item) => {
                    reader.found.items.push(item);
                    continue;
                }
                Err(Problem::Unsupported(why)) => why,
                // Another libclang might read it, and the signature would then be another.
                Err(Problem::Misread(what)) if settings.wrapper_kind.is_some() => {
                    let (name, source) = (&kernel.name, reading.unit.label());
                    let message = format!("libclang cannot read {what}, for {name} in {source}");
                    let pattern = regex::escape(name);
                    return Err(error(message).tool_output(&parsed.errors_in_project()).help(
                        format!("use a newer libclang, or leave it out with `block({pattern:?})`"),
                    ));
                }
                Err(Problem::Misread(what)) => format!("libclang cannot read {what}"),
            };
            reader.found.refused.push(Refusal { name: kernel.name.clone(), why });
        }
        let claims = std::mem::take(&mut reader.claims);
        source::confirm_layouts(reading, lane, Side::Device(arch), &claims)?;
        reads.push(text.reads);
    }
    Ok(Made { value: reader.found, reads: Some(Reads::union(reads.iter())) })
}

/// libclang shows no instance of a template. But a mangled name holds the types, so a function
/// with the same parameters can be declared.
fn stand_ins(kernels: &[&Kernel]) -> String {
    let declare = |(number, kernel): (usize, &&Kernel)| {
        let signature = kernel.demangled.replace("(anonymous namespace)::", "");
        let (_, parameters) = signature.split_once(&format!("{}(", kernel.name))?;
        Some(format!("\nvoid {STAND_IN}{number}({parameters};\n"))
    };
    kernels.iter().enumerate().filter_map(declare).collect()
}

/// Without namespaces and template arguments.
fn base_name(kernel: &Kernel) -> &str {
    kernel.name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default()
}

fn signature(
    reader: &mut Reader,
    functions: &[Function],
    number: usize,
    kernel: &Kernel,
) -> Result<Item, Problem> {
    let is_mangled = kernel.symbol != kernel.demangled;
    let is_candidate = |function: &&Function| {
        function.is_kernel()
            && function.name == base_name(kernel)
            && (is_mangled || function.has_c_linkage())
    };
    let candidates: Vec<_> = functions.iter().filter(is_candidate).collect();
    let declared = candidates.first().copied().filter(|_| candidates.len() == 1);
    let stand_in =
        || functions.iter().find(|function| function.name == format!("{STAND_IN}{number}"));
    let is_instance = kernel.name.contains('<');
    let typed =
        declared.filter(|function| !function.is_template() && !is_instance).or_else(stand_in);
    let parameters = typed
        .map(|function| function.cursor)
        .filter(|cursor| !cursor.is_invalid())
        .map(Cursor::parameters);
    let parameters = (parameters.filter(|list| list.len() == kernel.parameters.len()))
        .ok_or(Problem::Misread("its declaration".to_owned()))?;

    let named = declared
        .map(|function| function.cursor.parameters())
        .filter(|list| list.len() == parameters.len());
    let mut item = Item { symbol: kernel.symbol.clone(), ..Item::default() };
    for (place, (parameter, compiled)) in parameters.iter().zip(&kernel.parameters).enumerate() {
        let (passing, rust_type) = argument(reader, *parameter, compiled)?;
        let name = named.as_ref().map(|list| list[place].name()).unwrap_or_default();
        item.parameters.push(Parameter { name, passing, rust_type });
    }
    Ok(item)
}

/// The type is empty for a pointer to which any slice will do.
fn argument(
    reader: &mut Reader,
    parameter: Cursor,
    compiled: &ptx::Parameter,
) -> Result<(Passing, String), Problem> {
    let ty = parameter.ty();
    let target = Reader::target(ty)?;
    let layout = if target.is_some() { Some((8, 8)) } else { ty.canonical().layout() };
    let is_float = [sys::CXType_Float, sys::CXType_Double].contains(&ty.canonical().kind());
    let is_other_kind = compiled.kind.starts_with(if is_float { ['u', 's'] } else { ['f'; 2] });
    if parameter.is_invalid() || is_other_kind || layout != Some((compiled.size, compiled.align)) {
        return Err(Problem::Misread(format!("the type {} as nvcc does", ty.spelling())));
    }
    let Some((element, is_const)) = target else {
        return Ok((Passing::Value, reader.spell(ty)?));
    };
    let rust = match element.canonical().kind() {
        sys::CXType_Void | sys::CXType_FunctionProto => String::new(),
        // cudarc holds a device's addresses as integers.
        sys::CXType_Pointer => "u64".to_owned(),
        _ if element.layout().is_none() => String::new(),
        _ => reader.spell(element)?,
    };
    Ok((if is_const { Passing::Slice } else { Passing::MutableSlice }, rust))
}
