"""Reads the telemetry that DJI's cameras write as subtitles, in a SubRip file or inside the video."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import av
import numpy as np
from av.stream import Discard

from moetrack.runtime.errors import InputError
from moetrack.runtime.geo.attitude import Vector
from moetrack.runtime.sources.metadata import ANY_METADATA

Order = Literal["lat,lon", "lon,lat"]

_NUMBER = r"[-+]?\d+(?:\.\d+)?"
_NAMES = {
    "latitude": "latitude",
    "longitude": "longitude",
    "longtitude": "longitude",
    "rel_alt": "height",
    "BAROMETER": "height",
    "H": "height",
    "abs_alt": "altitude",
    "altitude": "altitude",
    "gb_yaw": "yaw",
    "gb_pitch": "pitch",
    "gb_roll": "roll",
    "focal_len": "focal_length",
    "dzoom_ratio": "digital_zoom",
}
_FIELD = re.compile(rf"(?<![\w.])({'|'.join(_NAMES)})(?:\s*:\s*|\s+)({_NUMBER})(?![\d.]|,\d)(ft)?")
_WHOLE_UNITS = {"focal_length": 0.1, "digital_zoom": 1e-4}
"""Older cameras write these without a decimal point, in smaller units."""
_GPS = re.compile(rf"(?:GPS|RTK)\s*\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*[,)]")
_GIMBAL = re.compile(rf"G\.PRY\s*\(\s*({_NUMBER})[^,]*,\s*({_NUMBER})[^,]*,\s*({_NUMBER})")
_DIALECTS: dict[str, Order] = {r"GPS\([^)]*\dM\)\s+BAROMETER": "lat,lon", r"GPS \([^)]*\),.* D .*, H ": "lon,lat"}
"""Of those that do not name the two, the Matrice 300's, and the Mavic Mini's and Phantom 4's."""


def read_subtitles(path: Path, order: Order | None) -> dict[str, Vector]:
    """Columns by name, with NaN where a cue lacks a value."""
    cues = list(_cues(path))
    rows = [{"time": time, **_fields(text)} for time, text in cues]
    columns = {name: np.array([row.get(name, math.nan) for row in rows]) for name in set().union(*rows)}
    if "first" in columns:
        pair = columns.pop("first"), columns.pop("second")
        is_latitude_first = (
            order or _order_of(*pair, next(text for _, text in cues if _GPS.search(text)))
        ) == "lat,lon"
        columns["latitude"], columns["longitude"] = pair if is_latitude_first else pair[::-1]
    if "latitude" not in columns:
        raise InputError("its subtitles hold no position; give DJI's telemetry subtitles, or a CSV file")
    if (zoom := columns.pop("digital_zoom", None)) is not None:
        _apply_digital_zoom(columns, zoom)
    return columns


def _cues(path: Path) -> Iterator[tuple[float, str]]:
    """Each one's start in seconds, and its text."""
    is_subrip = path.suffix.lower() == ".srt"
    try:
        # An absolute path, or FFmpeg would take "vol:12.mp4" for a URL.
        with av.open(str(path.absolute()), format="srt" if is_subrip else None, **ANY_METADATA) as file:
            if not file.streams.subtitles:
                raise InputError("it has no subtitles, inside or beside it; name the .srt or .csv file")
            stream, video = file.streams.subtitles[0], next(iter(file.streams.video), None)
            origin = float((video.start_time or 0) * (video.time_base or 0)) if video else 0
            for other in file.streams:
                if other is not stream:
                    other.discard = Discard.all
            # FFmpeg sorts a SubRip file's cues by time, which would hide that two files were joined.
            packets = file.demux(stream)
            for packet in sorted(packets, key=lambda one: one.pos or 0) if is_subrip else packets:
                # MP4 puts a cue's length before its text, and fills pauses with empty cues.
                text = bytes(packet)[2 * (stream.codec_context.name == "mov_text") :].decode(errors="replace")
                if text and packet.pts is not None:
                    yield float(packet.pts * packet.time_base) - origin, text
    except av.FFmpegError as error:
        raise InputError(f"it cannot be read ({error.strerror}); give a .srt or .csv file, or a video") from None


def _fields(text: str) -> dict[str, float]:
    fields = {}
    for key, number, feet in _FIELD.findall(text):
        name = _NAMES[key]
        fields[name] = float(number) * (0.3048 if feet else 1 if "." in number else _WHOLE_UNITS.get(name, 1))
    if found := _GPS.search(text):
        fields["first"], fields["second"] = map(float, found.groups())
    if found := _GIMBAL.search(text):
        fields["pitch"], fields["roll"], fields["yaw"] = map(float, found.groups())
    return fields


def _order_of(first: Vector, second: Vector, cue: str) -> Order:
    if (np.abs(first) > 90).any():
        return "lon,lat"
    if (np.abs(second) > 90).any():
        return "lat,lon"
    for dialect, order in _DIALECTS.items():
        if re.search(dialect, cue):
            return order
    raise InputError("GPS(a, b) does not say which is the latitude; give --coordinate-order lat,lon or lon,lat")


def _apply_digital_zoom(columns: dict[str, Vector], zoom: Vector) -> None:
    """Whether the focal length includes the digital zoom shows only when that changes."""
    if (focal := columns.get("focal_length")) is None:
        columns["relative_zoom"] = zoom
    elif (changes := np.abs(np.diff(zoom)) > 0).any():
        if np.mean(np.diff(focal)[changes] == 0) > 0.5:
            columns["focal_length"] = focal * zoom
    elif (np.abs(zoom - 1) > 0.01).any():
        columns["relative_zoom"] = columns.pop("focal_length")
