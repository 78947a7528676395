//! The text of the generated file.

use super::listing::Kernel;
use super::{Module, wrappers};
use crate::generate::items::{Merged, TypeKind};
use crate::generate::names::Scope;
use crate::plan::{ImageKind, Settings};

pub(super) const TOP_LEVEL_NAMES: [&str; 4] = ["Kernel", "Parameter", "launch", "types"];

const METADATA: &str = include_str!("templates/metadata.rs.in");
const LAUNCH: &str = include_str!("templates/launch.rs.in");
const MODULE: &str = include_str!("templates/module.rs.in");
/// The names are those of the C++ source, and a crate need not use every kernel.
const LINTS: &str =
    "#[allow(dead_code, unused_imports, missing_docs, nonstandard_style, clippy::all)]";

pub(super) fn file(settings: &Settings, modules: &[Module]) -> String {
    let merged = Merged::of(modules.iter().map(|module| (&*module.name, &module.typed)));
    let mut text = METADATA.to_owned();
    if settings.cudarc_wrappers {
        text +=
            &format!("\n/// What the wrappers take besides cudarc's own types.\n{LINTS}\n{LAUNCH}");
        text += &types(&merged);
    }
    for (index, module) in modules.iter().enumerate() {
        let kernels: String = module.kernels.iter().map(metadata).collect();
        text += &format!(
            "\n/// The device code of one source.\n{LINTS}\npub mod {} {{\n{}\
             \x20   /// The kernels in the image.\n    pub static KERNELS: &[super::Kernel] = &[\n{kernels}    ];\n",
            module.name,
            image(settings.image_kind, module),
        );
        if settings.cudarc_wrappers {
            text += &format!(
                "\n{MODULE}\n    impl Module {{{}    }}\n",
                methods(&merged, index, module)
            );
        }
        text += "}\n";
    }
    text
}

fn types(merged: &Merged) -> String {
    let mut code = String::new();
    for (name, found) in &merged.types {
        code += &format!("{}{}", found.definition, found.checks);
        if found.kind == TypeKind::Record {
            for marker in ["DeviceRepr", "ValidAsZeroBits"] {
                code += "// SAFETY: it is plain data, with the layout that is asserted above.\n";
                code += &format!("unsafe impl ::cudarc::driver::{marker} for {name} {{}}\n");
            }
        }
    }
    let code: String = code.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "\n/// The C++ types that kernels take.\n{LINTS}\npub mod types {{\n    use super::*;\n{code}}}\n"
    )
}

fn image(kind: ImageKind, module: &Module) -> String {
    let path = module.image.as_ref().map(|path| format!("{:?}", path.to_string_lossy()));
    let (text, bytes) = match (path, kind) {
        (None, _) => ("\"\"".to_owned(), "&[]".to_owned()),
        (Some(path), ImageKind::Ptx) => (
            format!("include_str!({path})"),
            format!("concat!(include_str!({path}), \"\\0\").as_bytes()"),
        ),
        (Some(path), ImageKind::Fatbin | ImageKind::Cubin) => (
            String::new(),
            format!(
                "{{\n        #[repr(C, align(16))]\n        struct Aligned<T: ?Sized>(T);\n        \
                 static ALIGNED: &Aligned<[u8]> = &Aligned(*include_bytes!({path}));\n        &ALIGNED.0\n    }}"
            ),
        ),
    };
    let mut code = format!(
        "    /// What `cuModuleLoadData` takes. It is empty if the source was not compiled.\n    \
         pub static IMAGE: &[u8] = {bytes};\n"
    );
    if kind == ImageKind::Ptx {
        code += &format!(
            "    /// The image without the NUL at its end.\n    pub static PTX: &str = {text};\n"
        );
    }
    code
}

fn metadata(kernel: &Kernel) -> String {
    let Kernel { symbol, demangled, archs, parameters, .. } = kernel;
    let parameters = parameters
        .iter()
        .map(|p| format!("super::Parameter {{ size: {}, align: {} }}", p.size, p.align));
    format!(
        "        super::Kernel {{ name: {symbol:?}, demangled: {demangled:?}, archs: &{archs:?}, parameters: &[{}] }},\n",
        parameters.collect::<Vec<_>>().join(", ")
    )
}

fn methods(merged: &Merged, index: usize, module: &Module) -> String {
    let mut scope = Scope::without(&["load", "cuda_module"]);
    let mut code = String::new();
    for (place, kernel) in
        module.kernels.iter().enumerate().filter(|(place, _)| module.wrapped[*place])
    {
        // Overloads are told apart by their parameters.
        let is_overloaded =
            module.kernels.iter().filter(|other| other.name == kernel.name).count() > 1;
        let signature = kernel.demangled.trim_start_matches("void ").replace('*', " ptr");
        let name = scope.claim(if is_overloaded { &signature } else { &kernel.name });
        let typed = module.typed.items.iter().find(|item| item.symbol == kernel.symbol);
        let mut item = typed.cloned().unwrap_or_else(|| wrappers::from_ptx(kernel));
        for parameter in &mut item.parameters {
            parameter.rust_type = merged.resolve(index, &parameter.rust_type, "super::types::");
        }
        code += &wrappers::method(&name, place, kernel, &item);
    }
    code
}
