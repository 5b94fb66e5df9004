"""Clicks, neighbours, margins, reticles, odd thermal cameras and model-labelled tracks show what their labels say."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from moetrack.evaluation.datasets import open_dataset, open_datasets
from moetrack.evaluation.measures import overlap
from moetrack.model.presets import BUILTIN
from moetrack.model.weights import BUILTIN_WEIGHTS, load_weights
from moetrack.training.data.batches import Batches
from moetrack.training.data.reticles import burn_reticle
from moetrack.training.data.samples import Sampler
from moetrack.training.data.sequences import Kept, SequenceScenes
from moetrack.training.data.shots import Framing, Moment, Shot
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.data.views import View, odd_thermal
from moetrack.training.labelling.track_folder import MASKS, RECORD, TrackRecord
from moetrack.training.objective import Objective
from moetrack.training.recipes import Rows, Sampling
from support.scripted import write_rows
from support.videos import write_folder, write_video

BOX = (180, 170, 40, 60)
RED, BLUE = 2, 0


def write_block(folder, channel, frames=2):
    """A block of one colour on black, and the same in thermal."""
    picture = np.zeros((400, 400, 3), np.uint8)
    picture[170:230, 180:220, channel] = 255
    write_folder(folder / "rgb", [picture] * frames)
    write_folder(folder / "tir", [picture.max(axis=2)] * frames)
    write_rows(folder / "groundtruth.txt", [BOX] * frames)


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    root = tmp_path_factory.mktemp("blocks")
    write_block(root / "reds/red", RED)
    write_block(root / "blues/blue", BLUE)
    return open_datasets([root / "reds", root / "blues"]).sequences


def samples(sequences, count=20, config=BUILTIN, **shares):
    plain = {"augmented": 0, "invalid": 0, "absent": 0, "near_centre": 1, "weights": {"blues": 1e-9}}
    sampler, random = Sampler(config, Sampling(**plain | shares), sequences, []), np.random.default_rng(0)
    return [sampler.sample(random, ("rgb", "tir")) for _ in range(count)]


def coloured_box(picture, channel):
    colour = picture[..., channel] - picture[..., 1].astype(int)
    return np.array([cv2.boundingRect((colour > max(80, colour.max() / 2)).astype(np.uint8))])


def fit(picture, box, channel=RED):
    return overlap(coloured_box(picture, channel).astype(float), np.array([box]))[0]


def test_a_click_marks_a_dot_on_an_object_of_any_size(blocks):
    views = [sample["rgb"] for sample in samples(blocks, clicks=1)]
    for view in views:
        first, _, search = view.pictures
        assert view.boxes[0] == (28, 28, 8, 8) and (first == search[32:96, 32:96]).all()
        assert search[64, 64, RED] > 150 and fit(search, view.boxes[-1]) > 0.8
    assert np.ptp([view.boxes[-1][2] for view in views]) > 35
    without = samples(blocks, clicks=1, config=BUILTIN.model_copy(update={"point_prompts": False}))
    assert all(sample["rgb"].boxes[0][2] > 20 for sample in without)


def test_a_loose_box_has_the_same_margin_in_the_first_template_and_the_search(blocks):
    for sample in samples(blocks, loose=1):
        view = sample["rgb"]
        first, search = (fit(view.pictures[index], view.boxes[index]) for index in (0, -1))
        assert first < 0.8 and search == pytest.approx(first, rel=0.25)


def test_narrow_searches_keep_their_magnification_and_the_built_in_models_boxes_fit_them(blocks):
    sampling = Sampling(augmented=0, invalid=0, absent=0, near_centre=1, scale_jitter=0, narrow=1)
    rows = Rows(pairs=4)
    batch = Batches(Sampler(BUILTIN, sampling, blocks, []), rows, seed=0)[0]
    assert batch.search.shape[-2:] == (96, 96)
    assert (96 * batch.boxes[:, 2:].prod(1).sqrt()).tolist() == pytest.approx([32] * 8, abs=0.01)
    with torch.no_grad():
        _, ious = Objective(load_weights(BUILTIN_WEIGHTS), rows).eval()(batch)
    assert ious.min() > 0.8  # Sizes that were read as fractions of the narrow crop would give 0.56.


def test_a_neighbour_stands_beside_the_target_or_stays_when_it_has_gone(blocks):
    views = [sample["rgb"] for sample in samples(blocks, crowded=1)]
    for view in views:
        x, y, w, h = (round(value) for value in view.boxes[-1])
        assert view.visible and (view.pictures[-1][y + 3 : y + h - 3, x + 3 : x + w - 3].argmax(2) == RED).all()
    assert sum(coloured_box(view.pictures[-1], BLUE).any() for view in views) > 10
    gone = [sample["rgb"] for sample in samples(blocks, 40, crowded=1, absent=1, spliced=1)]
    stayed = [view for view in gone if coloured_box(view.pictures[-1], BLUE).any()]
    assert not any(view.visible for view in gone) and 8 < len(stayed) < 24
    assert not any(fit(view.pictures[-1], view.boxes[-1]) > 0.5 for view in stayed)


@pytest.mark.parametrize("seed", range(3))
def test_a_reticle_is_burnt_into_both_cameras(seed):
    shots = [Shot(np.full((size, size, 4), 100, np.uint8), (size / 2 - 16,) * 2 + (32, 32)) for size in (64, 64, 128)]
    burn_reticle(np.random.default_rng(seed), shots)
    changed = [(shot.pixels != 100).mean((0, 1)) for shot in shots]
    assert sum(shares.min() > 0 for shares in changed) >= 2 and np.max(changed) < 0.4


def test_a_late_camera_takes_its_box_along():
    picture, random, late = np.zeros((128, 128), np.uint8), np.random.default_rng(0), 0
    picture[50:80, 50:80] = 255
    for _ in range(30):
        view = odd_thermal(random, View([picture] * 3, [(50, 50, 30, 30)] * 3, True), paired=True)
        if view.boxes[-1] != view.boxes[0]:
            late += 1
            assert cv2.boundingRect(view.pictures[-1] // 128) == pytest.approx(view.boxes[-1], abs=1)
    assert late


def test_a_model_labelled_pair_gives_its_blind_frames_and_its_masks(tmp_path):
    write_block(tmp_path, RED, frames=3)
    record = TrackRecord(
        teacher="none", clip="a", frames=(0, 3, 1), followed_in="tir", confirmed_by=[], visibility=[1, 1, 0]
    )
    (tmp_path / RECORD).write_text(record.model_dump_json())
    cv2.imwrite(str(tmp_path / MASKS), np.vstack([np.tri(32, dtype=np.uint8) * 255] * 3))
    sequences = open_dataset(tmp_path).sequences

    seen = np.array([[view.visible for view in sample.values()] for sample in samples(sequences, 90)])
    assert seen[:, 1].all() and 0.45 < seen[:, 0].mean() < 0.8
    (looks,) = SequenceScenes(sequences, ThermalCamera(), Sampling(), Kept(9, 64)).objects(64)
    assert len(looks) == 2 and looks[0].has_thermal and looks[0].aspect == pytest.approx(40 / 60, abs=0.03)
    assert looks[0].opacity[-5, 5] == 255 and looks[0].opacity[5, -5] == 0
    assert (looks[0].pixels[looks[0].opacity == 255] == (0, 0, 255, 255)).all()


def write_track(folder, boxes):
    folder.mkdir()
    write_video(folder / "rgb.mp4", [np.full((64, 400, 3), (0, 0, 255), np.uint8)] * len(boxes))
    write_rows(folder / "groundtruth.txt", boxes)
    record = TrackRecord(teacher="none", clip="a", frames=(0, len(boxes), 1), followed_in="rgb", confirmed_by=[])
    (folder / RECORD).write_text(record.model_dump_json())


def scenes_in(folder):
    return SequenceScenes(open_dataset(folder).sequences, ThermalCamera(), Sampling(), Kept(9, 64))


def test_the_strip_that_shows_of_an_entering_target_is_not_trained_on(tmp_path):
    write_track(tmp_path / "a", [(0, 10, width, 40) for width in (3, 16, 20, 24)])
    scenes, random = scenes_in(tmp_path), np.random.default_rng(0)
    boxes = [scenes.shoot(random, [Moment(Framing(64, 32), 0)], augmented=False)[0].box for _ in range(30)]
    assert {round(40 * w / h) for _, _, w, h in boxes} == {16, 20, 24}


def test_tracks_do_not_each_keep_a_file_open(tmp_path):
    for number in range(6):
        write_track(tmp_path / str(number), [(10, 20, 10, 20)] * 2)
    before = len(list(Path("/proc/self/fd").iterdir()))
    scenes = scenes_in(tmp_path)
    assert len(list(Path("/proc/self/fd").iterdir())) <= before + 1
    assert scenes.any_photograph(np.random.default_rng(0)).visible[..., RED].min() > 240
