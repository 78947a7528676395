//! Reads what CMake's old `FindCUDA` module leaves in the build folder. It runs nvcc from scripts of
//! its own, so the file API knows neither nvcc's flags nor the headers that it read.

use super::file_api::Target;
use crate::base::fs;
use std::path::PathBuf;

/// nvcc's flags for each of the target's files that the module compiles. `files` are all in the
/// build folder.
pub(super) fn flags(files: &[PathBuf], target: &Target, build_type: &str) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for object in &target.generated_sources {
        let script = format!("{}.{build_type}.cmake", fs::file_name(object));
        for file in files.iter().filter(|file| fs::file_name(file).eq_ignore_ascii_case(&script)) {
            all.extend(std::fs::read_to_string(file).map(|text| flags_in(&text, build_type)));
        }
    }
    all
}

fn flags_in(script: &str, build_type: &str) -> Vec<String> {
    let starts = [
        "set(CUDA_NVCC_FLAGS ".to_owned(),
        format!("set(CUDA_NVCC_FLAGS_{} ", build_type.to_uppercase()),
    ];
    let lists =
        script.lines().filter_map(|line| starts.iter().find_map(|it| line.strip_prefix(it)));
    let lists = lists.filter_map(|rest| Some(rest.rsplit_once(')')?.0));
    let words = lists.flat_map(|list| list.split([';', ' '])).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

/// The paths in a `.depend` file, which has one on each line, in quotes.
pub(super) fn headers_in(text: &str) -> Vec<String> {
    let paths = text.lines().filter_map(|line| line.trim().strip_prefix('"')?.strip_suffix('"'));
    paths.map(str::to_owned).collect()
}
