//! Decides for each item whether bindgen's text stands, a source's reading takes its place, or it
//! is refused.

use super::bindgen::{self, Output, Withheld};
use super::header::Header;
use super::sources::Source;
use crate::base::Result;
use crate::generate::bindings::request::Request;
use crate::generate::declarations::{Declarations, Merged, Refusal, mentions, mentions_of};
use crate::generate::items::{Definition, Item, Kind};
use crate::generate::source::layout;
use std::collections::{BTreeMap, BTreeSet};

/// All that the bindings hold.
pub(super) struct Plan {
    pub(super) by_bindgen: Output,
    /// The definitions that we write. One that bindgen has written has no code.
    pub(super) merged: Merged,
    /// The header's own definitions, with the layouts that the sources gave them.
    pub(super) of_header: Vec<Definition>,
    /// The names among those that bindgen does not write, since a source reads them otherwise.
    pub(super) overruled: BTreeSet<String>,
    pub(super) functions: Vec<Function>,
    /// Each with the label of its source.
    pub(super) refused: Vec<(String, Refusal)>,
}

pub(super) struct Function {
    pub(super) item: Item,
    /// Whether we declare it. If not, bindgen does, or its group was left out.
    pub(super) is_declared: bool,
    /// Whether a source defines it and that was built. `None` if it is no launcher.
    pub(super) is_built: Option<bool>,
    source: usize,
}

pub(super) fn plan(
    request: &Request,
    mut header: Header,
    mut sources: Vec<Source>,
) -> Result<Plan> {
    let overruled = overruled(&mut header.found, &sources);
    let mut withheld = Withheld { names: overruled.clone(), plain_types: Vec::new() };
    for Definition { name, kind, .. } in &header.found.definitions {
        // Kernels know `__half` by its field `bits`.
        let is_shared_float = *kind == Kind::SmallFloat && request.settings.wrapper_kind.is_some();
        if (*kind == Kind::ScopedEnum || is_shared_float) && withheld.names.insert(name.clone()) {
            withheld.plain_types.push(name.clone());
        }
    }

    // The header comes last, and adds what no source has.
    let mut found = header.found.clone();
    let is_in_a_source = |name: &str| sources.iter().any(|it| it.found.definition(name).is_some());
    // bindgen's text may use what it is not to write, even if no item of ours does.
    found.roots.extend(withheld.names.iter().cloned());
    found.roots.retain(|name| !overruled.contains(name) || !is_in_a_source(name));
    found.refused.retain(|it| !it.symbol.is_empty() || !is_in_a_source(&it.name));
    for source in &mut sources {
        source.found.roots.extend(overruled.iter().cloned());
    }
    let label = request.headers.join(", ");
    sources.push(Source { label, stem: "header".to_owned(), is_built: true, found });
    let (mut functions, mut refused) = functions(request, &header, &sources, &overruled);
    // bindgen has these under other names, such as a struct that a C struct declares within itself.
    let mut renamed: BTreeSet<_> = header.found.definitions.iter().map(|it| &it.name).collect();
    renamed.retain(|name| header.language.is_some() && !header.by_bindgen.names.contains(*name));
    let by_bindgen = match header.language {
        Some(language) if !withheld.names.is_empty() => bindgen::run(request, language, &withheld)?,
        _ => header.by_bindgen,
    };
    let ours = functions.iter().filter(|it| it.is_declared).map(|it| &it.item.symbol);
    let not_for_bindgen: Vec<_> = ours.chain(refused.iter().map(|(_, it)| &it.symbol)).collect();
    let by_bindgen = by_bindgen.without_functions(&not_for_bindgen);

    for (index, source) in sources.iter_mut().enumerate() {
        let found = &mut source.found;
        let own = functions.iter().filter(|function| function.source == index);
        found.items = own.map(|function| function.item.clone()).collect();
        found.roots.retain(|name| !by_bindgen.names.contains(name) && !renamed.contains(name));
        for definition in &mut found.definitions {
            if let Some(own) = header.found.definition(&definition.name) {
                if !overruled.contains(&own.name) {
                    *definition = own.clone();
                }
            }
            if by_bindgen.names.contains(&definition.name) {
                definition.code.clear();
            }
        }
    }
    if let Some(Source { label, found, .. }) = sources.last() {
        let is_unbound =
            |it: &&Refusal| it.symbol.is_empty() && !by_bindgen.names.contains(&it.name);
        refused
            .extend(found.refused.iter().filter(is_unbound).map(|it| (label.clone(), it.clone())));
    }
    let labelled: Vec<_> = sources.iter().map(|source| (&*source.stem, &source.found)).collect();
    let merged = Merged::of(&labelled);
    for function in &mut functions {
        function.item = merged.resolve_item(function.source, &function.item, "");
    }
    let of_header = header.found.definitions;
    Ok(Plan { by_bindgen, merged, of_header, overruled, functions, refused })
}

/// The header's definitions that a source reads otherwise, and those that use one of them.
fn overruled(header: &mut Declarations, sources: &[Source]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for own in header.definitions.iter_mut().filter(|it| it.kind != Kind::Opaque) {
        let mut others: Vec<_> =
            sources.iter().filter_map(|it| it.found.definition(&own.name)).collect();
        others.retain(|other| other.kind != Kind::Opaque);
        if others.iter().any(|other| !layout::agree(&own.layout, &other.layout)) {
            names.insert(own.name.clone());
        } else if let Some(first) = others.first() {
            own.layout.clone_from(&first.layout);
        }
    }
    loop {
        let count = names.len();
        for definition in &header.definitions {
            if mentions(&definition.code).any(|name| names.contains(name)) {
                names.insert(definition.name.clone());
            }
        }
        if names.len() == count {
            return names;
        }
    }
}

/// Those that we declare or wrap, and those that are refused. The header is the last of `sources`.
fn functions(
    request: &Request,
    header: &Header,
    sources: &[Source],
    overruled: &BTreeSet<String>,
) -> (Vec<Function>, Vec<(String, Refusal)>) {
    let mut readings = BTreeMap::<&str, Vec<(usize, Result<&Item, &Refusal>)>>::new();
    for (index, Source { found, .. }) in sources.iter().enumerate() {
        for item in &found.items {
            readings.entry(&item.symbol).or_default().push((index, Ok(item)));
        }
        for refusal in found.refused.iter().filter(|it| !it.symbol.is_empty()) {
            readings.entry(&refusal.symbol).or_default().push((index, Err(refusal)));
        }
    }
    let settings = request.settings;
    let is_msvc = settings.resolve_target(request.cargo).is_msvc();
    let has_wrappers = settings.bindings.launchers && settings.wrapper_kind.is_some();
    let (mut functions, mut refused) = (Vec::new(), Vec::new());
    for (symbol, mut all) in readings {
        let of_header =
            all.last().filter(|(index, _)| index + 1 == sources.len()).map(|(_, it)| *it);
        let name = of_header.map_or(symbol, |it| it.map_or_else(|it| &*it.name, |it| &*it.name));
        if of_header.is_some() && all.len() > 1 {
            all.pop();
        }
        let mut refuse = |index: usize, why: &str| {
            let refusal = Refusal { symbol: symbol.into(), name: name.into(), why: why.into() };
            refused.push((sources[index].label.clone(), refusal));
        };
        let (source, item) = match choose(&all) {
            Ok(chosen) => chosen,
            Err((index, why)) => {
                refuse(index, why);
                continue;
            }
        };
        let is_as_in_header = of_header.and_then(Result::ok).is_some_and(|own| {
            layout::agree(&own.layout, &item.layout)
                && !mentions_of(own).iter().any(|name| overruled.contains(*name))
        });
        // We put such a function under a `cfg` if we can write it.
        let needs_a_cfg = item.returns_class && (item.obstacle.is_empty() || is_msvc);
        let stands =
            is_as_in_header && !needs_a_cfg && header.by_bindgen.functions.contains_key(symbol);
        if !item.obstacle.is_empty() {
            if !stands {
                refuse(source, &item.obstacle);
            }
            continue;
        }
        let is_launcher = has_wrappers && item.is_defined;
        let is_built = sources[source].is_built;
        let is_declared = !stands && (is_built || of_header.is_some());
        if is_declared || is_launcher {
            let item = Item { name: name.to_owned(), ..item.clone() };
            functions.push(Function {
                item,
                is_declared,
                is_built: is_launcher.then_some(is_built),
                source,
            });
        }
    }
    (functions, refused)
}

/// The source that defines a function knows best. Without one, all that declare it have to agree.
fn choose<'a>(
    all: &[(usize, Result<&'a Item, &'a Refusal>)],
) -> Result<(usize, &'a Item), (usize, &'a str)> {
    let mut items = Vec::new();
    for (index, reading) in all {
        items.push((*index, reading.map_err(|refusal| (*index, &*refusal.why))?));
    }
    if let Some(defined) = items.iter().find(|(_, item)| item.is_defined) {
        return Ok(*defined);
    }
    match items.iter().find(|(_, item)| !layout::agree(&item.layout, &items[0].1.layout)) {
        Some((index, _)) => Err((*index, "another source declares it with other types")),
        None => Ok(items[0]),
    }
}
