"""Correlation and narrow searches: what they save, and that the network is back within the frame at any doubt."""

import pytest

from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.association import Claim
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.correlation import Correlation
from moetrack.runtime.tracking.easy_frames import EasyFrames
from moetrack.runtime.tracking.settings import Settings
from support.world import START, Thing, World, driven

SURE = driven(sure_confidence=0.6)


def walker(frame, **changes):
    return Thing((300 + 1.3 * frame, 200 + 0.02 * frame**2, 20, 20), **changes)


def settled(frames=31, **arguments):
    world = World(walker(0), **{"config": SURE, "pixels": True} | arguments)
    for frame in range(1, frames):
        world.frame(walker(frame))
    return world


def test_an_easy_target_is_searched_for_on_every_third_frame_and_narrowly():
    world, first_rounds = settled(), []
    for frame in range(31, 61):
        result = world.frame(walker(frame))
        assert (result.state, result.box) == ("tracking", pytest.approx(walker(frame).box, abs=0.2))
        first_rounds += world.rounds[:1]
        assert world.rounds or (result.cameras, result.scores) == ({"tir": "resting"}, {"rgb": 0.8})
    assert len(first_rounds) == 10 and all(request.narrow for (request,) in first_rounds)


@pytest.mark.parametrize("arguments", [{"config": driven()}, {"resting": False}], ids=["uncalibrated", "not resting"])
def test_otherwise_every_frame_gets_a_whole_search(arguments):
    world = settled(**arguments)
    for frame in range(31, 37):
        world.frame(walker(frame))
        assert not world.rounds[0][0].narrow


@pytest.mark.parametrize("frame", [31, 32, 33])
def test_a_target_that_vanishes_is_missed_on_that_frame(frame):
    world = settled(frame)
    assert world.frame().state == "coasting"
    assert [request.narrow for (request,) in world.rounds] == [True, False]


@pytest.mark.parametrize("frame", [31, 32, 33])
@pytest.mark.parametrize("change", [{"continuity": "cut"}, {"available": ("tir",)}, {"repeating": {"rgb": False}}])
def test_the_network_looks_when_the_pictures_change(frame, change):
    world = settled(frame)
    world.frame(walker(frame), **change)
    assert world.rounds


@pytest.mark.parametrize(("thermal", "is_easy"), [(0.7, True), (0.1, False)])
def test_a_middling_peak_is_enough_only_after_both_cameras_saw_the_target(thermal, is_easy):
    easy, frame = EasyFrames(Settings.for_model(SURE), resting=True), Frame({}, (640, 480), 0, 1 / 30)
    easy.update(Claim(1, 1, Candidate(START, "rgb", {"rgb": 0.8, "tir": thermal}, Search("follow", START))), frame)
    assert bool(easy.stand_in(Correlation(START, "rgb", peak=0.4, quality=1, trust=0.5), frame)) == is_easy


def test_a_burst_of_frames_gets_a_search_on_every_fifth():
    world = settled()
    world.interval = 0.001
    assert sum(bool(world.frame(walker(30)) and world.rounds) for _ in range(20)) == 4


def test_a_slow_camera_gets_a_search_on_every_frame():
    world = settled(rate=9)
    assert all(world.frame(walker(frame)) and world.rounds for frame in range(31, 37))


@pytest.mark.parametrize("frame", [31, 32, 33])
def test_a_camera_that_freezes_between_two_searches_is_not_tracking(frame):
    world = World(walker(0), config=SURE, pixels=True, available=("rgb",))
    for index in range(1, frame + 1):
        world.frame(walker(3 * index), available=("rgb",))
    results = world.run(5, walker(3 * frame), available=("rgb",), repeating={"rgb": True})
    assert {result.reason for result in results} == {"frozen picture"}
