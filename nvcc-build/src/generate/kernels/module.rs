//! What the generated module of one source holds.

use super::listing::{self, Kernel};
use super::{features, wrappers, writes};
use crate::base::collections::Mapped;
use crate::base::{Description, Digest, Result};
use crate::engine::{Action, Lane, Task};
use crate::generate::items::{Item, Passing};
use crate::generate::names::Scope;
use crate::plan::{BuildContext, Unit, WrapperKind};
use std::path::PathBuf;

/// The methods that every module has.
pub(super) const OWN_METHODS: [&str; 3] = ["load", "cuda_module", "cuda_function"];

#[derive(Default)]
pub(super) struct Module {
    pub(super) name: String,
    /// `None` if the source was not compiled.
    pub(super) image: Option<PathBuf>,
    /// In the order of their symbols.
    pub(super) kernels: Vec<Kernel>,
    /// The method of each kernel that gets one, after the kernel's place in `kernels`.
    pub(super) wrappers: Vec<(usize, Item)>,
    /// What libclang read of the kernels.
    #[cfg(feature = "bindgen")]
    pub(super) typed: crate::generate::declarations::Declarations,
    /// The code for templates and for variables.
    pub(super) more: String,
}

impl Module {
    pub(super) fn read(
        mut self,
        context: BuildContext,
        lane: &mut Lane,
        unit: &Unit,
        ptx: &[u8],
    ) -> Result<Self> {
        let settings = &context.options.settings;
        self.kernels = listing::of(&unit.label(), ptx)?;
        let Some(kind) = settings.wrapper_kind else {
            return Ok(self);
        };
        #[cfg(feature = "bindgen")]
        let filter = crate::generate::filter::Filter::new(settings)?;
        let mut scope = Scope::without(&OWN_METHODS);
        for (index, kernel) in self.kernels.iter().enumerate() {
            #[cfg(feature = "bindgen")]
            if !filter.admits(&kernel.name) {
                continue;
            }
            features::check_name(kernel)?;
            // Overloads are told apart by their parameters.
            let is_overloaded =
                self.kernels.iter().filter(|other| other.name == kernel.name).count() > 1;
            let signature = kernel.demangled.trim_start_matches("void ").replace('*', " ptr");
            let name = scope.claim(if is_overloaded { &signature } else { &kernel.name });
            self.wrappers.push((index, Item { name, ..wrappers::from_ptx(kernel) }));
        }
        if kind == WrapperKind::Ptx {
            self.find_reads(context, lane, unit, ptx)?;
        }
        Ok(self)
    }

    /// Notes each parameter that the kernel only reads, for which a shared slice needs no wait.
    fn find_reads(
        &mut self,
        context: BuildContext,
        lane: &mut Lane,
        unit: &Unit,
        ptx: &[u8],
    ) -> Result<()> {
        let find = |kernel: &Kernel| {
            let mut written = vec![false; kernel.parameters.len()];
            for &body in &kernel.bodies {
                let here = writes::find(&ptx[body..], &kernel.symbol, written.len());
                written.iter_mut().zip(here).for_each(|(anywhere, here)| *anywhere |= here);
            }
            written
        };
        // Unoptimised, reading a large PTX takes a second.
        let description =
            Description::default().and(&context.identity.whole).with("the PTX", Digest::of(ptx));
        let done = Task::standalone(
            context.engine,
            &format!("{}-writes", unit.name),
            &unit.label(),
            |task| {
                let make = |_: &mut Lane| Ok(self.kernels.mapped(find).into());
                task.run::<Vec<Vec<bool>>, crate::base::Error>(
                    lane,
                    &Action::new("writes", description),
                    make,
                )
            },
        )?;
        for (index, item) in &mut self.wrappers {
            for (parameter, is_written) in item.parameters.iter_mut().zip(&done.value[*index]) {
                if parameter.passing == Passing::Word && !is_written {
                    parameter.passing = Passing::ReadWord;
                }
            }
        }
        Ok(())
    }
}
