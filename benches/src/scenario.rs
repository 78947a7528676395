//! What happens to the project before each measured build.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::corpus::Edited;

/// The text that the host-only edit puts into the object.
pub const HOST_EDIT_MARK: &str = "the benchmark's host edit";

pub const ADDED_ARCH: u32 = 120;

/// In the order in which they run. From `Cold` on, each starts from what the one before left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    FirstBuild,
    Cold,
    NoOp,
    Touch,
    Comment,
    HostEdit,
    HeaderEdit,
    OneKernelEdit,
    KernelEdit,
    Clean,
    Checkout,
    AddedArch,
}

impl Scenario {
    pub fn label(self) -> &'static str {
        match self {
            Self::FirstBuild => "first build",
            Self::Cold => "cold",
            Self::NoOp => "no-op",
            Self::Touch => "touch",
            Self::Comment => "comment added",
            Self::HostEdit => "host-only edit",
            Self::HeaderEdit => "unused function in a header",
            Self::OneKernelEdit => "one kernel edited",
            Self::KernelEdit => "a kernel template edited",
            Self::Clean => "clean, rebuild",
            Self::Checkout => "another checkout",
            Self::AddedArch => "added architecture",
        }
    }

    pub fn changes_device_code(self) -> bool {
        matches!(self, Self::OneKernelEdit | Self::KernelEdit | Self::AddedArch)
    }

    /// Makes this scenario's change to a source, if it has one.
    pub fn edit(self, kernels: &Path, edited: &Edited) -> Result<()> {
        let file = &kernels.join(match self {
            Self::HeaderEdit => edited.header,
            Self::OneKernelEdit => edited.one_kernel,
            Self::KernelEdit => edited.template,
            _ => edited.source,
        });
        let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
        match self {
            Self::Touch => fs::File::open(file)?.set_modified(SystemTime::now())?,
            Self::Comment => fs::write(file, format!("// This moves every line down.\n{text}"))?,
            Self::HostEdit => {
                let added =
                    format!(r#"extern "C" const char *mark() {{ return "{HOST_EDIT_MARK}"; }}"#);
                fs::write(file, format!("{text}\n{added}\n"))?;
            }
            Self::HeaderEdit => {
                let added = "inline __device__ int never_called(int x) { return x + 1; }";
                fs::write(file, format!("{text}\n{added}\n"))?;
            }
            Self::OneKernelEdit => fs::write(file, with_return(&text, text.rfind("__global__"))?)?,
            Self::KernelEdit => fs::write(file, with_return(&text, text.find("__global__"))?)?,
            _ => {}
        }
        Ok(())
    }
}

/// Gives the kernel that starts at this offset an early return.
fn with_return(text: &str, kernel: Option<usize>) -> Result<String> {
    let kernel = kernel.context("the file has no kernel")?;
    let body = kernel + text[kernel..].find('{').context("the kernel has no body")?;
    let (before, after) = text.split_at(body + 1);
    Ok(format!("{before} if (blockIdx.z == 65534) return;{after}"))
}
