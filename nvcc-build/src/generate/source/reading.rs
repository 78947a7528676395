//! One source and the compiler that made its object, which preprocesses it for libclang and then
//! confirms what libclang found.

use super::claims::Claims;
use super::constants::{Wanted, macro_probes};
use super::files::{Files, Macro};
use super::parsed::Parsed;
use super::types::Reader;
use super::{fixed, layout};
use crate::base::{Cargo, Cmd, Error, ErrorKind, Result, fs};
use crate::cuda::dialect::fill_all;
use crate::cuda::{Dialect, markers};
use crate::engine::Step;
use crate::generate::declarations::Declarations;
use crate::generate::error;
use crate::generate::items::{Definition, Kind};
use crate::plan::{Language, Settings};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Runs a compiler. The inner `Err` is what one printed that failed.
pub(crate) type Run<'a> = dyn FnMut(&Step, &Cmd) -> Result<Result<(), String>> + 'a;

pub(crate) struct Reading<'a> {
    pub(crate) cargo: &'a Cargo,
    pub(crate) settings: &'a Settings,
    pub(crate) files: &'a Files,
    /// For messages.
    pub(crate) label: String,
    /// As the commands name it, and as any folder can.
    pub(crate) source: String,
    pub(crate) absolute_source: PathBuf,
    pub(crate) language: Language,
    pub(crate) dialect: &'static Dialect,
    pub(crate) target: &'a str,
    /// Whether the standard is C++20 or later.
    pub(crate) is_recent: bool,
    pub(crate) passes: Vec<Pass>,
    pub(crate) scratch: PathBuf,
    pub(crate) run: &'a mut Run<'a>,
    /// The files that were read so far, as the compiler names them.
    pub(crate) entered: BTreeSet<String>,
}

/// nvcc reads a source once for the host and once for each architecture. The commands lack their
/// input and their output.
pub(crate) struct Pass {
    /// `None` for the host.
    pub(crate) arch: Option<String>,
    pub(crate) preprocess: Cmd,
    pub(crate) check: Cmd,
}

/// A source as the preprocessor leaves it in one pass.
pub(crate) struct Text {
    pass: usize,
    bytes: Vec<u8>,
    pub(crate) files: Vec<String>,
}

impl Reading<'_> {
    pub(crate) fn preprocess(&mut self, pass: usize) -> Result<Text> {
        let bytes = self.run_preprocessor(pass, &self.source.clone())?;
        let mut files = markers::entered_files(&bytes);
        files.insert(self.source.clone());
        self.entered.extend(files.clone());
        Ok(Text { pass, bytes, files: files.into_iter().collect() })
    }

    /// Also returns the wanted macros, whose values the text then holds. `appendix` follows it.
    pub(crate) fn parse(
        &mut self,
        text: &Text,
        wanted: Wanted,
        appendix: &str,
    ) -> Result<(Parsed, Vec<Macro>)> {
        let (macros, probes) = macro_probes(self.files, &text.files, wanted);
        let mut bytes = if macros.is_empty() {
            text.bytes.clone()
        } else {
            let extended = self.extend_source(&probes)?;
            self.run_preprocessor(text.pass, &extended)?
        };
        bytes.extend(format!("\n# 1 \"nvcc_build_appendix\"\n{appendix}").as_bytes());
        Ok((Parsed::new(self.cargo, &self.label, &bytes, &self.clang_args())?, macros))
    }

    /// Compiles the source once more, with assertions at its end.
    pub(crate) fn confirm(&mut self, text: &Text, claims: &Claims) -> Result<()> {
        if claims.is_empty() {
            return Ok(());
        }
        let guard = if self.passes[text.pass].arch.is_some() { "ifdef" } else { "ifndef" };
        let assertions = claims.assertions(self.language == Language::C);
        let file = self.extend_source(&format!("#{guard} __CUDA_ARCH__\n{assertions}#endif\n"))?;
        let output = fill_all(self.dialect.output, self.scratch.join("checked"));
        let command = self.passes[text.pass].check.clone().arg(file).args(output).arg("-w");
        (self.run)(&Step::heavy("confirm layouts", 0.0), &command)?.map_err(|printed| {
            let label = &self.label;
            error(format!("the compiler does not confirm libclang's reading of {label}"))
                .tool_output(&printed)
                .help("if a flag changes layouts, as -fshort-enums does, give it to `clang_arg(..)` too")
                .help("or `block(..)` the item that is named above, and the functions that use it")
        })
    }

    /// The same for what was read of a header, where libclang cannot read the source's own text.
    pub(crate) fn confirm_header(&mut self, text: &Text, claims: &Claims) -> Result<()> {
        self.confirm(text, &claims.within(&text.bytes))
    }

    /// Takes its value from each constant that has another in another pass. A struct that differs
    /// between two architectures is an error.
    pub(crate) fn compare_passes(
        &mut self,
        text: &Text,
        wanted: Wanted,
        found: &mut Declarations,
    ) -> Result<()> {
        let is_device = self.passes[text.pass].arch.is_some();
        let is_compared = |kind| kind == Kind::Value || kind == Kind::Record && is_device;
        let compared: Vec<_> = found.definitions.iter().filter(|it| is_compared(it.kind)).collect();
        if !self.can_differ(text, &compared) {
            return Ok(());
        }
        let names: BTreeSet<_> = compared.iter().map(|it| it.name.clone()).collect();
        let wanted: Wanted = &|file, name, kind| {
            names.contains(name) && (kind != Kind::Value || wanted(file, name, kind))
        };
        for pass in (0..self.passes.len()).filter(|pass| *pass != text.pass) {
            let other_text = self.preprocess(pass)?;
            let (parsed, macros) = self.parse(&other_text, wanted, "")?;
            let mut reader = Reader::new(self.settings, self.files)?;
            reader.add_definitions(&parsed, &macros, wanted);
            for own in found.definitions.iter_mut().filter(|it| is_compared(it.kind)) {
                let other = reader.found.definition(&own.name).filter(|it| it.kind == own.kind);
                if other.is_none_or(|other| layout::agree(&own.layout, &other.layout)) {
                    continue;
                }
                if own.kind == Kind::Record {
                    let (name, label) = (&own.name, &self.label);
                    return Err(error(format!("{name} in {label} differs between architectures"))
                        .help("no Rust type could fit both: keep __CUDA_ARCH__ out of it, or `block(..)` what uses it"));
                }
                own.doc.clear();
                own.layout = "=".to_owned();
                own.code =
                    format!("// {} is left out: it depends on the architecture.\n", own.name);
            }
        }
        Ok(())
    }

    fn can_differ(&self, text: &Text, definitions: &[&Definition]) -> bool {
        let tests_the_arch = |code: &String| code.contains("_ARCH") || code.contains("_TARGET(");
        let groups = self.settings.all_groups();
        let mut values = groups.flat_map(|group| &group.defines).filter_map(|it| it.1.as_ref());
        if values.any(tests_the_arch) {
            return !definitions.is_empty();
        }
        let mut files: Vec<_> = text.files.iter().map(|name| self.files.get(name)).collect();
        files.retain(|file| file.is_own());
        // A constant that is left out has no value to lose, and the toolkit's structs do not differ.
        let can_change = |it: &&&Definition| !it.layout.ends_with(['=', '*']);
        let names: Vec<_> = definitions.iter().filter(can_change).map(|it| &*it.name).collect();
        !names.is_empty()
            && files.iter().any(|file| file.lines.iter().any(tests_the_arch))
            && !fixed::are_fixed(&names, &files, &text.files)
    }

    fn run_preprocessor(&mut self, pass: usize, source: &str) -> Result<Vec<u8>> {
        let output = self.scratch.join("text.ii");
        let command = self.passes[pass].preprocess.clone();
        let command = command.args(fill_all(self.dialect.preprocess_to, &output)).arg(source);
        if let Err(printed) = (self.run)(&Step::light("preprocess for libclang", 0.0), &command)? {
            return Err(Error::new(
                ErrorKind::Compile,
                format!("could not preprocess {}", self.label),
            )
            .tool_output(&printed)
            .note(format!("command: {command}")));
        }
        fs::read(&output)
    }

    /// The path of a file that holds the source and then `more`.
    fn extend_source(&self, more: &str) -> Result<String> {
        let file = self.scratch.join(match self.language {
            Language::Cuda => "extended.cu",
            Language::Cpp => "extended.cpp",
            Language::C => "extended.c",
        });
        fs::write(&file, format!("#include \"{}\"\n{more}", self.absolute_source.display()))?;
        fs::utf8(&file).map(str::to_owned)
    }

    fn clang_args(&self) -> Vec<String> {
        let standard = if self.is_recent { "-std=gnu++20" } else { "-std=gnu++17" };
        let language: &[&str] = match self.language {
            Language::Cuda => {
                &["-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", standard]
            }
            Language::Cpp => &["-x", "c++", standard],
            Language::C => &["-x", "c"],
        };
        let mut args: Vec<_> = language.iter().map(|arg| arg.to_string()).collect();
        // `-undef`, since the text has been through a preprocessor already.
        args.extend(["-undef".to_owned(), format!("--target={}", self.target)]);
        args.extend_from_slice(&self.settings.bindings.clang_args);
        args
    }
}
