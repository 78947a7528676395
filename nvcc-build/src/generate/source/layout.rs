//! Has the real compiler confirm what libclang says of each type, before Rust asserts the same.

use super::{Reading, Side};
use crate::base::{Result, fs};
use crate::cuda::Archs;
use crate::engine::{Lane, Step};
use crate::generate::error;
use crate::plan::{Language, Product};
use std::collections::BTreeMap;

/// What libclang holds true of a type.
#[derive(Default)]
pub(crate) struct Claim {
    /// The size and the alignment.
    pub(super) layout: (u64, u64),
    pub(super) offsets: Vec<(String, u64)>,
    /// Whether a host function takes or returns it as C would.
    pub(super) is_passed: bool,
}

/// By the type, as the source would write it.
pub(super) type Claims = BTreeMap<String, Claim>;

/// Compiles the source once more, with assertions at its end. Most sources make no claim.
pub(crate) fn confirm_layouts(
    Reading { context, task, unit }: &Reading,
    lane: &mut Lane,
    side: Side,
    claims: &Claims,
) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    let config = context.config;
    let (mut probe, guard) = match side {
        Side::Host => (unit.uncompressed(Product::Object, unit.archs.lowest_as_ptx()), "ifndef"),
        Side::Device(arch) => (unit.uncompressed(Product::Ptx, Archs::only_ptx([arch])), "ifdef"),
    };
    let is_cuda = unit.language == Language::Cuda;
    let file = task.scratch()?.join(if is_cuda { "layouts.cu" } else { "layouts.c" });
    let source = config.paths.root.join(&unit.source);
    let assertions = assertions(claims, unit.language == Language::C);
    let text =
        format!("#include \"{}\"\n#{guard} __CUDA_ARCH__\n{assertions}#endif\n", source.display());
    fs::write(&file, text)?;
    probe.source = fs::utf8(&file)?.to_owned();

    let mut command = probe.compile(config, &file.with_extension("out"), None).arg("-w");
    if is_cuda && config.tools.toolkit.version().at_least(12, 9) {
        command = command.arg("--fdevice-syntax-only");
    }
    let finished = task.attempt(lane, &Step::heavy("confirm layouts", 0.0), |_| command.clone())?;
    if finished.status.success() {
        Ok(())
    } else {
        Err(error(format!(
            "the compiler does not confirm libclang's reading of a type in {}",
            unit.source
        ))
        .tool_output(&finished.output)
        .help("if a flag changes layouts, as -fshort-enums does, give it to `clang_arg(..)` too")
        .help("or `block(..)` the functions that use the type"))
    }
}

fn assertions(claims: &Claims, is_c: bool) -> String {
    let (assert, align_of) =
        if is_c { ("_Static_assert", "_Alignof") } else { ("static_assert", "alignof") };
    let mut text =
        format!("#include <stddef.h>\n{}", if is_c { "" } else { "#include <type_traits>\n" });
    for (number, (spelling, claim)) in claims.iter().enumerate() {
        // An alias has no comma that `offsetof` would split at.
        let alias = format!("nvcc_build_type{number}");
        let (size, align) = claim.layout;
        let mut facts = vec![
            (format!("sizeof({alias}) == {size}"), format!("has the size {size}")),
            (format!("{align_of}({alias}) == {align}"), format!("has the alignment {align}")),
        ];
        facts.extend(claim.offsets.iter().map(|(field, offset)| {
            (format!("offsetof({alias}, {field}) == {offset}"), format!("has {field} at {offset}"))
        }));
        if claim.is_passed && !is_c {
            let traits = ["copy_constructible", "destructible"];
            let traits = traits.map(|name| format!("std::is_trivially_{name}<{alias}>::value"));
            facts.push((traits.join(" && "), "can be passed by value as in C".to_owned()));
        }
        text += &format!("typedef {spelling} {alias};\n");
        for (condition, words) in facts {
            text += &format!(
                "{assert}({condition}, {:?});\n",
                format!("libclang says that {spelling} {words}")
            );
        }
    }
    text
}
