"""Losing a target and finding it again, in a simulated world."""

import math
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.stream.similarity import Similarity
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.tiles import TileOrder
from support.world import BOTH, Thing, World, driven

TARGET = Thing()


def at(x, y=200, **looks):
    return Thing((x, y, 20, 20), **looks)


def faint(score, x=300, y=200, **looks):
    return at(x, y, rgb=score, tir=score, fused=score, **looks)


def test_a_hidden_target_is_coasted_after_at_its_size_and_picked_up():
    world = World()
    for frame in range(1, 30):
        target, hidden = at(300 + 3 * frame), 20 <= frame < 25
        result = world.frame(*[target] * (not hidden))
        assert (result.state, result.reason) == (("coasting", "not seen") if hidden else ("tracking", None))
        assert result.box == pytest.approx(target.box, abs=2 if hidden else 1e-6)
        assert not (hidden and world.made)
    assert result.velocity == pytest.approx((90, 0), abs=10)


def test_a_faint_candidate_steers_the_coasting_and_a_weak_match_is_not_tracking():
    world = World()
    result = world.frame(Thing((305, 203, 30, 30), rgb=0.15, tir=0, fused=0))
    assert (result.state, result.box) == ("coasting", pytest.approx((310, 208, 20, 20)))
    assert [world.frame(faint(score, 302)).reason for score in (0.45, 0.55)] == ["low confidence", None]


@pytest.mark.parametrize(("rate", "frames"), [(9, 3), (30, 12), (60, 24)])
def test_coasting_lasts_as_long_at_any_frame_rate_and_a_search_has_a_bounded_cost(rate, frames):
    world = World(rate=rate)
    world.run(3, TARGET)
    for frame in range(100):
        result = world.frame()
        assert result.state == ("coasting" if frame < frames else "lost") and world.rows <= 4
    assert (result.box, result.velocity) == (None, None)


@settings(max_examples=15)
@given(st.integers(0, 620), st.integers(0, 460), st.integers(20, 90))
def test_a_target_is_found_wherever_and_whenever_it_returns(x, y, away):
    world = World()
    world.lose(away)
    result = world.run(120, at(x, y))[-1]
    assert result.state == "tracking" and result.box == pytest.approx((x, y, 20, 20))


@settings(max_examples=30)
@given(st.floats(0, math.tau), st.floats(0, 3), st.integers(20, 60))
def test_a_return_within_three_search_widths_is_found_within_30_frames(angle, widths, away):
    world = World(size=(1920, 1080))
    world.lose(away)
    target = at(300 + 80 * widths * math.cos(angle), max(200 + 80 * widths * math.sin(angle), 0))
    assert world.run(30, target)[-1].box == pytest.approx(target.box)


def test_a_find_is_unconfirmed_at_first_and_gives_no_template_while_a_rival_may_still_replace_it():
    world, decoy, target, reasons = World(), faint(0.78, 420, 260, name="decoy", likeness=1), at(200, rgb=0.95), []
    world.lose()
    while not reasons or reasons[-1]:
        reasons.append(world.frame(decoy).reason)
    assert reasons[-8:] == ["unconfirmed"] * 7 + [None]
    for _ in range(25):
        result = world.frame(decoy, target)
        assert not world.made
    assert (result.state, result.box) == ("tracking", pytest.approx(target.box))


def test_one_good_frame_now_and_then_is_not_enough_to_end_a_loss():
    world = World()
    world.lose()
    assert "tracking" not in {world.frame(*[at(400)] * (frame % 6 == 0)).state for frame in range(100)}


def test_a_target_that_has_changed_is_taken_back_in_the_end():
    world = World()
    world.lose(1)
    assert world.run(150, faint(0.55))[-1].state == "tracking"


@pytest.mark.parametrize("speed", [13, 19, 30])
def test_a_target_that_bolts_is_kept(speed):
    world = World(size=(2400, 480))
    world.run(30, TARGET)
    for frame in range(1, 60):
        target = at(300 + speed * frame)
        result = world.frame(target)
        assert result.box == pytest.approx(target.box)
    assert result.state == "tracking"


def test_after_an_outage_the_search_begins_near_home():
    world = World(size=(1920, 1080))
    world.lose(25, available=())
    assert world.run(8, at(400))[-1].box == pytest.approx((400, 200, 20, 20))


def test_a_target_is_found_though_every_other_frame_is_dropped():
    world = World()
    world.lose()
    assert "tracking" in [world.frame(TARGET, available=BOTH if frame % 2 else ()).state for frame in range(30)]


def test_the_first_template_takes_over_from_a_spoilt_recent_one_within_the_frame():
    world = World()
    world.run(6, TARGET)
    assert world.frame(Thing(unknown_to="recent")).state == "tracking" and world.made == ["rgb", "tir"]


def test_the_recent_template_is_updated_only_where_the_first_finds_the_target():
    world = World()
    assert [frame for frame in range(1, 16) if world.frame(TARGET) and world.made] == [5, 10, 15]
    assert not any(world.frame(Thing(unknown_to="first")) and world.made for _ in range(33))


def test_a_lost_target_is_found_by_the_first_template_too():
    world, target = World(), at(450, 260, unknown_to="recent")
    world.run(5, TARGET)
    world.lose()
    assert world.run(60, target)[-1].box == pytest.approx(target.box)


def test_a_model_with_one_template_coasts_at_one_search_a_frame():
    world = World(config=ModelConfig())
    assert world.frame().state == "coasting" and len(world.rounds) == 1


def test_a_swing_of_the_camera_is_no_motion_of_the_target_even_while_it_is_hidden():
    world, x = World(size=(1920, 480)), 300
    for frame in range(30):
        swing = 60 if frame % 10 < 7 else -60
        x, hidden = x + swing, 15 <= frame < 22
        result = world.frame(*[at(x)] * (not hidden), camera_motion=Similarity(1, swing))
        assert result.box == pytest.approx((x, 200, 20, 20)) and result.velocity == pytest.approx((0, 0))
        assert result.state == ("coasting" if hidden else "tracking")


@pytest.mark.parametrize("is_real", [True, False])
def test_a_change_of_lens_is_believed_only_if_the_target_bears_it_out(is_real):
    world, target = World(size=(1920, 1080)), Thing((1200, 800, 80, 80)) if is_real else TARGET
    world.run(3, TARGET)
    result = world.frame(target, continuity="jump", camera_motion=Similarity(4), second_guess=Similarity())
    assert (result.state, result.box) == ("tracking", pytest.approx(target.box))


@pytest.mark.parametrize(("shown", "states"), [(TARGET, {"tracking"}), (faint(0.7), {"coasting", "lost"})])
def test_after_a_cut_only_what_scores_as_the_target_did_is_taken_for_it(shown, states):
    world = World()
    world.run(10, TARGET)
    results = [world.frame(shown, continuity="cut"), *world.run(150, shown)]
    assert {result.state for result in results} == states


@given(st.floats(0, 640), st.floats(0, 480), st.floats(80, 3000), st.floats(1, 4), st.floats(0, 640), st.floats(0, 480))
def test_the_tiles_show_every_point_clear_of_their_edges_to_both_templates(home_x, home_y, side, zoom, x, y):
    tiles = list(
        islice(TileOrder((home_x, home_y), side, Settings.for_model(driven(sweep_zoom=zoom)), (640, 480)), 500)
    )
    assert tiles[0].centre == (home_x, home_y)
    inside = [
        tile for tile in tiles if max(abs(x - tile.centre[0]), abs(y - tile.centre[1])) <= 0.441 * tile.zoom * side
    ]
    assert {tile.first_only for tile in inside} == {False, True}


def test_a_search_of_over_a_million_tiles_begins_near_home():
    order = TileOrder((8000, 8000), 12, Settings.for_model(driven(sweep_zoom=1)), (16384, 16384))
    assert len(order.wide) > 1e6
    assert all(math.dist(tile.centre, (8000, 8000)) < 100 for tile in islice(order, 100))


@pytest.mark.parametrize("zoom", [1.2, 1 / 1.2])
def test_a_camera_that_zooms_for_ever_leaves_a_lost_targets_searches_of_a_useful_size(zoom):
    world = World()
    world.lose(300, camera_motion=Similarity(zoom))
    assert all(10 <= request.inputs["rgb"].window.side <= 1500 for (request,) in world.rounds)


def test_two_frames_with_one_time_give_no_wild_velocity():
    world = World()
    world.run(10, TARGET)
    world.frame(at(310), interval=1e-3)
    assert world.frame(at(310)).state == "tracking"


@pytest.mark.parametrize(("rate", "gap", "state"), [(30, 3600, "coasting"), (1, 1, "tracking")])
def test_what_is_there_after_a_gap_must_prove_itself_unless_the_camera_is_always_that_slow(rate, gap, state):
    world = World(rate=rate)
    world.run(5, TARGET)
    assert world.frame(TARGET, interval=gap).state == state


def test_a_target_that_kept_its_distance_from_a_camera_flying_forward_is_found_at_its_size():
    world = World()
    world.lose(450, camera_motion=Similarity(1.004, -0.004 * (310 + 210j)))
    assert any(result.box == pytest.approx(TARGET.box, abs=0.1) for result in world.run(130, TARGET) if result.box)


def test_a_loose_first_box_keeps_most_of_its_margin():
    loose = Thing(boxed=0.8)
    assert 0.9 * loose.box[2] < World(loose).run(30, loose)[-1].box[2] <= loose.box[2]


def test_a_find_of_no_size_is_followed_at_the_least_one():
    world = World()
    world.lose()
    assert world.run(30, at(450, 260, boxed=0))[-1].box[2:] == (3, 3)
