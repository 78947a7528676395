//! `cargo-nvcc launch`: one command, in a process and with an engine of its own.

use super::{Entries, config};
use crate::base::{Cargo, Error, Result, fs, os};
use crate::compile::launched;
use crate::cuda::args::Invocation;
use crate::cuda::toolkit::probe::probe;
use crate::driver::search::engine_setup;
use crate::driver::{commands, report};
use crate::engine::{Engine, MEMORY_FOLDER_VARIABLE, Setup, Step};
use crate::plan::{Config, Context, Identity, Settings, Unit};
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus};

/// Beside each object. It holds the temporary files, and the report for `cargo nvcc explain`.
const WORK_FOLDER: &str = ".nvcc-build";
/// In reports, and in the records of what each file cost. A real package's name has a version.
pub const PACKAGE: &str = "launched";

/// `None` if the engine has done the command's work. Else the command ran, and ended like this.
pub fn run(program: &OsString, args: &[OsString]) -> Result<Option<ExitStatus>> {
    let mut plain = Command::new(program);
    plain.args(args);
    let cargo = &Cargo::of_process();
    let Some((command, config)) = understand(cargo, program, args) else {
        return os::exec(&mut plain).map(Some).map_err(|cause| cannot_run(&plain, cause));
    };
    let config = &config?;
    let engine = &Engine::open(cargo, Setup { is_launcher: true, ..engine_setup(config) })?;
    let context =
        Context { cargo, config, engine, identity: &Identity::of(cargo, config, engine)? };
    let unit = Unit::launched(config, &command, &config.paths.root.to_string_lossy());
    let (record, object) = launched::compile(context, &engine.inputs, &unit);
    let entries = Entries::of(context, &record);
    let printed = super::conclude(config, &command, object);
    cargo.print(false)?;

    // If nvcc is a script that starts `launch` again, that must not wait for the memory that we hold.
    plain.env(MEMORY_FOLDER_VARIABLE, config.paths.scratch.join("memory"));
    let ending = match printed {
        Ok(Some(printed)) => {
            let _ = std::io::stderr().write_all(printed.as_bytes());
            Ok(None)
        }
        Ok(None) => {
            let mut lane = engine.jobs.lane();
            Step::heavy("nvcc", 0.0).wait_for_slot(&mut lane).and_then(|()| supervise(&mut plain))
        }
        // Only nvcc knows all that it would print, and its exit status. Most errors come early.
        Err(error) if super::fault_in_source(&error).is_some() => supervise(&mut plain),
        Err(error) => Err(error),
    };
    let succeeded = ending.as_ref().is_ok_and(|status| status.is_none_or(|it| it.success()));
    commands::write(cargo, config, vec![entries.command]);
    report::write(context, vec![entries.report], succeeded, None);
    ending
}

/// Runs the command so that it and its children end when this process does.
fn supervise(command: &mut Command) -> Result<Option<ExitStatus>> {
    let watchdog = os::Watchdog::start(false);
    let adopted = watchdog.as_ref().map_or(Ok(()), |watchdog| watchdog.adopt(command));
    adopted.and_then(|()| command.status()).map(Some).map_err(|cause| cannot_run(command, cause))
}

fn cannot_run(command: &Command, cause: std::io::Error) -> Error {
    Error::io("run", command.get_program().as_ref(), cause)
        .help("the first word after `launch` is the compiler, as in `launch nvcc -c k.cu`")
}

/// `None` if anything is amiss that nvcc should report itself. An error is about our own variables.
fn understand(
    cargo: &Cargo,
    program: &OsString,
    args: &[OsString],
) -> Option<(Invocation, Result<Config>)> {
    let words = std::iter::once(program).chain(args).map(|word| word.to_str().map(String::from));
    let folder = std::env::current_dir().ok()?;
    let command = Invocation::read(&folder, &words.collect::<Option<Vec<_>>>()?)?;
    let settings = &Settings::default();
    let target = settings.resolve_target(cargo);
    let nvcc = config::program(cargo, &folder, &command.nvcc)?;
    let toolkit = probe(&nvcc, "named by the command", &target).ok()?;

    // The folder lies beside the object, and keeps its name when the build folder moves.
    let name = Unit::name_of(&command, "");
    let work = work_folder(&folder.join(&command.object))?;
    let paths = cargo.paths(Some(&work), &name).ok()?.for_command_in(&folder).ok()?;
    let args = config::read_args(cargo, &folder, &command).ok()?;
    let host_path = config::host_path(cargo, &folder, &args, &target)?;
    let host = config::probe_host(cargo, settings, &toolkit, &paths, &host_path)?;
    let tools = config::tools(target, host, toolkit, &args);
    Some((command, config::of_command(cargo, settings, PACKAGE, &name, paths, args, tools)))
}

/// `None` if the object's folder is missing or cannot be written.
fn work_folder(object: &Path) -> Option<std::path::PathBuf> {
    let folder = object.parent().filter(|folder| folder.is_dir())?.join(WORK_FOLDER);
    if !folder.is_dir() {
        fs::create_dir(&folder).ok()?;
        fs::write(&folder.join(".gitignore"), "*\n").ok()?;
    }
    Some(folder)
}
