"""Fills gpu-pack/ with all that this checkout needs to check a GPU on a machine with no network. See docs/gpu.md."""

import argparse
import importlib.metadata
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

PACK = Path(__file__).resolve().parents[3] / "gpu-pack"
EXPECTED_THERE = {"matplotlib", "numpy", "onnxruntime", "opencv-python-headless", "pillow", "scipy"}
"""Large, and found wherever PyTorch is used for vision."""
FOR_PYCUDA = ["mako", "pytools", "setuptools", "wheel"]
FOR_THE_BUILD_AND_CHECKS = ["pybind11>=3", "scikit-build-core>=1.0", "pytest"]
GLIBC_MINORS = range(17, 32)
"""pip matches a platform's name exactly, so each is listed, up to Ubuntu 20.04's."""


def requirements():
    declared = [line.partition(";")[0] for line in importlib.metadata.requires("moetrack") if "extra ==" not in line]
    needed = [line for line in declared if re.match(r"[\w-]+", line)[0] not in EXPECTED_THERE]
    return [*needed, *FOR_PYCUDA, *FOR_THE_BUILD_AND_CHECKS]


def download(folder, *arguments):
    subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder, *arguments], check=True)


def shrink(wheel):
    """pip also reads LZMA, which takes a quarter off PyAV's libraries."""
    with zipfile.ZipFile(wheel) as original:
        members = [(member, original.read(member)) for member in original.infolist()]
    with zipfile.ZipFile(wheel, "w") as smaller:
        for member, content in members:
            smaller.writestr(member, content, zipfile.ZIP_LZMA)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequence", type=Path, help="a sequence in GTOT's layout: v/, i/ and init.txt")
    parser.add_argument("--python", default="3.12", help="the version of Python on that machine")
    parser.add_argument("--machine", default=platform.machine(), help="its processor: x86_64 or aarch64")
    arguments = parser.parse_args()
    if missing := [name for name in ("v", "i", "init.txt") if not (arguments.sequence / name).exists()]:
        parser.error(f"{arguments.sequence} has no {missing[0]}; give a sequence in GTOT's layout")

    for name in ("wheels", "pycuda"):  # Two versions of a package would stop the install.
        shutil.rmtree(PACK / name, ignore_errors=True)
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in GLIBC_MINORS)]
    platforms = [f"--platform={tag}_{arguments.machine}" for tag in tags]
    download(PACK / "wheels", "--only-binary=:all:", "--python-version", arguments.python, *platforms, *requirements())
    for name in EXPECTED_THERE:  # pip brings them if another package depends on them.
        for wheel in (PACK / "wheels").glob(f"{name.replace('-', '_')}-*"):
            wheel.unlink()
    shrink(max((PACK / "wheels").iterdir(), key=lambda wheel: wheel.stat().st_size))
    download(PACK / "pycuda", "--no-deps", "--no-binary=pycuda", "pycuda>=2024.1")
    shutil.make_archive(str(PACK / "sequence"), "xztar", arguments.sequence)
    size = sum(file.stat().st_size for file in PACK.rglob("*") if file.is_file())
    print(f"Packed {size / 2**20:.1f} MiB in {PACK}. Copy the checkout with that folder, and there run:")
    print("    python3 tests/gpu/offline/report.py")


if __name__ == "__main__":
    main()
