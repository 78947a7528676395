//! Which architectures the project's code really has, and where they differ from its own choice.

use super::file_api::Target;
use super::find_cuda;
use super::tree::Tree;
use crate::cuda::{Archs, args, toolkit};
use crate::plan::Context;
use std::collections::BTreeSet;

/// after_project.cmake writes a line for each list that it replaces: a target, a space and the list.
const REPLACED: &str = "nvcc-build/replaced-architectures";
/// Stands there for all the targets of the old `FindCUDA` module.
const OF_FIND_CUDA: &str = "*";

/// Read from nvcc's flags, since a target may have architectures of its own. It also warns of each
/// list of the project's that was replaced.
pub(super) fn of(context: Context, tree: &Tree, built: &[&Target], build_type: &str) -> Archs {
    let toolkit = &context.config.tools.toolkit;
    let gpus = || toolkit::gpus_present(context.cargo, toolkit);
    let resolve = |list: &str| toolkit.supported.images_of(list, &gpus);
    let files = tree.files();
    let replaced = std::fs::read_to_string(tree.build_dir.join(REPLACED)).unwrap_or_default();
    let from_variables = context.config.args.words();
    let mut all = Archs::default();
    for target in built.iter().filter(|target| target.is_library()) {
        let by_cmake = target.cuda_flags();
        let by_script = find_cuda::flags(&files, target, build_type);
        let mut its = Archs::default();
        for flags in by_cmake.iter().chain(&by_script) {
            let args = args::parse(&[&flags[..], &from_variables].concat());
            // With link-time optimisation, the device link turns these into machine code.
            let list = args::architecture_list(args.iter()).replace("lto_", "sm_");
            its.merge(&resolve(&list).unwrap_or_default());
        }
        for (name, list) in replaced.lines().filter_map(|line| line.split_once(' ')) {
            let applies = name == target.name && !by_cmake.is_empty()
                || name == OF_FIND_CUDA && !by_script.is_empty();
            if applies && resolve(list).as_ref() != Some(&its) {
                warn_of_replacement(context, target, list);
            }
        }
        all.merge(&its);
    }
    all
}

fn warn_of_replacement(Context { cargo, config, .. }: Context, target: &Target, list: &str) {
    let (ours, origin) = (&config.tools.archs, config.tools.archs_origin);
    cargo.warn(format!(
        "the CMake project asks for the architectures \"{list}\", and is built for {ours} (from {origin}) instead"
    ));
    let numbers: BTreeSet<_> = ours.all().iter().map(|arch| arch.number()).collect();
    for define in target.compile_groups.iter().flat_map(|group| &group.defines) {
        if named_architecture(define).is_some_and(|number| !numbers.contains(&number)) {
            cargo.warn(format!(
                "the project still compiles with -D{define}, which seems to name its own choice; \
                 if its code relies on that macro, build for that architecture"
            ));
        }
    }
}

/// 70 for a macro such as `CUDA_ARCH=700` or `MIN_SM=70`.
fn named_architecture(define: &str) -> Option<u32> {
    let (name, value) = define.split_once('=')?;
    let is_telling =
        |word: &str| ["ARCH", "ARCHITECTURE", "SM", "CAP", "CAPABILITY", "CC"].contains(&word);
    let number: u32 =
        value.parse().ok().filter(|_| name.to_uppercase().split('_').any(is_telling))?;
    let number = if number >= 300 { number / 10 } else { number };
    (30..200).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::named_architecture;

    #[test]
    fn a_macro_names_an_architecture_by_its_name_and_its_value() {
        let defines = [
            "CUDA_ARCH=700",
            "min_sm=86",
            "__ARCH__=1200",
            "SEARCH=70",
            "ARCH=1",
            "ARCH=x86",
            "SM",
        ];
        assert_eq!(
            defines.map(named_architecture),
            [Some(70), Some(86), Some(120), None, None, None, None]
        );
    }
}
