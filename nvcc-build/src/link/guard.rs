//! Makes it a link error when libraries meet of which the linker would silently pick one.
//!
//! A program has one CUDA runtime, and the linker would give both crates the first that it finds.
//! It would do the same with a function that two libraries define. So each library comes with an
//! object that is always linked, and that clashes with that of such a library.

use super::current::unless_current;
use super::libraries::{Kind, Library};
use crate::base::{Cmd, Digest, Error, ErrorKind, Result, fs};
use crate::cuda::diagnostics;
use crate::cuda::dialect::fill;
use crate::cuda::host::link_line::flags_that_choose_tools;
use crate::plan::{HostContext, HostTools};

/// Each linker prints these as the name that is defined twice. Prebuilt folders hold guards, so
/// these names and those of their groups must not change.
const TWO_TOOLKITS: &str =
    "crates_were_built_with_different_major_versions_of_CUDA__set_CUDA_HOME_to_one_toolkit";
const TWO_LIBRARIES: &str = ".is_defined_by_two_libraries";

/// `names` are as in `Objects`. `None` if there is nothing to guard.
pub(super) fn make(context: HostContext, names: &str) -> Result<Option<Library>> {
    let HostContext { paths, tools, .. } = context;
    let cuda = context.cuda_tools().map(|it| format!("cuda_{}", it.toolkit.version().major()));
    if cuda.is_none() && names.is_empty() {
        return Ok(None);
    }
    let name = format!("{}_needs_{}", context.name, cuda.as_deref().unwrap_or("its_names"));
    let archive = fill(tools.target.dialect().static_library, &name);
    let (source, commands) = commands(tools, &archive);
    let text = match cuda {
        Some(cuda) if tools.target.is_msvc() => {
            format!("#pragma detect_mismatch(\"{TWO_TOOLKITS}\", \"{cuda}\")\n")
        }
        _ => assembly(cuda.as_deref(), names),
    };

    let recipe = Digest::of(format!("{text}{} {}", commands[0], commands[1]));
    let folder = paths.work.join("guard");
    let path = folder.join(archive);
    unless_current(&folder.join("made"), recipe, std::slice::from_ref(&path), &|| {
        fs::create_empty_dir(&folder)?;
        fs::write(&folder.join(source), &text)?;
        for command in &commands {
            let message = format!("could not make the library {name}");
            diagnostics::run(&command.clone().cwd(&folder), Error::new(ErrorKind::Link, message))?;
        }
        Ok(String::new())
    })?;
    Ok(Some(Library { name, path, kind: Kind::WholeArchive }))
}

/// The name of the guard's source, and the commands that make an archive of it in its folder.
pub(crate) fn commands(tools: HostTools, archive: &str) -> (&'static str, [Cmd; 2]) {
    let (compiler, archiver) = (tools.host.command(&tools.host.path), tools.archiver.clone());
    if tools.target.is_msvc() {
        // With `/Zl` the object names no C runtime, so it suits both.
        let compile = compiler.args(["/nologo", "/c", "/Zl", "guard.cpp"]);
        let pack = archiver.args(["/nologo", &format!("/OUT:{archive}"), "guard.obj"]);
        return ("guard.cpp", [compile, pack]);
    }
    let compiler = compiler.args(flags_that_choose_tools(&tools.host.args));
    let compile = compiler.args(["-c", "guard.s", "-o", "guard.o"]);
    ("guard.s", [compile, archiver.args(["qcsD", archive, "guard.o"])])
}

/// Each symbol is defined inside a group that is named after what it stands for. The linker merges
/// equal groups, and different ones clash.
fn assembly(cuda: Option<&str>, names: &str) -> String {
    let mut text = ".section .note.GNU-stack,\"\",%progbits\n".to_owned();
    let mut define = |symbol: &str, meaning: &str| {
        text += &format!(
            ".section .rodata.nvcc_build,\"aG\",%progbits,nvcc_build_{meaning},comdat\n\
             .globl \"{symbol}\"\n.hidden \"{symbol}\"\n\"{symbol}\":\n.byte 0\n"
        );
    };
    cuda.inspect(|cuda| define(TWO_TOOLKITS, cuda));
    for line in names.lines() {
        let name = line.split_once(' ').map_or("", |(_, name)| name);
        // Only assembly code can make a name with such characters.
        if !name.is_empty() && !name.contains(['"', '\\', '@']) {
            define(&format!("{name}{TWO_LIBRARIES}"), &Digest::of(line).to_string()[..16]);
        }
    }
    text
}
