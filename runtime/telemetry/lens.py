"""A live camera's field of view, from what the user and the vehicle say of its lens and its zoom."""

from typing import NamedTuple

from moetrack.runtime.geo.attitude import zoomed

_MAX_AGE = 5.0
"""Seconds."""


class _Report(NamedTuple):
    value: float
    time: float
    follows_zoom: bool = False


class LiveLens:
    """One thread may tell it while others read."""

    def __init__(self, widest: float | None, max_zoom: float | None) -> None:
        self._widest, self._max_zoom = widest, max_zoom
        self._views: dict[int, _Report] = {}
        self._zooms: dict[int, _Report] = {}

    def hear_view(self, camera: int, degrees: float, now: float, *, follows_zoom: bool) -> None:
        self._views = self._views | {camera: _Report(degrees, now, follows_zoom)}

    def hear_zoom(self, camera: int, percent: float, now: float) -> None:
        self._zooms = self._zooms | {camera: _Report(percent, now)}

    def at(self, time: float) -> float | str:
        """Degrees across; or why that is not known, to complete "there is no position while"."""
        widest, views, zooms = self._widest, list(self._views.values()), list(self._zooms.values())
        if not widest:
            if len(views) > 1:
                return "several cameras send CAMERA_FOV_STATUS (give --field-of-view)"
            if not views or time - views[0].time > _MAX_AGE:
                return "no camera sends CAMERA_FOV_STATUS (give --field-of-view)"
            if views[0].follows_zoom:
                return views[0].value
            widest = views[0].value
        if self._max_zoom == 1 or not (zooms or self._max_zoom):
            return widest
        if len(zooms) > 1:
            return "several cameras report their zoom (give --max-zoom 1, and do not zoom)"
        if not zooms or time - zooms[0].time > _MAX_AGE:
            return "no camera sends its zoom in CAMERA_SETTINGS"
        if zooms[0].value and not self._max_zoom:
            return "the camera's magnification is not known (give --max-zoom)"
        return float(zoomed(widest, 1 + ((self._max_zoom or 1) - 1) * zooms[0].value / 100))
