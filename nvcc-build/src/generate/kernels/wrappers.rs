//! The cudarc method that launches a kernel.

use super::listing::Kernel;
use super::ptx;
use crate::generate::items::{Item, Parameter, Passing};

/// What a method's body names besides its arguments.
const TAKEN: [&str; 4] = ["stream", "config", "IMAGE", "KERNELS"];

/// `index` is the kernel's place in `KERNELS`.
pub(super) fn method(name: &str, index: usize, kernel: &Kernel, item: &Item) -> String {
    let mut generics = Vec::new();
    let (mut parameters, mut body, mut pushes) = (String::new(), String::new(), String::new());
    for (place, name) in item.parameter_names(&TAKEN).iter().enumerate() {
        let Parameter { passing, mut rust_type, .. } = item.parameters[place].clone();
        if rust_type.is_empty() {
            rust_type = format!("T{place}");
            generics.push(rust_type.clone());
        }
        let (declared, value) = argument(name, passing, &rust_type, kernel.parameters[place].size);
        parameters += &format!("            {name}: {declared},\n");
        body += &format!("            let {name} = {value};\n");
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

/// The type that the method takes, and an expression whose first field is what the kernel gets.
/// The rest of that value lives until the launch.
fn argument(name: &str, passing: Passing, rust: &str, size: u64) -> (String, String) {
    match passing {
        Passing::Value => (rust.to_owned(), format!("(super::launch::Bits({name}),)")),
        Passing::Slice => (
            format!("&impl ::cudarc::driver::DevicePtr<{rust}>"),
            format!("{name}.device_ptr(stream)"),
        ),
        Passing::MutableSlice => (
            format!("&mut impl ::cudarc::driver::DevicePtrMut<{rust}>"),
            format!("{name}.device_ptr_mut(stream)"),
        ),
        Passing::Word => {
            (format!("impl super::launch::Word<{rust}>"), format!("{name}.word(stream)"))
        }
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
        Parameter { name: String::new(), passing, rust_type }
    };
    let parameters = kernel.parameters.iter().map(parameter).collect();
    Item { symbol: kernel.symbol.clone(), parameters, ..Item::default() }
}
