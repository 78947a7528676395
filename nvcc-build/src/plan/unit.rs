//! A unit: one source, with all that its compiler is told.

use crate::base::collections::{Mapped, PushAll};
use crate::base::{Description, Digest};
#[cfg(any(feature = "cli", feature = "cmake"))]
use crate::cuda::args::Invocation;
use crate::cuda::dialect::fill;
use crate::cuda::host::link_line::flags_for_link;
use crate::cuda::{Archs, NvccArgs, ParsingArg, Role, args};
use crate::engine::inputs::Scope;
use crate::plan::{Config, Language, Mode, Variant};
use std::path::PathBuf;

/// What a `.cu` file is compiled to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Product {
    #[default]
    Object,
    Fatbin,
    Ptx,
    Cubin,
}

/// One source, and all that its compiler is told.
#[derive(Clone, Debug, Default)]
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
    /// Folders that compilers take for the system's, and give no warnings about.
    pub(super) quiet_includes: Vec<String>,
    /// The C++ standard that the script sets.
    pub(super) std: Option<String>,
    pub(super) nvcc_flags: Vec<String>,
    pub(super) host_flags: Vec<String>,
    /// Whether `-flto` was asked for and is turned off.
    pub(crate) forgoes_host_lto: bool,
    /// Whether it is an object whose PTX is kept too, to be compared with that of other groups.
    pub(crate) keeps_ptx: bool,
    /// `NAME` or `NAME=value`.
    pub(crate) defines: Vec<String>,
    /// Where a command of another build tool wants its object.
    pub(super) object: Option<PathBuf>,
}

impl Unit {
    /// A command of another build tool. It gains no flag but those of the mode and of a seed.
    /// `folder` tells its working folder from the others of its build.
    #[cfg(any(feature = "cli", feature = "cmake"))]
    pub(crate) fn launched(config: &Config, command: &Invocation, folder: &str) -> Self {
        let name = Self::name_of(command, folder);
        let mut nvcc_flags = command.flags.clone();
        nvcc_flags.extend(config.mode.flag(&config.args).map(String::from));
        nvcc_flags.extend(random_seed(config, &config.args, &name));
        Self {
            source: command.source.clone(),
            name,
            archs: config.tools.archs.clone(),
            nvcc_flags,
            object: Some(config.paths.root.join(&command.object)),
            ..Self::default()
        }
    }

    /// The `name` of the unit that this command gives.
    #[cfg(any(feature = "cli", feature = "cmake"))]
    pub(crate) fn name_of(command: &Invocation, folder: &str) -> String {
        let stem = Variant::default().stem_of(&command.source);
        let identity = Digest::of_parts([folder, &command.source, &command.object]);
        format!("{}-{}", sanitise(&stem), identity.short())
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
    pub(super) fn host_words(&self, config: &Config) -> Vec<String> {
        if self.language == Language::Cuda {
            return self.args(config).words();
        }
        // The arguments have the words of response files too, though not by language.
        let has_file = self.host_flags.iter().any(|flag| flag.starts_with('@'));
        let in_files = if has_file { config.args.words() } else { Vec::new() };
        [in_files, self.host_flags.clone()].concat()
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

    /// How its device code is optimised.
    pub(crate) fn mode(&self, config: &Config) -> Mode {
        let of_group = self.group.as_ref().and_then(|group| config.group_modes.get(group));
        if self.language == Language::Cuda {
            *of_group.unwrap_or(&config.mode)
        } else {
            Mode::Exact
        }
    }

    /// The mode `Split` has no flag that would show in a key.
    pub(crate) fn describe_splitting(&self, config: &Config) -> Description {
        if self.mode(config) != Mode::Split {
            return Description::default();
        }
        Description::default().with("the mode", format!("Split {:?}", config.forced_parts))
    }

    /// All that changes how the source is read, if it is a `.cu` file.
    pub(crate) fn parsing_args(&self, config: &Config) -> Vec<ParsingArg> {
        let own = own_parsing_args(self.std.as_deref(), &self.includes, &self.defines);
        self.args(config).parsing(own)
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
                format!("{:?} {} {}", self.product, self.keeps_ptx, config.tools.target.triple),
            )
            .with("the source's path", portable(&self.source))
            .with_list("the architectures", nvcc_flags().filter(is_gencode))
            .with_list("the flags", nvcc_flags().filter(|flag| !is_gencode(flag)))
            .with_list("the host compiler's flags", &self.host_flags)
            .with_list("the defines", &self.defines)
            .with_list(
                "the include folders",
                self.includes.iter().chain(&self.quiet_includes).map(portable),
            )
            .and(&self.describe_splitting(config))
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
pub(super) fn random_seed(config: &Config, args: &NvccArgs, unique_name: &str) -> Option<String> {
    let [a, b, c, d, ..] = Digest::of(unique_name).0;
    let is_needed = config.tools.toolkit.has_random_seed && !args.has("-frandom-seed");
    is_needed.then(|| format!("--frandom-seed={}", u32::from_le_bytes([a, b, c, d]) >> 1))
}

pub(super) fn sanitise(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    name.chars().take(64).map(safe).collect()
}

/// The build's own settings, as arguments that change how a source is read.
pub(crate) fn own_parsing_args(
    std: Option<&str>,
    includes: &[String],
    defines: &[String],
) -> Vec<ParsingArg> {
    let mut args = includes.mapped(|folder| ParsingArg::new("-I", folder));
    args.push_all(defines.iter().map(|define| ParsingArg::new("-D", define)));
    args.push_all(std.map(|std| ParsingArg::new("-std", std)));
    args
}
