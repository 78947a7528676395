//! Gives the wrappers the source's own types, and adds what only the source can tell.

mod signatures;
mod templates;
mod variables;

use super::module::{Module, OWN_METHODS};
use crate::base::{ErrorKind, Result};
use crate::engine::Lane;
use crate::generate::declarations::{Merged, Refusal};
use crate::generate::items::{Definition, Item};
use crate::generate::names::Scope;
use crate::generate::source::{self, Side};
use crate::plan::{BuildContext, Unit, WrapperKind};

const PATH_OF_TYPES: &str = "super::types::";

/// Has libclang read the source of a module whose kernels are listed.
pub(super) fn read(
    context: BuildContext,
    lane: &mut Lane,
    unit: &Unit,
    ptx: &[u8],
    mut module: Module,
) -> Result<Module> {
    if context.options.settings.wrapper_kind != Some(WrapperKind::Source) {
        return Ok(module);
    }
    let kernels: Vec<_> =
        module.wrappers.iter().map(|(index, _)| &module.kernels[*index]).collect();
    let variables = variables::list(ptx);
    if kernels.is_empty() && variables.is_empty() {
        return Ok(module);
    }
    context.cargo.get("LIBCLANG_PATH")?;
    let listed: Vec<_> = kernels.iter().map(|it| (&it.symbol, &it.archs, &it.parameters)).collect();
    let wanted = format!("{listed:?} {variables:?}");
    let done =
        source::read_unit(context, lane, unit, Side::Device, ["signatures", &wanted], &|reading| {
            signatures::read(reading, kernels.clone(), &variables)
        });
    module.typed = match done {
        Ok(done) => done.value,
        // A group that is not built must not fail the build.
        Err(cause) if module.image.is_none() => {
            context.cargo.warn(format!("{}, so it gets no wrappers", cause.message()));
            return Ok(Module { name: module.name, ..Module::default() });
        }
        Err(cause) if cause.kind() == ErrorKind::Bindings => {
            return Err(cause.help("`WrapperKind::Ptx` does without libclang"));
        }
        Err(cause) => return Err(cause),
    };
    for Refusal { symbol, name, why } in &module.typed.refused {
        let is_kernel = module.kernels.iter().any(|kernel| kernel.symbol == *symbol);
        let outcome = if is_kernel {
            "its arguments are checked only as far as PTX tells them apart"
        } else {
            "it has no accessor"
        };
        context.cargo.warn(format!("{name} in {}: {why}, so {outcome}", unit.label()));
    }
    Ok(module)
}

/// Puts what was read into the wrappers, and returns the types and constants of all modules.
pub(super) fn apply(mut modules: Vec<Module>) -> (Vec<Module>, Vec<Definition>) {
    let labelled: Vec<_> = modules.iter().map(|module| (&*module.name, &module.typed)).collect();
    let merged = Merged::of(&labelled);
    for (index, module) in modules.iter_mut().enumerate() {
        let resolve = |item| merged.resolve_item(index, item, PATH_OF_TYPES);
        for (_, wrapper) in &mut module.wrappers {
            if let Some(typed) = module.typed.items.iter().find(|it| it.symbol == wrapper.symbol) {
                *wrapper = Item { name: wrapper.name.clone(), ..resolve(typed) };
            }
        }
        // The methods for each kernel keep their names, whatever else comes to be.
        let methods = module.wrappers.iter().map(|(_, item)| &*item.name).chain(OWN_METHODS);
        let mut scope = Scope::without(&methods.collect::<Vec<_>>());
        let mut more = templates::code(module, &merged, &mut scope);
        for variable in &module.typed.variables {
            more += &variables::accessor(&resolve(variable), &scope.claim(&variable.name));
        }
        module.more = more;
    }
    (modules, merged.definitions.into_values().collect())
}
