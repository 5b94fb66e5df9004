"""Telling a target from its look-alikes by colour."""

from dataclasses import replace

import numpy as np
import pytest

from moetrack.runtime import _native
from support.world import Thing, World

RED, BLUE, DARK_RED = (40, 40, 200), (200, 60, 40), (25, 25, 110)


def person(x, colour, name="target"):
    return Thing((x, 200, 20, 20), name, likeness=0.98, colour=colour)


def test_the_histogram_equals_its_definition():
    colours = np.random.default_rng(0).integers(0, 256, (36, 36, 3), np.uint8)
    colours[8:30, 10:26] //= 3
    shares = np.maximum(1 - abs(np.sqrt(colours / 256)[..., None] * 9 - np.arange(10)), 0)
    bins = np.einsum("yxb,yxg,yxr->yxbgr", *shares.transpose(2, 0, 1, 3)).reshape(36, 36, 1000)
    places = np.linspace(-23 / 24, 23 / 24, 24)
    kernel = np.maximum(1 - np.add.outer(places**2, places**2), 0)
    stripes = (bins[6:30, 6:30] * kernel[..., None]).reshape(3, -1, 1000).sum(1)
    inside, around = stripes.sum(0) / kernel.sum(), (bins.sum((0, 1)) - bins[6:30, 6:30].sum((0, 1))) / (36**2 - 24**2)
    weighted = stripes * (inside / (inside + around + 1e-30)) ** 2
    assert _native.colour_histogram(colours) == pytest.approx(np.sqrt(weighted / weighted.sum()).ravel(), abs=1e-4)


def beside_a_neighbour():
    world = World(person(300, RED), pixels=True)
    world.run(30, person(300, RED), person(330, BLUE, "neighbour"))
    return world


def test_a_neighbour_who_takes_the_targets_place_is_not_tracking_and_gives_no_template():
    world = beside_a_neighbour()
    for frame in range(60):
        result = world.frame(person(300, BLUE, "neighbour"))
        assert (frame < 3 or result.state != "tracking") and not world.made


def test_a_change_of_light_is_no_doubt():
    world = beside_a_neighbour()
    results = world.run(30, person(300, DARK_RED), person(330, BLUE, "neighbour"))
    assert {result.state for result in results} == {"tracking"}


def test_a_target_that_is_alone_may_change_its_colours():
    world = World(person(300, RED), pixels=True)
    world.run(30, person(300, RED))
    assert {result.state for result in world.run(30, person(300, BLUE))} == {"tracking"}


def test_twins_in_the_same_colours_are_still_tracked():
    world = World(person(300, RED), pixels=True)
    results = world.run(90, person(300, RED), person(330, RED, "twin"))
    assert {(result.state, result.box) for result in results} == {("tracking", (300, 200, 20, 20))}


@pytest.mark.parametrize(("cuts", "colour", "state"), [(2, RED, "tracking"), (2, BLUE, "lost"), (1, RED, "lost")])
def test_only_a_cut_back_to_the_targets_own_colours_brings_it_back(cuts, colour, state):
    world = World(person(300, RED), pixels=True)
    world.run(30, person(300, RED))
    for _ in range(cuts):
        world.frame(continuity="cut")
        world.run(30)
    assert world.run(60, person(420, colour))[-1].state == state


def after_losing_it():
    world = World(person(300, RED), pixels=True)
    world.run(30, person(300, RED))
    world.run(15)
    return world


@pytest.mark.parametrize(("colour", "is_tracked"), [(RED, True), (BLUE, False)])
def test_a_find_elsewhere_in_other_colours_stays_unconfirmed(colour, is_tracked):
    results = after_losing_it().run(30, replace(person(380, colour, "other"), likeness=1))
    assert any(result.box == (380, 200, 20, 20) for result in results)
    assert ("tracking" in {result.state for result in results}) == is_tracked


def test_it_gives_way_to_the_target_although_it_scores_more():
    world, other = after_losing_it(), replace(person(380, BLUE, "other"), rgb=0.86, likeness=1)
    world.run(10, other)
    result = world.run(40, other, person(220, RED))[-1]
    assert (result.state, result.box) == ("tracking", (220, 200, 20, 20))


def test_a_target_that_returns_in_another_light_is_taken_back_in_the_end():
    assert after_losing_it().run(200, person(380, BLUE))[-1].state == "tracking"


def test_the_colours_of_smoke_are_not_learnt():
    target, neighbour = person(300, (40, 40, 120)), person(330, (48, 44, 105), "neighbour")
    world = World(target, pixels=True)
    world.run(30, target, neighbour)
    world.run(60, replace(target, colour=(200, 200, 200), rgb=0.1, tir=0.8, fused=0.6))
    assert {result.state for result in world.run(60, target, neighbour)} == {"tracking"}


def test_a_target_that_comes_into_a_departed_neighbours_colours_is_kept_and_trusted_again():
    world = beside_a_neighbour()
    results = world.run(400, person(300, BLUE))
    assert {result.box for result in results} == {(300, 200, 20, 20)} and results[-1].state == "tracking"
