"""What score a candidate needs to be taken for the target. The less its place vouches for it, the more."""

from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.settings import Settings


class Identity:
    """A look-alike passes any fixed threshold, so thresholds follow what the target scores."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._usual, self._frames = 0.0, 0
        """The target's score over the last confirmed frames."""
        self.checked_score = 1.0
        """The best at the last check, where no recent template could vouch for what the track has taken."""
        self.unseen_seconds = 0.0
        """Since the target was last confirmed."""
        self.cuts = 0
        """Since the target was last confirmed."""

    @property
    def is_new(self) -> bool:
        return not self._frames

    @property
    def is_settled(self) -> bool:
        """Whether it has been followed for long enough to have a usual score and a velocity."""
        return self._frames >= self._settings.settling_frames

    def predict(self, frame: Frame) -> None:
        self.unseen_seconds += frame.interval
        self.cuts += frame.continuity == "cut"

    def confirm(self, score: float, seconds: float) -> None:
        self._frames += 1
        self._usual += min(max(seconds / self._settings.usual_seconds, 1 / self._frames), 1) * (score - self._usual)
        self.unseen_seconds, self.cuts = 0.0, 0

    def may_be_back(self, score: float) -> bool:
        """Whether a second cut, and a candidate that scores this well, suggest that the video has cut back."""
        return self.cuts > 1 and score >= max(self._usual - self._settings.return_margin, self._settings.high_score)

    def vouching(self, support: float) -> float:
        return min(support / self._settings.on_course, 1)

    @property
    def reacquisition_score(self) -> float:
        """For a candidate that could be anywhere."""
        settings = self._settings
        like_before = self._usual - settings.return_margin + settings.stranger_margin
        if self.cuts:
            return max(like_before, settings.high_score) + settings.cut_margin
        return max(like_before - settings.patience * self.unseen_seconds, settings.high_score)

    def required_score(self, support: float, *, unbroken: bool) -> float:
        """`unbroken` is whether the last frame was confirmed."""
        settings, off_course = self._settings, self.reacquisition_score
        if self.cuts:  # A flash looks like a cut, but leaves the target as and where it was.
            on_course = max(self._usual - settings.return_margin, settings.middle_score)
        elif unbroken:
            on_course = max(self._usual - settings.max_drop, settings.low_score)
            off_course = max(off_course - settings.stranger_margin, on_course)
        else:
            on_course = min(max(self._usual - settings.max_drop, settings.middle_score), off_course)
        return off_course + (on_course - off_course) * self.vouching(support)
