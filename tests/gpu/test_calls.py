"""What moetrack asks of CUDA and TensorRT, which only the stand-in can count and make fail."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from gpu.helpers import EACH_PRODUCT, follow
from gpu.stand_in import driver

from moetrack import DeviceError, Tracker
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.batching import split_into_rounds
from moetrack.runtime.backends.gpu import GpuResources
from moetrack.runtime.backends.tensorrt_library import load_library
from moetrack.runtime.loading import open_model
from moetrack.runtime.store.engine_cache import timing_cache_path
from moetrack.runtime.store.folder import BUILTIN_FOLDER
from support.requests import MODES, varied_requests

pytestmark = pytest.mark.stand_in_only


def count(call, action):
    driver.calls.clear()
    action()
    return driver.calls[call]


def cache_file(gpu, product):
    return timing_cache_path(product, load_library(product).version, gpu)


@EACH_PRODUCT
def test_an_ordinary_frame_is_one_upload_one_graph_launch_and_one_synchronisation(engines, clip):
    with Tracker(engines) as tracker:
        follow(tracker, clip[:2])
        for pictures in [(clip[2].rgb, clip[2].tir), (clip[3].rgb, None), (None, clip[4].tir)]:
            driver.calls.clear()
            tracker.update(*pictures)
            assert driver.calls == {"upload": 1, "graph launch": 1, "synchronise": 1}


def test_so_is_a_frame_from_unaligned_cameras_and_it_gives_the_cpus_box(engines, clip):
    height, width = clip[0].tir.shape[:2]
    halved = Alignment(rgb_size=(width, height), tir_size=(width // 2, height // 2), matrix=((0.5, 0, 0), (0, 0.5, 0)))
    results = []
    for model, device in [(BUILTIN_FOLDER, "cpu"), (engines, "cuda")]:
        with Tracker(model, device=device, alignment=halved, black_hot=True) as tracker:
            pairs = [(frame.rgb, 60000 - 9 * frame.tir[::2, ::2].astype(np.uint16)) for frame in clip[:3]]
            tracker.init(*pairs[0], clip[0].box)
            tracker.update(*pairs[1])  # It also scans for distractors.
            driver.calls.clear()
            results.append(tracker.update(*pairs[2]))
            calls = dict(driver.calls)
    assert calls == {"upload": 1, "graph launch": 1, "synchronise": 1}
    assert results[1].scores == pytest.approx(results[0].scores, abs=1e-4)
    assert results[1].box == pytest.approx(results[0].box, abs=0.01)


def test_losing_a_target_allocates_and_captures_nothing(engines, clip):
    with Tracker(engines) as tracker:
        follow(tracker, clip[:2])
        driver.calls.clear()
        noise = np.random.default_rng(0).integers(0, 256, (20, *clip[0].rgb.shape), np.uint8)
        assert [tracker.update(picture, picture[..., 0]) for picture in noise][-1].state == "lost"
        assert driver.calls.keys() - {"kernel"} == {"upload", "graph launch", "synchronise"}


def test_a_round_of_any_requests_is_one_launch_and_gives_the_cpus_responses(engines):
    with closing(open_model(engines, "cuda", None).backend) as backend, backend.device.active():
        requests = varied_requests(backend, MODES * 2)
        rounds = len(list(split_into_rounds(MODES * 2, backend.max_rows)))
        driver.calls.clear()
        responses = backend.search(requests)
        assert driver.calls == {"upload": rounds, "graph launch": rounds, "synchronise": rounds}
    with closing(open_model(BUILTIN_FOLDER, "cpu", 1).backend) as backend:
        for actual, expected in zip(responses, backend.search(varied_requests(backend, MODES * 2)), strict=True):
            assert actual.keys() == expected.keys()
            for expert, (peak, maxima) in expected.items():
                np.testing.assert_allclose([actual[expert].peak, *actual[expert].maxima], [peak, *maxima], atol=1e-4)


def test_the_heads_are_branches_of_the_graph(engines, monkeypatch):
    """The stand-in runs a branch as early as it may, so the probe would fail if one forked before the backbone."""
    monkeypatch.setattr("gpu.stand_in.engines.capturable", False)
    with closing(open_model(engines, "cuda", None).backend) as backend, backend.device.active():
        all_three, alone = varied_requests(backend, MODES[:2])
        assert count("on a branch", lambda: backend.search([all_three])) == 2
        assert count("on a branch", lambda: backend.search([alone])) == 0


def test_running_out_of_memory_at_any_allocation_leaves_nothing_behind(engines, monkeypatch):
    for allowed in range(100):
        monkeypatch.setattr(driver, "allocations_left", allowed)
        try:
            Tracker(engines).close()
            break
        except DeviceError as error:
            assert "out of memory" in str(error) and "; free " in str(error)
            assert not driver.live
    assert 5 < allowed < 99


def test_a_library_that_cannot_start_is_one_line(engines, monkeypatch):
    null = mock.Mock(side_effect=TypeError("pybind11::init(): factory function returned nullptr"))
    monkeypatch.setattr(load_library("TensorRT-RTX").bindings, "Runtime", null)
    with pytest.raises(DeviceError, match=r"TensorRT-RTX cannot start .*docs/gpu\.md"):
        Tracker(engines)


def test_an_engine_that_cannot_be_captured_runs_without_graphs_and_says_so(engines, clip, monkeypatch, caplog):
    with Tracker(engines) as tracker:
        expected = follow(tracker, clip[:3])
    monkeypatch.setattr("gpu.stand_in.engines.capturable", False)
    driver.calls.clear()
    with Tracker(engines) as tracker:
        assert follow(tracker, clip[:3]) == expected
    assert driver.calls["capture"] == 0
    assert caplog.text.count("without CUDA graphs") == 1


def test_compiled_kernels_are_kept_before_the_tracker_closes(gpu, product, engines):
    def compilations():
        return count("compile kernels", lambda: Tracker(engines).close())

    cache_file(gpu, product).parent.mkdir(parents=True, exist_ok=True)
    cache_file(gpu, product).write_bytes(b"damaged")
    driver.calls.clear()
    with Tracker(engines):
        assert driver.calls["compile kernels"] > 0
        assert compilations() == 0


def test_a_cache_that_cannot_be_written_is_one_warning(engines, monkeypatch, tmp_path, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path / "file"))
    Tracker(engines).close()
    assert caplog.text.count("kernels cannot be cached") == 1


@pytest.mark.parametrize("product", ["TensorRT"])
def test_kernel_timings_are_reused_unless_they_are_damaged(gpu, product):
    from moetrack.export.engine_builder import EngineBuilder

    def build():
        with gpu.current():
            graph = (BUILTIN_FOLDER / "rgb.onnx").read_bytes()
            EngineBuilder(load_library(product), gpu).build("rgb", graph, 1, lambda share: None)

    assert [count("time kernels", build) for _ in range(2)] == [1, 0]
    cache_file(gpu, product).write_bytes(b"damaged")
    assert [count("time kernels", build) for _ in range(2)] == [1, 0]


AT_EXIT = """
import atexit, sys
atexit.register(lambda: print(len(stand_in.driver.live), stand_in.driver.faults))  # first, so that it runs last
import pytest
from gpu import stand_in
stand_in.install(pytest.MonkeyPatch(), stand_in.load_extension(sys.argv[1]), "TensorRT-RTX")
from moetrack import Tracker
left_open = Tracker(sys.argv[2])
"""


def test_a_tracker_left_open_is_freed_in_order_at_exit(extension, engines):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", AT_EXIT, extension.__file__, engines]
    process = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (process.returncode, process.stdout, process.stderr) == (0, "0 []\n", "")


def test_the_stand_in_itself_catches_misuse(gpu):
    from gpu.stand_in.engines import IBuilderConfig

    from moetrack.runtime import _native

    with pytest.raises(driver.Error, match="no current context"):
        driver.mem_alloc(4)
    with gpu.current(), closing(GpuResources()) as resources:
        with pytest.raises(driver.Error, match="allocate during a capture"):
            _native.Graph(resources.stream, lambda: resources.device_memory(4))
        with pytest.raises(driver.Error, match="event query during a capture"):
            _native.Graph(resources.stream, lambda: (_native.run_relaxed(driver.query_event), driver.query_event()))
        (memory := driver.mem_alloc(4)).free()
        with pytest.raises(driver.Error, match="a second free"):
            memory.free()
    for misuse in (lambda config: config.set_flag(1), lambda config: config.create_timing_cache(blob=b"")):
        with pytest.raises(TypeError, match="the real bindings refuse"):
            misuse(IBuilderConfig())
    assert len(driver.faults) == 4
    driver.faults.clear()
