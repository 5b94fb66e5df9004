"""A find that may be a look-alike, followed while a sequential test decides."""

from moetrack.runtime.tracking.candidates import Candidate
from moetrack.runtime.tracking.motion_filter import MotionFilter
from moetrack.runtime.tracking.settings import Settings


class Tentative:
    def __init__(
        self,
        motion: MotionFilter,
        found: Candidate,
        settings: Settings,
        *,
        vouching: float,
        remoteness: float,
        crowding: float,
    ) -> None:
        """`vouching` and `crowding`, from 0 to 1, are how far its place speaks for it and its neighbours against."""
        self._settings, self.motion, self._remoteness, self._doubt = settings, motion, remoteness, 1 - vouching
        self._score = self._score_of(found)
        self._slack = (1 - crowding) * settings.confirm_margin
        longest = settings.tentative_seconds + crowding * settings.crowded_tentative_seconds
        self._seconds_left, self._rivalry_left = longest * (1 - vouching), settings.rivalry_seconds * (1 - vouching)
        self._evidence = 0.0

    @property
    def is_credible(self) -> bool:
        """Enough to report it as the target, though a better candidate may still replace it."""
        return self._evidence >= self._settings.evidence_to_confirm and self._seconds_left <= 0

    @property
    def is_confirmed(self) -> bool:
        return self.is_credible and self._rivalry_left <= 0

    @property
    def is_rejected(self) -> bool:
        return self._evidence <= -self._settings.evidence_to_reject

    def continues_as(self, candidate: Candidate) -> bool:
        """What scores about as it has may be anywhere in its own search, as a confirmed track's match may."""
        settings, search = self._settings, candidate.search
        is_own = search.purpose == "follow" and not search.masked
        if is_own and self._score_of(candidate) >= self._score - self._slack:
            return True
        return self.motion.closeness(candidate.box) > settings.tentative_closeness

    def rival_score(self, remoteness: float) -> float:
        """What another candidate needs to replace it. The further from where the target was lost, the more."""
        settings = self._settings
        return self._score + settings.rival_margin + settings.remoteness_weight * (remoteness - self._remoteness)

    def weigh(self, found: Candidate, threshold: float, seconds: float) -> None:
        score = self._score_of(found)
        self._score += self._settings.tentative_rate * (score - self._score)
        self._seconds_left -= seconds
        self._rivalry_left -= seconds
        self._evidence += (score - threshold + self._settings.confirm_margin) * min(
            seconds, self._settings.max_look_seconds
        )

    def _score_of(self, candidate: Candidate) -> float:
        return candidate.score - self._doubt * candidate.penalty
