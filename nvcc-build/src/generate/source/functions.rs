//! Host functions, and whether Rust passes their arguments as C++ does.

use super::clang::{Cursor, Type};
use super::layout;
use super::parsed::{Function, without_tag};
use super::records::{claimed_spelling, is_small_float};
use super::types::{Problem, Reader, source_spelling};
use crate::generate::items::{Item, Parameter, Passing};
use crate::generate::names::identifier;
use clang_sys as sys;

impl Reader<'_> {
    /// `Problem::Unsupported` if no Rust could call it.
    pub(crate) fn host_function(&mut self, function: &Function) -> Result<Item, Problem> {
        let (cursor, ty) = (function.cursor, function.cursor.ty());
        let parameters = cursor.parameters();
        if cursor.is_invalid() || parameters.iter().any(|parameter| parameter.is_invalid()) {
            return Err(Problem::Misread("the declaration".to_owned()));
        }
        let types: Vec<_> = parameters.iter().map(|parameter| parameter.ty()).collect();
        for &passed in types.iter().chain([&ty.result()]).filter(|it| !it.is_array()) {
            self.check_callable(passed)?;
        }
        let mut item = match self.function(ty, &types) {
            Ok(_) if cursor.kind() != sys::CXCursor_FunctionDecl => {
                obstacle("it is a method".into())
            }
            Ok(item) => item,
            Err(Problem::Unsupported(why)) => obstacle(why),
            Err(misread) => return Err(misread),
        };
        for (place, parameter) in item.parameters.iter_mut().enumerate() {
            parameter.name = function.parameter_name(place);
        }
        let mut docs = function.declarations.iter().map(|it| self.files.doc(*it));
        Ok(Item {
            symbol: function.symbol(),
            name: if function.has_c_linkage() { function.name.clone() } else { cursor.path() },
            doc: docs.find(|doc| !doc.is_empty()).unwrap_or_default(),
            layout: layout::of_function(ty),
            returns_class: is_returned_otherwise_by_msvc(ty.result().canonical()),
            ..item
        })
    }

    pub(super) fn function(
        &mut self,
        function: Type,
        parameters: &[Type],
    ) -> Result<Item, Problem> {
        // All are read before one is refused, so that the compiler confirms each type.
        let parameters: Vec<_> = parameters.iter().map(|ty| self.parameter(*ty)).collect();
        let mut item = Item { is_variadic: function.is_variadic(), ..Item::default() };
        if function.result().canonical().kind() != sys::CXType_Void {
            self.check_passable(function.result())?;
            item.result = self.spell(function.result())?;
        }
        item.parameters = parameters.into_iter().collect::<Result<_, _>>()?;
        if !function.has_c_convention() {
            return Err(Problem::Unsupported("its calling convention is not C's".to_owned()));
        }
        Ok(item)
    }

    /// As a parameter, an array or a function is a pointer.
    fn parameter(&mut self, ty: Type) -> Result<Parameter, Problem> {
        let canonical = ty.canonical();
        let target = Self::target(ty)?;
        let rust_type = match target {
            Some((element, is_const)) if ty.is_array() => self.pointer(element, is_const)?,
            None if canonical.is_function() => self.pointer(ty, false)?,
            _ => self.check_passable(ty).and_then(|()| self.spell(ty))?,
        };
        // A reference, a handle and a list of pointers are not for device memory.
        let may_be_buffer = |element: Type| {
            let element = element.canonical();
            let has_size = element.layout().is_some() || element.kind() == sys::CXType_Void;
            let is_reference = canonical.is_pointer() && canonical.kind() != sys::CXType_Pointer;
            rust_type.starts_with('*') && !is_reference && has_size && !element.is_pointer()
        };
        let passing = match target {
            Some((to, _)) if to.canonical().spelling().ends_with("CUstream_st") => Passing::Stream,
            Some((to, true)) if may_be_buffer(to) => Passing::Slice,
            Some((to, false)) if may_be_buffer(to) => Passing::MutableSlice,
            _ => Passing::Value,
        };
        Ok(Parameter { passing, rust_type, ..Parameter::default() })
    }

    /// Which registers hold a struct depends on its fields, so all of them have to be known.
    fn check_passable(&mut self, ty: Type) -> Result<(), Problem> {
        let ty = ty.canonical();
        if ty.kind() != sys::CXType_Record || is_small_float(ty) {
            return Ok(());
        }
        self.check_callable(ty)?;
        let declaration = ty.declaration();
        let spelling = source_spelling(declaration.ty());
        // The user answers for a type that is mapped.
        if !self.settings.bindings.mapped.contains_key(&identifier(without_tag(&spelling))) {
            self.fields(declaration).map_err(|problem| match problem {
                Problem::Unsupported(why) => passes(ty, &why),
                misread => misread,
            })?;
        }
        ty.fields().iter().try_for_each(|field| self.check_passable(field.ty().innermost()))
    }

    /// Refuses what no `repr(C)` type is passed like, and has the compiler confirm the rest.
    fn check_callable(&mut self, ty: Type) -> Result<(), Problem> {
        let ty = ty.canonical();
        if is_incomplete(ty) {
            return Err(Problem::Misread(format!("the fields of {}", source_spelling(ty))));
        }
        if let Some(why) = why_not_passed_as_in_c(ty, true) {
            return Err(passes(ty, &why));
        }
        if ty.kind() == sys::CXType_Record && !is_small_float(ty) {
            if let Err(Problem::Misread(what)) = self.record(ty.declaration()) {
                return Err(Problem::Misread(what));
            }
            if let Some(claim) = self.claims.types.get_mut(&claimed_spelling(ty.declaration().ty()))
            {
                claim.is_passed = true;
            }
        }
        Ok(())
    }
}

/// Lines that make clang instantiate each template which these functions pass by value. A mere
/// declaration does not.
pub(crate) fn instantiations(functions: &[Function]) -> String {
    let mut lines = String::new();
    for function in functions {
        let signature = function.cursor.ty();
        for ty in signature.arguments().into_iter().chain([signature.result()]) {
            if is_incomplete(ty.canonical()) {
                lines +=
                    &format!("static_assert(sizeof({}), \"\");\n", source_spelling(ty.canonical()));
            }
        }
    }
    lines
}

fn is_incomplete(ty: Type) -> bool {
    ty.kind() == sys::CXType_Record && ty.layout().is_none()
}

fn obstacle(why: String) -> Item {
    Item { obstacle: why, ..Item::default() }
}

fn passes(ty: Type, why: &str) -> Problem {
    Problem::Unsupported(format!("it passes {} by value, and {why}", source_spelling(ty)))
}

/// Only a small struct travels in registers, which are chosen by the types of its fields.
fn why_not_passed_as_in_c(ty: Type, may_be_in_registers: bool) -> Option<String> {
    let is_foreign_number = matches!(
        ty.kind(),
        sys::CXType_LongDouble
            | sys::CXType_Float128
            | sys::CXType_Half
            | sys::CXType_Float16
            | sys::CXType_Vector
            | sys::CXType_ExtVector
            | sys::CXType_MemberPointer
    );
    if is_foreign_number && may_be_in_registers {
        return Some("Rust has no such type".to_owned());
    }
    let (size, _) =
        ty.layout().filter(|_| ty.kind() == sys::CXType_Record && !is_small_float(ty))?;
    let members = ty.declaration().members();
    if members.iter().any(|member| member.copies_or_destroys() || member.is_virtual()) {
        return Some("that has a copy constructor, a destructor or a virtual method".to_owned());
    }
    let bases = members.iter().filter(|it| it.kind() == sys::CXCursor_CXXBaseSpecifier);
    let (bases, fields): (Vec<_>, _) = (bases.copied().collect(), ty.fields());
    if may_be_in_registers && size == 1 && bases.is_empty() && fields.is_empty() {
        return Some("C++ passes nothing for an empty class".to_owned());
    }
    let is_small = may_be_in_registers && size <= 16;
    let in_bases = bases.iter().find_map(|it| why_not_passed_as_in_c(it.ty().canonical(), false));
    in_bases.or_else(|| {
        fields.iter().find_map(|it| why_not_passed_as_in_c(it.ty().innermost(), is_small))
    })
}

/// MSVC returns a struct of up to 8 bytes in a register only if C++03 would call it plain data. Any
/// other comes back through a hidden pointer, as a larger one does in C too.
fn is_returned_otherwise_by_msvc(ty: Type) -> bool {
    if ty.kind() != sys::CXType_Record {
        return false;
    }
    let makes_it_a_class = |member: &Cursor| match member.kind() {
        sys::CXCursor_Constructor | sys::CXCursor_CXXBaseSpecifier => true,
        sys::CXCursor_CXXMethod => member.name() == "operator=" && !member.is_defaulted(),
        // A default value gives the class a constructor.
        sys::CXCursor_FieldDecl => {
            let has_expression = member.children().iter().any(|child| child.is_expression());
            !member.is_public()
                || has_expression && !member.ty().is_array() && !member.is_bit_field()
        }
        _ => false,
    };
    let is_small = ty.layout().is_some_and(|(size, _)| size <= 8);
    is_small
        && (ty.declaration().members().iter().any(makes_it_a_class)
            || ty
                .fields()
                .iter()
                .any(|field| is_returned_otherwise_by_msvc(field.ty().innermost())))
}
