//! A unit: one source, with all that its compiler is told.

use crate::base::{Description, Digest};
use crate::cuda::args::Invocation;
use crate::cuda::dialect::{fill, is_standard, unless_chosen};
use crate::cuda::host::link_line::{asks_for_lto, flags_for_link};
use crate::cuda::{Archs, NvccArgs, Origin, ParsingArg, Role, args};
use crate::engine::inputs::Scope;
use crate::plan::{Config, Group, Language, Settings, Source, Variant};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What a `.cu` file is compiled to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Product {
    Object,
    Fatbin,
    Ptx,
    Cubin,
}

/// One source, and all that its compiler is told.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub(crate) source: String,
    /// The source's stem and a hash of its path, in characters that are safe anywhere.
    pub(crate) name: String,
    pub(crate) group: Option<String>,
    pub(crate) variant: Variant,
    pub(crate) language: Language,
    pub(crate) product: Product,
    pub(crate) archs: Archs,
    /// Its group's, then the build's.
    pub(crate) includes: Vec<String>,
    pub(super) nvcc_flags: Vec<String>,
    pub(super) host_flags: Vec<String>,
    /// Whether `-flto` was asked for and is turned off.
    pub(crate) forgoes_host_lto: bool,
    /// `NAME` or `NAME=value`.
    pub(crate) defines: Vec<String>,
    /// Where a command of another build tool wants its object.
    object: Option<PathBuf>,
}

/// The sources of groups that are left out get no unit.
pub(crate) fn units(config: &Config, sources: &[Source], product: Product) -> Vec<Unit> {
    let units = sources.iter().map(|source| Unit::new(config, source, product));
    units.filter(|unit| !unit.archs.is_empty()).collect()
}

impl Unit {
    fn new(config: &Config, source: &Source, product: Product) -> Self {
        let group = source.group.map(|index| &config.settings.groups[index]);
        let archs = source.group.map_or(&config.tools.archs, |index| &config.group_archs[index]);
        let archs = match product {
            Product::Ptx => archs.lowest_as_ptx(),
            Product::Cubin => archs.clone().without_ptx(),
            Product::Object | Product::Fatbin => archs.clone(),
        };
        let group_name = group.map(|group| group.name.clone());
        let identity =
            [group_name.clone().unwrap_or_default(), config.paths.portable(&source.path)];
        let identity = Digest::of_parts(identity.into_iter().chain(source.variant.assignments()));
        let mut unit = Self {
            source: source.path.clone(),
            name: format!(
                "{}-{}",
                sanitise(&source.variant.stem_of(&source.path)),
                identity.short()
            ),
            group: group_name,
            variant: source.variant.clone(),
            language: source.language,
            product,
            archs,
            includes: source
                .group
                .iter()
                .flat_map(|&index| &config.group_includes[index])
                .chain(&config.includes)
                .cloned()
                .collect(),
            nvcc_flags: Vec::new(),
            host_flags: host_flags(config, group, source.language),
            forgoes_host_lto: false,
            defines: defines(&config.settings, Some(source)),
            object: None,
        };
        if source.language == Language::Cuda {
            unit.nvcc_flags = unit.own_nvcc_flags(config);
            let groups = std::iter::once(&config.settings.main).chain(group);
            unit.nvcc_flags.extend(groups.flat_map(|group| group.flags.clone()));
        }
        let is_defined = |name: &&String| unit.defines.iter().any(|it| macro_name(it) == *name);
        let undefines = config.settings.undefines.iter().filter(|name| !is_defined(name));
        let is_cuda = source.language == Language::Cuda;
        let flags = if is_cuda { &mut unit.nvcc_flags } else { &mut unit.host_flags };
        flags.extend(undefines.map(|name| format!("-U{name}")));
        if asks_for_lto(&unit.host_words(config)) && !unit.can_have_host_lto(config) {
            unit.turn_host_lto_off(config);
        }
        unit
    }

    /// A command of another build tool. It gains no flag but those of the mode and of a seed.
    pub(crate) fn launched(config: &Config, command: &Invocation) -> Self {
        let name = Self::name_of(command);
        let mut nvcc_flags = command.flags.clone();
        nvcc_flags.extend(config.mode.flag(&config.args).map(String::from));
        nvcc_flags.extend(random_seed(config, &config.args, &name));
        Self {
            source: command.source.clone(),
            name,
            group: None,
            variant: Variant::default(),
            language: Language::Cuda,
            product: Product::Object,
            archs: config.tools.archs.clone(),
            includes: Vec::new(),
            nvcc_flags,
            host_flags: Vec::new(),
            forgoes_host_lto: false,
            defines: Vec::new(),
            object: Some(config.paths.root.join(&command.object)),
        }
    }

    /// The `name` of the unit that this command gives.
    pub(crate) fn name_of(command: &Invocation) -> String {
        let stem = Variant::default().stem_of(&command.source);
        let identity = Digest::of_parts([&command.source, &command.object]);
        format!("{}-{}", sanitise(&stem), identity.short())
    }

    /// rustc's linker cannot read gcc's intermediate code, and the images of two `.cu` files clash
    /// in it. Only C and C++ files in a shared library keep `-flto`, as their compiler links them.
    fn can_have_host_lto(&self, config: &Config) -> bool {
        self.language != Language::Cuda
            && (config.settings.shared || config.tools.host.shares_lto_with_rustc)
    }

    fn turn_host_lto_off(&mut self, config: &Config) {
        self.forgoes_host_lto = true;
        if self.language != Language::Cuda {
            self.host_flags.push("-fno-lto".into());
            return;
        }
        self.nvcc_flags.push("-Xcompiler=-fno-lto".into());
        // nvcc puts this variable after all of ours, so there machine code can only be added.
        let appended = Origin::Variable(args::VARIABLES[1]);
        let mut later = config.args.iter().filter(|(origin, _)| *origin == appended);
        if later.any(|(_, arg)| arg.words.iter().any(|word| word.contains("-flto"))) {
            self.nvcc_flags.push("-Xcompiler=-ffat-lto-objects".into());
        }
    }

    /// The flags that this unit's object needs at the link.
    pub(crate) fn link_flags(&self, config: &Config) -> Vec<String> {
        let mut flags = flags_for_link(&self.host_words(config));
        if self.forgoes_host_lto {
            flags.retain(|flag| !flag.starts_with("-flto"));
        }
        flags
    }

    /// All that its host compiler is told, among other words.
    fn host_words(&self, config: &Config) -> Vec<String> {
        if self.language == Language::Cuda {
            return self.args(config).words().cloned().collect();
        }
        // The arguments have the words of response files too, though not by language.
        let has_file = self.host_flags.iter().any(|flag| flag.starts_with('@'));
        let in_files = config.args.words().filter(|_| has_file);
        in_files.chain(&self.host_flags).cloned().collect()
    }

    fn own_nvcc_flags(&self, config: &Config) -> Vec<String> {
        let settings = &config.settings;
        let is_object = self.product == Product::Object;
        // LTO compiles all that it merges for the plainest target, where a `90a` group's
        // instructions do not exist. So such a group joins the link as machine code.
        let is_lto =
            settings.lto && is_object && self.archs.all().is_subset(&config.tools.archs.all());
        let mut flags = self.archs.gencodes(if is_lto { "lto" } else { "sm" });
        let args = self.args(config);
        let is_named = args.has("-std") || args.words().any(|word| is_standard(word));
        let default = config.dialect().default_standard.filter(|_| !is_named);
        flags.extend(settings.std.as_deref().or(default).map(|std| format!("-std={std}")));
        // nvcc knows the ending in lower case only.
        if !self.source.ends_with(".cu") {
            flags.extend(["-x", "cu"].map(String::from));
        }
        let switches = [
            (settings.links_device_code() && is_object, "-rdc=true"),
            (settings.line_info && !settings.device_debug, "-lineinfo"),
            (settings.device_debug, "-G"),
            (settings.warnings == Some(false), "-w"),
            (settings.warnings_into_errors, "-Werror=all-warnings"),
        ];
        flags.extend(switches.iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_string()));

        flags.extend(config.mode.flag(&self.args(config)).map(String::from));

        // The module id, which is part of symbol names, is made from the source's absolute path
        // and, for a file with no external symbol, from a random number. These fix both, and keep
        // the ids of files in different libraries and packages apart.
        let [package, library] = [&config.package, &config.name].map(|name| sanitise(name));
        let path = format!("{package}/{library}/{}", self.name.replace('-', "_"));
        flags.push(format!("-Xcudafe=--orig_src_path_name={path}.cu"));
        flags.extend(random_seed(config, &self.args(config), &path));
        flags
    }

    #[cfg(feature = "bindgen")]
    pub(crate) fn stem(&self) -> String {
        self.variant.stem_of(&self.source)
    }

    /// For messages: the source's path, then the variant's values.
    pub(crate) fn label(&self) -> String {
        format!("{}{}", self.source, self.variant)
    }

    /// The user's arguments that reach this unit, if it is a `.cu` file.
    pub(crate) fn args(&self, config: &Config) -> NvccArgs {
        config.args.for_group(self.group.as_deref())
    }

    /// The same source with the same module id, for other images, none of them compressed.
    pub(crate) fn uncompressed(&self, product: Product, archs: Archs) -> Self {
        let mut unit = Self { product, archs, ..self.clone() };
        if self.language == Language::Cuda {
            unit.nvcc_flags = unit.archs.gencodes("sm");
            for arg in args::parse(&self.nvcc_flags) {
                if ![Role::Architecture, Role::Compression].contains(&arg.role) {
                    unit.nvcc_flags.extend(arg.words);
                }
            }
            unit.nvcc_flags.push("--no-compress".to_owned());
        }
        unit
    }

    /// The command, in a form that is the same in every checkout and output folder.
    pub(crate) fn describe(&self, config: &Config) -> Description {
        let portable = |path: &String| config.paths.portable(path);
        let is_gencode = |flag: &&String| flag.starts_with("-gencode");
        let nvcc_flags = || self.nvcc_flags.iter();
        Description::default()
            .with(
                "the kind of output",
                format!("{:?} {}", self.product, config.tools.target.triple),
            )
            .with("the source's path", portable(&self.source))
            .with_list("the architectures", nvcc_flags().filter(is_gencode))
            .with_list("the flags", nvcc_flags().filter(|flag| !is_gencode(flag)))
            .with_list("the host compiler's flags", &self.host_flags)
            .with_list("the defines", &self.defines)
            .with_list(
                "the include folders",
                self.includes.iter().chain(&config.quiet_includes).map(portable),
            )
    }

    /// The architectures are in the description already.
    pub(crate) fn scope(&self) -> Scope<'_> {
        Scope { defines: &self.defines, if_mentioned: None }
    }

    pub(crate) fn file_name(&self, config: &Config) -> String {
        let extension = match self.product {
            Product::Object => return fill(config.dialect().object, &self.name),
            Product::Fatbin => "fatbin",
            Product::Ptx => "ptx",
            Product::Cubin => "cubin",
        };
        format!("{}.{extension}", self.name)
    }

    /// Where the finished product is put.
    pub(crate) fn output(&self, config: &Config) -> PathBuf {
        let in_work_folder = || config.paths.work.join("obj").join(self.file_name(config));
        self.object.clone().unwrap_or_else(in_work_folder)
    }
}

/// Takes the place of the random number in the module id of a file with no external symbol.
fn random_seed(config: &Config, args: &NvccArgs, unique_name: &str) -> Option<String> {
    let [a, b, c, d, ..] = Digest::of(unique_name).0;
    let is_needed = config.tools.toolkit.has_random_seed && !args.has("-frandom-seed");
    is_needed.then(|| format!("--frandom-seed={}", u32::from_le_bytes([a, b, c, d]) >> 1))
}

fn host_flags(config: &Config, group: Option<&Group>, language: Language) -> Vec<String> {
    let settings = &config.settings;
    let dialect = config.dialect();
    // nvcc passes on its own flags for warnings and for the standard.
    let is_plain_host = language != Language::Cuda;
    let level = config.opt_level.parse().unwrap_or(4);
    let mut flags =
        vec![dialect.runtime[usize::from(config.static_crt)], dialect.optimisation[level.min(4)]];
    let switches = [
        (config.debug, dialect.debug),
        (language != Language::C, dialect.exceptions),
        (settings.warnings == Some(true), dialect.all_warnings),
        (is_plain_host && settings.warnings == Some(false), dialect.no_warnings),
        (is_plain_host && settings.warnings_into_errors, dialect.warnings_into_errors),
    ];
    flags.extend(switches.iter().filter(|(is_on, _)| *is_on).flat_map(|(_, words)| *words));
    let host = &config.tools.host;
    let own =
        if language == Language::Cpp { host.args.clone() } else { host.args_without_standard() };
    let mut flags: Vec<_> = own.into_iter().chain(flags.into_iter().map(String::from)).collect();
    if let (Language::Cpp, Some(std)) = (language, &settings.std) {
        flags.push((dialect.standard)(std));
    }
    flags.extend_from_slice(&settings.main.host_flags);
    flags.extend(group.iter().flat_map(|group| group.host_flags.clone()));
    flags.extend_from_slice(match language {
        Language::Cuda => &[],
        Language::C => &config.c_flags,
        Language::Cpp => &config.cpp_flags,
    });
    [host_defaults(config, group, language, &flags), flags].concat()
}

/// What makes the host compiler read a file as gcc would, in each matter that `flags` leave open.
fn host_defaults(
    config: &Config,
    group: Option<&Group>,
    language: Language,
    flags: &[String],
) -> Vec<String> {
    let dialect = config.dialect();
    let for_nvcc = config.args.for_group(group.map(|group| group.name.as_str()));
    let for_nvcc = for_nvcc.words().filter(|_| language == Language::Cuda);
    let given: Vec<_> = flags.iter().chain(for_nvcc).collect();
    if language == Language::C {
        return unless_chosen(dialect.c_defaults, &given);
    }
    let mut defaults = unless_chosen(dialect.cpp_defaults, &given);
    if language == Language::Cpp && !given.iter().any(|word| is_standard(word)) {
        defaults.extend(dialect.default_standard.map(dialect.standard));
    }
    defaults
}

/// One for each name, the last given. Without a source, those of the files that are in no group.
pub(crate) fn defines(settings: &Settings, source: Option<&Source>) -> Vec<String> {
    let group = source.and_then(|source| source.group).map(|index| &settings.groups[index]);
    let fixed = std::iter::once(&settings.main).chain(group).flat_map(|group| &group.defines);
    let varied = source.map(|source| source.variant.defines()).unwrap_or_default();
    let mut by_name = BTreeMap::new();
    for (name, value) in fixed.chain(&varied) {
        let define = value.as_ref().map_or(name.clone(), |value| format!("{name}={value}"));
        by_name.insert(macro_name(name), define);
    }
    by_name.into_values().collect()
}

/// `cc` lets a name carry parameters and a value, as in `define("N=4", None)`.
pub(crate) fn macro_name(define: &str) -> &str {
    define.split(['(', '=']).next().unwrap_or(define)
}

fn sanitise(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    name.chars().take(64).map(safe).collect()
}

/// The build's own settings, as arguments that change how a source is read.
pub(crate) fn own_parsing_args(
    settings: &Settings,
    includes: &[String],
    defines: &[String],
) -> Vec<ParsingArg> {
    let mut args: Vec<_> = includes.iter().map(|folder| ParsingArg::new("-I", folder)).collect();
    args.extend(defines.iter().map(|define| ParsingArg::new("-D", define)));
    args.extend(settings.std.iter().map(|std| ParsingArg::new("-std", std)));
    args
}
