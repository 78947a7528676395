//! Rust declarations of C and C++ items: checked-in ones that are current, or else from libclang.

#[cfg(feature = "bindgen")]
mod header;
#[cfg(feature = "bindgen")]
mod launchers;
mod record;
mod request;

#[cfg(feature = "bindgen")]
use super::filter::Filter;
use crate::base::{Cargo, Error, ErrorKind, Paths, Result, fs};
use crate::cuda::NvccArgs;
use crate::generate::error;
use crate::plan::{BuildContext, Compiled, Configured, Settings, Source};
use record::Record;
use request::Request;
use std::path::{Path, PathBuf};

const MODE_VARIABLE: &str = "NVCC_BUILD_BINDINGS";
const HOW_TO_UPDATE: &str =
    "build once with NVCC_BUILD_BINDINGS=update, the feature `bindgen` and libclang";

/// What happens to checked-in bindings.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    UseIfCurrent,
    Update,
    Check,
}

/// Fresh Rust code, and the files that it was made from.
#[derive(Default)]
struct Generated {
    code: String,
    files: Vec<PathBuf>,
}

pub(crate) struct Bindings<'a> {
    request: Request<'a>,
    mode: Mode,
    state: State,
}

enum State {
    /// The whole text of the file.
    Settled(String),
    Fresh(Generated),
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
                State::Fresh(start(&request)?)
            }
            Some(path) => checked_in_or_fresh(&request, mode, path)?,
            None => fresh_or_empty(&request)?,
        };
        if request.lacks_launchers() && matches!(state, State::Fresh(_)) {
            cargo.warn(
                "nothing is compiled, so `bind_launchers` declares no launcher and rustc will not find them; \
                 put their calls under `#[cfg(cuda_built)]`, or provide them with `checked_in_bindings(..)`",
            );
        }
        Ok(Some(Self { request, mode, state }))
    }

    pub(crate) fn add_launchers(
        &mut self,
        context: BuildContext,
        compiled: &[Compiled],
    ) -> Result<()> {
        match &mut self.state {
            State::Fresh(generated) if self.request.settings.bindings.launchers => {
                append_launchers(context, compiled, generated)
            }
            _ => Ok(()),
        }
    }

    /// The Rust source.
    pub(crate) fn finish(self) -> Result<String> {
        let Generated { code, files } = match self.state {
            State::Settled(text) => return Ok(text),
            State::Fresh(generated) => generated,
        };
        self.request.watch(&files);
        let checked_in = self.request.settings.bindings.checked_in.as_ref();
        let Some(path) = checked_in.filter(|_| self.mode == Mode::Update) else {
            return Ok(code);
        };
        let path = self.request.paths.root.join(path);
        let text = Record::of(&self.request, &files, &code)?.to_text() + &code;
        path.parent().map(fs::create_dir).transpose()?;
        fs::write_if_changed(&path, &text)?;
        self.request.cargo.watch(&path);
        Ok(text)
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
    let Err(reason) = verdict else {
        return Ok(State::Settled(text.unwrap_or_default()));
    };
    let problem = format!("the bindings in {} are not current: {reason}", path.display());
    if mode == Mode::Check {
        return Err(error(problem).help(HOW_TO_UPDATE));
    }
    // Any edit of a kernel gets here in an editor. Nothing is linked, so nothing can be miscalled.
    let lacks_input =
        request.lacks_launchers() || request.lacks_a_tree() || request.lacks_project();
    if let Some(text) = text.ok().filter(|_| lacks_input) {
        request.cargo.warn(format!("{problem}; they are used only because nothing is compiled"));
        return Ok(State::Settled(text));
    }
    let generated = start(request).map_err(|cause| cause.note(&problem))?;
    request.cargo.warn(format!("{problem}; new ones are used. To keep them, {HOW_TO_UPDATE}"));
    Ok(State::Fresh(generated))
}

/// `Err` says why the text of a checked-in file cannot be used.
fn verify(request: &Request, mode: Mode, text: &str) -> Result<(), String> {
    let (record, code) = Record::parse(text).ok_or("nvcc-build did not write the file")?;
    request.watch(&record.files(request));
    record.verify(request)?;
    if mode == Mode::Check && !record.describes(code) {
        Err("the file was edited".to_owned())
    } else {
        Ok(())
    }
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
        other => other.map(State::Fresh),
    }
}

/// The headers' part of fresh bindings.
#[cfg(feature = "bindgen")]
fn start(request: &Request) -> Result<Generated> {
    Filter::new(request.settings)?;
    if request.headers.is_empty() { Ok(Generated::default()) } else { header::generate(request) }
}

#[cfg(feature = "bindgen")]
use launchers::append as append_launchers;

#[cfg(not(feature = "bindgen"))]
fn start(_: &Request) -> Result<Generated> {
    Err(missing_feature())
}

#[cfg(not(feature = "bindgen"))]
fn append_launchers(_: BuildContext, _: &[Compiled], _: &mut Generated) -> Result<()> {
    Err(missing_feature())
}

#[cfg(not(feature = "bindgen"))]
fn missing_feature() -> Error {
    error("generating bindings needs the feature `bindgen` of nvcc-build")
        .help("add `features = [\"bindgen\"]` to nvcc-build in [build-dependencies]")
}

fn read_mode(cargo: &Cargo) -> Result<Mode> {
    match cargo.get(MODE_VARIABLE)?.as_deref().map(str::trim) {
        None => Ok(Mode::UseIfCurrent),
        Some(word) if word.eq_ignore_ascii_case("update") => Ok(Mode::Update),
        Some(word) if word.eq_ignore_ascii_case("check") => Ok(Mode::Check),
        Some(other) => Err(Error::invalid(format!("{MODE_VARIABLE}={other:?} is not known"))
            .help("use `update` to write the checked-in bindings, or `check` to verify them")),
    }
}
