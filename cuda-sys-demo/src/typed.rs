//! The same kernels with no launcher: fat binaries that cudarc loads, behind generated methods.
//! A launch whose arguments differ from the kernel's in number or in size does not compile. With
//! `WrapperKind::Source`, neither would one with other types.

// In a build that is skipped the modules have no methods, and `load` fails.
#![cfg_attr(not(cuda_built), allow(unused))]

use crate::with_cudarc::{check_arrays, explain};
use crate::{Error, Result, check_series, raw};
use cudarc::driver::{CudaStream, CudaView, CudaViewMut, DriverError, LaunchConfig};
use std::sync::Arc;

mod modules {
    include!(concat!(env!("OUT_DIR"), "/modules.rs"));
}

/// `vecadd.cu` and `pi.cu`, loaded into a stream's context.
#[derive(Debug)]
pub struct Kernels {
    stream: Arc<CudaStream>,
    vecadd: modules::vecadd::Module,
    pi: modules::pi::Module,
}

impl Kernels {
    /// Loads both modules. All work goes to this stream.
    pub fn load(stream: &Arc<CudaStream>) -> Result<Self> {
        let explain = |error| explain_driver(error, stream);
        Ok(Self {
            vecadd: modules::vecadd::Module::load(stream.context()).map_err(explain)?,
            pi: modules::pi::Module::load(stream.context()).map_err(explain)?,
            stream: stream.clone(),
        })
    }

    /// Queues `sum[i] = a[i] + b[i]`.
    pub fn vecadd(
        &self,
        a: &CudaView<f32>,
        b: &CudaView<f32>,
        sum: &mut CudaViewMut<f32>,
    ) -> Result<()> {
        check_arrays(&self.stream, a, b, sum)?;
        let (length, threads) = (sum.len(), raw::KERNELS_VECADD_THREADS);
        // Each thread adds four elements at a time, and loops if the grid is too small.
        let blocks =
            length.div_ceil(4 * threads as usize).clamp(1, raw::KERNELS_MAX_BLOCKS as usize);
        let config = launch(blocks as u32, threads);
        #[cfg(cuda_built)]
        // SAFETY: all three have this length, and `sum` is borrowed exclusively.
        unsafe { self.vecadd.vecadd_kernel(&self.stream, config, a, b, sum, length) }
            .map_err(|error| explain_driver(error, &self.stream))?;
        Ok(())
    }

    /// [`Gpu::pi`](crate::Gpu::pi), with the same bits.
    pub fn pi(&self, terms: u64, blocks: u32) -> Result<f64> {
        check_series(terms, blocks)?;
        self.sum_series(terms, blocks).map_err(|error| explain_driver(error, &self.stream))
    }

    fn sum_series(&self, terms: u64, blocks: u32) -> Result<f64, DriverError> {
        let stream = &self.stream;
        let mut partials = stream.alloc_zeros::<f64>(blocks as usize)?;
        let mut total = stream.alloc_zeros::<f64>(1)?;
        let [many, one] = [blocks, 1].map(|blocks| launch(blocks, raw::KERNELS_PI_THREADS));
        #[cfg(cuda_built)]
        // SAFETY: there is a partial sum for each block, and the blocks have the size that both need.
        unsafe {
            self.pi.pi_partials_kernel(stream, many, terms, &mut partials)?;
            self.pi.pi_total_kernel(stream, one, &partials, blocks, &mut total)?;
        }
        let pi = stream.clone_dtoh(&total)?;
        stream.synchronize()?;
        Ok(pi[0])
    }
}

fn launch(blocks: u32, threads: u32) -> LaunchConfig {
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 }
}

fn explain_driver(error: DriverError, stream: &CudaStream) -> Error {
    explain(error.0 as raw::kernels_status, stream)
}
