//! Joins bindings and the modules of kernels into one `NAME.rs`, in which they share their types.

use super::indent;
use super::items::{Definition, Kind};

/// The names are those of the C++ source, and a crate need not use every item.
pub(super) const LINTS: &str =
    "#[allow(dead_code, unused_imports, missing_docs, nonstandard_style, clippy::all)]";
/// The module in which bindings keep the constants of sources.
pub(super) const CONSTANTS: &str = "nvcc_build_constants";

/// What `compile_fatbins` generates.
pub(crate) struct Modules {
    pub(super) code: String,
    /// What the wrappers use. `None` if there are none.
    pub(super) types: Option<Vec<Definition>>,
}

/// `None` if there is nothing to write.
pub(crate) fn text(bindings: Option<&str>, modules: Option<&Modules>) -> Option<String> {
    let types = modules.and_then(|modules| modules.types.as_deref());
    let has_constants =
        bindings.is_some_and(|text| text.contains(&format!("pub mod {CONSTANTS} ")));
    let mut parts = Vec::from_iter(bindings.map(String::from));
    parts.extend(modules.map(|modules| modules.code.clone()));
    if types.is_some() || has_constants {
        let mut code =
            if bindings.is_some() { "pub use super::*;\n" } else { "use super::*;\n" }.to_owned();
        if has_constants {
            code += &format!("pub use super::{CONSTANTS}::*;\n");
        }
        code += &own_types(bindings.unwrap_or_default(), types.unwrap_or_default());
        let code = indent(&code);
        parts.push(format!(
            "/// The types and constants of the C++ source.\n{LINTS}\npub mod types {{\n{code}}}\n"
        ));
    }
    (!parts.is_empty()).then(|| parts.join("\n"))
}

/// A type that the bindings have too, with the same layout, is not defined again.
fn own_types(bindings: &str, types: &[Definition]) -> String {
    let mut code = String::new();
    for definition in types {
        if definition.kind == Kind::Value && has_other_value(bindings, definition) {
            // This hides the one of the bindings.
            code += "/// It has no one value: the kernels have another than the bindings.\n";
            code += &format!("pub const {}: () = ();\n", definition.name);
        } else if !bindings.contains(definition.layout_comment().trim_end()) {
            code += &definition.doc;
            code += &definition.code;
            code += &definition.checks;
            code += &definition.device_traits();
        } else if !bindings.contains(&format!("::DeviceRepr for {} {{", definition.name)) {
            code += &definition.device_traits();
        }
        code += &definition.conversions;
    }
    code
}

fn has_other_value(bindings: &str, constant: &Definition) -> bool {
    let start = format!("pub const {}: ", constant.name);
    let integer_in = |code: &str| -> Option<i128> {
        let line = code.split_once(&start)?.1.lines().next()?;
        line.split_once(" = ")?.1.trim_end_matches(';').parse().ok()
    };
    if bindings.contains(&format!("// {} is left out:", constant.name)) {
        return constant.code.contains(&start);
    }
    integer_in(bindings).is_some_and(|own| integer_in(&constant.code) != Some(own))
}
