//! The variables of CMake's cache: the script's, checked, and those that carry our choices.

use super::flags::{Flags, for_cl};
use crate::base::text::{is_plain, no_line_break, split_words};
use crate::base::{Cargo, Error, Result, fs};
use crate::cuda::host::check_archiver;
use crate::link::libraries;
use crate::plan::{CMakeSettings, HostContext, HostTools, Settings, Toolchain};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MANAGED: [(&str, &str); 4] = [
    ("CMAKE_CUDA_ARCHITECTURES", "use CUDA_ARCHS or `default_archs(..)`"),
    ("CMAKE_CUDA_COMPILER", "set CUDACXX or CUDA_HOME in the environment"),
    ("CUDAToolkit_ROOT", "set CUDA_HOME in the environment"),
    ("CMAKE_CUDA_HOST_COMPILER", "use `ccbin(..)`"),
];

/// Our first file stands in this variable, and includes the script's.
const HOOK: &str = "CMAKE_PROJECT_INCLUDE_BEFORE";

/// The files that run around each `project()`.
const FILES: [(&str, &str); 4] = [
    ("before_project.cmake", include_str!("before_project.cmake")),
    ("after_project.cmake", include_str!("after_project.cmake")),
    ("find_cuda.cmake", include_str!("find_cuda.cmake")),
    ("launchers.cmake", include_str!("forwarder/launchers.cmake")),
];

#[derive(Debug)]
pub(super) struct Definitions {
    /// By name. A value comes with its type, such as `:BOOL`, or with none.
    values: BTreeMap<String, (String, String)>,
    pub(super) flags: Flags,
}

impl Definitions {
    pub(super) fn of_script(request: &CMakeSettings) -> Result<Self> {
        let mut all = BTreeMap::new();
        let switch = request.cuda_option.clone().map(|name| (name, "OFF".into()));
        for (typed_name, value) in switch.iter().chain(&request.defines) {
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
            if request.cuda_option.as_deref() == Some(name) && all.contains_key(name) {
                let message = format!("{name} is set by both `define(..)` and `cuda_option(..)`");
                return Err(
                    Error::invalid(message).help("remove the `define`, and call `cuda(..)`")
                );
            }
            let name =
                if name == HOOK { format!("NVCC_BUILD_USER_{name}") } else { name.to_owned() };
            all.insert(name, (kind.to_owned(), value.to_owned()));
        }
        Ok(Self { values: all, flags: Flags::of_script(&request.flags)? })
    }

    /// Leaves a value of the script's as it is.
    pub(super) fn add(&mut self, name: &str, value: impl Into<String>) {
        self.values.entry(name.to_owned()).or_insert((String::new(), value.into()));
    }

    /// Adds to a value of the script's.
    fn append(&mut self, name: &str, separator: &str, words: &[String]) {
        for word in words {
            let (_, value) = self.values.entry(name.to_owned()).or_default();
            *value += if value.is_empty() { "" } else { separator };
            *value += word;
        }
    }

    pub(super) fn add_path(&mut self, name: &str, path: &Path) {
        self.add(name, for_cmake(path));
    }

    /// `nvcc` is the toolkit's, or that of its completed view.
    pub(super) fn add_cuda(
        &mut self,
        context: HostContext,
        tools: &Toolchain,
        nvcc: &Path,
    ) -> Result<()> {
        let HostContext { cargo, settings, .. } = context;
        if let Some(option) = &settings.cmake.cuda_option {
            let name = option.split(':').next().unwrap_or_default();
            self.values.entry(name.to_owned()).or_default().1 = "ON".into();
        }
        let view = nvcc.ancestors().nth(2).filter(|_| nvcc != tools.toolkit.nvcc());
        let root = view.unwrap_or(tools.toolkit.root());
        self.add_path("NVCC_BUILD_NVCC", nvcc);
        self.add_path("CMAKE_CUDA_COMPILER", nvcc);
        self.add_path("CUDAToolkit_ROOT", root);
        // For the older `find_package(CUDA)`.
        self.add_path("CUDA_TOOLKIT_ROOT_DIR", root);
        // CMake 3.25 misses conda's stub, and then has no `CUDA::cuda_driver`.
        if let Some(stub) = view.map(|it| it.join("lib/stubs/libcuda.so")).filter(|it| it.exists())
        {
            self.add_path("CUDA_cuda_driver_LIBRARY", &stub);
        } else if let Ok(driver) = libraries::find(context, &tools.toolkit, "cuda") {
            self.add_path("CUDA_cuda_driver_LIBRARY", &driver.path);
        }
        self.add_path("CMAKE_CUDA_HOST_COMPILER", &tools.host.path);

        self.add("NVCC_BUILD_ARCHITECTURES", tools.archs.cmake_list());
        // CMake compiles its test programs for the whole list, and 3.x refuses an `f` as it does.
        let first = tools.archs.all().first().map_or(0, |arch| arch.number());
        self.add("NVCC_BUILD_CHECKED_ARCHITECTURES", format!("{first}-real"));
        self.add("CMAKE_CUDA_ARCHITECTURES", tools.archs.cmake_list());
        self.add("NVCC_BUILD_GENCODE_FLAGS", tools.archs.nvcc_flags().join(";"));

        let flags = self.flags.quoted_for_nvcc();
        if !flags.is_empty() {
            // CMake reads that variable only if this one is not set.
            self.add("CMAKE_CUDA_FLAGS", cargo.get("CUDAFLAGS")?.unwrap_or_default());
            self.append("CMAKE_CUDA_FLAGS", " ", &flags);
            self.append("CUDA_NVCC_FLAGS", ";", &flags);
        }
        Ok(())
    }

    /// Keeps a project that looks for CUDA by itself from finding the machine's.
    pub(super) fn hide_cuda(&mut self) {
        self.add("CMAKE_CUDA_COMPILER", "NOTFOUND");
        self.add("CMAKE_DISABLE_FIND_PACKAGE_CUDA", "ON");
        self.add("CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit", "ON");
    }

    pub(super) fn add_host(&mut self, context: HostContext) -> Result<()> {
        let HostContext { cargo, settings, tools, .. } = context;
        self.add_path("CMAKE_CXX_COMPILER", &tools.host.path);
        // The `cmake` crate reads these from the process, and does not see what `env` has set.
        let from_script = |name| -> Result<Option<String>> {
            let found = tools.target.variable(cargo, name)?;
            Ok(found.filter(|(form, _)| settings.env.contains_key(form)).map(|(_, value)| value))
        };
        if let Some(file) = from_script("CMAKE_TOOLCHAIN_FILE")? {
            self.add("CMAKE_TOOLCHAIN_FILE", file);
        }
        if let Some(folders) = from_script("CMAKE_PREFIX_PATH")? {
            self.add("NVCC_BUILD_PREFIX_PATH", folders);
        }
        if from_script("CC")?.is_some() {
            self.add("CMAKE_C_COMPILER", tools.target.tool(cargo, "CC")?.0);
        }
        for (language, variable) in [("C", "CFLAGS"), ("CXX", "CXXFLAGS")] {
            self.flags.add(language, split_words(&from_script(variable)?.unwrap_or_default()));
        }

        // The `cmake` crate would take these from cargo's variables, and panic without them. It
        // knows the names of the systems that have no CUDA.
        if tools.target.triple != tools.target.host && tools.target.check_has_cuda().is_ok() {
            self.add("CMAKE_SYSTEM_NAME", if tools.target.is_msvc() { "Windows" } else { "Linux" });
            self.add("CMAKE_SYSTEM_PROCESSOR", tools.target.cpu());
        }
        Ok(())
    }

    /// The script's flags for the host, and the arguments in `CC`, `CXX`, `AR` and `ARFLAGS`, of which
    /// none would reach CMake by itself.
    pub(super) fn add_tool_arguments(
        &mut self,
        cargo: &Cargo,
        tools: HostTools,
        folder: &Path,
    ) -> Result<()> {
        // A file carries any text through CMake, Make, a shell and nvcc.
        let in_file = |args: &[String]| {
            let file = tools.target.dialect().response_file(folder, args.to_vec());
            fs::write_if_changed(&file.path, file.text)
                .map(|()| format!("@{}", for_cmake(&file.path)))
        };
        let by_language = [
            ("C", tools.target.tool(cargo, "CC")?.1),
            ("CXX", tools.host.args.clone()),
            ("ASM", Vec::new()),
            ("CUDA", tools.host.args_without_standard()),
        ];
        for (language, mut args) in by_language {
            // These variables reach CMake's test programs and links too, but take no quotes.
            if language != "CUDA" {
                if !args.is_empty() && args.iter().all(|arg| is_plain(arg)) {
                    self.add(&format!("CMAKE_{language}_COMPILER_ARG1"), args.join(" "));
                    args.clear();
                }
                let (variable, flags) =
                    (format!("CMAKE_{language}_FLAGS"), self.flags.of(language));
                if !self.flags.are_plain(language) {
                    args.extend(flags);
                } else if self.values.contains_key(&variable) {
                    // The `cmake` crate drops its flags if the script sets the variable.
                    self.append(&variable, " ", &flags);
                }
            }
            if language == "CUDA" && tools.target.is_msvc() && !args.is_empty() {
                // nvcc would name the file in one of its own, which cl forbids.
                self.add("CMAKE_CUDA_FLAGS", cargo.get("CUDAFLAGS")?.unwrap_or_default());
                self.append("CMAKE_CUDA_FLAGS", " ", &for_cl(&args));
            } else if !args.is_empty() {
                self.add(&format!("NVCC_BUILD_{language}_ARGUMENTS"), in_file(&args)?);
            }
        }

        let archiver = tools.archiver;
        check_archiver(cargo, tools.target, archiver)?;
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
    pub(super) fn add_profile(&mut self, cargo: &Cargo, settings: &Settings, tools: HostTools) {
        let build_type = match cargo.setting("OPT_LEVEL").as_deref() {
            Some("0") => "Debug",
            Some("s" | "z") => "MinSizeRel",
            _ if cargo.setting("DEBUG").is_some_and(|debug| debug != "false") => "RelWithDebInfo",
            _ => "Release",
        };
        self.add("CMAKE_BUILD_TYPE", build_type);
        self.add("CMAKE_POSITION_INDEPENDENT_CODE", "ON");
        // Projects often default to shared libraries, which do not survive `cargo install`.
        self.add("BUILD_SHARED_LIBS", "OFF");
        // Without it CMake 4 refuses a project that asks for an older CMake.
        self.add("CMAKE_POLICY_VERSION_MINIMUM", "3.5");
        if tools.target.is_msvc() {
            self.add("CMAKE_POLICY_DEFAULT_CMP0091", "NEW");
            let runtime =
                if settings.has_static_crt(cargo) { "MultiThreaded" } else { "MultiThreadedDLL" };
            self.add("CMAKE_MSVC_RUNTIME_LIBRARY", runtime);
        }
    }

    /// Writes the files that run around each `project()` into `folder`.
    pub(super) fn add_hooks(&mut self, folder: &Path) -> Result<()> {
        for (name, text) in FILES {
            fs::write_if_changed(&folder.join(name), text)?;
        }
        self.add_path(HOOK, &folder.join("before_project.cmake"));
        Ok(())
    }

    /// The script's, whose relative path starts at `root`, or else `default`.
    pub(super) fn add_install_prefix(&mut self, root: &Path, default: &Path) -> PathBuf {
        let named = self.values.remove("CMAKE_INSTALL_PREFIX");
        let prefix = named.map_or(default.to_owned(), |(_, folder)| root.join(folder));
        self.add_path("CMAKE_INSTALL_PREFIX", &prefix);
        prefix
    }

    /// What the `cmake` crate is to put into `CMAKE_<LANG>_FLAGS`.
    pub(super) fn flags_for_crate(&self, language: &str) -> Vec<String> {
        if self.flags.are_plain(language) { self.flags.of(language) } else { Vec::new() }
    }

    /// Empty if the variable is not defined.
    pub(super) fn get(&self, name: &str) -> &str {
        self.values.get(name).map_or("", |(_, value)| value)
    }

    pub(super) fn build_type(&self) -> &str {
        self.get("CMAKE_BUILD_TYPE")
    }

    /// The two sides of each `-D`.
    pub(super) fn arguments(&self) -> impl Iterator<Item = (String, String)> {
        self.values.iter().map(|(name, (kind, value))| {
            // CMake strips trailing blanks, then one pair of single quotes.
            let would_change = value.ends_with([' ', '\t', '\'']);
            let value = if would_change { format!("'{value}'") } else { value.clone() };
            // The `cmake` crate adds its own value unless it finds the bare name.
            let kind = if name.starts_with("CMAKE_") { "" } else { kind };
            (format!("{name}{kind}"), value)
        })
    }
}

/// CMake would read a backslash as an escape.
pub(super) fn for_cmake(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
