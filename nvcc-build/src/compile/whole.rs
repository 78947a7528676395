//! Compiles a unit with one run of nvcc or of the host compiler, through a wrapper if one is set.

use crate::base::collections::Gather;
use crate::base::text::is_plain_path;
use crate::base::{Cmd, ErrorKind, Finished, Result, fs};
use crate::compile::{Artifact, Job, keep};
use crate::cuda::args::{self, removal};
use crate::cuda::{Archs, depfile, diagnostics};
use crate::engine::{Lane, Made, Step, Task};
use crate::plan::{Context, Language, Product, Unit, Wrapper};
use std::path::{MAIN_SEPARATOR, PathBuf};

const WITHOUT_WRAPPER: &str = "NVCC_BUILD_WRAPPER=off builds without it";

struct Compile<'a> {
    context: Context<'a>,
    task: &'a Task<'a>,
    unit: &'a Unit,
    command: Cmd,
    step: Step,
    output: PathBuf,
    depfile: PathBuf,
}

/// `width` is the most slots that nvcc may use for its architectures.
pub(super) fn compile(job: &Job, lane: &mut Lane, width: usize) -> Result<Made<Artifact>> {
    let Job { context, ref task, unit, estimate: urgency, .. } = *job;
    let Context { cargo, config, .. } = context;
    let is_kept = keep::is_wanted(config, unit);
    // A wrapper hands back the output alone.
    let wrapper = config.wrapper.as_ref().filter(|_| !is_kept);
    let mut run = |unit: &Unit, needs_ptx: bool| {
        let output = task.scratch()?.join(unit.file_name(config));
        let depfile = output.with_extension("d");
        let mut command = unit.compile(config, &output, Some(&depfile));
        if is_kept || needs_ptx {
            let own = removal::without(&removal::KEEP, command, cargo, &args::VARIABLES);
            command = own.arg("--keep").option("--keep-dir", task.scratch()?);
        }
        let step = match unit.language {
            Language::Cuda => Step { width, ..Step::heavy("nvcc", urgency) },
            Language::C | Language::Cpp => Step::heavy("cc", urgency),
        };
        let compile = Compile { context, task, unit, command, step, output, depfile };
        let made = match wrapper {
            Some(wrapper) => compile.through(lane, wrapper),
            None => compile.plainly(lane),
        };
        // The files of a failed compile are often the ones that the user is after.
        let kept = if is_kept { keep::hand_over(context, unit, task.scratch()?) } else { Ok(()) };
        made.and_then(|made| kept.map(|()| made))
    };
    if matches!(unit.product, Product::Object | Product::Ptx) && !unit.keeps_ptx {
        return run(unit, false);
    }
    if wrapper.is_some() {
        let mut made = run(unit, false)?;
        let only_ptx = unit.uncompressed(Product::Fatbin, Archs::only_ptx(unit.archs.virtuals()));
        made.value.ptx = run(&only_ptx, false)?.value.bytes;
        return Ok(made);
    }
    let mut made = run(unit, true)?;
    for file in fs::children(task.scratch()?) {
        if file.extension().is_some_and(|ending| ending == "ptx") {
            made.value.ptx.extend(fs::read(&file)?);
        }
    }
    Ok(made)
}

impl Compile<'_> {
    fn plainly(&self, lane: &mut Lane) -> Result<Made<Artifact>> {
        let command = |slots| self.with_stable_names(self.with_threads(slots));
        let finished = self.task.attempt(lane, &self.step, command)?;
        let details = [format!("command: {}", command(1))];
        self.collect(&self.task.check(ErrorKind::Compile, finished, &details)?)
    }

    fn through(&self, lane: &mut Lane, wrapper: &Wrapper) -> Result<Made<Artifact>> {
        let is_sccache = wrapper.path.file_stem().is_some_and(|stem| stem == "sccache");
        let command = if is_sccache {
            for_sccache(self.with_threads(1))
        } else {
            self.with_stable_names(self.with_threads(1))
        };
        let command = command.through(&wrapper.path);
        // A wrapper hashes the command line, so that must not vary with the free slots.
        let step = Step { width: 1, is_client: is_sccache, ..self.step.clone() };
        let finished = self.task.attempt(lane, &step, |_| command.clone())?;
        let Some(fault) = self.fault_of(&finished) else {
            let printed = self.pass_on_remarks(wrapper, &finished.output);
            return self.collect(&self.with_relative_paths(&printed));
        };

        let named = format!("the wrapper {} ({})", wrapper.path.display(), wrapper.variable);
        if wrapper.variable == "RUSTC_WRAPPER" {
            // It was set up for Rust, and must not break a CUDA build that works without it.
            [&self.output, &self.depfile].into_iter().try_for_each(|file| fs::remove(file))?;
            let made = self.plainly(lane)?;
            self.warn_about(wrapper, format!("{named} failed and was left out; {WITHOUT_WRAPPER}"));
            self.pass_on_remarks(wrapper, &finished.output);
            return Ok(made);
        }
        let mut details = vec![
            format!("command: {command}"),
            format!("it ran through {named}; {WITHOUT_WRAPPER}"),
        ];
        if is_sccache && diagnostics::says(&finished.output, "Could not open input file") {
            details.push("sccache 0.11 cannot follow nvcc's steps with LTO or on CUDA 13.5".into());
        }
        let message = format!("could not compile {} ({fault})", self.task.label);
        let error = diagnostics::failure(ErrorKind::Compile, message, &finished.output, &details);
        Err(self.context.engine.jobs.fail(error))
    }

    /// The state of a wrapper is no part of a result, so this stays out of the cache. Cargo repeats
    /// a warning until the script runs again, which a mended program should bring about.
    fn warn_about(&self, wrapper: &Wrapper, warning: String) {
        self.context.cargo.warn(warning);
        self.context.cargo.watch(&wrapper.path);
    }

    /// Warns of the lines that the wrapper signed, as in `sccache: warning:`, and returns the rest.
    fn pass_on_remarks(&self, wrapper: &Wrapper, output: &str) -> String {
        let name = wrapper.path.file_stem().unwrap_or_default().to_string_lossy();
        let mut compilers = String::new();
        for line in output.split_inclusive('\n') {
            if line.strip_prefix(&*name).is_some_and(|rest| rest.starts_with([':', '['])) {
                self.warn_about(wrapper, line.trim_end().to_owned());
            } else {
                compilers += line;
            }
        }
        compilers
    }

    /// What is wrong with a wrapper's run. Without a depfile, cargo would miss edits to headers.
    fn fault_of(&self, finished: &Finished) -> Option<String> {
        if !finished.status.success() {
            return Some(finished.status.to_string());
        }
        let missing = [&self.output, &self.depfile].into_iter().find(|file| !file.exists())?;
        Some(format!("the wrapper did not write {}", fs::file_name(missing)))
    }

    /// sccache makes the source's path absolute, and the messages are replayed in other checkouts.
    fn with_relative_paths(&self, printed: &str) -> String {
        let root = format!("{}{MAIN_SEPARATOR}", self.context.config.paths.root.display());
        let lines = printed.split_inclusive('\n');
        lines.map(|line| line.strip_prefix(&root).unwrap_or(line)).into_text()
    }

    fn is_cuda(&self) -> bool {
        self.unit.language == Language::Cuda
    }

    fn with_threads(&self, slots: usize) -> Cmd {
        let user_sets_threads = self.context.config.args.has("-t");
        let is_needed = self.is_cuda() && (slots > 1 || user_sets_threads);
        self.command.clone().args(is_needed.then(|| format!("--threads={slots}")))
    }

    /// Otherwise the object holds the name of a temporary file, with a process id in it.
    fn with_stable_names(&self, command: Cmd) -> Cmd {
        command.args(self.is_cuda().then_some("--objdir-as-tempdir"))
    }

    fn collect(&self, printed: &str) -> Result<Made<Artifact>> {
        let bytes = fs::read(&self.output).map_err(|error| error.tool_output(printed))?;
        let parse = if self.is_cuda() {
            depfile::parse_nvcc
        } else {
            self.context.config.dialect().read_depfile
        };
        let reads = depfile::read(&self.depfile, parse).map(|paths| {
            self.task.inputs.reads(paths.iter().chain([&self.unit.source]).map(String::as_str))
        });
        let name = fs::file_name(self.unit.source.as_ref());
        let printed = diagnostics::without_file_names(printed, &[name]);
        let ptx = if self.unit.product == Product::Ptx { bytes.clone() } else { Vec::new() };
        Ok(Made { value: Artifact { bytes, ptx, printed }, reads })
    }
}

/// sccache gives nvcc's temporary files stable names itself, and loses track of them under
/// `--objdir-as-tempdir`.
fn for_sccache(command: Cmd) -> Cmd {
    // Its direct mode skips the preprocessor, and so misses a header that shadows another.
    let command = command.env("SCCACHE_DIRECT", "false");
    // nvcc hands the paths of temporary files to a shell.
    if std::env::temp_dir().to_str().is_some_and(is_plain_path) {
        command
    } else {
        command.env("TMPDIR", "/tmp")
    }
}
