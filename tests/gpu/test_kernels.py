"""The CUDA kernels against the CPU's, and graphs against plain launches. Needs neither TensorRT nor PyTorch."""

import itertools
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gpu.helpers import assert_same_bits, uploader

from moetrack import InputError
from moetrack.runtime import _native
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.interface import Route
from moetrack.runtime.pictures import YuvPicture, view_picture

HEIGHT, WIDTH = 203, 301
WINDOWS = [(40, 30, 97), (100, 90, 5), (-60, -45, 120), (250, 150, 80), (-300, -350, 900), (400, 0, 50), (7, 7, 1)]
WARPS = [((0.61, -0.05, 20.3), (0.05, 0.6, -7.7)), ((-1.9, 1.1, 210), (1.1, 1.9, -90))]


def noise(*shape, dtype=np.uint8):
    values = np.random.default_rng(0).uniform(0, 255 if dtype == np.uint8 else 9000, shape).astype(dtype)
    if dtype == np.float32:
        values.flat[::37], values.flat[::41] = np.nan, np.inf
    return values


PICTURES = {
    "bgr": lambda: noise(HEIGHT, WIDTH, 3),
    "bgra": lambda: noise(HEIGHT, WIDTH, 4),
    "grey": lambda: noise(HEIGHT, WIDTH),
    "16-bit": lambda: noise(HEIGHT, WIDTH, dtype=np.uint16),
    "float": lambda: noise(HEIGHT, WIDTH, dtype=np.float32),
    "padded rows": lambda: noise(HEIGHT, WIDTH + 12, 3)[:, 5:-7],
    "padded 16-bit": lambda: noise(HEIGHT + 2, WIDTH + 3, dtype=np.uint16)[2:, 1:-2],
    "every other pixel": lambda: noise(2 * HEIGHT, 2 * WIDTH, 3)[::2, ::2],
    "reversed": lambda: noise(HEIGHT, WIDTH, 3)[::-1, ::-1, ::-1],
    "one channel of three": lambda: noise(HEIGHT, WIDTH, 3)[..., 1],
}


@pytest.fixture
def device(gpu):
    with closing(CudaDevice(gpu)) as device, device.active():
        yield device


@pytest.fixture
def upload(gpu):
    with uploader(gpu) as upload:
        yield upload


def describe(array, colour_order="bgr", warp=None):
    """A warped picture is black-hot too."""
    picture = view_picture(array, "tir", colour_order)
    if picture.is_deep:
        picture.native.black, picture.native.gain = 1234.5, 0.037
    if warp:
        picture.native.invert()
        picture.native.set_warp(warp)
    return picture


def describe_crops(array, windows, size, out, *settings):
    picture = describe(array, *settings).native
    scale, bias, mark = (0.017, 0.018, 0.019), (-2.1, -2.0, -1.8), (3.5, 9, 20.2, 31)
    crops = [
        _native.Crop(picture, window, size, scale, bias, out[row].address, mark) for row, window in enumerate(windows)
    ]
    crops[0].mask(8.2, 3, 14, 11.7)
    return crops


def crops_on(device, array, windows, size, *settings):
    out = device.allocate((len(windows), 4, size, size))
    device.crop(describe_crops(array, windows, size, out, *settings), size)
    return device.read(out)


@pytest.mark.parametrize("memory", ["host", "device"])
@pytest.mark.parametrize("kind", PICTURES)
def test_crops_are_the_cpus_to_the_bit(device, upload, kind, memory):
    array = PICTURES[kind]()
    given = upload(array) if memory == "device" else array
    for settings in [(48, "bgr"), (35, "rgb"), (128, "bgr"), *((48, "bgr", warp) for warp in WARPS)]:
        assert_same_bits(crops_on(device, given, WINDOWS, *settings), crops_on(CpuDevice(), array, WINDOWS, *settings))


@pytest.mark.parametrize("memory", ["host", "device"])
@pytest.mark.parametrize("kind", PICTURES)
def test_samples_are_the_cpus_to_the_bit(device, upload, kind, memory):
    array = PICTURES[kind]()
    given = upload(array) if memory == "device" else array
    for (left, top, side), warp, supersampled in itertools.product(WINDOWS, [None, *WARPS], [False, True]):
        grid, settings = ((left + 0.3, top, side, 0.7 * side), 37, 11), {"supersampled": supersampled, "invalid": -1}
        expected = CpuDevice().sample(describe(array, warp=warp), *grid, **settings)
        assert_same_bits(device.sample(describe(given, warp=warp), *grid, **settings), expected)


def test_colours_are_the_cpus(device, upload):
    array = PICTURES["reversed"]()
    expected = np.pad(array[3:23, :30], ((0, 0), (5, 0), (0, 0)), mode="edge")
    for given in (array, upload(array)):
        assert np.array_equal(device.sample_colours(describe(given, warp=WARPS[0]), (-5, 3, 35, 20), 35, 20), expected)


@pytest.mark.parametrize("memory", ["host", "device"])
@pytest.mark.parametrize("tables", [False, True])
def test_yuv_with_a_palette_and_an_overlay_is_the_cpus_to_the_bit(device, upload, memory, tables):
    nv12 = noise(306, 302)
    palette, cells = device.allocate_table(1 << 15), device.allocate_table(102 * 151)
    palette[:], cells[::7] = noise(palette.size), noise(cells[::7].size) | 0x11

    def read(device, given, warp):
        picture = describe(YuvPicture.nv12(given, matrix="bt709")[1:, :0:-1], warp=warp)
        if tables:
            picture.native.set_palette(palette.ctypes.data)
            picture.native.set_overlay(cells.ctypes.data, 151, 1, (0, 0, WIDTH, HEIGHT))
        out = device.allocate((len(WINDOWS), 3, 48, 48))
        crops = [
            _native.Crop(picture.native, window, 48, (1, 1, 1), (0, 0, 0), out[row].address, None)
            for row, window in enumerate(WINDOWS)
        ]
        device.crop(crops, 48)
        grid = picture, (3, 4, 200, 100), 33, 9
        samples = [device.sample(*grid, clean=clean) for clean in (False, True)]
        return np.concatenate([device.read(out), *samples, device.sample_colours(*grid)], axis=None)

    for warp in [None, *WARPS]:
        assert_same_bits(
            read(device, upload(nv12) if memory == "device" else nv12, warp), read(CpuDevice(), nv12, warp)
        )


def test_a_dropped_table_is_used_again_and_starts_empty(device):
    table = device.allocate_table(64)
    table[:], address = 9, table.ctypes.data
    assert device.allocate_table(64).ctypes.data != address
    del table
    table = device.allocate_table(64)
    assert table.ctypes.data == address and not table.any()


def test_planar_pictures_on_the_device_are_read_in_place(device, upload):
    array = noise(3, HEIGHT, WIDTH).transpose(1, 2, 0)
    expected = crops_on(CpuDevice(), np.ascontiguousarray(array), WINDOWS, 48)
    assert_same_bits(crops_on(device, upload(array), WINDOWS, 48), expected)


def test_a_grid_may_outgrow_the_memory_for_samples(device, upload):
    array = PICTURES["grey"]()
    assert_same_bits(
        device.sample(describe(upload(array)), (0, 0, WIDTH, HEIGHT), 2 * WIDTH, HEIGHT), array.repeat(2, axis=1)
    )


@pytest.mark.parametrize("cells", [1, 4, 8, 16, 24])
@pytest.mark.parametrize("scores", ["random", "tied", "not a number"])
def test_peaks_and_maxima_are_the_cpus(device, upload, cells, scores):
    experts = [np.random.default_rng(seed).random((5, cells, cells), np.float32) for seed in range(70)]
    for index, maps in enumerate(experts):
        if scores == "tied":
            maps[0] = index / 70
        elif scores == "not a number":
            maps[0, -1, index % cells] = np.nan

    def peaks(device, addresses):
        array = noise(4, 4)  # crops hold only its address
        crops = describe_crops(array, WINDOWS[:1], 16, device.allocate((1, 4, 16, 16)))
        return np.concatenate(device.run(crops, 16, Route([], addresses, cells)))

    expected = peaks(CpuDevice(), [maps.ctypes.data for maps in experts])
    actual = peaks(device, [upload(maps).address for maps in experts])
    assert_same_bits(actual[:, 1:], expected[:, 1:])
    # The window is two cosines, and CUDA's cosf may differ from the C library's in its last bits.
    np.testing.assert_allclose(actual[:, 0], expected[:, 0], rtol=0, atol=4 * np.finfo(np.float32).eps)


def test_a_replayed_graph_gives_what_plain_launches_give(gpu, device, upload):
    """The crops serve as the maps, so that each frame's peak depends on its pixels."""
    # The first needs no staging memory, so that the second moves it under the graph.
    frames = [upload(noise(HEIGHT, WIDTH)), noise(HEIGHT, WIDTH, 3), noise(600, 900, 3), PICTURES["16-bit"]()]

    def track(device):
        out = device.allocate((2, 4, 48, 48))
        route = Route([], [out.address], 48)
        crops = (describe_crops(array, WINDOWS[index : index + 2], 48, out) for index, array in enumerate(frames))
        return [(device.run(pair, 48, route), device.read(out).tobytes()) for pair in crops]

    with closing(CudaDevice(gpu)) as plain:
        plain.forgo_graphs("for comparison")
        expected = track(plain)
    assert len({peaks[0][0] for peaks, _ in expected}) == len(frames)
    assert track(device) == expected


def test_a_capture_that_fails_leaves_the_device_usable(device):
    outcomes = [None, KeyboardInterrupt(), None]

    def step():
        if failure := outcomes.pop(0):
            raise failure

    array, out = PICTURES["bgr"](), device.allocate((2, 4, 16, 16))
    crops, route = describe_crops(array, WINDOWS[:2], 16, out), Route([step], [out.address], 16)
    with pytest.raises(KeyboardInterrupt):
        device.run(crops, 16, route)
    assert device.run(crops, 16, route) == device.run(crops, 16, route)
    assert not outcomes


@pytest.mark.stand_in_only  # some real GPUs can read any host memory
def test_host_memory_that_claims_to_be_on_the_device_is_refused(device):
    array = PICTURES["bgr"]()
    with pytest.raises(InputError, match="cuda:0 cannot read"):
        device.admit(view_picture(SimpleNamespace(__cuda_array_interface__=array.__array_interface__), "rgb"))


@pytest.mark.real_gpu_only
def test_compute_sanitizer_finds_nothing():
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not on PATH")
    tests = [sys.executable, "-m", "pytest", __file__, "--real-gpu", "-k", "not sanitizer"]
    # moetrack checks every status itself, and the CUDA runtime's own probing of the driver would count as errors.
    sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no"]
    process = subprocess.run(
        [*sanitizer, *tests, f"--confcutdir={Path(__file__).parent}"], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert "ERROR SUMMARY: 0 errors" in process.stdout
