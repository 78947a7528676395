//! Each kernel's results, beside the CPU's.

#![cfg(cuda_built)]

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DeviceRepr};
use example_rms_norm::{
    __half, __nv_bfloat16, Act, BLOCK, GAINS, Kernels, Params, Result, RmsNormInstance,
};
use std::sync::Arc;

const TABLE: [f32; GAINS] = [1.0, 0.5, 2.0, -1.0, 0.25, 1.5, 3.0, 0.75];

fn load() -> Result<(Arc<CudaStream>, Kernels)> {
    let stream = CudaContext::new(0)?.new_stream()?;
    let kernels = Kernels::load(&stream, &TABLE)?;
    Ok((stream, kernels))
}

/// Eighths between -4 and 8, which each of the three types holds exactly.
fn numbers(count: usize) -> Vec<f32> {
    (0..count).map(|i| (i * 37 % 97) as f32 / 8.0 - 4.0).collect()
}

fn download<T: DeviceRepr>(slice: &CudaSlice<T>) -> Result<Vec<T>> {
    let values = slice.stream().clone_dtoh(slice)?;
    slice.stream().synchronize()?;
    Ok(values)
}

fn rms_norm_on_cpu(x: &[f32], params: Params) -> Vec<f32> {
    let mut y = Vec::new();
    for row in x.chunks(params.columns as usize) {
        let mean_square = row.iter().map(|x| x * x).sum::<f32>() / row.len() as f32;
        for (x, gain) in row.iter().zip(TABLE.iter().cycle()) {
            let x = x / (mean_square + params.epsilon).sqrt() * gain;
            y.push(match params.act {
                Act::Relu => x.max(0.0),
                Act::Silu => x / (1.0 + (-x).exp()),
                _ => x,
            });
        }
    }
    y
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (a, b) in actual.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{a} is not {b}");
    }
}

fn check_rms_norm<T: RmsNormInstance + DeviceRepr>(
    narrow: fn(f32) -> T,
    widen: fn(T) -> f32,
    tolerance: f32,
) -> Result<()> {
    let (stream, kernels) = load()?;
    let numbers = numbers(5 * 1000);
    for act in [Act::None, Act::Relu, Act::Silu] {
        let params = Params { columns: 1000, epsilon: 0.25, act };
        let mut x = stream.clone_htod(&numbers.iter().copied().map(narrow).collect::<Vec<_>>())?;
        let mut y = x.clone();
        kernels.rms_norm(&x, &mut y, params)?;
        kernels.rms_norm_in_place(&mut x, params)?;
        for result in [&x, &y] {
            let result: Vec<_> = download(result)?.into_iter().map(widen).collect();
            assert_close(&result, &rms_norm_on_cpu(&numbers, params), tolerance);
        }
    }
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_gpu), ignore = "needs a GPU")]
fn rms_norm_is_right_for_three_types() -> Result<()> {
    check_rms_norm(|x| x, |x| x, 1e-5)?;
    let to_bfloat = |x: f32| __nv_bfloat16 { bits: (x.to_bits() >> 16) as u16 };
    check_rms_norm(to_bfloat, |x| f32::from_bits(u32::from(x.bits) << 16), 1e-2)?;
    // Scaled by 2 to the -112, a float has a half's exponent.
    let to_half = |x: f32| {
        let bits = (x * 2_f32.powi(-112)).to_bits();
        __half { bits: (bits >> 16 & 0x8000 | bits >> 13 & 0x7fff) as u16 }
    };
    let from_half = |__half { bits }| {
        f32::from_bits(u32::from(bits & 0x8000) << 16 | u32::from(bits & 0x7fff) << 13)
            * 2_f32.powi(112)
    };
    check_rms_norm(to_half, from_half, 1e-3)
}

#[test]
#[cfg_attr(not(cuda_gpu), ignore = "needs a GPU")]
fn a_kernel_gets_100_kb_of_shared_memory() -> Result<()> {
    let (stream, kernels) = load()?;
    for kilobytes in [1, 100, 60] {
        let mut numbers = numbers(kilobytes * 1024 / 4);
        let mut x = stream.clone_htod(&numbers)?;
        kernels.reverse(&mut x)?;
        numbers.reverse();
        assert_eq!(download(&x)?, numbers);
    }
    assert!(kernels.reverse(&mut stream.alloc_zeros(1 << 20)?).is_err());
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_gpu), ignore = "needs a GPU")]
fn a_cooperative_launch_synchronises_the_grid() -> Result<()> {
    let (stream, kernels) = load()?;
    let numbers = numbers(100_000);
    let mut x = stream.clone_htod(&numbers)?;
    kernels.center(&mut x)?;
    let mean = numbers.iter().sum::<f32>() / numbers.len() as f32;
    assert_close(&download(&x)?, &numbers.iter().map(|x| x - mean).collect::<Vec<_>>(), 1e-5);
    Ok(())
}

#[test]
#[cfg_attr(not(all(cuda_gpu, has_clusters)), ignore = "needs a GPU of architecture 90")]
fn the_blocks_of_a_cluster_share_their_memory() -> Result<()> {
    let (stream, kernels) = load()?;
    let mut numbers = numbers(12 * BLOCK as usize);
    let mut x = stream.clone_htod(&numbers)?;
    kernels.rotate(&mut x, 4)?;
    numbers.chunks_mut(4 * BLOCK as usize).for_each(|run| run.rotate_left(BLOCK as usize));
    assert_eq!(download(&x)?, numbers);
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_gpu), ignore = "needs a GPU")]
fn floats_pass_for_float4_only_where_they_are_aligned() -> Result<()> {
    let (stream, kernels) = load()?;
    let numbers = numbers(4004);
    let (x, mut y) = (stream.clone_htod(&numbers)?, stream.clone_htod(&[1.0; 4000])?);
    let error = kernels.add(&x.slice(1..4001), &mut y).unwrap_err();
    assert!(format!("{error:?}").contains("MISALIGNED"), "{error:?}");
    kernels.add(&x.slice(4..), &mut y)?;
    assert_eq!(download(&y)?, numbers[4..].iter().map(|x| x + 1.0).collect::<Vec<_>>());
    Ok(())
}

#[test]
#[cfg_attr(not(cuda_gpu), ignore = "needs a GPU")]
fn cub_sums_cudarcs_buffers() -> Result<()> {
    let (stream, kernels) = load()?;
    let numbers = numbers(100_000);
    assert_eq!(kernels.sum(&stream.clone_htod(&numbers)?)?, numbers.iter().sum::<f32>());
    Ok(())
}
