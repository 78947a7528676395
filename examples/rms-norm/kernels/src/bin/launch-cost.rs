//! Times launches through a generated method beside launches through cudarc's own builder.

#![cfg_attr(not(cuda_built), allow(unused))]

use cudarc::driver::{CudaContext, CudaStream, DriverError, LaunchConfig, PushKernelArg};
use std::sync::Arc;
use std::time::Instant;

const ROUNDS: usize = 401;
/// Few enough that the driver's queue never fills, which would time the GPU instead.
const LAUNCHES: u32 = 200;

fn main() -> Result<(), DriverError> {
    let context = CudaContext::new(0)?;
    #[cfg(cuda_built)]
    {
        compare("one stream", &context.default_stream())?;
        compare("several streams, with cudarc's events", &context.new_stream()?)?;
    }
    Ok(())
}

#[cfg(cuda_built)]
fn compare(title: &str, stream: &Arc<CudaStream>) -> Result<(), DriverError> {
    use example_rms_norm_kernels::{norm, types};

    let module = norm::Module::load(stream.context())?;
    let function = module.cuda_function(norm::kernel::rms_norm_float)?;
    let (x, mut y) = (stream.alloc_zeros::<f32>(1)?, stream.alloc_zeros::<f32>(1)?);
    let params = types::Params { columns: 1, epsilon: 1.0, act: types::Act::None };
    let config =
        LaunchConfig { grid_dim: (1, 1, 1), block_dim: (types::BLOCK, 1, 1), shared_mem_bytes: 0 };

    // The two take turns, so that a change of the machine's speed falls on both.
    let mut nanoseconds = [Vec::new(), Vec::new()];
    for turn in 0..2 * ROUNDS {
        stream.synchronize()?;
        let start = Instant::now();
        for _ in 0..LAUNCHES {
            // SAFETY: both slices hold the one row.
            unsafe {
                if turn % 2 == 0 {
                    module.rms_norm(stream, config, &x, &mut y, params)?;
                } else {
                    stream
                        .launch_builder(function)
                        .arg(&x)
                        .arg(&mut y)
                        .arg(&params)
                        .launch(config)?;
                }
            }
        }
        nanoseconds[turn % 2].push((start.elapsed() / LAUNCHES).as_nanos());
    }
    let [method, builder] = nanoseconds.map(|mut all| *all.select_nth_unstable(ROUNDS / 2).1);
    let ratio = method as f64 / builder as f64;
    println!("{title}: method {method} ns, builder {builder} ns, ratio {ratio:.3}");
    Ok(())
}
