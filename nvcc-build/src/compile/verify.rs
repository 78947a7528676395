//! `NVCC_BUILD_VERIFY`: compiles each file again with no cache and no wrapper, and compares.

use super::replay::Halt;
use super::{Job, Placed, whole};
use crate::base::collections::PushAll;
use crate::base::elf::Elf;
use crate::base::text::strings;
use crate::base::{Error, ErrorKind, Result, fs};
use crate::cuda::Family;
use crate::engine::inputs::Inputs;
use crate::engine::{Lane, VERIFY};
use crate::plan::{Config, Context, Language, Mode, Unit};
use std::path::Path;

/// Has the assembler drop each `nop` of gcc's unoptimised code. Only the last of nvcc's runs of the
/// host compiler lacks `__CUDACC__`.
const WITHOUT_NOPS: &str = r#"#if !defined(__CUDACC__) && !defined(__OPTIMIZE__)
__asm__(".macro nop\n.endm");
#endif
"#;

/// At `-O0` some releases of clang make each jump long, unless they read assembly.
const WITH_SHORT_JUMPS: [&str; 2] = ["-mno-relax-all", "-Wno-unused-command-line-argument"];

pub(super) fn if_asked(context: Context, inputs: &Inputs, products: &[Placed]) -> Result<()> {
    if context.cargo.switch(VERIFY)? != Some(true) {
        return Ok(());
    }
    let config = &Config { wrapper: None, ..context.config.clone() };
    context.engine.jobs.map(products, |lane, Placed { compiled, .. }| {
        let context = Context { config, ..context };
        uncached(context, inputs, &compiled.unit, |job| verify(job, lane, &compiled.path))
    })?;
    Ok(())
}

fn uncached<T>(
    context: Context,
    inputs: &Inputs,
    unit: &Unit,
    work: impl FnOnce(&mut Job) -> T,
) -> T {
    let mut job = Job::new(context, inputs, unit);
    job.task.ignores_cache = true;
    let result = work(&mut job);
    context.engine.other_steps.lock().extend(job.task.finish());
    result
}

fn verify(job: &Job, lane: &mut Lane, path: &Path) -> Result<()> {
    let Job { context, unit, .. } = *job;
    let ours = fs::read(path)?;
    let plain = plainly(job, lane)?;
    let Some(mut difference) = differences(&ours, &plain).into_iter().next() else {
        return Ok(());
    };
    if unit.language == Language::Cuda {
        match unexpected_differences(job, lane, &ours) {
            Ok(parts) if parts.is_empty() => return Ok(()),
            Ok(mut parts) => difference = parts.remove(0),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Unusable(_)) => {}
        }
    }
    if !differences(&plain, &plainly(job, lane)?).is_empty() {
        context
            .cargo
            .warn(format!("{} cannot be verified: two plain compiles of it differ", unit.source));
        return Ok(());
    }
    let kept = context.config.paths.work.join(format!("plain-{}", fs::file_name(path)));
    fs::write(&kept, plain)?;
    let message =
        format!("{VERIFY}: {} differs from a plain compile, in {difference}", unit.source);
    Err(Error::new(ErrorKind::Compile, message)
        .note(format!("this build's: {}", path.display()))
        .note(format!("the plain one: {}", kept.display()))
        .help("a cache or a wrapper served a wrong result; NVCC_BUILD_CACHE=off and NVCC_BUILD_WRAPPER=off build without them")
        .help("if it came from a pack or from NVCC_BUILD_CACHE_FROM, stop using that, and run `cargo nvcc cache clean`")
        .help("otherwise please report it, with these two files"))
}

/// nvcc has no mode `Split`, so there fresh steps stand for it.
fn plainly(job: &Job, lane: &mut Lane) -> Result<Vec<u8>> {
    if job.unit.mode(job.context.config) == Mode::Split {
        match job.by_steps(lane) {
            Ok(made) => return Ok(made.value.bytes),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Unusable(_)) => {}
        }
    }
    Ok(whole::compile(job, lane, 1)?.value.bytes)
}

/// Host code from steps may differ from nvcc's at `-O0`, by a `nop` of gcc's or the length of a jump
/// of clang's, and by the names of temporary files in a sanitizer's data. ptxas's threads may
/// change the order of a cubin's symbols. This finds the parts that differ in any other way.
fn unexpected_differences(job: &Job, lane: &mut Lane, ours: &[u8]) -> Result<Vec<String>, Halt> {
    let Job { context, unit, task, .. } = job;
    let from_fresh_steps = differences(ours, &job.by_steps(lane)?.value.bytes);
    if !from_fresh_steps.is_empty() {
        return Ok(from_fresh_steps);
    }

    // Fresh steps now stand for our object, and they can be run again without those differences.
    let mut config = context.config.clone();
    if config.tools.host.family == Family::Clang {
        config.maps.flags.extend(strings(&WITH_SHORT_JUMPS));
    } else {
        let header = task.scratch()?.join("without-nops.h");
        fs::write(&header, WITHOUT_NOPS)?;
        config.maps.flags.push_all(["-include".to_owned(), fs::utf8(&header)?.to_owned()]);
    }
    let mut parts = uncached(Context { config: &config, ..*context }, task.inputs, unit, |job| {
        job.task.adds_no_threads = true;
        Ok::<_, Halt>(differences(&job.by_steps(lane)?.value.bytes, &plainly(job, lane)?))
    })?;
    if unit.link_flags(&config).iter().any(|flag| flag.starts_with("-fsanitize=")) {
        parts.retain(|part| part.starts_with(".text") || is_device_code(part));
    }
    Ok(parts)
}

/// Of two ELF objects, the sections that go into a program and differ, device code first. Of any
/// other files each byte counts.
fn differences(ours: &[u8], theirs: &[u8]) -> Vec<String> {
    if ours == theirs {
        return Vec::new();
    }
    let contents = |bytes| Elf::parse(bytes)?.loaded_contents();
    let (Some(ours), Some(theirs)) = (contents(ours), contents(theirs)) else {
        return vec!["its bytes, fatbin included".to_owned()];
    };
    let mut parts = Vec::new();
    for name in ours.keys().chain(theirs.keys()) {
        if ours.get(name) != theirs.get(name) {
            parts.insert(if is_device_code(name) { 0 } else { parts.len() }, name.clone());
        }
    }
    parts
}

fn is_device_code(part: &str) -> bool {
    part.contains("fatbin")
}
