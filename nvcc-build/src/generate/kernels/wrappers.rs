//! The cudarc method that launches a kernel.

use super::listing::Kernel;
use super::ptx::Parameter;
use crate::generate::names::Scope;
use crate::generate::stage::Row;

/// With the kernel's symbol, then three fields for each parameter: its name, one of the three words
/// below, and a Rust type.
pub(super) const SIGNATURE_ROW: &str = "signature";
pub(super) const BY_VALUE: &str = "value";
pub(super) const SHARED: &str = "shared";
#[cfg_attr(not(feature = "bindgen"), expect(dead_code))]
pub(super) const MUTABLE: &str = "mutable";

/// What a method's body names besides its arguments.
const TAKEN: [&str; 4] = ["stream", "config", "IMAGE", "KERNELS"];

/// How one argument is declared and handed to cudarc.
struct Argument {
    generics: Option<String>,
    rust_type: String,
    /// An expression whose first field is what the kernel gets. The rest lives until the launch.
    value: String,
}

pub(super) fn signature_of<'a>(rows: &'a [Row], kernel: &Kernel) -> Option<&'a [String]> {
    rows.iter().find_map(|row| match &row[..] {
        [tag, symbol, fields @ ..] if tag == SIGNATURE_ROW && *symbol == kernel.symbol => {
            Some(fields)
        }
        _ => None,
    })
}

/// `index` is the kernel's place in `KERNELS`.
pub(super) fn method(
    name: &str,
    index: usize,
    kernel: &Kernel,
    typed: Option<&[String]>,
) -> String {
    let mut scope = Scope::without(&TAKEN);
    let (mut generics, mut parameters, mut body, mut pushes) =
        (Vec::new(), String::new(), String::new(), String::new());
    for (place, parameter) in kernel.parameters.iter().enumerate() {
        let fields = typed.and_then(|fields| fields.chunks_exact(3).nth(place));
        let given = fields.map(|fields| fields[0].clone()).filter(|name| !name.is_empty());
        let name = scope.claim(&given.unwrap_or(format!("arg{place}")));
        let generic = format!("T{place}");
        let argument = match fields {
            Some([_, passing, rust]) => from_source(&name, generic, passing, rust),
            _ => from_ptx(&name, generic, parameter),
        };
        generics.extend(argument.generics);
        parameters += &format!("            {name}: {},\n", argument.rust_type);
        body += &format!("            let {name} = {};\n", argument.value);
        pushes += &format!(".arg(&{name}.0)");
    }
    let generics =
        if generics.is_empty() { String::new() } else { format!("<{}>", generics.join(", ")) };
    let doc = format!(" Launches `{}`.", kernel.demangled);
    format!(
        "
        #[doc = {doc:?}]
        ///
        /// # Safety
        /// With this configuration and these arguments the kernel must stay within its memory.
        pub unsafe fn {name}{generics}(
            &self,
            stream: &::cudarc::driver::CudaStream,
            config: ::cudarc::driver::LaunchConfig,
{parameters}        ) -> ::core::result::Result<(), ::cudarc::driver::DriverError> {{
{body}            // SAFETY: the arguments have the kernel's layout, and the caller answers for the rest.
            unsafe {{ stream.launch_builder(self.0.function({index})?){pushes}.launch(config) }}?;
            Ok(())
        }}
"
    )
}

fn by_value(name: &str, rust_type: &str) -> Argument {
    let value = format!("(super::launch::Bits({name}),)");
    Argument { generics: None, rust_type: rust_type.to_owned(), value }
}

fn from_source(name: &str, generic: String, passing: &str, rust: &str) -> Argument {
    let (reference, bound, method) = match passing {
        BY_VALUE => return by_value(name, rust),
        SHARED => ("&", "DevicePtr", "device_ptr"),
        _ => ("&mut ", "DevicePtrMut", "device_ptr_mut"),
    };
    let element = if rust.is_empty() { &generic } else { rust };
    Argument {
        rust_type: format!("{reference}impl ::cudarc::driver::{bound}<{element}>"),
        value: format!("{name}.{method}(stream)"),
        generics: rust.is_empty().then_some(generic),
    }
}

/// PTX has no signs and no pointers, so this takes all that the source's type might have been.
fn from_ptx(name: &str, generic: String, parameter: &Parameter) -> Argument {
    match (parameter.kind.as_str(), parameter.size) {
        ("f32", 4) | ("f64", 8) => by_value(name, &parameter.kind),
        ("u64" | "s64" | "b64", 8) => Argument {
            rust_type: format!("impl super::launch::Word<{generic}>"),
            value: format!("{name}.word(stream)"),
            generics: Some(generic),
        },
        (kind, size) if kind.starts_with(['u', 's']) => {
            by_value(name, &format!("impl super::launch::Integer<{size}>"))
        }
        (_, size) => Argument {
            rust_type: "impl ::cudarc::driver::DeviceRepr".to_owned(),
            value: format!("(super::launch::of_size::<{size}, _>({name}),)"),
            generics: None,
        },
    }
}
