//! The device side: preprocessing, cicc and ptxas for each architecture, then fatbinary.

use super::preprocess::{Preprocessed, Request};
use super::recipe::{Command, Front};
use super::runner::Replay;
use super::{Halt, fatbin_source};
use crate::base::bytes::find;
use crate::base::{Description, Result, fs};
use crate::compile::replay::runner::{HOST_COMPILE, Translated};
use crate::engine::{Action, Lane, Made, Step, stored_fields};
use crate::plan::OPTIMISATION_MACROS;

pub(super) const MODULE_ID_FILE: &str = "module_id";
pub(super) const FATBIN_SOURCE_FILE: &str = "fatbin.c";

/// For equal text cicc gives these the same PTX but for its `.target` line, unless the text calls
/// a function of libdevice that asks for the architecture.
const ALIKE: [&str; 3] = ["compute_80", "compute_86", "compute_89"];

const PLAIN_LEVELS: [&str; 8] = ["-O", "-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og"];

#[derive(Clone)]
pub(super) struct DeviceCode {
    /// PTX, or with LTO cicc's own intermediate code.
    pub(super) ptx: Vec<u8>,
    /// That intermediate code, if `ptx` is PTX and the object holds both.
    pub(super) second_output: Vec<u8>,
    pub(super) stubs: Vec<u8>,
    pub(super) module_id: Vec<u8>,
    pub(super) printed: String,
    /// What ptxas adds to line information: the paths and mtimes of the sources.
    places: Description,
}

pub(super) struct Packed {
    pub(super) fatbin: Vec<u8>,
    /// See `fatbin_source::frame`. Empty if there is no host side.
    pub(super) frame: Vec<u8>,
}
stored_fields!(Packed { fatbin, frame });

/// One image for the fat binary, and what ptxas printed if it made it.
pub(super) struct Image {
    pub(super) bytes: Vec<u8>,
    pub(super) printed: String,
}
stored_fields!(Image { bytes, printed });

/// The host's `-O` and `-g` reach this step too. They change which inline functions the C library
/// defines, which would keep debug and release builds from sharing cicc's work; so they are
/// levelled, unless any other code can tell.
pub(super) fn preprocess<'a>(
    replay: &Replay,
    lane: &mut Lane,
    front: &Front,
) -> Result<Preprocessed<'a>, Halt> {
    let name = format!("preprocess {}", front.arch);
    let step = Step::light(&name, replay.urgency_before_cicc(&[&name]));
    let level = front.preprocess.options.iter().rfind(|option| option.starts_with("-O"));
    let as_planned = |lane: &mut Lane| {
        Request::of_source(replay, step.clone(), front.preprocess.clone()).submit(replay, lane)
    };
    // `-Ofast` also turns fast math on, which has macros of its own.
    if level.is_some_and(|level| !PLAIN_LEVELS.contains(&level.as_str())) {
        return as_planned(lane);
    }
    let mut levelled = front.preprocess.clone();
    levelled.options.retain(|option| !option.starts_with("-O") && !option.starts_with("-g"));
    levelled.options.push("-O3".into());
    let has_debug = front.preprocess.options.iter().any(|option| option.starts_with("-g"));
    if level.is_some_and(|level| level == "-O3") && !has_debug {
        return Request::of_source(replay, step, levelled).submit(replay, lane);
    }
    // An `#error` may object to the level.
    let Ok(text) =
        Request::of_source(replay, step.clone(), levelled).submit(&replay.tentatively(), lane)
    else {
        return as_planned(lane);
    };

    let inputs = &replay.context.engine.inputs;
    let can_tell = |file: &str| !(inputs.is_system(file) && is_of_the_c_library(file));
    let is_used = |name: &&str| inputs.mentions(&text.reads, &replay.unit.defines, name, can_tell);
    if OPTIMISATION_MACROS.iter().any(is_used) {
        return as_planned(lane);
    }
    Ok(text)
}

/// Other libraries may be installed in the system's folders too, and may have device code.
fn is_of_the_c_library(file: &str) -> bool {
    const NAMES: &str = "argz.h byteswap.h ctype.h dirent.h endian.h error.h fcntl.h features.h fenv.h \
        inttypes.h libintl.h math.h mqueue.h pthread.h setjmp.h stdio.h stdlib.h string.h strings.h \
        threads.h unistd.h wchar.h";
    let is_in_its_folder =
        ["/bits/", "/c++/", "/gcc/", "/netinet/", "/sys/"].iter().any(|it| file.contains(it));
    let name = file.rsplit_once("/include/").map_or(file, |(_, name)| name);
    is_in_its_folder || NAMES.split(' ').any(|known| known == name)
}

/// Runs cicc. With no `module_id`, it makes one.
pub(super) fn generate(
    replay: &Replay,
    lane: &mut Lane,
    front: &Front,
    source: &Preprocessed,
    module_id: Option<&[u8]>,
) -> Result<DeviceCode, Halt> {
    let (text, arch) = (&source.text, &front.arch);
    let name = format!("cicc {arch}");
    let has_line_info = replay.context.config.has_device_line_info();
    // The intermediate code of LTO holds the positions of inline assembly.
    let is_lto = front.makes_both || front.cicc.options.iter().any(|option| option == "-lto");
    let is_shared =
        ALIKE.contains(&arch.as_str()) && !text.asks_for_arch && !is_lto && !has_line_info;
    let text_key = replay.text_key(text, &source.reads, is_lto);
    let description = (replay.describe("cicc", &front.cicc.options).and(&text_key))
        .with("both outputs", [u8::from(front.makes_both)])
        .with_list("architecture", if is_shared { ALIKE.to_vec() } else { vec![arch.as_str()] });
    let with_id = |module_id: Option<&[u8]>| description.clone().with_list("module id", module_id);
    let action = Action {
        accept: &|stored: Translated| stored.adapted_to(text),
        // Another architecture makes the id once a higher one is added.
        second_key: &|fresh| module_id.is_none().then(|| with_id(Some(&fresh.module_id))),
        ..Action::new(&name, with_id(module_id))
    };
    let make = |lane: &mut Lane| {
        run_cicc(replay, lane, front, source, module_id.is_none()).map(Made::from)
    };
    let Translated { code: mut ptx, second_output, stubs, module_id, printed, .. } =
        replay.task.run(lane, &action, make)?.value;
    if is_shared {
        retarget(&mut ptx, arch).ok_or_else(|| Halt::Unusable("the PTX names no target".into()))?;
    }
    let places = if has_line_info { text_key } else { Description::default() };
    Ok(DeviceCode { ptx, second_output, stubs, module_id, printed, places })
}

fn run_cicc(
    replay: &Replay,
    lane: &mut Lane,
    front: &Front,
    source: &Preprocessed,
    makes_id: bool,
) -> Result<Translated, Halt> {
    let (recipe, arch) = (replay.recipe, &front.arch);
    let file = |ending: &str| replay.file(&format!("{arch}.{ending}"));
    let mut command = (replay.command(&front.cicc)?.args(["-arch", arch]))
        .args(["--include_file_name", FATBIN_SOURCE_FILE])
        .args(makes_id.then_some("--gen_module_id_file"))
        .option("--module_id_file_name", replay.file(MODULE_ID_FILE))
        .option("--gen_c_file_name", file("cudafe1.c"))
        .option("--stub_file_name", file("cudafe1.stub.c"))
        .option("--gen_device_file_name", file("cudafe1.gpu"))
        .arg(source.on_disk(replay, lane, true)?)
        .option("-o", file("ptx"));
    if front.makes_both {
        command = command.option("-olto", file("ltoir"));
    }
    let name = format!("cicc {arch}");
    let feeds_host = recipe.host.iter().any(|side| recipe.fronts[side.stubs_from].arch == *arch);
    let after = if feeds_host { replay.urgency(&[HOST_COMPILE]) } else { 0.0 };
    let urgency = replay.urgency(&[&name]) + after.max(replay.urgency(&["ptxas"]));
    let printed = replay.run_step(lane, &Step::heavy(&name, urgency), &command)?;
    let stubs = fatbin_source::without_markers(&fs::read(&file("cudafe1.stub.c"))?);
    let files = [fs::read(&file("ptx"))?, stubs, fs::read(&replay.file(MODULE_ID_FILE))?];
    let second_output = if front.makes_both { fs::read(&file("ltoir"))? } else { Vec::new() };
    Ok(Translated { second_output, ..Translated::new(&source.text, files, printed) })
}

fn retarget(ptx: &mut [u8], arch: &str) -> Option<()> {
    const DIRECTIVE: &[u8] = b"\n.target sm_";
    let number = arch.strip_prefix("compute_")?.as_bytes();
    let at = find(ptx, DIRECTIVE)? + DIRECTIVE.len();
    ptx.get_mut(at..at + number.len())?.copy_from_slice(number);
    Some(())
}

/// Runs ptxas for the image at `place`.
pub(super) fn assemble(
    replay: &Replay,
    lane: &mut Lane,
    place: usize,
    ptxas: &Command,
    code: &DeviceCode,
) -> Result<Image, Halt> {
    let arch = ptxas.options.iter().find_map(|option| option.strip_prefix("-arch="));
    let name = format!("ptxas {}", arch.unwrap_or_default());
    let description =
        replay.describe("ptxas", &ptxas.options).and(&code.places).with("PTX", &code.ptx);
    let done = replay.task.run(lane, &Action::new(&name, description), |lane| {
        // With `-G` the cubin holds the names of both files, though not their folder.
        let folder = replay.file(&place.to_string());
        fs::create_dir(&folder)?;
        let [input, output] = ["device.ptx", "device.cubin"].map(|name| folder.join(name));
        fs::write(&input, &code.ptx)?;
        let command = replay.command(ptxas)?.arg(input).option("-o", &output);
        let printed =
            replay.run_step(lane, &Step::heavy(&name, replay.urgency(&[&name])), &command)?;
        Ok::<_, Halt>(Image { bytes: fs::read(&output)?, printed }.into())
    })?;
    Ok(done.value)
}

/// Has ptxas check PTX that goes into the binary as it is. Returns what was printed.
pub(super) fn check(
    replay: &Replay,
    lane: &mut Lane,
    front: &Front,
    code: &DeviceCode,
) -> Result<String, Halt> {
    let Some(ptxas) = &front.check else {
        return Ok(String::new());
    };
    let name = format!("ptxas {}", front.arch);
    let description = replay.describe("ptxas", &ptxas.options).with("PTX to check", &code.ptx);
    let done = replay.task.run(lane, &Action::new(&name, description), |lane| {
        let input = replay.file(&format!("{}.checked.ptx", front.arch));
        fs::write(&input, &code.ptx)?;
        let step = Step::heavy(&name, replay.urgency(&[&name]));
        replay.run_step(lane, &step, &replay.command(ptxas)?.arg(input)).map(Made::from)
    })?;
    Ok(done.value)
}

/// Runs fatbinary on the first images of the recipe, which may be none.
pub(super) fn pack(replay: &Replay, lane: &mut Lane, images: &[Vec<u8>]) -> Result<Packed, Halt> {
    let recipe = replay.recipe;
    let name = if images.is_empty() { "frame" } else { "fatbinary" };
    let options = recipe.images.iter().take(images.len()).map(|image| &image.option);
    let description =
        (replay.describe("fatbinary", &recipe.pack.options).with_list("kinds", options.clone()))
            .with_list("images", images)
            .with("embedded", [u8::from(recipe.host.is_some())]);
    let done = replay.task.run(lane, &Action::new(name, description), |lane| {
        let [output, source] =
            ["fatbin", "c"].map(|ending| replay.file(&format!("{name}.{ending}")));
        let mut command =
            replay.command(&recipe.pack)?.arg(format!("--create={}", output.display()));
        for (place, (option, image)) in options.zip(images).enumerate() {
            let file = replay.file(&format!("{place}.image"));
            fs::write(&file, image)?;
            command = command.arg(format!("{option}{}", file.display()));
        }
        command = command
            .args(recipe.host.iter().map(|_| format!("--embedded-fatbin={}", source.display())));
        // It is short, and what waits for it holds memory.
        replay.run_silent_step(lane, &Step::light(name, f64::MAX), &command)?;
        let fatbin = fs::read(&output)?;
        if recipe.host.is_none() {
            return Ok(Packed { fatbin, frame: Vec::new() }.into());
        }
        match fatbin_source::frame(&fs::read(&source)?) {
            Some((frame, length)) if length == fatbin.len() => Ok(Packed { fatbin, frame }.into()),
            _ => Err(Halt::Unusable("fatbinary's C source is not of the known form".into())),
        }
    })?;
    Ok(done.value)
}
