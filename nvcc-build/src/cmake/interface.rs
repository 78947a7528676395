//! How the project's headers are to be read: with which folders and macros, and by which commands.

use super::definitions::Definitions;
use super::file_api::{Project, Target};
use super::tree::Tree;
use crate::base::text::split_words;
use crate::cuda::dialect::{self, fill_all};
use crate::plan::{HostContext, Language, ProjectCommand, macro_name};
use std::path::PathBuf;

/// `targets` are a program that links the libraries, and then the libraries themselves: a project
/// that says nothing of `PUBLIC` and `PRIVATE` hands no folder or macro on to such a program.
pub(super) fn of(
    context: HostContext,
    tree: &Tree,
    targets: &[&Target],
    script_flags: &[String],
) -> (Vec<PathBuf>, Vec<String>) {
    let (mut folders, mut defines) = (Vec::<PathBuf>::new(), Vec::<String>::new());
    let groups =
        targets.iter().flat_map(|it| it.compile_groups.iter().map(move |group| (it, group)));
    for (target, group) in groups {
        let mut own: Vec<&str> = group.defines.iter().map(String::as_str).collect();
        let flags = group.args(context.cargo, &target.build_dir, script_flags).parsing(Vec::new());
        let mut its_folders: Vec<_> = group.include_dirs.iter().map(|it| it.0.clone()).collect();
        for arg in &flags {
            if arg.names_a_search_folder() {
                its_folders.push(arg.value.clone().into());
            } else if arg.option == "-D" || arg.option == "-U" {
                own.retain(|earlier| macro_name(earlier) != macro_name(&arg.value));
                own.extend((arg.option == "-D").then_some(arg.value.as_str()));
            }
        }
        for define in own {
            if defines.iter().all(|known| macro_name(known) != macro_name(define)) {
                defines.push(define.to_owned());
            }
        }
        for folder in its_folders {
            if folder.is_absolute() && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
    }
    // The toolkit's differ between machines, and are known without the project.
    let of_toolkit = context.cuda_tools().map_or(&[][..], |tools| tools.toolkit.include_dirs());
    folders.retain(|folder| {
        !folder.starts_with(tree.toolkit()) && !of_toolkit.iter().any(|it| folder.starts_with(it))
    });
    (folders, defines)
}

/// The commands that compile these targets, one for each set of sources that shares its flags.
pub(super) fn commands(
    HostContext { tools, .. }: HostContext,
    project: &Project,
    definitions: &Definitions,
    targets: &[&Target],
) -> Vec<ProjectCommand> {
    let mut commands = Vec::new();
    for target in targets {
        for group in &target.compile_groups {
            let (language, dialect) = match group.language.as_str() {
                "C" => (Language::C, tools.target.dialect()),
                "CXX" => (Language::Cpp, tools.target.dialect()),
                "CUDA" => (Language::Cuda, &dialect::GNU),
                _ => continue,
            };
            let Some(compiler) = project.compilers.get(&group.language) else { continue };
            let own = definitions.get(&format!("CMAKE_{}_COMPILER_ARG1", group.language));
            let mut command = tools.host.command(compiler).args(split_words(own));
            if language == Language::Cuda {
                command = command.arg("-forward-unknown-to-host-compiler");
                command = command.option("-ccbin", &tools.host.path);
            }
            command = command.args(group.defines.iter().map(|define| format!("-D{define}")));
            for (folder, is_system) in &group.include_dirs {
                let template = if *is_system { dialect.system_include } else { &["-I{}"] };
                command = command.args(fill_all(template, folder));
            }
            let command = command.args(&group.flags).cwd(&target.build_dir);
            commands.push(ProjectCommand { language, command, sources: group.sources.clone() });
        }
    }
    commands
}
