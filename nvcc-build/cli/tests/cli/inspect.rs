use crate::support::{CommandExt, KERNELS, Sandbox, items};
use serde_json::Value;

fn inspect(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.cli(&format!("inspect --json {arguments}")).exits(0).json()
}

fn with_kernels() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNELS);
    sandbox
}

/// Such as `native 13.0`.
fn verdict(json: &Value, gpu: u32) -> String {
    let entry = items(&json["gpus"]).find(|entry| entry["gpu"] == gpu).unwrap();
    format!("{} {}", entry["runs"], entry["driver_cuda"]).replace('"', "")
}

/// The names of all images, and the unpacked sizes of the cubins but for padding.
#[track_caller]
fn assert_agrees_with_cuobjdump(sandbox: &Sandbox, toolkit: &str, file: &str) -> Value {
    let json = inspect(sandbox, file);
    let images = || items(&json["modules"]).flat_map(|module| items(&module["images"]));
    let mut ours: Vec<_> = images().map(|it| it["name"].as_str().unwrap().to_owned()).collect();
    let listing = sandbox.tool(toolkit, "cuobjdump", &format!("-all {file}")).stdout;
    let name = |section: &str| {
        let prefix = match section.split(' ').next()? {
            "elf" => "sm",
            "ptx" => "compute",
            _ => "lto",
        };
        Some(format!("{prefix}_{}", section.split_once("arch = sm_")?.1.lines().next()?))
    };
    let mut theirs: Vec<_> = listing.split("Fatbin ").skip(1).filter_map(name).collect();
    ours.sort();
    theirs.sort();
    assert!(!ours.is_empty() && ours == theirs, "{file}: {ours:?}, but\n{listing}");

    let extracted = Sandbox::new();
    extracted.write(file, sandbox.read(file));
    extracted.tool(toolkit, "cuobjdump", &format!("-all -xelf all {file}"));
    let files = extracted.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let cubins = files.filter(|path| path.extension().is_some_and(|it| it == "cubin"));
    let theirs: u64 = cubins.map(|path| path.metadata().unwrap().len().next_multiple_of(8)).sum();
    let sass = images().filter(|image| image["kind"] == "SASS");
    assert_eq!(
        sass.map(|image| image["size"].as_u64().unwrap().next_multiple_of(8)).sum::<u64>(),
        theirs,
        "{file}"
    );
    json
}

#[test]
fn agrees_with_cuobjdump_on_each_toolkit_and_compression() {
    let cases = [
        ("12.0", "12.9", "-c -arch=sm_70 -Xfatbin=-compress-all", "native 12.0"),
        ("12.9", "12.9", "-fatbin -arch=sm_70", "native 12.0"),
        (
            "12.9",
            "12.9",
            "-fatbin -arch=sm_70 -Xfatbin=-compress-all -compress-mode=size",
            "native 12.4",
        ),
        ("13.0", "newest", "-fatbin -arch=sm_75 -no-compress", "native 13.0"),
        (
            "13.0",
            "newest",
            "-fatbin -arch=sm_75 -Xfatbin=-compress-all -compress-mode=speed",
            "native 13.0",
        ),
        ("newest", "newest", "-fatbin -arch=sm_75 -Xfatbin=-compress-all", "native 13.0"),
    ];
    let sandbox = with_kernels();
    for (compiler, dumper, options, on_turing) in cases {
        sandbox.tool(compiler, "nvcc", &format!("{options} k.cu -o k.bin"));
        let json = assert_agrees_with_cuobjdump(&sandbox, dumper, "k.bin");
        let sass = items(&json["modules"][0]["images"]).find(|it| it["kind"] == "SASS").unwrap();
        assert_eq!(sass["compressed"], options.contains("compress-all"), "{options}");
        assert_eq!(verdict(&json, 75), on_turing, "{options}");
        if compiler != "newest" {
            assert_eq!(verdict(&json, 90), format!("jit {compiler}"));
        }
        assert_eq!(items(&inspect(&sandbox, "--kernels k.bin")["kernels"]).count(), 2);
    }
}

#[test]
fn reads_suffixes_lto_and_images_that_were_compressed_together() {
    let sandbox = with_kernels();
    let codes = "-gencode=arch=compute_90a,code=sm_90a -gencode=arch=compute_100f,code=sm_100f";
    for more in ["", "--concat"] {
        sandbox.tool("newest", "nvcc", &format!("-fatbin {codes} {more} k.cu -o k.fatbin"));
        let json = assert_agrees_with_cuobjdump(&sandbox, "newest", "k.fatbin");
        let runs = [89, 90, 103, 120].map(|gpu| verdict(&json, gpu));
        assert_eq!(runs, ["no null", "native 13.0", "native 13.0", "no null"]);
    }
    sandbox.tool("13.0", "nvcc", "-dc -gencode=arch=compute_80,code=lto_80 k.cu -o lto.o");
    let json = inspect(&sandbox, "lto.o");
    assert!(json["images"][0] == "lto_80" && json["needs_device_link"] == true, "{json}");
    sandbox.tool("newest", "cuobjdump", "-all lto.o").says(&["Fatbin nvvm code", "arch = sm_80"]);

    sandbox.tool("13.0", "nvcc", "-cubin -arch=sm_90a k.cu -o k.cubin");
    assert_eq!(inspect(&sandbox, "k.cubin")["images"][0], "sm_90a");
    sandbox.tool("13.0", "nvcc", "-ptx -arch=sm_86 k.cu -o k.ptx");
    assert_eq!(inspect(&sandbox, "k.ptx")["images"][0], "compute_86");
}

#[test]
fn a_device_linked_program_is_judged_by_what_was_linked() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", format!("{KERNELS} int main() {{}}"));
    sandbox.tool("12.9", "nvcc", "-rdc=true -arch=sm_80 k.cu -o program");
    let json = inspect(&sandbox, "program --kernels");
    assert_eq!(json["images"], serde_json::json!(["sm_80", "compute_80"]));
    assert_eq!([75, 80, 90].map(|gpu| verdict(&json, gpu)), ["no null", "native 12.0", "jit 12.9"]);
    sandbox.cli("inspect --require 80 program").exits(0);
    assert_eq!(items(&json["kernels"]).count(), 2);

    sandbox.tool("12.9", "nvcc", "-dc -arch=sm_80 k.cu -o relocatable.o");
    sandbox.tool("12.9", "nvcc", "-dlink -arch=sm_80 relocatable.o -o linked.o");
    sandbox.tool("12.9", "nvcc", "-c -arch=sm_80 k.cu -o plain.o");
    for (member, is_needed) in [("relocatable.o", true), ("plain.o", true), ("linked.o", false)] {
        sandbox.command("ar").args(["rc", "libk.a", member]).exits(0);
        assert_eq!(inspect(&sandbox, "libk.a")["needs_device_link"], is_needed, "{member}");
    }
    assert_eq!(verdict(&inspect(&sandbox, "libk.a"), 90), "jit 12.9");
}

#[test]
fn the_ptx_of_a_device_links_inputs_serves_only_what_they_were_linked_to() {
    let sandbox = with_kernels();
    sandbox.write("other.cu", "__global__ void other(int *out) { *out = 1; }");
    let nvcc =
        |arguments: &str| sandbox.tool("13.0", "nvcc", &format!("-Xcompiler=-fPIC {arguments}"));
    let on_hopper = |objects: &str| {
        sandbox.command("g++").args(["-shared", "-o", "libk.so"]).args(objects.split(' ')).exits(0);
        verdict(&inspect(&sandbox, "libk.so"), 90)
    };
    let sass_alone = "-gencode=arch=compute_80,code=sm_80";
    nvcc("-dc -arch=sm_80 k.cu");
    nvcc("-dlink -arch=sm_80 k.o -o linked.o");
    nvcc("-dlink -gencode=arch=compute_80,code=compute_80 k.o -o imageless.o");
    assert_eq!(["k.o linked.o", "k.o imageless.o"].map(on_hopper), ["jit 13.0"; 2]);

    nvcc(&format!("-c {sass_alone} other.cu"));
    assert_eq!(on_hopper("other.o k.o linked.o"), "partly 13.0");
    nvcc(&format!("-dc {sass_alone} other.cu"));
    nvcc("-dlink -arch=sm_80 k.o other.o -o linked.o");
    assert_eq!(on_hopper("other.o k.o linked.o"), "partly 13.0");
    sandbox.cli("inspect --require 80 libk.so").exits(1);
    sandbox.cli("inspect --require 80 --partial libk.so").exits(0);
}

#[test]
fn require_looks_at_every_module_of_a_library_and_needs_no_toolkit() {
    let sandbox = with_kernels();
    sandbox.write("other.cu", "__global__ void other(int *out) { *out = 1; }");
    sandbox.tool("13.0", "nvcc", "-c -arch=sm_80 k.cu");
    sandbox.tool("13.0", "nvcc", "-c -gencode=arch=compute_80,code=[sm_80,sm_90] other.cu");
    sandbox.command("ar").args(["rc", "libk.a", "k.o", "other.o"]).exits(0);
    sandbox.command("g++").args(["-shared", "-o", "libk.so", "-x", "c++", "/dev/null"]).exits(0);
    assert_agrees_with_cuobjdump(&sandbox, "newest", "libk.a");

    let require = |arguments: &str| sandbox.cli(&format!("inspect --require {arguments}"));
    require("80-real libk.a")
        .exits(0)
        .says(&["with 2 modules from CUDA 13.0", "B200 some kernels"]);
    require("8.0 k.o").exits(0);
    require("80 libk.a").exits(1).says(&["lacks compute_80 (in 1 of 2 modules)", "--partial"]);
    require("80+PTX,90 --partial libk.a").exits(0);
    require("90a --partial libk.a").exits(1).says(&["lacks sm_90a"]);
    require("80 libk.so").exits(1).says(&["with no GPU code", "lacks sm_80, compute_80"]);
    require("all-major k.o").with_toolkit("13.0").exits(1).says(&["lacks sm_75, sm_90"]);
    require("eighty k.o").exits(2).says(&["--require", "eighty"]);
    require("800 k.o").exits(2).says(&["no architecture"]);
    require(", k.o").exits(2).says(&["names no architecture"]);
}

#[test]
fn finds_a_fatbin_that_rust_has_embedded() {
    let sandbox = with_kernels();
    sandbox.tool("13.0", "nvcc", "-fatbin -arch=sm_80 k.cu -o k.fatbin");
    sandbox.write("main.rs", r#"fn main() { std::hint::black_box(include_bytes!("k.fatbin")); }"#);
    let rustc = std::path::Path::new(env!("CARGO")).with_file_name("rustc");
    sandbox.command(rustc).arg("main.rs").exits(0);
    sandbox.cli("inspect main --require 80").exits(0).says(&["with 1 module"]);
}

#[test]
fn kernels_have_the_figures_of_cuobjdump() {
    let sandbox = with_kernels();
    for toolkit in ["12.0", "12.9", "13.0", "newest"] {
        sandbox.tool(toolkit, "nvcc", "-cubin -arch=sm_80 k.cu -o k.cubin");
        let json = inspect(&sandbox, "--kernels k.cubin");
        let kernel = |name| items(&json["kernels"]).find(|it| it["name"] == name).unwrap();
        let [spill, tile] = ["spill(float volatile*)", "tile"].map(kernel);
        for kernel in [spill, tile] {
            let [registers, stack, shared] =
                ["registers", "stack_bytes", "shared_bytes"].map(|field| &kernel[field]);
            let symbol = kernel["symbol"].as_str().unwrap();
            let line = format!("{symbol}:\n REG:{registers} STACK:{stack} SHARED:{shared} ");
            sandbox.tool("newest", "cuobjdump", "-res-usage k.cubin").says(&[&line]);
        }
        if toolkit == "12.0" {
            assert!(spill["spills"].is_null() && tile["spills"].is_null());
            continue;
        }
        let listing = sandbox.tool("newest", "cuobjdump", "-elf k.cubin").stdout;
        let spills = listing.matches("SpillRefill").count();
        assert!(spills > 0 && spill["spills"] == spills && tile["spills"] == 0, "{toolkit} {json}");
    }
}

#[test]
fn refuses_what_it_cannot_read_within_a_memory_cap() {
    let sandbox = with_kernels();
    sandbox.tool("13.0", "nvcc", "-fatbin -arch=sm_80 k.cu -o k.fatbin");
    let fatbin = sandbox.read("k.fatbin");
    sandbox.write("cut", &fatbin[..fatbin.len() / 2]);
    sandbox.write("empty", "");
    for (name, gibibytes) in [("padded", 8), ("huge", 100)] {
        sandbox.write(name, &fatbin);
        let file = std::fs::File::options().write(true).open(sandbox.path(name)).unwrap();
        file.set_len(gibibytes << 30).unwrap();
    }
    sandbox.command("mkfifo").arg("pipe").exits(0);
    let cases = [
        ("cut", "is cut short"),
        ("empty", "it is empty"),
        ("padded", "it is damaged"),
        ("huge", "the limit is 16 GiB"),
        ("k.cu", "it is not a program"),
        ("pipe", "not a regular file"),
        ("absent", "No such file"),
    ];
    for (name, words) in cases {
        let mut command = sandbox.command("prlimit");
        command.args(["--as=268435456", env!("CARGO_BIN_EXE_cargo-nvcc"), "inspect", name]);
        command.exits(2).says(&[&format!("cannot inspect {name}"), words]);
    }
}
