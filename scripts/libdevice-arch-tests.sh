#!/usr/bin/env bash
# Lists each comparison that a toolkit's libdevice makes with the architecture, and the functions
# that make it. Those that tell 800, 860 and 890 apart belong in ARCH_WORDS of
# nvcc-build/src/compile/replay/text.rs. Run it before a release is added to TESTED_RELEASES.
# Usage: scripts/libdevice-arch-tests.sh TOOLKIT (needs llvm-dis)
set -euo pipefail

toolkit=${1:?usage: libdevice-arch-tests.sh TOOLKIT}
llvm-dis "$toolkit/nvvm/libdevice/libdevice.10.bc" -o - | awk '
    /c"__CUDA_ARCH\\00"/ { arch = $1 }
    /^define / { match($0, /@[A-Za-z0-9_]+/); name = substr($0, RSTART + 1, RLENGTH - 1); split("", asked) }
    /@__nvvm_reflect/ && (index($0, arch ",") || index($0, arch " ")) { asked[$1 ","] = 1 }
    $3 == "icmp" && ($6 in asked) { print $4, $7, name }
' | sort -u
