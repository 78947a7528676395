"""Compiles a part of candle-flash-attn with the port and with plain nvcc, and checks the result.

It runs in the folder that scripts/port-flash-attn.sh prepares, and needs CUDA_HOME but no cargo.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
CUDA = Path(os.environ["CUDA_HOME"])
CUTLASS = HERE / "home/dependencies/cutlass-4.2.0"
CORES = len(os.sched_getaffinity(0))
EXIT_NO_GPU = 77
# Those of the crate's own script, and the stream option that its build library adds.
FLAGS = """-std=c++17 -O3 -U__CUDA_NO_HALF_OPERATORS__ -U__CUDA_NO_HALF_CONVERSIONS__
    -U__CUDA_NO_HALF2_OPERATORS__ -U__CUDA_NO_BFLOAT16_CONVERSIONS__ --expt-relaxed-constexpr
    --expt-extended-lambda --use_fast_math --verbose --default-stream=per-thread -Xcompiler=-fPIC""".split()


def descendants(root: int) -> dict[int, int]:
    """The resident bytes of a process and of each process below it, by id."""
    parents, sizes = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        pid = int(path.parent.name)
        parents[pid], sizes[pid] = int(fields[1]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    found = [root]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return {pid: sizes.get(pid, 0) for pid in found}


def measure(
    label: str, command: list[str | Path], folder: Path, limit: int, variables: dict[str, str] | None = None
) -> bool:
    """Prints wall time, CPU time, and the peak of the memory of all processes together."""
    log_path = folder / f"{label}.log"
    started, before, peak = time.monotonic(), os.times(), 0
    with open(log_path, "w") as log:
        environment = {**os.environ, **(variables or {})}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    while process.poll() is None:
        processes = descendants(process.pid)
        peak = max(peak, sum(processes.values()))
        if time.monotonic() - started > limit:
            subprocess.run(["sh", "-c", 'kill -9 "$@"', "sh", *map(str, processes)], check=False)
            process.wait()
        time.sleep(0.2)
    wall, after = time.monotonic() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    verdict = "PASS" if process.returncode == 0 else f"FAIL (see {log_path})"
    print(f"{verdict} {label}: {wall:.1f} s, {cpu:.1f} CPU-s, {peak / 2**30:.2f} GiB at most", flush=True)
    return process.returncode == 0


def with_port(label: str, folder: Path, options: argparse.Namespace) -> bool:
    shutil.rmtree(folder / "out", ignore_errors=True)
    triple = f"{os.uname().machine}-unknown-linux-gnu"
    as_cargo = dict(HOST=triple, TARGET=triple, OPT_LEVEL="3", DEBUG="false", NUM_JOBS=str(CORES))
    ours = dict(OUT_DIR=str(folder / "out"), CUDA_ARCHS=f"{options.arch}-real", NVCC_BUILD_CACHE_DIR=str(HERE / "home"))
    return measure(label, [HERE / "build-script"], folder, options.limit, {**as_cargo, **ours})


def with_nvcc(folder: Path, options: argparse.Namespace) -> bool:
    (folder / "list").write_text("".join(f"{file.stem}\n" for file in sorted(folder.glob("kernels/*.cu"))))
    nvcc: list[str | Path] = [CUDA / "bin/nvcc", *FLAGS, f"-gencode=arch=compute_{options.arch},code=sm_{options.arch}"]
    nvcc += [f"-I{CUTLASS}/include", f"-I{CUTLASS}/tools/util/include", "-c", "kernels/{}.cu", "-o", "{}.o"]
    return measure("plain-nvcc", ["xargs", "--arg-file=list", f"-P{CORES}", "-I{}", *nvcc], folder, options.limit)


def have_the_same_symbols(folder: Path) -> bool:
    def symbols(files: Iterable[Path]) -> set[str]:
        lines = subprocess.check_output(["nm", "--defined-only", "--extern-only", *files], text=True).splitlines()
        names = {line.split()[2] for line in lines if len(line.split()) == 3}
        # A name in an anonymous namespace holds the module id, which comes from the source's path.
        return {name for name in names if "_GLOBAL__N_" not in name}

    ours, theirs = symbols([folder / "out/libflashattention.a"]), symbols(folder.glob("*.o"))
    print(f"{'PASS' if ours == theirs else 'FAIL'} symbols: {len(ours)}, of which {len(ours ^ theirs)} differ")
    return ours == theirs


def attention_passes_or_is_skipped(folder: Path) -> bool:
    command: list[str | Path] = ["g++", "-O2", HERE / "check.cpp", f"-I{CUDA}/include", folder / "out/libflashattention.a"]
    command += [f"-L{CUDA}/lib64", f"-L{CUDA}/lib", "-lcudart_static", "-ldl", "-lrt", "-pthread"]
    # The launcher refers to the kernels of all files, and only a part is built.
    command += ["-no-pie", "-static-libstdc++", "-Wl,--unresolved-symbols=ignore-all", "-o", folder / "check"]
    return subprocess.call(command) == 0 and subprocess.call(["timeout", "30", folder / "check"]) in (0, EXIT_NO_GPU)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="90")
    parser.add_argument("--limit", type=int, default=3600, help="seconds for each build")
    parser.add_argument("--only", choices=["port", "nvcc"])
    parser.add_argument("--folder", default="part", help="where the builds go")
    parser.add_argument("patterns", nargs="+", help="files of the crate's kernels folder, such as '*hdim32*causal*'")
    options = parser.parse_args()

    folder = HERE / options.folder
    shutil.rmtree(folder, ignore_errors=True)
    for area in HERE.glob("home/v*"):
        shutil.rmtree(area)
    shutil.copytree(HERE / "kernels", folder / "kernels")
    # check.cpp calls these two.
    patterns = [*options.patterns, "flash_api.cu", "flash_fwd_hdim32_fp16_causal_sm80.cu"]
    for file in list(folder.glob("kernels/*.cu")):
        if not any(file.match(pattern) for pattern in patterns):
            file.unlink()
    print(f"{CORES} cores for:", *sorted(file.name for file in folder.glob("kernels/*.cu")), flush=True)

    has_port = options.only != "nvcc" and with_port("port", folder, options)
    results = [has_port] if options.only != "nvcc" else []
    if has_port:
        results += [with_port("port-from-its-cache", folder, options), attention_passes_or_is_skipped(folder)]
    if options.only != "port":
        results.append(with_nvcc(folder, options) and (not has_port or have_the_same_symbols(folder)))
    return 0 if all(results) else 1


sys.exit(main())
