//! A recipe is the plan that `nvcc --dryrun` prints, as data: each step's options apart from its
//! files, and which step feeds which.

mod line;
pub(super) mod parser;

#[derive(Debug, Default)]
pub(super) struct Recipe {
    pub(super) env: Vec<(String, String)>,
    /// `None` for device code alone. The first device pass then makes the module id.
    pub(super) host: Option<HostPass>,
    pub(super) passes: Vec<DevicePass>,
    pub(super) images: Vec<Image>,
    /// `None` for a lone PTX or cubin, which is then the one image.
    pub(super) fatbinary: Option<Command>,
    /// What nvcc itself printed.
    pub(super) warnings: String,
}

/// The steps that turn the source into host code around the fatbin.
#[derive(Debug)]
pub(super) struct HostPass {
    pub(super) preprocess: Command,
    pub(super) cudafe: Command,
    pub(super) compile: Command,
    /// The device pass whose launch stubs the host code includes.
    pub(super) stubs_from: usize,
}

/// The steps from the source to the PTX of one virtual architecture.
#[derive(Debug)]
pub(super) struct DevicePass {
    /// Such as `compute_80`.
    pub(super) arch: String,
    pub(super) preprocess: Command,
    pub(super) cicc: Command,
    /// Whether cicc writes its intermediate code for LTO beside the PTX.
    pub(super) makes_both: bool,
    /// A run of ptxas that only checks PTX from which no SASS is made.
    pub(super) check: Option<Command>,
}

/// One image of the fatbin.
#[derive(Debug)]
pub(super) struct Image {
    /// fatbinary's option, up to the file's name.
    pub(super) option: String,
    pub(super) pass: usize,
    pub(super) source: ImageSource,
}

#[derive(Debug)]
pub(super) enum ImageSource {
    Cicc,
    /// The intermediate code of a pass that makes both.
    SecondOutput,
    Ptxas(Ptxas),
}

#[derive(Debug)]
pub(super) struct Ptxas {
    pub(super) command: Command,
    /// Of the PTX and of the cubin, without their folder.
    pub(super) file_names: [String; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Command {
    /// As the plan names it: a path, or a name to look up in the plan's `PATH`.
    pub(super) program: String,
    pub(super) options: Vec<String>,
}

impl Recipe {
    /// The value that the plan gives a variable in the end.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        Some(&self.env.iter().rfind(|(other, _)| other == name)?.1)
    }
}

impl Command {
    /// For keys that hold the module id, which is all that the random seed changes.
    pub(super) fn options_but_seed(&self) -> Vec<String> {
        let mut options = self.options.clone();
        if let Some(at) = options.windows(2).position(|pair| pair[0] == "--frandom-seed") {
            options.drain(at..at + 2);
        }
        options
    }

    pub(super) fn has(&self, option: &str) -> bool {
        self.options.iter().any(|word| word == option)
    }

    /// The last option that starts so.
    pub(super) fn starting_with(&self, start: &str) -> Option<&str> {
        self.options.iter().rfind(|word| word.starts_with(start)).map(String::as_str)
    }
}
