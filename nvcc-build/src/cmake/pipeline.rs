//! One build through CMake, start to end: configure, build, link, watch.

use super::definitions::Definitions;
use super::file_api::{Project, Target};
use super::link::Linker;
use super::link_line::{LinkLine, Location};
use super::program::Program;
use super::tree::Tree;
use super::{configure, file_api, tree, watch};
use crate::CMake;
use crate::base::cargo::Cargo;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::fs;
use crate::base::paths::Paths;
use crate::cuda::arch::{ArchSpec, Archs, Unsupported};
use crate::cuda::shell;
use crate::cuda::toolkit::Toolkit;
use crate::driver::{Output, export_headers};
use crate::generate::bindings::Bindings;
use crate::generate::info::Info;
use crate::plan::Toolchain;
use std::path::{Path, PathBuf};

/// after_project.cmake adds this program, for the sake of its link line.
const PROBE: &str = "nvcc_build_probe";

pub(crate) fn run(cmake: &CMake, target: &str) -> Result<Output> {
    let cargo = Cargo::of_process();
    let settings = &cmake.build.settings;
    crate::link::name::check("the name of a CMake target", target)?;
    let definitions = Definitions::of_script(&cmake.defines)?;
    let paths = cargo.paths(settings.out_dir.as_deref(), target)?;
    let args = settings.read_args(&cargo, &paths.root)?;
    export_headers(&cargo, settings, &paths, target)?;

    let toolkit = settings.find_toolkit(&cargo)?;
    let built = toolkit.as_ref().map(|toolkit| (toolkit, &[][..]));
    if let Some(bindings) = Bindings::begin(&cargo, settings, &paths, &args, built)? {
        let file = paths.out_dir.join(format!("{target}.rs"));
        crate::base::fs::write_if_changed(&file, bindings.finish()?)?;
    }
    let mut output = match toolkit {
        Some(toolkit) => {
            let tools = Toolchain::resolve(&cargo, settings, &args, toolkit, &paths.work)?;
            let pipeline = Pipeline { cargo: &cargo, cmake, target, paths: &paths, tools: &tools };
            pipeline.run(definitions)?
        }
        None => Output::default(),
    };
    let version = output.toolkit().map(Toolkit::version);
    let info = Info { version, archs: &output.archs, groups: &[] };
    info.emit(&paths.out_dir, target, &cargo)?;
    cargo.print(!settings.without_directives)?;
    output.warnings = cargo.warnings();
    Ok(output)
}

struct Pipeline<'a> {
    cargo: &'a Cargo,
    cmake: &'a CMake,
    target: &'a str,
    paths: &'a Paths,
    tools: &'a Toolchain,
}

impl Pipeline<'_> {
    fn run(&self, mut definitions: Definitions) -> Result<Output> {
        let Self { cargo, target, paths, tools, .. } = *self;
        let source_dir = self.source_dir()?;
        let program = Program::find(cargo, &tools.target, self.cmake.generator.as_deref())?;
        let tree = Tree::open(&paths.work)?;
        let glue_name = format!("{target}_for_rust");

        // The view is made anew each time. Make and Ninja follow its links, to unchanged times.
        let nvcc = tools.toolkit.complete_nvcc(&tree.folder.join("toolkit"))?;
        definitions.add_tools(cargo, tools, &nvcc);
        definitions.add_profile(cargo, tools);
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

        let (probe, glue) = (project.target(PROBE).zip(project.target(&glue_name)))
            .ok_or_else(|| self.not_a_library(&project))?;
        let built = project.built_for(glue);
        let archs = self.images(&tree, &built, cargo)?;
        let build = || program.build(cargo, tools, &tree.build_dir, &glue_name, build_type);
        cargo.warn(tree.build(build)?);

        let mut line =
            LinkLine::parse(&probe.link_arguments, &tree.build_dir, tools.target.is_msvc());
        // A program would hold the glue's objects itself, and the libraries after it refer to them.
        for entry in &mut line.libraries {
            entry.whole_archive |=
                matches!(&entry.location, Location::File(file) if glue.artifacts.contains(file));
        }
        Linker::new(cargo, tools, paths)?.emit(target, &line)?;
        watch::emit(&source_dir, &tree, &project, &built, cargo);

        let library = project.target(target).filter(|own| own.is_archive_or_shared());
        Ok(Output {
            toolkit: Some(tools.toolkit.clone()),
            library: library.unwrap_or(glue).artifacts.first().cloned(),
            archs,
            ..Output::default()
        })
    }

    fn source_dir(&self) -> Result<PathBuf> {
        let folder: PathBuf = self.paths.root.join(&self.cmake.source_dir).components().collect();
        if !folder.join("CMakeLists.txt").is_file() {
            let message = format!("there is no CMakeLists.txt in {}", folder.display());
            return Err(Error::invalid(message).help(format!(
                "check the path; a relative one starts at {}",
                self.paths.root.display()
            )));
        }
        check_path("the CMake project", &folder)?;
        check_path("the output folder", &self.paths.work)?;
        // CMake would shorten `link/..` by its text.
        match folder.iter().any(|name| name == "..") {
            true => fs::real_path(&folder).map_err(|cause| Error::io("read", &folder, cause)),
            false => Ok(folder),
        }
    }

    fn not_a_library(&self, project: &Project) -> Error {
        let target = self.target;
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
    fn images(&self, tree: &Tree, built: &[&Target], cargo: &Cargo) -> Result<Archs> {
        let separable = fs::read(&tree.build_dir.join("nvcc-build/separable.txt"))?;
        let separable = String::from_utf8_lossy(&separable);
        let (mut all, mut lost_ptx) = (Archs::default(), false);
        for target in built.iter().filter(|target| target.can_be_linked()) {
            for flags in &target.architecture_flags {
                let spec = ArchSpec::parse(&format!("the CMake target {}", target.name), flags);
                let supported = &self.tools.toolkit.supported;
                let resolved = spec
                    .and_then(|spec| spec.resolve_with(supported, &Vec::new, Unsupported::Drop));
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
                self.target
            ));
        }
        Ok(all)
    }
}

fn check_path(what: &str, path: &Path) -> Result<()> {
    shell::check_path(what, path)?;
    match fs::utf8(path)?.contains(';') {
        true => Err(Error::invalid(format!(
            "{what} {} has the character ; in its path",
            path.display()
        ))
        .note("CMake would take it for a list")
        .help("rename or move it")),
        false => Ok(()),
    }
}
