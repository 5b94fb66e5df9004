"""A target's templates, and when they are updated."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from moetrack.runtime.backends.search import Template
from moetrack.runtime.result import Modality
from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.settings import Settings


class Update(NamedTuple):
    modality: Modality
    replaces_first: bool


class Templates:
    """A recent template that vouched for its own successor would drift onto whatever passes in front of the target.

    So it is updated on frames where the first template alone has found the target.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._first: dict[Modality, Template] = {}
        self._recent: dict[Modality, Template] = {}
        self._ages: dict[Modality, float] = {}
        """In seconds of confirmed tracking, as is the time since the last check."""
        self._since_check = 0.0
        self._proven: set[Modality] = set()
        """The cameras that have found the target, and so were not blind when their first template was taken."""

    @property
    def modalities(self) -> Collection[Modality]:
        return self._first.keys()

    def of(self, modality: Modality, first_only: bool) -> tuple[Template, ...]:
        first = self._first[modality]
        return (
            (first, first if first_only else self._recent[modality]) if self._settings.has_recent_template else (first,)
        )

    def store(self, update: Update, template: Template) -> None:
        self._recent[update.modality], self._ages[update.modality] = template, 0.0
        if update.replaces_first:
            self._first[update.modality] = template

    def is_check_due(self, interval: float) -> bool:
        """Whether this frame is to be searched with the first template alone."""
        return (
            self._settings.has_recent_template
            and self._since_check + interval / 2 >= self._settings.template_seconds - interval
        )

    def count(self, interval: float, was_check: bool) -> None:
        self._since_check = 0.0 if was_check else self._since_check + interval
        for modality in self._ages:
            self._ages[modality] += interval

    def due(self, match: Candidate, available: Iterable[Modality]) -> list[Update]:
        settings, updates = self._settings, []
        for one in available:
            # Each camera is judged by its own expert, so that a blind one keeps its last good template.
            score = match.scores.get("fused" if match.scores.keys() == {"fused"} else one)
            age = self._ages.get(one, math.inf) / settings.template_seconds
            if score is not None and score >= settings.low_score:
                self._proven.add(one)
            if match.score < settings.high_score:
                continue
            if one not in self._first or (score is not None and one not in self._proven and age > 0.9):
                updates.append(Update(one, replaces_first=True))
            elif (score or 0) >= settings.high_score and (match.search.first_only or age > settings.stale_templates):
                updates.append(Update(one, replaces_first=False))
        return [one for one in updates if one.replaces_first or settings.has_recent_template]
