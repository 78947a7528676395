//! Spells C++ types in Rust, and defines the named ones on the way.

use super::claims::Claims;
use super::clang::{Cursor, Type};
use super::files::Files;
use super::layout;
use super::parsed::without_tag;
use crate::base::Result;
use crate::generate::declarations::{Declarations, MARK};
use crate::generate::filter::Filter;
use crate::generate::items::{Definition, Kind};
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

impl Problem {
    pub(crate) fn reason(self) -> String {
        match self {
            Self::Unsupported(why) => why,
            Self::Misread(what) => format!("libclang cannot read {what}"),
        }
    }
}

pub(super) type Spelled = Result<String, Problem>;

pub(crate) struct Reader<'a> {
    pub(super) settings: &'a Settings,
    pub(crate) files: &'a Files,
    filter: Filter,
    pub(super) derives: Vec<&'static str>,
    /// Whether the host's global variables are wanted, as a header's are.
    pub(crate) binds_variables: bool,
    /// Whether clang found an error in a type that was wanted for its own sake.
    pub(crate) has_misread: bool,
    /// The Rust name of each type that has been met, by its C++ name.
    known: BTreeMap<String, Spelled>,
    pub(super) scope: Scope,
    pub(crate) found: Declarations,
    pub(crate) claims: Claims,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(settings: &'a Settings, files: &'a Files) -> Result<Self> {
        Ok(Self {
            settings,
            files,
            filter: Filter::new(settings)?,
            derives: crate::generate::derives::wanted(settings),
            binds_variables: false,
            has_misread: false,
            known: BTreeMap::new(),
            scope: Scope::default(),
            found: Declarations::default(),
            claims: Claims::default(),
        })
    }

    /// What a parameter points to, if it is a pointer, and whether that is `const`.
    pub(crate) fn target(ty: Type<'_>) -> Result<Option<(Type<'_>, bool)>, Problem> {
        let canonical = ty.canonical();
        let mut bare = ty;
        while is_typedef(bare.declaration()) {
            bare = aliased(bare.declaration())?;
        }
        let bare = if bare.kind() == canonical.kind() { bare } else { canonical };
        Ok(if ty.is_array() {
            Some((bare.element(), bare.element().is_const() || ty.is_const()))
        } else {
            ty.is_pointer().then(|| (bare.pointee(), bare.pointee().is_const()))
        })
    }

    pub(crate) fn standard_type(&self, ty: Type) -> Option<String> {
        let spelling = ty.spelling();
        let last_word = spelling.rsplit([' ', ':']).next()?;
        let (_, rust, bytes) = STANDARD.iter().find(|(name, ..)| *name == last_word)?;
        (ty.canonical().layout()?.0 == *bytes).then(|| rust.to_string())
    }

    /// The Rust type, with each name between `MARK`s.
    pub(crate) fn spell(&mut self, ty: Type) -> Spelled {
        if let Some(rust) = self.standard_type(ty) {
            return Ok(rust);
        }
        if is_typedef(ty.declaration()) {
            return self.typedef(ty.declaration());
        }
        let canonical = ty.canonical();
        let bare = if ty.kind() == canonical.kind() { ty } else { canonical };
        match canonical.kind() {
            _ if ty.is_pointer() => self.pointer(bare.pointee(), bare.pointee().is_const()),
            _ if ty.is_array() => {
                Ok(format!("[{}; {}]", self.spell(bare.element())?, bare.length()))
            }
            sys::CXType_Record => self.record(canonical.declaration()),
            sys::CXType_Enum => self.enumeration(canonical.declaration()),
            _ => scalar(canonical).map(str::to_owned),
        }
    }

    pub(super) fn pointer(&mut self, target: Type, is_const: bool) -> Spelled {
        if target.is_function() {
            let signature = self.function(target, &target.arguments())?.signature(&[]);
            return Ok(format!("::core::option::Option<unsafe extern \"C\" fn{signature}>"));
        }
        Ok(format!("*{} {}", if is_const { "const" } else { "mut" }, self.spell(target)?))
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
        self.named(declaration.ty(), &|reader, name| {
            let code = format!("pub type {name} = {};\n", reader.spell(target)?);
            Ok(Definition { code, layout: layout::of_type(target), ..Definition::default() })
        })
    }

    /// A scoped enum wraps an integer, since the GPU may write bits that no Rust enum could hold.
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
        self.named(ty, &|reader, name| {
            let is_scoped = declaration.is_scoped_enum();
            let (mut constants, mut members) = (String::new(), String::new());
            let (mut layout, mut scope) = (layout::of_type(ty), Scope::default());
            let is_constant = |child: &Cursor| child.kind() == sys::CXCursor_EnumConstantDecl;
            for constant in declaration.children().into_iter().filter(is_constant) {
                let (variant, value) = (constant.name(), constant.enum_value(ty.is_signed()));
                if constant.is_invalid() {
                    return Err(Problem::Misread(format!("the value of {variant}")));
                }
                layout += &format!(" {variant}={value}");
                let doc = reader.files.doc(constant);
                let rust = if is_scoped { format!("{name}({value})") } else { value.to_string() };
                constants += &format!("{doc}pub const {name}_{variant}: {name} = {rust};\n");
                // `None` is a common variant, and within an `impl` it hides nothing.
                let is_prelude = ["None", "Some", "Ok", "Err"].contains(&variant.as_str());
                let member = if is_prelude { variant } else { scope.claim(&variant) };
                members += &format!("{doc}pub const {member}: Self = Self({value});\n");
            }
            let mut definition =
                Definition { checks: reader.claim(ty, name, &[]), layout, ..Definition::default() };
            definition.code = format!("pub type {name} = {integer};\n{constants}");
            if is_scoped {
                definition.kind = Kind::ScopedEnum;
                definition.code = format!(
                    "#[repr(transparent)]\n\
                     #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]\n\
                     pub struct {name}(pub {integer});\nimpl {name} {{\n{}}}\n{constants}",
                    crate::generate::indent(&members)
                );
            }
            Ok(definition)
        })
    }

    /// Defines a type when it is first met, unless the user maps or blocks it.
    pub(super) fn named(
        &mut self,
        ty: Type,
        define: &dyn Fn(&mut Self, &str) -> Result<Definition, Problem>,
    ) -> Spelled {
        let spelling = source_spelling(ty);
        if let Some(known) = self.known.get(&spelling) {
            return known.clone();
        }
        let name = self.scope.claim(without_tag(&spelling));
        let marked = format!("{MARK}{name}{MARK}");
        // A struct may point to itself.
        self.known.insert(spelling.clone(), Ok(marked.clone()));
        let mapped = self.settings.bindings.mapped.get(&name);
        let definition = if mapped.is_some() || self.filter.blocks(&name) {
            Ok(Definition {
                kind: Kind::Users,
                code: mapped
                    .map(|rust| format!("pub type {marked} = {rust};\n"))
                    .unwrap_or_default(),
                checks: self.claim(ty, &marked, &[]),
                layout: layout::of_type(ty),
                ..Definition::default()
            })
        } else {
            let doc = self.files.doc(ty.declaration());
            define(self, &marked).map(|definition| Definition { doc, ..definition })
        };
        let outcome = definition.map(|definition| {
            self.found.definitions.push(Definition { name, ..definition });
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

/// clang writes such a type as `(unnamed struct at k.cu:1:1)`.
pub(super) fn is_unnamed(ty: Type) -> bool {
    let spelling = source_spelling(ty);
    ["(unnamed", "(anonymous", "(lambda"].iter().any(|start| spelling.contains(start))
}

/// How the end of the source can name a type.
pub(super) fn source_spelling(ty: Type) -> String {
    ty.spelling().replace("(anonymous namespace)::", "")
}
