//! The kernels of a source, as the compiler emitted them for each architecture.

use super::ptx;
use super::ptx::Parameter;
use crate::base::digest::Description;
use crate::base::error::Result;
use crate::compile;
use crate::cuda::arch::Archs;
use crate::engine::jobs::Lane;
use crate::generate::error;
use crate::generate::stage::{Row, Stage};
use crate::plan::{Product, Unit};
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

/// A fatbin may hold no PTX, or hold it compressed, so it is asked for separately. The cache of
/// steps has it already.
pub(super) fn of(stage: &Stage, lane: &mut Lane, unit: &Unit) -> Result<Vec<Kernel>> {
    let product = if unit.product == Product::Fatbin { Product::Fatbin } else { Product::Ptx };
    let mut archs = Archs::only_ptx(unit.archs.virtuals());
    // On PTX that has no machine code beside it, nvcc may run ptxas as a check, which is not cached.
    if product == Product::Fatbin {
        archs.merge(&unit.archs);
    }
    let listing = unit.uncompressed(product, archs);
    let unreadable = |why: String| {
        error(format!("cannot read the kernels of {} from its PTX: {why}", unit.source))
            .help("if NVCC_APPEND_FLAGS or NVCC_PREPEND_FLAGS asks for compression, use `flag(..)` instead")
    };
    let (rows, _) =
        stage.derive(lane, &listing, "kernels", &Description::default(), |task, lane| {
            let made = compile::aside(task, lane, &listing)?;
            let entries =
                ptx::entries(made.parts.first().map_or(&[], |part| part)).map_err(unreadable)?;
            let row = |entry: ptx::Entry| -> Row {
                let parameters = entry.parameters.iter().map(Parameter::to_text);
                [entry.name, entry.target].into_iter().chain(parameters).collect()
            };
            Ok((entries.into_iter().map(row).collect(), made.reads))
        })?;

    let mut kernels = BTreeMap::new();
    for row in &rows {
        let parameters =
            row.iter().skip(2).map(|text| ptx::parameter(text)).collect::<Option<Vec<_>>>();
        let ([symbol, arch, ..], Some(parameters)) = (&row[..], parameters) else {
            return Err(unreadable("a cache entry has the wrong form".to_owned()));
        };
        let kernel =
            kernels.entry(symbol).or_insert_with(|| Kernel::new(symbol, parameters.clone()));
        let layouts =
            |list: &[Parameter]| -> Vec<_> { list.iter().map(|p| (p.size, p.align)).collect() };
        if layouts(&kernel.parameters) != layouts(&parameters) {
            let (source, first) = (&unit.source, kernel.archs.join(", "));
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
    fn new(symbol: &str, parameters: Vec<Parameter>) -> Self {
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
