"""Which cameras and experts the tracker heeds, with a simulated world in place of the network."""

import pytest

from moetrack import InputError
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.geometry import centre_of
from moetrack.runtime.policy.health import Health
from moetrack.runtime.policy.selection import experts_to_run
from support.world import BOTH, START, World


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
