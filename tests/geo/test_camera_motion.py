"""Camera motion from telemetry, on a rendered flight whose ground vanishes, as it would over still water."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest

from moetrack import InputError, MultiTracker
from moetrack.benchmarks.flight import Flight
from moetrack.geo import Pose
from moetrack.runtime.geo.attitude import zoomed
from moetrack.runtime.geo.picture_motion import picture_motion
from moetrack.runtime.geometry import iou
from moetrack.runtime.outputs.view import StreamInfo
from moetrack.runtime.session import Session
from moetrack.runtime.sources.feed import Capture
from moetrack.runtime.stream.frame import CameraMotion
from moetrack.runtime.stream.similarity import IDENTITY
from moetrack.runtime.stream.telemetry_motion import TelemetryMotion, refine
from moetrack.runtime.telemetry.source import Telemetry

TIMES = np.arange(48) / 30
VANISHES = 1.0


class Jerky(Flight):
    """The gimbal sways, and after the ground has vanished it swings by five times the car's width in two frames."""

    def _camera(self, time):
        place, angles, across = super()._camera(time)
        swing = np.interp(time, (1.2, 1.267), (-5, 7))
        return place, angles + np.array([1.5 * np.sin(6 * time * time) + swing, 0, 0]), across


FLIGHT = Jerky()


def pose_of(flight, time):
    row = flight.telemetry(time)
    return Pose(**{name.removeprefix("camera_"): value for name, value in row.items() if name != "time"})


def true_places(flight, before, after, points):
    homography = flight._homography(after) @ np.linalg.inv(flight._homography(before))
    return (cv2.perspectiveTransform(np.array([points], float) - 0.5, homography)[0] + 0.5) @ (1, 1j)


class Source(Telemetry):
    def __init__(self, pose_at):
        self.pose_at = pose_at

    def pose_at(self, time): ...


SOURCES = {
    "exact": lambda time: pose_of(FLIGHT, time),
    "ahead of the video": lambda time: pose_of(FLIGHT, time + 0.2),
    "late": lambda time: pose_of(FLIGHT, time - 0.2),
    "coarse": lambda time: pose_of(FLIGHT, time // 0.5 * 0.5),
    "no gimbal angles": lambda time: replace(pose_of(FLIGHT, time), yaw=170, pitch=-60, roll=0),
}


@pytest.mark.parametrize("pitch", [-90, -30])
def test_two_poses_give_the_rendered_motion(pitch):
    flight, points = Jerky(pitch), [(x, y) for x in (160, 480) for y in (120, 360)]
    motion = picture_motion(pose_of(flight, 2), pose_of(flight, 2.1), flight.size)
    linear, shift = np.polyfit(np.dot(points, (1, 1j)), true_places(flight, 2, 2.1, points), 1)
    assert abs(shift) > 5 and motion.shift == pytest.approx(shift, abs=0.05)
    assert motion.linear == pytest.approx(linear, abs=1e-4)


def test_the_flight_does_not_move_the_sky_and_a_half_turn_has_no_similarity():
    sky = replace(pose_of(FLIGHT, 0), pitch=30)
    assert picture_motion(sky, replace(sky, latitude=sky.latitude + 1e-4), (640, 480)) == pytest.approx(
        (1, 0), abs=1e-6
    )
    assert picture_motion(sky, replace(sky, yaw=sky.yaw + 180), (640, 480)) is None


@pytest.mark.parametrize("zoom", [4, 1 / 4])
def test_the_flow_measures_a_zoom_step_from_a_rough_guess_and_refuses_a_wrong_one(zoom):
    class Stepping(Flight):
        def _camera(self, time):
            place, angles, _ = super()._camera(time)
            return place, angles, float(zoomed(50, max(zoom, 1) if time else max(1 / zoom, 1)))

    flight = Stepping()
    pictures = (cv2.cvtColor(one, cv2.COLOR_BGR2GRAY) for one in flight.pictures([0, 0.03]))
    before, after = (cv2.resize(one, (128, 96), interpolation=cv2.INTER_AREA) for one in pictures)
    start, end = pose_of(flight, 0), pose_of(flight, 0.03)
    rough = replace(end, yaw=end.yaw + 0.3, field_of_view=1.04 * end.field_of_view)
    motion = refine(before, after, picture_motion(start, rough, (128, 96)))
    assert motion.zoom == pytest.approx(zoom, rel=0.02)
    assert 5 * motion(64 + 48j) == pytest.approx(true_places(flight, 0, 0.03, [(320, 240)])[0], abs=3)
    assert refine(before, after, motion.inverse) is None


@pytest.mark.parametrize("source", SOURCES)
def test_only_telemetry_that_has_agreed_with_the_picture_replaces_it(source):
    telemetry, errors = TelemetryMotion(FLIGHT.size), []
    telemetry.advance(SOURCES[source](0), 0)
    for before, time in pairwise(TIMES):
        truth = picture_motion(pose_of(FLIGHT, before), pose_of(FLIGHT, time), FLIGHT.size)
        seen = CameraMotion("continuous", truth if time < VANISHES else None)
        telemetry.advance(SOURCES[source](time), time)
        told = telemetry.complete(seen).motion
        assert told == seen.motion or (time >= VANISHES and source in ("exact", "ahead of the video"))
        errors.append(abs((told or IDENTITY)(320 + 240j) - truth(320 + 240j)))
    assert (max(errors) < 0.1) == (source in ("exact", "ahead of the video"))


@cache
def pictures():
    noise, frames = np.random.default_rng(0), []
    for time, picture in zip(TIMES, FLIGHT.pictures(TIMES), strict=True):
        if time >= VANISHES:
            x, y, w, h = np.round(FLIGHT.box(time)).astype(int)
            plain = noise.integers(109, 112, picture.shape, np.uint8)
            plain[y : y + h, x : x + w] = picture[y : y + h, x : x + w]
            picture = plain
        frames.append(picture)
    return frames


def frames_held(tracker, telemetry):
    views = []
    session = Session(tracker, StreamInfo(("rgb",)), [views.append], [FLIGHT.box(0)], telemetry=telemetry)
    for time, picture in zip(TIMES.tolist(), pictures(), strict=True):
        session.process(Capture((picture, None), video_time=time))
    tracker.remove(*tracker.targets)
    targets = zip(TIMES, (view.step.target for view in views), strict=True)
    return sum(one.state == "tracking" and iou(one.box, FLIGHT.box(time)) > 0.5 for time, one in targets)


def test_telemetry_holds_a_target_through_a_swing_over_nothing_and_bad_telemetry_does_no_harm():
    sources = SOURCES | {"falls behind": lambda time: pose_of(FLIGHT, max(min(time, VANISHES), time - 0.2))}
    with MultiTracker(device="cpu", threads=1) as tracker:
        without = frames_held(tracker, None)
        held = {name: frames_held(tracker, Source(pose_at)) for name, pose_at in sources.items()}
        with pytest.raises(InputError, match="give a Pose"):
            tracker.update(pictures()[0], None, pose=(1, 2, 3))
    assert held["exact"] == held["ahead of the video"] == len(TIMES) > without
    assert min(held.values()) >= without
