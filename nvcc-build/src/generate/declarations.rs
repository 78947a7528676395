//! What was read from each source, and the union of those types and constants over all sources.

use super::items::{Definition, Item, Kind, Parameter, Passing, TemplateArgument};
use super::names::Scope;
use crate::engine::{stored_fields, stored_variants};
use std::collections::{BTreeMap, BTreeSet};

/// In generated code the name of a definition stands between two of these until all sources are
/// known, since two of them may give one name to different things.
pub(crate) const MARK: char = '\u{1}';

/// What was read from one source.
#[derive(Clone, Default)]
pub(crate) struct Declarations {
    pub(crate) items: Vec<Item>,
    pub(crate) variables: Vec<Item>,
    pub(crate) refused: Vec<Refusal>,
    pub(crate) definitions: Vec<Definition>,
    /// The definitions that are wanted even if no item uses them.
    pub(crate) roots: Vec<String>,
}

/// Something that Rust cannot use.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub(crate) symbol: String,
    pub(crate) name: String,
    pub(crate) why: String,
}

stored_fields!(Declarations { items, variables, refused, definitions, roots });
stored_fields!(Refusal { symbol, name, why });
stored_fields!(Item {
    symbol,
    name,
    doc,
    parameters,
    is_variadic,
    result,
    layout,
    obstacle,
    is_defined,
    returns_class,
    template
});
stored_fields!(Parameter { name, passing, rust_type, generic_type });
stored_fields!(TemplateArgument { name, constant_type, value });
stored_fields!(Definition { name, kind, doc, code, checks, layout, conversions });
stored_variants!(Passing { Value, Slice, MutableSlice, Stream, Converted, ReadWord, Word, Bytes });
stored_variants!(Kind { Alias, Record, SmallFloat, ScopedEnum, Opaque, Users, Value });

/// The definitions of one source, by name.
type ByName<'a> = BTreeMap<&'a str, &'a Definition>;

impl Declarations {
    pub(crate) fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.name == name)
    }

    /// The roots, and what they and the items use, directly or not.
    fn used(&self) -> ByName<'_> {
        let mut pending: Vec<&str> = self.roots.iter().map(String::as_str).collect();
        for item in self.items.iter().chain(&self.variables) {
            pending.extend(mentions_of(item));
        }
        let mut unused: ByName = self.definitions.iter().map(|it| (&*it.name, it)).collect();
        let mut used = ByName::new();
        while let Some(name) = pending.pop() {
            if let Some(found) = unused.remove(name) {
                pending.extend(mentions(&found.code));
                used.insert(name, found);
            }
        }
        used
    }
}

/// The definitions of all sources, under their final names.
pub(crate) struct Merged {
    pub(crate) definitions: BTreeMap<String, Definition>,
    /// For each source.
    renamed: Vec<BTreeMap<String, String>>,
}

impl Merged {
    /// A name that means different things gets the label of each source appended.
    pub(crate) fn of(sources: &[(&str, &Declarations)]) -> Self {
        let used: Vec<_> = sources.iter().map(|(_, source)| source.used()).collect();
        let ambiguous = ambiguous_names(&used);
        let names: Vec<_> = used.iter().flat_map(|it| it.keys().copied()).collect();
        let mut scope = Scope::without(&names);
        let mut merged = Self { definitions: BTreeMap::new(), renamed: Vec::new() };
        for (index, (label, _)) in sources.iter().enumerate() {
            let own = used[index].keys().filter(|name| ambiguous.contains(*name));
            let own = own.map(|name| (name.to_string(), scope.claim(&format!("{name}_{label}"))));
            merged.renamed.push(own.collect());
            for &found in used[index].values() {
                let name = merged.renamed[index].get(&found.name).unwrap_or(&found.name).clone();
                if merged.definitions.get(&name).is_none_or(|known| known.kind == Kind::Opaque) {
                    let definition = Definition {
                        name: name.clone(),
                        code: merged.resolve(index, &found.code, ""),
                        checks: merged.resolve(index, &found.checks, ""),
                        conversions: merged.resolve(index, &found.conversions, ""),
                        ..found.clone()
                    };
                    merged.definitions.insert(name, definition);
                }
            }
        }
        for name in ambiguous {
            let new_names = merged.new_names(name);
            if new_names.iter().all(|it| merged.definitions[*it].kind == Kind::Value) {
                let code =
                    format!("// {name} is left out: the sources have {}.\n", new_names.join(", "));
                let note =
                    Definition { name: name.into(), kind: Kind::Value, code, ..Default::default() };
                merged.definitions.insert(name.to_owned(), note);
            }
        }
        merged
    }

    /// The names that stand for `name`, if it is ambiguous.
    pub(crate) fn new_names(&self, name: &str) -> Vec<&str> {
        let mut all: Vec<_> =
            self.renamed.iter().filter_map(|it| Some(it.get(name)?.as_str())).collect();
        all.sort();
        all
    }

    /// An item of the source at `index`, with `path` before the final name of each of its types.
    pub(crate) fn resolve_item(&self, index: usize, item: &Item, path: &str) -> Item {
        let mut item = item.clone();
        item.result = self.resolve(index, &item.result, path);
        for parameter in &mut item.parameters {
            parameter.rust_type = self.resolve(index, &parameter.rust_type, path);
        }
        for argument in &mut item.template {
            argument.value = self.resolve(index, &argument.value, path);
        }
        item
    }

    fn resolve(&self, index: usize, code: &str, path: &str) -> String {
        let mut resolved = String::new();
        for (place, text) in code.split(MARK).enumerate() {
            if place % 2 == 0 {
                resolved += text;
            } else {
                resolved += path;
                resolved += self.renamed[index].get(text).map_or(text, String::as_str);
            }
        }
        resolved
    }
}

pub(crate) fn mentions(code: &str) -> impl Iterator<Item = &str> {
    code.split(MARK).skip(1).step_by(2)
}

pub(crate) fn mentions_of(item: &Item) -> Vec<&str> {
    let parameters = item.parameters.iter().map(|it| &it.rust_type);
    let arguments = item.template.iter().map(|it| &it.value);
    parameters.chain(arguments).chain([&item.result]).flat_map(|code| mentions(code)).collect()
}

/// Equal definitions still differ if they use an ambiguous name.
fn ambiguous_names<'a>(sources: &[ByName<'a>]) -> BTreeSet<&'a str> {
    let mut meanings = BTreeMap::<&str, Vec<&Definition>>::new();
    for (name, found) in sources.iter().flatten() {
        if found.kind != Kind::Opaque {
            meanings.entry(name).or_default().push(found);
        }
    }
    meanings.retain(|_, all| all.len() > 1);
    let mut ambiguous = BTreeSet::new();
    for (name, all) in &meanings {
        if all.iter().any(|other| meaning(other) != meaning(all[0])) {
            ambiguous.insert(*name);
        }
    }
    loop {
        let count = ambiguous.len();
        for (name, all) in &meanings {
            if mentions(&all[0].code).any(|used| ambiguous.contains(used)) {
                ambiguous.insert(*name);
            }
        }
        if ambiguous.len() == count {
            return ambiguous;
        }
    }
}

/// Its lines without the doc comments.
fn meaning(definition: &Definition) -> Vec<&str> {
    let lines = definition.code.lines().chain(definition.checks.lines());
    lines.filter(|line| !line.trim_start().starts_with("///")).collect()
}
