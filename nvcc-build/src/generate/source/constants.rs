//! The named types, constants and macros of a project that are wanted for their own sake.

use super::clang::{Cursor, Value};
use super::files::{File, Files, Macro};
use super::layout;
use super::parsed::{PROBE, Parsed, without_tag};
use super::types::{Problem, Reader, is_unnamed, source_spelling};
use crate::generate::declarations::{MARK, Refusal, mentions};
use crate::generate::items::{Definition, Kind};
use crate::generate::names::identifier;
use clang_sys as sys;

/// Chooses by the project's file, the Rust name, and `Kind::Value` or else `Kind::Alias` for any type.
pub(crate) type Wanted<'a> = &'a dyn Fn(&File, &str, Kind) -> bool;

/// The wanted macros of these files, and the lines that give each one's value to a variable.
pub(crate) fn macro_probes(
    files: &Files,
    names: &[String],
    wanted: Wanted,
) -> (Vec<Macro>, String) {
    let mut macros = files.macros(names);
    macros.retain(|found| wanted(&found.file, &constant_name(&found.name), Kind::Value));
    let mut probes = format!("#line 1 \"{PROBE}macros\"\n");
    for (number, Macro { name, .. }) in macros.iter().enumerate() {
        probes += &format!(
            "#ifdef {name}\nstatic const __auto_type {PROBE}macro{number} = {name};\n#endif\n"
        );
    }
    (macros, probes)
}

impl Reader<'_> {
    /// Adds each wanted one to the roots. `macros` are those that the text has probes for.
    pub(crate) fn add_definitions(&mut self, parsed: &Parsed, macros: &[Macro], wanted: Wanted) {
        let declarations = parsed.declarations();
        // Types come first, so that a constant never takes a name from one.
        for &cursor in declarations.iter().filter(|cursor| is_type(**cursor) && cursor.is_public())
        {
            let Some(file) = self.files.of(cursor).filter(|_| !is_unnamed(cursor.ty())) else {
                continue;
            };
            let name = identifier(without_tag(&source_spelling(cursor.ty())));
            if wanted(&file, &name, Kind::Alias) {
                match self.spell(cursor.ty()) {
                    Ok(rust) => self.found.roots.extend(mentions(&rust).map(String::from)),
                    Err(problem) => self.refuse(name, problem),
                }
            }
        }
        for &cursor in &declarations {
            if ![sys::CXCursor_VarDecl, sys::CXCursor_EnumConstantDecl].contains(&cursor.kind()) {
                continue;
            }
            let number =
                cursor.name().strip_prefix(&format!("{PROBE}macro")).map(str::parse::<usize>);
            if let Some(Ok(number)) = number {
                if !parsed.has_error_at(cursor) {
                    self.add_macro(cursor, &macros[number]);
                }
            } else if let Some(file) = self.files.of(cursor).filter(|_| cursor.is_public()) {
                let name = constant_name(&cursor.path());
                if wanted(&file, &name, Kind::Value) && !parsed.has_error_at(cursor) {
                    self.add_variable(cursor, name);
                }
            }
        }
    }

    fn refuse(&mut self, name: String, problem: Problem) {
        self.has_misread |= matches!(problem, Problem::Misread(_));
        self.found.refused.push(Refusal { symbol: String::new(), name, why: problem.reason() });
    }

    /// A macro has the type that bindgen gives one, so that it is the same with and without a header.
    fn add_macro(&mut self, probe: Cursor, found: &Macro) {
        let (ty, Some(value)) = (probe.ty().canonical(), probe.value()) else {
            return;
        };
        let rust_type = match &value {
            Value::Integer(_) if ty.kind() == sys::CXType_Bool => "bool".to_owned(),
            Value::Integer(_)
                if ty.kind() == sys::CXType_Enum && ty.declaration().is_scoped_enum() =>
            {
                self.spell(ty).unwrap_or_default()
            }
            Value::Integer(number) => {
                let is_narrow = u32::try_from(*number).is_ok() || i32::try_from(*number).is_ok();
                format!(
                    "{}{}",
                    if *number < 0 { 'i' } else { 'u' },
                    if is_narrow { 32 } else { 64 }
                )
            }
            Value::Float(_) => "f64".to_owned(),
            Value::Text(bytes) => format!("&[u8; {}]", bytes.len() + 1),
        };
        let names = [constant_name(&found.name), found.name.clone()];
        self.add_constant(probe, names, &rust_type, &value, found.doc.clone());
    }

    fn add_variable(&mut self, cursor: Cursor, name: String) {
        let (ty, doc) = (cursor.ty(), self.files.doc(cursor));
        if cursor.kind() == sys::CXCursor_EnumConstantDecl {
            // Those of a named enum come with it.
            let owner = cursor.parent().ty();
            if let (true, Ok(rust_type)) = (is_unnamed(owner), self.spell(owner)) {
                let value = Value::Integer(cursor.enum_value(owner.is_signed()));
                self.add_constant(cursor, [name, cursor.path()], &rust_type, &value, doc);
            }
            return;
        }
        match cursor.value().filter(|_| ty.is_const()) {
            Some(Value::Text(bytes)) => {
                let rust_type = format!("&[u8; {}]", bytes.len() + 1);
                self.add_constant(
                    cursor,
                    [name, cursor.path()],
                    &rust_type,
                    &Value::Text(bytes),
                    doc,
                );
            }
            Some(value) => {
                // A typedef would bring its name along, which another source may use for another type.
                let rust_type =
                    self.standard_type(ty).map_or_else(|| self.spell(ty.canonical()), Ok);
                let rust_type = rust_type.unwrap_or_default();
                self.add_constant(cursor, [name, cursor.path()], &rust_type, &value, doc);
            }
            None if self.binds_variables && cursor.is_external() && !is_on_device(cursor) => {
                let Ok(rust_type) = self.spell(ty) else { return };
                let code = format!(
                    "unsafe extern \"C\" {{\n    #[link_name = {:?}]\n    pub static {}{MARK}{name}{MARK}: {rust_type};\n}}\n",
                    cursor.symbol(),
                    if ty.is_const() { "" } else { "mut " }
                );
                self.add_value(name, String::new(), code, layout::of_type(ty));
            }
            None if ty.is_const() && !cursor.is_external() && !is_on_device(cursor) => {
                let code = format!("// {name} is left out: it is no number or string.\n");
                self.add_value(name, String::new(), code, "=".to_owned());
            }
            None => {}
        }
    }

    /// `rust_type` is empty if Rust has none.
    fn add_constant(
        &mut self,
        cursor: Cursor,
        [name, in_source]: [String; 2],
        rust_type: &str,
        value: &Value,
        doc: String,
    ) {
        let ty = cursor.ty().canonical();
        let is_too_wide = ty.layout().is_some_and(|(size, _)| size > 8) && !ty.is_array();
        let text = match value {
            _ if rust_type.is_empty() || is_too_wide => return,
            Value::Integer(number) => {
                if rests_on_more_than_arithmetic(cursor) {
                    self.claims.values.insert(in_source, *number);
                }
                number.to_string()
            }
            Value::Float(number) if number.is_nan() => format!("{rust_type}::NAN"),
            Value::Float(number) if number.is_infinite() => {
                format!("{}{rust_type}::INFINITY", if *number < 0.0 { "-" } else { "" })
            }
            Value::Float(number) if ty.kind() == sys::CXType_Float => {
                format!("{:?}", *number as f32)
            }
            Value::Float(number) => format!("{number:?}"),
            // libclang cuts a string at its first NUL, and a wide one is full of them.
            Value::Text(bytes) if literal_size(cursor) != Some(bytes.len() as u64 + 1) => return,
            Value::Text(bytes) => format!("b\"{}\\0\"", bytes.escape_ascii()),
        };
        let named = mentions(rust_type).next().and_then(|name| self.found.definition(name));
        let rust = match named.map(|definition| definition.kind) {
            Some(Kind::ScopedEnum) => format!("{rust_type}({text})"),
            Some(Kind::Users) => return,
            _ if rust_type == "bool" => (text != "0").to_string(),
            _ => text.clone(),
        };
        let code = format!("pub const {MARK}{name}{MARK}: {rust_type} = {rust};\n");
        self.add_value(name, doc, code, format!("={text}"));
    }

    fn add_value(&mut self, name: String, doc: String, code: String, layout: String) {
        // An enum's constants are named after it, and a macro may repeat one.
        let is_variant = |(at, _): (usize, &str)| {
            let start = format!("{MARK}{}: ", &name[at..]);
            self.found.definition(&name[..at]).is_some_and(|it| it.code.contains(&start))
        };
        if !name.match_indices('_').any(is_variant) && self.scope.claim(&name) == name {
            self.found.roots.push(name.clone());
            let kind = Kind::Value;
            self.found.definitions.push(Definition {
                name,
                kind,
                doc,
                code,
                layout,
                ..Default::default()
            });
        }
    }
}

/// The code that `derive` writes has variables of these names, which a constant would capture.
fn constant_name(path: &str) -> String {
    let name = identifier(path);
    if ["f", "other", "state", "cmp"].contains(&name.as_str()) { name + "_" } else { name }
}

fn is_type(cursor: Cursor) -> bool {
    matches!(
        cursor.kind(),
        sys::CXCursor_StructDecl
            | sys::CXCursor_ClassDecl
            | sys::CXCursor_UnionDecl
            | sys::CXCursor_EnumDecl
            | sys::CXCursor_TypedefDecl
            | sys::CXCursor_TypeAliasDecl
    )
}

fn is_on_device(variable: Cursor) -> bool {
    let kinds = [
        sys::CXCursor_CUDADeviceAttr,
        sys::CXCursor_CUDAConstantAttr,
        sys::CXCursor_CUDASharedAttr,
    ];
    variable.children().iter().any(|child| kinds.contains(&child.kind()))
}

/// Any compiler gets the same from numbers and operators, so only the rest costs a second compile.
fn rests_on_more_than_arithmetic(cursor: Cursor) -> bool {
    let kinds = [
        sys::CXCursor_UnaryExpr,
        sys::CXCursor_CallExpr,
        sys::CXCursor_MemberRef,
        sys::CXCursor_TemplateRef,
    ];
    kinds.contains(&cursor.kind())
        || cursor.children().into_iter().any(rests_on_more_than_arithmetic)
}

fn literal_size(cursor: Cursor) -> Option<u64> {
    if cursor.kind() == sys::CXCursor_StringLiteral {
        return cursor.ty().layout().map(|(size, _)| size);
    }
    cursor.children().into_iter().find_map(literal_size)
}
