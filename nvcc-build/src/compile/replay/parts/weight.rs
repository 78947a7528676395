//! Judges by a file's contents whether parts pay, since each costs a run of cicc's front end.
//!
//! The limits come from 23 files of candle-kernels, mistralrs-quant and ggml, on CUDA 13.0.

use super::scanner::GLOBAL;
use crate::base::bytes::find_all;
use crate::cuda::markers::stretches;

/// A file with less code than this, and with few loops to unroll in few kernels, takes cicc a second or two.
const LITTLE_CODE: usize = 48_000;
const FEW_LOOPS_TIMES_KERNELS: usize = 500;

/// From here on, as with CUTLASS, even the unoptimised code takes many seconds to make.
const VAST_CODE: usize = 3_000_000;

/// Files with less unoptimised code took nvcc under 4 s in all.
const HEAVY_UNOPTIMISED: usize = 160_000;

/// Reading so many bytes of text takes about as long as optimising one of unoptimised code.
const TEXT_FOR_UNOPTIMISED: usize = 25;

/// Sizes in bytes that neither comments nor folders change.
pub(super) struct Weight {
    own_code: usize,
    system_code: usize,
    loops_times_kernels: usize,
}

impl Weight {
    pub(super) fn of(text: &[u8], is_system: &dyn Fn(&str) -> bool) -> Self {
        let (mut own_code, mut system_code) = (0, 0);
        for stretch in stretches(text, is_system) {
            if stretch.in_system {
                system_code += stretch.body.len();
                continue;
            }
            for (_, code) in stretch.lines() {
                own_code += code.trim_ascii().len();
            }
        }
        let count = |words| find_all(text, words).count();
        // A template has about as many instances as launches.
        let loops_times_kernels = count("#pragma unroll") * count("<<<").max(count(GLOBAL));
        Self { own_code, system_code, loops_times_kernels }
    }

    /// Whether the text alone shows it, which spares most light files a run of the front end.
    pub(super) fn is_plainly_light(&self) -> bool {
        self.own_code < LITTLE_CODE && self.loops_times_kernels < FEW_LOOPS_TIMES_KERNELS
    }

    pub(super) fn is_vast(&self) -> bool {
        self.own_code >= VAST_CODE
    }

    /// `unoptimised` is the size of the file's fingerprint, which holds just the code that kernels use.
    pub(super) fn is_heavy(&self, unoptimised: usize) -> bool {
        unoptimised >= HEAVY_UNOPTIMISED
            && unoptimised * TEXT_FOR_UNOPTIMISED >= self.own_code + self.system_code
    }
}
