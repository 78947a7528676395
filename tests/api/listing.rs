//! Lists what users can name: one line for each exported item, method and implemented trait.

use crate::modules::{self, Conditions, Crate, Export, ModuleId, Target, conditions_of, is_shown};
use crate::spelling::{PRIVATE, Speller};
use std::collections::BTreeSet;
use syn::visit_mut::VisitMut;
use syn::{Fields, ImplItem, Item, ItemImpl, ItemMacro, parse_quote};

const CRATE: &str = "nvcc_build";

/// Sorted by name, so that moving code between files changes nothing.
pub fn of(library: &Crate) -> String {
    let exports = library.exports();
    let mut listing = Listing { library, exports: &exports, lines: BTreeSet::new() };
    for export in &exports {
        listing.add_export(export);
    }
    for (id, module) in library.modules.iter().enumerate() {
        for item in &module.items {
            match item {
                Item::Impl(block) => listing.add_impl(id, block),
                Item::Macro(call) => listing.add_macro(id, call),
                _ => {}
            }
        }
    }
    listing.lines.iter().map(|(name, text)| format!("{CRATE}::{name}: {text}\n")).collect()
}

struct Listing<'a> {
    library: &'a Crate,
    exports: &'a [Export],
    /// A name, and something that is declared of it.
    lines: BTreeSet<(String, String)>,
}

impl<'a> Listing<'a> {
    fn add(&mut self, name: &str, conditions: &Conditions, text: &str) {
        let conditions: String = conditions.iter().map(|it| format!("#[cfg({it})] ")).collect();
        self.lines.insert((name.to_owned(), conditions + text));
    }

    fn speller(&self, module: ModuleId) -> Speller<'a> {
        Speller { library: self.library, exports: self.exports, module, own_type: None }
    }

    fn add_export(&mut self, export: &Export) {
        let name = export.path.join("::");
        let (module, index) = match &export.target {
            Target::Item(module, index) => (*module, *index),
            Target::Module(_) => return self.add(&name, &export.conditions, "mod"),
            Target::Foreign(path) => {
                return self.add(&name, &export.conditions, &format!("use {}", path.join("::")));
            }
        };
        let mut item = self.library.modules[module].items[index].clone();
        let (attributes, ident) = match &mut item {
            Item::Struct(it) => {
                hide_private_fields(&mut it.fields);
                (&mut it.attrs, &mut it.ident)
            }
            Item::Const(it) => (&mut it.attrs, &mut it.ident),
            Item::Enum(it) => (&mut it.attrs, &mut it.ident),
            Item::Fn(it) => (&mut it.attrs, &mut it.sig.ident),
            Item::Static(it) => (&mut it.attrs, &mut it.ident),
            Item::Trait(it) => (&mut it.attrs, &mut it.ident),
            Item::Type(it) => (&mut it.attrs, &mut it.ident),
            Item::Union(it) => (&mut it.attrs, &mut it.ident),
            _ => unreachable!("no other item has a name"),
        };
        *ident = syn::parse_str(export.path.last().unwrap()).unwrap();
        let conditions = self.conditions(export, module, attributes);
        attributes.retain(|it| !it.path().is_ident("cfg"));
        // Users cannot tell a derived implementation from a written one.
        for derived in modules::arguments(attributes, "derive").join(",").split_terminator(',') {
            let derived = match derived.trim() {
                "Debug" => "std::fmt::Debug",
                "Hash" => "std::hash::Hash",
                in_prelude => in_prelude,
            };
            self.add(&name, &conditions, &format!("impl {derived} for {name}"));
        }
        self.speller(module).visit_item_mut(&mut item);
        self.add(&name, &conditions, &print(item));
    }

    fn conditions(&self, of: &Export, module: ModuleId, own: &[syn::Attribute]) -> Conditions {
        &(&of.conditions | &self.library.modules[module].conditions) | &conditions_of(own)
    }

    fn add_impl(&mut self, module: ModuleId, block: &ItemImpl) {
        let mut speller = self.speller(module);
        let mut head = ItemImpl { attrs: Vec::new(), items: Vec::new(), ..block.clone() };
        speller.visit_item_impl_mut(&mut head);
        let text = print(Item::Impl(head.clone()));
        if modules::is_hidden(&block.attrs) || text.contains(&format!("{PRIVATE}::")) {
            return;
        }
        let Some(owner) = self.last_export_in(&text) else { return };
        let name = owner.path.join("::");
        let conditions = self.conditions(owner, module, &block.attrs);
        speller.own_type = Some(*head.self_ty.clone());

        let mut members = block.items.clone();
        members.iter_mut().for_each(|member| speller.visit_impl_item_mut(member));
        if head.trait_.is_some() {
            members.retain(|member| matches!(member, ImplItem::Type(_)));
            let whole = print(Item::Impl(ItemImpl { items: members, ..head }));
            return self.add(&name, &conditions, &whole);
        }
        for (written, mut member) in block.items.iter().zip(members) {
            let (ident, visibility, attributes) = match written {
                ImplItem::Const(it) => (&it.ident, &it.vis, &it.attrs),
                ImplItem::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs),
                ImplItem::Macro(it) => refuse(&it.mac, &name),
                _ => continue,
            };
            if !is_shown(visibility, attributes) {
                continue;
            }
            if let ImplItem::Fn(function) = &mut member {
                function.attrs.retain(|it| !it.path().is_ident("cfg"));
            }
            let mut declared = print(parse_quote!(#member)).replace("(mut self", "(self");
            if text != format!("impl {name}") {
                declared += &format!(" in {text}");
            }
            let conditions = &conditions | &conditions_of(attributes);
            self.add(&format!("{name}::{ident}"), &conditions, &declared);
        }
    }

    /// The type that an `impl` is listed under: `B` for `impl From<A> for B`.
    fn last_export_in(&self, text: &str) -> Option<&'a Export> {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
        let export = |word| self.exports.iter().find(|export| export.path.join("::") == word);
        words.rev().find_map(export)
    }

    fn add_macro(&mut self, module: ModuleId, call: &ItemMacro) {
        let tokens = call.mac.tokens.to_string();
        let is_exported = call.attrs.iter().any(|it| it.path().is_ident("macro_export"));
        if let Some(name) = &call.ident
            && is_exported
            && !modules::is_hidden(&call.attrs)
        {
            let conditions = &self.library.modules[module].conditions | &conditions_of(&call.attrs);
            self.add(&format!("{name}!"), &conditions, "macro");
        }
        let may_implement = match &call.ident {
            Some(_) => tokens.contains("impl "),
            None => !call.mac.path.is_ident("thread_local"),
        };
        if let Some(export) = self.last_export_in(&tokens).filter(|_| may_implement) {
            refuse(&call.mac, &export.path.join("::"));
        }
    }
}

fn refuse(call: &syn::Macro, owner: &str) -> ! {
    let name = &call.path.segments.last().unwrap().ident;
    panic!("the snapshot cannot see what `{name}!` adds to {owner}: write the items out");
}

/// Users see only that there are private fields, and not whether those have names.
fn hide_private_fields(fields: &mut Fields) {
    let shown: Vec<_> = fields.iter().filter(|it| is_shown(&it.vis, &it.attrs)).collect();
    if shown.len() == fields.len() {
        return;
    }
    *fields = match &*fields {
        Fields::Unnamed(_) if !shown.is_empty() => Fields::Unnamed(parse_quote!((#(#shown,)* _))),
        _ => Fields::Named(parse_quote!({ #(#shown,)* private_fields: _ })),
    };
}

/// On one line.
fn print(item: Item) -> String {
    let text = prettyplease::unparse(&parse_quote!(#item));
    let line = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    let line = line.replace("( ", "(").replace(", )", ")").replace(", }", " }");
    line.replace("< ", "<").replace(", >", ">").replace(" {}", "").replace("pub ", "")
}
