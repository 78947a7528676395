//! Joins bindings and the modules of kernels into one `NAME.rs`, in which they share their types.

use super::indent;
use super::items::{Definition, Kind};
use crate::base::collections::PushAll;

/// The names are those of the C++ source, and a crate need not use every item.
pub(super) const LINTS: &str =
    "#[allow(dead_code, unused_imports, missing_docs, nonstandard_style, clippy::all)]";
/// The module in which bindings keep the constants of sources.
pub(super) const CONSTANTS: &str = "nvcc_build_constants";

/// The parts of `NAME.rs` that one call makes.
#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) bindings: Option<String>,
    pub(crate) modules: Option<Modules>,
}

/// What `compile_fatbins` generates.
#[derive(Clone, Default)]
pub(crate) struct Modules {
    pub(super) code: String,
    /// The same items with empty images. It is made only for a prebuilt folder.
    pub(super) without_images: String,
    /// What the wrappers use. `None` if there are none.
    pub(super) types: Option<Vec<SharedType>>,
}

/// A type or a constant of the kernels, which the bindings may have too.
#[derive(Clone, Default)]
pub(super) struct SharedType {
    pub(super) name: String,
    pub(super) is_constant: bool,
    pub(super) code: String,
    pub(super) layout_comment: String,
    pub(super) device_traits: String,
    pub(super) conversions: String,
}

impl SharedType {
    pub(super) fn of(definition: &Definition) -> Self {
        let Definition { doc, code, checks, .. } = definition;
        Self {
            name: definition.name.clone(),
            is_constant: definition.kind == Kind::Value,
            code: format!("{doc}{code}{checks}"),
            layout_comment: definition.layout_comment(),
            device_traits: definition.device_traits(),
            conversions: definition.conversions.clone(),
        }
    }
}

/// `None` if there is nothing to write.
pub(crate) fn text(bindings: Option<&str>, modules: Option<&Modules>) -> Option<String> {
    let types = modules.and_then(|modules| modules.types.as_deref());
    let has_constants =
        bindings.is_some_and(|text| text.contains(&format!("pub mod {CONSTANTS} ")));
    let mut parts = Vec::from_iter(bindings.map(String::from));
    parts.push_all(modules.map(|modules| modules.code.clone()));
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
fn own_types(bindings: &str, types: &[SharedType]) -> String {
    let mut code = String::new();
    for definition in types {
        if definition.is_constant && has_other_value(bindings, definition) {
            // This hides the one of the bindings.
            code += "/// It has no one value: the kernels have another than the bindings.\n";
            code += &format!("pub const {}: () = ();\n", definition.name);
        } else if !bindings.contains(definition.layout_comment.trim_end()) {
            code += &definition.code;
            code += &definition.device_traits;
        } else if !bindings.contains(&format!("::DeviceRepr for {} {{", definition.name)) {
            code += &definition.device_traits;
        }
        code += &definition.conversions;
    }
    code
}

fn has_other_value(bindings: &str, constant: &SharedType) -> bool {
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
