"""The tracker's decisions, with a simulated world in place of the network."""

import math
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moetrack import InputError
from moetrack.runtime.config import Driving, ModelConfig
from moetrack.runtime.geometry import Peak, centre_of
from moetrack.runtime.policy.health import HEALTHY, Health
from moetrack.runtime.policy.selection import experts_to_run
from moetrack.runtime.policy.sweep import STRIDE, Sweep
from moetrack.runtime.policy.track import Track

BOTH = ("rgb", "tir")
CONFIG = ModelConfig(recent_template=True, driving=Driving(refresh_interval=5))
START = (300, 200, 20, 20)
CLUTTER = Peak(0.05, 0.6, 0.6, 0.9, 0.9)


class World:
    """Experts find a target in their window, less surely towards its edge. Otherwise they give a large box, weakly."""

    def __init__(self, policy="field", pinned=None, first=BOTH, config=CONFIG, box=START, **options):
        self.track = Track(box, (640, 480), first, config, policy, pinned, **options)

    def frame(self, target=START, available=BOTH, rgb=0.8, tir=0.7, fused=0.75, health=HEALTHY, decoy=None):
        """`decoy` is a look-alike's box and how sure the experts are of it."""
        self.searches = []
        sureness = {"rgb": rgb, "tir": tir, "fused": fused}

        def peak(window, box, sure):
            x, y = ((centre - start) / window.side for centre, start in zip(centre_of(box), window[:2], strict=True))
            if not (0 < x < 1 and 0 < y < 1):
                return CLUTTER
            hann = (math.sin(math.pi * x) * math.sin(math.pi * y)) ** 2
            return Peak(sure * hann, x, y, box[2] / window.side, box[3] / window.side)

        def search(window, experts):
            self.searches.append(experts)
            decoys = [peak(window, *decoy)] if decoy else []
            return {one: max([peak(window, target, sureness[one]) if target else CLUTTER, *decoys]) for one in experts}

        result, self.cuts = self.track.step(available, search, health)
        return result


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
@pytest.mark.parametrize("winner", ["rgb", "tir", "fused"])
def test_the_most_confident_expert_wins(policy, winner):
    result = World(policy).frame(**{winner: 0.9})
    assert (result.expert, result.confidence, result.state) == (winner, 0.9, "tracking")
    assert result.scores == {"rgb": 0.8, "tir": 0.7, "fused": 0.75} | {winner: 0.9}


def test_the_papers_policy_never_doubts_rests_or_refreshes():
    world = World("paper")
    for frame in range(60):
        result = world.frame(START if frame < 40 else None, tir=0.01)
        assert (result.state, world.searches, world.cuts) == ("tracking", [("rgb", "tir", "fused")], ((), ()))


def test_only_the_papers_policy_has_a_10_px_floor():
    tiny = (300, 200, 4, 5)
    assert World("paper", box=tiny).frame(tiny).box[2:] == (10, 10)
    assert World("field", box=tiny).frame(tiny).box == pytest.approx(tiny)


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
    world.frame()
    world.frame(None)
    states = [world.frame(None, decoy=decoy).state for _ in range(40)]
    assert "tracking" not in states and states[-1] == "lost"
    assert [world.frame((380, 200, 20, 20), decoy=decoy) for _ in range(40)][-1].box == pytest.approx(
        (380, 200, 20, 20)
    )


def test_a_target_that_has_changed_is_taken_back_in_the_end():
    world = World(config=WARY)
    world.frame()
    world.frame(None)
    assert [world.frame(rgb=0.55, tir=0.55, fused=0.55) for _ in range(120)][-1].state == "tracking"


def test_a_look_alike_found_first_gives_no_template_and_yields_to_the_target():
    world, decoy, target = World(), (START, 0.6), (410, 250, 20, 20)
    for frame in range(20):
        world.frame(None if frame else START)
    while world.frame(None, decoy=decoy).state == "lost":
        pass
    for _ in range(39):
        result = world.frame(target, decoy=decoy)
        assert len(world.searches) <= 2 and result.state == "tracking"
        assert result.box == pytest.approx(target) or not any(world.cuts)
    assert result.box == pytest.approx(target)


def test_a_target_that_returns_as_it_was_soon_costs_one_search_a_frame_again():
    world = World()
    for frame in range(20):
        world.frame(None if frame else START)
    while world.frame().state == "lost":
        pass
    assert [world.frame() and len(world.searches) for _ in range(7)] == [2] * 5 + [1] * 2


def test_one_good_frame_is_not_enough_to_end_a_loss():
    world = World()
    for _ in range(20):
        world.frame(None)
    assert {world.frame(START if frame % 2 else None).state for frame in range(100)} == {"lost"}


@given(st.floats(0, 640), st.floats(0, 480), st.floats(150, 3000), st.floats(0, 640), st.floats(0, 480))
def test_the_sweep_comes_near_every_point(home_x, home_y, side, x, y):
    sweep = Sweep((home_x, home_y), side, (640, 480))
    tiles = list(islice(sweep, 160))
    assert tiles[0] == (home_x, home_y)
    assert min(max(abs(x - across), abs(y - down)) for across, down in tiles) <= STRIDE * side / 2 + 1e-6


def test_a_blind_modality_rests_is_probed_and_returns_when_it_sees():
    world = World()
    ran = ["tir" in world.frame(tir=0.02).scores for _ in range(60)]
    assert all(ran[:10]) and sum(ran[10:]) == 5
    ran = ["tir" in world.frame().scores for _ in range(20)]
    assert all(ran[10:])


def test_resting_can_be_turned_off():
    world = World(resting=False)
    assert all("tir" in world.frame(tir=0.02).scores for _ in range(30))


def test_a_resting_modality_is_back_within_the_frame_on_which_the_other_fails():
    world = World()
    for _ in range(14):
        world.frame(tir=0.02)
    result = world.frame(rgb=0.02, fused=0.3)
    assert world.searches == [("rgb",), ("rgb", "tir", "fused")]
    assert (result.expert, result.state) == ("tir", "tracking")


def test_a_resting_modality_is_used_if_it_is_all_there_is():
    world = World()
    for _ in range(14):
        world.frame(tir=0.02)
    assert world.frame(available=("tir",)).expert == "tir"


def test_only_a_camera_that_sees_the_target_refreshes_its_template():
    world, cuts = World(), []
    for frame in range(10):
        world.frame(tir=0.7 if frame < 5 else 0.02)
        cuts.append(world.cuts)
    assert (cuts[4], cuts[9]) == (((), BOTH), ((), ("rgb",)))
    assert not any(any(cut) for cut in cuts[:4] + cuts[5:9])


def test_a_camera_that_was_blind_from_the_start_is_given_new_templates():
    world = World()
    for _ in range(5):
        world.frame(tir=0.02)
    assert world.cuts == (("tir",), ("rgb",))


def test_a_camera_that_was_missing_joins_once_the_box_is_trusted():
    world = World(first=("rgb",))
    assert (world.frame(available=("tir",)).state, world.searches) == ("coasting", [])
    assert list(world.frame(rgb=0.3).scores) == ["rgb"] and not any(world.cuts)
    assert list(world.frame().scores) == ["rgb"] and world.cuts.all_templates == ("tir",)
    assert list(world.frame().scores) == ["rgb", "tir", "fused"]


def test_the_papers_policy_refuses_a_frame_that_it_cannot_search():
    with pytest.raises(InputError, match="has not seen the target"):
        World("paper", first=("rgb",)).frame(available=("tir",))


THERMAL_STILL = Health(repeating=["tir"])
THERMAL_BEHIND = Health(repeating=["tir"], behind=["tir"])


def thermal_covering(right_edge):
    return Health(shows=lambda modality, box, margin: modality == "rgb" or centre_of(box)[0] <= right_edge + margin)


@pytest.mark.parametrize("pinned", [None, "fused"])
def test_with_no_picture_the_track_coasts_is_lost_and_recovers(pinned):
    world = World(pinned=pinned)
    results = [world.frame(available=()) for _ in range(20)]
    assert (results[0].state, results[0].box, results[-1].state) == ("coasting", START, "lost")
    assert all((result.confidence, result.scores) == (0, {}) for result in results) and not world.searches
    assert [world.frame() for _ in range(30)][-1].state == "tracking"


@pytest.mark.parametrize("fused_only", [False, True])
def test_a_frozen_camera_is_out_from_the_first_proof_until_its_picture_changes(fused_only):
    world = World(config=ModelConfig(fused_only=fused_only))
    assert "fused" in world.frame(health=THERMAL_STILL).scores
    assert world.frame(tir=0.99, fused=0.99, health=THERMAL_BEHIND).scores == {"rgb": 0.8}
    # Even once the other camera loses sight of the target.
    assert (world.frame(rgb=0.02, health=THERMAL_STILL).state, world.searches) == ("coasting", [("rgb",)])
    assert "fused" in world.frame().scores


def test_a_blind_camera_cannot_put_out_one_that_repeats():
    world = World()
    results = [world.frame(rgb=0.02 if frame % 5 else 0.3, health=THERMAL_BEHIND) for frame in range(50)]
    assert all(result.state == "tracking" and "tir" in result.scores for result in results)


def test_a_camera_that_sees_weakly_but_steadily_can():
    world = World()
    voted = ["tir" in world.frame(rgb=0.3, health=THERMAL_BEHIND).scores for _ in range(12)]
    assert voted == [True] * 7 + [False] * 5


def test_a_picture_that_is_behind_gives_no_template():
    world = World(first=("rgb",))
    world.frame(health=THERMAL_BEHIND)
    assert not any(world.cuts)


def test_thermal_joins_once_the_whole_target_is_in_its_view_and_leaves_with_the_centre():
    world = World(health=thermal_covering(200))
    for right_edge, cut, experts in [(315, (), 1), (325, ("tir",), 1), (315, (), 3), (305, (), 1)]:
        result = world.frame(health=thermal_covering(right_edge))
        assert (world.cuts.all_templates, len(result.scores)) == (cut, experts)
