//! Runs ggml's softmax on the CPU and, with the feature `cuda`, on the GPU. It holds the first
//! against plain Rust and the second against the first, and exits with 77 if there is no GPU.

use llama_cpp_sys_2::*;
use std::ptr::{null, null_mut};

const COLUMNS: usize = 1000;
const ROWS: usize = 37;

fn softmax_by_ggml(backend: ggml_backend_t, input: &[f32]) -> Vec<f32> {
    let mut output = vec![f32::NAN; input.len()];
    unsafe {
        let mem_size = 2 * ggml_tensor_overhead() + ggml_graph_overhead();
        let context =
            ggml_init(ggml_init_params { mem_size, mem_buffer: null_mut(), no_alloc: true });
        let source = ggml_new_tensor_2d(context, GGML_TYPE_F32, COLUMNS as i64, ROWS as i64);
        let result = ggml_soft_max(context, source);
        let graph = ggml_new_graph(context);
        ggml_build_forward_expand(graph, result);
        let buffer = ggml_backend_alloc_ctx_tensors(context, backend);
        assert!(!buffer.is_null(), "the back end has no memory");
        ggml_backend_tensor_set(source, input.as_ptr().cast(), 0, size_of_val(input));
        assert_eq!(ggml_backend_graph_compute(backend, graph), GGML_STATUS_SUCCESS);
        ggml_backend_tensor_get(result, output.as_mut_ptr().cast(), 0, size_of_val(input));
        ggml_backend_buffer_free(buffer);
        ggml_free(context);
    }
    output
}

fn softmax_of_row(row: &[f32]) -> Vec<f32> {
    let sum: f64 = row.iter().map(|&value| f64::from(value).exp()).sum();
    row.iter().map(|&value| (f64::from(value).exp() / sum) as f32).collect()
}

fn assert_close(what: &str, found: &[f32], expected: &[f32]) {
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found / expected - 1.0).abs() < 1e-4,
            "{what} has {found} at {index}, not {expected}"
        );
    }
    println!("ok: softmax on {what}");
}

fn main() {
    unsafe { llama_backend_init() };
    #[cfg(feature = "common")]
    unsafe {
        let mut grammar = null_mut();
        llama_rs_json_schema_to_grammar(c"{\"type\": \"boolean\"}".as_ptr(), true, &mut grammar);
        assert!(!grammar.is_null(), "llama-common made no grammar");
        assert!(std::ffi::CStr::from_ptr(grammar).to_string_lossy().contains("\"true\""));
        println!("ok: llama-common");
    }

    let input: Vec<f32> =
        (0..ROWS * COLUMNS).map(|index| (index * 7919 % 1013) as f32 / 100.0).collect();
    let expected: Vec<f32> = input.chunks(COLUMNS).flat_map(softmax_of_row).collect();
    let cpu = unsafe { ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, null()) };
    let on_cpu = softmax_by_ggml(cpu, &input);
    assert_close("the CPU", &on_cpu, &expected);

    if cfg!(feature = "cuda") {
        assert!(
            unsafe { !ggml_backend_reg_by_name(c"CUDA".as_ptr()).is_null() },
            "no CUDA back end"
        );
        let gpu = unsafe { ggml_backend_init_by_name(c"CUDA0".as_ptr(), null()) };
        if gpu.is_null() {
            println!("skipped: there is no GPU");
            std::process::exit(77);
        }
        assert_close("the GPU", &softmax_by_ggml(gpu, &input), &on_cpu);
    }
}
