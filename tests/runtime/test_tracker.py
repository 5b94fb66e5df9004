"""The public tracker, on the CPU."""

import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from moetrack import DeviceError, InputError, ModelError, Tracker
from moetrack.evaluation.measures import overlap
from moetrack.model.backend import TorchModel
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, PROBE, ModelFolder
from moetrack.runtime.synthetic.scene import aerial_scene
from support.networks import TINY, seeded_network

CLIP = list(aerial_scene(25, (320, 240), blinding=False))
RGB, TIR, BOX = CLIP[0].rgb, CLIP[0].tir, CLIP[0].box


def run(tracker, pictures=lambda frame: (frame.rgb, frame.tir)):
    tracker.init(*pictures(CLIP[0]), BOX)
    return [tracker.update(*pictures(frame)) for frame in CLIP[1:]]


def boxes(results):
    return np.array([result.box for result in results])


@pytest.fixture(scope="module")
def tracker():
    with Tracker(device="cpu", threads=1) as tracker:
        yield tracker


def test_the_built_in_graphs_are_the_built_in_weights(tracker):
    # PyTorch's back end has no narrow searches, so neither may save on easy frames.
    with (
        Tracker(TorchModel.load(), device="cpu", resting=False) as oracle,
        Tracker(BUILTIN_FOLDER, device="cpu", resting=False) as float32,
    ):
        assert oracle.config == float32.config == tracker.config
        expected = boxes(run(oracle))
        np.testing.assert_allclose(boxes(run(float32)), expected, atol=0.05)
    # With one expert and whole searches, or rounding would decide between ways of looking whose boxes differ.
    with (
        Tracker(device="cpu", expert="fused", resting=False) as int8,
        Tracker(BUILTIN_FOLDER, device="cpu", expert="fused", resting=False) as float32,
    ):
        assert "int8" in int8.description and overlap(boxes(run(int8)), boxes(run(float32))).mean() > 0.97


def test_the_built_in_int8_graphs_were_made_from_the_float32_ones():
    float32, int8 = (ModelFolder.open(folder).manifest for folder in (BUILTIN_FOLDER, BUILTIN_FOR_CPU))
    assert int8.checksums[PROBE] == float32.checksums[PROBE]


@pytest.mark.parametrize(
    ("pictures", "experts"),
    [
        (lambda frame: (frame.rgb, frame.tir), {"rgb", "tir", "fused"}),
        (lambda frame: (frame.rgb, None), {"rgb"}),
        (lambda frame: (None, frame.tir), {"tir"}),
        (lambda frame: (None, frame.tir.astype(np.uint16) * 9 + 7000), {"tir"}),
        (lambda frame: (None, frame.tir / 8.0 - 5), {"tir"}),
    ],
    ids=["both", "rgb", "tir", "16-bit", "celsius"],
)
def test_it_follows_the_target_with_whatever_it_is_given(tracker, pictures, experts):
    results = run(tracker, pictures)
    assert overlap(boxes(results), np.array([frame.box for frame in CLIP[1:]])).mean() > 0.5
    assert results[0].scores.keys() == experts


def test_a_pinned_expert_is_that_modality_alone(tracker):
    with Tracker(device="cpu", expert="tir") as pinned:
        assert run(pinned) == run(tracker, lambda frame: (None, frame.tir))
        assert pinned.fingerprint != tracker.fingerprint
        with pytest.raises(InputError, match="tir expert needs tir pictures"):
            pinned.init(RGB, None, BOX)


def test_colour_order_is_honoured(tracker):
    with Tracker(device="cpu", colour_order="rgb") as other:
        assert run(other, lambda frame: (frame.rgb[..., ::-1].copy(), frame.tir)) == run(tracker)


def test_init_forgets_the_last_target(tracker):
    first = run(tracker)
    tracker.init(RGB, TIR.astype(np.uint16), (5, 5, 50, 20))
    for _ in range(20):
        tracker.update(RGB * 0, None)
    assert run(tracker) == first


@pytest.mark.parametrize("stream", ["black", "white", "noise"])
def test_pictures_of_nothing_are_never_tracked(tracker, stream):
    tracker.init(RGB, TIR, BOX)
    random = np.random.default_rng(0)
    for _ in range(60):
        low, high = {"black": (0, 0), "white": (255, 255), "noise": (0, 255)}[stream]
        result = tracker.update(*(random.integers(low, high, one.shape, np.uint8, endpoint=True) for one in (RGB, TIR)))
        assert result.state != "tracking"
        assert result.box is None or result.box[2:] == pytest.approx(BOX[2:])
    assert result.state == "lost"


def test_trackers_on_other_threads_do_not_disturb_each_other(tracker):
    trackers = [Tracker(device="cpu", threads=1) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        for results in threads.map(run, trackers):
            np.testing.assert_allclose(boxes(results), boxes(run(tracker)), atol=0.05)


@pytest.mark.parametrize("how", ["close", "collect"])
def test_memory_is_given_back(how):
    tracker = Tracker(device="cpu")
    run(tracker)
    held = [weakref.ref(one) for one in (*tracker._backend.device._arrays, *tracker._backend._network._parts.values())]
    if how == "close":
        tracker.close()
        tracker.close()
        with pytest.raises(InputError, match="closed"):
            tracker.update(RGB, TIR)
    else:
        del tracker
    gc.collect()
    assert not any(reference() is not None for reference in held)


def test_it_runs_without_pytorch_and_says_what_auto_chose():
    script = """
import sys
sys.modules["torch"] = None
import numpy as np
from moetrack import Tracker
tracker, picture = Tracker(), np.zeros((48, 64, 3), np.uint8)
tracker.init(picture, None, (9, 9, 9, 9))
print(tracker.update(picture, None).expert, tracker.description)
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert printed.stdout.startswith("rgb ") and ", int8, on the CPU (" in printed.stdout


def test_a_gpu_that_was_asked_for_and_is_missing_is_an_error():
    for model in (None, TorchModel(seeded_network(TINY))):
        with pytest.raises(DeviceError):
            Tracker(model, device="cuda:99")


def test_weights_with_no_engine_say_what_to_do(tiny_weights):
    with pytest.raises(ModelError, match=r"moetrack export.*TorchModel"):
        Tracker(tiny_weights, device="cpu")


def test_a_network_that_gives_nan_is_an_error():
    network = seeded_network(TINY)
    torch.nn.init.constant_(network.heads["tir"].towers["shared"].out.bias, torch.nan)
    with pytest.raises(ModelError, match="not finite"):
        run(Tracker(TorchModel(network), device="cpu"))


@pytest.mark.parametrize("setting", ["device", "expert", "policy", "colour_order"])
def test_unknown_settings_list_the_choices(setting):
    with pytest.raises(InputError, match="choose"):
        Tracker(**{setting: "gpu"})


class OnGpu:
    @property
    def __cuda_array_interface__(self):
        return {"shape": (240, 320), "typestr": "|u1", "data": (4096, False), "version": 3}


@pytest.mark.parametrize(
    ("rgb", "tir", "box", "message"),
    [
        (RGB, TIR, (320, 10, 5, 5), "outside the 320x240 picture"),
        (RGB, TIR, (-20, 10, 20, 5), "outside"),
        (RGB, TIR, (10, 10, 0, 5), "empty"),
        (RGB, TIR, (0.4, 0.4, 0.1, 0.2), "in pixels"),
        (RGB, TIR, (10, np.nan, 5, 5), "not finite"),
        (RGB, TIR, (0, 0, 1e12, 5), "twice the size"),
        (RGB, TIR, (1, 2, 3), "four numbers"),
        (RGB, TIR, "1234", "four numbers"),
        (RGB, TIR, None, "four numbers"),
        (None, None, BOX, "both pictures are None"),
        (RGB / 255, TIR, BOX, "convert it to uint8"),
        (RGB, TIR.astype(np.int32), BOX, "int32"),
        (RGB.transpose(2, 0, 1), None, BOX, "shape"),
        (RGB[None], None, BOX, "shape"),
        (RGB[:0], None, BOX, "sides must be"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), None, BOX, "sides must be"),
        (RGB, TIR[:100], BOX, "align them"),
        ("frame.jpg", None, BOX, "is a str"),
        (None, OnGpu(), BOX, "GPU memory"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_track_alone(tracker, rgb, tir, box, message):
    expected = run(tracker)[0]
    tracker.init(RGB, TIR, BOX)
    with pytest.raises(InputError, match=message) as raised:
        tracker.init(rgb, tir, box)
    assert "\n" not in str(raised.value)
    assert tracker.update(CLIP[1].rgb, CLIP[1].tir) == expected


def test_update_needs_a_target_and_pictures_of_its_size():
    with Tracker(device="cpu") as tracker:
        with pytest.raises(InputError, match="call init"):
            tracker.update(RGB, TIR)
        tracker.init(RGB, TIR, BOX)
        with pytest.raises(InputError, match="changed from 320x240 to 160x120"):
            tracker.update(RGB[::2, ::2], None)
