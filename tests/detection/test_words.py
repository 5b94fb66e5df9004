"""Descriptions. One test runs the real OWL-ViT; the others give the finder its scores."""

import sys
from itertools import product

import cv2
import numpy as np
import pytest
import torch

from moetrack import DeviceError, InputError, ModelError, MultiTracker, Snapshot
from moetrack.benchmarks.words import trials
from moetrack.cli.find import FindOptions
from moetrack.model.finder import Finder
from moetrack.model.owlvit import OwlVit, Regions
from moetrack.runtime.detection.tiling import TILE_OVERLAP, in_picture, tile_pyramid
from moetrack.runtime.geometry import iou
from moetrack.runtime.station.review_candidates import _look
from support.scripted import write_sequence

BLANK = Snapshot(np.zeros((99, 99, 3), np.uint8))


class Scored:
    """Each region is a box, and its scores for some descriptions."""

    def __init__(self, *regions):
        self.boxes, self.table = zip(*regions, strict=True)

    def encode(self, texts):
        return texts

    def regions(self, picture, tiles):
        return Regions(np.array(self.boxes, float), torch.empty(0))

    def scores(self, regions, texts):
        return np.array([[row.get(text, 0) for text in texts] for row in self.table], np.float32)


@pytest.mark.parametrize("size", [(1920, 1080), (720, 1280), (641, 40), (2, 2)])
def test_anything_small_is_whole_in_one_of_the_finest_tiles(size):
    finest = np.array(tile_pyramid(size, 4)[len(tile_pyramid(size, 2)) :])
    near, far = finest[:, :2], finest[:, :2] + finest[:, 2:]
    assert (near >= 0).all() and (far <= size).all()
    sides = np.floor(TILE_OVERLAP * finest[0, 2:]) - 1
    for corner in product(*(np.linspace(0, room, 30) for room in size - sides.clip(0))):
        assert ((near <= corner) & (corner + sides <= far)).all(axis=1).any()


def test_a_box_that_its_tile_cuts_is_dropped_unless_the_picture_ends_there():
    relative = np.array([[0.5, 0.5, 0.2, 0.4], [0.1, 0.5, 0.2, 0.2], [0.9, 0.5, 0.2, 0.2]], np.float32)
    boxes, whole = in_picture(relative, (100, 0, 100, 50), (200, 50))
    assert boxes[0] == pytest.approx((140, 15, 20, 20)) and whole.tolist() == [True, False, True]


def test_matches_are_merged_strong_and_of_the_right_colour():
    network = Scored(
        ((0, 0, 9, 9), {"a red car": 0.9, "a grey car": 0.95, "a white car": 0.92}),
        ((20, 0, 9, 9), {"a red car": 0.5}),
        ((21, 0, 9, 9), {"a red car": 0.6}),
        ((40, 0, 9, 9), {"a red car": 0.4}),
        ((60, 0, 9, 9), {"a red car": 0.2}),
    )
    finder = Finder(" a red\ncar", network)
    assert [(one.box[0], one.label) for one in finder(BLANK)] == [(21, "a red car"), (40, "a red car")]
    assert [one.box[0] for one in finder.candidates(BLANK)] == [21, 40, 0, 60]
    offer, _ = _look(finder, BLANK, "a red car")
    assert (len(offer.candidates), offer.matches) == (4, 2)


def test_the_benchmark_finds_the_targets_rank(tmp_path):
    network = Scored(((40, 0, 9, 9), {"a cow": 0.9, "a train": 0.2}), ((10, 10, 10, 20), {"a cow": 0.8}))
    absent = [Finder(words, network) for words in ("a train", "a horse")]
    trial = dict(trials(write_sequence(tmp_path, [(10, 10, 10, 20)]), "a cow", network, absent, 1))["tiled"]
    assert (trial.rank, trial.has_match, trial.absent_matches) == (2, True, 1)


def test_no_match_is_said_once(caplog):
    finder = Finder("a cow", Scored(((0, 0, 9, 9), {"a cow": 0.0625})))
    assert not finder(BLANK) and not finder(BLANK)
    assert caplog.text.count("the best score is 0.062, and a match needs 0.1") == 1


@pytest.mark.parametrize(
    ("words", "options"),
    [("", {}), ("12 !", {}), ("a \udcff", {}), (["a cow"], {}), ("a cow", {"threshold": 1}), ("a cow", {"tiles": 99})],
)
def test_bad_settings_are_refused_before_the_model_loads(words, options, monkeypatch):
    monkeypatch.setattr("moetrack.model.finder.OwlVit", None)
    with pytest.raises(InputError):
        Finder(words, **options)
    monkeypatch.setattr("moetrack.model.owlvit.OwlVit", None)
    with pytest.raises(InputError):
        FindOptions(find=words, **{f"find_{name}": value for name, value in options.items()}).open_finder("cpu", 1)


def test_a_missing_extra_or_model_is_named(monkeypatch, tmp_path):
    with pytest.raises(ModelError, match="--find-model"):
        FindOptions(find="a cow", find_model=str(tmp_path)).open_finder("cpu", 1)
    monkeypatch.delitem(sys.modules, "moetrack.model.owlvit")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(DeviceError, match=r"need transformers.*\[find\]"):
        FindOptions(find="a cow").open_finder("cpu", 1)


def test_the_real_model_starts_on_what_is_described():
    network, picture = OwlVit(device="cpu"), np.full((240, 320, 3), 200, np.uint8)
    cv2.circle(picture, (80, 150), 30, (0, 0, 220), -1)
    cv2.circle(picture, (240, 70), 30, (220, 0, 0), -1)
    with MultiTracker(device="cpu", threads=1) as tracker:
        tracker.use_detector(Finder("a blue circle", network), start="all")
        (result,) = tracker.update(picture, None).values()
        assert iou(result.box, (210, 40, 60, 60)) > 0.7 and tracker.labels == {1: "a blue circle"}
    with pytest.raises(InputError, match="too long"):
        Finder("a very " * 9 + "big circle", network)
