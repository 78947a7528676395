//! Structs, classes and unions: field by field where `repr(C)` gives their layout, or else as bytes.

use super::clang::{Cursor, Type};
use super::layout;
use super::parsed::without_tag;
use super::types::{Problem, Reader, Spelled, is_unnamed, source_spelling};
use crate::generate::declarations::MARK;
use crate::generate::indent;
use crate::generate::items::{Definition, Kind};
use crate::generate::names::Scope;
use clang_sys as sys;

/// The toolkit's classes that wrap one integer. They are so common that it pays to know them, since
/// a source with no other class need not be compiled again to confirm layouts.
const SMALL_FLOATS: [(&str, &str, u64); 5] = [
    ("__half", "u16", 2),
    ("__nv_bfloat16", "u16", 2),
    ("__nv_fp8_e4m3", "u8", 1),
    ("__nv_fp8_e5m2", "u8", 1),
    ("__nv_fp8_e8m0", "u8", 1),
];

pub(super) struct Field {
    doc: String,
    rust_name: String,
    rust_type: String,
    offset: u64,
}

impl Reader<'_> {
    pub(super) fn record(&mut self, declaration: Cursor) -> Spelled {
        let ty = declaration.ty();
        if is_unnamed(ty) {
            return Err(Problem::Unsupported("it uses a struct that has no name".to_owned()));
        }
        self.named(ty, &|reader, name| reader.define(declaration, name))
    }

    fn define(&mut self, declaration: Cursor, name: &str) -> Result<Definition, Problem> {
        let ty = declaration.ty();
        if declaration.is_invalid() || ty.fields().iter().any(|field| field.is_invalid()) {
            return Err(Problem::Misread(format!("the type {}", ty.spelling())));
        }
        let Some((size, align)) = ty.layout() else {
            let code = format!(
                "#[repr(C)]\n#[derive(Debug)]\npub struct {name} {{\n    _opaque: [u8; 0],\n}}\n"
            );
            return Ok(Definition { kind: Kind::Opaque, code, ..Definition::default() });
        };
        if let Some(bits) = small_float(ty) {
            let derives =
                format!("#[derive(Clone, Copy, Debug, Default{})]", self.more_derives(&[bits]));
            let code =
                format!("#[repr(C)]\n{derives}\npub struct {name} {{\n    pub bits: {bits},\n}}\n");
            let (checks, layout) = (self.claim(ty, name, &[]), layout::of_type(ty));
            return Ok(Definition {
                kind: Kind::SmallFloat,
                code,
                checks,
                layout,
                ..Default::default()
            });
        }
        let fields = match self.fields(declaration) {
            Ok(fields) => fields,
            Err(Problem::Unsupported(_)) => Vec::new(),
            Err(misread) => return Err(misread),
        };
        let line = |Field { doc, rust_name, rust_type, .. }: &Field| {
            indent(&format!("{doc}pub {rust_name}: {rust_type},\n"))
        };
        let body: String = if fields.is_empty() {
            format!("    pub bytes: [u8; {size}],\n")
        } else {
            fields.iter().map(line).collect()
        };
        let natural = if fields.is_empty() { 1 } else { natural_alignment(ty) };
        let repr = if align > natural { format!("C, align({align})") } else { "C".to_owned() };
        let code = if declaration.kind() == sys::CXCursor_UnionDecl {
            format!(
                "#[repr({repr})]\n#[derive(Clone, Copy)]\npub union {name} {{\n{body}}}\n\
             impl ::core::fmt::Debug for {name} {{\n    \
             fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{\n        \
             f.debug_struct(\"{name}\").finish_non_exhaustive()\n    }}\n}}\n"
            )
        } else {
            let types: Vec<_> = fields.iter().map(|field| &*field.rust_type).collect();
            let more = self.more_derives(&types);
            format!(
                "#[repr({repr})]\n#[derive(Clone, Copy, Debug{more})]\npub struct {name} {{\n{body}}}\n"
            )
        };
        Ok(Definition {
            kind: Kind::Record,
            code,
            checks: self.claim(ty, name, &fields),
            layout: layout::of_record(ty, self.files.of(declaration).is_some()),
            conversions: conversions(ty, name, &fields),
            ..Definition::default()
        })
    }

    /// Each after a comma. A struct of bytes has no fields, and gets none, since some are padding.
    fn more_derives(&self, field_types: &[&str]) -> String {
        let is_derivable = |name: &&&str| {
            !field_types.is_empty() && field_types.iter().all(|ty| self.implements(ty, name))
        };
        self.derives.iter().filter(is_derivable).map(|name| format!(", {name}")).collect()
    }

    /// Of a type that is mapped or blocked nothing is known, and functions do not compare reliably.
    fn implements(&self, rust_type: &str, derive: &str) -> bool {
        let element = rust_type.trim_start_matches('[').split(';').next().unwrap_or_default();
        let Some(name) = element.strip_prefix(MARK).and_then(|rest| rest.strip_suffix(MARK)) else {
            let is_float = ["f32", "f64"].contains(&element);
            return element.starts_with('*')
                || !element.contains("Option<") && (!is_float || derive.starts_with("Partial"));
        };
        let Some(found) = self.found.definition(name).filter(|it| it.kind != Kind::Users) else {
            return false;
        };
        match found.code.split_once(" = ").filter(|_| found.kind == Kind::Alias) {
            Some((_, aliased)) => self.implements(aliased, derive),
            None => {
                let list = found.code.lines().find(|line| line.starts_with("#[derive("));
                list.is_some_and(|list| list.split([' ', ',', ')']).any(|word| word == derive))
            }
        }
    }

    pub(super) fn fields(&mut self, declaration: Cursor) -> Result<Vec<Field>, Problem> {
        let ty = declaration.ty();
        if !has_c_layout(declaration) {
            return Err(Problem::Unsupported(format!(
                "repr(C) cannot lay out the fields of {}",
                ty.spelling()
            )));
        }
        let mut scope = Scope::default();
        let read = |field: Cursor| {
            let (rust_name, offset) = (scope.claim(&field.name()), field.offset().unwrap_or(0));
            Ok(Field {
                rust_type: self.spell(field.ty())?,
                doc: self.files.doc(field),
                rust_name,
                offset,
            })
        };
        ty.fields().into_iter().map(read).collect()
    }

    /// Notes a layout for the compiler to confirm, and returns Rust's assertions of it.
    pub(super) fn claim(&mut self, ty: Type, name: &str, fields: &[Field]) -> String {
        let Some(layout @ (size, align)) = ty.layout() else {
            return String::new();
        };
        if !is_small_float(ty) && can_be_named(ty.declaration()) {
            let claim = self.claims.types.entry(claimed_spelling(ty)).or_default();
            claim.layout = layout;
            // bindgen shows the fields of a struct that is only bytes to us, so all are confirmed.
            let all = ty.canonical().fields().into_iter().filter(|field| has_address(*field));
            claim.offsets = all.filter_map(|field| Some((field.name(), field.offset()?))).collect();
        }
        let whole =
            [format!("size_of::<{name}>() == {size}"), format!("align_of::<{name}>() == {align}")];
        let offset =
            |field: &Field| format!("offset_of!({name}, {}) == {}", field.rust_name, field.offset);
        let facts = whole.into_iter().chain(fields.iter().map(offset));
        let lines: String =
            facts.map(|fact| format!("    assert!(::core::mem::{fact});\n")).collect();
        format!("#[cfg(target_pointer_width = \"64\")]\nconst _: () = {{\n{lines}}};\n")
    }
}

/// A struct such as `float4` passes for a row of its numbers, and cudarc has a tensor map of its own.
fn conversions(ty: Type, name: &str, fields: &[Field]) -> String {
    let Some(first) = fields.first() else {
        return String::new();
    };
    if ty.spelling() == "CUtensorMap_st" {
        let theirs = "::cudarc::driver::sys::CUtensorMap";
        return format!(
            "impl ::core::convert::From<{theirs}> for {name} {{\n    \
             fn from({theirs} {{ opaque: nvcc_build_bits }}: {theirs}) -> Self {{\n        \
             Self {{ opaque: nvcc_build_bits }}\n    }}\n}}\n"
        );
    }
    let is_lane = |(field, lane): (&Field, &str)| {
        field.rust_name == lane && field.rust_type == first.rust_type
    };
    let lanes = fields.iter().zip(["x", "y", "z", "w"]).filter(|pair| is_lane(*pair)).count();
    let has_no_padding = fields
        .get(1)
        .zip(ty.layout())
        .is_some_and(|(second, (size, _))| second.offset * lanes as u64 == size);
    if lanes < fields.len() || !has_no_padding {
        return String::new();
    }
    format!(
        "impl super::launch::Vector for {name} {{\n    type Element = {};\n}}\n",
        first.rust_type
    )
}

/// With its tag where it has one, since a function of the same name would hide it.
pub(super) fn claimed_spelling(ty: Type) -> String {
    let (spelling, declaration) = (source_spelling(ty), ty.declaration());
    // Such an identity means that only a typedef names it.
    let has_no_tag = ["@SA@", "@UA@", "@EA@"].iter().any(|it| declaration.identity().contains(it));
    let tag = match declaration.kind() {
        _ if has_no_tag => return spelling,
        sys::CXCursor_StructDecl | sys::CXCursor_ClassDecl => "struct",
        sys::CXCursor_UnionDecl => "union",
        sys::CXCursor_EnumDecl => "enum",
        _ => return spelling,
    };
    format!("{tag} {}", without_tag(&spelling))
}

/// The layout of a private type is confirmed with that of the class which holds it. One that is in
/// no file, such as that of `va_list`, is clang's own.
fn can_be_named(declaration: Cursor) -> bool {
    let parent = declaration.parent();
    !declaration.location().file.is_empty()
        && declaration.is_public()
        && (parent.ty().kind() != sys::CXType_Record || can_be_named(parent))
}

fn has_address(field: Cursor) -> bool {
    let name = field.name();
    field.is_public() && !field.is_bit_field() && !name.is_empty() && !name.contains('(')
}

pub(super) fn is_small_float(ty: Type) -> bool {
    small_float(ty).is_some()
}

fn small_float(ty: Type) -> Option<&'static str> {
    let spelling = ty.canonical().declaration().ty().spelling();
    let mut known = SMALL_FLOATS.iter();
    let found =
        known.find(|(name, _, size)| *name == spelling && ty.layout() == Some((*size, *size)));
    found.map(|(_, bits, _)| *bits)
}

fn natural_alignment(ty: Type) -> u64 {
    let alignments = ty.fields().into_iter().filter_map(|field| field.ty().canonical().layout());
    alignments.map(|(_, align)| align).max().unwrap_or(1)
}

/// Not so with a base, a vtable, packing, or a field that is private, aligned or made of bits.
fn has_c_layout(declaration: Cursor) -> bool {
    let ty = declaration.ty();
    let is_union = declaration.kind() == sys::CXCursor_UnionDecl;
    let mut end = 0u64;
    for field in ty.fields() {
        let Some((size, align)) = field.ty().canonical().layout() else {
            return false;
        };
        let offset = if is_union { 0 } else { end.next_multiple_of(align.max(1)) };
        if !has_address(field) || field.offset() != Some(offset) {
            return false;
        }
        end = end.max(offset + size);
    }
    ty.layout().is_some_and(|(size, align)| {
        end > 0 && align >= natural_alignment(ty) && size == end.next_multiple_of(align.max(1))
    })
}
