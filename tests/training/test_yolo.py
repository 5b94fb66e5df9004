"""YOLO's label files are read as they were meant, or refused."""

import shutil

import cv2
import pytest

from moetrack import InputError
from moetrack.model.presets import BUILTIN
from moetrack.training.data.samples import Sampler
from moetrack.training.data.stills import find_stills
from moetrack.training.data.yolo import read_labels
from moetrack.training.recipes import Sampling
from support.scripted import write_rows


@pytest.fixture
def boxed(data, tmp_path):
    return shutil.copytree(data / "stills/boxed", tmp_path / "boxed")


@pytest.mark.parametrize(
    ("line", "outlines"),
    [
        ("3 0.5 0.25 0.1 0.2\n", 0),
        ("\ufeff3\t0.5\t0.25\t0.1\t0.2\r\n\r\n", 0),
        ("3 0.5 0.25 0.1 0.2 0.93", 0),
        ("3 0.45 0.15 0.55 0.15 0.5 0.35", 1),
    ],
)
def test_yolo_labels_are_boxes_or_polygons(boxed, line, outlines):
    (boxed / "labels/0.txt").write_bytes(line.encode())
    ((still,),) = find_stills(boxed)
    assert still.boxes() == [pytest.approx((144, 36, 32, 48))]
    assert [cv2.boundingRect(mask) for mask in still.masks()] == [(144, 36, 33, 49)] * outlines


@pytest.mark.parametrize(
    "line", ["3 0,5 0,25 0,1 0,2", "3,0.5,0.25,0.1,0.2", "0.5 0.25 0.1 0.2", "3 160 60 32 48", "3 nan 0.2 0.1 0.2"]
)
def test_a_wrong_yolo_label_is_refused_by_its_line_before_training(boxed, line):
    (boxed / "labels/0.txt").write_text(f"3 0.5 0.25 0.1 0.2\n{line}\n")
    with pytest.raises(InputError, match=r"0\.txt, line 2"):
        Sampler(BUILTIN, Sampling(), [], find_stills(boxed))


def test_yolos_splits_are_read_and_labels_without_pictures_are_refused(boxed):
    for file in list(boxed.glob("*/0.*")):
        (file.parent / "train").mkdir()
        file.rename(file.parent / "train" / file.name)
    assert find_stills(boxed)[0][0].boxes() == [pytest.approx((144, 36, 32, 48))]
    (boxed / "labels/train/0.txt").rename(boxed / "labels/train/0_label.txt")
    with pytest.raises(InputError, match="labels has the name of a picture"):
        find_stills(boxed)


@pytest.mark.parametrize("track", [1, 2])
def test_a_tracked_box_is_not_taken_for_a_triangle(tmp_path, track):
    with pytest.raises(InputError, match=r"0\.txt, line 2"):
        read_labels(write_rows(tmp_path / "0.txt", ["0 .3 .3 .1 .1 .4", f"0 .5 .5 .2 .2 .9 {track}"]))


@pytest.mark.parametrize(
    ("folder", "lines"),
    [
        ("labels", ["0 .5 .5 .2 .2 .9 1.0"]),
        ("labels", ["0 .5 .5 .2 .2 .9 0"]),
        ("labels", ["0 .5 .8 .4 1 .6 1"]),
        ("labels", ["0 .5 .5 .2 .2 .9 1", "0 .1 .1 .2 .1 .2 .2 .1 .2"]),
        ("polygons", ["0 .5 .5 .2 .2 .9 1"]),
    ],
)
def test_a_triangle_may_end_on_the_pictures_edge(tmp_path, folder, lines):
    triangle = read_labels(write_rows(tmp_path / folder / "0.txt", lines))[0].polygon
    assert triangle.ravel().tolist() == [float(word) for word in lines[0].split()[1:]]
