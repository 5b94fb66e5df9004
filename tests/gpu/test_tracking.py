"""Whole trackers on each back end that is installed."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from gpu.helpers import EACH_BACK_END, follow, is_real, uploader

from moetrack import DeviceError, Tracker
from moetrack.evaluation.measures import overlap
from moetrack.runtime.backends.cuda import CudaDevice

ALLOCATION_GRANULE = 2 << 20


def oracle(**settings):
    """PyTorch on the CPU; without it, the built-in graphs, which were checked against it when they were exported."""
    model = import_module("moetrack.model.backend").TorchModel.load() if find_spec("torch") else None
    return Tracker(model, device="cpu", threads=1, **settings)


@EACH_BACK_END
@pytest.mark.parametrize("expert", ["rgb", "tir", "fused", None])
def test_the_track_is_the_oracles_in_closed_loop(gpu, model, product, clip, expert):
    with Tracker(model, device="cuda", expert=expert, policy="paper") as tracker:
        assert tracker.description.startswith(product) and tracker.description.endswith(gpu.name)
        results = follow(tracker, clip)
    with oracle(expert=expert, policy="paper") as reference:
        expected = follow(reference, clip)

    is_exact = "fp32" in tracker.description and "fp32" in reference.description
    agreement = overlap(*(np.array([result.box for result in track]) for track in (results, expected)))
    assert agreement.min() > (0.99 if is_exact else 0.8)
    assert results[0].scores == pytest.approx(expected[0].scores, abs=1e-4 if is_exact else 0.02)


@EACH_BACK_END
def test_a_target_is_lost_and_found_elsewhere_as_by_the_oracle(model, clip):
    def track(tracker):
        follow(tracker, clip[:7])
        gone = [tracker.update(moved(clip[6 + index % 2], None), None) for index in range(15)]
        return gone + [tracker.update(moved(clip[6 + index % 2], 150), None) for index in range(20)]

    def moved(frame, pixels):
        x, y, w, h = np.add(frame.box, (-4, -4, 8, 8)).astype(int)
        picture = frame.rgb.copy()
        picture[y : y + h, x : x + w] = 96
        if pixels:
            picture[y : y + h, x + pixels : x + pixels + w] = frame.rgb[y : y + h, x : x + w]
        return picture

    with Tracker(model, device="cuda") as tracker, oracle() as reference:
        results, expected = track(tracker), track(reference)
    assert results[14].state == "lost" and results[-1].state == "tracking"
    assert overlap(np.array([results[-1].box]), np.array([expected[-1].box])) > 0.8


@EACH_BACK_END
def test_graphs_give_what_plain_launches_give(model, clip, monkeypatch):
    def track():
        with Tracker(model, device="cuda") as tracker:
            both = follow(tracker, clip[:4])
            return both, tracker.update(clip[4].rgb, None), tracker.update(None, clip[5].tir)

    replayed = track()
    monkeypatch.setattr(CudaDevice, "_record", lambda device, enqueue: enqueue)
    assert track() == replayed


@EACH_BACK_END
def test_device_pictures_that_are_still_being_written_track_as_host_ones(gpu, model, clip):
    def deepen(picture):
        return picture.astype(np.uint16) * 20 + 7000 if picture.ndim == 2 else picture

    with Tracker(model, device="cuda") as tracker, uploader(gpu) as upload:
        expected = follow(tracker, clip[:4], deepen)
        assert follow(tracker, clip[:4], lambda picture: upload(deepen(picture), finished=False)) == expected


def test_a_palette_and_a_reticle_are_undone_on_the_device_as_on_the_cpu(gpu, engines, clip):
    def painted(picture):
        picture = cv2.applyColorMap(picture, cv2.COLORMAP_JET) if picture.ndim == 2 else picture.copy()
        return cv2.drawMarker(picture, (320, 240), (255, 255, 255), cv2.MARKER_CROSS, 120, 2)

    with (
        Tracker(engines, device="cuda") as tracker,
        uploader(gpu) as upload,
        Tracker(device="cpu", threads=1) as reference,
    ):
        results = follow(tracker, clip[:4], lambda picture: upload(painted(picture)))
        assert results == follow(tracker, clip[:4], painted)
        expected = follow(reference, clip[:4], painted)
    assert results[0].scores == pytest.approx(expected[0].scores, abs=0.02)


@EACH_BACK_END
def test_trackers_open_run_and_close_on_any_threads_at_once(model, clip):
    def open_tracker(_):
        return Tracker(model, device="cuda")

    with open_tracker(0) as shared, ThreadPoolExecutor(3) as threads:
        expected = follow(shared, clip[:4])
        trackers = list(threads.map(open_tracker, range(2)))
        assert list(threads.map(lambda tracker: follow(tracker, clip[:4]), [shared, *trackers])) == [expected] * 3
        trackers[0].close()
        threads.submit(trackers[1].close).result()
        threads.submit(shared.close).result()


@EACH_BACK_END
def test_a_forgotten_tracker_is_not_collected_in_the_middle_of_a_capture(model, clip, monkeypatch):
    enqueue = CudaDevice._enqueue

    def enqueue_as_the_collector_falls_due(device, *arguments):
        if gc.isenabled():
            gc.collect()
        enqueue(device, *arguments)
        forgotten.clear()

    forgotten = [Tracker(model, device="cuda")]
    forgotten[0].cycle = forgotten[0]
    monkeypatch.setattr(CudaDevice, "_enqueue", enqueue_as_the_collector_falls_due)
    with Tracker(model, device="cuda", expert="fused") as tracker:
        assert follow(tracker, clip[:2])[0].expert == "fused"
    assert gc.isenabled() and not forgotten
    gc.collect()


@EACH_BACK_END
def test_memory_is_given_back(gpu, model, product, clip):
    def free_after_use():
        follow(Tracker(model, device="cuda"), clip[:2])  # closed by being dropped
        if product == "PyTorch":  # its caches, which only a whole program can know to be unused
            torch = import_module("torch")
            torch._C._cuda_clearCublasWorkspaces()
            torch.cuda.empty_cache()
        with gpu.current():
            return import_module("pycuda.driver").mem_get_info()[0]

    free = [free_after_use() for _ in range(4)]
    # Other programs use the GPU too, so a leak is a loss every time.
    assert min(-np.diff(free)) < ALLOCATION_GRANULE


def test_a_gpu_that_is_not_there_is_an_error():
    with pytest.raises(DeviceError, match="there is no cuda:99 among"):
        Tracker(device="cuda:99")


@EACH_BACK_END
def test_latency_is_printed(pytestconfig, model, clip, capsys):
    pairs = [[cv2.resize(picture, (1920, 1080)) for picture in (frame.rgb, frame.tir)] for frame in clip[:2]]
    box = np.multiply(clip[0].box, np.tile(np.divide((1920, 1080), clip[0].tir.shape[::-1]), 2))
    milliseconds = []
    with Tracker(model, device="cuda", policy="paper") as tracker:
        tracker.init(*pairs[0], box)
        for index in range(1000 if is_real(pytestconfig) else 4):
            started = time.perf_counter()
            result = tracker.update(*pairs[index % 2])
            milliseconds.append(1000 * (time.perf_counter() - started))
            assert len(result.scores) == 3, "every timed frame runs all the experts"
    median, slow = np.percentile(milliseconds[len(milliseconds) // 10 :], [50, 99])
    if is_real(pytestconfig):  # the stand-in's figure would mean nothing
        with capsys.disabled():
            print(f"\n{tracker.description}: 1080p frames take {median:.2f} ms, {slow:.2f} ms at the 99th percentile")
