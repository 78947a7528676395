//! One generic method for all instances of a kernel template.
//!
//! Each instance is an implementation of a trait, for its first type and with its other arguments
//! as the trait's own. So rustc refuses a call for which there is no instance.

use crate::generate::declarations::Merged;
use crate::generate::indent;
use crate::generate::items::{Item, Kind, TemplateArgument};
use crate::generate::kernels::module::Module;
use crate::generate::kernels::wrappers::Method;
use crate::generate::names::{Scope, identifier};
use std::collections::{BTreeMap, BTreeSet};

/// The place of its kernel, and its method.
type Instance<'a> = &'a (usize, Item);

/// `methods` has the names that the module's methods have taken.
pub(super) fn code(module: &Module, merged: &Merged, methods: &mut Scope) -> String {
    let mut templates = BTreeMap::<&str, Vec<Instance>>::new();
    for instance in &module.wrappers {
        if let Some((name, _)) = module.kernels[instance.0].name.split_once('<') {
            templates.entry(name).or_default().push(instance);
        }
    }
    let (mut code, mut traits) = (String::new(), Scope::default());
    for (name, instances) in templates {
        code += &match obstacle(&instances, merged) {
            Some(why) => format!("\n// {name} has no generic method: {why}.\n"),
            None => {
                let trait_name = traits.claim(&(camel_case(name) + "Instance"));
                generic(module, [name, &methods.claim(name), &trait_name], &instances)
            }
        };
    }
    code
}

fn obstacle(instances: &[Instance], merged: &Merged) -> Option<&'static str> {
    let form = |(_, item): &Instance| {
        let arguments = item.template.iter().map(|it| (it.name.clone(), it.constant_type.clone()));
        let parameters = item.parameters.iter().map(|it| {
            let own = if it.generic_type.is_empty() { &it.rust_type } else { &it.generic_type };
            (it.passing, own.clone(), it.rust_type.is_empty())
        });
        (arguments.collect::<Vec<_>>(), parameters.collect::<Vec<_>>())
    };
    let identity = |(_, item): &Instance| -> Vec<_> {
        item.template.iter().map(|argument| without_aliases(&argument.value, merged)).collect()
    };
    if instances.iter().any(|(_, item)| item.template.is_empty()) {
        Some("only types, integers and bools can be its arguments in Rust, one for each parameter")
    } else if instances.iter().any(|instance| form(instance) != form(&instances[0])) {
        Some("its instances do not all take their parameters in the same way")
    } else if instances.iter().map(identity).collect::<BTreeSet<_>>().len() < instances.len() {
        Some("two of its instances have the same types in Rust")
    } else {
        None
    }
}

/// `c_long` is one of two other types, depending on the target.
fn without_aliases(rust: &str, merged: &Merged) -> String {
    let definition = merged.definitions.get(rust.trim_start_matches(super::PATH_OF_TYPES));
    let alias = definition.filter(|it| matches!(it.kind, Kind::Alias | Kind::Users));
    match alias.and_then(|it| it.code.lines().next()?.split_once(" = ")) {
        Some((_, target)) => target.trim_end_matches(';').replace(' ', ""),
        None => rust.to_owned(),
    }
    .replace("::core::ffi::c_long", "i64")
    .replace("::core::ffi::c_ulong", "u64")
}

fn generic(
    module: &Module,
    [source_name, name, trait_name]: [&str; 3],
    instances: &[Instance],
) -> String {
    let (first_index, first) = instances[0];
    let own = first.template.iter().position(|argument| argument.constant_type.is_empty());
    // The type that implements the trait, and the trait with its arguments.
    let split = |text: &dyn Fn(&TemplateArgument) -> String, arguments: &[TemplateArgument]| {
        let mut texts: Vec<_> = arguments.iter().map(text).collect();
        let subject = own.map_or("()".to_owned(), |place| texts.remove(place));
        let list = if texts.is_empty() { String::new() } else { format!("<{}>", texts.join(", ")) };
        (subject, format!("{trait_name}{list}"))
    };
    let (subject, bound) = split(&|argument| argument.name.clone(), &first.template);
    let (_, heading) = split(&declaration, &first.template);

    // A parameter such as `Pair<T> *` has a type of its own in each instance.
    let mut item = Item { name: name.to_owned(), ..first.clone() };
    let mut associated = Vec::new();
    for (place, parameter) in item.parameters.iter_mut().enumerate() {
        if parameter.generic_type.is_empty() || parameter.rust_type.is_empty() {
            continue;
        }
        let argument = first.template.iter().position(|it| it.name == parameter.generic_type);
        let is_everywhere = |at: &usize| {
            instances.iter().all(|(_, it)| it.template[*at].value == it.parameters[place].rust_type)
        };
        parameter.rust_type = if argument.is_some_and(|at| is_everywhere(&at)) {
            parameter.generic_type.clone()
        } else {
            associated.push(place);
            format!("<{subject} as {bound}>::Parameter{place}")
        };
    }

    let mut members =
        "/// The instance.\nconst KERNEL: Kernel;\n#[doc(hidden)]\nconst INDEX: usize;\n"
            .to_owned();
    for place in &associated {
        members += &format!(
            "/// What it takes as its parameter {place}, or as that slice's elements.\ntype Parameter{place};\n"
        );
    }
    let mut code = format!(
        "\n/// The arguments for which the kernel `{source_name}` has an instance.\n\
         #[diagnostic::on_unimplemented(message = \"the kernel `{}` has no instance for these arguments\")]\n\
         pub trait {heading} {{\n{}}}\n",
        identifier(source_name),
        indent(&members)
    );
    for (index, instance) in instances {
        let (subject, bound) = split(&|argument| argument.value.clone(), &instance.template);
        let mut members = format!(
            "const KERNEL: Kernel = kernel::{};\nconst INDEX: usize = {index};\n",
            instance.name
        );
        for &place in &associated {
            members +=
                &format!("type Parameter{place} = {};\n", instance.parameters[place].rust_type);
        }
        code += &format!("impl {bound} for {subject} {{\n{}}}\n", indent(&members));
    }
    let method = Method {
        item: &item,
        summary: format!("Launches the instance of `{source_name}` for these arguments."),
        generics: first.template.iter().map(declaration).collect(),
        bound: format!("\nwhere\n    {subject}: {bound},\n"),
        index: format!("<{subject} as {bound}>::INDEX"),
    };
    code + &format!("\nimpl Module {{{}}}\n", indent(&method.code(&module.kernels[*first_index])))
}

fn declaration(TemplateArgument { name, constant_type, .. }: &TemplateArgument) -> String {
    if constant_type.is_empty() { name.clone() } else { format!("const {name}: {constant_type}") }
}

fn camel_case(name: &str) -> String {
    let mut result = String::new();
    for word in identifier(name).split('_').filter(|word| !word.is_empty()) {
        result += &word[..1].to_uppercase();
        result += &word[1..];
    }
    result
}
