//! Rust declarations of C and C++ items: checked-in ones that are current, or else from libclang.

mod format1;
#[cfg(feature = "bindgen")]
mod fresh;
mod record;
mod request;
#[cfg(not(feature = "bindgen"))]
mod unavailable;

use crate::base::{Cargo, Error, ErrorKind, Paths, Result, fs};
use crate::cuda::NvccArgs;
use crate::generate::error;
use crate::plan::{BuildContext, Compiled, Configured, Settings, Source};
#[cfg(feature = "bindgen")]
use fresh::Fresh;
use record::Record;
use request::Request;
use std::path::{Path, PathBuf};
#[cfg(not(feature = "bindgen"))]
use unavailable::Fresh;

pub(crate) const MODE_VARIABLE: &str = "NVCC_BUILD_BINDINGS";
const HOW_TO_UPDATE: &str =
    "build once with NVCC_BUILD_BINDINGS=update, the feature `bindgen` and libclang";

/// What happens to checked-in bindings.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    UseIfCurrent,
    Update,
    Check,
}

pub(crate) struct Bindings<'a> {
    request: Request<'a>,
    mode: Mode,
    state: State,
}

enum State {
    /// The whole text of the file.
    Settled(String),
    Fresh(Box<Fresh>),
}

impl<'a> Bindings<'a> {
    /// Does all that needs no object. `None` if no bindings are wanted. There is no `context` if the
    /// build has no toolkit, and a `project` only once CMake has built it.
    pub(crate) fn begin(
        cargo: &'a Cargo,
        settings: &'a Settings,
        paths: &'a Paths,
        args: &NvccArgs,
        sources: &[Source],
        context: Option<BuildContext>,
        project: Option<&Configured>,
    ) -> Result<Option<Self>> {
        let wanted = &settings.bindings;
        if wanted.headers.is_empty() && !wanted.launchers {
            return match &wanted.checked_in {
                Some(path) => Err(Error::invalid(format!(
                    "nothing says what the bindings in {} are made from",
                    path.display()
                ))
                .help("call `header(..)` or `bind_launchers(true)`")),
                None => Ok(None),
            };
        }
        let request = Request::new(cargo, settings, paths, args, sources, context, project)?;
        request.watch(&[]);
        let mut mode = Mode::UseIfCurrent;
        if wanted.checked_in.is_some() {
            mode = read_mode(cargo)?;
        } else if let Some(value) = cargo.get(MODE_VARIABLE)? {
            cargo.warn(format!(
                "{MODE_VARIABLE}={value} has no effect, since no `checked_in_bindings(..)` names a file"
            ));
        }
        let state = match &wanted.checked_in {
            Some(_) if mode == Mode::Update => {
                if request.lacks_launchers() {
                    return Err(error(
                        "the bindings of launchers cannot be updated by a build that is skipped",
                    )
                    .help("build with a toolkit, and without NVCC_BUILD_SKIP or DOCS_RS"));
                }
                start(&request)?
            }
            Some(path) => checked_in_or_fresh(&request, mode, path)?,
            None => fresh_or_empty(&request)?,
        };
        if request.lacks_launchers() && matches!(state, State::Fresh(_)) {
            cargo.warn(
                "nothing is compiled, so `bind_launchers` declares no launcher and rustc will not find them; \
                 provide them with `checked_in_bindings(..)`, or put their calls under `#[cfg(cuda_built)]`, \
                 which a dependent crate gets from `inherit_cfgs`",
            );
        }

        Ok(Some(Self { request, mode, state }))
    }

    /// Reads the launchers, and has each source's compiler confirm the headers' items.
    pub(crate) fn add_sources(
        &mut self,
        context: BuildContext,
        sources: &[Source],
        compiled: &[Compiled],
    ) -> Result<()> {
        match &mut self.state {
            State::Fresh(fresh) => fresh.add_sources(context, sources, compiled),
            State::Settled(_) => Ok(()),
        }
    }

    /// Has the compilers of a CMake project confirm the headers' items.
    #[cfg(feature = "cmake")]
    pub(crate) fn add_project(&mut self, project: &Configured) -> Result<()> {
        match &mut self.state {
            State::Fresh(fresh) => fresh.add_project(&self.request, project),
            State::Settled(_) => Ok(()),
        }
    }

    /// The Rust source, and the files that it was made from.
    pub(crate) fn finish(self) -> Result<(String, Vec<PathBuf>)> {
        let (code, files) = match self.state {
            State::Settled(text) => {
                let files = read(&self.request, &text).map(|(it, _)| it.files(&self.request));
                return Ok((text, files.unwrap_or_default()));
            }
            State::Fresh(fresh) => fresh.finish(&self.request)?,
        };
        self.request.watch(&files);
        let checked_in = self.request.settings.bindings.checked_in.as_ref();
        let Some(path) = checked_in.filter(|_| self.mode == Mode::Update) else {
            return Ok((code, files));
        };
        let path = self.request.paths.root.join(path);
        let text = Record::of(&self.request, &files, &code)?.to_text() + &code;
        path.parent().map(fs::create_dir).transpose()?;
        fs::write_if_changed(&path, &text)?;
        self.request.cargo.watch(&path);
        Ok((text, files))
    }
}

fn checked_in_or_fresh(request: &Request, mode: Mode, path: &Path) -> Result<State> {
    let absolute = request.paths.root.join(path);
    // An editor may have added a byte-order mark.
    let text =
        request.cargo.read(&absolute).map(|text| text.trim_start_matches('\u{feff}').to_owned());
    let verdict = match &text {
        Ok(text) => verify(request, mode, text),
        Err(cause) => Err(format!("the file cannot be read ({cause})")),
    };
    let reason = match verdict {
        Ok(record) => {
            return Ok(use_current(request, mode, path, &record, text.unwrap_or_default()));
        }
        Err(reason) => reason,
    };
    let problem = format!("the bindings in {} are not current: {reason}", path.display());
    if mode == Mode::Check {
        return Err(error(problem).help(HOW_TO_UPDATE));
    }
    // Any edit of a kernel gets here in an editor. Nothing is linked, so nothing can be miscalled.
    let lacks_input =
        request.lacks_launchers() || request.lacks_a_dependency() || request.lacks_project();
    if let Some(text) = text.ok().filter(|_| lacks_input) {
        request.cargo.warn(format!("{problem}; they are used only because nothing is compiled"));
        return Ok(State::Settled(text));
    }
    let fresh = start(request).map_err(|cause| cause.note(&problem))?;
    request.cargo.warn(format!("{problem}; new ones are used. To keep them, {HOW_TO_UPDATE}"));
    Ok(fresh)
}

/// Bindings that no compiler has confirmed are made anew where that is possible and may change them.
fn use_current(request: &Request, mode: Mode, path: &Path, record: &Record, text: String) -> State {
    let doubt =
        record.doubtful_macro(request).filter(|_| mode != Mode::Check && !request.is_skipped());
    let Some(name) = doubt else {
        return State::Settled(text);
    };
    let fresh = start(request);
    request.cargo.warn(format!(
        "no compiler has confirmed the bindings in {}, whose headers depend on {name}{}; {HOW_TO_UPDATE}",
        path.display(),
        if fresh.is_ok() { ", so new ones are used" } else { "" }
    ));
    fresh.unwrap_or(State::Settled(text))
}

/// `Err` says why the text of a checked-in file cannot be used.
fn verify(request: &Request, mode: Mode, text: &str) -> Result<Record, String> {
    let (record, code) = read(request, text)?;
    request.watch(&record.files(request));
    record.verify(request)?;
    if mode == Mode::Check && !record.describes(code) {
        return Err("the file was edited".to_owned());
    }
    Ok(record)
}

/// The record of a checked-in file of any format, and the code after it.
fn read<'t>(request: &Request, text: &'t str) -> Result<(Record, &'t str), String> {
    format1::read(request, text).map_or_else(|| Record::parse(text), Ok)
}

/// A build that is skipped links nothing, and must not fail for want of tools.
fn fresh_or_empty(request: &Request) -> Result<State> {
    match start(request) {
        Err(cause) if request.is_skipped() && cause.kind() == ErrorKind::Bindings => {
            request.cargo.warn(format!(
                "the bindings are empty: {}; `checked_in_bindings(..)` provides them where nothing is compiled",
                cause.message()
            ));
            Ok(State::Settled("// Nothing was compiled, and no bindings could be made.\n".into()))
        }
        other => other,
    }
}

fn start(request: &Request) -> Result<State> {
    Fresh::start(request).map(|fresh| State::Fresh(Box::new(fresh)))
}

fn read_mode(cargo: &Cargo) -> Result<Mode> {
    match cargo.word(MODE_VARIABLE)?.as_deref() {
        None => Ok(Mode::UseIfCurrent),
        Some("update") => Ok(Mode::Update),
        Some("check") => Ok(Mode::Check),
        Some(other) => Err(Error::invalid(format!("{MODE_VARIABLE}={other:?} is not known"))
            .help("use `update` to write the checked-in bindings, or `check` to verify them")),
    }
}
