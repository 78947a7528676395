//! Spells C++ types in Rust, and defines the named ones on the way.

use super::layout::Claims;
use super::{Cursor, Type};
use crate::base::Result;
use crate::generate::filter::Filter;
use crate::generate::items::{self, Declarations, Item, MARK, Parameter, Passing, TypeKind};
use crate::generate::names::Scope;
use crate::plan::Settings;
use clang_sys as sys;
use std::collections::BTreeMap;

/// Typedefs that Rust has types of its own for, with their sizes.
const STANDARD: [(&str, &str, u64); 13] = [
    ("size_t", "usize", 8),
    ("uintptr_t", "usize", 8),
    ("ssize_t", "isize", 8),
    ("intptr_t", "isize", 8),
    ("ptrdiff_t", "isize", 8),
    ("int8_t", "i8", 1),
    ("int16_t", "i16", 2),
    ("int32_t", "i32", 4),
    ("int64_t", "i64", 8),
    ("uint8_t", "u8", 1),
    ("uint16_t", "u16", 2),
    ("uint32_t", "u32", 4),
    ("uint64_t", "u64", 8),
];

#[derive(Clone)]
pub(crate) enum Problem {
    /// Says why Rust cannot express it.
    Unsupported(String),
    /// Names a declaration in which clang found an error.
    Misread(String),
}

pub(super) type Spelled = Result<String, Problem>;

pub(crate) struct Reader<'a> {
    pub(super) mapped: &'a BTreeMap<String, String>,
    pub(super) filter: &'a Filter,
    pub(super) derives: Vec<&'static str>,
    /// The Rust name of each type that has been met, by its C++ name.
    known: BTreeMap<String, Spelled>,
    scope: Scope,
    pub(crate) found: Declarations,
    pub(crate) claims: Claims,
}

/// The kind, the definition and the checks of a type.
pub(super) type Definition = (TypeKind, String, String);

impl<'a> Reader<'a> {
    pub(crate) fn new(settings: &'a Settings, filter: &'a Filter) -> Self {
        Self {
            mapped: &settings.bindings.mapped,
            filter,
            derives: crate::generate::derives::wanted(settings),
            known: BTreeMap::new(),
            scope: Scope::default(),
            found: Declarations::default(),
            claims: Claims::new(),
        }
    }

    pub(crate) fn host_function(&mut self, function: Cursor) -> Result<Item, Problem> {
        let parameters = function.parameters();
        if function.is_invalid() || parameters.iter().any(|parameter| parameter.is_invalid()) {
            return Err(Problem::Misread("the declaration".to_owned()));
        }
        let named = parameters.iter().map(|parameter| (parameter.name(), parameter.ty()));
        Ok(Item { symbol: function.name(), ..self.function(function.ty(), named.collect())? })
    }

    fn function(
        &mut self,
        function: Type,
        parameters: Vec<(String, Type)>,
    ) -> Result<Item, Problem> {
        if !function.has_c_convention() {
            return Err(Problem::Unsupported("its calling convention is not C's".to_owned()));
        }
        let mut item = Item { is_variadic: function.is_variadic(), ..Item::default() };
        for (name, ty) in parameters {
            self.check_passable(ty)?;
            let rust_type = self.parameter(ty)?;
            item.parameters.push(Parameter { name, passing: Passing::Value, rust_type });
        }
        if function.result().canonical().kind() != sys::CXType_Void {
            self.check_passable(function.result())?;
            item.result = self.spell(function.result())?;
        }
        Ok(item)
    }

    /// As a parameter, an array or a function is a pointer.
    fn parameter(&mut self, ty: Type) -> Spelled {
        match ty.canonical().kind() {
            _ if is_array(ty) => {
                let (element, is_const) = Self::target(ty)?.unwrap_or((ty, false));
                self.pointer(element, is_const)
            }
            sys::CXType_FunctionProto | sys::CXType_FunctionNoProto => self.pointer(ty, false),
            _ => self.spell(ty),
        }
    }

    /// What a parameter points to, if it is a pointer, and whether that is `const`.
    pub(crate) fn target(ty: Type<'_>) -> Result<Option<(Type<'_>, bool)>, Problem> {
        let canonical = ty.canonical();
        let mut bare = ty;
        while is_typedef(bare.declaration()) {
            bare = aliased(bare.declaration())?;
        }
        let bare = if bare.kind() == canonical.kind() { bare } else { canonical };
        Ok(match canonical.kind() {
            _ if is_array(ty) => Some((bare.element(), bare.element().is_const() || ty.is_const())),
            sys::CXType_Pointer | sys::CXType_LValueReference | sys::CXType_RValueReference => {
                Some((bare.pointee(), bare.pointee().is_const()))
            }
            _ => None,
        })
    }

    /// The Rust type, with each name between `MARK`s.
    pub(crate) fn spell(&mut self, ty: Type) -> Spelled {
        let (canonical, spelling) = (ty.canonical(), ty.spelling());
        let last_word = spelling.rsplit([' ', ':']).next().unwrap_or_default();
        let size = || canonical.layout().map(|(size, _)| size);
        if let Some((_, rust, _)) =
            STANDARD.iter().find(|(name, _, bytes)| *name == last_word && size() == Some(*bytes))
        {
            return Ok(rust.to_string());
        }
        if is_typedef(ty.declaration()) {
            return self.typedef(ty.declaration());
        }
        let bare = if ty.kind() == canonical.kind() { ty } else { canonical };
        match canonical.kind() {
            sys::CXType_Pointer | sys::CXType_LValueReference | sys::CXType_RValueReference => {
                self.pointer(bare.pointee(), bare.pointee().is_const())
            }
            _ if is_array(ty) => {
                Ok(format!("[{}; {}]", self.spell(bare.element())?, bare.length()))
            }
            sys::CXType_Record => self.record(canonical.declaration()),
            sys::CXType_Enum => self.enumeration(canonical.declaration()),
            _ => scalar(canonical).map(str::to_owned),
        }
    }

    fn pointer(&mut self, target: Type, is_const: bool) -> Spelled {
        if ![sys::CXType_FunctionProto, sys::CXType_FunctionNoProto]
            .contains(&target.canonical().kind())
        {
            return Ok(format!(
                "*{} {}",
                if is_const { "const" } else { "mut" },
                self.spell(target)?
            ));
        }
        let parameters = target.arguments().into_iter().map(|ty| (String::new(), ty));
        let signature = self.function(target, parameters.collect())?.signature(&[]);
        Ok(format!("::core::option::Option<unsafe extern \"C\" fn{signature}>"))
    }

    fn typedef(&mut self, declaration: Cursor) -> Spelled {
        let (target, spelling) = (aliased(declaration)?, declaration.ty().spelling());
        let is_member = matches!(
            declaration.parent().kind(),
            sys::CXCursor_StructDecl
                | sys::CXCursor_ClassDecl
                | sys::CXCursor_UnionDecl
                | sys::CXCursor_ClassTemplate
        );
        // As in `typedef struct pair pair`.
        let is_namesake = without_tag(&target.canonical().spelling()) == spelling;
        if is_member || is_namesake {
            return self.spell(target);
        }
        self.named(declaration.ty(), |reader, name| {
            Ok((
                TypeKind::Alias,
                format!("pub type {name} = {};\n", reader.spell(target)?),
                String::new(),
            ))
        })
    }

    fn enumeration(&mut self, declaration: Cursor) -> Spelled {
        let ty = declaration.ty();
        if declaration.is_invalid() {
            return Err(Problem::Misread(format!("the enum {}", ty.spelling())));
        }
        let integer = match declaration.enum_type().canonical().kind() {
            sys::CXType_Bool | sys::CXType_Char_U => "u8",
            sys::CXType_Char_S => "i8",
            _ => scalar(declaration.enum_type().canonical())?,
        };
        if is_unnamed(ty) {
            return Ok(integer.to_owned());
        }
        self.named(ty, |reader, name| {
            let is_signed = integer.starts_with('i') || integer.ends_with("c_long");
            let mut code = format!("pub type {name} = {integer};\n");
            for constant in declaration.children() {
                if constant.kind() == sys::CXCursor_EnumConstantDecl {
                    let (variant, value) = (constant.name(), constant.enum_value(is_signed));
                    if constant.is_invalid() {
                        return Err(Problem::Misread(format!("the value of {variant}")));
                    }
                    code += &format!("pub const {name}_{variant}: {name} = {value};\n");
                }
            }
            Ok((TypeKind::Alias, code, reader.claim(ty, name, &[])))
        })
    }

    /// Defines a type when it is first met, unless the user maps or blocks it.
    pub(super) fn named(
        &mut self,
        ty: Type,
        define: impl FnOnce(&mut Self, &str) -> Result<Definition, Problem>,
    ) -> Spelled {
        let spelling = source_spelling(ty);
        if let Some(known) = self.known.get(&spelling) {
            return known.clone();
        }
        let name = self.scope.claim(without_tag(&spelling));
        let marked = format!("{MARK}{name}{MARK}");
        // A struct may point to itself.
        self.known.insert(spelling.clone(), Ok(marked.clone()));
        let definition = match self.mapped.get(&name) {
            Some(rust) => Ok((
                TypeKind::Alias,
                format!("pub type {marked} = {rust};\n"),
                self.claim(ty, &marked, &[]),
            )),
            None if self.filter.blocks(&name) => {
                Ok((TypeKind::Alias, String::new(), self.claim(ty, &marked, &[])))
            }
            None => define(self, &marked),
        };
        let outcome = definition.map(|(kind, definition, checks)| {
            self.found.types.push(items::Type { name, kind, definition, checks });
            marked
        });
        self.known.insert(spelling, outcome.clone());
        outcome
    }
}

fn scalar(ty: Type) -> Result<&'static str, Problem> {
    Ok(match ty.kind() {
        sys::CXType_Void => "::core::ffi::c_void",
        sys::CXType_Bool => "bool",
        sys::CXType_Char_S | sys::CXType_Char_U => "::core::ffi::c_char",
        sys::CXType_SChar => "i8",
        sys::CXType_UChar => "u8",
        sys::CXType_Short => "i16",
        sys::CXType_UShort | sys::CXType_Char16 => "u16",
        sys::CXType_Int => "i32",
        sys::CXType_UInt | sys::CXType_Char32 => "u32",
        sys::CXType_WChar if ty.layout() == Some((2, 2)) => "u16",
        sys::CXType_WChar => "u32",
        sys::CXType_Long => "::core::ffi::c_long",
        sys::CXType_ULong => "::core::ffi::c_ulong",
        sys::CXType_LongLong => "i64",
        sys::CXType_ULongLong => "u64",
        sys::CXType_Int128 => "i128",
        sys::CXType_UInt128 => "u128",
        sys::CXType_Float => "f32",
        sys::CXType_Double => "f64",
        _ => return Err(Problem::Unsupported(format!("Rust has no type for {}", ty.spelling()))),
    })
}

fn is_typedef(declaration: Cursor) -> bool {
    matches!(declaration.kind(), sys::CXCursor_TypedefDecl | sys::CXCursor_TypeAliasDecl)
}

fn aliased(typedef: Cursor<'_>) -> Result<Type<'_>, Problem> {
    if typedef.is_invalid() {
        Err(Problem::Misread(format!("the typedef {}", typedef.name())))
    } else {
        Ok(typedef.aliased_type())
    }
}

pub(super) fn is_array(ty: Type) -> bool {
    let kinds = [sys::CXType_ConstantArray, sys::CXType_IncompleteArray, sys::CXType_VariableArray];
    kinds.contains(&ty.canonical().kind())
}

/// clang writes such a type as `(unnamed struct at k.cu:1:1)`.
pub(super) fn is_unnamed(ty: Type) -> bool {
    let spelling = source_spelling(ty);
    ["(unnamed", "(anonymous", "(lambda"].iter().any(|start| spelling.contains(start))
}

/// How the end of the source can name a type.
pub(super) fn source_spelling(ty: Type) -> String {
    ty.spelling().replace("(anonymous namespace)::", "")
}

fn without_tag(spelling: &str) -> &str {
    ["struct ", "union ", "enum "]
        .iter()
        .find_map(|tag| spelling.strip_prefix(tag))
        .unwrap_or(spelling)
}
