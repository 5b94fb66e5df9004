"""Which pictures are paired, with cameras whose every frame and time the test decides."""

from contextlib import closing
from queue import Queue
from time import monotonic

import numpy as np
import pytest

from moetrack.runtime.errors import InputError
from moetrack.runtime.sources.live_stream import CameraClock
from moetrack.runtime.sources.regions import Region
from moetrack.runtime.sources.synchroniser import FrameSynchroniser
from support.live import until


class Camera:
    """A picture's samples are its time in milliseconds."""

    def __init__(self):
        self.events = Queue()

    def __call__(self, closing_event):
        while (event := self.events.get()) is not None:
            try:
                if isinstance(event, Exception):
                    raise event
                yield event
            finally:
                self.events.task_done()
        self.events.put(None)  # For the next connection too.

    def send(self, *events, size=4):
        for event in events:
            self.events.put(event if isinstance(event, Exception) else (np.full((size, size), event), event / 1000))
        self.events.join()


@pytest.fixture
def cameras(request):
    rgb, tir = Camera(), Camera()
    with closing(FrameSynchroniser({"rgb": rgb, "tir": tir}, getattr(request, "param", 0))) as synchroniser:
        yield rgb, tir, synchroniser.captures()
        rgb.events.put(None)
        tir.events.put(None)


def times(capture):
    return tuple(None if picture is None else picture[0, 0] for picture in capture.pair)


def test_the_newest_frame_is_paired_with_the_nearest_and_the_rest_are_counted(cameras):
    rgb, tir, captures = cameras
    rgb.send(0)
    tir.send(5)
    assert times(next(captures)) == (0, 5)
    rgb.send(33, 66, 100)
    tir.send(22, 39, 55, 72, 89, 105, 122, 139)
    before, capture = monotonic(), next(captures)
    assert times(capture) == (100, 105)
    assert [camera.dropped for camera in capture.cameras.values()] == [2, 5]
    assert before <= 0.1 + capture.cameras["rgb"].age_ms / 1000 + 1e-4 <= monotonic() + 2e-4


def test_a_slow_thermal_camera_serves_several_frames_until_it_is_overdue(cameras):
    rgb, tir, captures = cameras
    tir.send(0)
    for time, partner in ((10, 0), (110, 0), (130, None)):
        rgb.send(time)
        assert times(next(captures)) == (time, partner)


def test_the_thermal_camera_takes_over_and_time_never_runs_backwards(cameras):
    rgb, tir, captures = cameras
    rgb.send(0)
    tir.send(0)
    next(captures)
    tir.send(200)
    assert times(next(captures)) == (None, 200)
    rgb.send(100)  # Late.
    assert times(next(captures)) == (None, None)
    rgb.send(210)
    assert times(next(captures)) == (210, 200)


@pytest.mark.parametrize(("cameras", "pair"), [(0.4, (990, 600)), (-0.4, (594, 1000))], indirect=["cameras"])
def test_an_offset_holds_back_the_prompter_camera(cameras, pair):
    rgb, tir, captures = cameras
    rgb.send(*range(0, 1000, 33))
    tir.send(*range(0, 1001, 20))
    capture = next(captures)
    assert times(capture) == pytest.approx(pair, abs=20)
    assert capture.time == pytest.approx(0.59)


def test_a_camera_that_fails_or_changes_size_is_connected_again(cameras, caplog):
    rgb, tir, captures = cameras
    tir.send(0)
    rgb.send(0, ConnectionError("cable"))
    rgb.send(500, size=8)
    rgb.send(1000)
    capture = next(captures)
    assert (times(capture), capture.cameras["rgb"].reconnections) == ((1000, None), 1)
    assert [record.message.split(";")[0] for record in caplog.records] == [
        "the visible camera is away (cable)",
        "the visible camera is away (its pictures have changed size",
        "the visible camera is connected",
    ]


def test_wrong_settings_end_the_run(cameras):
    _, tir, captures = cameras
    tir.send(InputError("no such format"))
    with pytest.raises(InputError, match="the thermal camera: no such format"):
        until(lambda: not next(captures))


def test_a_frame_that_waited_shows_its_age_and_a_lasting_backlog_is_dropped():
    clock = CameraClock()
    assert clock.place(7.0, arrival=100.05) == pytest.approx(100.05)
    assert clock.place(7.1, arrival=100.10) == pytest.approx(100.10)
    assert clock.place(7.2, arrival=101.00) == pytest.approx(100.20, abs=0.001)
    assert clock.place(9.0, arrival=102.00) == pytest.approx(102.00, abs=0.003)  # It has caught up.
    assert clock.place(10.0, arrival=103.50) == pytest.approx(103.00, abs=0.004)
    assert clock.place(12.0, arrival=105.50) == pytest.approx(105.00, abs=0.006)
    with pytest.raises(ConnectionError, match="behind"):
        clock.place(14.0, arrival=107.50)


def test_a_slow_camera_clock_is_not_a_backlog():
    clock = CameraClock()
    assert all(clock.place(0.9999 * second, second) == pytest.approx(second) for second in range(0, 86400, 60))


@pytest.mark.parametrize(
    ("text", "corners"),
    [("left", (0, 16)), ("right", (3, 19)), ("top", (0, 9)), ("bottom", (10, 19)), ("1,2,3,2", (11, 18))],
)
def test_regions(text, corners):
    part = Region(text).of(np.arange(20).reshape(4, 5))
    assert (part[0, 0], part[-1, -1]) == corners


@pytest.mark.parametrize("text", ["middle", "0,0,0,4", "-1,0,2,2", "0,0,1.5,2"])
def test_a_region_is_not_guessed_at(text):
    with pytest.raises(InputError, match="not a region"):
        Region(text)
