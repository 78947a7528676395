//! Runs cudafe++, which takes the device code out of a source and leaves its host code.

use super::preprocess::{Preprocessed, Preprocessing};
use super::recipe::HostPass;
use super::runner::Replay;
use super::stubs::STUBS_FILE;
use super::translated::Translated;
use super::{Halt, module_id};
use crate::base::bytes::find;
use crate::base::{Description, Digest, Result, fs};
use crate::cuda::markers;
use crate::engine::{Action, Lane, Made, Step};

pub(super) const CUDAFE: &str = "cudafe++";
pub(super) const CODE_FILE: &str = "host.cudafe1.cpp";

/// Where the line and column of a piece of host code can end up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Positions {
    Nowhere,
    InDebugInfo,
    InCode,
}

/// The host code of a source, before the launch stubs are known.
pub(super) struct HostSource<'a> {
    pub(super) pass: &'a HostPass,
    pub(super) source: Preprocessed<'a>,
    pub(super) positions: Positions,
    pub(super) module_id: Vec<u8>,
    pub(super) printed: String,
    pub(super) key: Digest,
    /// The stubs that this file had when it was last built, if it pays to compile around them at once.
    pub(super) likely_stubs: Option<Vec<u8>>,
    /// `None` if the stored code has the line markers of an older text.
    code: Option<Vec<u8>>,
}

impl<'a> HostSource<'a> {
    pub(super) fn make(replay: &Replay, lane: &mut Lane, pass: &'a HostPass) -> Result<Self, Halt> {
        let step = Step::light("preprocess host", replay.higher_urgency());
        let source =
            Preprocessing::of_source(replay, step, &pass.preprocess).submit(replay, lane)?;
        let positions = positions(replay, pass);
        let text = replay.text_key(&source.text, &source.reads, positions != Positions::Nowhere);
        // Two objects of one source must not share a module id that is random.
        let description = replay
            .describe(CUDAFE, &pass.cudafe.options)
            .and(&text)
            .with("unit", &replay.unit.name);
        let key = description.key();
        let action = Action {
            accept: &|stored: Translated| stored.if_right_for(&source.text),
            ..Action::new(CUDAFE, description)
        };
        let make = |lane: &mut Lane| run(replay, lane, pass, &source).map(Made::from);
        let Translated { code, module_id, printed, made_from, .. } =
            replay.task.run(lane, &action, make)?.value;
        let code = (made_from == source.text.exact).then_some(code);
        module_id::remember(replay, pass, &action.description, &module_id);
        let mut likely_stubs = None;
        if replay.share_of_slots(1) > 1 && code.is_some() {
            likely_stubs = replay.context.engine.hint(&last_stubs(&module_id));
        }
        Ok(Self { pass, source, positions, module_id, printed, key, likely_stubs, code })
    }

    /// Puts the host code into `CODE_FILE`, with the lines of today.
    pub(super) fn write_code(&self, replay: &Replay, lane: &mut Lane) -> Result<(), Halt> {
        if let Some(code) = &self.code {
            let code = markers::local(code, &replay.context.config.paths.places);
            return Ok(fs::write(&replay.file(CODE_FILE), code)?);
        }
        // Before CUDA 12.9 a file with no external symbol gets a new id on each run.
        if run(replay, lane, self.pass, &self.source)?.module_id != self.module_id {
            return Err(Halt::Unusable("its module id is random".into()));
        }
        Ok(())
    }

    pub(super) fn remember_stubs(&self, replay: &Replay, stubs: &[u8]) {
        replay.context.engine.leave_hint(&last_stubs(&self.module_id), &stubs.to_vec());
    }
}

fn last_stubs(module_id: &[u8]) -> Description {
    Description::default().with("last stubs", module_id)
}

/// By the compiler and its options. A text can ask for positions too, as `Text` records.
///
/// clang names a lambda or an unnamed type by its position, as in `__PRETTY_FUNCTION__`, a
/// sanitizer's reports name their lines, and so does the code of OpenMP's target regions.
fn positions(replay: &Replay, pass: &HostPass) -> Positions {
    let has = |start| pass.compile.starting_with(start).is_some();
    if replay.has_clang() || has("-fsanitize") || pass.compile.has("-fopenmp") {
        Positions::InCode
    } else if has("-g") {
        Positions::InDebugInfo
    } else {
        Positions::Nowhere
    }
}

fn run(
    replay: &Replay,
    lane: &mut Lane,
    pass: &HostPass,
    source: &Preprocessed,
) -> Result<Translated, Halt> {
    let input = source.on_disk(replay, lane, true)?;
    let (code, module_id) = (replay.file(CODE_FILE), replay.file("host.module_id"));
    let command = (replay.command(&pass.cudafe)?.option("--stub_file_name", STUBS_FILE))
        .arg("--gen_module_id_file")
        .option("--gen_c_file_name", &code)
        .option("--module_id_file_name", &module_id)
        .arg(input);
    let step = Step::heavy(CUDAFE, replay.higher_urgency());
    let printed = replay.run_step(lane, &step, &command)?;
    let mut text = fs::read(&code)?;
    // CUDA 13.4 and later put declarations under this name, and clang's preprocessor drops them.
    if let Some(at) = find(&text, b"\"<built-in>\"\n").filter(|_| replay.has_clang()) {
        text[at + 2] = b'B';
        fs::write(&code, &text)?;
    }
    Ok(Translated {
        code: markers::portable(&text, &replay.context.config.paths.places),
        second_output: Vec::new(),
        stubs: Vec::new(),
        module_id: fs::read(&module_id)?,
        printed,
        made_from: source.text.exact,
    })
}
