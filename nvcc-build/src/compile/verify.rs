//! `NVCC_BUILD_VERIFY`: compiles each file again with no cache and no wrapper, and compares.

use super::replay::{self, Halt};
use super::whole;
use crate::base::elf::Elf;
use crate::base::{Error, ErrorKind, Result, fs};
use crate::engine::inputs::Inputs;
use crate::engine::{Lane, Task};
use crate::plan::{Compiled, Config, Context, Language};

pub(super) use crate::engine::VERIFY as VARIABLE;

pub(super) fn all(context: Context, inputs: &Inputs, compiled: &[Compiled]) -> Result<()> {
    let config = &Config { wrapper: None, ..context.config.clone() };
    context.engine.jobs.for_each(compiled, |lane, product| {
        let mut task = Task::new(context.engine, &product.unit.name, &product.unit.source);
        task.inputs = inputs;
        task.ignores_cache = true;
        let verdict = verify(Context { config, ..context }, &task, lane, product);
        context.engine.other_steps.lock().extend(task.finish());
        verdict
    })
}

fn verify(
    context: Context,
    task: &Task,
    lane: &mut Lane,
    Compiled { unit, path, .. }: &Compiled,
) -> Result<()> {
    let ours = fs::read(path)?;
    let plainly = |lane: &mut Lane| {
        whole::compile(context, task, lane, unit, 1.0, 1).map(|made| made.value.bytes)
    };
    let plain = plainly(lane)?;
    let Some(mut difference) = first_difference(&ours, &plain) else {
        return Ok(());
    };
    // Replayed steps differ from nvcc's own in host code at `-O0`, and in the names of temporary
    // files, which `-G` puts into device code. Such a result is held to a replay with no cache.
    let may_differ = !difference.contains("fatbin") || context.config.has_device_line_info();
    if may_differ && unit.language == Language::Cuda && replay::refusal(context.config).is_none() {
        match replay::compile(context, task, lane, unit, 1.0, 1) {
            Ok(made) => match first_difference(&ours, &made.value.bytes) {
                Some(part) => difference = part,
                None => return Ok(()),
            },
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Unusable(_)) => {}
        }
    }
    if first_difference(&plain, &plainly(lane)?).is_some() {
        context
            .cargo
            .warn(format!("{} cannot be verified: two plain compiles of it differ", unit.source));
        return Ok(());
    }
    let kept = context.config.paths.work.join(format!("plain-{}", fs::file_name(path)));
    fs::write(&kept, plain)?;
    let message =
        format!("{VARIABLE}: {} differs from a plain compile, in {difference}", unit.source);
    Err(Error::new(ErrorKind::Compile, message)
        .note(format!("this build's: {}", path.display()))
        .note(format!("the plain one: {}", kept.display()))
        .help("a cache or a wrapper served a wrong result; NVCC_BUILD_CACHE=off and NVCC_BUILD_WRAPPER=off build without them")
        .help("if it came from a pack or from NVCC_BUILD_CACHE_FROM, stop using that, and run `cargo nvcc cache clean`")
        .help("otherwise please report it, with these two files"))
}

/// Of two ELF objects all counts that goes into a program, device code first. Else each byte does.
fn first_difference(ours: &[u8], theirs: &[u8]) -> Option<String> {
    if ours == theirs {
        return None;
    }
    let contents = |bytes| Elf::parse(bytes)?.loaded_contents();
    let (Some(ours), Some(theirs)) = (contents(ours), contents(theirs)) else {
        return Some("its bytes, fatbin included".to_owned());
    };
    let differing =
        ours.keys().chain(theirs.keys()).filter(|name| ours.get(*name) != theirs.get(*name));
    differing.min_by_key(|name| !name.contains("fatbin")).cloned()
}
