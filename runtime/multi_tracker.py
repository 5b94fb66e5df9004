"""The public tracker of many targets."""

from collections.abc import Iterable

from moetrack.runtime.base_tracker import BaseTracker
from moetrack.runtime.errors import InputError
from moetrack.runtime.pictures import Array
from moetrack.runtime.result import Result


class MultiTracker(BaseTracker):
    """Follows many targets in one batch, and never gives two of them one object. It takes `Tracker`'s arguments."""

    @property
    def targets(self) -> tuple[int, ...]:
        """The ids, oldest first. A lost target stays, and is searched for, until it is removed."""
        return tuple(self._tracks)

    def add(
        self,
        rgb: Array | None,
        tir: Array | None,
        box: Iterable[float] | None = None,
        time: float | None = None,
        *,
        point: Iterable[float] | None = None,
    ) -> int:
        """Start on the target in `box` (x, y, w, h) or under `point` (x, y) and give its id, counted from 1.

        The pictures are the latest frame's, whether or not `update` has seen them.
        """
        return self._start(rgb, tir, self._given_box(rgb, tir, box, point), time, alone=False)

    def update(self, rgb: Array | None, tir: Array | None, time: float | None = None) -> dict[int, Result]:
        """Find every target in the next frame, taken at `time` seconds."""
        return self._advance(rgb, tir, time)

    def remove(self, target: int) -> None:
        with self._turn():
            if target not in self.targets:
                raise InputError(f"there is no target {target!r}; give an id from `add`, which has not been removed")
            del self._tracks[target]
