//! The host side: cudafe++ takes the device code out, and gcc compiles the rest with the stubs.
//!
//! nvcc's one run of gcc is three here. Preprocessing shows whether the host code changed at all,
//! compiling runs beside ptxas, and only assembling waits for the device code.

use super::debug_lines::Renumbered;
use super::fatbin_source::{DEVICE_CODE_FILE, FATBIN_SOURCE_FILE};
use super::fatbinary::Packed;
use super::preprocess::{Preprocessed, Request};
use super::recipe::{Command, HostSide};
use super::runner::Replay;
use super::{Halt, fatbinary};
use crate::base::bytes::find;
use crate::base::{Description, Digest, Result, fs};
use crate::compile::replay::runner::{HOST_COMPILE, Translated};
use crate::cuda::markers;
use crate::engine::{Action, Lane, Made, Reads, Step, stored_fields};
use std::path::Path;

pub(super) const SPLIT: &str = "cudafe++";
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

/// What gcc made of the host code.
struct HostCode {
    assembly: Vec<u8>,
    printed: String,
    made_from: Digest,
}
stored_fields!(HostCode { assembly, printed, made_from });

fn has_debug_info(side: &HostSide) -> bool {
    side.compile.options.iter().any(|option| option.starts_with("-g"))
}

/// A sanitizer's reports name their lines.
fn has_sanitizer(side: &HostSide) -> bool {
    side.compile.options.iter().any(|option| option.starts_with("-fsanitize"))
}

pub(super) fn split<'a>(
    replay: &Replay,
    lane: &mut Lane,
    side: &HostSide,
) -> Result<Split<'a>, Halt> {
    let name = "preprocess host";
    let step = Step::light(name, replay.urgency_before_cicc(&[name, SPLIT]));
    let source = Request::of_source(replay, step, side.preprocess.clone()).submit(replay, lane)?;
    let text_key =
        replay.text_key(&source.text, &source.reads, has_debug_info(side) || has_sanitizer(side));
    // Two objects of one source must not share a module id that is random.
    let description =
        replay.describe(SPLIT, &side.split.options).and(&text_key).with("unit", &replay.unit.name);
    let key = description.key();
    let action = Action {
        accept: &|stored: Translated| stored.adapted_to(&source.text),
        ..Action::new(SPLIT, description)
    };
    let make = |lane: &mut Lane| run_cudafe(replay, lane, side, &source).map(Made::from);
    let Translated { code, module_id, printed, made_from, .. } =
        replay.task.run(lane, &action, make)?.value;
    let code = (made_from == source.text.exact).then_some(code);
    Ok(Split { source, module_id, printed, key, code })
}

fn run_cudafe(
    replay: &Replay,
    lane: &mut Lane,
    side: &HostSide,
    source: &Preprocessed,
) -> Result<Translated, Halt> {
    let input = source.on_disk(replay, lane, true)?;
    let [code, module_id] = [CODE_FILE, "host.module_id"].map(|name| replay.file(name));
    let command = (replay.command(&side.split)?.option("--stub_file_name", STUBS_FILE))
        .arg("--gen_module_id_file")
        .option("--gen_c_file_name", &code)
        .option("--module_id_file_name", &module_id)
        .arg(input);
    let printed = replay.run_step(
        lane,
        &Step::heavy(SPLIT, replay.urgency_before_cicc(&[SPLIT])),
        &command,
    )?;
    let mut text = fs::read(&code)?;
    // CUDA 13.4 and later put declarations under this name, and clang's preprocessor drops them.
    if let Some(at) = find(&text, b"\"<built-in>\"\n").filter(|_| replay.has_clang()) {
        text[at + 2] = b'B';
        fs::write(&code, &text)?;
    }
    let text = markers::portable(&text, &replay.context.config.paths.places);
    Ok(Translated::new(&source.text, [text, Vec::new(), fs::read(&module_id)?], printed))
}

impl Split<'_> {
    /// The stubs that this file had when it was last built, if its host code has to be compiled.
    pub(super) fn likely_stubs(&self, replay: &Replay) -> Option<Vec<u8>> {
        self.code.as_ref()?;
        replay.context.engine.hint(&self.last_stubs())
    }

    pub(super) fn remember_stubs(&self, replay: &Replay, stubs: &[u8]) {
        replay.context.engine.leave_hint(&self.last_stubs(), &stubs.to_vec());
    }

    fn last_stubs(&self) -> Description {
        Description::default().with("last stubs", &self.module_id)
    }

    /// Puts the host code into the scratch folder, with the lines of today.
    fn write_code(&self, replay: &Replay, lane: &mut Lane, side: &HostSide) -> Result<(), Halt> {
        if let Some(code) = &self.code {
            let code = markers::local(code, &replay.context.config.paths.places);
            return Ok(fs::write(&replay.file(CODE_FILE), code)?);
        }
        // Before CUDA 12.9 a file with no external symbol gets a new id on each run.
        if run_cudafe(replay, lane, side, &self.source)?.module_id != self.module_id {
            return Err(Halt::Unusable("its module id is random".into()));
        }
        Ok(())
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
    let frame = fatbinary::pack(replay, lane, &[])?.frame;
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
    let lines_are_code = has_sanitizer(side) || whole.text.positions_matter;
    let lines_are_output = has_debug_info(side) || lines_are_code;
    let text = if lines_are_output { whole.text.exact } else { whole.text.tokens };
    let description = replay.describe_host_compile(&command.options).with("text", text);
    let made_from = split.source.text.exact;
    let action = Action {
        // gcc's messages quote line numbers in many ways, so they are replayed for one text only.
        accept: &|stored: HostCode| {
            (stored.printed.is_empty() || stored.made_from == made_from).then_some(stored)
        },
        ..Action::new(HOST_COMPILE, description)
    };
    let done = replay.task.run(lane, &action, |lane| {
        let input = whole.on_disk(replay, lane, lines_are_output)?;
        if has_debug_info(side) && !lines_are_code && !replay.has_clang() {
            if let Some(assembly) = compile_renumbered(replay, lane, &command, &input)? {
                return Ok(HostCode { assembly, printed: String::new(), made_from }.into());
            }
        }
        let (assembly, printed) = run_compiler(replay, lane, &command, &input)?;
        Ok::<_, Halt>(HostCode { assembly, printed, made_from }.into())
    })?;
    if !whole.printed.is_empty() {
        return Err(Halt::Unusable(
            "the host compiler warns while it preprocesses the host code".into(),
        ));
    }
    Ok(Assembly {
        text: done.value.assembly,
        embeds_files: split.source.text.embeds_files,
        printed: done.value.printed,
        reads: whole.reads,
        frame,
    })
}

/// `None` if gcc has anything to say, since its messages have to name the true lines.
fn compile_renumbered(
    replay: &Replay,
    lane: &mut Lane,
    command: &Command,
    input: &Path,
) -> Result<Option<Vec<u8>>, Halt> {
    let inputs = replay.task.inputs;
    let renumbered = Renumbered::of(&fs::read(input)?, |file| inputs.is_system(file));
    let mut command = command.clone();
    command.options.push("-dA".into());
    let text = markers::portable(&renumbered.text, &replay.context.config.paths.places);
    let description = replay.describe_host_compile(&command.options).with("renumbered text", text);
    let done = replay.task.run(lane, &Action::new(HOST_COMPILE, description), |lane| {
        let input = replay.file("renumbered.ii");
        fs::write(&input, &renumbered.text)?;
        let (assembly, printed) = run_compiler(&replay.tentatively(), lane, &command, &input)?;
        Ok::<_, Halt>(if printed.is_empty() { assembly } else { Vec::new() }.into())
    });
    match done {
        Ok(done) if !done.value.is_empty() => Ok(Some(renumbered.restore(&done.value))),
        Ok(_) | Err(Halt::Unusable(_)) => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Returns the assembly, and what was printed.
fn run_compiler(
    replay: &Replay,
    lane: &mut Lane,
    command: &Command,
    input: &Path,
) -> Result<(Vec<u8>, String), Halt> {
    let output = replay.file("host.s");
    let mut command = replay
        .command(command)?
        .args(["-S", "-x", "c++-cpp-output"])
        .arg(input)
        .option("-o", &output);
    if replay.has_clang() {
        // Its own assembler would read the device code now, which does not exist yet.
        command = command.args(["-fno-integrated-as", "-faddrsig"]);
    }
    let step = Step::heavy(HOST_COMPILE, replay.urgency(&[HOST_COMPILE]));
    let printed = replay.run_step(lane, &step, &command)?;
    Ok((fs::read(&output)?, printed))
}

/// Without the options that only the preprocessor reads. They name the architectures.
fn after_preprocessing(command: &Command) -> Command {
    let mut options = Vec::new();
    let mut words = command.options.iter();
    while let Some(word) = words.next() {
        if ["-isystem", "-iquote", "-idirafter", "-include", "-I"].contains(&word.as_str()) {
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
            .args(replay.has_clang().then_some("-Qunused-arguments"))
            .args([&folder, "-c", "-x", "assembler"])
            .arg(input)
            .option("-o", &output);
        replay.run_silent_step(lane, &Step::light("assemble", f64::MAX), &command)?;
        Ok::<_, Halt>(fs::read(&output)?.into())
    };
    let description = replay
        .describe("assemble", &command.options)
        .with_list("inputs", [&assembly.text, &packed.fatbin]);
    let action =
        Action { is_stored: !assembly.embeds_files, ..Action::new("assemble", description) };
    Ok(replay.task.run(lane, &action, run)?.value)
}
