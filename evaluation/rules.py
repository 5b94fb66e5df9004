"""Each benchmark's way of turning boxes into hits and misses, oddities included, so that its tables reproduce."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from moetrack.runtime.errors import InputError

Absence = Literal["left out", "miss", "ignored", "predicted", "LasHeR", "TNL2K", "MV-RGBT toolkit"]

EAO_FRAMES = (115, 755)
"""The run lengths that VOT's RGB-T challenges average over."""


@dataclass(frozen=True)
class Rules:
    name: str
    absence: Absence = "ignored"
    """What a frame without the target counts as. "ignored" measures against whatever numbers the truth holds, and
    "predicted" is a hit if no box was reported. The last three are toolkits' own tests; see `comparison.py`."""
    best_of_two: bool = False
    """Take the better of the visible and the thermal truth, for overlap and for distance separately."""
    radius: int = 20
    """Precision is the share of frames within this many pixels."""
    radius_is_strict: bool = False
    farthest: int = 50
    """Where the precision curve ends."""
    overlap_steps: int = 20
    trapezoid: bool = False
    """Success is the area under the curve, not the mean of its points."""
    pooled: bool = False
    """Every frame weighs the same, not every sequence."""
    first_frame: Literal["as given", "set to truth", "left out"] = "as given"
    repeats_last_box: bool = False
    drops_empty_curves: bool = False
    """A sequence without a single hit is left out of that curve's mean."""
    rounds_polygons: bool = False
    clips_to_picture: bool = False


GENERAL = Rules("general", absence="left out")

_RGBT234 = Rules("RGBT234", best_of_two=True)
_OTB = Rules("OTB", first_frame="set to truth")

RULES: Mapping[str, Rules] = {
    rules.name: rules
    for rules in (
        GENERAL,
        Rules(
            "GTOT",
            best_of_two=True,
            radius=5,
            radius_is_strict=True,
            farthest=25,
            overlap_steps=50,
            trapezoid=True,
            pooled=True,
            rounds_polygons=True,
        ),
        replace(_OTB, name="RGBT210"),
        _RGBT234,
        replace(_OTB, name="LasHeR", absence="LasHeR", repeats_last_box=True, drops_empty_curves=True),
        replace(_RGBT234, name="VTUAV", rounds_polygons=True),
        Rules("MV-RGBT", absence="predicted"),
        Rules("MV-RGBT-toolkit", absence="MV-RGBT toolkit"),
        _OTB,
        replace(_OTB, name="OTB99-Lang"),
        replace(_OTB, name="TNL2K", absence="TNL2K", repeats_last_box=True),
        Rules("GOT-10k", "left out", overlap_steps=100, pooled=True, first_frame="left out", clips_to_picture=True),
        replace(_OTB, name="LaSOT", absence="miss"),
        replace(_OTB, name="UAV123", absence="left out"),
    )
}
"""A benchmark with no entry has the general rules."""


def rules_named(name: str) -> Rules:
    for rules in RULES.values():
        if rules.name.lower() == name.lower():
            return rules
    raise InputError(f"there are no rules called {name}; choose from {', '.join(RULES)}")
