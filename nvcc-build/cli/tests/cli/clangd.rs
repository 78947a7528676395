use crate::support::{CommandExt, Sandbox, items};

const SOURCE: &str = r#"
#include <cstdio>
#include <cuda_fp16.h>
#include <vector>
#include "width.h"
static_assert(WIDTH == 32 && sizeof(TEXT) == 7 && FROM_FLAG == 2 && __cplusplus == 201402L);
__global__ void sum(__half *in, float *out) {
    __shared__ float part[WIDTH];
    part[threadIdx.x] = __shfl_down_sync(~0u, sqrtf(__half2float(in[blockIdx.x])), 1);
    __syncthreads();
    atomicAdd(out, part[0]);
    printf(TEXT);
}
void launch(__half *in, float *out, cudaStream_t stream) { sum<<<1, WIDTH, 0, stream>>>(in, out); }
"#;

#[test]
fn clangd_understands_the_sources_even_after_a_failed_build() {
    let sandbox = Sandbox::new();
    let calls = r#".include("in c").define("TEXT", "\"a, $b'\"").flag("-DFROM_FLAG=2")
        .flag("--use_fast_math").std("c++14").file("host.c")"#;
    sandbox.package("edited", calls);
    sandbox.write("in c/width.h", "#define WIDTH 32");
    sandbox
        .write("host.c", "#include <cuda_runtime.h>\n#include <width.h>\nchar text[WIDTH] = TEXT;");
    let foreign = r#"[{"directory": "/", "file": "theirs.c", "command": "cc theirs.c"}]"#;
    sandbox.write("compile_commands.json", foreign);
    sandbox.write("compile_commands.json.partial", "mine");
    // Without a range of lines, it also tries each refactoring at each token.
    let clangd = |file: &str| {
        let mut command = sandbox.command("clangd");
        command.arg(format!("--check={file}")).arg("--check-lines=999");
        command
    };

    for toolkit in ["13.0", "12.9"] {
        sandbox.write("k/k.cu", format!("{SOURCE}#include \"mistake.h\""));
        sandbox.cargo_build().with_toolkit(toolkit).exits(101).says(&["mistake.h"]);
        sandbox.cli("compile-commands -p edited").exits(0).says(&["the commands of 2 files"]);
        sandbox.write("k/k.cu", SOURCE);
        clangd("k/k.cu").exits(0).says(&["Compile command from CDB", "0 errors"]);
    }
    clangd("host.c").exits(0).says(&["Compile command from CDB", "0 errors"]);
    sandbox.write("k/k.cu", SOURCE.replace("<<<1, WIDTH, 0, stream>>>", ""));
    clangd("k/k.cu").exits(3).says(&["call to global function 'sum' not configured"]);

    let written = serde_json::from_slice(&sandbox.read("compile_commands.json")).unwrap();
    assert!(items(&written).count() == 3 && written[0]["file"] == "theirs.c");
    assert_eq!(sandbox.read("compile_commands.json.partial"), b"mine");
    sandbox.write("notes.json", "{}");
    sandbox.cli("compile-commands -p edited -o notes.json").exits(2).says(&["not a compilation"]);
    assert_eq!(sandbox.read("notes.json"), b"{}");
}
