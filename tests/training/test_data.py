"""Samples show what their labels say."""

import shutil

import cv2
import numpy as np
import pytest
import torch

from moetrack import InputError
from moetrack.evaluation.datasets import open_dataset
from moetrack.evaluation.measures import overlap
from moetrack.model.presets import BUILTIN, VIT_B_256
from moetrack.runtime.alignment import Alignment
from moetrack.training.data import faults, splices
from moetrack.training.data.batches import Batches
from moetrack.training.data.cutouts import Cutout
from moetrack.training.data.samples import Sampler
from moetrack.training.data.sequences import Kept, SequenceScenes
from moetrack.training.data.shadows import Sun
from moetrack.training.data.shots import Framing, Moment, Photograph, Pose, Shot, SimulatedThermal
from moetrack.training.data.stills import find_stills
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.recipes import RECIPES, Rows, Sampling
from support.scripted import write_rows
from support.videos import write_folder


def bright_box(plane):
    return np.array([cv2.boundingRect((plane > 127).astype(np.uint8))], float)


def sampler_for(data, sampling, config=BUILTIN):
    return Sampler(config, sampling, open_dataset(data / "sequences").sequences, find_stills(data / "stills"))


@pytest.mark.parametrize("seed", range(10))
def test_a_turned_and_shifted_target_is_where_its_box_says(seed):
    random = np.random.default_rng(seed)
    picture = cv2.ellipse(np.zeros((300, 400), np.uint8), (200, 120), (15, 35), 0, 0, 360, 255, -1)
    framing = Framing(256, 64, *random.uniform(-0.8, 0.8, 2))
    shot = Photograph(picture, picture).shoot(
        (185, 85, 31, 71), Pose().varied(random, 2), framing, SimulatedThermal(random)
    )
    for channel in (0, 3):
        assert overlap(bright_box(shot.pixels[..., channel]), np.array([shot.box])) > 0.92


@pytest.mark.parametrize("seed", range(10))
def test_a_bent_cutout_fills_its_box(seed):
    random = np.random.default_rng(seed)
    disc = cv2.circle(np.zeros((41, 41), np.uint8), (20, 20), 20, 255, -1)
    cutout = Cutout(np.full((41, 41, 4), 255, np.uint8), disc, True).bent(random, Pose().varied(random, 1), 1)
    canvas = np.zeros((128, 128, 4), np.uint8)
    box = cutout.paste(canvas, Framing(128, 50, 0.2, -0.1).box(cutout.aspect))
    assert overlap(bright_box(canvas[..., 3]), np.array([box])) > 0.92


@pytest.mark.parametrize("fault", sorted({*faults.FAULTS["rgb"], *faults.FAULTS["tir"]}, key=lambda one: one.__name__))
def test_at_full_severity_a_fault_leaves_no_trace_of_the_target(fault):
    pictures = [np.full((128, 128), 100, np.uint8) for _ in range(2)]
    pictures[0][50:60, 40:60], pictures[1][60:70, 40:60] = 250, 250

    def difference(severity):
        first, second = (fault(np.random.default_rng(0), one, (40, 50, 20, 20), severity) for one in pictures)
        return cv2.absdiff(first, second)[50:70, 40:60].max()

    assert difference(1) == 0 and difference(0.4) > 30


def block(level, ground, box=(50, 40, 20, 36)):
    x, y, w, h = box
    pixels = np.full((128, 128, 4), ground, np.uint8)
    pixels[y : y + h, x : x + w] = level
    return Shot(pixels, box)


@pytest.mark.parametrize("seed", range(5))
def test_a_splice_keeps_all_of_the_target_or_none_of_it(seed):
    random, search, other = np.random.default_rng(seed), block(250, 100), block(0, 30, (20, 70, 30, 30))
    assert np.abs(splices.painted_out(random, search).pixels - 100.0).max() <= 2
    replaced = splices.replaced(search, other).pixels
    assert replaced.max() == 100 and replaced[58, 60, 0] == 0
    moved = splices.transplanted(search, other).pixels
    assert (moved[40:76, 50:70] == 250).all() and moved[0, 0, 0] == 30
    crowded = splices.accompanied(random, search, other).pixels
    assert (crowded[42:74, 52:68] == 250).all() and crowded.min() == 0
    x, y, w, h = splices.looking_away(random, Moment(Framing(128, 32), 0)).framing.box(random.uniform(0.4, 2.5))
    assert overlap(np.array([[x, y, w, h]]), np.array([[0, 0, 128, 128]])) == 0


@pytest.mark.parametrize("seed", range(5))
def test_a_shadow_starts_at_the_foot_and_is_not_seen_in_thermal(seed):
    random, ground = np.random.default_rng(seed), np.full((128, 128, 4), 200, np.uint8)
    post = Cutout(np.zeros((40, 10, 4), np.uint8), np.full((40, 10), 255, np.uint8), True)
    Sun(random).shade(random, ground, post, (59, 28, 10, 40), 0)
    distances = np.hypot(*(np.argwhere(ground[..., 0] < 150) - 64).T)
    assert distances.min() < 3 and 15 < distances.max() < 55 and (ground[..., 3] == 200).all()


@pytest.mark.parametrize("hard", [0, 0.8])
def test_the_shares_of_blind_cameras_and_absent_targets_are_as_asked(data, hard):
    sampler = sampler_for(data, Sampling(invalid=0.5, absent=0.2, spliced=hard, sunlit=hard))
    random = np.random.default_rng(0)
    seen = [[view.visible for view in sampler.sample(random, ("rgb", "tir")).values()] for _ in range(500)]
    shares = np.bincount(np.sum(seen, 1)) / 500
    assert shares == pytest.approx([0.2, 0.8 * 0.5 * 0.6, 0.8 * 0.7], abs=0.05)


def test_a_narrow_black_hot_camera_is_laid_over_the_visible_one(tmp_path):
    boxes, rgb, tir = (
        [(100, 80, 20, 30), (10, 10, 20, 30)],
        np.zeros((2, 240, 320), np.uint8),
        np.full((2, 200, 200), 255, np.uint8),
    )
    rgb[0, 80:110, 100:120], rgb[1, 10:40, 10:30], tir[0, 60:120, 80:120] = 255, 255, 0
    write_folder(tmp_path / "rgb", rgb)
    write_folder(tmp_path / "tir", tir)
    write_rows(tmp_path / "groundtruth.txt", boxes)
    sequences, random = open_dataset(tmp_path).sequences, np.random.default_rng(0)
    with pytest.raises(InputError, match="give its file as the alignment"):
        SequenceScenes(sequences, ThermalCamera(), Sampling(), Kept(9, 64))
    alignment = Alignment(rgb_size=(320, 240), tir_size=(200, 200), matrix=((2, 0, -120), (0, 2, -100)))
    scenes = SequenceScenes(sequences, ThermalCamera(alignment, black_hot=True), Sampling(), Kept(9, 64))
    for _ in range(8):  # the second frame's target is outside the thermal picture, and is never drawn
        (shot,) = scenes.shoot(random, [Moment(Framing(128, 48), 0)], augmented=False)
        assert overlap(bright_box(shot.pixels[..., 3]), np.array([shot.box])) > 0.92


def test_batches_depend_only_on_their_number(data):
    batches = Batches(sampler_for(data, Sampling()), Rows(rgb=3, pairs=2, tir=1), seed=0)
    first, other, again = batches[7], batches[8], batches[7]
    assert first.templates.shape == (8, 2, 4, 64, 64) and first.search.shape == (8, 3, 128, 128)
    assert all(torch.equal(a, b) for a, b in zip(first, again, strict=True))
    assert not torch.equal(first.search, other.search)
    assert torch.equal(first.boxes[3:5], first.boxes[5:7])


def test_the_papers_samples_spread_the_target_over_the_search(data):
    sampler = sampler_for(data, RECIPES["paper"].sampling, VIT_B_256)
    batch = Batches(sampler, Rows(pairs=60), seed=0)[0]
    assert batch.templates.shape[1:] == (1, 3, 128, 128) and batch.visible.all()
    assert 0.17 < batch.boxes[:, :2].std() < 0.26 and ((batch.boxes[:, :2] > 0) & (batch.boxes[:, :2] < 1)).all()


def test_searches_for_a_returning_target_show_it_small_and_anywhere(data):
    sampler = sampler_for(data, Sampling(returning=1, absent=0, invalid=0))
    boxes = Batches(sampler, Rows(rgb=150, pairs=1), seed=0)[0].boxes
    extents = 128 * boxes[:, 2:].prod(1).sqrt()
    # The least is 10 px, and a pasted box is rounded to whole pixels.
    assert extents.min() >= 9.5 and 0.4 < (extents < 22).float().mean() < 0.7
    assert ((boxes[:, :2] > 0) & (boxes[:, :2] < 1)).all() and ((boxes[:, :2] - 0.5).abs() > 0.42).any()


def test_a_pair_of_stills_must_be_of_one_size(data, tmp_path):
    paired = shutil.copytree(data / "stills/paired", tmp_path / "paired")
    cv2.imwrite(str(paired / "infrared/0.png"), np.zeros((120, 160), np.uint8))
    with pytest.raises(InputError, match="is not the size of"):
        Sampler(BUILTIN, Sampling(), [], find_stills(paired))
