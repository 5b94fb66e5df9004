"""The PyTorch back end's calls. torch.cuda is replaced by mocks with the real signatures, and tensors are the CPU's."""

from contextlib import closing
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from gpu.stand_in import driver

from moetrack import DeviceError
from moetrack.runtime.backends.cuda import CudaDevice

pytestmark = pytest.mark.stand_in_only
torch = pytest.importorskip("torch", reason="PyTorch is not installed")


def as_tensor(array, device):
    interface = array.__cuda_array_interface__
    memory = driver.view(interface["data"][0], 4 * np.prod(interface["shape"]))
    return torch.from_numpy(memory.view(interface["typestr"]).reshape(interface["shape"]))


@pytest.fixture
def cuda(monkeypatch):
    cuda = mock.create_autospec(torch.cuda)
    cuda.stream.return_value, cuda.use_mem_pool.return_value = mock.MagicMock(), mock.MagicMock()
    cuda.current_stream.return_value = mock.Mock()
    on_cpu = SimpleNamespace(**vars(torch) | {"cuda": cuda, "as_tensor": as_tensor, "device": lambda *_: "cpu"})
    monkeypatch.setattr("moetrack.model.cuda_backend.torch", on_cpu)
    return cuda


@pytest.fixture
def expert(gpu, cuda):
    """The RGB expert on the device. `during` is called each time that it runs."""
    from moetrack.model.cuda_backend import TorchOnCuda
    from support.networks import TINY, seeded_network

    network = seeded_network(TINY)
    expected = network.part("rgb")(torch.zeros(1, *TINY.features_shape)).detach()
    expert = SimpleNamespace(expected=expected, during=lambda: None)
    network.part("rgb").register_forward_hook(lambda *_: expert.during())
    with closing(CudaDevice(gpu)) as device, device.active(), closing(TorchOnCuda(network, device)) as on_cuda:
        features, maps = device.allocate((1, *TINY.features_shape)), device.allocate((1, *TINY.maps_shape))
        expert.bind = lambda: on_cuda.bind("rgb", {"rgb": features}, maps)
        expert.device, expert.maps = device, lambda: device.read(maps)
        yield expert


def test_it_runs_on_the_devices_stream_in_its_own_pool(expert, cuda):
    expert.bind()()
    np.testing.assert_array_equal(expert.maps(), expert.expected)
    cuda.ExternalStream.assert_called_once_with(expert.device.stream, "cpu")
    cuda.stream.assert_called_once_with(cuda.ExternalStream.return_value)
    cuda.use_mem_pool.assert_called_once_with(cuda.MemPool.return_value, "cpu")
    cuda.synchronize.assert_not_called()


def test_its_allocator_may_poll_events_during_a_capture(expert):
    expert.during = driver.query_event
    expert.device.capture(expert.bind())
    assert (driver.calls["capture"], driver.calls["event query"], driver.faults) == (1, 2, [])


def test_a_step_bound_in_inference_mode_runs_outside_it(expert):
    with torch.inference_mode():
        step = expert.bind()
    step()
    np.testing.assert_array_equal(expert.maps(), expert.expected)


@pytest.mark.parametrize("asks_for_tf32", ["nothing", "everything", "CUDA", "matrix products"])
def test_tf32_is_off_and_the_programs_settings_are_left_as_they_were(expert, asks_for_tf32):
    backends, seen = torch.backends, []
    scopes = {"everything": backends, "CUDA": backends.cudnn, "matrix products": backends.cuda.matmul}

    def precisions():
        return backends.cudnn.conv.fp32_precision, backends.cuda.matmul.fp32_precision

    def under_the_widest_setting():
        with backends.flags(fp32_precision="ieee"):
            return precisions()

    following = under_the_widest_setting()  # both "ieee", until the process's first torch.export pins the first
    expert.during = lambda: seen.append(precisions())
    scope = scopes.get(asks_for_tf32, backends)
    try:
        scope.fp32_precision = "tf32" if asks_for_tf32 in scopes else "none"
        before = precisions()
        expert.bind()()
        assert (seen, precisions()) == ([("ieee", "ieee")], before)
    finally:
        scope.fp32_precision = "none"
    assert under_the_widest_setting() == following


@pytest.mark.parametrize(
    ("kind", "message"),
    [("OutOfMemoryError", "is out of memory; free some"), ("AcceleratorError", "GPU: no kernel image; run `make")],
)
def test_its_failures_are_one_line(expert, kind, message):
    expert.during = mock.Mock(side_effect=getattr(torch, kind)("no kernel image\nFor debugging, consider"))
    with pytest.raises(DeviceError, match=message):
        expert.bind()()


@pytest.mark.parametrize(("allocator", "uncached"), [("cudaMallocAsync", "0"), ("native", "1")])
def test_an_allocator_without_pools_is_refused(gpu, cuda, monkeypatch, allocator, uncached):
    from moetrack.model.cuda_backend import require_cuda_build

    cuda.get_allocator_backend.return_value = allocator
    monkeypatch.setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", uncached)
    with pytest.raises(DeviceError, match="not using its own caching allocator"):
        require_cuda_build(gpu)
