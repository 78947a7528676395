//! The kernels that are built: files of published crates, downloaded by cargo.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::workbench::{Workbench, copy_folder, name_of, output, remove};

struct Release {
    name: &'static str,
    version: &'static str,
    /// The folder of its CUDA sources.
    kernels: &'static str,
}

const MISTRAL: Release = Release { name: "mistralrs-quant", version: "0.8.1", kernels: "kernels" };
const CANDLE: Release = Release { name: "candle-kernels", version: "0.11.1", kernels: "src" };

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Corpus {
    /// Eight files of a few seconds each, for four architectures
    Light,
    /// Five files of up to a minute each, for one architecture
    Heavy,
    /// Two small files, to try the benchmark itself; its results go to the work folder
    Smoke,
}

/// The files that the scenarios edit.
pub struct Edited {
    pub source: &'static str,
    pub header: &'static str,
    /// Its last kernel, which is no template, is edited.
    pub one_kernel: &'static str,
    /// Its first kernel, a template, is edited.
    pub template: &'static str,
}

impl Corpus {
    /// Each path starts at the release's folder of sources.
    fn files(self) -> &'static [(Release, &'static str)] {
        match self {
            Self::Light => &[
                (MISTRAL, "afq/afq.cu"),
                (MISTRAL, "blockwise_fp8/blockwise_fp8.cu"),
                (MISTRAL, "hqq/hqq.cu"),
                (MISTRAL, "hqq/hqq_bitpack.cu"),
                (MISTRAL, "indexed_moe/indexed_moe.cu"),
                (MISTRAL, "mxfp4/mxfp4_gemm.cu"),
                (MISTRAL, "rotary/rotary.cu"),
                (MISTRAL, "scalar_fp8/scalar_fp8.cu"),
            ],
            Self::Heavy => &[
                (CANDLE, "quantized.cu"),
                (CANDLE, "mmq_gguf/mmq_instance_q4_k.cu"),
                (CANDLE, "mmq_gguf/mmq_instance_q8_0.cu"),
                (MISTRAL, "marlin/marlin_matmul_f16.cu"),
                (MISTRAL, "afq/afq.cu"),
            ],
            Self::Smoke => &[(MISTRAL, "hqq/hqq_bitpack.cu"), (MISTRAL, "rotary/rotary.cu")],
        }
    }

    pub fn file_count(self) -> usize {
        self.files().len()
    }

    pub fn edited(self) -> Edited {
        let [source, header, one_kernel, template] = match self {
            Self::Light => ["afq/afq.cu", "afq/afq_utils.cuh", "hqq/hqq_bitpack.cu", "afq/afq.cu"],
            Self::Heavy => [
                "mmq_gguf/mmq_instance_q4_k.cu",
                "mmq_gguf/mmq_common.cuh",
                "quantized.cu",
                "mmq_gguf/mmq_gguf.cuh",
            ],
            Self::Smoke => [
                "hqq/hqq_bitpack.cu",
                "rotary/cuda_compat.h",
                "hqq/hqq_bitpack.cu",
                "rotary/rotary.cu",
            ],
        };
        Edited { source, header, one_kernel, template }
    }

    pub fn archs(self) -> &'static [u32] {
        match self {
            Self::Light => &[80, 86, 89, 90],
            Self::Heavy => &[90],
            Self::Smoke => &[80],
        }
    }

    /// The two numbers of generated files that `scale` compares.
    pub fn scale(self) -> [usize; 2] {
        if self == Self::Smoke { [2, 20] } else { [100, 1000] }
    }

    /// Fills `kernels` with the files and the headers that lie beside and below them.
    pub fn copy_to(self, bench: &Workbench, kernels: &Path) -> Result<()> {
        if let Some(pack) = &bench.pack {
            return copy_folder(&pack.join(name_of(self)), kernels);
        }
        remove(kernels)?;
        self.files().iter().try_for_each(|(release, file)| release.copy(bench, file, kernels))
    }
}

/// Fills `kernels` with the eleven files of candle-kernels that have only device code.
pub fn copy_device_only_files(bench: &Workbench, kernels: &Path) -> Result<()> {
    remove(kernels)?;
    let names = "affine binary cast conv fill indexing quantized reduce sort ternary unary";
    names.split(' ').try_for_each(|name| CANDLE.copy(bench, &format!("{name}.cu"), kernels))
}

fn copy_headers(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (path, copy) = (entry.path(), to.join(entry.file_name()));
        if path.is_dir() {
            copy_headers(&path, &copy)?;
        } else if path.extension().is_some_and(|e| e == "h" || e == "cuh") {
            fs::copy(path, copy)?;
        }
    }
    Ok(())
}

impl Release {
    fn copy(&self, bench: &Workbench, file: &str, kernels: &Path) -> Result<()> {
        let published = self.download(bench)?.join(self.kernels);
        let folder = Path::new(file).parent().context("a corpus file has no folder")?;
        copy_headers(&published.join(folder), &kernels.join(folder))?;
        fs::copy(published.join(file), kernels.join(file))?;
        Ok(())
    }

    fn download(&self, bench: &Workbench) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        let registries = env::var_os("CARGO_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(PathBuf::from(env::var_os("HOME")?).join(".cargo")))
            .context("neither CARGO_HOME nor HOME is set")?
            .join("registry/src");
        let find = || {
            let registries = fs::read_dir(&registries).ok()?.flatten();
            registries.map(|r| r.path().join(format!("{name}-{version}"))).find(|it| it.exists())
        };
        if find().is_none() {
            let release = format!("{name}@{version}");
            output(bench.command("cargo").args(["info", &release]).current_dir(&bench.folder))?;
        }
        find().with_context(|| format!("cargo did not unpack {name} in {}", registries.display()))
    }
}
