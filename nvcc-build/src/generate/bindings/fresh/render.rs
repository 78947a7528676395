//! The text of fresh bindings.

use super::compare::{Function, Plan};
use super::wrappers;
use crate::base::Result;
use crate::generate::bindings::request::Request;
use crate::generate::declarations::Refusal;
use crate::generate::file::{CONSTANTS, LINTS};
use crate::generate::items::{Definition, Item, Kind};
use crate::generate::names::{Scope, identifier};
use crate::generate::{error, indent};
use std::collections::{BTreeMap, BTreeSet};

pub(super) fn code(request: &Request, plan: &Plan) -> Result<String> {
    report(request, plan)?;
    let mut of_header = BTreeSet::new();
    for Definition { name, .. } in &plan.of_header {
        of_header.extend(plan.merged.new_names(name).into_iter().chain([name.as_str()]));
    }
    let (mut code, mut constants) = (plan.by_bindgen.code.clone(), String::new());
    for (name, definition) in &plan.merged.definitions {
        let is_ours = !definition.code.is_empty();
        // A source's constants stay out of the way of the names that a crate uses already.
        let is_apart = definition.kind == Kind::Value && !of_header.contains(&**name);
        let text = if is_apart { &mut constants } else { &mut code };
        *text += if is_ours { &definition.doc } else { "" };
        *text += &definition.code;
        *text += &definition.checks;
        if is_ours && definition.kind == Kind::Record && of_header.contains(&**name) {
            *text += &default_of(name);
        }
    }
    for (_, Refusal { name, why, .. }) in &plan.refused {
        code += &format!("// {name} is not bound: {why}\n");
    }
    code += &extern_block(plan);
    if !constants.is_empty() {
        let constants = indent(&format!("use super::*;\n{constants}"));
        code += &format!("#[doc(hidden)]\n{LINTS}\npub mod {CONSTANTS} {{\n{constants}}}\n");
    }
    code += &wrappers::module(plan);
    Ok(code + &layout_comments(plan))
}

/// Warns of all that Rust does not get under the name that it has in the source.
fn report(request: &Request, plan: &Plan) -> Result<()> {
    let warn = |text: String| request.cargo.warn(text);
    // The toolkit's classes bring their own constructors along, which nobody has asked for.
    for (label, Refusal { name, why, .. }) in
        plan.refused.iter().filter(|it| !it.1.name.starts_with("__"))
    {
        warn(format!("{name} in {label} is not bound: {why}; `block({name:?})` silences this"));
    }
    if request.settings.resolve_target(request.cargo).is_msvc() {
        for Function { item, .. } in plan.functions.iter().filter(|it| it.item.returns_class) {
            warn(format!(
                "{} is not bound for MSVC, which returns a class through a hidden pointer; \
                 give it a parameter for the result",
                item.name
            ));
        }
    }
    let code_lines = plan.by_bindgen.code.lines().filter(|line| !line.contains(['"', '/']));
    let words: BTreeSet<_> = code_lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .collect();
    for name in &plan.overruled {
        let new_names = plan.merged.new_names(name).join(", ");
        let is_type = plan.of_header.iter().any(|it| it.name == *name && it.kind != Kind::Value);
        if new_names.is_empty() {
            continue;
        }
        if is_type && words.contains(&**name) {
            return Err(error(format!(
                "{name} differs between the sources that include its header"
            ))
            .note(format!(
                "it would be bound as {new_names}, but another item of the header uses it"
            ))
            .help("give all sources the same macros for it, or `block(..)` what uses it"));
        }
        warn(format!(
            "{name} differs between the sources that include its header, so it is bound as {new_names}"
        ));
    }
    Ok(())
}

/// As bindgen gives each struct of a header.
fn default_of(name: &str) -> String {
    format!(
        "impl ::core::default::Default for {name} {{\n    fn default() -> Self {{\n        \
         // SAFETY: it is plain data.\n        unsafe {{ ::core::mem::zeroed() }}\n    }}\n}}\n"
    )
}

fn extern_block(plan: &Plan) -> String {
    let declared = plan.functions.iter().filter(|it| it.is_declared);
    let items: Vec<&Item> = declared.map(|function| &function.item).collect();
    let is_plain = |item: &Item| identifier(&item.name) == item.symbol;
    let mut taken: Vec<&str> = plan.by_bindgen.functions.values().map(String::as_str).collect();
    taken.extend(items.iter().filter(|item| is_plain(item)).map(|item| &*item.symbol));
    let mut scope = Scope::without(&taken);
    let mut code = String::new();
    for item in items {
        let name = if is_plain(item) { item.symbol.clone() } else { scope.claim(&item.name) };
        code += &item.doc;
        code += &wrappers::declaration(item, &name);
    }
    if code.is_empty() { code } else { format!("unsafe extern \"C\" {{\n{}}}\n", indent(&code)) }
}

fn layout_comments(plan: &Plan) -> String {
    let by_bindgen = plan.of_header.iter().filter(|it| plan.by_bindgen.names.contains(&it.name));
    let mut comments = BTreeMap::new();
    for definition in by_bindgen.chain(plan.merged.definitions.values()) {
        // bindgen's `__half` has another field than ours.
        let is_unlike_ours =
            definition.kind == Kind::SmallFloat && plan.by_bindgen.names.contains(&definition.name);
        if definition.is_nominal() && !is_unlike_ours {
            comments.insert(&definition.name, definition.layout_comment());
        }
    }
    comments.into_values().collect()
}
