use nvcc_build::{Build, ImageKind};

const MODULES: &str = "affine binary cast conv fill indexing quantized reduce sort ternary unary";

fn main() {
    let mut build = Build::new();
    build.std("c++17").opt_level(3).define("_USE_MATH_DEFINES", None);
    build.flags(["--expt-relaxed-constexpr", "--default-stream=per-thread"]);

    let files = MODULES.split(' ').map(|name| format!("src/{name}.cu"));
    build.clone().files(files).image_kind(ImageKind::Ptx).compile_fatbins("modules");
    // src/lib.rs includes ptx.rs, and expects a constant for each module.
    let alias = |name: &str| format!("pub const {}: &str = {name}::PTX;\n", name.to_uppercase());
    let aliases: String = MODULES.split(' ').map(alias).collect();
    let path = std::env::var("OUT_DIR").unwrap() + "/ptx.rs";
    std::fs::write(path, format!("include!(\"modules.rs\");\n{aliases}")).unwrap();

    build.source_dir("src/moe").source_dir("src/mmq_gguf").file("src/mmvq_gguf.cu");
    if !cfg!(feature = "cutile") {
        build.exclude("moe_align.cu");
    }
    // One launcher serves f16 and bf16, and the latter does not compile below 80, so no group helps.
    if build.archs().lowest().is_some_and(|lowest| lowest < 80) {
        build.define("NO_BF16_KERNEL", None);
    }
    build.compile("moe");
}
