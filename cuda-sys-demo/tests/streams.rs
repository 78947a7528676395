//! Wrappers from PTX do not know an output from an input by its type, and still order two streams.

#![cfg(cuda_built)]

use cudarc::driver::{CudaContext, DriverError, LaunchConfig};

mod modules {
    include!(concat!(env!("OUT_DIR"), "/modules.rs"));
}

#[test]
#[ignore = "needs a GPU"]
fn another_stream_waits_for_a_write_through_a_shared_slice() -> Result<(), DriverError> {
    let context = CudaContext::new(0)?;
    let (writer, reader) = (context.new_stream()?, context.new_stream()?);
    let module = modules::pi::Module::load(&context)?;
    let sum = writer.alloc_zeros::<f64>(1)?;
    let config = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    // One block takes milliseconds for so many terms.
    // SAFETY: there is a sum for the one block, and that has the size which the kernel needs.
    unsafe { module.pi_partials_kernel(&writer, config, 1_u64 << 30, &sum) }?;
    let seen = reader.clone_dtoh(&sum)?;
    reader.synchronize()?;
    assert!(seen[0].abs() > 0.7, "the reader saw {seen:?}");
    Ok(())
}
