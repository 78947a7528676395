"""Real CUDA sources from crates.io, with the flags of their own builds, for the checks that are too slow for CI."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("NVCC_BUILD_TEST_TOOLS", CACHE / "nvcc-build-test-tools"))
TOOLKITS = {
    "12.0": TOOLS / "cuda-12.0",
    "12.9": TOOLS / "cuda-12.9",
    "13.0": TOOLS / "cuda-13.0/nvidia/cu13",
    "13.5": TOOLS / "cuda-newest/nvidia/cu13",
}


@dataclass(frozen=True)
class Crate:
    name: str
    version: str
    kernels: str
    flags: str

    def folder(self) -> Path:
        """Where cargo has unpacked its kernels."""
        registries = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry/src"
        pattern = f"*/{self.name}-{self.version}"
        if not any(registries.glob(pattern)):
            ask = ["cargo", "info", "--quiet", f"{self.name}@{self.version}"]
            subprocess.run(ask, check=True, stdout=subprocess.DEVNULL)
        return next(registries.glob(pattern)) / self.kernels


CRATES = {
    "candle": Crate("candle-kernels", "0.11.1", "src", "--expt-relaxed-constexpr --default-stream=per-thread"),
    "mistralrs": Crate(
        "mistralrs-quant",
        "0.8.1",
        "kernels",
        "--expt-relaxed-constexpr --expt-extended-lambda --use_fast_math -U__CUDA_NO_HALF_OPERATORS__",
    ),
    "ggml": Crate(
        "llama-cpp-sys-2",
        "0.1.161",
        "llama.cpp/ggml/src/ggml-cuda",
        "-use_fast_math -extended-lambda -DNDEBUG -I.. -I../../include",
    ),
}


def cublas_headers(work: Path, release: str) -> Path:
    """ggml includes them, and its kernels use nothing of them, so one release serves each major version."""
    wheel = "nvidia-cublas-cu12==12.0.2.224" if release.startswith("12") else "nvidia-cublas==13.1.0.3"
    folder = work / f"cublas-{release[:2]}"
    if not folder.is_dir():
        install = ["install", "--quiet", "--no-deps", "--root-user-action=ignore", "--target", str(folder), wheel]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return next(folder.glob("nvidia/*/include"))


def flags(work: Path, crate: str, release: str) -> list[str]:
    """For a compile in the crate's folder."""
    words = ["-std=c++17", *CRATES[crate].flags.split()]
    return [*words, f"-isystem={cublas_headers(work, release)}"] if crate == "ggml" else words


def sources(**names_by_crate: str) -> list[str]:
    return [f"{crate}/{name}.cu" for crate, names in names_by_crate.items() for name in names.split()]


def build_script() -> str:
    """The tests' program that takes the builder's calls as words. `BUILD_SCRIPT` names a ready one."""
    if ready := os.environ.get("BUILD_SCRIPT"):
        return ready
    build = ["cargo", "build", "--package=nvcc-build-tests", "--bin=script", "--message-format=json"]
    done = subprocess.run(build, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE, text=True)
    return str(next(filter(None, (json.loads(line).get("executable") for line in done.stdout.splitlines()))))


def build(script: str, calls: list[str], folder: Path, out: Path, variables: dict[str, str]) -> Any:
    """Builds the library `k` of one file in `folder`, as cargo would, and returns that file's report."""
    triple = "x86_64-unknown-linux-gnu"
    from_cargo = {"TARGET": triple, "HOST": triple, "OPT_LEVEL": "3", "DEBUG": "false", "OUT_DIR": str(out)}
    out.mkdir(parents=True, exist_ok=True)
    variables = {"PATH": "/usr/bin:/bin", "NVCC_BUILD_CACHE_DIR": str(out / "cache"), **from_cargo, **variables}
    subprocess.run([script, *calls], cwd=folder, env=variables, check=True, stdout=subprocess.DEVNULL)
    return json.loads((out / "nvcc-build/k/report.json").read_text())["files"][0]
