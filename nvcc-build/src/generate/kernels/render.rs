//! The text of the generated file.

use super::listing::Kernel;
use super::module::Module;
use super::wrappers;
use crate::base::collections::Mapped;
use crate::generate::file::{LINTS, Modules, SharedType};
use crate::generate::indent;
use crate::generate::items::Definition;
use crate::plan::{ImageKind, Settings};

pub(super) const TOP_LEVEL_NAMES: [&str; 4] = ["Kernel", "Parameter", "launch", "types"];

const METADATA: &str = include_str!("templates/metadata.rs.in");
const LAUNCH: [&str; 3] = [
    include_str!("templates/launch.rs.in"),
    include_str!("templates/arguments.rs.in"),
    include_str!("templates/variable.rs.in"),
];
const MODULE: &str = include_str!("templates/module.rs.in");

pub(super) fn file(settings: &Settings, mut modules: Vec<Module>, types: &[Definition]) -> Modules {
    let types = settings.wrapper_kind.map(|_| types.mapped(SharedType::of));
    let mut file = Modules { code: code(settings, &modules), types, ..Modules::default() };
    if settings.is_shipped {
        modules.iter_mut().for_each(|module| module.image = None);
        file.without_images = code(settings, &modules);
    }
    file
}

fn code(settings: &Settings, modules: &[Module]) -> String {
    let has_wrappers = settings.wrapper_kind.is_some();
    let mut code = METADATA.to_owned();
    if has_wrappers {
        code += &format!(
            "\n/// What the wrappers take besides cudarc's own types.\n{LINTS}\npub mod launch {{\n{}}}\n",
            indent(&LAUNCH.join("\n"))
        );
    }
    for module in modules {
        let mut body = kernels(module);
        if has_wrappers {
            body += &format!("\n{MODULE}{}", methods(module));
        }
        code += &format!(
            "\n/// The device code of one source.\n{LINTS}\npub mod {} {{\n{}{}}}\n",
            module.name,
            image(settings.image_kind, module),
            indent(&body)
        );
    }
    code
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

/// A kernel that has a method has a constant of that name too, even if its group was left out.
fn kernels(module: &Module) -> String {
    let (mut list, mut constants) = (String::new(), String::new());
    let mut wrapped = module.wrappers.iter().peekable();
    for (index, kernel) in module.kernels.iter().enumerate() {
        let mut value = metadata(kernel, module.image.is_some());
        if let Some((_, item)) = wrapped.next_if(|(place, _)| *place == index) {
            constants += &format!("pub const {}: Kernel = {value};\n", item.name);
            value = format!("kernel::{}", item.name);
        }
        if module.image.is_some() {
            list += &format!("    {value},\n");
        }
    }
    let mut code = format!(
        "use super::{{Kernel, Parameter}};\n/// The kernels in the image.\npub static KERNELS: &[Kernel] = &[\n{list}];\n"
    );
    if !constants.is_empty() {
        code += &format!(
            "\n/// Each kernel, under the name of its method.\npub mod kernel {{\n    \
             use super::{{Kernel, Parameter}};\n{}}}\n",
            indent(&constants)
        );
    }
    code
}

fn metadata(kernel: &Kernel, is_built: bool) -> String {
    let Kernel { symbol, demangled, bounds: [max_threads, min_blocks], .. } = kernel;
    let archs = if is_built { &kernel.archs[..] } else { &[] };
    let mut parameters = Vec::new();
    for parameter in &kernel.parameters {
        parameters
            .push(format!("Parameter {{ size: {}, align: {} }}", parameter.size, parameter.align));
    }
    format!(
        "Kernel {{ name: {symbol:?}, demangled: {demangled:?}, archs: &{archs:?}, parameters: &[{}], \
         max_threads: {max_threads:?}, min_blocks: {min_blocks:?} }}",
        parameters.join(", ")
    )
}

fn methods(module: &Module) -> String {
    let mut code = String::new();
    for (index, item) in &module.wrappers {
        let kernel = &module.kernels[*index];
        let method = wrappers::Method {
            item,
            summary: format!("Launches `{}`.", kernel.demangled),
            generics: Vec::new(),
            bound: String::new(),
            index: index.to_string(),
        };
        code += &method.code(kernel);
    }
    format!("\nimpl Module {{{}}}\n{}", indent(&code), module.more)
}
