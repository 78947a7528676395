//! The options that a replayed step may have: those known to read no file that is not in its key,
//! to write none that is not kept, and to put no line number into the output unnoticed.
//!
//! In these lists `*` ends a prefix, and ` _` marks an option whose value is the next word.

use crate::base::Result;

const GCC: &[&str] = &[
    "-I _",
    "-idirafter _",
    "-idirafter*",
    "-D*",
    "-U*",
    "-I*",
    "-isystem _",
    "-isystem*",
    "-iquote _",
    "-include _",
    "-std=*",
    "-O*",
    "-m*",
    "-w",
    "-W*",
    "-pedantic",
    "-pedantic-errors",
    "-pthread",
    "-g",
    "-g0",
    "-g1",
    "-g2",
    "-gdwarf-4",
    "-gdwarf-5",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fexceptions",
    "-fno-exceptions",
    "-fno-rtti",
    "-fpermissive",
    "-fvisibility*",
    "-fno-strict-aliasing",
    "-fno-omit-frame-pointer",
    "-ffunction-sections",
    "-fdata-sections",
    "-ffast-math",
    "-fstack-protector*",
    "-frandom-seed=*",
    "-ffile-prefix-map=*",
    "-fdebug-prefix-map=*",
    "-fmacro-prefix-map=*",
    "-fopenmp",
    "-fopenmp-simd",
    "-fsanitize=*",
    "-fno-sanitize=*",
    "-fno-sanitize-recover*",
    "-fsanitize-address-use-after-scope",
    "-fno-lto",
    "-fno-plt",
    "-fno-common",
    "-fwrapv",
    "-fno-math-errno",
    "-fno-finite-math-only",
    "-ffp-contract=*",
    "-funroll-loops",
    "-ftree-vectorize",
    "-fstack-clash-protection",
    "-fcf-protection*",
    "-fasynchronous-unwind-tables",
    "-fmessage-length=*",
    "-fdiagnostics-color=*",
    "-ftemplate-backtrace-limit=*",
    "-pipe",
];
/// Those of them whose next word is a path.
pub(super) const GCC_PATH_OPTIONS: [&str; 5] =
    ["-I", "-isystem", "-iquote", "-idirafter", "-include"];
/// `-W` also passes options on to other programs.
const GCC_EXCEPTIONS: &[&str] = &["-Wa,*", "-Wl,*", "-Wp,*", "-I-"];

/// cudafe++ and cicc share a C++ front end.
const FRONT_END: &[&str] = &[
    "--c++*",
    "--gnu_version=*",
    "--display_error_number",
    "--orig_src_file_name _",
    "--orig_src_path_name _",
    "--orig_src_path_name=*",
    "--allow_managed",
    "--static-host-stub",
    "--device-hidden-visibility",
    "--extended-lambda",
    "--relaxed_constexpr",
    "--device-c",
    "--debug_mode",
    "--simt-only",
    "--frandom-seed _",
    "--promote_warnings",
    "-w",
    "--diag_suppress=*",
    "--diag_suppress _",
    "--diag_error=*",
    "--diag_warning=*",
    "--unsigned_chars",
    "--unsigned_wchar_t",
    "--arm_sve",
    "--m64",
    "--parse_templates",
    "--no_exceptions",
    "--host-stub-linkage-explicit",
    "--arm_cross_compiler",
    "--clang",
    "--clang_version=*",
    "--unicode_source_kind=*",
];

const CICC: &[&str] = &[
    "-m64",
    "--no-version-ident",
    "-ftz=*",
    "-prec_div=*",
    "-prec_sqrt=*",
    "-fmad=*",
    "-fast-math",
    "--gen_div_approx_ftz",
    "-tused",
    "-lto",
    "-g",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-generate-line-info",
    "-inline-info",
    "-maxreg _",
    "-Werror",
    "-kernel-params-are-restrict",
    "-split-compile _",
    "-split-compile=*",
    "--Ofast-compile=*",
    "-extra-device-vectorization",
];

/// The long and short names in ptxas's help, without their dashes. Left out are the options that name
/// a file, and those that make it print something in place of compiling.
const PTXAS_SWITCHES: &str = "\
    compile-as-tools-patch astoolspatch compile-only c compiler-annotations annotate device-debug g \
    disable-optimizer-constants disable-optimizer-consts disable-warnings w dont-merge-basicblocks \
    no-bb-merge extensible-whole-program ewp g-tensor-memory-access-check g-tmem-access-check \
    generate-line-info lineinfo gno-fabric-access-check gno-tensor-memory-access-check \
    gno-tmem-access-check jobserver legacy-bar-warp-wide-behavior make-errors-visible-at-exit \
    optimize-float-atomics opt-fp-atomics override-directive-values preserve-relocs return-at-end \
    ret-end sp-bounds-check suppress-async-bulk-multicast-advisory-warning suppress-debug-info \
    suppress-double-demote-warning suppress-position-independent-code-warning \
    suppress-sparse-mma-advisory-info suppress-stack-size-warning verbose v verbose2 v2 \
    warn-on-double-precision-use warn-double-usage warn-on-local-memory-usage warn-lmem-usage \
    warn-on-spills warn-spills warning-as-error Werror";
/// The value is the next word, or follows `=`.
const PTXAS_WITH_VALUES: &str = "\
    Ofast-compile Ofc allow-expensive-optimizations def-load-cache dlcm def-store-cache dscm \
    device-function-maxrregcount func-maxrregcount device-stack-protector enable-func-clone-sc entry \
    e fmad force-load-cache flcm force-store-cache fscm gpu-name arch input-as-string ias machine \
    maxntid maxrregcount minnctapersm opt-level position-independent-code pic register-usage-level \
    regUsageLevel sanitize split-compile";
/// These two short names have their value attached.
const PTXAS_OTHERS: &[&str] = &["-O*", "-m64"];

const FATBINARY: &[&str] = &[
    "-64",
    "--cmdline=*",
    "--cicc-cmdline=*",
    "--ident=*",
    "--device-c",
    "-g",
    "--generate-line-info",
    "-compress-all",
    "--compress-all",
    "-compress=*",
    "--compress=*",
    "--compress-mode=*",
    "-compress-mode=*",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tool {
    Gcc,
    Cudafe,
    Cicc,
    Ptxas,
    Fatbinary,
}

/// `Err` names the first word that is not known.
pub(super) fn check(tool: Tool, options: &[String]) -> Result<(), String> {
    let (known, exceptions): (&[&str], &[&str]) = match tool {
        Tool::Gcc => (GCC, GCC_EXCEPTIONS),
        Tool::Cudafe => (FRONT_END, &[]),
        Tool::Cicc => (&[FRONT_END, CICC].concat(), &[]),
        Tool::Ptxas => (PTXAS_OTHERS, &[]),
        Tool::Fatbinary => (FATBINARY, &[]),
    };
    let mut words = options.iter();
    while let Some(word) = words.next() {
        if tool == Tool::Ptxas {
            let name = word.split('=').next().unwrap_or_default().trim_start_matches('-');
            let is_in =
                |names: &str| word.starts_with('-') && names.split(' ').any(|it| it == name);
            if is_in(PTXAS_WITH_VALUES) && !word.contains('=') {
                words.next();
            }
            if is_in(PTXAS_WITH_VALUES) || is_in(PTXAS_SWITCHES) {
                continue;
            }
        }
        let matches = |pattern: &&str| match pattern.as_bytes() {
            [prefix @ .., b'*'] => {
                word.as_bytes().starts_with(prefix) && !["-D", "-U", "-I"].contains(&word.as_str())
            }
            [name @ .., b' ', b'_'] | name => word.as_bytes() == name,
        };
        match known.iter().find(|pattern| matches(pattern)) {
            Some(pattern) if !exceptions.iter().any(matches) => {
                if pattern.ends_with(" _") {
                    words.next();
                }
            }
            _ => {
                return Err(format!(
                    "the option {word} of {} is not known",
                    format!("{tool:?}").to_lowercase()
                ));
            }
        }
    }
    Ok(())
}
