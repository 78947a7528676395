//! The sources of groups that were left out. They are read for an architecture of their own, so
//! that the generated Rust has the same items as where they are built.

use crate::base::{Error, ErrorKind, Result, fs};
use crate::cuda::{ArchSpec, Archs, Unsupported, depfile};
use crate::engine::{Action, Lane, Made, Reads, Step, Task};
use crate::plan::{self, BuildContext, Language, Options, Product, Source, Unit};

/// There are none for a group whose architectures the toolkit lacks.
pub(super) fn units(context: BuildContext, sources: &[Source]) -> Result<Vec<Unit>> {
    let mut options: Options = context.options.clone();
    let supported = &context.config.tools.toolkit.supported;
    for (group, archs) in options.settings.groups.iter().zip(&mut options.group_archs) {
        *archs = if archs.is_empty() {
            let spec = ArchSpec::parse(&group.name, group.archs.as_deref().unwrap_or("all"))?;
            let own = spec.resolve_with(supported, &Vec::new, Unsupported::Drop);
            let own = own.map(|it| it.archs).unwrap_or_default();
            own.starting_at(group.min_arch.unwrap_or(0)).lowest_as_ptx()
        } else {
            Archs::default()
        };
    }
    let mut units = plan::units(context.config, &options, sources, Product::Object);
    units.retain(|unit| unit.group.is_some() && unit.language == Language::Cuda);
    Ok(units)
}

/// Its PTX or its object, with as little optimisation as can be. `None`, with a warning, if it does
/// not compile.
pub(super) fn compile(
    context: BuildContext,
    lane: &mut Lane,
    unit: &Unit,
    product: Product,
) -> Option<Vec<u8>> {
    let BuildContext { cargo, config, engine, identity, .. } = context;
    let unit = &unit.uncompressed(product, unit.archs.clone());
    let description = unit.describe(config).and(&identity.whole).with("a left-out group", "");
    let action = Action { scope: Some(unit.scope()), ..Action::new("list", description) };
    let can_be_quick = config.tools.toolkit.version().at_least(12, 9)
        && unit.mode(config) != plan::Mode::Draft
        && !config.code.is_debug
        && !unit.args(config).has("-Ofc");
    let make = |task: &Task, lane: &mut Lane| {
        let output = task.scratch()?.join(unit.file_name(config));
        let list = output.with_extension("d");
        let command = unit.compile(config, &output, Some(&list)).arg("-w");
        let command = command.args(can_be_quick.then_some("--Ofast-compile=max"));
        let finished = task.attempt(lane, &Step::heavy("nvcc", 0.0), |_| command.clone())?;
        if !finished.status.success() {
            let cause = finished.output.lines().find(|line| line.contains("error"));
            return Err(Error::new(ErrorKind::Compile, cause.unwrap_or("it does not compile")));
        }
        let paths = depfile::read(&list, depfile::parse_nvcc);
        let reads = paths.map(|paths| {
            engine.inputs.reads(paths.iter().chain([&unit.source]).map(String::as_str))
        });
        Ok(Made { value: fs::read(&output)?, reads })
    };
    let done = Task::standalone(engine, &format!("{}-list", unit.name), &unit.label(), |task| {
        task.run(lane, &action, |lane| make(task, lane))
    });
    cargo.watch(&config.paths.root.join(&unit.source));
    let warn = |cause: &Error| {
        cargo.warn(format!(
            "{} is in a group that is left out, and gets no wrappers: {}",
            unit.label(),
            cause.message()
        ));
    };
    let done = done.inspect_err(warn).ok()?;
    watch(context, unit, &done.reads);
    Some(done.value)
}

pub(super) fn watch(context: BuildContext, unit: &Unit, reads: &Reads) {
    context.engine.inputs.watch(context.cargo, [(reads, &unit.defines[..])].into_iter());
}
