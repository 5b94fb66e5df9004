"""One target's frame, from start to end, with the network left to a function."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from moetrack.runtime.config import ModelConfig
from moetrack.runtime.errors import InputError
from moetrack.runtime.geometry import Peak, Size, Window, window_around
from moetrack.runtime.policy.health import HEALTHY, OTHER, Freezing, Health
from moetrack.runtime.policy.pursuit import MOST_SEARCHES, FieldPursuit, PaperPursuit, Pursuit
from moetrack.runtime.policy.resting import Resting
from moetrack.runtime.policy.selection import Eyes, Sighting, Summits, experts_to_run
from moetrack.runtime.policy.templates import Cuts, Templates
from moetrack.runtime.result import MODALITIES_OF, Box, Expert, Modality, Policy, Result

Search = Callable[[Window, tuple[Expert, ...], bool], Mapping[Expert, Peak]]
"""Runs those experts on that window of this frame; if told to, with the first template in place of the recent one."""

FIELD_REVISION = 3
"""Raised with every change to what the default policy reports, so that saved results of two are never mixed."""
NOTHING = Peak(0.0, 0.5, 0.5, 0.0, 0.0)


class Track:
    def __init__(
        self,
        box: Box,
        size: Size,
        modalities: Collection[Modality],
        config: ModelConfig,
        policy: Policy,
        pinned: Expert | None,
        health: Health = HEALTHY,
        resting: bool = True,
    ) -> None:
        self.size, self._config, self._pinned, self._field = size, config, pinned, policy == "field"
        self._expert = self._required_experts(modalities)[0]
        """The latest winner, which a frame with no usable picture reports."""
        self._pursuit: Pursuit = FieldPursuit(box, size, config) if self._field else PaperPursuit(box, size)
        seeing = [modality for modality in modalities if health.shows(modality, box, 0)]
        self._templates = Templates(seeing if self._experts(seeing) else modalities, config, refreshing=self._field)
        self._resting = Resting(config.driving) if self._field and resting else None
        self._freezing = Freezing(config.driving)
        self._searches_left = MOST_SEARCHES
        """In this frame. Waking a resting camera takes one."""

    @property
    def box(self) -> Box | None:
        return None if self._pursuit.state == "lost" else self._pursuit.box

    def step(
        self, available: Collection[Modality], search: Search, summits: Summits, health: Health = HEALTHY
    ) -> tuple[Result, Cuts]:
        ready = [modality for modality in available if modality in self._templates]
        if not self._field:
            self._required_experts(ready)
        self._freezing.begin_frame(health)
        self._searches_left = MOST_SEARCHES
        eyes = Eyes(partial(self._look, ready, search, health), summits)
        sighting = self._pursuit.step(eyes, self._templates.first_only)
        self._expert, state, box = sighting.expert, self._pursuit.state, self._pursuit.box
        # A template is kept for long, so it must show the target whole, and where it is now.
        fresh = [modality for modality in available if modality not in (*health.behind, *self._freezing.frozen)]
        fit = [modality for modality in fresh if health.shows(modality, box, -max(box[2:]) / 2)]
        cuts = self._templates.after(sighting, fit, tracking=state == "tracking", settled=self._pursuit.is_settled)
        return Result(self.box, sighting.confidence, sighting.expert, sighting.scores, state), cuts

    def _look(
        self, ready: Collection[Modality], search: Search, health: Health, box: Box, first_only: bool
    ) -> Sighting:
        window = window_around(box, self._config.search_factor)
        margin = 0 if self.box else window.side / 2  # a lost target may be anywhere in the window
        usable = [one for one in ready if one not in self._freezing.frozen and health.shows(one, box, margin)]
        awake = [modality for modality in usable if not self._resting or modality != self._resting.modality] or usable
        sighting = self._vote(window, awake, first_only, search, health)
        if (
            len(awake) < len(usable)
            and self._searches_left
            and sighting.confidence < self._config.driving.trusted_confidence
        ):
            sighting = self._vote(window, usable, first_only, search, health)
        if self._resting:
            self._resting.observe(sighting.scores)
        return sighting

    def _vote(
        self, window: Window, modalities: Collection[Modality], first_only: bool, search: Search, health: Health
    ) -> Sighting:
        experts = self._experts(modalities) if self._searches_left else ()
        self._searches_left -= bool(experts)
        # Where fusion would run alone, a camera needs its own expert to show that it can do without the other.
        alone = experts == ("fused",) and not self._pinned
        witnesses = tuple(OTHER[modality] for modality in health.behind if alone)
        peaks = self._freezing.voters(search(window, witnesses + experts, first_only)) if experts else {}
        if alone and "fused" in peaks:
            peaks = {"fused": peaks["fused"]}
        if not peaks:
            return Sighting(window, self._expert, NOTHING, {}, first_only)
        return Sighting.select(window, peaks, first_only)

    def _experts(self, modalities: Collection[Modality]) -> tuple[Expert, ...]:
        return experts_to_run(modalities, self._pinned, self._config.fused_only)

    def _required_experts(self, modalities: Collection[Modality]) -> tuple[Expert, ...]:
        if experts := self._experts(modalities):
            return experts
        if self._pinned:
            needed = " and ".join(MODALITIES_OF[self._pinned])
            raise InputError(f"the {self._pinned} expert needs {needed} pictures; pass them, or leave `expert` out")
        raise InputError("the only picture is of a modality that has not seen the target yet; call init with it")
