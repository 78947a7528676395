//! What the steps of one file have in common: their folder, commands, keys and urgency.

use super::Halt;
use super::lines::Lines;
use super::recipe::{Command, Recipe};
use super::text::Text;
use crate::base::digest::{Description, Digest};
use crate::base::error::ErrorKind;
use crate::base::fs;
use crate::base::process::Cmd;
use crate::engine::inputs::Reads;
use crate::engine::jobs::Lane;
use crate::engine::{Step, Task};
use crate::plan::Unit;
use crate::plan::command::prefix_maps;
use std::path::{Path, PathBuf};

pub(super) const HOST_COMPILE: &str = "host compile";

#[derive(Clone)]
pub(super) struct Replay<'a> {
    pub(super) task: &'a Task<'a>,
    pub(super) unit: &'a Unit,
    pub(super) recipe: &'a Recipe,
    /// What a failure shows, since the steps' own commands name files that are gone by then.
    nvcc: &'a Cmd,
    scratch: &'a Path,
    /// Where the steps' files go: `scratch`, or a folder in it.
    folder: PathBuf,
    is_tentative: bool,
    /// Seconds for a step that has never run.
    guess: f64,
}

/// The result of cudafe++ or cicc for a text.
pub(super) struct Reused<const N: usize> {
    pub(super) outputs: [Vec<u8>; N],
    pub(super) printed: String,
    /// Whether they were made from the same tokens on other lines.
    pub(super) has_moved: bool,
}

impl<'a> Replay<'a> {
    pub(super) fn new(
        task: &'a Task<'a>,
        unit: &'a Unit,
        recipe: &'a Recipe,
        nvcc: &'a Cmd,
        estimate: f64,
    ) -> Result<Self, Halt> {
        let guess = estimate / (recipe.fronts.len() + recipe.images.len() + 1) as f64;
        let scratch = task.scratch()?;
        Ok(Self {
            task,
            unit,
            recipe,
            nvcc,
            scratch,
            folder: scratch.to_owned(),
            is_tentative: false,
            guess,
        })
    }

    /// For the steps that compile host code around these stubs, in a folder of their own.
    pub(super) fn for_stubs(&self, stubs: &[u8]) -> Result<Self, Halt> {
        let folder = self.scratch.join(Digest::of(stubs).short());
        fs::create_dir(&folder)?;
        Ok(Self { folder, ..self.clone() })
    }

    /// For steps whose result may not be needed, so that their failure is not the build's.
    pub(super) fn tentatively(&self) -> Self {
        Self { is_tentative: true, ..self.clone() }
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn is_scratch(&self, path: &str) -> bool {
        Path::new(path).starts_with(self.scratch)
    }

    /// Seconds from the start of the first of these steps to the end of the last.
    pub(super) fn urgency(&self, path: &[&str]) -> f64 {
        let seconds =
            |name: &&str| self.task.history.cost(name).map_or(self.guess, |cost| cost.seconds);
        path.iter().map(seconds).sum()
    }

    /// The longest path from a step that comes before every cicc.
    pub(super) fn urgency_before_cicc(&self, path: &[&str]) -> f64 {
        let last = self.urgency(&["ptxas"]).max(self.urgency(&[HOST_COMPILE]));
        self.urgency(path) + self.urgency(&["cicc"]) + last
    }

    pub(super) fn describe(&self, tool: &str, options: &[String]) -> Description {
        let session = self.task.session;
        let maps = prefix_maps(session.config);
        let options = options.iter().filter(|option| !maps.contains(option));
        // cicc learns from the plan's environment which libdevice to use.
        let libdevice = self.recipe.env.iter().filter(|(name, _)| name == "NVVMIR_LIBRARY_DIR");
        let description = session.identity.programs.clone().with_list(tool, options);
        description.with_list("libdevice", libdevice.map(|(_, folder)| folder))
    }

    /// What stands for a text in the key of a step that reads it.
    pub(super) fn text_key(
        &self,
        text: &Text,
        reads: &Reads,
        lines_are_output: bool,
    ) -> Description {
        let session = self.task.session;
        match session.config.has_device_line_info() {
            true => Description::default()
                .with("exact text", text.exact)
                .with("places", session.inputs.whereabouts(reads)),
            false if lines_are_output || text.positions_matter => {
                Description::default().with("exact text", text.exact)
            }
            false => Description::default().with("tokens", text.tokens),
        }
    }

    /// A step of the plan, with the plan's environment and without its files. Its program has to be
    /// one of those whose contents are in the keys.
    pub(super) fn command(&self, step: &Command) -> Result<Cmd, Halt> {
        let config = self.task.session.config;
        let path = self.recipe.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path);
        let program = which::which_in(&step.program, path, &config.paths.root).ok();
        let is_known = |program: &PathBuf| {
            let mut known = config.tools.toolkit.parts().iter().chain([&config.tools.host.path]);
            let real = fs::real_path(program).ok();
            known.any(|part| {
                part.file_name() == program.file_name() && fs::real_path(part).ok() == real
            })
        };
        let unknown = || {
            Halt::Unusable(format!(
                "{} is not the toolkit's or the host compiler's own",
                step.program
            ))
        };
        let command =
            Cmd::new(program.filter(is_known).ok_or_else(unknown)?).cwd(&config.paths.root);
        let command =
            self.recipe.env.iter().fold(command, |command, (name, value)| command.env(name, value));
        Ok(command.args(&step.options))
    }

    /// Runs a step whose failure is the source's fault, and returns what it printed.
    pub(super) fn run_step(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &Cmd,
    ) -> Result<String, Halt> {
        let finished = self.task.attempt(lane, step, |_| command.clone())?;
        if self.is_tentative && !finished.status.success() {
            return Err(Halt::Unusable("the guess was wrong".into()));
        }
        let details = [format!("step: {}", step.name), format!("command: {}", self.nvcc)];
        Ok(self.task.check(ErrorKind::Compile, finished, &details)?)
    }

    /// Runs a step that has nothing to say unless we drive it wrongly.
    pub(super) fn run_silent_step(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &Cmd,
    ) -> Result<(), Halt> {
        let finished = self.task.attempt(lane, step, |_| command.clone())?;
        match finished.status.success() && finished.output.is_empty() {
            true => Ok(()),
            false => Err(Halt::Unusable(format!("{} said: {}", step.name, finished.output.trim()))),
        }
    }

    /// A step whose key may leave out where the lines of `text` are. A stored result is used only
    /// if what it printed can be moved to the lines of today.
    pub(super) fn reuse<const N: usize>(
        &self,
        lane: &mut Lane,
        name: &str,
        key: Digest,
        text: &Text,
        make: impl FnOnce(&mut Lane) -> Result<([Vec<u8>; N], String), Halt>,
    ) -> Result<Reused<N>, Halt> {
        let accept = |mut parts: Vec<Vec<u8>>| {
            let [exact, printed, lines] =
                <[_; 3]>::try_from(parts.split_off(N.min(parts.len()))).ok()?;
            let has_moved = exact != text.exact.0;
            let mut printed = String::from_utf8(printed).ok()?;
            if has_moved && !printed.is_empty() {
                printed = Lines::from_bytes(&lines)?.relocate(&printed, &text.lines)?;
            }
            Some(Reused { outputs: parts.try_into().ok()?, printed, has_moved })
        };
        self.task.cached(lane, name, key, accept, |lane| {
            let (outputs, printed) = make(lane)?;
            let fresh = Reused { outputs, printed, has_moved: false };
            Ok((fresh.to_parts(text), fresh))
        })
    }
}

impl<const N: usize> Reused<N> {
    pub(super) fn to_parts(&self, text: &Text) -> Vec<Vec<u8>> {
        let lines = if self.printed.is_empty() { Vec::new() } else { text.lines.to_bytes() };
        let notes = [text.exact.0.to_vec(), self.printed.clone().into_bytes(), lines];
        self.outputs.iter().cloned().chain(notes).collect()
    }
}
