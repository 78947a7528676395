//! Preprocessing steps. The cache keeps only a summary of each text, which is enough to find the
//! next step's result; the text itself is made again if that step has to run.

use super::Halt;
use super::recipe::Command;
use super::runner::Replay;
use super::text::Text;
use crate::base::digest::Description;
use crate::base::fs;
use crate::engine::inputs::{Reads, Scope};
use crate::engine::jobs::Lane;
use crate::engine::{Made, Step};
use std::path::{Path, PathBuf};

const ARCH_LIST: &str = "-D__CUDA_ARCH_LIST__=";

pub(super) struct Request<'a> {
    pub(super) step: Step,
    pub(super) command: Command,
    pub(super) input: String,
    /// What the files that are read from the scratch folder depend on.
    pub(super) context: Description,
    /// Puts those files there.
    pub(super) before: &'a (dyn Fn(&mut Lane) -> Result<(), Halt> + Sync),
}

pub(super) struct Preprocessed<'a> {
    request: Request<'a>,
    path: PathBuf,
    pub(super) text: Text,
    pub(super) reads: Reads,
    pub(super) printed: String,
    is_on_disk: bool,
}

impl<'a> Request<'a> {
    pub(super) fn of_source(replay: &Replay, step: Step, command: Command) -> Self {
        Self {
            step,
            command,
            input: replay.unit.source.clone(),
            context: Description::default(),
            before: &|_| Ok(()),
        }
    }

    pub(super) fn submit(self, replay: &Replay, lane: &mut Lane) -> Result<Preprocessed<'a>, Halt> {
        // An added architecture changes the list for all the others, though few files look at it.
        let (lists, options): (Vec<_>, Vec<_>) =
            self.command.options.iter().cloned().partition(|option| option.starts_with(ARCH_LIST));
        let command =
            (replay.describe("preprocess", &options).and(&self.context)).with("input", &self.input);
        let scope = Scope { defines: &replay.unit.defines, arch_list: &lists.concat() };
        let path = replay.file(&format!("{}.ii", self.step.name.replace(' ', "-")));
        let tracked = replay.task.tracked(lane, &command, &scope, |lane| {
            let (text, reads, printed) = self.run(replay, lane, &path)?;
            Ok::<_, Halt>(Made {
                parts: [text.to_parts(), vec![printed.into_bytes()]].concat(),
                reads: Some(reads),
            })
        })?;
        if tracked.was_cached {
            replay.task.record_hit(&self.step.name);
        }
        let text = Text::from_parts(&tracked.parts);
        Ok(Preprocessed {
            text: text.ok_or_else(|| Halt::Unusable("a cache entry has the wrong form".into()))?,
            printed: String::from_utf8_lossy(tracked.parts.last().map_or(&[], |part| part))
                .into_owned(),
            reads: tracked.reads,
            is_on_disk: !tracked.was_cached,
            request: self,
            path,
        })
    }

    fn run(
        &self,
        replay: &Replay,
        lane: &mut Lane,
        output: &Path,
    ) -> Result<(Text, Reads, String), Halt> {
        (self.before)(lane)?;
        // With `-g` gcc would put the working folder into the text.
        let command = replay.command(&self.command)?.args([
            "-fno-working-directory",
            "-E",
            "-x",
            "c++",
            &self.input,
            "-o",
        ]);
        let printed = replay.run_step(lane, &self.step, &command.arg(output))?;
        let inputs = &replay.task.session.inputs;
        let (text, files) = Text::analyse(&fs::read(output)?, |file| inputs.is_system(file));
        let files = files.iter().map(String::as_str).filter(|file| !replay.is_scratch(file));
        Ok((text, inputs.reads(files), printed))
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
        if !self.is_on_disk {
            let (again, ..) = self.request.run(replay, lane, &self.path)?;
            if again.tokens != self.text.tokens || exactly && again.exact != self.text.exact {
                return Err(Halt::Unusable("its text changed during the build".into()));
            }
        }
        Ok(self.path.clone())
    }
}
