//! Reads the user's arguments, and refuses those that the tools would reject without naming them.

use crate::base::collections::Mapped;
use crate::base::encoding::Encoding;
use crate::base::{Cargo, Cmd, Error, Result};
use crate::cuda::args::ArgsReader;
use crate::cuda::{Family, NvccArgs, Origin, args, diagnostics};
use crate::plan::{Config, Settings};
use std::path::Path;

impl Settings {
    /// The flags from all sources, in the order in which nvcc reads them.
    pub(crate) fn read_args(&self, cargo: &Cargo, root: &Path) -> Result<NvccArgs> {
        let mut reader = ArgsReader::new(cargo, root);
        reader.variable(args::VARIABLES[0])?;
        reader.host_words(&Origin::Script, &self.main.host_flags);
        reader.nvcc_words(&Origin::Script, &self.main.flags);
        let undefines = self.undefines.mapped(|name| format!("-U{name}"));
        reader.nvcc_words(&Origin::Script, &undefines);
        for group in &self.groups {
            let origin = Origin::Group(group.name.clone());
            reader.host_words(&origin, &group.host_flags);
            reader.nvcc_words(&origin, &group.flags);
        }
        reader.variable(args::VARIABLES[1])?;
        let target = self.resolve_target(cargo);
        reader.host_words(&Origin::HostVariable, &target.c_flags(cargo)?);
        reader.host_words(&Origin::HostVariable, &target.words_of(cargo, "CXXFLAGS")?);
        Ok(reader.finish())
    }
}

pub(super) fn check(cargo: &Cargo, config: &Config) -> Result<()> {
    for file in config.args.values("-optf") {
        check_encoding(config, file, "nvcc")?;
    }
    // clang and cl know byte-order marks.
    if config.tools.host.family == Family::Gcc {
        for file in config.args.host_options_files() {
            check_encoding(config, file, "gcc")?;
        }
    }

    let [first, last] = args::VARIABLES;
    for (variable, other) in [(first, last), (last, first)] {
        let Some(value) = cargo.get(variable)? else {
            continue;
        };
        // nvcc is the judge of its own syntax, and reads the variable for any question.
        let nvcc = Cmd::new(config.tools.toolkit.nvcc()).env(variable, &value).env(other, "");
        if let Err(answer) = nvcc.arg("--list-gpu-code").ask() {
            if let Some(help) = diagnostics::refused_argument(&answer) {
                return Err(Error::invalid(format!("nvcc refuses what {variable} holds: {value}"))
                    .tool_output(&answer)
                    .help(help)
                    .help(format!("correct {variable}, or unset it")));
            }
        }
    }
    Ok(())
}

fn check_encoding(config: &Config, file: &str, reader: &str) -> Result<()> {
    let encoding = Encoding::of_file(&config.paths.root.join(file));
    if encoding == Encoding::Plain {
        return Ok(());
    }
    let message =
        format!("the file of options {file} is saved as {encoding}, which {reader} cannot read");
    Err(Error::invalid(message).help("save it as UTF-8 with no byte-order mark"))
}
