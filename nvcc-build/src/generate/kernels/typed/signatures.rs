//! The source's own types for the parameters of kernels.

use super::variables::{self, Variables};
use crate::base::Result;
use crate::generate::declarations::{Declarations, Refusal};
use crate::generate::error;
use crate::generate::filter::Filter;
use crate::generate::items::{Item, Kind, Parameter, Passing, TemplateArgument};
use crate::generate::kernels::listing::Kernel;
use crate::generate::kernels::ptx;
use crate::generate::names::Scope;
use crate::generate::source::{
    Cursor, Function, Parsed, Problem, Reader, Reading, Type, Value, Wanted,
};
use clang_sys as sys;
use std::collections::{BTreeMap, BTreeSet};

const STAND_IN: &str = "nvcc_build_kernel";

/// What was declared after the text for one kernel, since libclang shows no instance of a template.
#[derive(Default)]
struct StandIns<'a> {
    /// A function with the parameters that the kernel's mangled name holds.
    function: Option<Cursor<'a>>,
    /// A variable for each of its template's arguments.
    arguments: Vec<Cursor<'a>>,
}

/// The first pass has most kernels, as a rule all of them.
pub(super) fn read(
    reading: &mut Reading,
    mut pending: Vec<&Kernel>,
    variables: &Variables,
) -> Result<Declarations> {
    let filter = Filter::new(reading.settings)?;
    let constants: Wanted = &|_, name, kind| kind == Kind::Value && filter.admits(name);
    let mut reader = Reader::new(reading.settings, reading.files)?;
    let mut variables = variables.clone();
    let first_text = reading.preprocess(0)?;
    for pass in 0..reading.passes.len() {
        let arch = reading.passes[pass].arch.clone().unwrap_or_default();
        let kernels: Vec<_>;
        (kernels, pending) = pending.into_iter().partition(|kernel| kernel.archs.contains(&arch));
        if kernels.is_empty() && pass > 0 {
            continue;
        }
        let later_text = (pass > 0).then(|| reading.preprocess(pass)).transpose()?;
        let text = later_text.as_ref().unwrap_or(&first_text);
        let (parsed, macros) = reading.parse(text, constants, &declare_stand_ins(&kernels))?;
        add_kernels(&mut reader, &parsed, &kernels, &reading.label)?;
        variables::read(&mut reader, &parsed, &variables, constants);
        variables.retain(|symbol, _| reader.found.variables.iter().all(|it| it.symbol != *symbol));
        if pass == 0 {
            reader.add_definitions(&parsed, &macros, constants);
        }
        reading.confirm(text, &std::mem::take(&mut reader.claims))?;
    }
    reading.compare_passes(&first_text, constants, &mut reader.found)?;
    Ok(reader.found)
}

fn add_kernels(
    reader: &mut Reader,
    parsed: &Parsed,
    kernels: &[&Kernel],
    label: &str,
) -> Result<()> {
    let names: BTreeSet<_> = kernels.iter().map(|kernel| base_name(kernel)).collect();
    let mut functions = parsed.functions(&|name| names.contains(name));
    functions.retain(Function::is_kernel);
    let mut stand_ins = BTreeMap::<usize, StandIns>::new();
    for cursor in parsed.declarations() {
        let name = cursor.name();
        let number =
            name.strip_prefix(STAND_IN).and_then(|rest| rest.split('_').next()?.parse().ok());
        match number.filter(|_| !cursor.is_invalid()).map(|it| stand_ins.entry(it).or_default()) {
            Some(own) if cursor.kind() == sys::CXCursor_FunctionDecl => own.function = Some(cursor),
            Some(own) => own.arguments.push(cursor),
            None => {}
        }
    }
    for (number, kernel) in kernels.iter().enumerate() {
        let (symbol, name) = (kernel.symbol.clone(), kernel.name.clone());
        match signature(reader, &functions, &stand_ins.remove(&number).unwrap_or_default(), kernel)
        {
            Ok(item) => reader.found.items.push(Item { symbol, ..item }),
            Err(Problem::Unsupported(why)) => {
                reader.found.refused.push(Refusal { symbol, name, why })
            }
            // Another libclang might read it, and the signature would then be another.
            Err(Problem::Misread(what)) => {
                let pattern = regex::escape(&name);
                return Err(error(format!("libclang cannot read {what}, for {name} in {label}"))
                    .tool_output(&parsed.errors_in_project())
                    .help(format!(
                        "use a newer libclang, or leave it out with `block({pattern:?})`"
                    )));
            }
        }
    }
    Ok(())
}

fn declare_stand_ins(kernels: &[&Kernel]) -> String {
    let mut text = String::new();
    for (number, kernel) in kernels.iter().enumerate() {
        let signature = kernel.demangled.replace("(anonymous namespace)::", "");
        if let Some((_, parameters)) = signature.split_once(&format!("{}(", kernel.name)) {
            text += &format!("void {STAND_IN}{number}({parameters};\n");
        }
        for (place, argument) in template_arguments(kernel).into_iter().enumerate() {
            let is_value = argument.starts_with(|c: char| c.is_ascii_digit() || "-(".contains(c))
                || ["true", "false"].contains(&argument);
            let name = format!("{STAND_IN}{number}_{place}");
            text += &match is_value {
                true => format!("static const auto {name} = {argument};\n"),
                false => format!("using {name} = {argument};\n"),
            };
        }
    }
    text
}

/// Without template arguments.
fn path(kernel: &Kernel) -> &str {
    kernel.name.split('<').next().unwrap_or_default()
}

fn base_name(kernel: &Kernel) -> &str {
    path(kernel).rsplit("::").next().unwrap_or_default()
}

fn template_arguments(kernel: &Kernel) -> Vec<&str> {
    let list = kernel.name.split_once('<').and_then(|(_, rest)| rest.strip_suffix('>'));
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from("<([{".contains(c)) - i32::from(">)]}".contains(c));
        c == ',' && depth == 0
    };
    list.map_or(Vec::new(), |list| list.split(is_separator).map(str::trim).collect())
}

fn signature(
    reader: &mut Reader,
    functions: &[Function],
    stand_ins: &StandIns,
    kernel: &Kernel,
) -> Result<Item, Problem> {
    let (is_mangled, is_instance) = (kernel.symbol != kernel.demangled, kernel.name.contains('<'));
    let mut candidates: Vec<_> = functions.iter().collect();
    candidates.retain(|it| it.name == base_name(kernel) && (is_mangled || it.has_c_linkage()));
    let plain =
        candidates.first().filter(|it| candidates.len() == 1 && !it.is_template() && !is_instance);
    let typed = plain.map(|function| function.cursor).or(stand_ins.function);
    let parameters = typed.filter(|cursor| !cursor.is_invalid()).map(Cursor::parameters);
    let parameters = (parameters.filter(|list| list.len() == kernel.parameters.len()))
        .ok_or(Problem::Misread("its declaration".to_owned()))?;

    if plain.is_none() {
        candidates.retain(|it| {
            it.cursor.path() == path(kernel)
                && it.is_template() == is_instance
                && fits(it, &parameters)
        });
    }
    let declared = candidates.first().filter(|_| candidates.len() == 1);
    let template = declared.filter(|_| is_instance).map(|function| function.cursor);
    let mut item = Item::default();
    for (place, (&actual, compiled)) in parameters.iter().zip(&kernel.parameters).enumerate() {
        // The template still has the typedefs that a mangled name has lost.
        let written = template.map(|template| template.parameters()[place]);
        let fixed =
            written.filter(|written| !written.is_invalid() && !depends_on_arguments(written.ty()));
        let mut parameter = argument(reader, fixed.unwrap_or(actual), compiled)?;
        if let Some(written) = written.filter(|_| fixed.is_none()).map(Cursor::ty) {
            let is_slice = matches!(parameter.passing, Passing::Slice | Passing::MutableSlice);
            let element = Reader::target(written)?.filter(|_| is_slice).map_or(written, |it| it.0);
            parameter.generic_type = element.spelling().trim_start_matches("const ").to_owned();
        }
        parameter.name =
            declared.map(|function| function.parameter_name(place)).unwrap_or_default();
        item.parameters.push(parameter);
    }
    let mut docs = declared.iter().flat_map(|it| &it.declarations).map(|it| reader.files.doc(*it));
    item.doc = docs.find(|doc| !doc.is_empty()).unwrap_or_default();
    if let Some(template) =
        template.filter(|_| stand_ins.arguments.len() == template_arguments(kernel).len())
    {
        item.template = rust_arguments(reader, template, &stand_ins.arguments).unwrap_or_default();
    }
    Ok(item)
}

/// Whether a kernel with these parameters can come from the declaration.
fn fits(function: &Function, actual: &[Cursor]) -> bool {
    let bare = |ty: Type| {
        let target =
            Reader::target(ty).ok().flatten().filter(|_| !ty.canonical().pointee().is_function());
        let (ty, is_const) = target.unwrap_or((ty, false));
        let words = ty.canonical().spelling().replace("const ", "").replace("const", "");
        (target.is_some(), is_const, words.replace("__restrict", ""))
    };
    let written = function.cursor.parameters();
    written.len() == actual.len()
        && written.iter().zip(actual).all(|(written, actual)| {
            let is_pack = written.ty().spelling().ends_with("...");
            !is_pack
                && (depends_on_arguments(written.ty()) || bare(written.ty()) == bare(actual.ty()))
        })
}

fn depends_on_arguments(ty: Type) -> bool {
    let ty = ty.canonical();
    match ty.kind() {
        sys::CXType_Unexposed | sys::CXType_Dependent | sys::CXType_DependentSizedArray => true,
        _ if ty.is_pointer() => depends_on_arguments(ty.pointee()),
        _ if ty.is_array() => depends_on_arguments(ty.innermost()),
        _ => ty.spelling().contains("type-parameter-"),
    }
}

/// `None` unless each is a type, an integer or a bool that Rust has.
fn rust_arguments(
    reader: &mut Reader,
    template: Cursor,
    stand_ins: &[Cursor],
) -> Option<Vec<TemplateArgument>> {
    let kinds = [
        sys::CXCursor_TemplateTypeParameter,
        sys::CXCursor_NonTypeTemplateParameter,
        sys::CXCursor_TemplateTemplateParameter,
    ];
    let mut parameters = template.children();
    parameters.retain(|child| kinds.contains(&child.kind()));
    if parameters.len() != stand_ins.len() {
        return None;
    }
    let mut scope = Scope::without(&["Kernel", "Into", "Module", "stream", "config"]);
    let mut arguments = Vec::new();
    for (parameter, stand_in) in parameters.iter().zip(stand_ins) {
        let name = scope.claim(&parameter.name());
        let (ty, own) = (stand_in.ty().canonical(), parameter.ty());
        let (constant_type, value) = match stand_in.value() {
            _ if stand_in.kind() != sys::CXCursor_VarDecl => {
                ty.layout()?;
                (String::new(), reader.spell(ty).ok().filter(|_| !ty.is_pointer())?)
            }
            Some(Value::Integer(value)) if ty.kind() == sys::CXType_Bool => {
                ("bool".into(), (value != 0).to_string())
            }
            Some(Value::Integer(value))
                if ty.kind() != sys::CXType_Enum && !depends_on_arguments(own) =>
            {
                let integer =
                    reader.standard_type(own).or_else(|| reader.spell(own.canonical()).ok())?;
                (integer, value.to_string())
            }
            _ => return None,
        };
        arguments.push(TemplateArgument { name, constant_type, value });
    }
    Some(arguments)
}

/// Its type is empty for a pointer to which any slice will do.
fn argument(
    reader: &mut Reader,
    parameter: Cursor,
    compiled: &ptx::Parameter,
) -> Result<Parameter, Problem> {
    let ty = parameter.ty();
    let target = Reader::target(ty)?;
    let layout = if target.is_some() { Some((8, 8)) } else { ty.canonical().layout() };
    let is_float = [sys::CXType_Float, sys::CXType_Double].contains(&ty.canonical().kind());
    let is_other_kind = compiled.kind.starts_with(if is_float { ['u', 's'] } else { ['f'; 2] });
    if parameter.is_invalid() || is_other_kind || layout != Some((compiled.size, compiled.align)) {
        return Err(Problem::Misread(format!("the type {} as nvcc does", ty.spelling())));
    }
    let Some((element, is_const)) = target else {
        let is_tensor_map = ty.canonical().declaration().name() == "CUtensorMap_st";
        let passing = if is_tensor_map { Passing::Converted } else { Passing::Value };
        return Ok(Parameter { passing, rust_type: reader.spell(ty)?, ..Parameter::default() });
    };
    let rust_type = match element.canonical().kind() {
        sys::CXType_Void | sys::CXType_FunctionProto => String::new(),
        // cudarc holds a device's addresses as integers.
        sys::CXType_Pointer => "u64".to_owned(),
        _ if element.layout().is_none() => String::new(),
        _ => reader.spell(element)?,
    };
    let passing = if is_const { Passing::Slice } else { Passing::MutableSlice };
    Ok(Parameter { passing, rust_type, ..Parameter::default() })
}
