"""Which cameras and experts a track heeds, in a simulated world."""

import cmath
import math

import pytest

from moetrack import InputError
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import centre_of
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.tracking.experts import experts_to_run
from support.world import BOTH, START, Thing, World, driven

TARGET, THERMAL_BLIND = Thing(), Thing(tir=0.02)
ALL = ["rgb", "tir", "fused"]


def at(x, **looks):
    return Thing((x, 200, 20, 20), **looks)


@pytest.mark.parametrize(
    ("available", "pinned", "fused_only", "experts"),
    [
        (BOTH, None, False, ("rgb", "tir", "fused")),
        (("tir",), None, False, ("tir",)),
        (BOTH, "rgb", False, ("rgb",)),
        (("rgb",), "fused", False, ()),
        (BOTH, None, True, ("fused",)),
        (("rgb",), None, True, ("rgb",)),
        (BOTH, "tir", True, ("tir",)),
    ],
)
def test_which_experts_run(available, pinned, fused_only, experts):
    assert experts_to_run(available, pinned, fused_only) == experts


@pytest.mark.parametrize("policy", ["paper", "field"])
@pytest.mark.parametrize("winner", ALL)
def test_the_most_confident_expert_wins(policy, winner):
    result = World(policy=policy).frame(Thing(**{winner: 0.9}))
    assert (result.expert, result.confidence, result.state) == (winner, 0.9, "tracking")
    assert result.scores == {"rgb": 0.8, "tir": 0.7, "fused": 0.75} | {winner: 0.9}


def test_the_papers_policy_never_doubts_rests_or_updates():
    world = World(policy="paper")
    for frame in range(60):
        result = world.frame(*[THERMAL_BLIND] * (frame < 40))
        assert (result.state, list(result.scores), world.rows, world.made) == ("tracking", ALL, 2, [])


def test_only_the_papers_policy_has_a_10_px_floor():
    tiny = Thing((300, 200, 4, 5))
    assert World(tiny, policy="paper").frame(tiny).box[2:] == (10, 10)
    assert World(tiny).frame(tiny).box == pytest.approx(tiny.box)


def test_the_papers_policy_refuses_a_frame_that_it_cannot_search():
    with pytest.raises(InputError, match="has not seen the target"):
        World(policy="paper", available=("rgb",)).frame(TARGET, available=("tir",))


def test_a_blind_camera_rests_is_probed_and_returns_when_it_sees():
    world = World()
    ran = ["tir" in result.scores for result in world.run(61, THERMAL_BLIND)]
    assert all(ran[:11]) and sum(ran[11:]) == 5
    assert all("tir" in result.scores for result in world.run(20, TARGET)[10:])


@pytest.mark.parametrize(("target", "resting"), [(TARGET, "tir"), (Thing(rgb=0.65, tir=0.8), "rgb")])
def test_while_the_better_camera_is_sure_the_other_runs_on_every_tenth_frame(target, resting):
    results = World(config=driven(sure_confidence=0.6)).run(45, target)[5:]
    assert [result.cameras for result in results].count({resting: "resting"}) == 36


@pytest.mark.parametrize(
    "world",
    [lambda: World(), lambda: World(config=driven(sure_confidence=0.6), resting=False)],
    ids=["uncalibrated", "off"],
)
def test_otherwise_two_healthy_cameras_both_run(world):
    assert all(list(result.scores) == ALL for result in world().run(30, TARGET))


@pytest.mark.parametrize(("sure", "before"), [(None, THERMAL_BLIND), (0.6, TARGET)])
def test_a_resting_camera_is_back_within_the_frame_on_which_the_other_fails(sure, before):
    world = World(config=driven(sure_confidence=sure))
    assert world.run(17, before)[-1].cameras == {"tir": "resting"}
    result = world.frame(Thing(rgb=0.02, fused=0.3))
    assert (result.expert, result.state, len(world.rounds)) == ("tir", "tracking", 2)


def test_a_resting_camera_is_used_if_it_is_all_there_is():
    world = World()
    world.run(17, THERMAL_BLIND)
    result = world.frame(TARGET, available=("tir",))
    assert (result.expert, result.cameras) == ("tir", {"rgb": "missing"})


def test_only_a_camera_that_sees_the_target_updates_its_template():
    world = World()
    made = [world.frame(TARGET if frame < 5 else THERMAL_BLIND) and world.made for frame in range(10)]
    assert made == [[]] * 4 + [["rgb", "tir"]] + [[]] * 4 + [["rgb"]]


def test_a_camera_that_was_blind_from_the_start_is_given_new_templates():
    world = World()
    world.run(5, THERMAL_BLIND)
    assert world.made == ["rgb", "tir"]


def test_a_camera_that_was_missing_joins_once_the_box_is_trusted():
    world = World(available=("rgb",))
    assert (world.frame(TARGET, available=("tir",)).reason, world.rounds) == ("no picture", [])
    assert world.frame(Thing(rgb=0.45)).cameras == {"tir": "no template"} and not world.made
    assert list(world.frame(TARGET).scores) == ["rgb"] and world.made == ["tir"]
    assert list(world.frame(TARGET).scores) == ALL


def test_thermal_joins_once_the_whole_target_is_in_its_view_and_leaves_with_the_centre():
    def covering(edge):
        return lambda one, box, margin: "out of view" if one == "tir" and centre_of(box)[0] > edge + margin else None

    world = World(fault=covering(200))
    for edge, made, experts in [(315, [], 1), (325, ["tir"], 1), (315, [], 3), (305, [], 1)]:
        result = world.frame(TARGET, fault=covering(edge))
        assert (world.made, len(result.scores)) == (made, experts)


@pytest.mark.parametrize("pinned", [None, "fused"])
def test_with_no_picture_the_track_coasts_is_lost_and_recovers(pinned):
    world = World(pinned=pinned)
    results = world.run(20, TARGET, available=())
    assert (results[0].state, results[0].box, results[-1].state) == ("coasting", START, "lost")
    assert all((result.confidence, result.scores, result.reason) == (0, {}, "no picture") for result in results)
    assert world.run(30, TARGET)[-1].state == "tracking"


@pytest.mark.parametrize("fused_only", [False, True])
def test_a_frozen_camera_is_out_from_when_the_other_sees_the_target_move_until_its_picture_changes(fused_only):
    world, stalled = World(config=ModelConfig(fused_only=fused_only)), {"repeating": {"tir": 0.1}}
    assert "fused" in world.frame(TARGET, **stalled).scores
    result = world.frame(at(305, tir=0.99, fused=0.99, thermal_shift=(-5, 0)), **stalled)
    assert (result.scores, result.cameras, world.made) == ({"rgb": 0.8}, {"tir": "frozen"}, [])
    assert world.frame(at(310, rgb=0.02), **stalled).state == "coasting"
    assert "fused" in world.frame(at(315)).scores


def test_a_blind_camera_cannot_put_out_one_that_repeats():
    results = World().run(50, at(305, rgb=0.3, thermal_shift=(-5, 0)), repeating={"tir": 0.1})
    assert all(result.state == "tracking" and "tir" in result.scores for result in results)


def test_a_lone_camera_that_stalls_is_not_tracking():
    world = World(available=("rgb",))
    reasons = [world.frame(TARGET, available=("rgb",), repeating={"rgb": frozen}).reason for frozen in (False, True)]
    assert reasons == [None, "frozen picture"]


@pytest.mark.parametrize(("offset", "delay"), [(9, 0), (0, 6)])
def test_a_surer_thermal_camera_that_is_off_never_moves_the_box_far_and_is_corrected(offset, delay):
    def place(frame):
        return 300 + 30 * math.sin(frame / 15)

    world, errors = World(), []
    for frame in range(1, 240):
        shift = place(frame - delay) - place(frame) + offset, 0
        result = world.frame(at(place(frame), rgb=0.8 if frame < 228 else 0, fused=0, tir=0.9, thermal_shift=shift))
        errors.append(abs(result.box[0] - place(frame)))
    assert max(errors[:227]) <= 5 and max(errors[100:227]) < 1
    # Once the visible camera is blind, the thermal one alone would be 9 or 12 px off.
    assert max(errors[227:]) < 6 and (result.expert, result.state) == ("tir", "tracking")


def circling(frame, delay, **scores):
    now, then = (60 * cmath.exp(1j * max(time, 0) / 12) for time in (frame, frame - delay))
    return Thing(
        (240 + now.real, 200 + now.imag, 20, 20), thermal_shift=((then - now).real, (then - now).imag), **scores
    )


@pytest.mark.parametrize("delay", [4, 6])
def test_a_late_thermal_camera_does_not_outvote_the_visible_one_even_with_the_fused_expert(delay):
    world = World()
    for frame in range(1, 90):
        seen = circling(frame, 0, rgb=0.75 if frame < 60 else 0.55, tir=0, fused=0)
        late = circling(max(frame - delay, 0), 0, rgb=0, tir=0.85, fused=0.8)
        result = world.frame(seen, late)
        assert frame < 8 or result.box == pytest.approx(seen.box, abs=1)


def test_a_blind_visible_camera_does_not_rest_beside_a_late_thermal_one():
    world = World()
    results = [world.frame(circling(frame, 4, rgb=0.8 * (frame < 40), fused=0)) for frame in range(1, 70)]
    assert results[-1].expert == "tir" and not any("rgb" in result.cameras for result in results)


def test_a_zoom_of_the_visible_camera_alone_is_taken_out():
    world, zoom = World(), Similarity(1.02, 0)
    box = START
    for _ in range(20):
        box = tuple(1.02 * value for value in box)
        shift = [was - now for was, now in zip(centre_of(START), centre_of(box), strict=True)]
        result = world.frame(
            Thing(box, thermal_shift=shift, thermal_scale=20 / box[2]), camera_motion=zoom, thermal_motion=Similarity()
        )
        assert result.cameras == {} and result.scores["tir"] == 0.7


def test_thermal_and_fused_outvote_a_visible_camera_that_follows_smoke():
    world = World(Thing(rgb=0))
    smoke = Thing(name="target", rgb=0.65, tir=0, fused=0)
    results = [world.frame(at(300 + 2 * frame, rgb=0), smoke) for frame in range(1, 20)]
    assert results[-1].box == pytest.approx((338, 200, 20, 20), abs=3) and results[-1].state == "tracking"


def test_a_picture_in_which_the_target_moves_has_not_stalled():
    world = World(available=("rgb",))
    world.frame(at(300), available=("rgb",), repeating={"rgb": False})
    assert world.frame(at(305), available=("rgb",), repeating={"rgb": True}).state == "tracking"
