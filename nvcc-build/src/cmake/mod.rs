//! Has CMake build a project, with the tools and architectures that the driver chose.

mod configure;
mod definitions;
mod file_api;
mod link_line;
mod program;
mod tree;
mod watch;

use crate::base::text::split_words;
use crate::base::{Error, ErrorKind, Paths, Result, fs};
use crate::cuda::host::link_line::{asks_for_lto, flags_for_link};
use crate::cuda::{ArchSpec, Archs, Unsupported, args, shell};
use crate::link::NO_HOST_LTO;
use crate::plan::{Built, Config, Context, LinkLine, Location, Settings};
use definitions::Definitions;
use file_api::{Project, Target};
use program::Program;
use std::path::{Path, PathBuf};
use tree::Tree;

/// after_project.cmake adds this program, for the sake of its link line.
const PROBE: &str = "nvcc_build_probe";

/// What needs no toolkit to be judged.
pub(crate) fn check(settings: &Settings) -> Result<()> {
    Definitions::of_script(&settings.cmake.defines).map(drop)
}

pub(crate) fn build(context: Context) -> Result<Built> {
    let Context { cargo, config, .. } = context;
    let (target, tools, request) = (&config.name, &config.tools, &config.settings.cmake);
    let source_dir = source_dir(&config.paths, &request.source_dir)?;
    let program = Program::find(cargo, &tools.target, request.generator.as_deref())?;
    let tree = Tree::open(&config.paths.work)?;
    // The glue is a library that after_project.cmake adds. It holds the target's device link.
    let glue_name = format!("{target}_for_rust");

    // These symlinks are made anew each time. Make and Ninja follow them, to unchanged times.
    let nvcc = tools.toolkit.complete_nvcc(&tree.folder.join("toolkit"))?;
    crate::link::stub::add_to_completed_toolkit(tools, &nvcc)?;
    let mut definitions = Definitions::of_script(&request.defines)?;
    definitions.add_tools(cargo, tools, &nvcc);
    definitions.add_tool_arguments(cargo, tools, &tree.folder)?;
    definitions.add_profile(cargo, config);
    definitions.add_hooks(&tree.folder)?;
    definitions.add("NVCC_BUILD_TARGET", target);
    definitions.add("NVCC_BUILD_GLUE", &glue_name);
    let description = tree::describe(cargo, &program, tools, &source_dir, &definitions)?;
    let build_type = definitions.build_type();
    // Each run configures, since nothing else notices a new file that matches a glob.
    let project = tree.configure(&description, || {
        file_api::ask(&tree.build_dir)?;
        configure::run(&program, tools, &source_dir, &tree, &definitions)?;
        Project::read(&tree.build_dir, build_type)
    })?;

    let (Some(probe), Some(glue)) = (project.target(PROBE), project.target(&glue_name)) else {
        return Err(not_a_library(&project, target));
    };
    let targets = project.built_for(glue);
    let archs = images(config, &targets);
    let warnings =
        tree.build(|| program.build(context, &tree.build_dir, &glue_name, build_type))?;
    watch::emit(&source_dir, &tree, &project, &targets, cargo);

    let mut line = LinkLine::parse(&probe.link_arguments, &tree.build_dir, tools.target.is_msvc());
    line.host_flags = host_flags(context, probe, &targets);
    // A program would hold the glue's objects itself, and the libraries after it refer to them.
    for entry in &mut line.libraries {
        entry.whole_archive |=
            matches!(&entry.location, Location::File(file) if glue.artifacts.contains(file));
    }
    let own = project.target(target).filter(|own| own.is_archive_or_shared());
    let library = own.unwrap_or(glue).artifacts.first().cloned();
    Ok(Built { archs, library, link_line: Some(line), warnings, compiled: Vec::new() })
}

fn source_dir(paths: &Paths, folder: &Path) -> Result<PathBuf> {
    let folder: PathBuf = paths.root.join(folder).components().collect();
    if !folder.join("CMakeLists.txt").is_file() {
        let message = format!("there is no CMakeLists.txt in {}", folder.display());
        let help = format!("check the path; a relative one starts at {}", paths.root.display());
        return Err(Error::invalid(message).help(help));
    }
    check_path("the CMake project", &folder)?;
    check_path("the output folder", &paths.work)?;
    // CMake would shorten `link/..` by its text.
    if folder.iter().any(|name| name == "..") {
        return fs::real_path(&folder).map_err(|cause| Error::io("read", &folder, cause));
    }
    Ok(folder)
}

fn not_a_library(project: &Project, target: &str) -> Error {
    let message = match project.target(target) {
        Some(other) => format!("the CMake target {target} is of type {}", other.kind),
        None => format!("the CMake project has no target {target}"),
    };
    let libraries = project.targets.iter().filter(|other| other.can_be_linked());
    let mut names: Vec<_> = libraries.map(|library| library.name.as_str()).collect();
    names.sort_unstable();
    let names = if names.is_empty() { "none".to_owned() } else { names.join(" ") };
    Error::new(ErrorKind::CMake, message)
        .note(format!("its libraries: {names}"))
        .help("pass `compile` the name in an `add_library`, or turn it on with `define(..)`")
}

/// Read from nvcc's flags, since a target may have architectures of its own.
fn images(config: &Config, built: &[&Target]) -> Archs {
    let mut all = Archs::default();
    for target in built.iter().filter(|target| target.can_be_linked()) {
        for flags in &target.architecture_flags {
            let spec = ArchSpec::parse(&format!("the CMake target {}", target.name), flags);
            let supported = &config.tools.toolkit.supported;
            let resolved =
                spec.and_then(|spec| spec.resolve_with(supported, &Vec::new, Unsupported::Drop));
            // nvcc is the judge of a project's own flags.
            all.merge(&resolved.map(|resolved| resolved.archs).unwrap_or_default());
        }
    }
    all
}

/// The host flags that the link needs for the code that goes into the program itself. CMake has
/// linked a shared library already, and leaves these for a static one to the project.
fn host_flags(
    Context { cargo, config, .. }: Context,
    probe: &Target,
    built: &[&Target],
) -> Vec<String> {
    let mut flags = flags_for_link(config.tools.host.args.iter().chain(&probe.link_arguments));
    let is_static =
        |target: &&&Target| ["STATIC_LIBRARY", "OBJECT_LIBRARY"].contains(&target.kind.as_str());
    for target in built.iter().filter(is_static) {
        let mut words = Vec::new();
        // CMake has nvcc forward the options that it does not know.
        for arg in args::parse(&target.compile_arguments) {
            match arg.option {
                "-Xcompiler" => {
                    words.extend(arg.values.iter().flat_map(|value| split_words(value)))
                }
                _ => words.extend(arg.words),
            }
        }
        flags.extend(flags_for_link(&words));
    }
    // after_project.cmake has turned it off.
    flags.retain(|flag| flag != "-fno-lto");
    // One of the static libraries is the glue.
    if asks_for_lto(&flags) && built.iter().filter(is_static).count() > 1 {
        cargo.warn(NO_HOST_LTO);
    }
    flags
}

fn check_path(what: &str, path: &Path) -> Result<()> {
    shell::check_path(what, path)?;
    if fs::utf8(path)?.contains(';') {
        let message = format!("{what} {} has the character ; in its path", path.display());
        return Err(Error::invalid(message)
            .note("CMake would take it for a list")
            .help("rename or move it"));
    }
    Ok(())
}
