"""What the review's plan draws, in metres east and north of where the flight begins."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
import pymap3d

from moetrack.runtime.geo.position import Pose, Position
from moetrack.runtime.outputs.log import measures_of
from moetrack.runtime.outputs.maps import GAP_SECONDS
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.review.positions import Positions
from moetrack.runtime.review.project import Project
from moetrack.runtime.review.store import Row

_POINT_SECONDS = 0.25
_FLIGHT_POINTS, _TRACK_POINTS = 4000, 1000
"""At most, so that a long recording takes no longer to draw."""

Line = list[tuple[int, float, float]]
"""Each point's frame, east and north."""


class Plan:
    def __init__(self, project: Project, positions: Positions) -> None:
        self._store, self._positions, self._fps = project.store, positions, project.recording.fps
        # A track that is growing is drawn again and again from mostly the same boxes.
        self._position_of = lru_cache(8 * _TRACK_POINTS)(positions.of_box)
        self._tracks: dict[tuple[int, int], list[Line]] = {}
        stride = self._stride(project.length, _FLIGHT_POINTS)
        poses = [(step.index, step.pose) for step in positions.flight(range(0, project.length, stride))]
        self._origin: Pose | Position | None = None
        self.flight = self._lines(poses, stride)

    def tracks(self) -> dict[int, list[Line]]:
        """Where each target was trusted."""
        keys = [(track, self._store.revisions[track]) for track in self._store.labels()]
        self._tracks = {key: self._tracks[key] if key in self._tracks else self._track(key[0]) for key in keys}
        return {track: lines for (track, _), lines in self._tracks.items()}

    def at(self, step: Step, selected: int | None) -> dict[str, object]:
        """The aircraft and the targets. The selected one has its velocity, and stays where it was last seen."""
        time, telemetry = step.video_time or 0, self._positions.telemetry
        rows = {track: Row(track, step.index, time, target) for track, target in step.targets.items() if target.box}
        targets = {track: self._target(row, track == selected) for track, row in rows.items()}
        if selected is not None and not targets.get(selected):
            last_seen = self._store.first_trusted(selected, range(step.index - 1, -1, -1))
            targets[selected] = last_seen and self._target(last_seen, is_selected=True)
        pose = telemetry.pose_at(time)
        return {
            "aircraft": pose and {**self._placed(pose), "footprint": self._footprint(time)},
            "missing": None if pose else telemetry.what_is_missing(time),
            "targets": {track: target for track, target in targets.items() if target},
        }

    def _target(self, row: Row, is_selected: bool) -> dict[str, object] | None:
        position = self._positions.of_row(self._store, row, with_velocity=is_selected)
        if not position:
            return None
        return {**self._placed(position), "frame": row.frame, "time": row.time, "state": row.target.state}

    def _footprint(self, time: float) -> list[list[float]] | None:
        """The ground in view, unless that reaches the horizon."""
        width, height = self._positions.size
        points = (0, 0), (width, 0), (width, height), (0, height)
        corners = [corner for x, y in points if (corner := self._positions.of_box((x, y, 0, 0), time))]
        return self._metres(corners) if len(corners) == len(points) else None

    def _track(self, track: int) -> list[Line]:
        stride = self._stride(self._store.count_trusted(track), _TRACK_POINTS)
        rows = self._store.trusted_sample(track, stride)
        return self._lines([(row.frame, self._position_of(row.target.box, row.time)) for row in rows], stride)

    def _stride(self, frames: int, most_points: int) -> int:
        """A power of two, so that it seldom changes while a track grows."""
        return 1 << math.ceil(math.log2(max(_POINT_SECONDS * self._fps, frames / most_points, 1)))

    def _lines(self, samples: Iterable[tuple[int, Pose | Position | None]], stride: int) -> list[Line]:
        known = {frame: place for frame, place in samples if place}
        points = [(frame, x, y) for frame, (x, y) in zip(known, self._metres(list(known.values())), strict=True)]
        gaps = np.cumsum(np.diff([0, *known]) > max(GAP_SECONDS * self._fps, 2 * stride))
        return [[point for _, point in line] for _, line in groupby(zip(gaps, points, strict=True), lambda one: one[0])]

    def _placed(self, place: Pose | Position) -> dict[str, object]:
        return {**measures_of(place), "place": self._metres([place])[0]}

    def _metres(self, places: Sequence[Pose | Position]) -> list[list[float]]:
        if not places:
            return []
        origin = self._origin = self._origin or places[0]
        latitudes, longitudes = np.transpose([(place.latitude, place.longitude) for place in places])
        east, north, _ = pymap3d.geodetic2enu(latitudes, longitudes, 0, origin.latitude, origin.longitude, 0)
        return list(np.column_stack([east, north]).round(2).tolist())
