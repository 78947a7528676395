//! Multiplies two matrices with each variant of a CUTLASS kernel, and compares with cuBLAS.

use std::ffi::c_int;
use std::process::ExitCode;

/// No multiple of a tile, so that the kernels' edges are checked too.
const SIZE: usize = 520;
const LENGTH: usize = SIZE * SIZE;
const BYTES: usize = LENGTH * size_of::<f32>();
/// `cudaMemcpyDefault`, which tells the direction from the pointers.
const ANY_DIRECTION: c_int = 4;

type Gemm = unsafe extern "C" fn(c_int, *const f32, *const f32, *mut f32) -> c_int;

unsafe extern "C" {
    #[cfg(has_gemm)]
    fn gemm_64(size: c_int, a: *const f32, b: *const f32, c: *mut f32) -> c_int;
    #[cfg(has_gemm)]
    fn gemm_128(size: c_int, a: *const f32, b: *const f32, c: *mut f32) -> c_int;
    fn gemm_of_cublas(size: c_int, a: *const f32, b: *const f32, c: *mut f32) -> c_int;

    safe fn cudaMalloc(pointer: &mut *mut f32, bytes: usize) -> c_int;
    fn cudaMemcpy(to: *mut f32, from: *const f32, bytes: usize, direction: c_int) -> c_int;
    fn cudaFree(pointer: *mut f32) -> c_int;
}

const VARIANTS: &[(&str, Gemm)] = &[
    #[cfg(has_gemm)]
    ("gemm_64", gemm_64),
    #[cfg(has_gemm)]
    ("gemm_128", gemm_128),
];

/// `LENGTH` numbers in the GPU's memory.
struct Matrix(*mut f32);

impl Matrix {
    fn new(element: impl Fn(usize) -> f32) -> Result<Self, c_int> {
        let values: Vec<_> = (0..LENGTH).map(element).collect();
        let mut matrix = Self(std::ptr::null_mut());
        check(cudaMalloc(&mut matrix.0, BYTES))?;
        // SAFETY: both hold `BYTES` bytes.
        check(unsafe { cudaMemcpy(matrix.0, values.as_ptr(), BYTES, ANY_DIRECTION) })?;
        Ok(matrix)
    }

    fn times(&self, other: &Self, gemm: Gemm) -> Result<Vec<f32>, c_int> {
        let product = Self::new(|_| f32::NAN)?;
        // SAFETY: all three are `SIZE` by `SIZE`, and on the GPU.
        let status = unsafe { gemm(SIZE as c_int, self.0, other.0, product.0) };
        assert_eq!(status, 0, "the library refused the product");
        let mut values = vec![0.0; LENGTH];
        // SAFETY: both hold `BYTES` bytes.
        check(unsafe { cudaMemcpy(values.as_mut_ptr(), product.0, BYTES, ANY_DIRECTION) })?;
        Ok(values)
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        // SAFETY: the pointer is null or from `cudaMalloc`.
        unsafe { cudaFree(self.0) };
    }
}

fn check(status: c_int) -> Result<(), c_int> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// Small integers are exact on tensor cores too, so the products have to be equal.
fn compare() -> Result<(), c_int> {
    let a = Matrix::new(|index| (index % 17) as f32 - 7.0)?;
    let b = Matrix::new(|index| (index % 23) as f32 - 10.0)?;
    let expected = a.times(&b, gemm_of_cublas)?;
    assert!(!VARIANTS.is_empty(), "the kernel needs architecture 80 or later");
    for &(name, gemm) in VARIANTS {
        assert!(a.times(&b, gemm)? == expected, "{name} differs from cuBLAS");
        println!("{name} equals cuBLAS in all {LENGTH} elements");
    }
    Ok(())
}

/// Having no driver (35) or no GPU (100) fails only with `REQUIRE_GPU=1`.
fn main() -> ExitCode {
    match compare() {
        Ok(()) => ExitCode::SUCCESS,
        Err(35 | 100) => {
            println!("there is no GPU, so no kernel ran");
            ExitCode::from(u8::from(std::env::var("REQUIRE_GPU").is_ok_and(|value| value == "1")))
        }
        Err(status) => {
            eprintln!("error: CUDA error {status}");
            ExitCode::FAILURE
        }
    }
}
