"""A track's templates, and when they are updated."""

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

    So now and then a frame is a *check*, searched with the first template alone, and only that gives a new one.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._first: dict[Modality, Template] = {}
        self._recent: dict[Modality, Template] = {}
        self._ages: dict[Modality, float] = {}
        """In intervals between checks, counting confirmed frames only."""
        self._since_check = self._step = 0.0
        """In the same unit, as is one frame."""
        self._proven: set[Modality] = set()
        """The cameras that have found the target, and so were not blind when their first template was taken."""

    @property
    def modalities(self) -> Collection[Modality]:
        return self._first.keys()

    @property
    def is_check_due(self) -> bool:
        return self._settings.has_recent_template and self._since_check + 1.5 * self._step > 1

    def of(self, modality: Modality, first_only: bool) -> tuple[Template, ...]:
        first = self._first[modality]
        if not self._settings.has_recent_template:
            return (first,)
        return first, first if first_only else self._recent[modality]

    def store(self, update: Update, template: Template) -> None:
        self._recent[update.modality], self._ages[update.modality] = template, 0.0
        if update.replaces_first:
            self._first[update.modality] = template

    def count_frame(self, seconds: float, *, was_check: bool) -> None:
        self._step = min(seconds / self._settings.template_seconds, 1 / self._settings.min_check_frames)
        self._since_check = 0.0 if was_check else self._since_check + self._step
        for modality in self._ages:
            self._ages[modality] += self._step

    def due(self, match: Candidate, available: Iterable[Modality]) -> list[Update]:
        """Each camera is judged by its own expert, so that a blind one keeps its last good template."""
        settings = self._settings
        if match.score < settings.high_score:
            return []
        updates = []
        for one in available:
            score = match.scores.get("fused" if match.scores.keys() == {"fused"} else one)
            if one not in self._first:
                updates.append(Update(one, replaces_first=True))
            elif score is not None and score >= settings.low_score:
                self._proven.add(one)
                if settings.has_recent_template and match.search.first_only and score >= settings.high_score:
                    updates.append(Update(one, replaces_first=False))
            elif score is not None and one not in self._proven and self._ages[one] + self._step / 2 > 1:
                updates.append(Update(one, replaces_first=True))
        return updates
