"""A recording's telemetry: which reader a file needs, and what a pose takes from its columns."""

import math
import os
from pathlib import Path

import numpy as np

from moetrack.runtime.errors import InputError, concerning
from moetrack.runtime.geo.attitude import Vector, angles_of, quaternion_of, wrapped, zoomed
from moetrack.runtime.geo.position import Pose
from moetrack.runtime.geometry import Size
from moetrack.runtime.telemetry.series import MAX_GAP, MAX_REACH, Kind, Series
from moetrack.runtime.telemetry.source import Telemetry
from moetrack.runtime.telemetry.subtitles import Order, read_subtitles
from moetrack.runtime.telemetry.table import read_table

_EQUIVALENT_WIDTH = 34.6
"""Millimetres across a 4:3 sensor with the diagonal of 35 mm film, which is what DJI's focal lengths refer to."""
_LIMITS = {"latitude": 90, "longitude": 360, "yaw": 360, "pitch": 180, "roll": 360}


def read_telemetry(
    path: str | os.PathLike[str],
    *,
    offset: float | None = None,
    ground_height: float | None = None,
    ground_altitude: float | None = None,
    field_of_view: float | None = None,
    camera_yaw: float | None = None,
    camera_pitch: float | None = None,
    coordinate_order: Order | None = None,
) -> "RecordedTelemetry":
    """From a .srt or .csv file, or a video with subtitles beside or inside it. The keywords are `track`'s options.

    Raises InputError, naming all that is missing, unless the file and the keywords make whole poses.
    """
    path = telemetry_file(Path(path))
    path.stat()
    with concerning(path):
        is_table = path.suffix.lower() in (".csv", ".tsv", ".txt")
        columns = _checked(read_table(path) if is_table else read_subtitles(path, coordinate_order))
        if offset is None:
            _require_video_time(columns)
        for name, angle in {"yaw": camera_yaw, "pitch": camera_pitch}.items():
            if angle is not None:
                columns[name] = np.full_like(columns["time"], angle)
        if ground_altitude is not None and ground_height is not None:
            raise InputError("the ground is stated twice; give --ground-height or --ground-altitude")
        base, ground = ("height", ground_height or 0) if ground_altitude is None else ("altitude", ground_altitude)
        lens = _field_of_view(columns, field_of_view)
        _require(columns, base, has_lens=lens is not None, is_table=is_table)
        columns = _checked(columns | {"height": columns[base] - ground, "field_of_view": np.asarray(lens)})
    return RecordedTelemetry(columns, offset or 0, is_lens_nominal=field_of_view is None and "focal_length" in columns)


def telemetry_file(path: Path) -> Path:
    """The subtitles beside a video, if there are any, since reading those inside it takes longer."""
    if path.suffix.lower() in (".srt", ".csv", ".tsv", ".txt") or not path.name:
        return path
    return next(filter(Path.is_file, (path.with_suffix(".SRT"), path.with_suffix(".srt"))), path)


class RecordedTelemetry(Telemetry):
    def __init__(self, columns: dict[str, Vector], offset: float = 0, *, is_lens_nominal: bool = False) -> None:
        self.is_lens_nominal = is_lens_nominal
        """The field of view comes from a focal length, so it holds only for the camera's whole, level picture."""
        self._offset, self._times = offset, columns["time"]
        # A receiver with no fix writes 0, 0.
        has_fix = (columns["latitude"] != 0) | (columns["longitude"] != 0)
        place = np.column_stack([np.where(has_fix, columns["latitude"], math.nan), columns["longitude"]])
        self._parts = {
            "position": self._series("place", place),
            "height": self._series("plain", columns["height"][:, None]),
            "attitude": self._series(
                "quaternion", quaternion_of(columns["yaw"], columns["pitch"], columns.get("roll", 0))
            ),
            "field of view": self._series("plain", columns["field_of_view"][:, None]),
        }
        self._altitude = self._series("plain", columns["altitude"][:, None]) if "altitude" in columns else Series()

    def pose_at(self, time: float) -> Pose | None:
        place, height, attitude, lens = (part.at(time + self._offset) for part in self._parts.values())
        if place is None or height is None or attitude is None or lens is None or not 0 < lens[0] < 180:
            return None
        (yaw, pitch, roll), altitude = angles_of(attitude), self._altitude.at(time + self._offset)
        return Pose(
            latitude=float(place[0]),
            longitude=wrapped(float(place[1])),
            height=float(height[0]),
            yaw=yaw,
            pitch=pitch,
            roll=roll,
            field_of_view=float(lens[0]),
            altitude=None if altitude is None else float(altitude[0]),
        )

    def sampled_near(self, time: float) -> float:
        """Of the part that is least well known then."""
        times = (part.nearest(time + self._offset) - self._offset for part in self._parts.values())
        return max(times, key=lambda one: abs(one - time))

    def what_is_missing(self, time: float) -> str:
        first, last = self._times[[0, -1]] - self._offset
        if not first <= time <= last:
            return f"the video is outside the telemetry, which covers {first:.1f} s to {last:.1f} s of it"
        missing = (name for name, part in self._parts.items() if part.at(time + self._offset) is None)
        return f"the telemetry has no {' or '.join(missing)}"

    def check_picture(self, size: Size) -> None:
        if self.is_lens_nominal and size[1] > size[0]:
            raise InputError("a focal length does not tell how wide an upright picture is; give --field-of-view")

    def _series(self, kind: Kind, values: Vector) -> Series:
        known = np.isfinite(values).all(axis=1)
        times = self._times[known]
        # The last cue lasts as long as the others.
        reach = min(1.5 * float(np.median(np.diff(times))), MAX_REACH) if len(times) > 1 else 0
        return Series(kind, zip(times.tolist(), values[known], strict=True), reach)


def _checked(columns: dict[str, Vector]) -> dict[str, Vector]:
    """In order of time, without the columns that are empty."""
    columns = {name: values for name, values in columns.items() if np.isfinite(values).any()}
    if "time" not in columns:
        raise InputError("it has no times; add a column named time, with the seconds into the video")
    _require_one_clock(columns)
    order = np.argsort(columns["time"], kind="stable")[: np.isfinite(columns["time"]).sum()]
    columns = {name: values[order] for name, values in columns.items()}
    for name, values in columns.items():
        if name == "field_of_view":
            wrong, remedy = (values <= 0) | (values >= 180), "give the degrees across, between 0 and 180"
        else:
            limit = _LIMITS.get(name, math.inf)
            wrong, remedy = np.abs(values) > limit, f"it must be within {limit} degrees of 0"
        for row in np.flatnonzero(wrong)[:1]:
            raise InputError(f"the {name.replace('_', ' ')} at {columns['time'][row]:g} s is {values[row]:g}; {remedy}")
    return columns


def _require_one_clock(columns: dict[str, Vector]) -> None:
    """Sorting would mix two recordings, and of rows with the same time only the last would count."""
    rows = np.isfinite(columns["time"] + columns.get("latitude", 0))
    times = columns["time"][rows]
    steps = np.diff(times)
    if (steps > 0).any():  # Newest first is an order too.
        for row in np.flatnonzero(steps < -MAX_GAP)[:1]:
            raise InputError(
                f"its time goes back from {times[row]:g} s to {times[row + 1]:g} s; "
                "give the telemetry of one recording, in order of time"
            )
    values = np.nan_to_num(np.column_stack(list(columns.values()))[rows])
    if 3 * ((steps == 0) & np.diff(values, axis=0).any(axis=1)).sum() > len(steps):
        raise InputError("many of its rows differ but have the same time; write the times with more decimals")


def _require_video_time(columns: dict[str, Vector]) -> None:
    """A log that says when the camera was recording covers the whole flight, and counts from its start."""
    if (is_recording := columns.get("is_recording")) is None:
        return
    known = np.isfinite(is_recording)
    starts = columns["time"][known][np.diff(is_recording[known] > 0, prepend=0) > 0].tolist()
    if starts != [0]:
        listed = f"videos start at {', '.join(f'{one:g}' for one in starts[:10])} s" if starts else "no video starts"
        raise InputError(f"it is a flight's log, in which {listed}; give this video's start as --telemetry-offset")


def _field_of_view(columns: dict[str, Vector], given: float | None) -> Vector | None:
    """`given` is for a zoom of 1, or for the first cue where only the zoom's changes are known."""
    zoom = columns.get("zoom", columns.get("focal_length", columns.get("relative_zoom")))
    if zoom is not None:
        zoom = np.where(zoom > 0, zoom, math.nan)
        zoom = zoom if np.isfinite(zoom).any() else None
    if given is None:
        if "focal_length" in columns and zoom is not None:
            return zoomed(90, zoom / (_EQUIVALENT_WIDTH / 2))
        return columns.get("field_of_view")
    if "field_of_view" in columns:
        raise InputError("it states the field of view itself; leave out --field-of-view")
    if zoom is None:
        return np.full_like(columns["time"], given)
    return zoomed(given, zoom if "zoom" in columns else zoom / zoom[np.isfinite(zoom)][0])


def _require(columns: dict[str, Vector], base: str, *, has_lens: bool, is_table: bool) -> None:
    def column(name: str) -> str:
        return f", or a column named {name}" * is_table

    if not {"latitude", "longitude"} <= columns.keys() or not np.nan_to_num(columns["latitude"]).any():
        raise InputError("it holds no position, as when a drone has no satellite fix; track without --telemetry")
    lacks = {}
    if base not in columns:
        if base == "altitude":
            lacks["the altitude"] = f"--ground-height in place of --ground-altitude{column('altitude')}"
        elif "altitude" in columns:
            lacks["the height above the take-off point"] = f"--ground-altitude{column('height')}"
        else:
            lacks["the height"] = "a CSV file with a column named height"
    for angle in ("yaw", "pitch"):
        if angle not in columns:
            lacks[f"the camera's {angle}"] = f"--camera-{angle} if it never changed{column(f'camera_{angle}')}"
    if not has_lens:
        lacks["the field of view"] = f"--field-of-view{column('field_of_view')}"
    if lacks:
        raise InputError(f"it lacks {' and '.join(lacks)}; give {'; and '.join(lacks.values())}")
