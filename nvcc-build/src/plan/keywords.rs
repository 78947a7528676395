//! The words of a source that decide what else its result depends on.

use std::sync::LazyLock;

/// The macro that lists all architectures, though few files look at it.
pub(crate) const ARCH_LIST: &str = "ARCH_LIST";
/// The macros by which code can tell the host's `-O` and `-g`.
pub(crate) const OPTIMISATION_MACROS: [&str; 5] = [
    "__OPTIMIZE",
    "__NO_INLINE__",
    "__USE_EXTERN_INLINES",
    "__USE_FORTIFY_LEVEL",
    "DWARF2_CFI_ASM",
];
/// With these, NVIDIA's front end puts a file's path into the code, and no map reaches it.
/// libstdc++ asks `__has_builtin` about the second in each file, with no parenthesis after it.
pub(crate) const FILE_NAME_WORDS: [&str; 3] =
    ["__builtin_FILE", "__builtin_source_location(", "__builtin_source_location ("];

pub(crate) fn all_keywords() -> &'static [&'static str] {
    static ALL: LazyLock<Vec<&str>> =
        LazyLock::new(|| [&[ARCH_LIST][..], &OPTIMISATION_MACROS, &FILE_NAME_WORDS].concat());
    &ALL
}
