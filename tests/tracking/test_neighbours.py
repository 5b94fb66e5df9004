"""Look-alikes and other targets, in a simulated world."""

from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moetrack.runtime.tracking.association import Claim, assign
from moetrack.runtime.tracking.candidates import Candidate, Search
from moetrack.runtime.tracking.masking import neighbour_mask
from support.world import Thing, World

TARGET = Thing()


def twin(x, y=200, name="twin"):
    return Thing((x, y, 20, 20), name, likeness=0.98)


@given(st.lists(st.lists(st.none() | st.floats(0, 1), min_size=3, max_size=3), min_size=1, max_size=4))
def test_the_assignment_is_the_best_of_all(table):
    def claim(affinity, column, row):
        box = (100 * column + row, 0, 20, 20)
        return Claim(affinity, 1, Candidate(box, "rgb", {"rgb": 1}, Search("follow", box)))

    claims = {
        row: [claim(affinity, column, row) for column, affinity in enumerate(own) if affinity is not None]
        for row, own in enumerate(table)
    }
    matches = assign(claims, 0.5)
    padded = [[affinity or 0 for affinity in own] + [0] for own in table]
    best = max(sum(own[column] for own, column in zip(padded, order, strict=False)) for order in permutations(range(4)))
    assert sum(match.affinity for match in matches.values()) == pytest.approx(best, abs=1e-6)
    assert len({match.candidate.box[0] // 100 for match in matches.values()}) == len(matches)


def test_a_neighbour_does_not_inherit_the_track_when_the_target_vanishes():
    world, neighbour = World(), twin(325)
    world.run(10, TARGET, neighbour)
    assert "tracking" not in {result.state for result in world.run(25, neighbour)}
    result = world.run(8, TARGET, neighbour)[-1]
    assert (result.state, result.box) == ("tracking", TARGET.box)


@pytest.mark.parametrize("is_crowded", [False, True])
def test_a_leap_is_doubted_only_among_look_alikes(is_crowded):
    world = World()
    world.run(20, TARGET, *[twin(325)] * is_crowded)
    assert world.frame(twin(272, name="stranger")).reason == ("unconfirmed" if is_crowded else None)


def test_what_turns_up_out_of_reach_as_the_target_goes_does_not_put_off_its_loss():
    world = World()
    world.run(20, TARGET)
    world.frame()
    results = world.run(12, twin(272, name="target"))
    assert [result.reason for result in results] == ["not seen"] * 12 and results[-1].state == "lost"


def test_a_target_seen_beside_a_weaker_match_is_not_shut_out_as_a_distractor():
    world, moved = World(), Thing((325, 200, 20, 20))
    world.run(18, TARGET)
    world.frame(Thing(rgb=0.6, tir=0.6, fused=0.6), replace(moved, unknown_to="recent"))
    assert len(world.rounds) == 2, "a scan was due"
    assert world.run(20, moved)[-1].state == "tracking"


@pytest.mark.parametrize("both_are_targets", [False, True])
def test_twins_keep_their_tracks_when_one_passes_behind_the_other(both_are_targets):
    def scene(frame):
        return twin(260 + 0.5 * frame, name="behind"), twin(340 - 0.5 * frame, 202, name="in front")

    world = World(*scene(0)[: 1 + both_are_targets])
    for frame in range(1, 120):
        behind, in_front = scene(frame)
        hidden = abs(frame - 80) <= 4
        results = world.show(in_front, *[behind] * (not hidden))
        if abs(frame - 80) > 12:
            assert [(one.state, one.box) for one in results] == [
                ("tracking", pytest.approx(thing.box)) for thing in (behind, in_front)[: len(results)]
            ]
        elif hidden and both_are_targets:
            assert {one.reason for one in results} == {None, "occluded"}


def test_targets_that_overlap_update_no_template():
    pair = twin(300, name="one"), twin(310, name="other")
    world = World(*pair)
    for _ in range(20):
        assert [result.box for result in world.show(*pair)] == [thing.box for thing in pair] and not world.made


def test_a_lost_target_is_not_found_in_another_one():
    pair = twin(300, name="one"), twin(380, name="other")
    world = World(*pair)
    world.show(*pair)
    results = [world.show(pair[1]) for _ in range(150)]
    assert {(first.state, second.state) for first, second in results[13:]} == {("lost", "tracking")}


def test_many_targets_share_at_most_two_rounds_and_make_no_distractors_of_each_other():
    crowd = [twin(20 + 30 * (index % 16), 100 + 30 * (index // 16), str(index)) for index in range(64)]
    world = World(*crowd)
    for _ in range(8):
        assert [result.box for result in world.show(*crowd)] == [thing.box for thing in crowd]
        assert len(world.rounds) <= 2 and len(world.rounds[0]) == 64


def test_a_target_that_is_alone_is_scanned_for_on_every_ninth_frame():
    world = World(available=("rgb",))
    world.run(60, TARGET, available=("rgb",))
    assert sum(world.frame(TARGET, available=("rgb",)) and world.rows for _ in range(90)) == 100


def test_nor_does_one_that_hides_another():
    world = World(twin(300, name="in front"), twin(270, name="behind"))
    for frame in range(1, 31):
        in_front, behind = twin(300, name="in front"), twin(270 + frame, name="behind")
        world.show(in_front, *[behind] * (frame < 19))
        assert frame < 19 or not world.made


@pytest.mark.parametrize(
    ("other", "mask"),
    [
        ((25, 0, 20, 40), (25, 0, 20, 40)),
        ((12, 2, 20, 40), (20, 2, 12, 40)),
        ((0, -30, 20, 40), (0, -30, 20, 30)),
        ((3, 0, 20, 40), None),
        ((31, 0, 20, 40), None),
    ],
    ids=["beside", "overlapping", "above", "merged", "far"],
)
def test_a_mask_covers_the_neighbour_and_never_the_target(other, mask):
    assert neighbour_mask((0, 0, 20, 40), [(0, 55, 20, 40)] * bool(mask) + [other], World().settings) == mask
