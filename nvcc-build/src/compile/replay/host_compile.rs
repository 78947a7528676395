//! Compiles the host code, with the launch stubs that it includes, to assembly.
//!
//! nvcc's one run of the host compiler is three here. Preprocessing shows whether the host code
//! changed at all, compiling runs beside ptxas, and only assembling waits for the device code.

use super::cudafe::{CODE_FILE, HostSource, Positions};
use super::debug_lines::Renumbered;
use super::fatbin_source::FATBIN_SOURCE_FILE;
use super::options::GCC_PATH_OPTIONS;
use super::preprocess::Preprocessing;
use super::recipe::Command;
use super::runner::Replay;
use super::stubs::{self, STUBS_FILE};
use super::{Halt, fatbinary};
use crate::base::bytes::{find, find_all, line_end, spliced};
use crate::base::{Description, Digest, Result, fs};
use crate::cuda::markers;
use crate::engine::{Action, Lane, Reads, Step, stored_fields};
use std::path::Path;

const HOST_COMPILE: &str = "host compile";

pub(super) struct Assembly {
    pub(super) text: Vec<u8>,
    /// The one that it was compiled around. `fatbin_source` says what a frame is.
    pub(super) frame: Vec<u8>,
    pub(super) printed: String,
    pub(super) reads: Reads,
}

/// What is stored of a run of the compiler.
struct Compiled {
    assembly: Vec<u8>,
    printed: String,
    made_from: Digest,
}
stored_fields!(Compiled { assembly, printed, made_from });

pub(super) fn compile(
    replay: &Replay,
    lane: &mut Lane,
    host: &HostSource,
    stubs: &[u8],
) -> Result<Assembly, Halt> {
    let replay = &replay.for_stubs(stubs)?;
    let frame = fatbinary::pack(replay, lane, &[])?.frame;
    let write_inputs = |lane: &mut Lane| {
        let stubs_file = replay.file(STUBS_FILE);
        fs::write(&stubs_file, stubs::named(stubs, fs::utf8(&stubs_file)?))?;
        fs::write(&replay.file(FATBIN_SOURCE_FILE), &frame)?;
        host.write_code(replay, lane)
    };
    let code_file = replay.file(CODE_FILE);
    let preprocessing = Preprocessing {
        step: Step::light("preprocess stubs", replay.higher_urgency()),
        command: host.pass.compile.clone(),
        input: code_file.to_string_lossy().into_owned(),
        written_from: Description::default()
            .with_list("host code", [host.key.as_ref(), &host.module_id, stubs, &frame]),
        write_inputs: &write_inputs,
    };
    let whole = preprocessing.submit(replay, lane)?;

    let positions = if whole.text.positions_matter { Positions::InCode } else { host.positions };
    let is_exact = positions != Positions::Nowhere;
    let command = without_preprocessor_options(&host.pass.compile);
    let text = if is_exact { whole.text.exact } else { whole.text.tokens };
    let made_from = host.source.text.exact;
    let action = Action {
        // Warnings name their lines, so they are right for the exact text only.
        accept: &|stored: Compiled| {
            (stored.printed.is_empty() || stored.made_from == made_from).then_some(stored)
        },
        ..Action::new(HOST_COMPILE, describe(replay, &command).with("text", text))
    };
    let done = replay.task.run(lane, &action, |lane| {
        let preprocessed = whole.on_disk(replay, lane, is_exact)?;
        let (assembly, printed) = match positions {
            Positions::Nowhere => run(replay, lane, &command, &preprocessed)?,
            Positions::InDebugInfo => {
                match run_renumbered(replay, lane, &command, &preprocessed)? {
                    Some(assembly) => (assembly, String::new()),
                    None => run(replay, lane, &command, &preprocessed)?,
                }
            }
            // Preprocessing moves columns, so the compiler reads the file that nvcc would give it.
            Positions::InCode => run(replay, lane, &host.pass.compile, &code_file)?,
        };
        Ok::<_, Halt>(Compiled { assembly, printed, made_from }.into())
    })?;
    if !whole.printed.is_empty() {
        let reason = "the host compiler warns while it preprocesses the host code";
        return Err(Halt::Unusable(reason.into()));
    }
    let Compiled { assembly, printed, .. } = done.value;
    Ok(Assembly { text: assembly, printed, reads: whole.reads, frame })
}

/// Debug information names the working folder.
fn describe(replay: &Replay, command: &Command) -> Description {
    replay.describe(HOST_COMPILE, &command.options).and(&replay.context.config.working_folder())
}

/// `None` if gcc has anything to say, since its messages have to name the true lines.
fn run_renumbered(
    replay: &Replay,
    lane: &mut Lane,
    command: &Command,
    input: &Path,
) -> Result<Option<Vec<u8>>, Halt> {
    let renumbered = Renumbered::of(&fs::read(input)?, &|file| replay.task.inputs.is_system(file));
    let mut command = command.clone();
    command.options.push("-dA".into());
    let text = markers::portable(&renumbered.text, &replay.context.config.paths.places);
    let description = describe(replay, &command).with("renumbered text", text);
    let done = replay.task.run(lane, &Action::new(HOST_COMPILE, description), |lane| {
        let input = replay.file("renumbered.ii");
        fs::write(&input, &renumbered.text)?;
        let (assembly, printed) = run(&replay.tentatively(), lane, &command, &input)?;
        Ok::<_, Halt>(if printed.is_empty() { assembly } else { Vec::new() }.into())
    });
    match done {
        Ok(done) if !done.value.is_empty() => Ok(Some(renumbered.restore(&done.value))),
        Ok(_) | Err(Halt::Unusable(_)) => Ok(None),
        Err(failure) => Err(failure),
    }
}

/// Returns the assembly, and what was printed. The input's ending tells whether it is preprocessed.
fn run(
    replay: &Replay,
    lane: &mut Lane,
    command: &Command,
    input: &Path,
) -> Result<(Vec<u8>, String), Halt> {
    let output = replay.file("host.s");
    let mut command = replay.command(command)?.arg("-S").arg(input).option("-o", &output);
    if replay.has_clang() {
        // Its own assembler would read the device code now, which does not exist yet.
        command = command.args(["-fno-integrated-as", "-faddrsig"]);
    }
    let step = Step::heavy(HOST_COMPILE, replay.higher_urgency());
    let printed = replay.run_step(lane, &step, &command)?;
    let assembly = fs::read(&output)?;
    Ok((if replay.has_clang() { without_checksums(&assembly) } else { assembly }, printed))
}

/// clang has no checksum of a file that only a line marker names. It then leaves all checksums out
/// of an object's debug information, but its assembler warns of assembly that has only some.
fn without_checksums(assembly: &[u8]) -> Vec<u8> {
    let mut edits = Vec::new();
    for start in find_all(assembly, "\n\t.file\t") {
        let end = line_end(assembly, start + 1);
        if let Some(length) = find(&assembly[start..end], b"\" md5 0x") {
            edits.push((start + length + 1..end, String::new()));
        }
    }
    spliced(assembly, edits)
}

/// Those name the architectures, which would keep a result from outliving a change of the list.
pub(super) fn without_preprocessor_options(command: &Command) -> Command {
    let mut options = Vec::new();
    let mut words = command.options.iter();
    while let Some(word) = words.next() {
        if GCC_PATH_OPTIONS.contains(&word.as_str()) {
            words.next();
        } else if !matches!(word.get(..2), Some("-D" | "-U" | "-I")) {
            options.push(word.clone());
        }
    }
    Command { program: command.program.clone(), options }
}
