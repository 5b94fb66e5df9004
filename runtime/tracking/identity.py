"""What score a candidate needs to be taken for the target. The less its place vouches for it, the more."""

from moetrack.runtime.tracking.settings import Settings


class Identity:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.usual = 0.0
        """The target's score over the last confirmed frames."""
        self._frames = 0
        self.unseen_seconds = 0.0
        """Since it was last confirmed."""
        self.scene_changed = False

    def confirm(self, score: float, interval: float) -> None:
        self._frames += 1
        rate = min(max(interval / self._settings.usual_seconds, 1 / self._frames), 1)
        self.usual += rate * (score - self.usual)
        self.unseen_seconds, self.scene_changed = 0.0, False

    def reacquisition_score(self, clutter: float) -> float:
        """For a candidate that could be anywhere. `clutter` is the best score of anything else in the scene."""
        settings = self._settings
        usual = self.usual - settings.return_margin + settings.stranger_margin
        if self.scene_changed:
            return max(usual, settings.high_score) + settings.cut_margin
        forgiven = usual - settings.patience * self.unseen_seconds
        return max(min(forgiven, clutter + settings.clutter_margin), settings.high_score)
