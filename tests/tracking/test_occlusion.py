"""What the correlation filter and dead reckoning do when the network misses the target, or takes another for it."""

from dataclasses import replace

import pytest

from support.world import Thing, World

RED, BLUE = (40, 40, 200), (200, 60, 40)


def walker(frame, **changes):
    return Thing((200 + 1.5 * frame, 200, 20, 20), colour=RED, **changes)


def after_walking(frames, **arguments):
    world = World(walker(0), **{"pixels": True} | arguments)
    for frame in range(1, frames):
        world.frame(walker(frame))
    return world


def test_a_box_that_the_network_misses_turns_with_the_target_but_is_not_tracking():
    world = after_walking(20)
    for frame in range(1, 11):
        turned = Thing((228.5, 200 + 2 * frame, 20, 20), rgb=0, tir=0, fused=0)
        result = world.frame(turned)
        assert (result.state, result.box) == ("coasting", pytest.approx(turned.box, abs=1))


def test_what_covers_the_target_gives_no_template_however_it_scores():
    world = after_walking(20)
    for frame in range(20, 26):
        world.frame(walker(frame, name="cover", likeness=1))
        assert not world.made


def test_a_target_that_walks_on_from_behind_what_took_its_track_is_taken_back():
    world = after_walking(40)
    for frame in range(40, 75):
        other = replace(walker(min(frame, 43), name="other", likeness=1), colour=BLUE)
        result = world.frame(other, *[walker(frame, likeness=1)] * (frame > 52))
    assert (result.state, result.box) == ("tracking", pytest.approx(walker(74).box, abs=1))


def test_a_target_that_stops_in_shade_is_not_left_for_a_worse_match_in_its_old_colours():
    world = after_walking(40)
    for frame in range(40, 75):
        shaded = replace(walker(min(frame, 43), name="shaded", likeness=1), colour=BLUE)
        result = world.frame(shaded, *[walker(frame, name="twin", likeness=0.9)] * (frame > 52))
    assert result.box == pytest.approx(walker(43).box, abs=1)


def test_a_target_that_stops_is_not_left_for_a_twin_on_its_old_course():
    world = after_walking(40)
    for frame in range(40, 75):
        result = world.frame(
            walker(min(frame, 43), likeness=1), *[walker(frame, name="twin", likeness=0.98)] * (frame > 56)
        )
    assert (result.state, result.box) == ("tracking", pytest.approx(walker(43).box, abs=1))
