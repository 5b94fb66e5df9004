"""The built-in model, with the truth as its detector."""

import threading
import time

import numpy as np
import pytest

from moetrack import Detections, InputError, MultiTracker
from moetrack.runtime.detection.backlog import MAX_FRAMES
from moetrack.runtime.geometry import iou
from support.night import RATE, picture, walker


@pytest.fixture
def tracker():
    with MultiTracker(device="cpu", threads=1) as made:
        yield made


def play(tracker, script, frames, every=None):
    """`script` gives a frame's true boxes. Every picture arrives in the same buffer, as from a camera."""
    buffer, results = picture(), []
    for number in frames:
        buffer[:] = picture(*script(number))
        found = Detections(script(number)) if every and number % every == 0 else None
        results.append(tracker.update(None, buffer, number / RATE, detections=found))
    return results


def is_on(result, box):
    return result.state == "tracking" and iou(result.box, box) > 0.5


def truth(script):
    return lambda snapshot: script(snapshot.index)


def test_detections_start_confirm_and_end_targets(tracker):
    def script(number):
        return [walker(number)] + [walker(number, 250, 30, -2)] * (5 <= number < 12)

    tracker.use_detector(patience=1)
    results = play(tracker, script, range(30), every=5)
    assert [list(results[number]) for number in (0, 4, 5, 19, 29)] == [[1], [1], [1, 2], [1, 2], [1]]
    assert all(is_on(one[1], walker(number)) for number, one in enumerate(results))
    assert results[10][1].box == walker(10)
    assert results[19][2].state == "lost"


def test_a_target_that_was_missed_comes_back_under_its_id(tracker):
    results = play(tracker, lambda number: [] if 7 < number < 20 else [walker(number)], range(24), every=5)
    assert results[19][1].state == "lost"
    assert list(results[-1]) == [1] and is_on(results[-1][1], walker(23))


def test_weak_and_repeated_detections_start_nothing(tracker):
    tracker.use_detector(start_score=0.5)
    one, other = walker(0), walker(0, 200)
    found = Detections([one, np.add(one, 1), other, (900, 0, 9, 9)], [0.9, 0.8, 0.2, 1], ["deer", "dog", "fox", "owl"])
    assert list(tracker.update(None, picture(one, other), detections=found)) == [1]
    assert tracker.labels == {1: "deer"}
    assert [candidate.label for candidate in tracker.candidates] == ["fox"]


def test_a_users_target_keeps_its_box_and_is_never_ended(tracker):
    tracker.use_detector(patience=0.5)
    tracker.update(None, picture(walker(0)), 0, detections=[walker(0)])
    own = tracker.add(None, picture(walker(0)), walker(0))
    assert tracker.targets == (own,)
    loose = np.add(walker(1), (-3, -3, 6, 6))
    assert tracker.update(None, picture(walker(1)), 0.1, detections=[loose])[own].box[2] < loose[2] - 2
    assert play(tracker, lambda number: [], range(2, 16), every=2)[-1][own].state == "lost"


def test_a_detection_finds_a_lost_target_only_if_it_looks_like_it(tracker):
    own = tracker.add(None, picture(walker(0)), walker(0), 0)
    tracker.use_detector(start="none")
    play(tracker, lambda number: [walker(number)] * (number < 4), range(1, 12))
    far = walker(0, 290, 200)
    assert tracker.update(None, picture(), 1.2, detections=[walker(12), far])[own].state == "lost"
    assert is_on(tracker.update(None, picture(far), 1.3, detections=[walker(13), far])[own], far)


def test_a_removed_target_is_not_started_again(tracker):
    play(tracker, lambda number: [walker(number)], range(2), every=1)
    tracker.remove(1)
    assert play(tracker, lambda number: [walker(number)], range(2, 6), every=1) == [{}] * 4
    assert (tracker.targets, tracker.candidates) == ((), [])


def test_best_keeps_one_target_and_looks_only_while_that_is_lost(tracker):
    looks = []

    def script(number):
        return [walker(number), walker(0, 280, 20)] if number < 6 else []

    def detector(snapshot):
        looks.append(snapshot.index)
        return Detections(script(0), [0.9, 0.3]) if snapshot.index == 0 else [(200, 180, 40, 20)]

    tracker.use_detector(detector, start="best", patience=1)
    results = play(tracker, script, range(20))
    assert is_on(results[5][1], walker(5))
    assert looks[:2] == [0, next(number for number, one in enumerate(results) if one[1].state == "lost")]
    assert [*dict.fromkeys(tuple(one) for one in results)] == [(1,), (2,)]
    tracker.remove(2)
    assert play(tracker, script, range(20, 30))[-1] == {}


@pytest.mark.parametrize("late", [3, 2 * MAX_FRAMES + 2])
def test_a_late_box_is_tracked_up_to_the_present(tracker, late):
    """By then a look-alike stands where the box was drawn."""

    def script(number):
        return [walker(number, 40, speed=7)] + [walker(0, 40)] * (number >= late)

    tracker.use_detector(truth(script), delay=late / RATE)
    *before, last = play(tracker, script, range(late + 1))
    assert before == [{}] * late
    assert list(last) == [1] and is_on(last[1], script(late)[0])


def test_results_do_not_depend_on_the_detectors_speed():
    def script(number):
        return [walker(number), walker(number, 250, 30, -2)][: 1 + (number > 3)]

    def run(seconds):
        with MultiTracker(device="cpu", threads=1) as tracker:
            tracker.use_detector(lambda seen: time.sleep(seconds) or script(seen.index), delay=0.2)
            return play(tracker, script, range(11))

    assert (slow := run(0.1)) == run(0)
    assert list(slow[-1]) == [1, 2]


def test_with_no_delay_set_the_tracker_never_waits_and_outlives_a_failure(tracker, caplog):
    go, threads = threading.Event(), []

    def detector(snapshot):
        threads.append(threading.current_thread())
        assert go.wait(60)
        if len(threads) == 1:
            raise OSError("unplugged")
        return [walker(0)]

    tracker.use_detector(detector, delay=None, interval=0)
    assert play(tracker, lambda number: [walker(0)], range(5)) == [{}] * 5
    go.set()
    numbers = (number for number in range(5, 9999) if play(tracker, lambda number: [walker(0)], [number]) != [{}])
    assert next(numbers) and tracker.targets == (1,)
    assert threading.current_thread() not in threads and "unplugged" in caplog.text


def test_refusals_leave_the_tracker_as_it_was(tracker):
    for bad in ({"start": "some"}, {"interval": -1}, {"delay": np.nan}, {"sightings": 0}, {"detector": "yolo"}):
        with pytest.raises(InputError, match=next(iter(bad))):
            tracker.use_detector(**bad)
    with pytest.raises(InputError, match="negative"):
        tracker.update(None, picture(), detections=[(1, 1, -1, 1)])
    assert tracker.starts is None
    with MultiTracker(device="cpu", threads=1, policy="paper") as paper, pytest.raises(InputError, match="field"):
        paper.update(None, picture(), detections=[])
