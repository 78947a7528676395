//! Normalises one row. The tests check every kernel.

use cudarc::driver::{CudaContext, sys};
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    // SAFETY: it only tries to open the driver's library, without which cudarc panics.
    let has_driver = unsafe { sys::is_culib_present() };
    if cfg!(cuda_built) && has_driver && CudaContext::device_count().is_ok_and(|count| count > 0) {
        #[cfg(cuda_built)]
        normalise()?;
    } else if std::env::var_os("REQUIRE_GPU").is_some_and(|value| value == "1") {
        return Err("there is no GPU".into());
    } else {
        println!("there is no GPU, so nothing was run");
    }
    Ok(())
}

#[cfg(cuda_built)]
fn normalise() -> example_rms_norm::Result<()> {
    use example_rms_norm::{Act, GAINS, Kernels, Params};

    let stream = CudaContext::new(0)?.default_stream();
    let mut row = stream.clone_htod(&[1.0_f32, -7.0])?;
    let params = Params { columns: 2, epsilon: 0.0, act: Act::Relu };
    Kernels::load(&stream, &[5.0; GAINS])?.rms_norm_in_place(&mut row, params)?;
    println!("[1, -7] becomes {:.2?}", stream.clone_dtoh(&row)?);
    Ok(())
}
