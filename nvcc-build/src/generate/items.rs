//! The Rust types that stand for those of each source, and their union over all sources.

use super::names::Scope;
use crate::generate::stage::Row;
use std::collections::{BTreeMap, BTreeSet};

/// In generated code the name of a type stands between two of these until all sources are known,
/// since two of them may give one name to different types.
pub(crate) const MARK: char = '`';
pub(crate) const TYPE_ROW: &str = "type";

/// The kinds of `Type`.
pub(crate) const OPAQUE: &str = "opaque";
pub(crate) const RECORD: &str = "record";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Type {
    pub(crate) kind: String,
    pub(crate) definition: String,
    /// Assertions about the layout.
    pub(crate) checks: String,
}

/// The types of one source, by name.
#[derive(Default)]
pub(crate) struct Types(BTreeMap<String, Type>);

impl Types {
    /// Those that `code` uses, directly or not.
    pub(crate) fn used_by(rows: &[Row], code: &str) -> Self {
        let mut all = BTreeMap::new();
        for row in rows {
            if let [tag, name, kind, definition, checks] = &row[..]
                && tag == TYPE_ROW
            {
                let [kind, definition, checks] = [kind, definition, checks].map(String::clone);
                all.insert(name.as_str(), Type { kind, definition, checks });
            }
        }
        let mut used = BTreeMap::new();
        let mut pending: Vec<_> = mentions(code).map(str::to_owned).collect();
        while let Some(name) = pending.pop() {
            if let Some(found) = all.remove(name.as_str()) {
                pending.extend(mentions(&found.definition).map(str::to_owned));
                used.insert(name, found);
            }
        }
        Self(used)
    }
}

/// The types of all sources, under their final names.
pub(crate) struct Merged {
    pub(crate) types: BTreeMap<String, Type>,
    /// For each source.
    renamed: Vec<BTreeMap<String, String>>,
}

impl Merged {
    /// A name that means different types gets the label of each source appended.
    pub(crate) fn of(sources: &[(String, Types)]) -> Self {
        let ambiguous = ambiguous_names(sources);
        let names = sources.iter().flat_map(|(_, types)| types.0.keys().map(String::as_str));
        let mut scope = Scope::without(&names.collect::<Vec<_>>());
        let mut merged = Self { types: BTreeMap::new(), renamed: Vec::new() };
        for (index, (label, types)) in sources.iter().enumerate() {
            let own = types.0.keys().filter(|name| ambiguous.contains(name.as_str()));
            let own = own.map(|name| (name.clone(), scope.claim(&format!("{name}_{label}"))));
            merged.renamed.push(own.collect());
            for (name, found) in &types.0 {
                let name = merged.renamed[index].get(name).unwrap_or(name).clone();
                if merged.types.get(&name).is_none_or(|known| known.kind == OPAQUE) {
                    let [definition, checks] = [&found.definition, &found.checks]
                        .map(|code| merged.resolve(index, code, ""));
                    merged
                        .types
                        .insert(name, Type { kind: found.kind.clone(), definition, checks });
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
fn ambiguous_names(sources: &[(String, Types)]) -> BTreeSet<&str> {
    let mut meanings = BTreeMap::<&str, Vec<&Type>>::new();
    for (name, found) in sources.iter().flat_map(|(_, types)| &types.0) {
        if found.kind != OPAQUE {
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
