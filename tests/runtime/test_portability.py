"""The CPU kernels, built for a Jetson's processor and with sanitizers, against the installed extension."""

import itertools
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from moetrack.runtime import _native, gain
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.pictures import view_picture
from support.shared import CHECKOUT

CSRC = CHECKOUT / "csrc"
FLAGS = ["-std=c++17", "-ffp-contract=off", "-fno-math-errno", f"-I{CSRC}"]
SOURCES = [Path(__file__).with_name("kernels_main.cpp"), CSRC / "cpu.cpp", CSRC / "cpu_gather.cpp"]
CROSS_COMPILER, EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"

PIXELS = np.random.default_rng(0).bytes(1 << 17)
IDENTITY, TURNED = [[1, 0, 0], [0, 1, 0]], [[0.61, -0.05, 2.3], [0.05, 0.6, -7.7]]
CASES = list(
    itertools.product(
        [(101, 75), (2, 2), (3, 5)],
        [(1, "u1"), (3, "u1"), (4, "u1"), (1, "u2"), (3, "u2"), (1, "f4")],
        [((20, 10, 40), 64), ((-30, -40, 170), 48), ((70, 50, 60), 34), ((500, 0, 9), 16)],
        [IDENTITY, TURNED],
    )
)

needs_cross_tools = pytest.mark.skipif(
    not (shutil.which(CROSS_COMPILER) and shutil.which(EMULATOR)),
    reason="needs Debian's g++-aarch64-linux-gnu and qemu-user",
)


def by_the_extension(picture, window, size):
    out, peak = np.empty(4 * size * size, np.float32), np.empty(5, np.float32)
    scale, bias = (0.017, 0.018, 0.019), (-2.1, -2, -1.8)
    _native.crop([_native.Crop(picture.native, window, size, scale, bias, out.ctypes.data, (3, 4, 9, 8))])
    _native.decode([out.ctypes.data], size // 2, peak.ctypes.data)
    return np.concatenate([out, CpuDevice().glance(picture, window), gain.survey(picture), peak])


def check_build(folder, compiler, runner=()):
    lines, expected = [], []
    for (width, height), (channels, dtype), (window, size), warp in CASES:
        array = np.frombuffer(PIXELS, dtype, width * height * channels).reshape(height, width, channels)
        picture = view_picture(array, "tir")
        picture.native.gain = 1 / 256 if picture.is_deep else 1
        if warp is TURNED:
            picture.native.set_warp(warp)
        numbers = [width, height, channels, int(picture.native.depth), *window, size, int(warp is TURNED)]
        lines.append(" ".join(map(str, numbers + warp[0] + warp[1])))
        expected.append(by_the_extension(picture, window, size))

    (folder / "pixels").write_bytes(PIXELS)
    subprocess.run([*compiler, *FLAGS, *SOURCES, "-o", folder / "kernels"], check=True)
    command = [*runner, folder / "kernels", folder / "pixels"]
    printed = subprocess.run(command, input="\n".join(lines).encode(), stdout=subprocess.PIPE, check=True).stdout
    np.testing.assert_array_equal(np.frombuffer(printed, np.float32), np.concatenate(expected))


@needs_cross_tools
def test_aarch64_gives_the_same_bits(tmp_path):
    check_build(tmp_path, [CROSS_COMPILER, "-O3", "-static"], [EMULATOR])


@needs_cross_tools
def test_the_crop_blends_and_normalises_in_neon_vectors():
    command = [CROSS_COMPILER, "-O3", *FLAGS, "-S", CSRC / "cpu.cpp", "-o", "-"]
    assembly = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    on_vectors = {words[0] for words in map(str.split, assembly.splitlines()) if words[1:] and words[1][0] == "v"}
    assert on_vectors & {"mul", "smull", "umull"} and on_vectors >= {"scvtf", "fmul", "fadd"}


def test_sanitizers_find_nothing(tmp_path):
    check_build(tmp_path, ["c++", "-O1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover"])
