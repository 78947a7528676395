//! The include folders and macros with which the project's headers are to be read.

use super::file_api::Target;
use crate::cuda::ParsingArg;
use crate::plan::macro_name;
use std::path::PathBuf;

/// `targets` are a program that links the libraries, and then the libraries themselves: a project
/// that says nothing of `PUBLIC` and `PRIVATE` hands no folder or macro on to such a program.
pub(super) fn of(targets: &[&Target], script_flags: &[String]) -> (Vec<PathBuf>, Vec<String>) {
    let (mut folders, mut defines) = (Vec::<PathBuf>::new(), Vec::<String>::new());
    for group in targets.iter().flat_map(|target| &target.compile_groups) {
        let mut own: Vec<&str> = group.defines.iter().map(String::as_str).collect();
        let flags = ParsingArg::among(group.flags.iter().chain(script_flags));
        let mut its_folders = group.include_dirs.clone();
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
    (folders, defines)
}
