"""The kernels, built for a Jetson's processor and with sanitizers, against the installed extension on random cases.

MOETRACK_SANITIZER_CASES=20000 searches for longer. Each case is made from its number alone, and failures name it.
"""

import ctypes
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.geometry import window_around
from moetrack.runtime.pictures import MAX_SIDE, view_picture
from support.shared import CHECKOUT

CSRC = CHECKOUT / "csrc"
FLAGS = ["-std=c++17", "-ffp-contract=off", "-fno-math-errno", f"-I{CSRC}", f"-I{CHECKOUT / 'tests/gpu/stand_in'}"]
SOURCES = [
    Path(__file__).with_name("kernels_main.cpp"),
    *(CSRC / name for name in ("cpu.cpp", "cpu_gather.cpp", "staging.cpp")),
]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
CROSS_COMPILER, EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"
SANITIZER_CASES = int(os.environ.get("MOETRACK_SANITIZER_CASES", 1000))
CASES_IN_A_RUN = 250

needs_cross_tools = pytest.mark.skipif(
    not (shutil.which(CROSS_COMPILER) and shutil.which(EMULATOR)),
    reason="needs Debian's g++-aarch64-linux-gnu and qemu-user",
)


def scale(random, low, high):
    """Evenly spread over the orders of magnitude."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def extent(shape, strides, sample):
    """The first byte of an array, relative to its first sample, and how many it spans."""
    reaches = [(side - 1) * stride for side, stride in zip(shape, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + sample


def random_array(random, on_device):
    """Packed, padded, planar, mirrored or broadcast, at any address, and full of noise: floats hold NaN too."""
    dtype = np.dtype(random.choice(["u1", "u1", "u2", "f4"]))
    sides = [round(scale(random, 2, random.choice([4, 120, 120]))) for _ in range(2)]
    if random.random() < 0.02:
        sides = random.permutation([random.integers(2, 5), MAX_SIDE])
    shape = [*sides, random.choice([1, 3, 4])]
    # NumPy arrays that are not aligned to their samples get copied, and those on a device are refused.
    unit = dtype.itemsize if on_device or random.random() < 0.9 else 1
    packed_rows = random.random() < 0.5  # for the CPU's wide loads, which can overshoot only if rows run bottom-up
    strides, step = [0, 0, 0], dtype.itemsize
    for axis in (2, 1, 0) if packed_rows or random.random() < 0.6 else random.permutation(3):
        strides[axis] = step
        if axis == 0 or (shape[axis] > 1 and not packed_rows):
            step += unit * random.integers(1, 4) * (random.random() < 0.4)
            strides[axis] = step * random.choice([1, -1, 0], p=[0.5, 0.45, 0.05])
        elif shape[axis] == 1:
            strides[axis] = dtype.itemsize
        step *= shape[axis]
    first, length = extent(shape, strides, dtype.itemsize)
    start = unit * random.integers(8) * random.integers(2) - first
    memory = random.integers(0, 256, start + first + length, np.uint8)
    return np.ndarray(shape, dtype, memory, start, strides)


def random_window(random, width, height):
    if random.random() < 0.1:  # far beyond any box that a tracker accepts
        return (*random.integers(-(1 << 20), 1 << 20, 2).tolist(), round(scale(random, 1, 1 << 22)))
    w, h = scale(random, 1, 2 * width), scale(random, 1, 2 * height)
    return window_around((random.uniform(-w, width), random.uniform(-h, height), w, h), random.choice([0.1, 2, 4]))


def random_warp(random, window, width, height):
    """From all but singular to a millionfold. Most put the window's centre somewhere in the picture."""
    zoom = scale(random, 1e-6, 1e6) if random.random() < 0.3 else scale(random, 0.2, 5)
    linear = zoom * random.normal(size=(2, 2)) * (random.random((2, 2)) < 0.9)
    shift = random.uniform(0, (width, height)) - linear @ np.add(window[:2], window[2] / 2)
    return np.column_stack([linear, shift if random.random() < 0.9 else random.normal(0, 1e9, 2)])


@dataclass(frozen=True)
class Case:
    numbers: list[int]
    """These and `floats` are in the order in which kernels_main.cpp reads them."""
    floats: list[float]
    pixels: bytes
    expected: np.ndarray

    def __bytes__(self):
        return np.int64(self.numbers).tobytes() + np.float32(self.floats).tobytes() + self.pixels


def random_case(seed):
    random = np.random.default_rng(seed)
    on_device, marked, warped, reversed_colours = (random.random(4) < (0.2, 0.5, 0.3, 0.5)).tolist()
    array = random_array(random, on_device)
    given = SimpleNamespace(__cuda_array_interface__=array.__array_interface__) if on_device else array
    picture = view_picture(given, "tir", "bgr" if reversed_colours else "rgb")
    native, array = picture.native, array if on_device else picture.owner
    if picture.is_deep:
        native.black, native.gain = random.uniform(-100, 9000), scale(random, 1e-4, 1e4 if seed % 10 else 1e38)
    if random.random() < 0.15:
        native.invert()
    window, size = random_window(random, *picture.size), round(scale(random, 2, 70))
    warp = random_warp(random, window, *picture.size) if warped else np.eye(2, 3)
    if warped:
        native.set_warp(warp)
    cells = random.integers(1, math.isqrt(3 * size * size // 5) + 1)

    out = np.empty((3 + marked) * size * size, np.float32)
    normalisation, mark = ((0.017, 0.018, 0.019), (-2.1, -2, -1.8)), (3, 4, 9, 8) if marked else None
    _native.crop([_native.Crop(native, window, size, *normalisation, out.ctypes.data, mark)])
    samples = CpuDevice().sample(picture, (*window, window[2]), 35, 9, supersampled=marked)
    expected = np.concatenate([out, samples, _native.decode([out.ctypes.data], cells)], axis=None, dtype=np.float32)

    colours = array[..., 2::-1] if reversed_colours else array[..., :3]  # an alpha byte at the very end is not promised
    strides = [*colours.strides[:2], colours.strides[2] if colours.shape[2] == 3 else 0]
    first, length = extent(colours.shape, strides, array.itemsize)
    pixels = ctypes.string_at(colours.ctypes.data + first, length)
    layout = [(colours.ctypes.data + first) % 8, length, -first, *strides, *picture.size, int(native.depth)]
    numbers = [*layout, on_device, warped, *window, size, marked, cells]
    return Case(numbers, [native.black, native.gain, *warp.flat], pixels, expected)


def build(folder, compiler):
    subprocess.run([*compiler, *FLAGS, *SOURCES, "-o", folder / "kernels"], check=True)
    return folder / "kernels"


def run(command, cases):
    return subprocess.run(command, input=b"".join(map(bytes, cases)), capture_output=True)


def check(command, seeds):
    cases = [random_case(seed) for seed in seeds]
    process = run(command, cases)
    printed = np.frombuffer(process.stdout, np.float32)
    for seed, case in zip(seeds, cases, strict=True):
        for way in ("on the CPU", "staged and run by the CUDA kernels"):
            results, printed = np.split(printed, [case.expected.size])
            assert np.array_equal(results, case.expected, equal_nan=True), (
                f"case {seed} {way}: {process.stderr.decode()}"
            )
    assert (process.returncode, process.stderr.decode(), printed.size) == (0, "", 0)


@needs_cross_tools
def test_aarch64_gives_the_same_bits(tmp_path):
    check([EMULATOR, build(tmp_path, [CROSS_COMPILER, "-O3", "-static"])], range(CASES_IN_A_RUN))


@needs_cross_tools
def test_the_crop_blends_and_normalises_in_neon_vectors():
    command = [CROSS_COMPILER, "-O3", *FLAGS, "-S", CSRC / "cpu.cpp", "-o", "-"]
    assembly = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    on_vectors = {words[0] for words in map(str.split, assembly.splitlines()) if words[1:] and words[1][0] == "v"}
    assert on_vectors & {"mul", "smull", "umull"} and on_vectors >= {"scvtf", "fmul", "fadd"}


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return [build(tmp_path_factory.mktemp("sanitized"), ["c++", "-O1", *SANITIZERS])]


def test_sanitizers_find_nothing(sanitized):
    for first in range(0, SANITIZER_CASES, CASES_IN_A_RUN):
        check(sanitized, range(first, first + CASES_IN_A_RUN))


@pytest.mark.parametrize(
    ("misalignment", "length", "report"), [(0, 30, "heap-buffer-overflow"), (1, 32, "misaligned address")]
)
def test_they_would_find_a_picture_one_sample_short_or_at_an_odd_address(sanitized, misalignment, length, report):
    four_by_four = [misalignment, length, 0, 8, 2, 0, 4, 4, int(_native.Depth.uint16), False, False]
    case = Case([*four_by_four, 0, 0, 4, 4, False, 1], [0, 1, *np.eye(2, 3).flat], bytes(length), None)
    process = run(sanitized, [case])
    assert process.returncode != 0 and report in process.stderr.decode()
