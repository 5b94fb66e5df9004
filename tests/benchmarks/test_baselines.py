"""A baseline is fair only if it does the tracker's work: each must find the same boxes."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from gpu import stand_in
from gpu.stand_in import driver

from moetrack import Tracker
from moetrack.benchmarks.baseline import Baseline
from moetrack.benchmarks.clips import generated
from moetrack.benchmarks.plain_port import open_plain_port, quantise_as_stock
from moetrack.benchmarks.pytorch_baseline import EagerNetwork
from moetrack.benchmarks.timing import STAGES
from moetrack.benchmarks.variants import Extras, against_baselines
from moetrack.export.build import BuildRequest, build_engines
from moetrack.runtime.store.folder import BUILTIN_FOLDER
from support.networks import TINY, seeded_network

BOXES = [(150, 100, 30, 20), (2, 3, 50, 40), (270, 200, 50, 40), (20, 20, 280, 200)]


@pytest.fixture(scope="module")
def clip():
    return list(generated(3, (320, 240)))


def assert_finds_the_trackers_boxes(baseline, folder, clip):
    with closing(baseline), Tracker(folder, device="cpu", policy="paper") as tracker:
        for box in BOXES:
            tracker.init(clip[0].rgb, clip[0].tir, box)
            baseline.init(replace(clip[0], boxes=np.array([box])))
            assert baseline.update(clip[1]) == [pytest.approx(tracker.update(clip[1].rgb, clip[1].tir).box, abs=0.01)]


def test_the_plain_port(tiny_folder, clip):
    assert_finds_the_trackers_boxes(open_plain_port(tiny_folder, None, 1), tiny_folder, clip)


def test_stock_quantisation_shrinks_the_backbone_and_keeps_its_boxes(clip, tmp_path):
    stock, boxes = quantise_as_stock(BUILTIN_FOLDER, tmp_path), []
    assert b"MatMulInteger" in (stock / "backbone.onnx").read_bytes()
    for backbone in (None, stock):
        with closing(open_plain_port(BUILTIN_FOLDER, None, 1, backbone)) as port:
            port.init(clip[0])
            boxes += port.update(clip[1])
    assert boxes[0] != boxes[1] == pytest.approx(boxes[0], abs=1)


def test_pytorch(tiny_folder, clip):
    baseline = Baseline(TINY, lambda experts: EagerNetwork(seeded_network(TINY), experts, None), tracks=True)
    assert_finds_the_trackers_boxes(baseline, tiny_folder, clip)


def test_the_port_and_the_stage_clock_on_the_stand_in_for_a_gpu(tiny_folder, clip, tmp_path, monkeypatch):
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path))
    stand_in.install(monkeypatch, stand_in.load_extension(stand_in.compile_extension(tmp_path)), "TensorRT")
    for record in (driver.faults, driver.live):
        record.clear()
    try:
        build_engines(BuildRequest(tiny_folder, "fp32"))
        port, ours = against_baselines([tiny_folder], "auto", None, Extras(), tmp_path).variants[-2:]
        assert port.name == ours.plain_port == "Plain port, fp32"
        assert_finds_the_trackers_boxes(port.open(), tiny_folder, clip)
        with closing(ours.open()) as tracker:
            tracker.init(clip[0])
            tracker.update(clip[1])
            assert "TensorRT" in tracker.description and tuple(tracker.work().stage_seconds) == STAGES
    finally:
        stand_in.forget_devices()
    assert (driver.faults, driver.live) == ([], {})
