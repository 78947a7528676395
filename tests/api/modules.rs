//! Reads a crate's modules, and finds what a path means in one of them.

use std::collections::BTreeSet;
use std::path::Path;
use syn::{Attribute, Expr, Item, ItemMod, Lit, UseTree, Visibility};

/// An index into `Crate::modules`.
pub type ModuleId = usize;
pub const ROOT: ModuleId = 0;

/// The contents of `cfg` attributes, all of which have to hold.
pub type Conditions = BTreeSet<String>;

pub struct Crate {
    pub modules: Vec<Module>,
}

#[derive(Default)]
pub struct Module {
    parent: ModuleId,
    /// Its own and those of the modules around it.
    pub conditions: Conditions,
    pub items: Vec<Item>,
    bindings: Vec<Binding>,
}

/// A name that a module defines or imports. A glob has the name `*`.
struct Binding {
    name: String,
    is_shown: bool,
    conditions: Conditions,
    origin: Origin,
}

enum Origin {
    Defined(Target),
    Imported(Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Module(ModuleId),
    /// With an index into `Module::items`.
    Item(ModuleId, usize),
    /// An item of another crate or of the prelude, or a generic parameter.
    Foreign(Vec<String>),
}

/// A path that users can write, without the crate's name.
pub struct Export {
    pub path: Vec<String>,
    pub target: Target,
    pub conditions: Conditions,
}

impl Crate {
    /// `folder` holds the files of the root's modules.
    pub fn parse(root: &str, folder: &Path) -> Self {
        let mut library = Self { modules: vec![Module::default()] };
        library.fill(ROOT, syn::parse_file(root).unwrap().items, folder, folder);
        library
    }

    /// A `#[path]` starts at `beside`, and the other modules are in `folder`.
    fn fill(&mut self, id: ModuleId, items: Vec<Item>, folder: &Path, beside: &Path) {
        for item in items {
            let (name, visibility, attributes) = head(&item);
            let conditions = conditions_of(attributes);
            if conditions.iter().any(|it| it == "test" || it.starts_with("all (test ,")) {
                continue;
            }
            let is_shown = visibility.is_some_and(|it| is_shown(it, attributes));
            let mut origins = Vec::new();
            match &item {
                Item::Use(import) => flatten(&import.tree, Vec::new(), &mut origins),
                Item::Mod(module) => {
                    let child = self.add_module(id, module, folder, beside);
                    origins.push((name, Origin::Defined(Target::Module(child))));
                }
                _ => {
                    let target = Target::Item(id, self.modules[id].items.len());
                    origins.push((name, Origin::Defined(target)));
                    self.modules[id].items.push(item);
                }
            }
            for (name, origin) in origins {
                let conditions = conditions.clone();
                self.modules[id].bindings.push(Binding { name, is_shown, conditions, origin });
            }
        }
    }

    fn add_module(
        &mut self,
        parent: ModuleId,
        module: &ItemMod,
        folder: &Path,
        beside: &Path,
    ) -> ModuleId {
        let id = self.modules.len();
        let conditions = &self.modules[parent].conditions | &conditions_of(&module.attrs);
        self.modules.push(Module { parent, conditions, ..Module::default() });
        let folder = folder.join(module.ident.to_string());
        if let Some((_, items)) = &module.content {
            self.fill(id, items.clone(), &folder, &folder);
            return id;
        }
        let named = module.attrs.iter().find_map(named_file).map(|name| beside.join(name));
        let mut files = named.iter().cloned().chain([folder.with_extension("rs")]);
        let file = files.find(|file| file.exists()).unwrap_or(folder.join("mod.rs"));
        let text = std::fs::read_to_string(&file).unwrap_or_else(|it| panic!("{file:?}: {it}"));
        let beside = file.parent().unwrap();
        let folder = if named.is_some() { beside } else { &folder };
        self.fill(id, syn::parse_file(&text).unwrap().items, folder, beside);
        id
    }

    /// All that the path may mean, since a module and a function can share a name.
    pub fn resolve(&self, module: ModuleId, path: &[String]) -> Vec<Target> {
        self.follow(module, path, &[])
    }

    /// `asked` holds the lookups in progress, since imports can form a circle.
    fn follow(&self, module: ModuleId, path: &[String], asked: &[(ModuleId, &str)]) -> Vec<Target> {
        let mut found = self.look_up(module, &path[0], asked);
        if found.is_empty() {
            return vec![Target::Foreign(path.to_vec())];
        }
        for name in &path[1..] {
            let step = |target| match target {
                Target::Module(inner) => self.look_up(inner, name, asked),
                Target::Foreign(start) => {
                    vec![Target::Foreign([start, vec![name.clone()]].concat())]
                }
                Target::Item(..) => Vec::new(),
            };
            found = found.into_iter().flat_map(step).collect();
        }
        found
    }

    fn look_up(&self, module: ModuleId, name: &str, asked: &[(ModuleId, &str)]) -> Vec<Target> {
        match name {
            "crate" => return vec![Target::Module(ROOT)],
            "self" => return vec![Target::Module(module)],
            "super" => return vec![Target::Module(self.modules[module].parent)],
            _ => {}
        }
        let is_asked_again = asked.contains(&(module, name));
        let asked = [asked, &[(module, name)]].concat();
        let named = |name| self.modules[module].bindings.iter().filter(move |it| it.name == name);
        let mut found = Vec::new();
        for binding in named(name) {
            match &binding.origin {
                Origin::Defined(target) => found.push(target.clone()),
                Origin::Imported(_) if is_asked_again => {}
                Origin::Imported(path) => found.extend(self.follow(module, path, &asked)),
            }
        }
        if !found.is_empty() || is_asked_again {
            return found;
        }
        for glob in named("*") {
            let Origin::Imported(path) = &glob.origin else { continue };
            for target in self.follow(module, path, &asked) {
                if let Target::Module(source) = target {
                    found.extend(self.look_up(source, name, &asked));
                }
            }
        }
        found
    }

    pub fn exports(&self) -> Vec<Export> {
        let mut exports = Vec::new();
        self.export(ROOT, &[], &Conditions::new(), &mut exports);
        exports
    }

    fn export(&self, module: ModuleId, at: &[String], outer: &Conditions, all: &mut Vec<Export>) {
        for binding in self.modules[module].bindings.iter().filter(|it| it.is_shown) {
            let targets = match &binding.origin {
                Origin::Defined(target) => vec![target.clone()],
                Origin::Imported(path) => self.resolve(module, path),
            };
            assert!(!targets.is_empty(), "cannot find what is exported as {}", binding.name);
            let conditions = outer | &binding.conditions;
            let path = [at, std::slice::from_ref(&binding.name)].concat();
            for target in targets {
                match target {
                    Target::Module(inner) if binding.name == "*" => {
                        self.export(inner, at, &conditions, all);
                        continue;
                    }
                    _ if !self.is_declared_public(&target) => continue,
                    Target::Module(inner) => self.export(inner, &path, &conditions, all),
                    _ => {}
                }
                all.push(Export { path: path.clone(), target, conditions: conditions.clone() });
            }
        }
    }

    /// `pub use run::run` exports the function, and not the private module of the same name.
    fn is_declared_public(&self, target: &Target) -> bool {
        let mut bindings = self.modules.iter().flat_map(|module| &module.bindings);
        let definition =
            bindings.find(|it| matches!(&it.origin, Origin::Defined(own) if own == target));
        definition.is_none_or(|binding| binding.is_shown)
    }
}

/// An item's name, which is empty if it has none, its visibility and its attributes.
fn head(item: &Item) -> (String, Option<&Visibility>, &[Attribute]) {
    let (name, visibility, attributes) = match item {
        Item::Const(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.vis, &it.attrs),
        Item::Mod(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Static(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Type(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Union(it) => (&it.ident, &it.vis, &it.attrs),
        Item::Use(it) => return (String::new(), Some(&it.vis), &it.attrs),
        Item::Impl(it) => return (String::new(), None, &it.attrs),
        Item::Macro(it) => return (String::new(), None, &it.attrs),
        _ => return (String::new(), None, &[]),
    };
    (name.to_string(), Some(visibility), attributes)
}

fn flatten(tree: &UseTree, mut path: Vec<String>, imports: &mut Vec<(String, Origin)>) {
    let (last, name) = match tree {
        UseTree::Path(it) => {
            path.push(it.ident.to_string());
            return flatten(&it.tree, path, imports);
        }
        UseTree::Group(it) => {
            return it.items.iter().for_each(|tree| flatten(tree, path.clone(), imports));
        }
        UseTree::Glob(_) => return imports.push(("*".to_owned(), Origin::Imported(path))),
        UseTree::Name(it) => (&it.ident, None),
        UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
    };
    if last != "self" {
        path.push(last.to_string());
    }
    let name = name.unwrap_or_else(|| path[path.len() - 1].clone());
    imports.push((name, Origin::Imported(path)));
}

fn named_file(attribute: &Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok().filter(|it| it.path.is_ident("path"))?;
    match &pair.value {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(name), .. }) => Some(name.value()),
        _ => None,
    }
}

/// What stands in the parentheses of each attribute of this name.
pub fn arguments(attributes: &[Attribute], name: &str) -> Vec<String> {
    let lists = attributes.iter().filter_map(|it| it.meta.require_list().ok());
    lists.filter(|list| list.path.is_ident(name)).map(|list| list.tokens.to_string()).collect()
}

pub fn conditions_of(attributes: &[Attribute]) -> Conditions {
    arguments(attributes, "cfg").into_iter().collect()
}

pub fn is_hidden(attributes: &[Attribute]) -> bool {
    let has = |name, argument| arguments(attributes, name).iter().any(|it| it == argument);
    has("doc", "hidden") || has("cfg", "test")
}

pub fn is_shown(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !is_hidden(attributes)
}
