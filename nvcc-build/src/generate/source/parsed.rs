//! A text that libclang has parsed, and the declarations in it.

use super::clang::{self, Cursor, Location, TranslationUnit};
use crate::base::{Cargo, Result};
use crate::generate::{error, libclang};
use clang_sys as sys;
use std::collections::{BTreeMap, BTreeSet};

/// The name of each declaration that we add to a text starts with this.
pub(super) const PROBE: &str = "nvcc_build_";

pub(crate) struct Parsed {
    unit: TranslationUnit,
    errors: Vec<(Location, String)>,
}

/// A function or a template of one, with all its declarations.
pub(crate) struct Function<'a> {
    pub(crate) name: String,
    /// The last declaration, which as a rule is the definition.
    pub(crate) cursor: Cursor<'a>,
    pub(crate) declarations: Vec<Cursor<'a>>,
}

impl Parsed {
    /// `label` names the text in an error.
    pub(crate) fn new(cargo: &Cargo, label: &str, text: &[u8], args: &[String]) -> Result<Self> {
        libclang::load(cargo)?;
        let tolerant = ["-w", "-ferror-limit=0", "-fno-spell-checking"].map(String::from);
        let Some(unit) = TranslationUnit::parse(text, &[&tolerant, args].concat(), false) else {
            return Err(error(format!("libclang crashed on {label}, or refused its arguments"))
                .note(format!("version: {}", clang::version()))
                .note(format!("arguments: {}", args.join(" ")))
                .help("point LIBCLANG_PATH at a newer libclang, or declare this file's functions in a C `header(..)`"));
        };
        Ok(Self { errors: unit.errors(), unit })
    }

    /// Whether clang finds no error in the files that these arguments include, nor in their functions' bodies.
    pub(crate) fn is_flawless(args: &[String]) -> bool {
        TranslationUnit::parse(b"", args, true).is_some_and(|unit| !unit.has_errors())
    }

    /// All that a namespace or a class declares, but for what lies within one of a system header.
    pub(crate) fn declarations(&self) -> Vec<Cursor<'_>> {
        let mut found = Vec::new();
        collect(self.unit.cursor(), &mut found);
        found
    }

    /// Those with a wanted name, in the order of the text.
    pub(crate) fn functions(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Function<'_>> {
        let kinds = [
            sys::CXCursor_FunctionDecl,
            sys::CXCursor_FunctionTemplate,
            sys::CXCursor_CXXMethod,
            sys::CXCursor_Constructor,
        ];
        let (mut found, mut places) = (Vec::new(), BTreeMap::new());
        for cursor in self.declarations() {
            if !kinds.contains(&cursor.kind()) || !is_wanted(&cursor.name()) {
                continue;
            }
            let place = *places.entry((cursor.name(), cursor.identity())).or_insert(found.len());
            if place == found.len() {
                found.push(Function { name: cursor.name(), cursor, declarations: Vec::new() });
            }
            found[place].cursor = cursor;
            found[place].declarations.push(cursor);
        }
        found
    }

    /// Those that the linker knows by one of these names.
    pub(crate) fn functions_among(&self, symbols: &BTreeSet<&str>) -> Vec<Function<'_>> {
        let mangled: Vec<_> = symbols.iter().filter(|it| is_mangled(it)).collect();
        let mut found = self.functions(&|name| {
            symbols.contains(name) || mangled.iter().any(|symbol| symbol.contains(name))
        });
        found.retain(|function| symbols.contains(&*function.symbol()));
        found
    }

    pub(crate) fn included_files(&self) -> Vec<String> {
        self.unit.included_files()
    }

    pub(crate) fn has_error_at(&self, cursor: Cursor) -> bool {
        let location = cursor.location();
        cursor.is_invalid() || self.errors.iter().any(|(at, _)| *at == location)
    }

    pub(crate) fn lacks_a_file(&self) -> bool {
        self.errors.iter().any(|(_, message)| message.ends_with("file not found"))
    }

    /// The last few, since those in the toolkit's headers come first.
    pub(crate) fn errors_in_project(&self) -> String {
        let mut lines = Vec::new();
        for (Location { file, line }, message) in &self.errors {
            if !file.starts_with(PROBE) {
                lines.push(format!("{file}:{line}: libclang: {message}"));
            }
        }
        lines[lines.len().saturating_sub(10)..].join("\n")
    }
}

fn collect<'a>(scope: Cursor<'a>, found: &mut Vec<Cursor<'a>>) {
    for cursor in scope.children() {
        found.push(cursor);
        let has_members = match cursor.kind() {
            // Before version 16 or so, libclang does not say that this is `extern "C"`.
            sys::CXCursor_LinkageSpec | sys::CXCursor_UnexposedDecl => true,
            sys::CXCursor_Namespace => !cursor.is_in_system_header(),
            sys::CXCursor_StructDecl
            | sys::CXCursor_ClassDecl
            | sys::CXCursor_UnionDecl
            | sys::CXCursor_EnumDecl => {
                // A specialisation's members could not be named by their path.
                let is_plain = || !cursor.ty().spelling().contains('<');
                !cursor.is_in_system_header() && cursor.is_public() && is_plain()
            }
            _ => false,
        };
        if has_members {
            collect(cursor, found);
        }
    }
}

impl Function<'_> {
    fn has_attribute(&self, kind: sys::CXCursorKind) -> bool {
        self.declarations.iter().any(|it| it.children().iter().any(|child| child.kind() == kind))
    }

    pub(crate) fn is_kernel(&self) -> bool {
        self.has_attribute(sys::CXCursor_CUDAGlobalAttr)
    }

    /// Whether an object may hold host code for it under its own name.
    pub(crate) fn can_be_linked(&self) -> bool {
        let is_for_host = self.has_attribute(sys::CXCursor_CUDAHostAttr)
            || !self.has_attribute(sys::CXCursor_CUDADeviceAttr);
        is_for_host && !self.is_kernel() && !self.is_template() && !self.cursor.is_inline()
    }

    pub(crate) fn is_template(&self) -> bool {
        self.cursor.kind() == sys::CXCursor_FunctionTemplate
    }

    /// The identity of any other function goes on after its name, with its parameters. One that
    /// clang has rejected counts too, so that it is reported.
    pub(crate) fn has_c_linkage(&self) -> bool {
        self.cursor.identity().ends_with(&format!("@F@{}", self.name)) || self.cursor.is_invalid()
    }

    /// Empty for a template.
    pub(crate) fn symbol(&self) -> String {
        if self.is_template() {
            String::new()
        } else if self.cursor.is_invalid() {
            self.name.clone()
        } else {
            self.cursor.symbol()
        }
    }

    /// From the last declaration that gives one. Empty if none does.
    pub(crate) fn parameter_name(&self, place: usize) -> String {
        let name = |cursor: &Cursor| Some(cursor.parameters().get(place)?.name());
        self.declarations
            .iter()
            .rev()
            .filter_map(name)
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }
}

pub(super) fn without_tag(spelling: &str) -> &str {
    let tags = ["struct ", "union ", "enum "];
    tags.iter().find_map(|tag| spelling.strip_prefix(tag)).unwrap_or(spelling)
}

pub(crate) fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with('?')
}
