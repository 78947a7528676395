//! The kernels of a source, as the compiler emitted them for each architecture.

use super::ptx;
use super::ptx::Parameter;
use crate::base::Result;
use crate::base::collections::{Gather, Mapped, SortedMap, sort_by};
use crate::base::text::demangle;
use crate::cuda::Arch;
use crate::generate::error;

#[derive(Default)]
pub(super) struct Kernel {
    /// As the driver knows it.
    pub(super) symbol: String,
    pub(super) demangled: String,
    /// `demangled` without the result and the parameters.
    pub(super) name: String,
    /// The virtual architectures that have it, such as `90a`.
    pub(super) archs: Vec<String>,
    pub(super) parameters: Vec<Parameter>,
    /// Each of `__launch_bounds__`, if all architectures have the same.
    pub(super) bounds: [Option<u64>; 2],
    /// Where its body starts in the PTX, for each architecture.
    pub(super) bodies: Vec<usize>,
}

/// `label` names the source.
pub(super) fn of(label: &str, ptx: &[u8]) -> Result<Vec<Kernel>> {
    let mut entries = ptx::entries(ptx).map_err(|why| {
        error(format!("cannot read the kernels of {label} from its PTX: {why}"))
            .help("if NVCC_APPEND_FLAGS or NVCC_PREPEND_FLAGS asks for compression, use `flag(..)` instead")
    })?;
    sort_by(&mut entries, &|a, b| Arch::parse(&a.target).cmp(&Arch::parse(&b.target)));
    let mut kernels = SortedMap::new();
    for ptx::Entry { target: arch, name: symbol, parameters, bounds, body } in &entries {
        let new = || Kernel { bounds: *bounds, ..Kernel::new(symbol, parameters.clone()) };
        let kernel = kernels.get_or_insert(symbol, None).get_or_insert_with(new);
        kernel.bodies.push(*body);
        for (known, bound) in kernel.bounds.iter_mut().zip(bounds) {
            known.take_if(|known| Some(*known) != *bound);
        }
        let layouts = |list: &[Parameter]| -> Vec<_> { list.mapped(|p| (p.size, p.align)) };
        if layouts(&kernel.parameters) != layouts(parameters) {
            let first = kernel.archs.join(", ");
            return Err(error(format!(
                "the kernel {symbol} in {label} has other parameters for {arch} than for {first}"
            ))
            .help(
                "no launch could fit both: keep __CUDA_ARCH__ out of its signature and its types",
            ));
        }
        if !kernel.archs.contains(arch) {
            kernel.archs.push(arch.clone());
        }
    }
    Ok(kernels.into_values().flatten().into_vec())
}

impl Kernel {
    pub(super) fn new(symbol: &str, parameters: Vec<Parameter>) -> Self {
        let (demangled, name) = demangle(symbol).unwrap_or((symbol.to_owned(), symbol.to_owned()));
        let name = name.replace("(anonymous namespace)::", "");
        Self { symbol: symbol.to_owned(), demangled, name, parameters, ..Self::default() }
    }
}
