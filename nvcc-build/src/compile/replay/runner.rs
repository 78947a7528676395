//! What the steps of one file have in common: their folder, commands, keys and urgency.

use super::Halt;
use super::lines::Lines;
use super::recipe::{Command, Recipe};
use super::text::Text;
use crate::base::{Cmd, Description, Digest, ErrorKind, Result, fs};
use crate::cuda::Family;
use crate::engine::{Lane, Reads, Step, Task, stored_fields};
use crate::plan::{Context, Unit};
use std::path::{Path, PathBuf};

pub(super) const HOST_COMPILE: &str = "host compile";

#[derive(Clone)]
pub(super) struct Replay<'a> {
    pub(super) context: Context<'a>,
    pub(super) task: &'a Task<'a>,
    pub(super) unit: &'a Unit,
    pub(super) recipe: &'a Recipe,
    /// What a failure shows, since the steps' own commands name files that are gone by then.
    nvcc: &'a Cmd,
    scratch: &'a Path,
    /// Where the steps' files go: `scratch`, or a folder in it.
    folder: PathBuf,
    is_tentative: bool,
    cpu_limit: Option<u64>,
    /// Seconds for a step that has never run.
    guess: f64,
}

/// What cudafe++ or cicc, which share a C++ front end, made of a text.
#[derive(Clone)]
pub(super) struct Translated {
    /// Host code from cudafe++; PTX from cicc, or with LTO its own intermediate code.
    pub(super) code: Vec<u8>,
    /// The intermediate code for LTO, if cicc wrote PTX too.
    pub(super) second_output: Vec<u8>,
    /// The host functions that launch the kernels. Only cicc writes them.
    pub(super) stubs: Vec<u8>,
    pub(super) module_id: Vec<u8>,
    pub(super) printed: String,
    /// The exact text, which may have had today's tokens on other lines.
    pub(super) made_from: Digest,
    pub(super) lines: Lines,
}
stored_fields!(Translated { code, second_output, stubs, module_id, printed, made_from, lines });

impl Translated {
    pub(super) fn new(
        text: &Text,
        [code, stubs, module_id]: [Vec<u8>; 3],
        printed: String,
    ) -> Self {
        let lines = if printed.is_empty() { Lines::default() } else { text.lines.clone() };
        Self {
            code,
            second_output: Vec::new(),
            stubs,
            module_id,
            printed,
            made_from: text.exact,
            lines,
        }
    }

    /// `None` if what was printed cannot be moved to the lines of today's text.
    pub(super) fn adapted_to(mut self, text: &Text) -> Option<Self> {
        if self.made_from != text.exact && !self.printed.is_empty() {
            self.printed = self.lines.relocate(&self.printed, &text.lines)?;
        }
        Some(self)
    }
}

impl<'a> Replay<'a> {
    pub(super) fn new(
        context: Context<'a>,
        task: &'a Task<'a>,
        unit: &'a Unit,
        recipe: &'a Recipe,
        nvcc: &'a Cmd,
        estimate: f64,
    ) -> Result<Self, Halt> {
        let guess = estimate / (recipe.fronts.len() + recipe.images.len() + 1) as f64;
        let scratch = task.scratch()?;
        Ok(Self {
            context,
            task,
            unit,
            recipe,
            nvcc,
            scratch,
            folder: scratch.to_owned(),
            is_tentative: false,
            cpu_limit: None,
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

    /// For tentative steps that are not worth more than so many CPU seconds.
    pub(super) fn limited_to(&self, seconds: f64) -> Self {
        Self { cpu_limit: Some(seconds.ceil() as u64), ..self.tentatively() }
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn is_scratch(&self, path: &str) -> bool {
        self.context.config.paths.locate(path).starts_with(self.scratch)
    }

    /// Seconds from the start of the first of these steps to the end of the last.
    pub(super) fn urgency(&self, path: &[&str]) -> f64 {
        let seconds = |name: &&str| self.task.history.seconds(name).unwrap_or(self.guess);
        path.iter().map(seconds).sum()
    }

    /// The longest path from a step that comes before every cicc.
    pub(super) fn urgency_before_cicc(&self, path: &[&str]) -> f64 {
        let last = self.urgency(&["ptxas"]).max(self.urgency(&[HOST_COMPILE]));
        self.urgency(path) + self.urgency(&["cicc"]) + last
    }

    pub(super) fn describe(&self, tool: &str, options: &[String]) -> Description {
        self.context.identity.programs.clone().and(&self.describe_without_host(tool, options))
    }

    /// Debug information names the working folder.
    pub(super) fn describe_host_compile(&self, options: &[String]) -> Description {
        self.describe(HOST_COMPILE, options).and(&self.context.config.working_folder())
    }

    /// For a step that reads only what other steps of the toolkit have made.
    pub(super) fn describe_without_host(&self, tool: &str, options: &[String]) -> Description {
        let options = self.portable_options(options);
        // cicc learns from the plan's environment which libdevice to use.
        let libdevice = self.recipe.env.iter().filter(|(name, _)| name == "NVVMIR_LIBRARY_DIR");
        let description = self.context.identity.toolkit.clone().with_list(tool, options);
        description.with_list(
            "libdevice",
            libdevice.map(|(_, folder)| self.context.config.paths.portable(folder)),
        )
    }

    pub(super) fn has_clang(&self) -> bool {
        self.context.config.tools.host.family == Family::Clang
    }

    /// The most slots for one of `siblings` steps of this file. Each file that is not finished gets an
    /// equal share, since a slot that a step has taken stays with it to its end.
    pub(super) fn share_of_slots(&self, siblings: usize) -> usize {
        let jobs = &self.context.engine.jobs;
        jobs.limit().div_ceil((jobs.unfinished() * siblings).max(1))
    }

    /// The options as they are on any machine. A path in a define reaches the code, and so stays.
    fn portable_options(&self, options: &[String]) -> Vec<String> {
        let config = self.context.config;
        let maps = &config.maps.flags;
        let (mut portable, mut previous) = (Vec::new(), "");
        for option in options.iter().filter(|option| !maps.contains(option)) {
            if ["-isystem", "-iquote", "-idirafter", "-include", "-I"].contains(&previous) {
                portable.push(config.paths.portable(option));
            } else if let Some(folder) = option.strip_prefix("-I") {
                portable.push(format!("-I{}", config.paths.portable(folder)));
            } else {
                portable.push(option.clone());
            }
            previous = option;
        }
        portable
    }

    /// What stands for a text in the key of a step that reads it.
    pub(super) fn text_key(
        &self,
        text: &Text,
        reads: &Reads,
        lines_are_output: bool,
    ) -> Description {
        let folders = self.task.inputs.folders_held(reads, &self.unit.defines);
        let exact = folders.clone().with("exact text", text.exact);
        let exact = exact.and(&self.context.config.working_folder());
        if self.context.config.has_device_line_info() {
            exact.with("places", self.task.inputs.whereabouts(reads))
        } else if lines_are_output || text.positions_matter {
            exact
        } else {
            folders.with("tokens", text.tokens)
        }
    }

    /// A step of the plan, with the plan's environment and without its files.
    pub(super) fn command(&self, step: &Command) -> Result<Cmd, Halt> {
        Ok(self.program(step)?.args(&step.options))
    }

    /// The same without its options. It has to be one of the programs whose contents are in the keys.
    pub(super) fn program(&self, step: &Command) -> Result<Cmd, Halt> {
        let config = self.context.config;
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
        let command = config
            .tools
            .host
            .command(&program.filter(is_known).ok_or_else(unknown)?)
            .cwd(&config.paths.root);
        let command =
            self.recipe.env.iter().fold(command, |command, (name, value)| command.env(name, value));
        let Some(seconds) = self.cpu_limit else {
            return Ok(command);
        };
        // A hard limit would end it by the signal that means a lack of memory.
        let script = format!("ulimit -c 0; ulimit -S -t {seconds}; exec \"$0\" \"$@\"");
        let mut limited = command.through("/bin/sh".as_ref());
        limited.args.splice(0..0, ["-c".into(), script.into()]);
        Ok(limited)
    }

    /// Runs a step whose failure is the source's fault, and returns what it printed, with portable paths.
    pub(super) fn run_step(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &Cmd,
    ) -> Result<String, Halt> {
        self.run_on_slots(lane, step, |_| command.clone())
    }

    /// The same for a command that is told how many slots it has.
    pub(super) fn run_on_slots(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: impl Fn(usize) -> Cmd,
    ) -> Result<String, Halt> {
        let finished = self.task.attempt(lane, step, command)?;
        if self.is_tentative && !finished.status.success() {
            return Err(Halt::Unusable("the guess was wrong".into()));
        }
        let details = [format!("step: {}", step.name), format!("command: {}", self.nvcc)];
        let printed = self.task.check(ErrorKind::Compile, finished, &details)?;
        Ok(self.context.config.paths.places.portable_messages(&printed))
    }

    /// Runs a step that has nothing to say unless we drive it wrongly.
    pub(super) fn run_silent_step(
        &self,
        lane: &mut Lane,
        step: &Step,
        command: &Cmd,
    ) -> Result<(), Halt> {
        let finished = self.task.attempt(lane, step, |_| command.clone())?;
        if !finished.status.success() || !finished.output.is_empty() {
            return Err(Halt::Unusable(format!("{} said: {}", step.name, finished.output.trim())));
        }
        Ok(())
    }
}
