//! Functions around launchers that take cudarc's streams and buffers.
//!
//! They may be checked in, so they use nothing else that nvcc-build generates.

use super::compare::Plan;
use crate::generate::file::LINTS;
use crate::generate::indent;
use crate::generate::items::{Item, Passing};
use crate::generate::names::Scope;

const SUPPORT: &str = include_str!("launchers.rs.in");
const NOT_FOR_MSVC: &str = "#[cfg(not(target_env = \"msvc\"))]\n";

/// Its line in an `extern` block.
pub(super) fn declaration(item: &Item, name: &str) -> String {
    let mut code = if item.returns_class { NOT_FOR_MSVC.to_owned() } else { String::new() };
    if name != item.symbol {
        code += &format!("#[link_name = {:?}]\n", item.symbol);
    }
    code + &format!("pub fn {name}{};\n", item.signature(&item.parameter_names(&[])))
}

/// Empty unless wrappers are asked for.
pub(super) fn module(plan: &Plan) -> String {
    let (mut code, mut scope) = (String::new(), Scope::default());
    // A parameter cannot have the name of a constant that is in scope.
    let names = plan.by_bindgen.names.iter().chain(plan.merged.definitions.keys());
    let taken: Vec<_> = names.map(String::as_str).chain(["launcher", "result"]).collect();
    for function in &plan.functions {
        let (item, Some(is_built)) = (&function.item, function.is_built) else {
            continue;
        };
        let streams = item.parameters.iter().filter(|it| it.passing == Passing::Stream).count();
        code += &match streams {
            1 if !item.is_variadic => wrapper(item, &scope.claim(&item.name), &taken, is_built),
            _ => {
                format!("\n// {} has no wrapper: that needs one stream, and no `...`.\n", item.name)
            }
        };
    }
    if code.is_empty() {
        return code;
    }
    for definition in plan.merged.definitions.values() {
        code += &definition.device_traits();
    }
    format!(
        "/// The launchers, for cudarc's streams and buffers.\n{LINTS}\n\
         #[allow(clashing_extern_declarations)]\npub mod cudarc_launchers {{\n{}}}\n",
        indent(&format!("{SUPPORT}{code}"))
    )
}

fn wrapper(item: &Item, name: &str, taken: &[&str], is_built: bool) -> String {
    let names = item.parameter_names(taken);
    let place = item.parameters.iter().position(|it| it.passing == Passing::Stream);
    let stream = &names[place.unwrap_or_default()];
    let (mut generics, mut arguments) = (Vec::new(), Vec::new());
    let (mut parameters, mut body) = (String::new(), String::new());
    for (place, (parameter, name)) in item.parameters.iter().zip(&names).enumerate() {
        let (declared, argument) = match parameter.passing {
            Passing::Stream => {
                ("&::cudarc::driver::CudaStream".to_owned(), format!("{name}.cu_stream() as _"))
            }
            Passing::Slice | Passing::MutableSlice => {
                let mut element =
                    parameter.rust_type.split_once(' ').unwrap_or_default().1.to_owned();
                if element.ends_with("c_void") {
                    element = format!("T{place}");
                    generics.push(element.clone());
                }
                body += &format!("let {name} = {name}.address({stream});\n");
                let access = if parameter.passing == Passing::Slice { "Input" } else { "Output" };
                (format!("impl support::{access}<{element}>"), format!("{name}.0 as _"))
            }
            _ => (parameter.rust_type.clone(), name.clone()),
        };
        parameters += &format!("    {name}: {declared},\n");
        arguments.push(argument);
    }
    let (result, end) = match item.result.as_str() {
        "cudaError_t" | "cudaError" => ("()", "support::check(result as _)"),
        "" => ("()", "Ok(result)"),
        other => (other, "Ok(result)"),
    };
    let body = if is_built {
        format!(
            "unsafe extern \"C\" {{\n{}}}\n{stream}.context().bind_to_thread()?;\n{body}\
             // SAFETY: the caller answers for the launch.\nlet result = unsafe {{ launcher({}) }};\n{end}\n",
            indent(&declaration(item, "launcher")),
            arguments.join(", ")
        )
    } else {
        "Err(support::LEFT_OUT)\n".to_owned()
    };
    format!(
        "\n{doc}{gap}/// Calls `{}`. A raw pointer passes for a slice.\n///\n/// # Safety\n\
         /// With these arguments the launcher and its kernels must stay within their memory.\n\
         {cfg}#[allow(unused_variables)]\npub unsafe fn {name}{generics}(\n{parameters}) \
         -> ::core::result::Result<{result}, support::LaunchError> {{\n{}}}\n",
        item.name,
        indent(&body),
        doc = item.doc,
        gap = if item.doc.is_empty() { "" } else { "///\n" },
        cfg = if item.returns_class { NOT_FOR_MSVC } else { "" },
        generics =
            if generics.is_empty() { String::new() } else { format!("<{}>", generics.join(", ")) },
    )
}
