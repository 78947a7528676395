//! Rewrites a declaration so that it reads the same wherever it stands and whatever is imported.

use crate::modules::{Crate, Export, ModuleId, Target};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, GenericArgument, Item, ItemType, PathArguments, Type};

/// The start of the path of an item of the library that users cannot name.
pub const PRIVATE: &str = "private";

const PRELUDE: &str = "AsMut AsRef Box Clone Copy Default Drop Eq Extend Fn FnMut FnOnce From Into \
    IntoIterator Iterator Option Ord PartialEq PartialOrd Send Sized String Sync TryFrom Vec";

/// Gives our items their exported names and other crates' items their whole paths, expands private
/// aliases and `Self`, and drops bodies and the attributes that promise nothing.
pub struct Speller<'a> {
    pub library: &'a Crate,
    pub exports: &'a [Export],
    pub module: ModuleId,
    /// What `Self` stands for, already respelled.
    pub own_type: Option<Type>,
}

impl Speller<'_> {
    fn target(&self, path: &syn::Path) -> Option<Target> {
        let names: Vec<_> = path.segments.iter().map(|it| it.ident.to_string()).collect();
        let is_type = |target: &Target| match target {
            Target::Module(_) => false,
            Target::Item(module, index) => {
                !matches!(self.library.modules[*module].items[*index], Item::Fn(_))
            }
            Target::Foreign(_) => true,
        };
        self.library.resolve(self.module, &names).into_iter().find(is_type)
    }

    fn exported_path(&self, target: &Target) -> Option<Vec<String>> {
        let exports = self.exports.iter().filter(|export| export.target == *target);
        exports.map(|export| export.path.clone()).min()
    }

    /// The type behind a path, if the path names a private alias.
    fn expand(&mut self, path: &syn::Path) -> Option<Type> {
        let target = self.target(path).filter(|it| self.exported_path(it).is_none())?;
        let Target::Item(module, index) = target else { return None };
        let Item::Type(alias) = &self.library.modules[module].items[index] else { return None };
        let mut alias: ItemType = alias.clone();
        Speller { module, own_type: None, ..*self }.visit_item_type_mut(&mut alias);

        let mut arguments = path.segments.last()?.arguments.clone();
        self.visit_path_arguments_mut(&mut arguments);
        let mut given = types_in(arguments).into_iter();
        let mut values = Substitution(Vec::new());
        for parameter in alias.generics.type_params() {
            let default = parameter.default.clone().map(|(_, default)| default);
            values.0.push((parameter.ident.clone(), given.next().or(default)?));
        }
        values.visit_type_mut(&mut alias.ty);
        Some(*alias.ty)
    }
}

impl VisitMut for Speller<'_> {
    fn visit_type_mut(&mut self, node: &mut Type) {
        let replacement = match node {
            Type::Path(it) if it.path.is_ident("Self") => self.own_type.clone(),
            Type::Path(it) => self.expand(&it.path),
            _ => None,
        };
        match replacement {
            Some(replacement) => *node = replacement,
            None => visit_mut::visit_type_mut(self, node),
        }
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        visit_mut::visit_path_mut(self, path);
        let last = path.segments.last().unwrap().clone();
        let names = match self.target(path) {
            Some(Target::Foreign(names)) => foreign_path(names),
            Some(ours) => {
                let private = vec![PRIVATE.to_owned(), last.ident.to_string()];
                self.exported_path(&ours).unwrap_or(private)
            }
            None => return,
        };
        *path = syn::parse_str(&names.join("::")).unwrap();
        path.segments.last_mut().unwrap().arguments = last.arguments;
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        let promises = ["cfg", "default", "deprecated", "must_use", "non_exhaustive", "repr"];
        attributes.retain(|it| promises.iter().any(|name| it.path().is_ident(name)));
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.clear();
    }

    fn visit_pat_ident_mut(&mut self, parameter: &mut syn::PatIdent) {
        parameter.mutability = None;
    }
}

fn foreign_path(mut names: Vec<String>) -> Vec<String> {
    if names[0] == "core" || names[0] == "alloc" {
        names[0] = "std".to_owned();
    }
    let last = names[names.len() - 1].clone();
    let is_in_prelude = PRELUDE.split(' ').any(|name| name == last) && names[0] == "std";
    if is_in_prelude || names == ["std", "result", "Result"] { vec![last] } else { names }
}

fn types_in(arguments: PathArguments) -> Vec<Type> {
    let mut types = Vec::new();
    if let PathArguments::AngleBracketed(list) = arguments {
        for argument in list.args {
            if let GenericArgument::Type(it) = argument {
                types.push(it);
            }
        }
    }
    types
}

/// The values of an alias's parameters.
struct Substitution(Vec<(syn::Ident, Type)>);

impl VisitMut for Substitution {
    fn visit_type_mut(&mut self, node: &mut Type) {
        let is_node = |name| matches!(&*node, Type::Path(it) if it.path.is_ident(name));
        match self.0.iter().find(|(name, _)| is_node(name)) {
            Some((_, value)) => *node = value.clone(),
            None => visit_mut::visit_type_mut(self, node),
        }
    }
}
