//! Runs cicc, which turns the text for one architecture into PTX and launch stubs.

use super::fatbin_source::FATBIN_SOURCE_FILE;
use super::preprocess::Preprocessed;
use super::recipe::{Command, DevicePass};
use super::runner::Replay;
use super::stubs::{self, STUBS_FILE};
use super::text::Text;
use super::translated::Translated;
use super::{Halt, threads};
use crate::base::bytes::find;
use crate::base::{Cmd, Description, Digest, Result, fs};
use crate::engine::{Lane, Step};
use std::path::{Path, PathBuf};

/// For equal text cicc gives these the same PTX but for its `.target` line, unless the text calls
/// a function of libdevice that asks for the architecture.
const ALIKE: [&str; 3] = ["compute_80", "compute_86", "compute_89"];

/// Unlike `-w`, the first leaves the optimiser's messages on. The second allows a `static` kernel with no body.
const FOR_A_PART: [&str; 2] = ["--no_warnings", "--diag_suppress=114"];

/// The work of cicc on one text.
pub(super) struct Cicc<'a> {
    pub(super) replay: &'a Replay<'a>,
    pub(super) pass: &'a DevicePass,
    pub(super) source: &'a Preprocessed<'a>,
    /// With none, cicc makes it.
    pub(super) module_id: Option<&'a [u8]>,
    /// It takes the place of the source's text.
    pub(super) part: Option<&'a Part>,
}

/// A source's text in which only some kernels have their bodies.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) number: usize,
    pub(super) text: Text,
    pub(super) path: PathBuf,
}

impl<'a> Cicc<'a> {
    pub(super) fn new(
        replay: &'a Replay<'a>,
        pass: &'a DevicePass,
        source: &'a Preprocessed<'a>,
        module_id: Option<&'a [u8]>,
    ) -> Self {
        Self { replay, pass, source, module_id, part: None }
    }

    /// What follows the tool in the name of a step, such as `compute_90 part 3`.
    pub(super) fn label(&self) -> String {
        match self.part {
            Some(part) => format!("{} part {}", self.pass.arch, part.number),
            None => self.pass.arch.clone(),
        }
    }

    pub(super) fn name(&self) -> String {
        format!("cicc {}", self.label())
    }

    pub(super) fn text(&self) -> &Text {
        self.part.map_or(&self.source.text, |part| &part.text)
    }

    pub(super) fn input(&self, lane: &mut Lane) -> Result<PathBuf, Halt> {
        match self.part {
            Some(part) => Ok(part.path.clone()),
            None => self.source.on_disk(self.replay, lane, true),
        }
    }

    /// A scratch file of this step. A run with a wrong guess at the module id keeps its own.
    pub(super) fn file(&self, step: &str, ending: &str) -> PathBuf {
        let id = Digest::of(self.module_id.unwrap_or_default()).short();
        self.replay.file(&format!("{}-{id}.{ending}", step.replace(' ', "-")))
    }

    pub(super) fn is_lto(&self) -> bool {
        self.pass.makes_both || self.pass.cicc.has("-lto")
    }

    /// The architectures that this run's PTX serves, its own among them.
    pub(super) fn archs(&self) -> Vec<&str> {
        let arch = self.pass.arch.as_str();
        let is_plain = !self.is_lto() && !self.replay.context.config.code.has_line_info;
        if is_plain && ALIKE.contains(&arch) && !self.text().asks_for_arch {
            ALIKE.to_vec()
        } else {
            vec![arch]
        }
    }

    /// What the result is stored under, with this module id.
    pub(super) fn describe(&self, module_id: Option<&[u8]>) -> Description {
        // The intermediate code of LTO holds the positions of inline assembly.
        let text = self.replay.text_key(self.text(), &self.source.reads, self.is_lto());
        let options = if module_id.is_some() {
            &self.pass.cicc.options_but_seed()
        } else {
            &self.pass.cicc.options
        };
        (self.replay.describe("cicc", options).and(&text))
            .with("both outputs", [u8::from(self.pass.makes_both)])
            .with_list("architecture", self.archs())
            .with_list("module id", module_id)
            .and(&self.replay.unit.describe_splitting(self.replay.context.config))
    }

    /// Runs it as nvcc would.
    pub(super) fn run(&self, lane: &mut Lane) -> Result<Translated, Halt> {
        let Self { replay, pass, .. } = *self;
        let mut step = Step { growth: threads::GROWTH, ..Step::heavy(self.name(), replay.urgency) };
        if threads::planned(&pass.cicc.options).is_some_and(|planned| planned != 1) {
            step.width = replay.share_of_slots(replay.recipe.passes.len());
        }
        let input = self.input(lane)?;
        let root = &replay.context.config.paths.root;
        self.run_as(lane, &step, &pass.cicc, &pass.arch, &input, root)
    }

    /// Runs it with any options, and reads what it wrote.
    pub(super) fn run_as(
        &self,
        lane: &mut Lane,
        step: &Step,
        cicc: &Command,
        arch: &str,
        input: &Path,
        working_folder: &Path,
    ) -> Result<Translated, Halt> {
        let replay = self.replay;
        let file = |ending: &str| self.file(&step.name, ending);
        let id_file = file("id");
        if let Some(id) = self.module_id {
            fs::write(&id_file, id)?;
        }
        let mut files =
            (Cmd::default().args(["-arch", arch, "--include_file_name", FATBIN_SOURCE_FILE]))
                .args(self.module_id.is_none().then_some("--gen_module_id_file"))
                .args(if self.part.is_some() { &FOR_A_PART[..] } else { &[] })
                .option("--module_id_file_name", &id_file)
                .option("--gen_c_file_name", file("cudafe1.c"))
                .option("--stub_file_name", file("cudafe1.stub.c"))
                .option("--gen_device_file_name", file("cudafe1.gpu"))
                .arg(input)
                .option("-o", file("ptx"));
        if self.pass.makes_both {
            files = files.option("-olto", file("ltoir"));
        }
        let program = replay.program(cicc)?.cwd(working_folder);
        let printed = replay.run_on_slots(lane, step, &|slots| {
            // Its output is the same for any number of threads but 1, which does not split at all.
            let threads = threads::planned(&cicc.options)
                .map(|planned| if planned == 1 { 1 } else { slots.max(2) });
            program.clone().args(threads::replaced(&cicc.options, threads)).args(&files.args)
        })?;
        let stubs = fs::read(&file("cudafe1.stub.c"))?;
        // With `-G` the key holds the lines anyway. Without the stubs' lines, cuda-gdb would move a
        // breakpoint in a kernel to the next host function.
        let stubs = if replay.context.config.code.is_debug {
            stubs::named(&stubs, STUBS_FILE)
        } else {
            stubs::without_markers(&stubs)
        };
        Ok(Translated {
            code: fs::read(&file("ptx"))?,
            second_output: if self.pass.makes_both {
                fs::read(&file("ltoir"))?
            } else {
                Vec::new()
            },
            stubs,
            module_id: fs::read(&id_file)?,
            printed,
            made_from: self.text().exact,
        })
    }
}

/// Makes PTX that one of `ALIKE` got name another.
pub(super) fn retarget(ptx: &mut [u8], arch: &str) -> Option<()> {
    const DIRECTIVE: &[u8] = b"\n.target sm_";
    let number = arch.strip_prefix("compute_")?.as_bytes();
    let at = find(ptx, DIRECTIVE)? + DIRECTIVE.len();
    ptx.get_mut(at..at + number.len())?.copy_from_slice(number);
    Some(())
}
