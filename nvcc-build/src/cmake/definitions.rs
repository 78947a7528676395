//! The variables of CMake's cache: the script's, checked, and those that carry our choices.

use crate::base::text::{is_plain, no_line_break};
use crate::base::{Cargo, Digest, Error, Result, fs};
use crate::cuda::host::check_archiver;
use crate::link::libraries;
use crate::plan::{Config, Toolchain};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

const MANAGED: [(&str, &str); 4] = [
    ("CMAKE_CUDA_ARCHITECTURES", "use CUDA_ARCHS or `default_archs(..)`"),
    ("CMAKE_CUDA_COMPILER", "set CUDACXX or CUDA_HOME in the environment"),
    ("CUDAToolkit_ROOT", "set CUDA_HOME in the environment"),
    ("CMAKE_CUDA_HOST_COMPILER", "use `ccbin(..)`"),
];

/// Our files stand in these variables, and include the script's.
const HOOKS: [(&str, &str, &str); 2] = [
    ("CMAKE_PROJECT_INCLUDE_BEFORE", "before_project.cmake", include_str!("before_project.cmake")),
    ("CMAKE_PROJECT_INCLUDE", "after_project.cmake", include_str!("after_project.cmake")),
];

/// By name. A value comes with its type, such as `:BOOL`, or with none.
#[derive(Debug, Default)]
pub(super) struct Definitions(BTreeMap<String, (String, String)>);

impl Definitions {
    pub(super) fn of_script(defines: &[(String, OsString)]) -> Result<Self> {
        let mut all = BTreeMap::new();
        for (typed_name, value) in defines {
            let (name, kind) =
                typed_name.split_at(typed_name.find(':').unwrap_or(typed_name.len()));
            let is_allowed = |c: char| c.is_alphanumeric() || "_-+./:".contains(c);
            if name.is_empty() || name.starts_with('-') || !typed_name.chars().all(is_allowed) {
                let message = format!("{typed_name:?} is not the name of a CMake variable");
                return Err(Error::invalid(message)
                    .help("give the name with no -D, and pass the value separately"));
            }
            if let Some((_, help)) = MANAGED.iter().find(|(managed, _)| *managed == name) {
                let message = format!("{name} is a variable that nvcc-build sets itself");
                return Err(Error::invalid(message).help(*help));
            }
            let value = value.to_str().ok_or_else(|| {
                Error::invalid(format!("the value of {name}, {value:?}, is not UTF-8"))
            })?;
            no_line_break(&format!("the value of {name},"), value)?;
            let is_hook = HOOKS.iter().any(|(hook, ..)| *hook == name);
            let name = if is_hook { format!("NVCC_BUILD_USER_{name}") } else { name.to_owned() };
            all.insert(name, (kind.to_owned(), value.to_owned()));
        }
        Ok(Self(all))
    }

    /// Leaves a value of the script's as it is.
    pub(super) fn add(&mut self, name: &str, value: impl Into<String>) {
        self.0.entry(name.to_owned()).or_insert((String::new(), value.into()));
    }

    fn add_path(&mut self, name: &str, path: &Path) {
        self.add(name, path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
    }

    /// `nvcc` is the toolkit's, or that of its completed view.
    pub(super) fn add_tools(&mut self, cargo: &Cargo, tools: &Toolchain, nvcc: &Path) {
        let view = nvcc.ancestors().nth(2).filter(|_| nvcc != tools.toolkit.nvcc());
        let root = view.unwrap_or(tools.toolkit.root());
        self.add_path("NVCC_BUILD_NVCC", nvcc);
        self.add_path("CMAKE_CUDA_COMPILER", nvcc);
        self.add_path("CUDAToolkit_ROOT", root);
        // For the older `find_package(CUDA)`.
        self.add_path("CUDA_TOOLKIT_ROOT_DIR", root);
        // CMake 3.25 misses conda's stub, and then has no `CUDA::cuda_driver`.
        if let Ok(driver) = libraries::find(cargo, tools, "cuda") {
            self.add_path("CUDA_cuda_driver_LIBRARY", &driver.path);
        }
        self.add_path("CMAKE_CXX_COMPILER", &tools.host.path);
        self.add_path("CMAKE_CUDA_HOST_COMPILER", &tools.host.path);

        self.add("NVCC_BUILD_ARCHITECTURES", tools.archs.cmake_list());
        // CMake compiles its test programs for the whole list, and 3.x refuses an `f` as it does.
        let first = tools.archs.all().first().map_or(0, |arch| arch.number());
        self.add("NVCC_BUILD_CHECKED_ARCHITECTURES", format!("{first}-real"));
        self.add("CMAKE_CUDA_ARCHITECTURES", tools.archs.cmake_list());

        // The `cmake` crate would take these from cargo's variables, and panic without them.
        if tools.target.triple != tools.target.host {
            self.add("CMAKE_SYSTEM_NAME", if tools.target.is_msvc() { "Windows" } else { "Linux" });
            self.add("CMAKE_SYSTEM_PROCESSOR", tools.target.cpu());
        }
    }

    /// The arguments in `CC`, `CXX`, `AR` and `ARFLAGS`. None would reach CMake by itself.
    pub(super) fn add_tool_arguments(
        &mut self,
        cargo: &Cargo,
        tools: &Toolchain,
        folder: &Path,
    ) -> Result<()> {
        let dialect = tools.target.dialect();
        // A file carries any text through CMake, Make, a shell and nvcc. Its name follows its text.
        let in_file = |args: &[String]| {
            let mut text = dialect.response_file_start.to_owned();
            text.extend(args.iter().map(|arg| (dialect.quote)(arg)));
            let path = folder.join(format!("{}.rsp", Digest::of(&text).short()));
            let word = format!("@{}", path.display()).replace(std::path::MAIN_SEPARATOR, "/");
            fs::write_if_changed(&path, text).map(|()| word)
        };
        let by_language = [
            ("C", tools.target.tool(cargo, "CC")?.1),
            ("CXX", tools.host.args.clone()),
            ("CUDA", tools.host.args_without_standard()),
        ];
        for (language, args) in by_language.iter().filter(|(_, args)| !args.is_empty()) {
            // The first way reaches CMake's test programs and links too, but takes no quotes.
            if *language != "CUDA" && args.iter().all(|arg| is_plain(arg)) {
                self.add(&format!("CMAKE_{language}_COMPILER_ARG1"), args.join(" "));
            } else {
                self.add(&format!("NVCC_BUILD_{language}_ARGUMENTS"), in_file(args)?);
            }
        }

        let archiver = &tools.archiver;
        check_archiver(cargo, &tools.target, archiver)?;
        if tools.target.variable(cargo, "AR")?.is_some() {
            self.add_path("CMAKE_AR", &archiver.program);
        }
        if archiver.args.is_empty() {
            return Ok(());
        }
        let args: Vec<_> = archiver.words().skip(1).map(String::from).collect();
        if tools.target.is_msvc() {
            self.add("CMAKE_STATIC_LINKER_FLAGS", format!("\"{}\"", in_file(&args)?));
            return Ok(());
        }
        // These are CMake's own rules, with the arguments before the operation.
        let args =
            shlex::try_join(args.iter().map(String::as_str)).unwrap_or_default().replace('$', "$$");
        for language in ["C", "CXX", "CUDA"] {
            for (rule, operation) in [("CREATE", "qc"), ("APPEND", "q")] {
                let command =
                    format!("<CMAKE_AR> {args} {operation} <TARGET> <LINK_FLAGS> <OBJECTS>");
                self.add(&format!("CMAKE_{language}_ARCHIVE_{rule}"), command);
            }
        }
        Ok(())
    }

    /// What Rust's way of linking, and cargo's profile, ask of any project.
    pub(super) fn add_profile(&mut self, cargo: &Cargo, config: &Config) {
        let build_type = match cargo.setting("OPT_LEVEL").as_deref() {
            Some("0") => "Debug",
            Some("s" | "z") => "MinSizeRel",
            _ if config.debug => "RelWithDebInfo",
            _ => "Release",
        };
        self.add("CMAKE_BUILD_TYPE", build_type);
        self.add("CMAKE_POSITION_INDEPENDENT_CODE", "ON");
        // Projects often default to shared libraries, which do not survive `cargo install`.
        self.add("BUILD_SHARED_LIBS", "OFF");
        // Without it CMake 4 refuses a project that asks for an older CMake.
        self.add("CMAKE_POLICY_VERSION_MINIMUM", "3.5");
        if config.tools.target.is_msvc() {
            self.add("CMAKE_POLICY_DEFAULT_CMP0091", "NEW");
            let runtime = if config.static_crt { "MultiThreaded" } else { "MultiThreadedDLL" };
            self.add("CMAKE_MSVC_RUNTIME_LIBRARY", runtime);
        }
    }

    /// Writes the files that run around each `project()` into `folder`.
    pub(super) fn add_hooks(&mut self, folder: &Path) -> Result<()> {
        for (variable, name, text) in HOOKS {
            fs::write_if_changed(&folder.join(name), text)?;
            self.add_path(variable, &folder.join(name));
        }
        Ok(())
    }

    pub(super) fn build_type(&self) -> &str {
        self.0.get("CMAKE_BUILD_TYPE").map_or("", |(_, value)| value)
    }

    /// The two sides of each `-D`.
    pub(super) fn arguments(&self) -> impl Iterator<Item = (String, String)> {
        self.0.iter().map(|(name, (kind, value))| {
            // CMake strips trailing blanks, then one pair of single quotes.
            let would_change = value.ends_with([' ', '\t', '\'']);
            let value = if would_change { format!("'{value}'") } else { value.clone() };
            // The `cmake` crate adds its own value unless it finds the bare name.
            let kind = if name.starts_with("CMAKE_") { "" } else { kind };
            (format!("{name}{kind}"), value)
        })
    }
}
