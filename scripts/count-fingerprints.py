#!/usr/bin/env -S python3 -B
"""Counts the heavy files of ggml and candle for which, with no setting, a host edit spares the optimiser.

Usage: scripts/count-fingerprints.py FOLDER [SOURCE...]

A SOURCE is such as ggml/mmvq.cu. The default is one file of each family. It takes about ten CPU minutes.
"""

import shutil
import sys
from pathlib import Path

from real_kernels import CRATES, TOOLKITS, build, build_script, flags, sources

HEAVY = sources(
    candle="quantized mmvq_gguf mmq_gguf/mmq_instance_q4_k",
    ggml="""mmvf mmvq template-instances/mmq-instance-q4_0 template-instances/mmf-instance-ncols_8
        template-instances/fattn-mma-f16-instance-ncols1_8-ncols2_8 template-instances/fattn-vec-instance-f16-q8_0
        template-instances/fattn-tile-instance-dkq64-dv64""",
)


def is_spared(script: str, work: Path, source: str) -> bool:
    crate, file = source.split("/", 1)
    folder, out = CRATES[crate].folder(), work / "fingerprints" / source
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    copy, text = out / "k.cu", (folder / file).read_text()
    calls = [f"file={copy}", f"include={(folder / file).parent}"]
    calls += [f"flag={flag}" for flag in flags(work, crate, "13.0")]
    # With PTX alone ptxas has little to do, which leaves a slot idle, as a large machine has.
    variables = {"CUDA_HOME": str(TOOLKITS["13.0"]), "CUDA_ARCHS": "compute_90", "NUM_JOBS": "4"}

    def seconds_of_cicc(edited: str) -> float:
        copy.write_text(edited)
        steps = build(script, [*calls, "compile_objects=k"], folder, out / "out", variables)["steps"]
        return float(sum(step.get("cpu_seconds") or 0 for step in steps if step["name"].startswith("cicc")))

    cold = seconds_of_cicc(f"{text}\nint host_function() {{ return 1; }}\n")
    after_edit = seconds_of_cicc(f"// This moves each line.\n{text}\nint host_function() {{ return 2; }}\n")
    print(f"{source}: cicc took {cold:.1f} s, and {after_edit:.1f} s after the edit", flush=True)
    return after_edit == 0 < cold


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    script, work, chosen = build_script(), Path(sys.argv[1]).resolve(), sys.argv[2:] or HEAVY
    print(f"spared: {sum(is_spared(script, work, source) for source in chosen)} of {len(chosen)}")


main()
