"""Compares the machine code and the PTX of two libraries, kernel by kernel.

Usage: compare.py CUOBJDUMP OURS PLAIN
"""

import re
import subprocess
import sys
from collections import Counter

# nvcc makes the names of a file's private symbols from a hash of its path and a random seed.
PRIVATE_NAME = re.compile(r"(_INTERNAL_|_GLOBAL__N__|__nv_static_)\w*?_cu_[0-9a-f]{8}(_\d+)?")


def dump(cuobjdump: str, option: str, library: str) -> str:
    done = subprocess.run([cuobjdump, option, library], check=True, capture_output=True, text=True)
    return PRIVATE_NAME.sub(r"\1", done.stdout)


def machine_code(cuobjdump: str, library: str) -> Counter[tuple[str, str]]:
    """Each kernel's name, with its encoded instructions."""
    kernels = dump(cuobjdump, "-sass", library).split("Function : ")[1:]
    return Counter((text.split()[0], "".join(re.findall(r"/\* 0x(\w{16}) \*/", text))) for text in kernels)


def ptx(cuobjdump: str, library: str) -> Counter[tuple[str, str]]:
    """Each object's name, with its PTX."""
    members = re.split(r"^member .*:(.*):$", dump(cuobjdump, "-ptx", library), flags=re.MULTILINE)
    pairs = zip(members[1::2], members[2::2])
    return Counter((name, text[text.index(".version") :].strip()) for name, text in pairs if ".entry" in text)


def main() -> None:
    cuobjdump, ours, plain = sys.argv[1:]
    for what, read in [("kernels' machine code", machine_code), ("files' PTX", ptx)]:
        found, expected = read(cuobjdump, ours), read(cuobjdump, plain)
        if not expected or not all(code for _, code in expected):
            sys.exit(f"error: no {what} was found in {plain}")
        differing = sorted({name for name, _ in (found - expected) + (expected - found)})
        if differing:
            sys.exit(f"error: {len(differing)} {what} differs, such as that of {differing[0]}")
        print(f"ok: {sum(found.values())} {what} is that of a plain CMake build")


main()
