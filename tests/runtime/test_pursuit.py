"""Losing a target and finding it again, with a simulated world in place of the network."""

import math
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moetrack.runtime.config import Driving, ModelConfig
from moetrack.runtime.policy.sweep import Sweep
from support.world import BOTH, START, World


def test_a_hidden_target_is_coasted_after_at_its_size_and_picked_up():
    world = World()
    for frame in range(1, 30):
        target = (300 + 3 * frame, 200, 20, 20)
        hidden = 20 <= frame < 25
        result = world.frame(None if hidden else target)
        assert result.state == ("coasting" if hidden else "tracking")
        assert result.box == pytest.approx(target, abs=4 if hidden else 1e-6)
        assert result.box[2:] == pytest.approx((20, 20))
        assert not (hidden and any(world.cuts))


def test_a_faint_peak_steers_the_coasting_and_a_middling_one_does_not_end_it():
    world, moved = World(), (305, 203, 30, 30)
    for sureness in (0.15, 0.35):
        result = world.frame(moved, rgb=sureness, tir=0, fused=0)
        assert (result.state, result.box) == ("coasting", pytest.approx((310, 208, 20, 20)))
    assert world.frame(moved, rgb=0.45, tir=0, fused=0).state == "tracking"


def test_a_target_that_stays_away_is_lost_within_15_frames_at_a_bounded_cost():
    world = World()
    results = []
    for _ in range(300):
        results.append(world.frame(None))
        assert len(world.searches) <= 2
    assert all((result.state, result.box) == ("lost", None) for result in results[14:])


@given(st.integers(0, 620), st.integers(0, 460), st.integers(20, 90))
def test_a_target_is_found_wherever_and_whenever_it_returns(x, y, away):
    world = World()
    for _ in range(away):
        world.frame(None)
    results = [world.frame((x, y, 20, 20)) for _ in range(220)]
    assert results[-1].state == "tracking" and results[-1].box == pytest.approx((x, y, 20, 20))


WARY = ModelConfig(recent_template=True, driving=Driving(refresh_interval=5, return_margin=0.08))


def test_a_look_alike_is_not_taken_for_a_target_that_was_surer():
    world, decoy = World(config=WARY), ((315, 205, 20, 20), 0.6)
    world.lose(1)
    states = [world.frame(None, decoy=decoy).state for _ in range(40)]
    assert "tracking" not in states and states[-1] == "lost"
    assert [world.frame((380, 200, 20, 20), decoy=decoy) for _ in range(40)][-1].box == pytest.approx(
        (380, 200, 20, 20)
    )


def test_a_target_that_has_changed_is_taken_back_in_the_end():
    world = World(config=WARY)
    world.lose(1)
    assert [world.frame(rgb=0.55, tir=0.55, fused=0.55) for _ in range(120)][-1].state == "tracking"


def test_a_look_alike_found_first_gives_no_template_and_yields_to_the_target():
    world, decoy, target = World(), (START, 0.6), (410, 250, 20, 20)
    world.lose()
    while world.frame(None, decoy=decoy).state == "lost":
        pass
    for _ in range(39):
        result = world.frame(target, decoy=decoy)
        assert len(world.searches) <= 2 and result.state == "tracking"
        assert result.box == pytest.approx(target) or not any(world.cuts)
    assert result.box == pytest.approx(target)


def test_a_target_that_is_found_costs_one_search_a_frame_again_after_40():
    world = World()
    world.lose()
    while world.frame().state == "lost":
        pass
    assert [world.frame() and len(world.searches) for _ in range(42)] == [2] * 40 + [1] * 2


def test_the_sweep_goes_on_while_a_look_alike_that_vanished_is_coasted_after():
    world, target = World(config=ModelConfig(driving=Driving(sweep_zoom=4))), (380, 200, 20, 20)
    world.lose()
    while world.frame(None, decoy=(START, 0.6)).state == "lost":
        pass
    results = [world.frame(target) for _ in range(12)]
    assert results[0].state == "coasting" and results[-1].box == pytest.approx(target)


def test_two_look_alikes_cannot_take_turns_for_ever():
    world, other = World(config=ModelConfig(driving=Driving(sweep_zoom=4))), (380, 200, 20, 20)
    world.lose()
    places = []
    for frame in range(200):
        ours, theirs = (0.8, 0.6) if frame // 15 % 2 else (0.6, 0.8)
        places.append((world.frame(rgb=ours, tir=0, fused=0, decoy=(other, theirs)).box or START)[0])
    assert {round(place) for place in places[:60]} == {300, 380} and len({round(place) for place in places[60:]}) == 1


@pytest.mark.parametrize("speed", [13, 16, 19])
def test_a_target_that_bolts_is_kept(speed):
    world = World(config=WARY, size=(1920, 480))
    for _ in range(10):
        world.frame()
    for frame in range(1, 60):
        target = (300 + speed * frame, 200, 20, 20)
        result = world.frame(target)
        assert result.box == pytest.approx(target)
    assert result.state == "tracking"


def test_a_dropped_frame_on_probation_costs_little():
    world, target = World(), (450, 260, 20, 20)
    world.lose()
    while world.frame(target, fails="recent").state == "lost":
        pass
    world.frame(target, available=())
    assert [world.frame(target, fails="recent").state for _ in range(2)][-1] == "tracking"


def test_an_outage_is_not_taken_for_an_empty_scene():
    world = World(config=WARY)
    world.lose(40, available=())
    assert {world.frame(None, decoy=(START, 0.55)).state for _ in range(30)} == {"lost"}


def test_a_target_is_found_though_every_other_frame_is_dropped():
    world = World()
    world.lose()
    assert "tracking" in [world.frame(available=BOTH if frame % 2 else ()).state for frame in range(30)]


def test_waking_a_resting_camera_counts_as_a_search():
    world = World()
    for _ in range(23):
        world.frame(rgb=0.05)
    assert world.searches == [("tir",)]
    assert world.frame(None).state == "coasting" and len(world.searches) == 2


def test_time_spent_coasting_does_not_excuse_the_recent_template_from_consent():
    world = World()
    for frame in range(33):
        world.frame(START if frame < 21 else None)
    assert world.frame(fails="first").state == "tracking" and not any(world.cuts)


def test_one_good_frame_is_not_enough_to_end_a_loss():
    world = World()
    for _ in range(20):
        world.frame(None)
    assert {world.frame(START if frame % 2 else None).state for frame in range(100)} == {"lost"}


@given(st.floats(0, math.tau), st.floats(0, 3), st.integers(20, 60))
def test_a_return_within_three_search_widths_is_found_within_30_frames(angle, widths, away):
    world = World(config=ModelConfig(driving=Driving(sweep_zoom=2.3)), size=(1920, 1080))
    world.lose(away)
    target = (300 + 80 * widths * math.cos(angle), max(200 + 80 * widths * math.sin(angle), 0), 20, 20)
    assert [world.frame(target) for _ in range(30)][-1].box == pytest.approx(target)


def test_a_look_alike_in_the_same_tile_does_not_hide_a_less_striking_target():
    world, decoy, target = World(config=WARY), ((400, 200, 20, 20), 0.6), (430, 200, 20, 20)
    world.lose(decoy=decoy)
    assert [world.frame(target, decoy=decoy) for _ in range(30)][-1].box == pytest.approx(target)


@pytest.mark.parametrize(("clutter", "state"), [(0.2, "tracking"), (0.53, "lost")])
def test_a_changed_target_is_taken_back_soon_only_if_it_stands_out_from_the_clutter(clutter, state):
    world, decoy = World(config=WARY), ((380, 200, 20, 20), clutter)
    world.lose(40, decoy=decoy)
    assert [world.frame(rgb=0.55, tir=0.55, fused=0.55, decoy=decoy) for _ in range(20)][-1].state == state


def test_a_neighbour_does_not_inherit_the_track_when_the_target_vanishes():
    results = World(config=WARY).lose(15, decoy=((318, 200, 20, 20), 0.65))
    assert [result.state for result in results] == ["coasting"] * 12 + ["lost"] * 3


def test_what_ends_the_coasting_off_course_gives_no_template_until_it_has_proved_itself():
    world, elsewhere = World(), (318, 200, 20, 20)
    world.lose(5)
    for _ in range(30):
        assert world.frame(elsewhere, rgb=0.7, fused=0.7).state == "tracking" and not any(world.cuts)
    assert any(world.frame(elsewhere, rgb=0.7, fused=0.7) and any(world.cuts) for _ in range(15))


def test_the_first_template_takes_over_from_a_spoilt_recent_one_until_that_is_cut_again():
    world, searches = World(), []
    while not searches or not any(world.cuts):
        assert world.frame(fails="recent").state == "tracking"
        searches.append(len(world.searches))
    assert searches == [2, 1, 1, 1, 1]
    assert world.frame(fails="recent") and len(world.searches) == 2


@pytest.mark.parametrize(("fails", "cut_at"), [(None, [5, 10, 15, 20, 25, 30]), ("first", [16, 32])])
def test_the_recent_template_is_cut_where_the_first_finds_the_target_or_else_seldom(fails, cut_at):
    world, frames = World(), []
    for frame in range(1, 34):
        assert world.frame(rgb=0.8 if frame < 10 else 0.6, fails=fails).state == "tracking"
        assert len(world.searches) == 1 + (fails is not None and frame % 5 == 0)
        frames += [frame] * bool(world.cuts.recent_only)
    assert frames == cut_at


def test_a_lost_target_is_found_by_the_first_template_too():
    world, target = World(), (450, 260, 20, 20)
    world.lose()
    assert [world.frame(target, fails="recent") for _ in range(60)][-1].box == pytest.approx(target)


def test_a_model_with_one_template_coasts_at_one_search_a_frame():
    world = World(config=ModelConfig())
    assert world.frame(None).state == "coasting" and len(world.searches) == 1


@given(st.floats(0, 640), st.floats(0, 480), st.floats(80, 3000), st.floats(1, 4), st.floats(0, 640), st.floats(0, 480))
def test_the_sweep_shows_every_point_clear_of_a_tiles_edge_to_both_templates(home_x, home_y, side, zoom, x, y):
    tiles = list(islice(Sweep((home_x, home_y), side, zoom, (640, 480)), 500))
    assert tiles[0].centre == (home_x, home_y)
    inside = [
        tile for tile in tiles if max(abs(x - tile.centre[0]), abs(y - tile.centre[1])) <= 0.441 * tile.zoom * side
    ]
    assert {tile.first_only for tile in inside} == {False, True}


def test_a_sweep_of_over_a_million_tiles_begins_near_home():
    sweep = Sweep((8000, 8000), 12, 1, (16384, 16384))
    assert len(sweep.wide) > 1e6
    assert all(math.dist(tile.centre, (8000, 8000)) < 100 for tile in islice(sweep, 100))
