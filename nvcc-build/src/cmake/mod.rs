//! Has CMake build a project, with the tools and architectures that the driver chose.

mod architectures;
mod configure;
mod definitions;
mod file_api;
mod find_cuda;
mod flags;
pub(crate) mod forwarder;
mod interface;
mod link_line;
mod linking;
mod objects;
mod program;
mod source_tree;
mod targets;
mod tree;
mod watch;

use crate::base::{Error, Paths, Result, fs};
use crate::cuda::{diagnostics, shell};
use crate::plan::{Built, Configured, HostContext, Settings};
use definitions::Definitions;
use file_api::Project;
use forwarder::{Compiler, Forwarder};
use objects::Objects;
use program::Program;
use source_tree::Snapshot;
use std::path::{Path, PathBuf};
use targets::Targets;
use tree::Tree;

/// What needs no toolkit to be judged.
pub(crate) fn check(settings: &Settings) -> Result<()> {
    if settings.env.contains_key("CMAKE") {
        return Err(Error::invalid("`env` cannot choose the program with CMAKE")
            .note("the `cmake` crate reads that variable from the script's own environment")
            .help("set it for cargo, such as under [env] in .cargo/config.toml"));
    }
    targets::check(&settings.cmake)?;
    Definitions::of_script(&settings.cmake).map(drop)
}

/// `compiler` makes the objects of CUDA files, in a build that has a toolkit.
pub(crate) fn build(context: HostContext, compiler: Option<&dyn Compiler>) -> Result<Built> {
    let HostContext { cargo, paths, tools, .. } = context;
    let request = &context.settings.cmake;
    let source_dir = source_dir(paths, request.source_dir.as_deref().unwrap_or(&paths.root))?;
    // Bindings are made only after the build, which may take minutes.
    let headers = &context.settings.bindings.headers;
    if let Some(absent) = headers.iter().find(|header| !paths.root.join(header).is_file()) {
        return Err(paths.missing("the header", absent));
    }
    let program = Program::find(cargo, tools.target, request.generator.as_deref())?;
    let tree = Tree::open(&paths.work)?;
    let mut definitions = definitions(context, &program, &tree)?;
    let forwarder = match context.cuda.zip(compiler) {
        Some((cuda, compiler)) => {
            let runs_launchers = program.runs_launchers();
            Forwarder::install(cuda, compiler, runs_launchers, &tree.folder, &mut definitions)?
        }
        None => None,
    };
    let own_prefix = tree.folder.join("install");
    let prefix = definitions.add_install_prefix(&paths.root, &own_prefix);
    let description = tree::describe(context, &program, &source_dir, &definitions)?;
    let build_type = definitions.build_type();

    let before = Snapshot::take(paths, &source_dir);
    let mut rewritten = Vec::new();
    // Each run configures, since nothing else notices a new file that matches a glob.
    let project = tree.configure(&description, || {
        let configure = || configure::run(context, &program, &source_dir, &tree, &definitions);
        configure()?;
        rewritten = before.rewritten_files(&Snapshot::take(paths, &source_dir), configure)?;
        Project::read(&tree.build_dir, build_type)
    })?;

    let targets = Targets::find(context, &project, &tree)?;
    let names = targets.names_to_build(&program);
    let script_flags = definitions.flags.for_host();
    let objects =
        Objects { context, tree: &tree, project: &project, script_flags: &script_flags, compiler };
    let warnings = tree.build(|| {
        let wanted = targets.built(&project);
        let earlier = forwarder.as_ref().map(|it| it.review(&wanted)).transpose()?;
        objects.remove_outdated()?;
        let fresh = program.build(context, forwarder.as_ref(), &tree.build_dir, &names, build_type);
        objects.record_new()?;
        Ok(diagnostics::without_repeats(&(earlier.unwrap_or_default() + &fresh?)))
    })?;
    let built = targets.built(&project);
    // An earlier build may have installed files that this one does not.
    fs::remove(&own_prefix)?;
    if request.installs {
        program.install(context, &tree.build_dir, build_type)?;
        fs::create_dir(&prefix)?;
        cargo.metadata("root", &prefix.to_string_lossy());
    }
    let read = watch::emit(context, &source_dir, &tree, &project, &built);
    let unwatched =
        before.restore_times(paths, &source_dir, watch::left_out(context, rewritten, &read));

    let (include_dirs, defines) =
        interface::of(context, &tree, &targets.probe_and_linked(), &script_flags);
    let mut linked = project.built_for(&[targets.glue]).split_off(1);
    linked.retain(|target| target.is_library() && !headers.is_empty());
    let archs = context.cuda.map(|cuda| architectures::of(cuda, &tree, &built, build_type));
    Ok(Built {
        archs: archs.unwrap_or_default(),
        library: targets.library(),
        link_line: linking::line(context, &tree, &project, &targets, &script_flags)?,
        warnings,
        compiled: Vec::new(),
        project: Some(Configured {
            install_dir: request.installs.then_some(prefix),
            unwatched,
            commands: interface::commands(context, &project, &definitions, &linked),
            build_dir: tree.build_dir.clone(),
            include_dirs,
            defines,
        }),
    })
}

fn definitions(context: HostContext, program: &Program, tree: &Tree) -> Result<Definitions> {
    let HostContext { cargo, settings, tools, .. } = context;
    let mut definitions = Definitions::of_script(&settings.cmake)?;
    if let Some(cuda_tools) = context.cuda_tools() {
        // These symlinks are made anew each time. Make and Ninja follow them, to unchanged times.
        let nvcc = cuda_tools.toolkit.complete_nvcc(&tree.toolkit())?;
        crate::link::stub::add_to_completed_toolkit(context, &cuda_tools.toolkit, &nvcc)?;
        definitions.add_cuda(context, cuda_tools, &nvcc)?;
    } else {
        definitions.hide_cuda();
    }
    definitions.add_host(context)?;
    definitions.add_tool_arguments(cargo, tools, &tree.folder)?;
    definitions.add_profile(cargo, settings, tools);
    if program.generator.as_deref() == Some("Ninja Multi-Config") {
        // Its own list has no MinSizeRel.
        definitions.add("CMAKE_CONFIGURATION_TYPES", definitions.build_type().to_owned());
    }
    definitions.add_hooks(&tree.folder)?;
    definitions.add("NVCC_BUILD_TARGETS", targets::linked_names(context).join(";"));
    definitions.add("NVCC_BUILD_GLUE", targets::glue_name(context));
    Ok(definitions)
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
