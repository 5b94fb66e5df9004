"""What the GPU tests share."""

from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from moetrack.runtime.backends.gpu import GpuResources
from moetrack.runtime.backends.tensorrt_library import MODULES

EACH_PRODUCT = pytest.mark.parametrize("product", MODULES)
EACH_BACK_END = pytest.mark.parametrize("product", [*MODULES, pytest.param("PyTorch", marks=pytest.mark.real_gpu_only)])


def is_real(config):
    return config.getoption("--real-gpu", False)


@contextmanager
def uploader(gpu):
    """Yields a function that copies an array to the GPU, with its strides, as another library would hand it over."""
    with gpu.current(), closing(GpuResources()) as resources:

        def upload(array, *, finished=True):
            whole = array if array.base is None else array.base
            address = resources.device_memory(whole.nbytes)
            resources.upload(address, whole)
            if finished:
                resources.synchronise()
            interface = {
                **array.__array_interface__,
                "data": (address + array.ctypes.data - whole.ctypes.data, False),
                "stream": None if finished else resources.stream,
            }
            return SimpleNamespace(__cuda_array_interface__=interface, address=interface["data"][0])

        yield upload


def follow(tracker, clip, present=lambda picture: picture):
    """The tracker's results for all but the first frame. `present` changes each picture on its way in."""
    tracker.init(present(clip[0].rgb), present(clip[0].tir), clip[0].box)
    return [tracker.update(present(frame.rgb), present(frame.tir)) for frame in clip[1:]]


def assert_same_bits(actual, expected):
    np.testing.assert_array_equal(*(np.asarray(values, np.float32).view(np.uint32) for values in (actual, expected)))
