//! Makes a unit of each of a script's sources, by working out the flags that it gets.

use super::unit::{random_seed, sanitise};
use super::{Config, Group, Language, Options, Product, Settings, Source, Unit};
use crate::base::Digest;
use crate::base::collections::{Gather, PushAll, SortedMap};
use crate::base::text::strings;
use crate::cuda::args;
use crate::cuda::dialect::{is_standard, unless_chosen};
use crate::cuda::host::link_line::asks_for_lto;

/// The sources of groups that are left out get no unit.
pub(crate) fn units(
    config: &Config,
    options: &Options,
    sources: &[Source],
    product: Product,
) -> Vec<Unit> {
    let units = sources.iter().map(|source| Unit::new(config, options, source, product));
    units.filter(|unit| !unit.archs.is_empty()).into_vec()
}

impl Unit {
    fn new(config: &Config, options: &Options, source: &Source, product: Product) -> Self {
        let settings = &options.settings;
        let group = source.group.map(|index| &settings.groups[index]);
        let archs = source.group.map_or(&config.tools.archs, |index| &options.group_archs[index]);
        let archs = match product {
            Product::Ptx => archs.lowest_as_ptx(),
            Product::Cubin => archs.clone().without_ptx(),
            Product::Object | Product::Fatbin => archs.clone(),
        };
        let group_includes = source.group.map_or(&[][..], |index| &options.group_includes[index]);
        let group_name = group.map(|group| group.name.clone());
        let identity =
            [group_name.clone().unwrap_or_default(), config.paths.portable(&source.path)];
        let identity = Digest::of_parts([identity.to_vec(), source.variant.assignments()].concat());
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
            includes: [group_includes, &options.includes].concat(),
            quiet_includes: options.quiet_includes.clone(),
            std: settings.std.clone(),
            host_flags: host_flags(config, options, group, source.language),
            keeps_ptx: source.language == Language::Cuda
                && settings.links_device_code()
                && !settings.groups.is_empty(),
            defines: defines(settings, Some(source)),
            ..Self::default()
        };
        if source.language == Language::Cuda {
            unit.nvcc_flags = unit.own_nvcc_flags(config, settings);
            unit.nvcc_flags.extend_from_slice(&settings.main.flags);
            unit.nvcc_flags.extend_from_slice(group.map_or(&[], |group| &group.flags));
        }
        let is_defined = |name: &&String| unit.defines.iter().any(|it| macro_name(it) == *name);
        let undefines = settings.undefines.iter().filter(|name| !is_defined(name));
        let is_cuda = source.language == Language::Cuda;
        let flags = if is_cuda { &mut unit.nvcc_flags } else { &mut unit.host_flags };
        flags.push_all(undefines.map(|name| format!("-U{name}")));
        if asks_for_lto(&unit.host_words(config)) && !unit.can_have_host_lto(config, settings) {
            unit.turn_host_lto_off(config);
        }
        unit
    }

    /// rustc's linker cannot read gcc's intermediate code, and the images of two `.cu` files clash
    /// in it. Only C and C++ files in a shared library keep `-flto`, as their compiler links them.
    fn can_have_host_lto(&self, config: &Config, settings: &Settings) -> bool {
        self.language != Language::Cuda
            && (settings.shared || config.tools.host.shares_lto_with_rustc)
    }

    fn turn_host_lto_off(&mut self, config: &Config) {
        self.forgoes_host_lto = true;
        if self.language != Language::Cuda {
            self.host_flags.push("-fno-lto".into());
            return;
        }
        self.nvcc_flags.push("-Xcompiler=-fno-lto".into());
        // nvcc puts this variable after all of ours, so there machine code can only be added.
        if asks_for_lto(&config.args.of_variable(args::VARIABLES[1]).host_flags()) {
            self.nvcc_flags.push("-Xcompiler=-ffat-lto-objects".into());
        }
    }

    fn own_nvcc_flags(&self, config: &Config, settings: &Settings) -> Vec<String> {
        let is_object = self.product == Product::Object;
        // LTO compiles all that it merges for the plainest target, where a `90a` group's
        // instructions do not exist. So such a group joins the link as machine code.
        let is_lto =
            settings.lto && is_object && self.archs.all().is_subset(&config.tools.archs.all());
        let mut flags = self.archs.gencodes(if is_lto { "lto" } else { "sm" });
        let args = self.args(config);
        let is_named = args.has("-std") || args.words().iter().any(|word| is_standard(word));
        let default = config.dialect().default_standard.filter(|_| !is_named);
        flags.push_all(settings.std.as_deref().or(default).map(|std| format!("-std={std}")));
        // nvcc knows the ending in lower case only.
        if !self.source.ends_with(".cu") {
            flags.extend(strings(&["-x", "cu"]));
        }
        if settings.links_device_code() && is_object {
            flags.push("-rdc=true".into());
        }
        flags.extend(settings.device_switches());
        if matches!(self.product, Product::Object | Product::Fatbin) {
            let toolkit = config.tools.toolkit.version();
            flags.extend(args.compression_flags(toolkit, settings.is_shipped));
        }
        flags.push_all(self.mode(config).flag(&args).map(String::from));

        // The module id, which is part of symbol names, is made from the source's absolute path
        // and, for a file with no external symbol, from a random number. These fix both, and keep
        // the ids of files in different libraries and packages apart.
        let (package, library) = (sanitise(&config.package), sanitise(&config.name));
        let path = format!("{package}/{library}/{}", self.name.replace('-', "_"));
        flags.push(format!("-Xcudafe=--orig_src_path_name={path}.cu"));
        flags.extend(random_seed(config, &args, &path));
        flags
    }
}

fn host_flags(
    config: &Config,
    options: &Options,
    group: Option<&Group>,
    language: Language,
) -> Vec<String> {
    let settings = &options.settings;
    let dialect = config.dialect();
    // nvcc passes on its own flags for warnings and for the standard.
    let is_plain_host = language != Language::Cuda;
    let level = options.opt_level.parse().unwrap_or(4);
    let mut flags =
        vec![dialect.runtime[usize::from(options.static_crt)], dialect.optimisation[level.min(4)]];
    let switches = [
        (options.debug, dialect.debug),
        (language != Language::C, dialect.exceptions),
        (settings.warnings == Some(true), dialect.all_warnings),
        (is_plain_host && settings.warnings == Some(false), dialect.no_warnings),
        (is_plain_host && settings.warnings_into_errors, dialect.warnings_into_errors),
    ];
    for (is_on, words) in switches {
        if is_on {
            flags.extend_from_slice(words);
        }
    }
    let host = &config.tools.host;
    let own =
        if language == Language::Cpp { host.args.clone() } else { host.args_without_standard() };
    let mut flags = [own, flags.into_iter().map(String::from).into_vec()].concat();
    if let (Language::Cpp, Some(std)) = (language, &settings.std) {
        flags.push((dialect.standard)(std));
    }
    flags.extend_from_slice(&settings.main.host_flags);
    flags.extend_from_slice(group.map_or(&[], |group| &group.host_flags));
    flags.extend_from_slice(match language {
        Language::Cuda => &[],
        Language::C => &options.c_flags,
        Language::Cpp => &options.cpp_flags,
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
    let for_nvcc = if language == Language::Cuda { for_nvcc.words() } else { Vec::new() };
    let given = flags.iter().chain(&for_nvcc).into_vec();
    if language == Language::C {
        return unless_chosen(dialect.c_defaults, &given);
    }
    let mut defaults = unless_chosen(dialect.cpp_defaults, &given);
    if language == Language::Cpp && !given.iter().any(|word| is_standard(word)) {
        defaults.push_all(dialect.default_standard.map(dialect.standard));
    }
    defaults
}

/// One for each name, the last given. Without a source, those of the files that are in no group.
pub(crate) fn defines(settings: &Settings, source: Option<&Source>) -> Vec<String> {
    let group = source.and_then(|source| source.group).map(|index| &settings.groups[index]);
    let of_group = group.map_or(&[][..], |group| &group.defines);
    let varied = source.map(|source| source.variant.defines()).unwrap_or_default();
    let mut by_name = SortedMap::new();
    for (name, value) in &[&settings.main.defines, of_group, &varied].concat() {
        let define = value.as_ref().map_or(name.clone(), |value| format!("{name}={value}"));
        by_name.insert(macro_name(name).to_owned(), define);
    }
    by_name.into_values().into_vec()
}

/// `cc` lets a name carry parameters and a value, as in `define("N=4", None)`.
pub(crate) fn macro_name(define: &str) -> &str {
    define.split(['(', '=']).next().unwrap_or(define)
}
