//! The ways of building that are compared.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::tool::Tool;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    /// nvcc-build in its default mode, exact
    NvccBuild,
    /// nvcc-build with NVCC_BUILD_MODE=split
    Split,
    /// nvcc-build with NVCC_BUILD_MODE=draft
    Draft,
    /// nvcc-build with NVCC_BUILD_STEPS=off
    StepsOff,
    /// nvcc-build's `CMake`, which drives CMake and Ninja
    Driven,
    /// CMake and Ninja with `cargo-nvcc launch`
    Launched,
    Cc,
    Cudaforge,
    Cmake,
    CmakeSccache,
    /// cc with --split-compile
    CcSplit,
    /// cudaforge with --split-compile
    CudaforgeSplit,
    /// CMake and Ninja with --split-compile
    CmakeSplit,
}

impl Contender {
    /// With their default flags.
    pub const PEERS: [Self; 4] = [Self::Cc, Self::Cudaforge, Self::Cmake, Self::CmakeSccache];
    const SPLIT_PEERS: [Self; 3] = [Self::CcSplit, Self::CudaforgeSplit, Self::CmakeSplit];

    pub fn label(self) -> &'static str {
        match self {
            Self::NvccBuild => "nvcc-build",
            Self::Split => "nvcc-build, split",
            Self::Draft => "nvcc-build, draft",
            Self::StepsOff => "nvcc-build, steps off",
            Self::Driven => "nvcc-build's CMake",
            Self::Launched => "CMake + our launcher",
            Self::Cc => "cc",
            Self::Cudaforge => "cudaforge",
            Self::Cmake => "CMake + Ninja",
            Self::CmakeSccache => "CMake + sccache",
            Self::CcSplit => "cc, split",
            Self::CudaforgeSplit => "cudaforge, split",
            Self::CmakeSplit => "CMake + Ninja, split",
        }
    }

    /// The name of the cache that nvcc-build is given.
    pub fn cache(self) -> &'static str {
        if self == Self::NvccBuild { "steps" } else { "others" }
    }

    pub fn tool(self) -> Tool {
        match self {
            Self::NvccBuild | Self::Split | Self::Draft | Self::StepsOff => Tool::NvccBuild,
            Self::Cc | Self::CcSplit => Tool::Cc,
            Self::Cudaforge | Self::CudaforgeSplit => Tool::Cudaforge,
            Self::Driven => Tool::NvccBuildCmake,
            Self::Cmake | Self::CmakeSccache | Self::CmakeSplit | Self::Launched => Tool::Cmake,
        }
    }

    /// What sets it apart from the others that use its tool.
    pub fn variable(self, jobs: usize) -> Option<(&'static str, String)> {
        if Self::SPLIT_PEERS.contains(&self) {
            return Some(("NVCC_APPEND_FLAGS", format!("--split-compile={jobs}")));
        }
        let (name, value) = match self {
            Self::Split => ("NVCC_BUILD_MODE", "split"),
            Self::Draft => ("NVCC_BUILD_MODE", "draft"),
            Self::StepsOff => ("NVCC_BUILD_STEPS", "off"),
            Self::CmakeSccache => ("CMAKE_CUDA_COMPILER_LAUNCHER", "sccache"),
            Self::Launched => ("CMAKE_CUDA_COMPILER_LAUNCHER", "cargo-nvcc;launch"),
            _ => return None,
        };
        Some((name, value.into()))
    }

    /// Whether it must make the machine code of plain nvcc.
    pub fn is_exact(self) -> bool {
        !matches!(self, Self::Split | Self::Draft) && !Self::SPLIT_PEERS.contains(&self)
    }
}
