//! Has CMake build a project, with the tools and architectures that the driver chose.

mod configure;
mod definitions;
mod file_api;
mod link_line;
mod program;
mod tree;
mod watch;

use crate::base::{Error, ErrorKind, Paths, Result, fs};
use crate::cuda::{ArchSpec, Archs, Unsupported, shell};
use crate::plan::{Built, Context, LinkLine, Location, Settings};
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
    let mut definitions = Definitions::of_script(&request.defines)?;
    definitions.add_tools(cargo, tools, &nvcc);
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
    let archs = images(context, &tree, &targets)?;
    let warnings =
        tree.build(|| program.build(context, &tree.build_dir, &glue_name, build_type))?;
    watch::emit(&source_dir, &tree, &project, &targets, cargo);

    let mut line = LinkLine::parse(&probe.link_arguments, &tree.build_dir, tools.target.is_msvc());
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
fn images(Context { cargo, config, .. }: Context, tree: &Tree, built: &[&Target]) -> Result<Archs> {
    let separable = fs::read(&tree.build_dir.join("nvcc-build/separable.txt"))?;
    let separable = String::from_utf8_lossy(&separable);
    let (mut all, mut lost_ptx) = (Archs::default(), false);
    for target in built.iter().filter(|target| target.can_be_linked()) {
        for flags in &target.architecture_flags {
            let spec = ArchSpec::parse(&format!("the CMake target {}", target.name), flags);
            let supported = &config.tools.toolkit.supported;
            let resolved =
                spec.and_then(|spec| spec.resolve_with(supported, &Vec::new, Unsupported::Drop));
            // nvcc is the judge of a project's own flags.
            let mut archs = resolved.map(|resolved| resolved.archs).unwrap_or_default();
            if separable.lines().any(|name| name == target.name) {
                lost_ptx |= !archs.ptx().is_empty();
                archs = archs.without_ptx();
            }
            all.merge(&archs);
        }
    }
    if lost_ptx {
        cargo.warn(format!(
                "a device link leaves no PTX, so the separable code of {} will not run on later generations of GPU; \
                 list each one that it needs in CUDA_ARCHS, with -real to silence this",
                config.name
            ));
    }
    Ok(all)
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
