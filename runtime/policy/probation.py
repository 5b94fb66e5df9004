"""What is found off course may be a look-alike, so for a while a better candidate can replace it."""

FRAMES = 40
RATE = 0.25
"""Confidences flicker, so a rival is held against the mean of the last few."""
BETTER = 0.02


class Probation:
    def __init__(self, confidence: float, advantage: float = 0) -> None:
        self.frames_left, self._confidence, self._advantage = FRAMES, confidence, advantage

    def bar_after(self, confidence: float) -> float:
        """Count a frame on which what is followed had that confidence, and give what a rival needs."""
        self.frames_left -= 1
        self._confidence += RATE * (confidence - self._confidence)
        return self._confidence + self._advantage + BETTER

    def pass_to(self, confidence: float) -> None:
        """The rival serves only what is left, or else two look-alikes could take turns for ever."""
        self._confidence, self._advantage = confidence, 0
