//! What the source says reaches Rust, and each mistake that the types should catch is caught.

use super::{check, mistakes_are_caught};
use crate::bindings::{generated, run_rust};
use crate::support::Project;

const HEADER: &str = r#"
#pragma once
#include <cstdint>
#include <cuda_fp16.h>

/// Threads in a block.
constexpr unsigned BLOCK = 64 * 2;
#define SCALE 0.5f
#define NAME "norm"
#define PAIR 1, 2
#define LOOP for (;;) {
namespace limits { constexpr size_t BYTES = sizeof(double) << 10; }
#if __CUDA_ARCH__ >= 900
constexpr int STAGES = 4;
#else
constexpr int STAGES = 2;
#endif

enum class Act : uint8_t { None, Relu };
constexpr Act USUAL = Act::Relu;
struct Params {
    float epsilon; ///< Keeps x[i] finite.
    Act act;
};
template <class T> struct Pair { T first, second; };
__device__ inline float soft(float x) { return __expf(x) + threadIdx.x; }
extern "C" int act_of(Params params);
"#;

const KERNELS: &str = r#"
#include "shared.cuh"
#include <cuda.h>
constexpr int TILE = WIDTH;
namespace tables { __constant__ float weights[4]; }
__device__ Params last;

/// Scales each element.
template <class T> __global__ void __launch_bounds__(BLOCK, 2) scale(const T *x, T *y, size_t length, Params params) {}
template __global__ void scale(const float *, float *, size_t, Params);
template __global__ void scale(const __half *, __half *, size_t, Params);
template <int N, bool FAST, class T> __global__ void tile(Pair<T> *pairs, Pair<T> start, T value, uint64_t seed) {}
template __global__ void tile<-2, true, float>(Pair<float> *, Pair<float>, float, uint64_t);
template __global__ void tile<4, false, double>(Pair<double> *, Pair<double>, double, uint64_t);
template <size_t N> __global__ void count(void *any) {}
template __global__ void count<3>(void *);
template <class T> __global__ void same(T) {}
template __global__ void same(long);
template __global__ void same(long long);
__global__ void __launch_bounds__(STAGES * 32) wide(const float4 *x, float4 *y, Act act) {}
__global__ void mapped(const __grid_constant__ CUtensorMap map) {}
"#;

const LAUNCHERS: &str = r#"
#include "shared.cuh"
constexpr int ONLY_HERE = 7, TILE = 16;
extern "C" int act_of(Params params) { return int(params.act); }
extern "C" cudaError_t sum(const float *x, Params *out, void *scratch, size_t *BLOCK, cudaStream_t stream) { return cudaSuccess; }
"#;

const HOPPER: &str = r#"
template <class T> __global__ void fence(T *out) { asm volatile("wgmma.fence.sync.aligned;"); }
template __global__ void fence(float *);
extern "C" int on_hopper(float *out, cudaStream_t) { return 0; }
"#;

const RIGHT: &str = "
    unsafe fn any<T: k::ScaleInstance>(m: &k::Module, s: &CudaStream, c: LaunchConfig, x: &CudaSlice<T>, y: &mut CudaSlice<T>) {
        let params: types::Params = Params { epsilon: 0.1, act: types::Act::Relu };
        m.scale(s, c, x, y, x.len(), params);
        m.cuda_function(T::KERNEL);
    }
    let params = Params { epsilon: types::SCALE as f32, act: Act_None };
    any(m, s, c, &x, &mut y);
    any::<types::__half>(m, s, c, &s.alloc_zeros(1).unwrap(), &mut s.alloc_zeros(1).unwrap());
    m.scale_float(s, launch::cluster(launch::cooperative(c), (2, 1, 1)), &x, &mut y, 1usize, params);
    m.tile::<-2, true, _>(s, c, &mut s.alloc_zeros::<types::Pair_float>(1).unwrap(), std::mem::zeroed(), 1f32, 1u64);
    m.count::<3usize, _>(s, c, &mut d);
    m.same_long(s, c, 1);
    m.wide(s, c, &launch::vectors(&x).unwrap(), &mut launch::vectors_mut(&mut y).unwrap(), types::USUAL);
    m.mapped(s, c, std::mem::zeroed::<sys::CUtensorMap>());
    m.tables_weights(s).unwrap().set(&[0.0; 4]);
    let _: Params = m.last(s).unwrap().get().unwrap();
    { let both = launch::InPlace::new(s, &mut y); m.scale(s, c, &both, &mut &both, 1, params); }
    hopper::Module::load(s.context()).unwrap().fence(s, c, &mut y);
    let mut out = s.alloc_zeros::<Params>(1).unwrap();
    let _: Result<(), _> = cudarc_launchers::sum(&x, &mut out, &mut d, &mut 0usize as *mut usize, s);
    let _: Result<i32, _> = cudarc_launchers::on_hopper(&mut y, s);
    const _: () = {
        assert!(BLOCK == 128u32 && types::BLOCK == 128 && types::limits_BYTES == 8192usize && types::SCALE == 0.5);
        assert!(types::ONLY_HERE == 7 && types::TILE_k == 16 && types::TILE_other == 32);
        assert!(matches!(types::NAME, b\"norm\\0\") && matches!(types::USUAL, Act::Relu));
        assert!(matches!((k::kernel::scale_float.max_threads, k::kernel::scale_float.min_blocks), (Some(128), Some(2))));
        assert!(k::kernel::wide.max_threads.is_none() && hopper::kernel::fence_float.archs.is_empty());
    }";

const MISTAKES: [(&str, &str); 15] = [
    ("m.scale(s, c, &d.as_view(), &mut d.clone(), 1, p)", "the kernel `scale` has no instance"),
    ("m.scale(s, c, &x, &mut d, 1, p)", "DevicePtr"),
    ("m.scale_float(s, c, &x, &mut y, 1u64, p)", "expected `usize`, found `u64`"),
    (
        "m.tile::<4, true, f32>(s, c, &mut s.null::<types::Pair_float>().unwrap(), std::mem::zeroed(), 1.0, 1)",
        "instance",
    ),
    (
        "m.tile::<4, false, f64>(s, c, &mut s.null::<types::Pair_float>().unwrap(), std::mem::zeroed(), 1.0, 1)",
        "Pair_double",
    ),
    ("m.same(s, c, 1i64)", "no method named `same`"),
    ("Params { epsilon: 0.0, act: 1 }", "expected `Act`, found integer"),
    ("m.wide(s, c, &x, &mut s.null().unwrap(), Act::None)", "float4>"),
    ("m.wide(s, c, &launch::vectors(&d).unwrap(), &mut s.null().unwrap(), Act::None)", "f32"),
    ("m.tables_weights(s).unwrap().set(&[0.0; 3])", "with a size of 4"),
    ("cudarc_launchers::on_hopper(&y, s)", "Output<f32>"),
    ("cudarc_launchers::on_hopper(&mut d, s)", "DevicePtrMut<f32>"),
    ("let _: i32 = types::TILE", "expected `i32`, found `()`"),
    ("types::STAGES", "cannot find value `STAGES`"),
    ("types::PAIR", "cannot find value `PAIR`"),
];

#[test]
fn a_header_launchers_and_kernels_share_one_set_of_types_and_constants() {
    let mut project = Project::new(&[
        ("shared.cuh", HEADER),
        ("k.cu", KERNELS),
        ("other.cu", "constexpr int TILE = 32; __global__ void other() {}"),
        ("launchers.cu", LAUNCHERS),
        ("hopper.cu", HOPPER),
    ]);
    let common =
        "source_wrappers define=WIDTH=16 group=has_wgmma group.file=hopper.cu group.archs=90a";
    let calls = format!(
        "{common} file=k.cu file=other.cu compile_fatbins=k new \
         {common} file=launchers.cu header=shared.cuh bind_launchers compile=k"
    );
    project
        .set("CUDA_ARCHS", "80-virtual,100-real")
        .set("NVCC_BUILD_MODE", "draft")
        .set("OPT_LEVEL", "0")
        .set("DEBUG", "true");
    let built = project.call(&calls.split_whitespace().collect::<Vec<_>>()).ok();
    assert!(!built.warnings().contains(" in "), "{}", built.warnings());
    let code = generated(&project);
    for text in [
        "/// Threads in a block.\npub const BLOCK",
        "/// Keeps x\\[i\\] finite.\n    pub epsilon",
        "/// Scales each element.",
        "length: usize",
        "same has no generic method: two of its instances",
        "STAGES is left out",
    ] {
        assert!(code.contains(text), "no {text:?} in {code}");
    }
    check(&project, "shared_types", RIGHT).ok();
    mistakes_are_caught(&project, "shared_types", "let p = Params::default();", &MISTAKES);
}

#[test]
fn a_scoped_enum_and_the_constants_of_launchers_need_no_cudarc() {
    let header = "enum class Mode : short { Back = -1, Forth = 1 };\nstruct Step { Mode mode; };\n\
                  extern \"C\" Mode turn(Step step);";
    let source = "#include \"api.hpp\"\nconstexpr int threads = sizeof(Step);\n\
                  Mode turn(Step step) { return Mode(-7 * int(step.mode)); }";
    let project = Project::new(&[("api.hpp", header), ("k.cpp", source)]);
    let built =
        project.build(&["file=k.cpp", "header=api.hpp", "bind_launchers", "derive=Eq"]).ok();
    // A constant at the top would make this `let` a pattern.
    let main = r#"let threads = types::threads;
        let step = Step { mode: Mode::Back };
        assert!(step == Step { mode: Mode_Back } && step != Step::default());
        print!("{:?} {threads}", unsafe { turn(step) })"#;
    assert_eq!(run_rust(&project, &built, main), "Mode(7) 2");
}
