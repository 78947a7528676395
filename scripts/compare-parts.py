#!/usr/bin/env -S python3 -B
"""Compares the machine code of the mode Split with plain nvcc's, kernel by kernel. Light files are split too.

Usage: scripts/compare-parts.py FOLDER [RELEASE:ARCH [SOURCE...]]

The default is all of SETS, which takes about half an hour of CPU time. A SOURCE is such as ggml/rope.cu.
FOLDER keeps plain nvcc's results for the next run, and both listings of each kernel that differs.
"""

import os
import re
import shutil
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

from real_kernels import CRATES, TOOLKITS, build, build_script, flags, sources

HEAVY = sources(
    candle="quantized mmq_gguf/mmq_instance_q4_k mmq_gguf/mmq_instance_q8_0",
    mistralrs="marlin/marlin_matmul_f16",
    ggml="""mmvf template-instances/mmq-instance-q4_0 template-instances/fattn-vec-instance-f16-f16
        template-instances/fattn-mma-f16-instance-ncols1_8-ncols2_8""",
)
LIGHT = sources(
    candle="affine binary cast conv fill indexing reduce sort ternary unary moe/moe_wmma moe/moe_gguf",
    mistralrs="""afq/afq afq/afq_gemm bitsandbytes/dequant gemv/gemv hqq/hqq indexed_moe/indexed_moe ops/ops
        rotary/rotary blockwise_fp8/blockwise_fp8 scalar_fp8/scalar_fp8 hqq/hqq_bitpack mxfp4/mxfp4_gemm""",
    ggml="""binbcast convert cpy getrows norm rope set-rows softmax unary ssm-conv topk-moe concat fwht
        gated_delta_net mmid quantize solve_tri""",
)
SMALL = sources(candle="reduce", mistralrs="afq/afq", ggml="norm")
SETS = {"13.0:90": LIGHT + HEAVY} | dict.fromkeys(["12.0:80", "12.9:80", "12.9:120", "13.5:80", "13.5:120"], SMALL)

BINARIES = TOOLKITS["13.5"] / "bin"
INSTRUCTION = 16
EQUAL, BUT_FOR_ADDRESSES, DIFFERENT, WHOLE = "equal", "equal but for addresses", "different", "in files left whole"


def public(name: str) -> str:
    """Without the module id, which holds a hash of the file's path."""
    while found := re.search(r"(\d+)(?=_INTERNAL_|_GLOBAL__N_)", name):
        length = next(int(found[1][at:]) for at in range(len(found[1])) if int(found[1][at:]) < 200)
        name = f"{name[: found.end() - len(str(length))]}-{name[found.end() + length :]}"
    return name


def cubin_of(fatbin: Path, folder: Path) -> Path:
    folder.mkdir(parents=True)
    subprocess.run([BINARIES / "cuobjdump", "-xelf", "all", fatbin], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return next(folder.iterdir())


def kernels(cubin: Path) -> dict[str, bytes]:
    """Each kernel's code, by its name."""
    elf = cubin.read_bytes()
    (table,), (count, names) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<HH", elf, 60)
    sections = [struct.unpack_from("<I20xQQ", elf, table + 64 * index) for index in range(count)]
    found = {}
    for name_at, start, size in sections:
        name_at += sections[names][1]
        name = elf[name_at : elf.index(0, name_at)].decode()
        if name.startswith(".text."):
            found[public(name[6:])] = elf[start : start + size]
    return found


def instructions(code: bytes, arch: str, file: Path) -> list[str]:
    """Without offsets into constant banks 3 and 4, which hold the module's constants and its variables' addresses."""
    file.write_bytes(code)
    text = subprocess.check_output([BINARIES / "nvdisasm", "--no-dataflow", "--binary", f"SM{arch}", file], text=True)
    found = re.findall(r"/\*\w{4,}\*/\s+(.*?) *;", re.sub(r"(c\[0x[34]\]\[(?:U?R\d+)?)[^\]]*", r"\1", text))
    assert len(found) * INSTRUCTION == len(code), text
    return without_loaded_offsets(found)


def without_loaded_offsets(listing: list[str]) -> list[str]:
    """To call printf, a kernel first loads a register with the offset of that function's address."""
    last_write: dict[str, int] = {}
    for at, instruction in enumerate(listing):
        if (used := re.search(r"c\[0x4\]\[(R\d+)\]", instruction)) and used[1] in last_write:
            place = last_write[used[1]]
            listing[place] = re.sub(r"^(MOV R\d+), 0x\w+$", r"\1", listing[place])
        if written := re.match(r"\S+ (R\d+),", instruction):
            last_write[written[1]] = at
    return listing


def differs_in_addresses_only(ours: bytes, plain: bytes, arch: str, scratch: Path) -> bool:
    if len(ours) != len(plain):
        return False
    pairs = [(ours[at : at + INSTRUCTION], plain[at : at + INSTRUCTION]) for at in range(0, len(ours), INSTRUCTION)]
    unequal = [pair for pair in pairs if pair[0] != pair[1]]
    # The last three bytes tell the scheduler when to issue an instruction, and are not in its text.
    if any(first[-3:] != second[-3:] for first, second in unequal):
        return False
    both = instructions(b"".join(first + second for first, second in unequal), arch, scratch)
    # A whole kernel takes far longer to list.
    return both[::2] == both[1::2] or instructions(ours, arch, scratch) == instructions(plain, arch, scratch)


def plain_fatbin(work: Path, source: str, release: str, arch: str) -> Path:
    crate, file = source.split("/", 1)
    fatbin = work / f"plain/{release}-{arch}/{source}.fatbin"
    if not fatbin.exists():
        fatbin.parent.mkdir(parents=True, exist_ok=True)
        options = [*flags(work, crate, release), "-O3", "-w", f"-arch=sm_{arch}", "-fatbin", file, "-o", str(fatbin)]
        subprocess.run([TOOLKITS[release] / "bin/nvcc", *options], cwd=CRATES[crate].folder(), check=True)
    return fatbin


def compare(script: str, work: Path, source: str, release: str, arch: str) -> Counter[str]:
    crate, file = source.split("/", 1)
    out = work / f"split/{release}-{arch}/{source}"
    shutil.rmtree(out, ignore_errors=True)
    variables = {"CUDA_HOME": str(TOOLKITS[release]), "CUDA_ARCHS": arch, "NVCC_BUILD_FINGERPRINT": "off"}
    variables |= {"NVCC_BUILD_MODE": "split", "NUM_JOBS": os.environ.get("NUM_JOBS", str(os.cpu_count()))}
    if source not in HEAVY:
        variables["NVCC_BUILD_PARTS"] = "4"
    calls = [f"file={file}", *(f"flag={flag}" for flag in flags(work, crate, release)), "compile_fatbins=k"]
    record = build(script, calls, CRATES[crate].folder(), out / "out", variables)
    ours = cubin_of(next((out / "out").rglob("*.fatbin")), out / "ours")
    plain = cubin_of(plain_fatbin(work, source, release, arch), out / "plain")

    got, wanted = kernels(ours), kernels(plain)
    if got.keys() != wanted.keys() or not wanted:
        sys.exit(f"error: {source} has other kernels than with plain nvcc: {got.keys() ^ wanted.keys()}")
    unequal = [name for name in wanted if got[name] != wanted[name]]
    reasons = [reason for reason in record["why"] if "not split" in reason]
    is_split = not reasons and any(" part " in step["name"] for step in record["steps"])
    counts = Counter({EQUAL if is_split else WHOLE: len(wanted) - len(unequal)})
    for number, name in enumerate(unequal):
        if differs_in_addresses_only(got[name], wanted[name], arch, out / "scratch"):
            counts[BUT_FOR_ADDRESSES] += 1
            continue
        counts[DIFFERENT] += 1
        for side, code in [("ours", got[name]), ("plain", wanted[name])]:
            (out / f"{number}.{side}").write_text("\n".join([name, *instructions(code, arch, out / "scratch"), ""]))
        print(f"    {len(got[name])} bytes in place of {len(wanted[name])}: {name[:100]}")
    print(f"  {source}: {describe(counts)}", *reasons, sep="; ", flush=True)
    return counts


def describe(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    script, work, passes = build_script(), Path(sys.argv[1]).resolve(), True
    for name in sys.argv[2:3] or SETS:
        counts: Counter[str] = Counter()
        for source in sys.argv[3:] or SETS[name]:
            counts += compare(script, work, source, *name.split(":"))
        print(f"{name}: {describe(counts)}", flush=True)
        passes &= counts[DIFFERENT] <= 0.02 * (counts.total() - counts[WHOLE]) and counts[EQUAL] > 0
    if not passes:
        sys.exit("error: fewer than 98 % of the kernels in parts have nvcc's machine code")


main()
