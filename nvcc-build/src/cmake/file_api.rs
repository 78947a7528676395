//! Asks CMake's file API about a project, and reads the answer.

use crate::base::{Cargo, Error, ErrorKind, Result, fs, os};
use crate::cuda::args::ArgsReader;
use crate::cuda::{NvccArgs, Origin};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const CLIENT: &str = "client-nvcc-build";
const CODEMODEL: &str = "codemodel-v2";
const CMAKE_FILES: &str = "cmakeFiles-v1";
const TOOLCHAINS: &str = "toolchains-v1";

/// A configured project. Every path is absolute.
pub(super) struct Project {
    /// As the first `project()` gives it.
    pub(super) name: String,
    /// By CMake's name for the language.
    pub(super) compilers: BTreeMap<String, PathBuf>,
    pub(super) targets: Vec<Target>,
    /// What the configuration read, without CMake's own modules and what it generated.
    pub(super) inputs: Vec<PathBuf>,
}

pub(super) struct Target {
    id: String,
    dependencies: Vec<String>,
    pub(super) name: String,
    /// As CMake spells it, such as `STATIC_LIBRARY`.
    pub(super) kind: String,
    /// The folder in which it is compiled.
    pub(super) build_dir: PathBuf,
    pub(super) artifacts: Vec<PathBuf>,
    /// Without the generated ones.
    pub(super) sources: Vec<PathBuf>,
    pub(super) generated_sources: Vec<PathBuf>,
    pub(super) compile_groups: Vec<CompileGroup>,
    pub(super) link_arguments: Vec<String>,
}

/// How some of a target's sources are compiled.
pub(super) struct CompileGroup {
    /// As CMake spells it, such as `CXX`.
    pub(super) language: String,
    pub(super) sources: Vec<PathBuf>,
    pub(super) flags: Vec<String>,
    /// Each as `NAME` or `NAME=value`.
    pub(super) defines: Vec<String>,
    /// Each with whether it is named as one of the system's.
    pub(super) include_dirs: Vec<(PathBuf, bool)>,
}

/// Makes the next configuration of `build_dir` write what [`Project::read`] reads.
pub(super) fn ask(build_dir: &Path) -> Result<()> {
    let queries = build_dir.join(".cmake/api/v1/query").join(CLIENT);
    fs::create_dir(&queries)?;
    [CODEMODEL, CMAKE_FILES, TOOLCHAINS]
        .iter()
        .try_for_each(|kind| fs::write(&queries.join(kind), ""))
}

impl Project {
    pub(super) fn read(build_dir: &Path, build_type: &str) -> Result<Self> {
        let replies = Replies(build_dir.join(".cmake/api/v1/reply"));
        let index = replies.index()?;
        let reply = |kind: &str| replies.follow(&index["reply"][CLIENT][kind]);

        let model = reply(CODEMODEL)?;
        let source_dir = Path::new(text(&model["paths"]["source"]));
        let configurations = items(&model["configurations"]);
        let configuration = configurations
            .iter()
            .find(|it| text(&it["name"]).eq_ignore_ascii_case(build_type))
            .or(configurations.first())
            .ok_or_else(|| replies.malformed("it has no configuration"))?;
        let targets = items(&configuration["targets"])
            .iter()
            .map(|it| Ok(Target::new(&replies.follow(it)?, source_dir, build_dir)))
            .collect::<Result<_>>()?;

        let inputs = items(&reply(CMAKE_FILES)?["inputs"])
            .iter()
            .filter(|it| it["isCMake"] != true && it["isGenerated"] != true)
            .map(|it| source_dir.join(text(&it["path"])))
            .collect();
        let mut compilers = BTreeMap::new();
        for it in items(&reply(TOOLCHAINS)?["toolchains"]) {
            compilers.insert(text(&it["language"]).into(), text(&it["compiler"]["path"]).into());
        }
        let name = text(&configuration["projects"][0]["name"]).to_owned();
        Ok(Self { name, compilers, targets, inputs })
    }

    pub(super) fn target(&self, name: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.name == name)
    }

    /// `roots` and all that building them builds. CMake lists only some of the indirect ones.
    pub(super) fn built_for<'a>(&'a self, roots: &[&'a Target]) -> Vec<&'a Target> {
        let mut found = roots.to_vec();
        let mut next = 0;
        while let Some(&target) = found.get(next) {
            for id in &target.dependencies {
                if found.iter().all(|known| known.id != *id) {
                    found.extend(self.targets.iter().find(|it| it.id == *id));
                }
            }
            next += 1;
        }
        found
    }
}

impl Target {
    pub(super) fn is_archive_or_shared(&self) -> bool {
        ["STATIC_LIBRARY", "SHARED_LIBRARY"].contains(&self.kind.as_str())
    }

    pub(super) fn can_be_linked(&self) -> bool {
        self.is_library() && self.kind != "MODULE_LIBRARY"
    }

    pub(super) fn is_library(&self) -> bool {
        self.kind.ends_with("_LIBRARY")
    }

    /// Its include folders that are named as the system's, or the others.
    pub(super) fn include_dirs(&self, of_system: bool) -> impl Iterator<Item = &Path> {
        let folders = self.compile_groups.iter().flat_map(|group| &group.include_dirs);
        folders.filter(move |(_, is_system)| *is_system == of_system).map(|(it, _)| it.as_path())
    }

    /// nvcc's flags, for each set of CUDA sources that shares them.
    pub(super) fn cuda_flags(&self) -> Vec<Vec<String>> {
        let groups = self.compile_groups.iter().filter(|group| group.language == "CUDA");
        groups.map(|group| group.flags.clone()).collect()
    }

    fn new(json: &Value, source_dir: &Path, build_dir: &Path) -> Self {
        let groups = items(&json["compileGroups"]);
        let path = |item: &Value| source_dir.join(text(&item["path"]));
        let (generated, written): (Vec<_>, Vec<_>) =
            items(&json["sources"]).iter().partition(|it| it["isGenerated"] == true);
        let group = |group: &Value| {
            let mut flags = arguments(&group["compileCommandFragments"]);
            flags.extend(group["sysroot"]["path"].as_str().map(|it| format!("--sysroot={it}")));
            let source = |index: &Value| Some(path(&json["sources"][index.as_u64()? as usize]));
            let folder = |item: &Value| (path(item), item["isSystem"] == true);
            CompileGroup {
                language: text(&group["language"]).to_owned(),
                sources: items(&group["sourceIndexes"]).iter().filter_map(source).collect(),
                flags,
                defines: (items(&group["defines"]).iter().map(|it| text(&it["define"]).into()))
                    .collect(),
                include_dirs: items(&group["includes"]).iter().map(folder).collect(),
            }
        };
        Self {
            id: text(&json["id"]).to_owned(),
            dependencies: items(&json["dependencies"])
                .iter()
                .map(|it| text(&it["id"]).to_owned())
                .collect(),
            name: text(&json["name"]).to_owned(),
            kind: text(&json["type"]).to_owned(),
            artifacts: items(&json["artifacts"])
                .iter()
                .map(|it| build_dir.join(text(&it["path"])))
                .collect(),
            sources: written.into_iter().map(path).collect(),
            generated_sources: generated.into_iter().map(path).collect(),
            build_dir: build_dir.join(text(&json["paths"]["build"])).components().collect(),
            compile_groups: groups.iter().map(group).collect(),
            link_arguments: arguments(&json["link"]["commandFragments"]),
        }
    }
}

impl CompileGroup {
    /// Its flags, then the host compiler's `more`. `folder` is where its commands run.
    pub(super) fn args(&self, cargo: &Cargo, folder: &Path, more: &[String]) -> NvccArgs {
        let mut reader = ArgsReader::new(cargo, folder);
        if self.language == "CUDA" {
            reader.nvcc_words(&Origin::Script, &self.flags);
        } else {
            reader.host_words(&Origin::Script, &self.flags);
        }
        reader.host_words(&Origin::Script, more);
        reader.finish()
    }
}

struct Replies(PathBuf);

impl Replies {
    /// The API's rule: of several indexes, the last by name is current.
    fn index(&self) -> Result<Value> {
        let files = fs::children(&self.0);
        let names = files.iter().map(|file| fs::file_name(file));
        let name = names.filter(|name| name.starts_with("index-")).max();
        self.load(name.ok_or_else(|| self.malformed("it has no index"))?)
    }

    fn follow(&self, reference: &Value) -> Result<Value> {
        match reference["jsonFile"].as_str() {
            Some(name) => self.load(name),
            None => Err(self.malformed(&format!("{reference} names no file"))),
        }
    }

    fn load(&self, name: &str) -> Result<Value> {
        let bytes = fs::read(&self.0.join(name))?;
        serde_json::from_str(&String::from_utf8_lossy(&bytes))
            .map_err(|cause| self.malformed(&format!("{name}: {cause}")))
    }

    fn malformed(&self, why: &str) -> Error {
        let message = format!("cannot use CMake's description of the project: {why}");
        Error::new(ErrorKind::CMake, message).note(format!("in {}", self.0.display()))
    }
}

/// CMake leaves out a list that is empty.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A fragment is any number of arguments, quoted for the shell of the machine that builds.
fn arguments(fragments: &Value) -> Vec<String> {
    items(fragments).iter().flat_map(|it| split(text(&it["fragment"]), os::IS_WINDOWS)).collect()
}

fn split(fragment: &str, windows: bool) -> Vec<String> {
    // Control characters stand in for what only shlex finds special: `#`, and on Windows `'`.
    let escaped = if windows {
        fragment.replace('\\', "/").replace('\'', "\u{0}")
    } else {
        fragment.to_owned()
    };
    shlex::split(&escaped.replace('#', "\u{1}"))
        .unwrap_or_else(|| vec![escaped])
        .into_iter()
        .map(|word| word.replace('\u{0}', "'").replace('\u{1}', "#"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn fragments_are_split_as_the_shell_would() {
        assert_eq!(
            split(r#" -ldl "/a b/lib'x.a" #1/libc.a"#, false),
            ["-ldl", "/a b/lib'x.a", "#1/libc.a"]
        );
        assert_eq!(
            split(r#""C:\Program Files\x.lib" Debug\o'k.lib"#, true),
            ["C:/Program Files/x.lib", "Debug/o'k.lib"]
        );
    }
}
