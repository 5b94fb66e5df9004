import cv2
import numpy as np
import pytest

from moetrack import InputError, MultiTracker, Snapshot, WarmSpots, YuvPicture
from moetrack.benchmarks.warm_spots import judge
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.geometry import iou
from support.night import RATE, picture, walker

PEOPLE = walker(0), walker(0, 230, 170)


def finds_only(found, boxes):
    return len(found) == len(boxes) and all(any(iou(one.box, box) > 0.5 for one in found) for box in boxes)


def counts(grey):
    return (7000 + 3 * grey.astype(np.uint16)).astype(np.uint16)


@pytest.mark.parametrize(
    ("shown", "black_hot"),
    [
        (np.copy, False),
        (np.invert, True),
        (counts, False),
        (lambda grey: ~counts(grey), True),
        (lambda grey: np.where(np.eye(*grey.shape), np.nan, grey / 40 + 280), False),
        (lambda grey: cv2.applyColorMap(grey, cv2.COLORMAP_JET), False),
        (lambda grey: YuvPicture(grey, *[np.full((120, 160), 128, np.uint8)] * 2), False),
    ],
    ids=["white-hot", "black-hot", "16-bit", "16-bit black-hot", "kelvin", "rainbow", "yuv"],
)
def test_warm_things_are_found_however_the_camera_shows_heat(shown, black_hot):
    grey = picture(*PEOPLE)
    cv2.circle(grey, (160, 40), 7, 5, -1)
    with MultiTracker(device="cpu", threads=1, black_hot=black_hot) as tracker:
        assert finds_only(WarmSpots()(tracker.snapshot(None, shown(grey))), PEOPLE)
        assert not WarmSpots()(tracker.snapshot(None, shown(picture())))


def test_boxes_are_in_the_visible_pictures_pixels():
    alignment = Alignment(rgb_size=(800, 600), tir_size=(320, 240), matrix=((0.5, 0, -20), (0, 0.5, -10)))
    with MultiTracker(device="cpu", threads=1, alignment=alignment) as tracker:
        snapshot = tracker.snapshot(None, picture(*PEOPLE))
    boxes = [(2 * x + 40, 2 * y + 20, 2 * w, 2 * h) for x, y, w, h in PEOPLE]
    assert finds_only(WarmSpots()(snapshot), boxes)
    x, y, w, h = boxes[0]
    assert snapshot.picture[y + h // 2, x + w // 2, 0] > 200


def test_letters_reticles_and_large_things_are_not_spots():
    grey = picture(*PEOPLE)
    cv2.putText(grey, "ALT 101.5 m", (120, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255)
    cv2.drawMarker(grey, (160, 120), 255, cv2.MARKER_CROSS, 30, 2)
    cv2.rectangle(grey, (20, 170), (90, 230), 220, -1)
    assert finds_only(WarmSpots()(Snapshot(tir=grey)), PEOPLE)


def test_only_what_persists_in_the_scene_is_started():
    """The camera pans by a walker's size on each frame. One spot is fixed to the screen, and one flashes."""
    with MultiTracker(device="cpu", threads=1) as tracker:
        tracker.use_detector(WarmSpots(), interval=0.2)
        results = []
        for number in range(9):
            standing, flash = walker(number, 250, speed=-20), walker(0, 30 * number, 200)
            grey = picture(standing, walker(0, 40, 20), *[flash] * (number % 4 == 0), pan=20 * number)
            results.append(tracker.update(None, grey, number / RATE))
    assert [list(one) for one in results] == [[]] * 4 + [[1]] * 5
    assert iou(results[-1][1].box, standing) > 0.5


def test_slips_in_calling_it_are_explained():
    with pytest.raises(InputError, match=r"tracker\.snapshot"):
        WarmSpots()(picture())
    with MultiTracker(device="cpu", threads=1) as tracker, pytest.raises(InputError, match="brackets"):
        tracker.use_detector(WarmSpots)
        tracker.update(None, picture())


def test_the_benchmark_counts_each_person_once():
    truth = np.array([[0, 0, 10, 10], [20, 0, 10, 10], [40, 0, 10, 10]], float)
    spots = np.array([[1, 1, 2, 2], [5, 5, 2, 2], [44, 4, 2, 2], [70, 0, 2, 2]], float)
    assert judge(spots, np.array([0, 0, 1]), truth) == {"pictures": 1, "people": 2, "found": 1, "false": 2}
