"""Where a review's targets are on the ground. It is worked out from the boxes on demand, and never stored."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.locator import Locator
from moetrack.runtime.geo.position import Accuracy, Position
from moetrack.runtime.geometry import Size
from moetrack.runtime.outputs.step import Step, Target
from moetrack.runtime.result import Box
from moetrack.runtime.review.setup import Setup, TelemetrySetup
from moetrack.runtime.review.store import Row, TrackStore
from moetrack.runtime.telemetry.recorded import read_telemetry
from moetrack.runtime.telemetry.source import Telemetry

_HISTORY_SECONDS = 2
"""What a `Locator` fits a velocity to."""


class Positions:
    """Any thread may call it. `size` is that of the picture that boxes are in."""

    def __init__(self, telemetry: Telemetry, accuracy: Accuracy, size: Size, fps: float) -> None:
        telemetry.check_picture(size)
        self.telemetry, self.size, self._accuracy, self._fps = telemetry, size, accuracy, fps

    @classmethod
    def read(cls, given: TelemetrySetup, setup: Setup, size: Size, fps: float) -> "Positions":
        telemetry = read_telemetry(given.path, **given.keywords)
        if telemetry.is_lens_nominal and next(iter(setup.paths)) in setup.regions:
            raise InputError("a focal length does not tell how wide a region is; give --field-of-view")
        return cls(telemetry, given.accuracy, size, fps)

    def of_box(self, box: Box | None, time: float) -> Position | None:
        return self._locator().locate(box, self.size, time)

    def of_row(self, store: TrackStore, row: Row, *, with_velocity: bool) -> Position | None:
        """The same as `along` gives for that row. A velocity takes every box of the last seconds."""
        earlier: Iterable[Row | None] = ()
        if row.target.state == "coasting":
            earlier = [store.first_trusted(row.track, range(row.frame, -1, -1))]
        elif with_velocity:
            earlier = store.rows(row.track, range(row.frame - math.ceil(_HISTORY_SECONDS * self._fps), row.frame))
        locator = self._locator()
        for one in filter(None, earlier):
            self._locate(locator, one.target, one.time)
        return self._locate(locator, row.target, row.time)

    def along(self, steps: Iterable[Step]) -> Iterator[Step]:
        """The steps, which are in order of time, with each target's position."""
        locators: defaultdict[int, Locator] = defaultdict(self._locator)
        for step in steps:
            targets = {
                track: replace(target, position=self._locate(locators[track], target, step.video_time or 0))
                for track, target in step.targets.items()
            }
            yield replace(step, targets=targets)

    def flight(self, frames: range) -> Iterator[Step]:
        """A step with the camera's pose for each of these frames. Their times are those of a steady rate."""
        for frame in frames:
            yield Step(frame, {}, None, video_time=frame / self._fps, pose=self.telemetry.pose_at(frame / self._fps))

    def _locator(self) -> Locator:
        return Locator(self.telemetry, self._accuracy)

    def _locate(self, locator: Locator, target: Target, time: float) -> Position | None:
        return locator.locate(target.box, self.size, time, predicted=target.state == "coasting")
