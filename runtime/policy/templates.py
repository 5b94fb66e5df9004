"""When each modality's templates are cut again."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.policy.selection import Sighting
from moetrack.runtime.result import Modality


class Cuts(NamedTuple):
    """The modalities to cut templates from, at this frame's box."""

    all_templates: tuple[Modality, ...] = ()
    recent_only: tuple[Modality, ...] = ()


class Templates:
    def __init__(self, first: Iterable[Modality], config: ModelConfig, *, refreshing: bool) -> None:
        self._config, self._refreshing = config, refreshing
        self._ages = dict.fromkeys(first, 0)
        self._proven: set[Modality] = set()
        """Those that have found the target with their templates, and so were not blind when those were cut."""

    def __contains__(self, modality: Modality) -> bool:
        return modality in self._ages

    def after(self, sighting: Sighting, available: Collection[Modality], *, settled: bool) -> Cuts:
        driving = self._config.driving
        for modality in self._ages:
            self._ages[modality] += 1
        if not settled:
            return Cuts()
        # Each is judged by its own expert, so that a blind camera keeps the last template in which it saw the target.
        fused_alone = sighting.scores.keys() == {"fused"}
        confidences = {one: sighting.scores.get("fused" if fused_alone else one, 0.0) for one in available}
        self._proven.update(one for one in available if one in self and confidences[one] >= driving.least_confidence)
        if sighting.confidence < driving.trusted_confidence:
            return Cuts()

        due = [
            one for one in available if one in self and self._refreshing and self._ages[one] >= driving.refresh_interval
        ]
        blind = [one for one in due if one not in self._proven and one in sighting.scores]
        seeing = [one for one in due if self._config.recent_template and confidences[one] >= driving.trusted_confidence]
        cuts = Cuts((*blind, *(one for one in available if one not in self)), tuple(seeing))
        self._ages.update(dict.fromkeys(cuts.all_templates + cuts.recent_only, 0))
        return cuts
