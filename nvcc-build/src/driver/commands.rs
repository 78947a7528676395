//! `commands.json`, from which `cargo nvcc check` and `show` run a file's compiler as the build does.

use crate::base::collections::PushAll;
use crate::base::text::strings;
use crate::base::{Cargo, Cmd, Json, fs};
use crate::cuda::args::{self, removal};
use crate::cuda::{Archs, Family};
use crate::plan::{Config, Language, Product, SEARCH_VARIABLES, Unit};

/// It lists every unit, also those that a failed build did not get to. It is no reason to fail.
pub(super) fn write(cargo: &Cargo, config: &Config, files: Vec<Json>) {
    // These decide what a compiler reads.
    let mut names = [&args::VARIABLES[..], &SEARCH_VARIABLES].concat();
    let mut variables = Vec::new();
    for (name, value) in aside(cargo, config.tools.host.command(config.tools.toolkit.nvcc())).env {
        names.retain(|unset| *unset != name);
        variables.push(variable(&name.to_string_lossy(), value.into_string().ok()));
    }
    variables.push_all(names.iter().map(|name| variable(name, cargo.peek(name))));
    let commands = Json::Object(vec![
        ("directory", Json::text(config.paths.root.display())),
        ("variables", Json::List(variables)),
        ("files", Json::List(files)),
    ]);
    let _ = fs::write_if_changed(&config.paths.work.join("commands.json"), format!("{commands}\n"));
}

fn variable(name: &str, value: Option<String>) -> Json {
    Json::List(vec![Json::text(name), value.map_or(Json::Null, Json::Text)])
}

/// Without the options that would write among the user's files, or list nvcc's steps.
fn aside(cargo: &Cargo, nvcc: Cmd) -> Cmd {
    let options = [&removal::KEEP[..], &["-time", "-fdevice-time-trace", "-v"]].concat();
    removal::without(&options, nvcc, cargo, &args::VARIABLES)
}

pub(super) fn file(cargo: &Cargo, config: &Config, unit: &Unit) -> Json {
    let mut command = unit.uncompressed(unit.product, Archs::default()).invocation(config);
    let mut gencodes = Vec::new();
    if unit.language == Language::Cuda {
        command = aside(cargo, command);
        gencodes = unit.archs.nvcc_flags();
    }
    let response_file = command.response_file.as_ref().map_or(Json::Null, |file| {
        Json::List(vec![Json::text(file.path.display()), Json::text(&file.text)])
    });
    let for_cl = command.env.iter().rfind(|(name, _)| name == "CL");
    Json::Object(vec![
        ("source", Json::text(&unit.source)),
        ("directory", Json::text(config.paths.root.display())),
        ("group", unit.group.as_ref().map_or(Json::Null, Json::text)),
        ("variant", Json::texts(unit.variant.assignments())),
        ("command", Json::texts(command.words())),
        ("response_file", response_file),
        (
            "cl_variable",
            for_cl.map_or(Json::Null, |(_, value)| Json::text(value.to_string_lossy())),
        ),
        ("check", Json::texts(check(config, unit))),
        ("gencodes", Json::texts(gencodes)),
    ])
}

/// The arguments that stop the compiler after its front end.
fn check(config: &Config, unit: &Unit) -> Vec<String> {
    if unit.language != Language::Cuda {
        let is_cl = config.tools.host.family == Family::Msvc;
        return vec![if is_cl { "/Zs" } else { "-fsyntax-only" }.to_owned()];
    }
    // `-cuda` reads the host's side too, which a file of device code alone need not pass.
    let passes = if unit.product == Product::Object { "-cuda" } else { "-fatbin" };
    let version = config.tools.toolkit.version();
    // Before 12.4, the least that cicc can do is to write unoptimised PTX.
    let can_stop = (version.major(), version.minor()) >= (12, 4);
    let stop = if can_stop { "--fdevice-syntax-only" } else { "-Xcicc=-O0" };
    let mut words = Archs::only_ptx(unit.archs.virtuals()).gencodes("sm");
    words.extend(strings(&[passes, stop]));
    words
}
