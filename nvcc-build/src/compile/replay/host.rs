//! The host side: cudafe++ takes the device code out, and gcc compiles the rest with the stubs.
//!
//! nvcc's one run of gcc is three here. Preprocessing shows whether the host code changed at all,
//! compiling runs beside ptxas, and only assembling waits for the device code.

use super::device::{FATBIN_SOURCE_FILE, Packed};
use super::fatbin_source::DEVICE_CODE_FILE;
use super::preprocess::{Preprocessed, Request};
use super::recipe::{Command, HostSide};
use super::runner::Replay;
use super::{Halt, device};
use crate::base::digest::{Description, Digest};
use crate::base::fs;
use crate::compile::replay::runner::HOST_COMPILE;
use crate::engine::Step;
use crate::engine::inputs::Reads;
use crate::engine::jobs::Lane;

const SPLIT: &str = "cudafe++";
const CODE_FILE: &str = "host.cudafe1.cpp";
const STUBS_FILE: &str = "host.cudafe1.stub.c";

pub(super) struct Split<'a> {
    pub(super) source: Preprocessed<'a>,
    pub(super) module_id: Vec<u8>,
    pub(super) printed: String,
    key: Digest,
    /// `None` if the stored code has the line markers of an older text.
    code: Option<Vec<u8>>,
}

pub(super) struct Assembly {
    text: Vec<u8>,
    frame: Vec<u8>,
    embeds_files: bool,
    pub(super) printed: String,
    pub(super) reads: Reads,
}

fn has_debug_info(side: &HostSide) -> bool {
    side.compile.options.iter().any(|option| option.starts_with("-g"))
}

pub(super) fn split<'a>(
    replay: &Replay,
    lane: &mut Lane,
    side: &HostSide,
) -> Result<Split<'a>, Halt> {
    let name = "preprocess host";
    let step = Step::light(name, replay.urgency_before_cicc(&[name, SPLIT]));
    let source = Request::of_source(replay, step, side.preprocess.clone()).submit(replay, lane)?;
    let text_key = replay.text_key(&source.text, &source.reads, has_debug_info(side));
    let key = replay.describe(SPLIT, &side.split.options).and(&text_key).key();
    let result = replay
        .reuse(lane, SPLIT, key, &source.text, |lane| run_cudafe(replay, lane, side, &source))?;
    let [code, module_id] = result.outputs;
    Ok(Split {
        source,
        module_id,
        printed: result.printed,
        key,
        code: (!result.has_moved).then_some(code),
    })
}

/// The outputs are the host code and the module id.
fn run_cudafe(
    replay: &Replay,
    lane: &mut Lane,
    side: &HostSide,
    source: &Preprocessed,
) -> Result<([Vec<u8>; 2], String), Halt> {
    let input = source.on_disk(replay, lane, true)?;
    let [code, module_id] = [CODE_FILE, "host.module_id"].map(|name| replay.file(name));
    let command = (replay.command(&side.split)?.args([
        "--stub_file_name",
        STUBS_FILE,
        "--gen_module_id_file",
    ]))
    .arg("--gen_c_file_name")
    .arg(&code)
    .arg("--module_id_file_name")
    .arg(&module_id)
    .arg(input);
    let printed = replay.run_step(
        lane,
        &Step::heavy(SPLIT, replay.urgency_before_cicc(&[SPLIT])),
        &command,
    )?;
    Ok(([fs::read(&code)?, fs::read(&module_id)?], printed))
}

impl Split<'_> {
    /// The stubs that this file had when it was last built, if its host code has to be compiled.
    pub(super) fn likely_stubs(&self, replay: &Replay) -> Option<Vec<u8>> {
        self.code.as_ref()?;
        replay.task.session.cache.get(self.stubs_key())?.pop()
    }

    pub(super) fn remember_stubs(&self, replay: &Replay, stubs: &[u8]) {
        replay.task.store(self.stubs_key(), &[stubs]);
    }

    fn stubs_key(&self) -> Digest {
        Digest::of_parts([&b"last stubs"[..], &self.module_id])
    }

    /// Puts the host code into the scratch folder, with the lines of today.
    fn write_code(&self, replay: &Replay, lane: &mut Lane, side: &HostSide) -> Result<(), Halt> {
        if let Some(code) = &self.code {
            return Ok(fs::write(&replay.file(CODE_FILE), code)?);
        }
        let ([_, module_id], _) = run_cudafe(replay, lane, side, &self.source)?;
        // Before CUDA 12.9 a file with no external symbol gets a new id on each run.
        match module_id == self.module_id {
            true => Ok(()),
            false => Err(Halt::Unusable("its module id is random".into())),
        }
    }
}

pub(super) fn compile(
    replay: &Replay,
    lane: &mut Lane,
    side: &HostSide,
    split: &Split,
    stubs: &[u8],
) -> Result<Assembly, Halt> {
    let replay = &replay.for_stubs(stubs)?;
    let frame = device::pack(replay, lane, &[])?.frame;
    let write_inputs = |lane: &mut Lane| {
        fs::write(&replay.file(STUBS_FILE), stubs)?;
        fs::write(&replay.file(FATBIN_SOURCE_FILE), &frame)?;
        split.write_code(replay, lane, side)
    };
    let urgency = replay.urgency(&[HOST_COMPILE]);
    let whole = Request {
        step: Step::light("preprocess stubs", urgency),
        command: side.compile.clone(),
        input: replay.file(CODE_FILE).to_string_lossy().into_owned(),
        context: Description::default()
            .with_list("host code", [split.key.as_ref(), &split.module_id, stubs, &frame]),
        before: &write_inputs,
    };
    let whole = whole.submit(replay, lane)?;

    let command = after_preprocessing(&side.compile);
    let lines_are_output = has_debug_info(side) || whole.text.positions_matter;
    let text = if lines_are_output { whole.text.exact } else { whole.text.tokens };
    let key = replay.describe(HOST_COMPILE, &command.options).with("text", text).key();
    // gcc's messages quote line numbers in many ways, so they are replayed for one text only.
    let origin = split.source.text.exact;
    let accept = |parts: Vec<Vec<u8>>| {
        let [assembly, printed, made_from] = <[_; 3]>::try_from(parts).ok()?;
        (printed.is_empty() || made_from == origin.0).then_some((assembly, printed))
    };
    let (text, printed) = replay.task.cached(lane, HOST_COMPILE, key, accept, |lane| {
        let (input, output) =
            (whole.on_disk(replay, lane, lines_are_output)?, replay.file("host.s"));
        let command = replay
            .command(&command)?
            .args(["-S", "-x", "c++-cpp-output"])
            .arg(input)
            .arg("-o")
            .arg(&output);
        let printed =
            replay.run_step(lane, &Step::heavy(HOST_COMPILE, urgency), &command)?.into_bytes();
        let assembly = fs::read(&output)?;
        Ok::<_, Halt>((
            vec![assembly.clone(), printed.clone(), origin.0.into()],
            (assembly, printed),
        ))
    })?;
    if !whole.printed.is_empty() {
        return Err(Halt::Unusable("gcc warns while it preprocesses the host code".into()));
    }
    Ok(Assembly {
        text,
        embeds_files: split.source.text.embeds_files,
        printed: String::from_utf8_lossy(&printed).into_owned(),
        reads: whole.reads,
        frame,
    })
}

/// Without the options that only the preprocessor reads. They name the architectures.
fn after_preprocessing(command: &Command) -> Command {
    let mut options = Vec::new();
    let mut words = command.options.iter();
    while let Some(word) = words.next() {
        if ["-isystem", "-iquote", "-include"].contains(&word.as_str()) {
            words.next();
        } else if !["-D", "-U", "-I"].iter().any(|start| word.starts_with(start)) {
            options.push(word.clone());
        }
    }
    Command { program: command.program.clone(), options }
}

pub(super) fn assemble(
    replay: &Replay,
    lane: &mut Lane,
    side: &HostSide,
    assembly: &Assembly,
    packed: &Packed,
) -> Result<Vec<u8>, Halt> {
    if packed.frame != assembly.frame {
        return Err(Halt::Unusable("fatbinary's C source depends on the device code".into()));
    }
    let command = after_preprocessing(&side.compile);
    let run = |lane: &mut Lane| {
        let [input, output] = ["host.s", "host.o"].map(|name| replay.file(name));
        fs::write(&input, &assembly.text)?;
        fs::write(&replay.file(DEVICE_CODE_FILE), &packed.fatbin)?;
        let folder = format!("-Wa,-I,{}", replay.file("").display());
        let command = replay
            .command(&command)?
            .args([&folder, "-c", "-x", "assembler"])
            .arg(input)
            .arg("-o")
            .arg(&output);
        replay.run_silent_step(lane, &Step::light("assemble", f64::MAX), &command)?;
        Ok::<_, Halt>([fs::read(&output)?])
    };
    let key = replay
        .describe("assemble", &command.options)
        .with_list("inputs", [&assembly.text, &packed.fatbin])
        .key();
    let [object] = match assembly.embeds_files {
        true => run(lane)?,
        false => replay.task.cached_parts(lane, "assemble", key, run)?,
    };
    Ok(object)
}
