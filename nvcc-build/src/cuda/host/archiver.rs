//! The archiver, with the arguments of `AR` and `ARFLAGS`.

use super::{Chooser, error};
use crate::base::{Cargo, Cmd, Result};
use crate::cuda::Target;

/// The letters of ar's operation and its modifiers, as Make's `ARFLAGS=rv` has them.
const MODE_LETTERS: &str = "rqcsuvDoPSTU";
/// Those that make no difference to the archives that are made here.
const IMPLIED_LETTERS: &str = "rqcsuvD";

impl Chooser<'_> {
    /// `ar`, or `lib.exe`, up to where the operation goes. It may not exist: see `check_archiver`.
    pub(crate) fn archiver(&self) -> Result<Cmd> {
        // `cc` reads these by itself, and joins all forms of the second.
        self.target.variable(self.cargo, "AR")?;
        for name in self.target.forms_of("ARFLAGS") {
            self.cargo.get(&name)?;
        }
        let mut cc = self.cc();
        if let Some(named) = self.archiver {
            let program = self.cargo.find_program(&named.to_string_lossy()).ok_or_else(|| {
                error(format!("`archiver({named:?})` names no program"))
                    .help("name ar, llvm-ar or lib.exe, or remove the call")
            })?;
            cc.archiver(program);
        }
        let command = cc.try_get_archiver().map_err(|cause| {
            let package =
                if self.target.is_msvc() { "Visual Studio's C++ build tools" } else { "binutils" };
            error(format!("no archiver was found: {cause}"))
                .help(format!("install {package}, or set AR"))
        })?;
        // It runs in another folder, where a relative path would lead nowhere.
        let program = self.cargo.find_program(&command.get_program().to_string_lossy());
        program.iter().for_each(|program| self.cargo.watch(program));
        let mut archiver = Cmd::new(program.unwrap_or(command.get_program().into()));
        for word in command.get_args().map(|word| word.to_string_lossy()) {
            let letters = word.strip_prefix('-').unwrap_or(&word);
            let are_among = |known: &str| letters.chars().all(|letter| known.contains(letter));
            if word != "--thin" && !are_among(MODE_LETTERS) {
                archiver = archiver.arg(&*word);
            } else if !are_among(IMPLIED_LETTERS) {
                self.cargo.warn(format!(
                    "{word} in AR or ARFLAGS is left out: an archive for rustc is always \
                     self-contained, indexed and free of timestamps"
                ));
            }
        }
        for (name, value) in command.get_envs() {
            archiver = archiver.env(name, value.unwrap_or_default());
        }
        Ok(self.env.iter().fold(archiver, |archiver, (name, value)| archiver.env(name, value)))
    }
}

/// For a build that makes an archive. Others need no archiver.
pub(crate) fn check_archiver(cargo: &Cargo, target: &Target, archiver: &Cmd) -> Result<()> {
    if archiver.program.is_absolute() && archiver.program.is_file() {
        return Ok(());
    }
    let program = archiver.program.display();
    match target.variable(cargo, "AR")? {
        Some((name, value)) => Err(error(format!(
            "{name}=\"{value}\" names the archiver {program}, and there is no such program"
        ))
        .help(format!("point {name} at ar, llvm-ar or lib.exe, or unset it"))),
        // `cc` may have given it a `PATH` of its own.
        None if target.is_msvc() => Ok(()),
        None => Err(error(format!("the archiver {program} was not found"))
            .help("install binutils, or name another with AR")),
    }
}
