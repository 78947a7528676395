//! The code that this program holds, and which of it a GPU will run.

use std::fmt;

include!(concat!(env!("OUT_DIR"), "/kernels.info.rs"));

/// One of the program's images, by its architecture, such as `90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    /// Machine code.
    Sass(&'static str),
    /// Virtual code, which the driver compiles when it loads it.
    Ptx(&'static str),
}

impl Image {
    /// The image that the driver picks for a GPU of this architecture, such as 86.
    pub fn for_gpu(gpu: u32) -> Option<Self> {
        let is_jit_forced = std::env::var("CUDA_FORCE_PTX_JIT").is_ok_and(|value| value == "1");
        let (major, minor) = ((gpu / 10).try_into().ok()?, (gpu % 10).try_into().ok()?);
        let mut suitable = cuda_groups::UNGROUPED.images_for(major, minor).filter_map(Self::named);
        suitable.find(|image| !is_jit_forced || matches!(image, Self::Ptx(_)))
    }

    /// The architecture without its suffix.
    pub fn number(self) -> u32 {
        let (Self::Sass(arch) | Self::Ptx(arch)) = self;
        arch.trim_end_matches(['a', 'f']).parse().unwrap_or(u32::MAX)
    }

    fn named(name: &'static str) -> Option<Self> {
        let sass = name.strip_prefix("sm_").map(Self::Sass);
        sass.or(name.strip_prefix("compute_").map(Self::Ptx))
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sass(arch) => write!(f, "sm_{arch}"),
            Self::Ptx(arch) => write!(f, "compute_{arch}"),
        }
    }
}

/// All images, such as `sm_80 sm_90 compute_90`.
pub fn summary() -> String {
    let all = SASS.iter().copied().map(Image::Sass).chain(PTX.iter().copied().map(Image::Ptx));
    all.map(|image| image.to_string()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_its_own_machine_code_and_a_jetson_no_other() {
        for &arch in SASS {
            let gpu = Image::Sass(arch).number();
            assert_eq!(Image::for_gpu(gpu).map(Image::number), Some(gpu));
        }
        assert!(!matches!(Image::for_gpu(87), Some(Image::Sass("80" | "86"))));
        assert_eq!(Image::for_gpu(10), None);
    }
}
