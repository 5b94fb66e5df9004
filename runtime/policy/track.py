"""One target's frame, from start to end, with the network left to a function."""

from collections.abc import Callable, Collection, Mapping

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Peak, Size, Window, window_around
from moetrack.runtime.policy.pursuit import FieldPursuit, PaperPursuit, Pursuit
from moetrack.runtime.policy.resting import Resting
from moetrack.runtime.policy.selection import Sighting, experts_to_run
from moetrack.runtime.policy.templates import Cuts, Templates
from moetrack.runtime.result import MODALITIES_OF, Box, Expert, Modality, Policy, Result

Search = Callable[[Window, tuple[Expert, ...]], Mapping[Expert, Peak]]
"""Runs those experts on that window of this frame."""


class Track:
    def __init__(
        self,
        box: Box,
        size: Size,
        modalities: Collection[Modality],
        config: ModelConfig,
        policy: Policy,
        pinned: Expert | None,
    ) -> None:
        self.size, self._config, self._pinned = size, config, pinned
        self._experts_for(modalities)
        field = policy == "field"
        self._pursuit: Pursuit = (
            FieldPursuit(box, size, config.driving, config.search_factor) if field else PaperPursuit(box, size)
        )
        self._templates = Templates(modalities, config, refreshing=field)
        self._resting = Resting(config.driving) if field else None

    def step(self, available: Collection[Modality], search: Search) -> tuple[Result, Cuts]:
        ready = [modality for modality in available if modality in self._templates]
        sighting = self._pursuit.step(lambda box: self._look(box, ready, search))
        state = self._pursuit.state
        box = None if state == "lost" else self._pursuit.box
        cuts = self._templates.after(sighting, available, tracking=state == "tracking")
        return Result(box, sighting.confidence, sighting.expert, sighting.scores, state), cuts

    def _look(self, box: Box, ready: Collection[Modality], search: Search) -> Sighting:
        window = window_around(box, self._config.search_factor)
        awake = [modality for modality in ready if not self._resting or modality != self._resting.modality] or ready
        sighting = Sighting.select(window, search(window, self._experts_for(awake)))
        if len(awake) < len(ready) and sighting.confidence < self._config.driving.trusted_confidence:
            sighting = Sighting.select(window, search(window, self._experts_for(ready)))
        if self._resting:
            self._resting.observe(sighting.scores)
        return sighting

    def _experts_for(self, modalities: Collection[Modality]) -> tuple[Expert, ...]:
        if experts := experts_to_run(modalities, self._pinned, self._config.fused_only):
            return experts
        if self._pinned:
            needed = " and ".join(MODALITIES_OF[self._pinned])
            raise InputError(f"the {self._pinned} expert needs {needed} pictures; pass them, or leave `expert` out")
        raise InputError("the only picture is of a modality that has not seen the target yet; call init with it")
