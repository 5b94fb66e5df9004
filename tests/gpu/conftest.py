"""With --real-gpu these tests check a GPU. Without it they run on a stand-in, and their names say so."""

import functools
import importlib.util
import sys

import pytest
from gpu import stand_in
from gpu.helpers import is_real
from gpu.stand_in import driver

from moetrack import DeviceError
from moetrack.runtime.backends.gpu import find_gpu
from moetrack.runtime.backends.tensorrt_library import MODULES, installed_products
from moetrack.runtime.store.folder import BUILTIN_FOLDER, ModelFolder
from moetrack.runtime.synthetic.scene import aerial_scene

FRAMES = 8


def pytest_addoption(parser):
    parser.addoption("--real-gpu", action="store_true", help="check cuda:0 instead of the stand-in for a GPU")


def pytest_configure(config):
    if is_real(config):
        try:
            find_gpu(0)
        except DeviceError as error:
            raise pytest.UsageError(f"nothing was checked, because there is no usable GPU: {error}") from None


def pytest_generate_tests(metafunc):
    metafunc.parametrize("gpu", ["cuda" if is_real(metafunc.config) else "stand-in"], indirect=True)


def pytest_collection_modifyitems(config, items):
    other = "stand_in_only" if is_real(config) else "real_gpu_only"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    return stand_in.load_extension(stand_in.compile_extension(tmp_path_factory.mktemp("stand-in")))


@pytest.fixture
def product():
    """The TensorRT in use, unless the test is parametrised with another."""
    return "TensorRT-RTX"


@pytest.fixture(autouse=True)
def gpu(request, product, monkeypatch, tmp_path):
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path / "cache"))
    if is_real(request.config):
        yield find_gpu(0)
        return
    stand_in.install(monkeypatch, request.getfixturevalue("extension"), product)
    for record in (driver.calls, driver.faults, driver.live):
        record.clear()
    yield find_gpu(0)
    stand_in.forget_devices()
    assert driver.faults == []
    assert [type(resource).__name__ for resource in driver.live.values()] == [], "these were never freed"


@pytest.fixture
def tensorrt(gpu, product, monkeypatch):
    """Leaves `product` as the only TensorRT, or skips the test."""
    if product not in installed_products():
        pytest.skip(f"{product} is not installed")
    if not importlib.util.find_spec("onnx"):
        pytest.skip("onnx, which building engines needs, is not installed")
    for other in MODULES.keys() - {product}:
        monkeypatch.setitem(sys.modules, MODULES[other], None)


@pytest.fixture(scope="session")
def build_once(pytestconfig, tmp_path_factory):
    @functools.cache
    def build(product):
        from moetrack.export.build import BuildRequest, build_engines

        # The stand-in does no rounding of its own, so on it the unconverted graphs must agree exactly.
        precision = "fp16" if is_real(pytestconfig) else ModelFolder.open(BUILTIN_FOLDER).manifest.precision
        return build_engines(BuildRequest(precision=precision, out=tmp_path_factory.mktemp("engines"))).path

    return build


@pytest.fixture
def engines(tensorrt, product, build_once):
    """A folder of engines for the built-in model."""
    return build_once(product)


@pytest.fixture
def model(request, product):
    """What `Tracker` needs to run the built-in model on the GPU with `product`, which here may also be PyTorch."""
    if product != "PyTorch":
        return request.getfixturevalue("engines")
    if not pytest.importorskip("torch", reason="PyTorch is not installed").cuda.is_available():
        pytest.skip("this PyTorch cannot use CUDA")
    from moetrack.model.backend import TorchModel

    return TorchModel.load()


@pytest.fixture(scope="session")
def clip():
    return list(aerial_scene(FRAMES, blinding=False))
