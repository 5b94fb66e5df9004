"""When each modality's templates are cut again, and which of them a search uses."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.policy.selection import Sighting
from moetrack.runtime.result import Modality

MOST_INTERVALS = 3
"""After so many, a recent template is refreshed without the first one's consent: the target has really changed."""


class Cuts(NamedTuple):
    """The modalities to cut templates from, at this frame's box."""

    all_templates: tuple[Modality, ...] = ()
    recent_only: tuple[Modality, ...] = ()


class Templates:
    """A recent template that vouched for its own successor would creep onto whatever passes in front of the target.

    So it is cut from frames on which the first template alone has found the target.
    """

    def __init__(self, first: Iterable[Modality], config: ModelConfig, *, refreshing: bool) -> None:
        self._driving, self._refreshing = config.driving, refreshing
        self._has_recent = refreshing and config.recent_template
        self._ages = dict.fromkeys(first, 0)
        self._frames = 0
        """As do the ages, this counts only those on which the track was settled."""
        self._proven: set[Modality] = set()
        """Those that have found the target with their templates, and so were not blind when those were cut."""
        self.first_only = False
        """Whether the next frame is to be searched with the first template alone."""

    def __contains__(self, modality: Modality) -> bool:
        return modality in self._ages

    def after(self, sighting: Sighting, available: Collection[Modality], *, tracking: bool, settled: bool) -> Cuts:
        if not settled:  # What is followed keeps the template that found it. Coasting takes each in turn.
            self.first_only = self._has_recent and (sighting.first_only if tracking else not self.first_only)
            return Cuts()
        self._frames += 1
        for modality in self._ages:
            self._ages[modality] += 1
        cuts = self._cuts(sighting, available)
        self._ages.update(dict.fromkeys(cuts.all_templates + cuts.recent_only, 0))
        # Having found the target, the first template keeps it until there is a recent one that is known to be good.
        found = sighting.first_only and sighting.confidence >= self._driving.trusted_confidence
        is_its_turn = (self._frames + 1) % self._driving.refresh_interval == 0
        self.first_only = self._has_recent and ((found and not cuts.recent_only) or is_its_turn)
        return cuts

    def _cuts(self, sighting: Sighting, available: Collection[Modality]) -> Cuts:
        driving, ages = self._driving, self._ages
        # Each is judged by its own expert, so that a blind camera keeps the last template in which it saw the target.
        fused_alone = sighting.scores.keys() == {"fused"}
        confidences = {one: sighting.scores.get("fused" if fused_alone else one, 0.0) for one in available}
        self._proven.update(one for one in available if one in self and confidences[one] >= driving.least_confidence)
        if sighting.confidence < driving.trusted_confidence:
            return Cuts()

        due = [one for one in available if one in self and self._refreshing and ages[one] >= driving.refresh_interval]
        blind = [one for one in due if one not in self._proven and one in sighting.scores]
        seeing = [one for one in due if self._has_recent and confidences[one] >= driving.trusted_confidence]
        vouched = [
            one for one in seeing if sighting.first_only or ages[one] > MOST_INTERVALS * driving.refresh_interval
        ]
        return Cuts((*blind, *(one for one in available if one not in self)), tuple(vouched))
