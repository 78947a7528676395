//! The kernels of a source, as the compiler emitted them for each architecture.

use super::ptx;
use super::ptx::Parameter;
use crate::base::Result;
use crate::cuda::Arch;
use crate::generate::error;
use crate::plan::Compiled;
use std::collections::BTreeMap;

#[derive(Debug)]
pub(super) struct Kernel {
    /// As the driver knows it.
    pub(super) symbol: String,
    pub(super) demangled: String,
    /// `demangled` without the result and the parameters.
    pub(super) name: String,
    /// The virtual architectures that have it, such as `90a`.
    pub(super) archs: Vec<String>,
    pub(super) parameters: Vec<Parameter>,
}

pub(super) fn of(Compiled { unit, ptx, .. }: &Compiled) -> Result<Vec<Kernel>> {
    let mut entries = ptx::entries(ptx).map_err(|why| {
        error(format!("cannot read the kernels of {} from its PTX: {why}", unit.label()))
            .help("if NVCC_APPEND_FLAGS or NVCC_PREPEND_FLAGS asks for compression, use `flag(..)` instead")
    })?;
    entries.sort_by_key(|entry| Arch::parse(&entry.target));
    let mut kernels = BTreeMap::new();
    for ptx::Entry { target: arch, name: symbol, parameters } in &entries {
        let kernel =
            kernels.entry(symbol).or_insert_with(|| Kernel::new(symbol, parameters.clone()));
        let layouts =
            |list: &[Parameter]| -> Vec<_> { list.iter().map(|p| (p.size, p.align)).collect() };
        if layouts(&kernel.parameters) != layouts(parameters) {
            let (source, first) = (unit.label(), kernel.archs.join(", "));
            return Err(error(format!(
                "the kernel {symbol} in {source} has other parameters for {arch} than for {first}"
            ))
            .help(
                "no launch could fit both: keep __CUDA_ARCH__ out of its signature and its types",
            ));
        }
        if !kernel.archs.contains(arch) {
            kernel.archs.push(arch.clone());
        }
    }
    Ok(kernels.into_values().collect())
}

impl Kernel {
    pub(super) fn new(symbol: &str, parameters: Vec<Parameter>) -> Self {
        let (demangled, name) = demangle(symbol).unwrap_or((symbol.to_owned(), symbol.to_owned()));
        let name = name.replace("(anonymous namespace)::", "");
        Self { symbol: symbol.to_owned(), demangled, name, archs: Vec::new(), parameters }
    }
}

/// The whole signature, and the name alone.
#[cfg(feature = "demangle")]
fn demangle(symbol: &str) -> Option<(String, String)> {
    // A plain name such as `f` would be read as a type.
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    let name_only = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    Some((parsed.demangle().ok()?, parsed.demangle_with_options(&name_only).ok()?))
}

#[cfg(not(feature = "demangle"))]
fn demangle(_: &str) -> Option<(String, String)> {
    None
}
