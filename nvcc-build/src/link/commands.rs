//! The commands that turn objects into a library.

use crate::base::collections::{Gather, Mapped, PushAll};
use crate::base::text::is_plain;
use crate::base::{Cmd, Digest, ResponseFile};
use crate::cuda::args::{Arg, words_of};
use crate::cuda::dialect::{fill, fill_all};
use crate::cuda::host::link_line::flags_that_choose_tools;
use crate::cuda::{Archs, NvccArgs, Origin, Role};
use crate::link::Runtime;
use crate::plan::command::{nvcc, with_response_file};
use crate::plan::{Config, Options};
use std::path::{Path, PathBuf};

pub(crate) fn library_file_name(config: &Config, name: &str, shared: bool) -> String {
    let dialect = config.dialect();
    fill(if shared { dialect.shared_library } else { dialect.static_library }, name)
}

/// Runs in the folder of the objects, since their paths end up in the output. `groups` are those
/// that have an object.
pub(crate) fn device_link(
    config: &Config,
    options: &Options,
    nvcc_path: &Path,
    archs: &Archs,
    groups: &[&str],
    objects: &[String],
    output: &str,
) -> Cmd {
    let settings = &options.settings;
    let host_flag =
        format!("-Xcompiler={}", config.dialect().runtime[usize::from(options.static_crt)]);
    // The object is compiled from a stub, which has to suit the same system as the others.
    let for_stub = flags_that_choose_tools(&config.args.for_group(None).words());
    let for_stub = for_stub.iter().filter(|flag| is_plain(flag));
    let (args, toolkit) = (config.args.for_groups(groups), config.tools.toolkit.version());
    let command = nvcc(config, nvcc_path)
        .args(["-dlink", "--objdir-as-tempdir", "-Wno-deprecated-gpu-targets", &host_flag])
        .args(gencodes_for_device_link(archs))
        .args(settings.lto.then_some("-dlto"))
        .args(settings.device_switches())
        .args(args.compression_flags(toolkit, settings.is_shipped))
        .args(flags_for_device_link(&args))
        .args(for_stub.map(|flag| format!("-Xcompiler={flag}")));
    with_objects(config, command, objects).args(["-o", output])
}

/// A long list goes into one of nvcc's files of options. The names hold nothing that needs quotes.
fn with_objects(config: &Config, command: Cmd, objects: &[String]) -> Cmd {
    let text = objects.join(" ");
    if text.len() < config.dialect().longest_arguments {
        return command.args(objects);
    }
    let path = config.paths.scratch.join(format!("{}.optf", Digest::of(&text).short()));
    let command = command.option("--options-file", &path);
    Cmd { response_file: Some(ResponseFile { path, args: objects.to_vec(), text }), ..command }
}

/// A group may bring `100f` to a build for `100`. nvcc refuses the two together, and the first runs
/// wherever the second does.
fn gencodes_for_device_link(archs: &Archs) -> Vec<String> {
    let families = archs.sass().into_iter().filter(|arch| arch.suffix() == Some('f'));
    let covered = families.map(|arch| format!("code=sm_{}", arch.number())).into_vec();
    let mut flags = archs.nvcc_flags();
    flags.retain(|flag| !covered.iter().any(|ending| flag.ends_with(ending)));
    flags
}

/// nvcc reads those in its variables by itself.
fn flags_for_device_link(args: &NvccArgs) -> Vec<String> {
    let registers = |arg: &Arg| arg.values.first().and_then(|count| count.parse::<u32>().ok());
    let mut chosen: Vec<&Arg> = Vec::new();
    for (origin, arg) in args.iter() {
        if matches!(origin, Origin::Variable(_))
            || ![Role::DeviceLink, Role::Compression].contains(&arg.role)
        {
            continue;
        }
        // There is one link, and nvcc warns of a second value for an option that takes one.
        let is_list = arg.option.starts_with("-X");
        let is_rival = |earlier: &&Arg| {
            earlier.option == arg.option && (!is_list || earlier.values == arg.values)
        };
        match chosen.iter().position(is_rival) {
            // The lowest limit keeps to all of them.
            Some(at) if arg.option == "-maxrregcount" && registers(chosen[at]) < registers(arg) => {
            }
            Some(at) => chosen[at] = arg,
            None => chosen.push(arg),
        }
    }
    words_of(&chosen)
}

/// Runs in `folder` and takes bare names, since `lib.exe` stores them as they are given.
pub(crate) fn archive(
    config: &Config,
    archiver: &Cmd,
    folder: &Path,
    objects: &[String],
    output: &Path,
) -> Cmd {
    let archiver = archiver.clone().cwd(folder);
    let command = archiver.args(fill_all(config.dialect().archive, output));
    with_response_file(config, command, objects.to_vec())
}

pub(crate) fn shared_library(
    config: &Config,
    objects: &[PathBuf],
    runtime: &Runtime,
    output: &Path,
) -> Cmd {
    let host = &config.tools.host;
    let mut args = objects.mapped(|path| path.display().to_string());
    args.extend(runtime.arguments(config.dialect()));
    // gcc's flags may have relative paths, and cl leaves files where it runs.
    let folder =
        if config.tools.target.is_msvc() { &config.paths.work } else { &config.paths.root };
    let command = host.command(&host.path).args(&runtime.host_flags).cwd(folder);
    let command = if config.tools.target.is_msvc() {
        command.args(["/nologo", "/LD"]).arg(format!("/Fe{}", output.display()))
    } else {
        for folder in runtime.rpaths(&config.tools.target) {
            args.push_all(["-Xlinker".to_owned(), format!("-rpath={}", folder.display())]);
        }
        let soname = library_file_name(config, &config.name, true);
        // Each library that launches kernels from kernels has a device runtime of its own, under
        // the same symbols. If one stood in for another, no kernel of theirs would be registered.
        let private = "-Wl,-Bsymbolic-functions,--exclude-libs,libcudadevrt.a";
        command.args(["-shared", private, &format!("-Wl,-soname,{soname}"), "-o"]).arg(output)
    };
    with_response_file(config, command, args)
}
