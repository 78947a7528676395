//! Brings the compile commands of a CMake project into the build script.
//!
//! CMake runs a small program, the forwarder, in front of each compiler. The script compiles the
//! CUDA files itself, and gives every other compile a job slot.

#[expect(dead_code, reason = "all but its constants is compiled by `install`")]
mod client;
mod command;
mod server;

pub(crate) use command::Forwarded;
pub(crate) use server::{Answer, Compiler};

use super::definitions::Definitions;
use super::file_api::Target;
use crate::base::{Cmd, Error, ErrorKind, Result, fs};
use crate::engine::{Action, Jobs, Step, Task};
use crate::plan::Context;
use server::Server;
use std::env::consts::EXE_EXTENSION;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

const SOURCE: &str = include_str!("client.rs");

pub(super) struct Forwarder<'a> {
    jobs: &'a Jobs,
    compiler: &'a dyn Compiler,
    server: Server,
}

impl<'a> Forwarder<'a> {
    /// Puts the program into the tree's folder, and tells the project of it. `None`, and a warning,
    /// if commands cannot be forwarded here.
    pub(super) fn install(
        context: Context<'a>,
        compiler: &'a dyn Compiler,
        runs_launchers: bool,
        tree_folder: &Path,
        definitions: &mut Definitions,
    ) -> Result<Option<Self>> {
        let both = if runs_launchers {
            Server::bind().and_then(|server| Ok((server, compile(context)?)))
        } else {
            Err("this generator runs no launchers, as Ninja and Make do".to_owned())
        };
        let (server, bytes) = match both {
            Ok(both) => both,
            Err(_) if context.config.steps == Some(false) => return Ok(None),
            Err(reason) => {
                context.cargo.warn(format!(
                    "CMake runs nvcc itself, with no cache, mode or memory budget: {reason}; `steps(false)` silences this"
                ));
                return Ok(None);
            }
        };
        let folder = tree_folder.join("forwarder");
        fs::create_dir(&folder)?;
        let nvcc = definitions.get("NVCC_BUILD_NVCC").to_owned();
        fs::write_if_changed(&folder.join(client::REAL_NVCC_FILE), &nvcc)?;
        // The second is for a project that names its nvcc, and has no place for a launcher.
        for (variable, name) in
            [("NVCC_BUILD_FORWARDER", "forward"), ("NVCC_BUILD_FORWARDING_NVCC", "nvcc")]
        {
            let path = folder.join(name).with_extension(EXE_EXTENSION);
            fs::write_if_changed(&path, &bytes)?;
            // It may be run by whoever may run nvcc.
            let allow = |nvcc: Metadata| std::fs::set_permissions(&path, nvcc.permissions());
            let allowed = std::fs::metadata(&nvcc).and_then(allow);
            allowed.map_err(|cause| Error::io("write", &path, cause))?;
            definitions.add_path(variable, &path);
        }
        Ok(Some(Self { jobs: &context.engine.jobs, compiler, server }))
    }

    /// See `Compiler::review`.
    pub(super) fn review(&self, targets: &[&Target]) -> Result<String> {
        let sources = targets.iter().flat_map(|it| it.sources.iter().chain(&it.generated_sources));
        self.compiler.review(&Vec::from_iter(sources.map(PathBuf::as_path)))
    }

    /// Has `run` run the build's command, and answers the forwarders that it starts.
    pub(super) fn serve<T>(&self, command: &Cmd, run: impl FnOnce(&Cmd) -> T) -> T {
        let command = command.clone().env(client::VARIABLE, self.server.address());
        // The build tool decides when to stop, and a project may go on after a failure.
        self.jobs.keep_going();
        let usual = command::variables_of(&command);
        self.server.serve(self.jobs, self.compiler, &usual, || run(&command))
    }
}

/// The program's bytes. `Err` says why there are none.
fn compile(Context { cargo, config, engine, identity }: Context) -> Result<Vec<u8>, String> {
    let rustc = cargo.find_program(&cargo.peek("RUSTC").unwrap_or("rustc".into()));
    let rustc = rustc.ok_or("there is no rustc to compile the forwarder with")?;
    let version = Cmd::new(&rustc).arg("-vV").ask()?;
    // Cargo names the target's linker, which is of no use for this machine in a cross build.
    let linker = cargo.setting("RUSTC_LINKER").filter(|_| !config.tools.target.is_cross());
    // The host compiler stands for the system, whose C library the program needs.
    let description = (identity.programs.clone())
        .with("rustc for the forwarder", version)
        .with_list("the linker", &linker);
    let action = Action { is_local: true, ..Action::new("forwarder", description) };
    let done = Task::standalone(engine, "forwarder", "the forwarder", |task| {
        task.run(&mut engine.jobs.lane(), &action, |lane| {
            let [source, program] = ["forward.rs", "forward.exe"];
            let folder = task.scratch()?;
            fs::write(&folder.join(source), SOURCE)?;
            let command = (Cmd::new(&rustc).cwd(folder))
                .args(["--edition=2024", "--cap-lints=allow", "-Cstrip=symbols", "-Cpanic=abort"])
                .args(linker.iter().map(|linker| format!("-Clinker={linker}")))
                .args([source, "-o", program]);
            let finished =
                task.attempt(lane, &Step::light("rustc", f64::MAX), |_| command.clone())?;
            if !finished.status.success() {
                let message = format!("rustc could not compile the forwarder: {}", finished.output);
                return Err(Error::new(ErrorKind::Compile, message));
            }
            Ok(fs::read(&folder.join(program))?.into())
        })
    });
    done.map(|done| done.value).map_err(|error| error.message().to_owned())
}
