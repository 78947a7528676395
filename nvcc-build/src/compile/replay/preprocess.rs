//! Preprocessing steps. The cache keeps only a summary of each text, which is enough to find the
//! next step's result; the text itself is made again if that step has to run.

use super::Halt;
use super::recipe::Command;
use super::runner::Replay;
use super::text::Text;
use crate::base::bytes::contains;
use crate::base::{Description, Result, fs};
use crate::cuda::markers;
use crate::engine::inputs::{PathsHeld, Scope};
use crate::engine::{Action, Lane, Made, Reads, Step, stored_fields};
use crate::plan::{ARCH_LIST, FILE_NAME_WORDS};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

const DEFINE_ARCH_LIST: &str = "-D__CUDA_ARCH_LIST__=";

pub(super) struct Preprocessing<'a> {
    pub(super) step: Step,
    pub(super) command: Command,
    pub(super) input: String,
    /// What the files that are read from the scratch folder depend on.
    pub(super) written_from: Description,
    /// Puts those files there.
    pub(super) write_inputs: &'a (dyn Fn(&mut Lane) -> Result<(), Halt> + Sync),
}

pub(super) struct Preprocessed<'a> {
    made_by: Preprocessing<'a>,
    path: PathBuf,
    pub(super) text: Text,
    pub(super) reads: Reads,
    pub(super) printed: String,
    /// Whether `path` holds the very text that was summarised.
    is_on_disk: AtomicBool,
}

struct Summary {
    text: Text,
    printed: String,
}
stored_fields!(Summary { text, printed });

impl<'a> Preprocessing<'a> {
    pub(super) fn of_source(replay: &Replay, step: Step, command: &Command) -> Self {
        Self {
            step,
            command: command.clone(),
            input: replay.unit.source.clone(),
            written_from: Description::default(),
            write_inputs: &|_| Ok(()),
        }
    }

    pub(super) fn submit(self, replay: &Replay, lane: &mut Lane) -> Result<Preprocessed<'a>, Halt> {
        // An added architecture changes the list for all the others, though few files look at it.
        let mut options = self.command.options.clone();
        options.retain(|option| !option.starts_with(DEFINE_ARCH_LIST));
        let list = self.command.starting_with(DEFINE_ARCH_LIST).unwrap_or_default();
        let command = (replay.describe("preprocess", &options).and(&self.written_from))
            .with("input", replay.context.config.paths.portable(&self.input));
        let scope = Scope { if_mentioned: Some((ARCH_LIST, list)), ..replay.unit.scope() };
        let action = Action { scope: Some(scope), ..Action::new(&self.step.name, command) };
        let path = replay.file(&format!("{}.ii", self.step.name.replace(' ', "-")));
        let done = replay.task.run(lane, &action, |lane| self.run(replay, lane, &path))?;
        let Summary { text, printed } = done.value;
        Ok(Preprocessed {
            made_by: self,
            path,
            text,
            reads: done.reads,
            printed,
            is_on_disk: (!done.was_cached).into(),
        })
    }

    fn run(&self, replay: &Replay, lane: &mut Lane, output: &Path) -> Result<Made<Summary>, Halt> {
        (self.write_inputs)(lane)?;
        // With `-g` gcc would put the working folder into the text.
        let command = (replay
            .command(&self.command)?
            .args((!replay.has_clang()).then_some("-fno-working-directory")))
        .args(["-E", "-x", "c++", &self.input, "-o"]);
        let printed = replay.run_step(lane, &self.step, &command.arg(output))?;
        let inputs = replay.task.inputs;
        let bytes = markers::portable(&fs::read(output)?, &replay.context.config.paths.places);
        let (text, files) = Text::analyse(&bytes, &|file| inputs.is_system(file));
        let files = files.iter().map(String::as_str).filter(|file| !replay.is_scratch(file));
        let mut reads = inputs.reads(files);
        let names_files = FILE_NAME_WORDS.iter().any(|word| contains(&bytes, word));
        reads.paths_held = if names_files { PathsHeld::OfFiles } else { PathsHeld::None };
        Ok(Made { value: Summary { text, printed }, reads: Some(reads) })
    }
}

impl Preprocessed<'_> {
    /// The path of the text, which is made if it was only known from the cache.
    /// `exactly` asks for the very text that was summarised, and not only for its tokens.
    pub(super) fn on_disk(
        &self,
        replay: &Replay,
        lane: &mut Lane,
        exactly: bool,
    ) -> Result<PathBuf, Halt> {
        if !self.is_on_disk.load(SeqCst) {
            // Another lane may be making it too, or already reading it.
            static SERIAL: AtomicUsize = AtomicUsize::new(0);
            let partial = self.path.with_extension(format!("{}.ii", SERIAL.fetch_add(1, SeqCst)));
            let again = self.made_by.run(replay, lane, &partial)?.value.text;
            if again.tokens != self.text.tokens || exactly && again.exact != self.text.exact {
                return Err(Halt::Unusable("its text changed during the build".into()));
            }
            fs::rename(&partial, &self.path)?;
            self.is_on_disk.store(again.exact == self.text.exact, SeqCst);
        }
        Ok(self.path.clone())
    }
}
