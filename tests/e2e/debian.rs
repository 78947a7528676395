//! Debian's and Ubuntu's `nvidia-cuda-toolkit`, which keeps CUDA's headers among the system's.
//!
//! The package takes gigabytes and the real `/usr`. So the test lays toolkit 13.0 out as the package does,
//! below a folder that the compiler takes for `/`.

use crate::cmake::module::choose;
use crate::support::{Project, run};
use serde_json::Value;

const LAY_OUT: &str = r#"
set -e
own=usr/lib/nvidia-cuda-toolkit
mkdir -p usr/include usr/lib/cuda/bin usr/lib/x86_64-linux-gnu $own/bin
cp -ns "$CUDA_HOME"/lib/*.a usr/lib/x86_64-linux-gnu
ln -s "$CUDA_HOME"/bin/* "$CUDA_HOME"/nvvm/bin/cicc $own/bin
ln -s /usr/include/* usr/include
ln -sfn "$CUDA_HOME"/include/* usr/include
"#;

#[test]
fn each_folder_that_users_name_builds_cpp_that_uses_the_standard_library() {
    let source =
        "#include <cstdlib>\n#include <cuda_runtime_api.h>\nint answer() { return std::abs(4); }";
    let mut project = Project::new(&[("k.cpp", source)]);
    let top = project.outside("");
    run(project.command("sh").args(["-c", LAY_OUT]).current_dir(&top)).ok();
    let compiler = project.program("g++", &format!("exec /usr/bin/g++ --sysroot={top:?} \"$@\""));
    project.set("CXX", compiler);

    for folder in ["usr/lib/nvidia-cuda-toolkit", "usr/lib/cuda", "usr"] {
        project.set("CUDA_HOME", top.join(folder)).build(&["file=k.cpp"]).ok();
    }
    let database = project.read(project.out_dir.join("nvcc-build/k/compile_commands.json"));
    let database: Value = serde_json::from_str(&database).unwrap();
    let mut words = database[0]["arguments"].as_array().unwrap().iter().flat_map(Value::as_str);
    run(project.command(words.next().unwrap()).args(words)).ok();

    let chosen =
        choose(project.set("CUDA_HOME", top.join("usr/lib/cuda")), "/usr/bin/cmake".as_ref(), &[])
            .ok();
    assert!(chosen.stdout.contains("nvidia-cuda-toolkit/bin/nvcc"), "{chosen:?}");
}
