"""The public tracker of one target."""

from collections.abc import Iterable

from moetrack.runtime.base_tracker import BaseTracker
from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.position import Orientation
from moetrack.runtime.pictures import Array
from moetrack.runtime.result import Result


class Tracker(BaseTracker):
    """Follows one target through visible and thermal pictures. `BaseTracker` describes the arguments."""

    def init(
        self,
        rgb: Array | None,
        tir: Array | None,
        box: Iterable[float] | None = None,
        time: float | None = None,
        *,
        point: Iterable[float] | None = None,
    ) -> None:
        """Start, or restart, on the target in `box` (x, y, w, h) or under `point` (x, y). A picture may be None."""
        self._start(rgb, tir, self._given_box(rgb, tir, box, point), time, alone=True)

    def update(
        self, rgb: Array | None, tir: Array | None, time: float | None = None, *, pose: Orientation | None = None
    ) -> Result:
        """Find the target in the next frame, taken at `time` seconds. Without one, frames are evenly spaced.

        The camera's `pose` tells its motion where the picture cannot.
        The pictures may be overwritten once this returns.
        """
        if not (results := self._advance(rgb, tir, time, pose)):
            raise InputError("the tracker has no target yet; call init before update")
        (result,) = results.values()
        return result
