//! The model behind generated Rust: the items of each source, their types, and the union of those
//! types over all sources.

use super::names::Scope;
use crate::engine::{stored_fields, stored_variants};
use std::collections::{BTreeMap, BTreeSet};

/// In generated code the name of a type stands between two of these until all sources are known,
/// since two of them may give one name to different types.
pub(crate) const MARK: char = '`';

/// A launcher or a kernel, as Rust calls it.
#[derive(Clone, Default)]
pub(crate) struct Item {
    pub(crate) symbol: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) is_variadic: bool,
    /// Empty for `void`.
    pub(crate) result: String,
}
stored_fields!(Item { symbol, parameters, is_variadic, result });

#[derive(Clone)]
pub(crate) struct Parameter {
    /// Empty if the source gives none.
    pub(crate) name: String,
    pub(crate) passing: Passing,
    /// For a slice, the type of its elements, or empty if any will do.
    pub(crate) rust_type: String,
}
stored_fields!(Parameter { name, passing, rust_type });

#[derive(Clone, Copy)]
pub(crate) enum Passing {
    Value,
    Slice,
    MutableSlice,
    /// Of these two, PTX tells only the size: 64 bits that may be a pointer, and a struct.
    Word,
    Bytes,
}
stored_variants!(Passing { Value, Slice, MutableSlice, Word, Bytes });

#[derive(Clone, PartialEq)]
pub(crate) struct Type {
    pub(crate) name: String,
    pub(crate) kind: TypeKind,
    pub(crate) definition: String,
    /// Assertions about the layout.
    pub(crate) checks: String,
}
stored_fields!(Type { name, kind, definition, checks });

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TypeKind {
    Alias,
    Record,
    /// It is only declared, so any definition of that name may stand for it.
    Opaque,
}
stored_variants!(TypeKind { Alias, Record, Opaque });

/// What was read from one source.
#[derive(Default)]
pub(crate) struct Declarations {
    pub(crate) items: Vec<Item>,
    pub(crate) refused: Vec<Refusal>,
    pub(crate) types: Vec<Type>,
}
stored_fields!(Declarations { items, refused, types });

/// A function whose types Rust cannot express.
pub(crate) struct Refusal {
    pub(crate) name: String,
    pub(crate) why: String,
}
stored_fields!(Refusal { name, why });

impl Item {
    /// A Rust name for each parameter, none of them `taken`.
    pub(crate) fn parameter_names(&self, taken: &[&str]) -> Vec<String> {
        let mut scope = Scope::without(taken);
        let claim = |(place, parameter): (usize, &Parameter)| match parameter.name.as_str() {
            "" => scope.claim(&format!("arg{place}")),
            name => scope.claim(name),
        };
        self.parameters.iter().enumerate().map(claim).collect()
    }

    /// What follows the name of a C function, or the `fn` of a pointer to one, which has no `labels`.
    #[cfg(feature = "bindgen")]
    pub(crate) fn signature(&self, labels: &[String]) -> String {
        let mut list: Vec<_> = self.parameters.iter().map(|it| it.rust_type.clone()).collect();
        for (parameter, label) in list.iter_mut().zip(labels) {
            *parameter = format!("{label}: {parameter}");
        }
        list.extend(self.is_variadic.then(|| "...".to_owned()));
        let arrow = if self.result.is_empty() { "" } else { " -> " };
        format!("({}){arrow}{}", list.join(", "), self.result)
    }
}

impl Declarations {
    /// Those that the items use, directly or not.
    fn used_types(&self) -> Types<'_> {
        let mut pending = Vec::new();
        for item in &self.items {
            pending.extend(item.parameters.iter().flat_map(|it| mentions(&it.rust_type)));
            pending.extend(mentions(&item.result));
        }
        let mut unused: Types = self.types.iter().map(|found| (&*found.name, found)).collect();
        let mut used = Types::new();
        while let Some(name) = pending.pop() {
            if let Some(found) = unused.remove(name) {
                pending.extend(mentions(&found.definition));
                used.insert(name, found);
            }
        }
        used
    }
}

/// The types of one source, by name.
type Types<'a> = BTreeMap<&'a str, &'a Type>;

/// The types of all sources, under their final names.
pub(crate) struct Merged {
    pub(crate) types: BTreeMap<String, Type>,
    /// For each source.
    renamed: Vec<BTreeMap<String, String>>,
}

impl Merged {
    /// A name that means different types gets the label of each source appended.
    pub(crate) fn of<'a>(sources: impl Iterator<Item = (&'a str, &'a Declarations)>) -> Self {
        let sources: Vec<_> = sources.map(|(label, source)| (label, source.used_types())).collect();
        let ambiguous = ambiguous_names(&sources);
        let names = sources.iter().flat_map(|(_, types)| types.keys().copied());
        let mut scope = Scope::without(&names.collect::<Vec<_>>());
        let mut merged = Self { types: BTreeMap::new(), renamed: Vec::new() };
        for (index, (label, types)) in sources.iter().enumerate() {
            let own = types.keys().filter(|name| ambiguous.contains(*name));
            let own = own.map(|name| (name.to_string(), scope.claim(&format!("{name}_{label}"))));
            merged.renamed.push(own.collect());
            for found in types.values() {
                let name = merged.renamed[index].get(&found.name).unwrap_or(&found.name).clone();
                if merged.types.get(&name).is_none_or(|known| known.kind == TypeKind::Opaque) {
                    let definition = merged.resolve(index, &found.definition, "");
                    let checks = merged.resolve(index, &found.checks, "");
                    merged
                        .types
                        .insert(name.clone(), Type { name, kind: found.kind, definition, checks });
                }
            }
        }
        merged
    }

    /// Code of the source at `index`, with `path` before the final name of each type.
    pub(crate) fn resolve(&self, index: usize, code: &str, path: &str) -> String {
        let piece = |(place, text): (usize, &str)| match place % 2 {
            0 => text.to_owned(),
            _ => format!("{path}{}", self.renamed[index].get(text).map_or(text, String::as_str)),
        };
        code.split(MARK).enumerate().map(piece).collect()
    }
}

fn mentions(code: &str) -> impl Iterator<Item = &str> {
    code.split(MARK).skip(1).step_by(2)
}

/// Equal definitions are still different types if they use an ambiguous one.
fn ambiguous_names<'a>(sources: &[(&str, Types<'a>)]) -> BTreeSet<&'a str> {
    let mut meanings = BTreeMap::<&str, Vec<&Type>>::new();
    for (name, found) in sources.iter().flat_map(|(_, types)| types) {
        if found.kind != TypeKind::Opaque {
            meanings.entry(name).or_default().push(found);
        }
    }
    let mut ambiguous = BTreeSet::new();
    loop {
        let is_new = |(name, all): &(&&str, &Vec<&Type>)| {
            let uses_one = || mentions(&all[0].definition).any(|used| ambiguous.contains(used));
            let differs = || all.iter().any(|other| other != &all[0]);
            all.len() > 1 && !ambiguous.contains(**name) && (differs() || uses_one())
        };
        match meanings.iter().find(is_new) {
            Some((name, _)) => ambiguous.insert(*name),
            None => return ambiguous,
        };
    }
}
