//! The cudarc method that launches a kernel.

use super::listing::Kernel;
use super::ptx;
use crate::base::collections::Mapped;
use crate::generate::items::{Item, Parameter, Passing};

/// What a method's body names besides its arguments.
const TAKEN: [&str; 4] = ["stream", "config", "IMAGE", "KERNELS"];

pub(super) struct Method<'a> {
    pub(super) item: &'a Item,
    pub(super) summary: String,
    /// These two are empty unless it is for all instances of a template.
    pub(super) generics: Vec<String>,
    pub(super) bound: String,
    /// An expression for the kernel's place in `KERNELS`.
    pub(super) index: String,
}

impl Method<'_> {
    pub(super) fn code(self, kernel: &Kernel) -> String {
        let Self { item, summary, mut generics, bound, index } = self;
        let (mut parameters, mut body, mut addresses) = (String::new(), String::new(), Vec::new());
        for (place, name) in item.parameter_names(&TAKEN).iter().enumerate() {
            let Parameter { passing, mut rust_type, .. } = item.parameters[place].clone();
            if rust_type.is_empty() {
                rust_type = format!("T{place}");
                while generics.contains(&rust_type) {
                    rust_type.push('_');
                }
                generics.push(rust_type.clone());
            }
            let (declared, value) =
                argument(name, passing, &rust_type, kernel.parameters[place].size);
            parameters += &format!("    {name}: {declared},\n");
            if value.is_empty() {
                addresses.push(format!("&raw const {name} as _"));
            } else {
                body += &format!("    let {name} = {value};\n");
                addresses.push(format!("&raw const {name}.0 as _"));
            }
        }
        let generics =
            if generics.is_empty() { String::new() } else { format!("<{}>", generics.join(", ")) };
        let (name, doc, addresses) = (&item.name, &item.doc, addresses.join(", "));
        let gap = if doc.is_empty() { "" } else { "///\n" };
        format!(
            "
{doc}{gap}/// {summary}
///
/// # Safety
/// With this configuration and these arguments the kernel must stay within its memory.
pub unsafe fn {name}{generics}(
    &self,
    stream: &::cudarc::driver::CudaStream,
    config: impl Into<super::launch::Config>,
{parameters}) -> ::core::result::Result<(), ::cudarc::driver::DriverError>{bound} {{
{body}    // SAFETY: the arguments have the kernel's layout, and the caller answers for the rest.
    unsafe {{ self.0.launch({index}, stream, config.into(), &[{addresses}]) }}
}}
"
        )
    }
}

/// The type that the method takes, and an expression whose first field is what the kernel gets.
/// The rest of that value lives until the launch. It is empty if the kernel gets the argument itself.
fn argument(name: &str, passing: Passing, rust: &str, size: u64) -> (String, String) {
    match passing {
        Passing::Value | Passing::Stream => (rust.to_owned(), String::new()),
        Passing::Converted => {
            (format!("impl Into<{rust}>"), format!("(Into::<{rust}>::into({name}),)"))
        }
        Passing::Slice => (
            format!("&impl ::cudarc::driver::DevicePtr<{rust}>"),
            format!("{name}.device_ptr(stream)"),
        ),
        Passing::MutableSlice => (
            format!("&mut impl ::cudarc::driver::DevicePtrMut<{rust}>"),
            format!("{name}.device_ptr_mut(stream)"),
        ),
        Passing::ReadWord | Passing::Word => (
            format!("impl super::launch::Word<{rust}>"),
            format!("{name}.word(stream, {})", passing == Passing::Word),
        ),
        Passing::Bytes => {
            (rust.to_owned(), format!("(super::launch::of_size::<{size}, _>({name}),)"))
        }
    }
}

/// PTX has no signs and no pointers, so this takes all that the source's types might have been.
pub(super) fn from_ptx(kernel: &Kernel) -> Item {
    let parameter = |ptx::Parameter { kind, size, .. }: &ptx::Parameter| {
        let (passing, rust_type) = match (kind.as_str(), size) {
            ("f32", 4) | ("f64", 8) => (Passing::Value, kind.clone()),
            ("u64" | "s64" | "b64", 8) => (Passing::Word, String::new()),
            _ if kind.starts_with(['u', 's']) => {
                (Passing::Value, format!("impl super::launch::Integer<{size}>"))
            }
            _ => (Passing::Bytes, "impl ::cudarc::driver::DeviceRepr".to_owned()),
        };
        Parameter { passing, rust_type, ..Parameter::default() }
    };
    let parameters = kernel.parameters.mapped(parameter);
    Item { symbol: kernel.symbol.clone(), parameters, ..Item::default() }
}
