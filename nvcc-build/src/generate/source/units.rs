//! Reads one of the build's own sources, unless the cache has the result.

use super::files::Files;
use super::reading::{Pass, Reading};
use crate::base::{Cmd, Result};
use crate::cuda::{Arch, Archs};
use crate::engine::{Action, Done, Lane, Made, Step, Task};
use crate::generate::declarations::Declarations;
use crate::plan::{BuildContext, Config, Language, Product, Unit};
use std::path::PathBuf;

/// Which of nvcc's passes comes first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Host,
    /// The highest architecture, which as a rule has all kernels.
    Device,
}

/// `what` names the work, and `wanted` says which declarations `read` looks for.
pub(crate) fn read_unit(
    context: BuildContext,
    lane: &mut Lane,
    unit: &Unit,
    side: Side,
    [what, wanted]: [&str; 2],
    read: &dyn Fn(&mut Reading) -> Result<Declarations>,
) -> Result<Done<Declarations>> {
    let BuildContext { cargo, config, engine, options, .. } = context;
    let settings = &options.settings.bindings;
    let description = (unit.describe(config).and(&context.identity.whole).with(what, wanted))
        .with_list("clang's arguments", &settings.clang_args)
        .with_list("allowed", &settings.allow)
        .with_list("blocked", &settings.block)
        .with_list("derives", &settings.derives)
        .with_list("mapped", settings.mapped.iter().flat_map(|(name, rust)| [name, rust]));
    let action = Action { scope: Some(unit.scope()), ..Action::new(what, description) };
    let make = |task: &Task, lane: &mut Lane| {
        let foreign = config.search.system_dirs.iter().chain(&options.quiet_includes);
        let foreign: Vec<_> = foreign.map(PathBuf::from).collect();
        let mut run = |step: &Step, command: &Cmd| {
            let finished = task.attempt(lane, step, |_| command.clone())?;
            Ok(if finished.status.success() { Ok(()) } else { Err(finished.output) })
        };
        let parsing = unit.parsing_args(config);
        let mut reading = Reading {
            cargo,
            settings: &options.settings,
            files: &Files::new(&config.paths.root, &foreign),
            label: unit.label(),
            source: unit.source.clone(),
            absolute_source: config.paths.root.join(&unit.source),
            language: unit.language,
            dialect: unit.dialect(config),
            target: &config.tools.target.triple,
            is_recent: parsing.iter().any(|arg| arg.option == "-std" && arg.value.contains("++2")),
            passes: passes(config, unit, side),
            scratch: task.scratch()?.to_owned(),
            run: &mut run,
            entered: Default::default(),
        };
        let value = read(&mut reading)?;
        let reads = engine.inputs.reads(reading.entered.iter().map(String::as_str));
        Ok(Made { value, reads: Some(reads) })
    };
    Task::standalone(engine, &format!("{}-{what}", unit.name), &unit.label(), |task| {
        task.run(lane, &action, |lane| make(task, lane))
    })
}

fn passes(config: &Config, unit: &Unit, side: Side) -> Vec<Pass> {
    let command = |archs| unit.uncompressed(Product::Object, archs).invocation(config);
    if unit.language != Language::Cuda {
        let command = unit.invocation(config);
        return vec![Pass::of_host_compiler(command, config.tools.target.is_msvc())];
    }
    let syntax_only =
        config.tools.toolkit.version().at_least(12, 9).then_some("--fdevice-syntax-only");
    let mut passes = Vec::new();
    if side == Side::Host {
        passes.push(Pass {
            check: command(unit.archs.lowest_as_ptx()).arg("-c").args(syntax_only),
            ..Pass::of_nvcc_host(command(Archs::only_ptx(unit.archs.virtuals())))
        });
    }
    let device = |arch: Arch| {
        let preprocess = command(Archs::only_ptx([arch]));
        let check = preprocess.clone().arg("-ptx").args(syntax_only);
        Pass { arch: Some(arch.to_string()), preprocess, check }
    };
    passes.extend(unit.archs.virtuals().into_iter().rev().map(device));
    passes
}

impl Pass {
    pub(crate) fn of_host_compiler(command: Cmd, is_msvc: bool) -> Self {
        let check = command.clone().arg("-c").arg(if is_msvc { "/Zs" } else { "-fsyntax-only" });
        Self { arch: None, preprocess: command, check }
    }

    /// `nvcc -E` is a device pass, which differs from the host's by one macro.
    pub(crate) fn of_nvcc_host(command: Cmd) -> Self {
        Self {
            arch: None,
            check: command.clone().arg("-c"),
            preprocess: command.arg("-U__CUDA_ARCH__"),
        }
    }
}
