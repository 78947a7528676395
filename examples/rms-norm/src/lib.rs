//! Safe functions for the kernels of the crate in `kernels/`. Each checks its lengths and launches.

// A build that is skipped has no kernels to call.
#![cfg(cuda_built)]

use cudarc::driver::{CudaSlice, CudaStream, CudaView, DriverError, LaunchConfig};
use example_rms_norm_kernels::{cluster, cudarc_launchers, launch, norm, whole};
use std::sync::Arc;

pub use example_rms_norm_kernels::norm::RmsNormInstance;
pub use example_rms_norm_kernels::types::{__half, __nv_bfloat16, Act, BLOCK, GAINS, Params};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The kernels, loaded into the context of the stream on which they all run.
pub struct Kernels {
    stream: Arc<CudaStream>,
    norm: norm::Module,
    whole: whole::Module,
    /// An error if the GPU is too old for it, or if the build left it out.
    cluster: std::result::Result<cluster::Module, DriverError>,
}

impl Kernels {
    pub fn load(stream: &Arc<CudaStream>, gains: &[f32; GAINS]) -> Result<Self> {
        let context = stream.context();
        let norm = norm::Module::load(context)?;
        norm.gains(stream)?.set(gains)?;
        let (whole, cluster) = (whole::Module::load(context)?, cluster::Module::load(context));
        Ok(Self { stream: stream.clone(), norm, whole, cluster })
    }

    pub fn rms_norm<T: RmsNormInstance>(
        &self,
        x: &CudaSlice<T>,
        y: &mut CudaSlice<T>,
        params: Params,
    ) -> Result<()> {
        assert_eq!(x.len(), y.len());
        let config = blocks(x.len() / params.columns as usize)?;
        // SAFETY: both slices hold a whole row for each block.
        unsafe { self.norm.rms_norm(&self.stream, config, x, y, params) }?;
        Ok(())
    }

    pub fn rms_norm_in_place<T: RmsNormInstance>(
        &self,
        x: &mut CudaSlice<T>,
        params: Params,
    ) -> Result<()> {
        let config = blocks(x.len() / params.columns as usize)?;
        let both = launch::InPlace::new(&self.stream, x);
        // SAFETY: the slice holds a whole row for each block.
        unsafe { self.norm.rms_norm(&self.stream, config, &both, &mut &both, params) }?;
        Ok(())
    }

    /// `x` has to fit into the shared memory of one block.
    pub fn reverse(&self, x: &mut CudaSlice<f32>) -> Result<()> {
        let config = LaunchConfig { shared_mem_bytes: x.num_bytes().try_into()?, ..blocks(1)? };
        // SAFETY: the slice and the shared memory both have this length.
        unsafe { self.whole.reverse(&self.stream, config, x, x.len()) }?;
        Ok(())
    }

    /// Subtracts the mean from each element.
    pub fn center(&self, x: &mut CudaSlice<f32>) -> Result<()> {
        let function = self.whole.cuda_function(whole::kernel::center)?;
        // That many fit on one multiprocessor, and so they all run at once on any GPU.
        let count = function.occupancy_max_active_blocks_per_multiprocessor(BLOCK, 0, None)?;
        let config = launch::cooperative(blocks(count as usize)?);
        let mut total = self.stream.alloc_zeros(1)?;
        // SAFETY: the kernel stops at this length.
        unsafe { self.whole.center(&self.stream, config, x, x.len(), &mut total) }?;
        Ok(())
    }

    /// Adds `x`, which has to start at a multiple of 16 bytes, to `y`.
    pub fn add(&self, x: &CudaView<f32>, y: &mut CudaSlice<f32>) -> Result<()> {
        assert!(x.len() == y.len() && x.len().is_multiple_of(4));
        let quads = x.len() / 4;
        let config = blocks(quads.div_ceil(BLOCK as usize))?;
        let (x, mut y) = (launch::vectors(x)?, launch::vectors_mut(y)?);
        // SAFETY: both slices hold this many.
        unsafe { self.whole.add(&self.stream, config, &x, &mut y, quads) }?;
        Ok(())
    }

    /// Rotates each run of `count` times `BLOCK` elements to the left by `BLOCK`.
    pub fn rotate(&self, x: &mut CudaSlice<f32>, count: u32) -> Result<()> {
        let module = self.cluster.as_ref().map_err(|error| *error)?;
        let config = launch::cluster(blocks(x.len() / BLOCK as usize)?, (count, 1, 1));
        // SAFETY: the slice holds an element for each thread.
        unsafe { module.rotate(&self.stream, config, x) }?;
        Ok(())
    }

    pub fn sum(&self, x: &CudaSlice<f32>) -> Result<f32> {
        let (stream, length) = (&self.stream, x.len().try_into()?);
        let (mut total, mut bytes) = (stream.alloc_zeros(1)?, 0);
        let null = std::ptr::null_mut::<u8>();
        // SAFETY: with no scratch memory it writes only `bytes`.
        unsafe { cudarc_launchers::sum(null, &mut bytes, x, &mut total, length, stream) }?;
        let mut scratch = stream.alloc_zeros::<u8>(bytes)?;
        // SAFETY: the scratch memory has the size that CUB asked for, and `x` has this length.
        unsafe { cudarc_launchers::sum(&mut scratch, &mut bytes, x, &mut total, length, stream) }?;
        let total = stream.clone_dtoh(&total)?;
        stream.synchronize()?;
        Ok(total[0])
    }
}

fn blocks(count: usize) -> Result<LaunchConfig> {
    Ok(LaunchConfig {
        grid_dim: (count.try_into()?, 1, 1),
        block_dim: (BLOCK, 1, 1),
        shared_mem_bytes: 0,
    })
}
