//! The commands and flags of `cargo nvcc`, and the keys and types of its JSON.

use super::assert_snapshot;
use crate::compatibility::package;
use crate::compatibility::products::cli;
use crate::compatibility::toolkit::add_fetched_toolkit;
use crate::support::Project;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The short help of a command and of all below it, by command, without the prose.
fn synopses(project: &Project, command: &str) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::new();
    let mut lines: Vec<String> = Vec::new();
    let mut section = "";
    let help = cli(project, &format!("{command} -h")).ok().stdout;
    for line in help.lines().filter(|line| !line.is_empty()) {
        if !line.starts_with(' ') {
            section = line;
            lines.extend(line.strip_prefix("Usage: ").map(str::to_owned));
            continue;
        }
        let name = line.trim().split("  ").next().unwrap();
        match section {
            "Commands:" if name != "help" => {
                all.extend(synopses(project, format!("{command} {name}").trim()));
            }
            "Arguments:" | "Options:" => {
                // A long description stands on a line of its own.
                if name.starts_with(['-', '<', '[']) {
                    lines.push(format!("    {name}"));
                }
                if let Some(start) = line.find(" [possible values") {
                    lines.last_mut().unwrap().push_str(&line[start..]);
                }
            }
            _ => {}
        }
    }
    all.insert(command.to_owned(), lines);
    all
}

#[test]
fn commands_and_flags() {
    let lines = synopses(&Project::new(&[]), "").into_values().flatten();
    assert_snapshot("cli.txt", &lines.map(|line| line + "\n").collect::<String>());
}

/// The types that were seen at each place, such as `.files[].source`.
type Shape = BTreeMap<String, BTreeSet<&'static str>>;

fn add_to_shape(shape: &mut Shape, place: &str, value: &Value) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| add_to_shape(shape, &format!("{place}[]"), item));
            "array"
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                add_to_shape(shape, &format!("{place}.{key}"), field);
            }
            "object"
        }
    };
    shape.entry(place.to_owned()).or_default().insert(kind);
}

/// The runs are chosen so that each list has an item on any machine.
#[test]
fn the_shape_of_each_json_output() {
    let mut project = package();
    add_fetched_toolkit(&mut project);
    project.set("NVCC_BUILD_MEMORY", "8G");
    let calls =
        "include=include define=FACTOR=3 file=host/area.c group=g group.file=kernels/scale.cu";
    let calls: Vec<_> = calls.split(' ').collect();
    project.build(&calls).ok();
    project.call(&[&calls[..], &["steps=false", "compile=whole"]].concat()).ok();

    let mut shapes: BTreeMap<String, Shape> = BTreeMap::new();
    let mut add = |project: &Project, command: &str, arguments: &str| {
        // A check that fails still prints its JSON.
        let run = cli(project, &format!("{command} {arguments} --json"));
        let value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
        add_to_shape(shapes.entry(command.to_owned()).or_default(), "$", &value);
    };
    add(&project, "archs", "");
    add(&project, "inspect", "target/out/libk.a --kernels --require 90");
    add(&project, "explain", "target --kernels");
    add(&project, "show", "scale.cu target");
    project.write("host/area.c", "#warning old\nint area = absent;");
    add(&project, "check", "target --file area.c");
    add(&project, "compile-commands", "target --output commands.json");
    add(&project, "cache export", "k.pack target");
    add(&project, "cache import", "k.pack");
    add(&project, "fetch", "");
    add(&project, "doctor", "");
    add(project.set("CUDA_HOME", "absent"), "doctor", "");
    for command in ["cache", "cache info", "cache prune"] {
        add(&project, command, "");
    }
    add(&project, "cache clean", "--toolkits");

    // What `launch` prints is nvcc's.
    let prints_json = |command: &&String| !["", "launch"].contains(&command.as_str());
    for command in synopses(&project, "").keys().filter(prints_json) {
        assert!(shapes.contains_key(command), "add a run of `{command}` to this test");
    }
    let commands = serde_json::from_str(&project.read("commands.json")).unwrap();
    add_to_shape(shapes.entry("compile_commands.json".to_owned()).or_default(), "$", &commands);

    let mut text = String::new();
    for (command, shape) in shapes {
        text += &format!("{command}\n");
        for (place, kinds) in shape {
            text += &format!("    {place}: {}\n", Vec::from_iter(kinds).join(" or "));
        }
    }
    assert_snapshot("cli-json.txt", &text);
}
