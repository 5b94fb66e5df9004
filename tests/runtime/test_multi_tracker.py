"""Many targets through the public interface, with the real network."""

import math

import numpy as np
import pytest

from moetrack import InputError, MultiTracker, Tracker
from moetrack.runtime.base_tracker import MAX_TARGETS
from moetrack.runtime.geometry import centre_of, iou
from moetrack.runtime.synthetic.scene import aerial_scene

CLIP = list(aerial_scene(25, (320, 240), blinding=False))[:10]
FIRST = CLIP[0]
ELSEWHERE = (220, 40, 40, 40)


@pytest.fixture(scope="module")
def opened():
    with MultiTracker(device="cpu", threads=1) as tracker:
        yield tracker


@pytest.fixture
def tracker(opened):
    yield opened
    for target in opened.targets:
        opened.remove(target)


def follow(tracker, frames=CLIP[1:]):
    return [tracker.update(frame.rgb, frame.tir) for frame in frames]


def test_one_target_is_what_a_tracker_gives(tracker):
    car = tracker.add(FIRST.rgb, FIRST.tir, FIRST.box)
    with Tracker(device="cpu", threads=1) as single:
        single.init(FIRST.rgb, FIRST.tir, FIRST.box)
        assert [results[car] for results in follow(tracker)] == follow(single)


def test_targets_come_and_go_and_ids_are_never_used_again(tracker):
    assert follow(tracker, CLIP[:1]) == [{}]
    other = tracker.add(FIRST.rgb, FIRST.tir, ELSEWHERE)
    follow(tracker, CLIP[1:3])
    car = tracker.add(CLIP[2].rgb, CLIP[2].tir, CLIP[2].box)
    assert list(follow(tracker, CLIP[3:4])[0]) == list(tracker.targets) == [other, other + 1]
    tracker.remove(other)
    (last,) = follow(tracker, CLIP[4:])[-1].values()
    assert last.state == "tracking" and iou(last.box, CLIP[-1].box) > 0.6
    assert tracker.add(FIRST.rgb, FIRST.tir, ELSEWHERE) == car + 1
    with pytest.raises(InputError, match=f"no target {other}"):
        tracker.remove(other)


@pytest.mark.parametrize("seen_up_to", [0, 2, 4])
def test_a_target_may_be_given_on_a_frame_before_or_after_the_latest(tracker, seen_up_to):
    """The camera swings by more than the search is wide between those frames."""

    def swung(index):
        return np.roll(CLIP[index].rgb, 25 * index, 1), None

    def box(index):
        return CLIP[index].box[0] + 25 * index, *CLIP[index].box[1:]

    tracker.add(*swung(0), (20, 20, 30, 30))
    for index in range(1, seen_up_to + 1):
        tracker.update(*swung(index))
    car = tracker.add(*swung(2), box(2))
    index = max(seen_up_to, 2) + 1
    result = tracker.update(*swung(index))[car]
    assert result.state == "tracking" and iou(result.box, box(index)) > 0.5


def test_two_targets_started_on_one_object_do_not_both_track_it(tracker):
    for _ in range(2):
        tracker.add(FIRST.rgb, FIRST.tir, FIRST.box)
    assert all([one.state for one in results.values()].count("tracking") == 1 for results in follow(tracker))


def test_a_second_box_on_a_target_does_not_take_it_from_the_first(tracker):
    car = tracker.add(FIRST.rgb, FIRST.tir, FIRST.box)
    follow(tracker, CLIP[1:4])
    tracker.add(CLIP[3].rgb, CLIP[3].tir, CLIP[3].box)
    assert all(results[car].state == "tracking" for results in follow(tracker, CLIP[4:]))


def test_what_is_refused_leaves_the_targets_alone(tracker):
    car = tracker.add(FIRST.rgb, FIRST.tir, FIRST.box, time=5)
    for call, message in [
        (lambda: tracker.add(FIRST.rgb[::2, ::2], None, (9, 9, 9, 9)), "changed from 320x240"),
        (lambda: tracker.add(FIRST.rgb, None, (999, 9, 9, 9)), "outside"),
        (lambda: tracker.update(FIRST.rgb, None, time=4), "went back"),
        (lambda: tracker.update(FIRST.rgb, None, time=math.nan), "finite"),
        (lambda: tracker.update(FIRST.rgb, None, time="6"), "finite"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    assert tracker.targets == (car,) and tracker.update(CLIP[1].rgb, CLIP[1].tir, time=5.03)[car].state == "tracking"


def test_the_limit_on_targets_is_stated(tracker):
    for _ in range(MAX_TARGETS):
        tracker.add(FIRST.rgb, None, FIRST.box)
    with pytest.raises(InputError, match="256 targets already"):
        tracker.add(FIRST.rgb, None, FIRST.box)


def test_too_many_threads_are_refused():
    with pytest.raises(InputError, match="from 1 to 256"):
        MultiTracker(threads=5000)


def test_a_point_starts_a_target(tracker):
    car = tracker.add(FIRST.rgb, FIRST.tir, point=np.array(centre_of(FIRST.box)))
    assert iou(follow(tracker)[-1][car].box, CLIP[-1].box) > 0.5


@pytest.mark.parametrize(
    ("picture", "start", "message"),
    [
        (FIRST.rgb, {"point": (400, 10)}, "outside the 320x240"),
        (FIRST.rgb, {"point": (1, math.nan)}, "outside"),
        (FIRST.rgb, {"point": FIRST.box}, "two numbers"),
        (FIRST.rgb, {"point": (9, 9), "box": FIRST.box}, "either"),
        (FIRST.rgb * 0, {"point": (99, 99)}, "no camera shows anything"),
    ],
)
def test_a_bad_point_is_refused(tracker, picture, start, message):
    with pytest.raises(InputError, match=message):
        tracker.add(picture, None, **start)
