mod harness;

fn main() {
    harness::timed(|| {
        println!("cargo::rerun-if-changed=kernels");
        let mut build = cc::Build::new();
        // Given several `.cu` files, cc makes relocatable device code: other images than the
        // rest build, and a device link. It goes by the extension.
        for file in harness::kernel_files(&["cu"]) {
            let alias = harness::out_dir().join(file.with_extension("cpp").file_name().unwrap());
            let include = format!("#include {:?}\n", file.canonicalize().unwrap());
            std::fs::write(&alias, include).unwrap();
            build.file(alias);
        }
        build
            .cuda(true)
            .warnings(false)
            // With debug information cc would pass `-G`, which makes other device code.
            .debug(false)
            .flags(harness::profile_flags())
            .flags(["-x=cu", "-std=c++17"])
            .flags(harness::FLAGS)
            .flags(harness::archs().iter().map(harness::gencode))
            .flag(format!("--threads={}", harness::jobs()))
            .compile("kernels");
    });
}
