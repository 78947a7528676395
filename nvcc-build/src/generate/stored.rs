//! Generated Rust as a prebuilt folder holds it. All later releases have to read this form.

use super::file::{LINTS, Modules, Parts, SharedType};

/// A line that starts so names the section that follows it.
const SECTION: &str = "//==== nvcc-build: ";
const LAYOUT_CHECK: &str = "#[cfg(target_pointer_width = \"64\")]";

impl Parts {
    pub(crate) fn to_text(&self) -> String {
        let mut text = String::new();
        let mut section = |name: &str, code: &str| {
            text += &format!("{SECTION}{name}\n");
            for line in code.lines() {
                text += line;
                text.push('\n');
            }
        };
        if let Some(bindings) = &self.bindings {
            section("bindings", bindings);
        }
        let Some(modules) = &self.modules else {
            return text;
        };
        section("modules", &modules.code);
        if let Some(types) = &modules.types {
            section("types", "");
            for it in types {
                let kind = if it.is_constant { "constant" } else { "type" };
                section(&format!("{kind} {}", it.name), &it.code);
                section("layout", &it.layout_comment);
                section("traits", &it.device_traits);
                section("conversions", &it.conversions);
            }
        }
        text
    }

    /// `None` if the text has a section that is not known, or is out of its place.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut parts = Self::default();
        for section in text.split(SECTION).skip(1) {
            let (title, code) = section.split_once('\n')?;
            let (kind, name) = title.split_once(' ').unwrap_or((title, ""));
            let code = code.to_owned();
            match kind {
                "bindings" => parts.bindings = Some(code),
                "modules" => parts.modules = Some(Modules { code, ..Modules::default() }),
                "types" => parts.modules.as_mut()?.types = Some(Vec::new()),
                _ => {
                    let types = parts.modules.as_mut()?.types.as_mut()?;
                    let (name, is_constant) = (name.to_owned(), kind == "constant");
                    match kind {
                        "type" | "constant" => {
                            types.push(SharedType { name, is_constant, code, ..Default::default() })
                        }
                        "layout" => types.last_mut()?.layout_comment = code,
                        "traits" => types.last_mut()?.device_traits = code,
                        "conversions" => types.last_mut()?.conversions = code,
                        _ => return None,
                    }
                }
            }
        }
        Some(parts)
    }

    /// The text for a build that has no code. `is_absent` tells the symbols that it then lacks.
    pub(crate) fn text_without_code(&self, is_absent: &dyn Fn(&str) -> bool) -> String {
        let bindings = self.bindings.as_ref().map(|code| without_library(code, is_absent));
        let modules =
            self.modules.clone().map(|it| Modules { code: it.without_images.clone(), ..it });
        // No C++ code sees these types, and the target may lay them out otherwise.
        Self { bindings, modules }.to_text().replace(LAYOUT_CHECK, "#[cfg(any())]")
    }
}

/// An image is made for one size of `long`, and serves targets that have the other too.
pub(crate) fn with_fixed_long(text: &str, bits: u32) -> String {
    let mut text = text.to_owned();
    for (name, sign, bits) in
        [("longlong", 'i', 64), ("ulonglong", 'u', 64), ("long", 'i', bits), ("ulong", 'u', bits)]
    {
        text = text.replace(&format!("::core::ffi::c_{name}"), &format!("{sign}{bits}"));
    }
    text
}

/// Bindings that link with no library: its functions panic, and their wrappers return an error.
/// They may come from a checked-in file, so there is only their text to go by.
fn without_library(bindings: &str, is_absent: &dyn Fn(&str) -> bool) -> String {
    let (mut code, mut stand_ins) = (String::new(), String::new());
    let mut lines = bindings.lines();
    while let Some(line) = lines.next() {
        // A wrapper's body starts with the declaration of its launcher.
        if line == "        unsafe extern \"C\" {" {
            lines.find(|line| *line == "    }");
            code += "        Err(support::LEFT_OUT)\n    }\n";
            continue;
        }
        code += &format!("{line}\n");
        if line != "unsafe extern \"C\" {" {
            continue;
        }
        while let Some((attributes, declaration)) = next_item(&mut lines) {
            match stand_in(&attributes, &declaration, is_absent) {
                Some(function) => stand_ins += &function,
                None => code += &(attributes + &declaration),
            }
        }
        code += "}\n";
    }
    code + &stand_ins
}

/// The comments and attributes of an item in an `extern` block, and the item. `None` at the block's end.
fn next_item(lines: &mut std::str::Lines) -> Option<(String, String)> {
    let (mut attributes, mut declaration, mut is_in_comment) =
        (String::new(), String::new(), false);
    while !declaration.ends_with(";\n") {
        let line = lines.next().filter(|line| is_in_comment || *line != "}")?;
        is_in_comment |= line.starts_with("    /*");
        if !is_in_comment && (line.starts_with("    pub ") || !declaration.is_empty()) {
            declaration += &format!("{line}\n");
        } else {
            attributes += &format!("{line}\n");
        }
        is_in_comment &= !line.ends_with("*/");
    }
    Some((attributes, declaration))
}

/// `None` for a variable, for a function that is there, and for one with `...`, which Rust cannot define.
fn stand_in(
    attributes: &str,
    declaration: &str,
    is_absent: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let signature = declaration.trim().strip_prefix("pub fn ")?.trim_end_matches(';');
    let name = signature.split_once('(')?.0.trim_start_matches("r#");
    let (mut symbol, mut code) = (name, String::new());
    for line in attributes.lines() {
        match line.strip_prefix("    #[link_name = \"") {
            Some(rest) => symbol = rest.trim_start_matches("\\u{1}").trim_end_matches("\"]"),
            None => code += &format!("{}\n", line.trim_start()),
        }
    }
    if signature.contains("...") || !is_absent(symbol) {
        return None;
    }
    // A parameter of a function with a body cannot have the name of a constant.
    let signature = signature.replace(": ", "_: ");
    Some(format!(
        "{code}{LINTS}\n#[allow(unused_variables, improper_ctypes_definitions)]\n\
         pub unsafe extern \"C\" fn {signature} {{\n    \
         panic!(\"{name} cannot be called: this program was built without its CUDA code\")\n}}\n"
    ))
}
