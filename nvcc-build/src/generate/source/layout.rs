//! Writes down how a type lies in memory, so that two readings of it can be compared.
//!
//! The text has no type's name in it. `uint16_t` for one compiler and `__half` for another is the
//! same to Rust, and so are `void *` and a pointer to anything.
//!
//! Checked-in bindings hold hashes of this text, by which they share their types with kernels.

use super::clang::Type;
use crate::base::Digest;
use clang_sys as sys;

/// Alone, it agrees with every word that starts with it.
const ANY: &str = "*";

/// Whether what Rust is told by the first layout holds for the second.
pub(crate) fn agree(first: &str, second: &str) -> bool {
    let (first, second): (Vec<_>, Vec<_>) =
        (first.split(' ').collect(), second.split(' ').collect());
    let is_vague = |a: &str, b: &str| a == ANY && b.starts_with(ANY);
    first.len() == second.len()
        && first.iter().zip(second).all(|(a, b)| *a == b || is_vague(a, b) || is_vague(b, a))
}

pub(super) fn of_type(ty: Type) -> String {
    let mut words = Vec::new();
    whole(ty, true, &mut words);
    words.join(" ")
}

/// With the names of its fields if it is the project's own, since two of one type may change places.
/// The system's headers name their padding differently for C and for C++.
pub(super) fn of_record(ty: Type, is_own: bool) -> String {
    let mut names = Vec::new();
    field_names(ty, &mut names);
    let hash = if is_own { Digest::of_parts(names).short() } else { String::new() };
    format!("{} {ANY}{hash}", of_type(ty))
}

pub(super) fn of_function(function: Type) -> String {
    let mut words = Vec::new();
    signature(function, true, &mut words);
    words.join(" ")
}

fn field_names(ty: Type, words: &mut Vec<String>) {
    for field in ty.fields() {
        match field.name() {
            name if name.is_empty() || name.contains('(') => {
                field_names(field.ty().canonical(), words)
            }
            name => words.push(name),
        }
    }
}

/// Pointers are followed once, since a struct may point to itself.
fn whole(ty: Type, follows_pointers: bool, words: &mut Vec<String>) {
    let ty = ty.canonical();
    // For a reference, libclang gives the size of what it refers to.
    let layout = if ty.is_pointer() { Some((8, 8)) } else { ty.layout() };
    words.extend(layout.map(|(size, align)| format!("{size}/{align}")));
    scalars(ty, 0, follows_pointers, words);
}

fn signature(function: Type, follows_pointers: bool, words: &mut Vec<String>) {
    whole(function.result(), follows_pointers, words);
    for argument in function.canonical().arguments() {
        words.push(",".to_owned());
        whole(argument, follows_pointers, words);
    }
    words.extend(function.is_variadic().then(|| "...".to_owned()));
}

/// Each number or pointer in a type, after its offset in bits.
fn scalars(ty: Type, offset: i64, follows_pointers: bool, words: &mut Vec<String>) {
    let ty = ty.canonical();
    if ty.is_pointer() {
        let mut target = Vec::new();
        if follows_pointers && ty.pointee().kind() == sys::CXType_FunctionProto {
            signature(ty.pointee(), false, &mut target);
        } else if follows_pointers && ty.pointee().layout().is_some() {
            whole(ty.pointee(), false, &mut target);
        }
        let hash = if target.is_empty() { String::new() } else { Digest::of_parts(target).short() };
        words.extend([offset.to_string(), format!("{ANY}{hash}")]);
    } else if ty.is_array() {
        scalars(ty.element(), offset, follows_pointers, words);
        words.push(format!("x{}", ty.length()));
    } else if let Some((size, _)) = ty.layout() {
        let class = match ty.kind() {
            sys::CXType_Record => return fields(ty, offset, follows_pointers, words),
            sys::CXType_Float | sys::CXType_Double | sys::CXType_LongDouble => 'f',
            _ if ty.is_signed() => 'i',
            _ => 'u',
        };
        words.extend([offset.to_string(), format!("{class}{size}")]);
    }
}

fn fields(record: Type, start: i64, follows_pointers: bool, words: &mut Vec<String>) {
    for field in record.fields() {
        scalars(field.ty(), start + field.bit_offset(), follows_pointers, words);
        words.extend(field.is_bit_field().then(|| format!(":{}", field.bit_width())));
    }
}
