"""A stand-in for a GPU, on which moetrack's real CUDA and TensorRT code runs. It says nothing about speed or rounding.

cuda_runtime.h    kernels as loops, for csrc/ to compile against
module.cpp        the CUDA runtime, and with it the extension's CUDA half
driver.py         pycuda.driver, and the rules of contexts, streams, captures and memory
engines.py        TensorRT or TensorRT-RTX, with ONNX Runtime doing the arithmetic
"""

import importlib.util
import subprocess
import sys
import sysconfig
from pathlib import Path

from gpu.stand_in import driver

from moetrack.runtime import _native
from moetrack.runtime.backends.gpu import find_gpu
from moetrack.runtime.backends.tensorrt_library import MODULES, load_library

HERE = Path(__file__).parent


def compile_extension(folder):
    import pybind11

    library = folder / "stand_in_native.so"
    headers = [HERE, HERE.parents[2] / "csrc", pybind11.get_include(), sysconfig.get_path("include")]
    flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off"]
    subprocess.run(["c++", *flags, *(f"-I{path}" for path in headers), HERE / "module.cpp", "-o", library], check=True)
    return library


def load_extension(library):
    specification = importlib.util.spec_from_file_location("stand_in_native", library)
    extension = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(extension)
    return extension


def install(patch, extension, product):
    """Until `patch` is undone, the process has a GPU, and `product` is the only TensorRT."""
    from gpu.stand_in import engines

    for name, value in vars(extension).items():
        if not name.startswith("_"):
            patch.setattr(_native, name, value, raising=False)
    patch.setattr(_native, "WITH_CUDA", True)
    patch.setitem(sys.modules, "pycuda.driver", driver)
    for name, module in MODULES.items():
        patch.setitem(sys.modules, module, engines.bindings(product) if name == product else None)
    forget_devices()


def forget_devices():
    find_gpu.cache_clear()
    load_library.cache_clear()
