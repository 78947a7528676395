//! The model behind generated Rust. Headers, launchers and kernels are all read into these.

// Without libclang, only the parameters of kernels are known.
#![cfg_attr(not(feature = "bindgen"), allow(dead_code))]

use super::names::Scope;

/// A host function, a kernel or a device variable, as Rust uses it.
#[derive(Clone, Default)]
pub(crate) struct Item {
    /// As the linker or the driver knows it.
    pub(crate) symbol: String,
    /// What it is called in Rust, if nothing else is.
    pub(crate) name: String,
    /// Lines that start with `///`.
    pub(crate) doc: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) is_variadic: bool,
    /// Empty for `void`. For a variable, its type.
    pub(crate) result: String,
    /// The layouts of a host function's result and parameters, to compare two readings by.
    pub(crate) layout: String,
    /// Why we cannot write a host function's types, though bindgen may. Empty if we can.
    pub(crate) obstacle: String,
    /// Whether the source's object holds the host function.
    pub(crate) is_defined: bool,
    /// Whether MSVC returns its result through a hidden pointer, where C would not.
    pub(crate) returns_class: bool,
    /// For an instance of a template that Rust can be generic over.
    pub(crate) template: Vec<TemplateArgument>,
}

#[derive(Clone, Default)]
pub(crate) struct Parameter {
    /// Empty if the source gives none.
    pub(crate) name: String,
    pub(crate) passing: Passing,
    /// For a kernel's slice, the type of its elements, or empty if any will do.
    pub(crate) rust_type: String,
    /// What a template declares in place of `rust_type`, such as `T`. Empty if that is the same
    /// for all its instances.
    pub(crate) generic_type: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Passing {
    #[default]
    Value,
    Slice,
    MutableSlice,
    Stream,
    /// A value that cudarc has a type of its own for.
    Converted,
    /// Of the last three, PTX tells only the size. The first two are 64 bits that may be a pointer,
    /// and the kernel is known to write nothing through the first.
    ReadWord,
    Word,
    Bytes,
}

#[derive(Clone)]
pub(crate) struct TemplateArgument {
    /// The name of the template's parameter.
    pub(crate) name: String,
    /// The Rust type of a constant. Empty if the argument is a type.
    pub(crate) constant_type: String,
    /// The type or the constant, in Rust.
    pub(crate) value: String,
}

/// A named type, or a constant or a host variable.
#[derive(Clone, Default)]
pub(crate) struct Definition {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// Lines that start with `///`.
    pub(crate) doc: String,
    pub(crate) code: String,
    /// Rust's assertions of the layout.
    pub(crate) checks: String,
    /// The layout of a type or the value of a constant, to compare two readings by.
    pub(crate) layout: String,
    /// The traits that let it pass for another type in a launch.
    pub(crate) conversions: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    /// A typedef, or an enum that is not scoped.
    #[default]
    Alias,
    Record,
    /// One of the toolkit's classes that wrap the bits of a float, such as `__half`.
    SmallFloat,
    ScopedEnum,
    /// It is only declared, so any definition of that name may stand for it.
    Opaque,
    /// The script maps or blocks it.
    Users,
    Value,
}

impl Item {
    /// A Rust name for each parameter, none of them `taken`.
    pub(crate) fn parameter_names(&self, taken: &[&str]) -> Vec<String> {
        let mut scope = Scope::without(taken);
        let mut names = Vec::new();
        for (place, parameter) in self.parameters.iter().enumerate() {
            names.push(match parameter.name.as_str() {
                "" => scope.claim(&format!("arg{place}")),
                name => scope.claim(name),
            });
        }
        names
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

impl Definition {
    /// Whether a second definition in another module would be another type.
    pub(crate) fn is_nominal(&self) -> bool {
        !matches!(self.kind, Kind::Alias | Kind::Users | Kind::Value)
    }

    /// The comment by which bindings, even checked-in ones, tell kernels that they have this type.
    pub(crate) fn layout_comment(&self) -> String {
        let hash = crate::base::Digest::of(&self.layout).short();
        format!("// The layout of {} is {hash}.\n", self.name)
    }

    /// What lets cudarc keep it in device memory.
    pub(crate) fn device_traits(&self) -> String {
        let mut code = String::new();
        if self.is_nominal() && self.kind != Kind::Opaque {
            for marker in ["DeviceRepr", "ValidAsZeroBits"] {
                code += "// SAFETY: it is plain data, with the layout that the compiler gave it.\n";
                code += &format!("unsafe impl ::cudarc::driver::{marker} for {} {{}}\n", self.name);
            }
        }
        code
    }
}
