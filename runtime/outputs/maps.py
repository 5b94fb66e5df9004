"""The flight and the targets' tracks as GeoJSON or KML. The file is a whole document while it grows."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from xml.sax.saxutils import escape

from moetrack.runtime.outputs.formats import one_line
from moetrack.runtime.outputs.lines import LineFile
from moetrack.runtime.outputs.log import measures_of, unix_time
from moetrack.runtime.outputs.step import Step

POINT_SECONDS = 0.5
GAP_SECONDS = 2.0
"""Without a position, after which a line is not continued."""
_LINE_POINTS = 600
"""A line is rewritten until it ends, so a long track is cut into lines that join."""
_SAVE_SECONDS = 2.0

_Place = tuple[float, float]
"""Longitude and latitude, which is both formats' order."""


@dataclass(frozen=True)
class Feature:
    """A line, or a point if it has one place."""

    name: str
    places: list[_Place]
    properties: Mapping[str, object]


@dataclass(frozen=True)
class MapFormat:
    start: str
    text_of: Callable[[Feature], str]
    separator: str
    end: str


def _geojson(feature: Feature) -> str:
    kind, coordinates = ("LineString", feature.places) if feature.places[1:] else ("Point", feature.places[0])
    geometry, properties = {"type": kind, "coordinates": coordinates}, {"name": feature.name, **feature.properties}
    return json.dumps({"type": "Feature", "geometry": geometry, "properties": properties})


def _xml(value: object) -> str:
    """In ASCII, as the JSON is, so that a text's length is its size in the file."""
    return escape(one_line(str(value))).encode("ascii", "xmlcharrefreplace").decode()


def _kml(feature: Feature) -> str:
    data = "".join(
        f'<Data name="{name}"><value>{_xml(value)}</value></Data>'
        for name, value in feature.properties.items()
        if value is not None
    )
    coordinates = f"<coordinates>{' '.join(f'{x:.7f},{y:.7f}' for x, y in feature.places)}</coordinates>"
    line, point = f"<LineString><tessellate>1</tessellate>{coordinates}</LineString>", f"<Point>{coordinates}</Point>"
    geometry = line if feature.places[1:] else point
    return f"<Placemark><name>{_xml(feature.name)}</name><ExtendedData>{data}</ExtendedData>{geometry}</Placemark>"


GEOJSON = MapFormat('{"type": "FeatureCollection", "features": [\n', _geojson, ",\n", "\n]}\n")
KML = MapFormat(
    '<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>\n',
    _kml,
    "\n",
    "\n</Document></kml>\n",
)


@dataclass
class _Line:
    times: list[float] = field(default_factory=list)
    places: list[_Place] = field(default_factory=list)

    def add(self, time: float, place: _Place) -> None:
        """The newest place always ends the line, and stays once it is far enough in time from the one before."""
        if len(self.times) > 1 and self.times[-1] - self.times[-2] < POINT_SECONDS:
            del self.times[-1], self.places[-1]
        self.times.append(time)
        self.places.append(place)

    def feature(self, target: int | None, name: str) -> Feature:
        kind = "flight" if target is None else "track"
        # GDAL would take a property named "id" for the feature's own, which must be unique.
        properties = {"kind": kind, "target": target, "start": self.times[0], "end": self.times[-1]}
        return Feature(name, self.places, properties)


class _MapFile(LineFile):
    def replace_end(self, size: int, text: str) -> None:
        if size:
            self._file.truncate(self._file.seek(-size, os.SEEK_END))
        self.write(text)


class MapWriter:
    """Lines that have ended are written once. The rest follows them, and is replaced every few seconds."""

    def __init__(self, path: Path, form: MapFormat) -> None:
        self._file, self._form = _MapFile(path), form
        self._lines: dict[int | None, _Line] = {}
        """By target, and the flight's under None."""
        self._names: dict[int | None, str] = {None: "flight"}
        self._last_seen: dict[int, Feature] = {}
        self._ended: list[Feature] = []
        self._has_features, self._tail_bytes, self._next_save = False, 0, 0.0
        self._file.write(form.start)

    def write(self, step: Step) -> None:
        time = round(step.video_time or 0, 3) if step.time is None else unix_time(step.time)
        if step.pose:
            self._add(None, time, step.pose.longitude, step.pose.latitude)
        for number, target in step.targets.items():
            if (position := target.position) and target.state == "tracking":
                name = self._names[number] = f"target {number}" + (f" ({target.label})" if target.label else "")
                place = self._add(number, time, position.longitude, position.latitude)
                properties = {"kind": "last seen", "target": number, "time": time, **measures_of(position)}
                self._last_seen[number] = Feature(f"{name}, last seen", [place], properties)
        if self._file.can_rewind and monotonic() >= self._next_save:
            self._next_save = monotonic() + _SAVE_SECONDS
            self._save()

    def close(self) -> None:
        with closing(self._file):
            self._save()

    def _add(self, target: int | None, time: float, longitude: float, latitude: float) -> _Place:
        place, line = (round(longitude, 7), round(latitude, 7)), self._lines.setdefault(target, _Line())
        if line.times:
            # A line across the antimeridian would be drawn the long way round.
            is_broken = time - line.times[-1] > GAP_SECONDS or abs(longitude - line.places[-1][0]) > 180
            if is_broken or len(line.times) > _LINE_POINTS:
                self._ended.append(line.feature(target, self._names[target]))
                line = self._lines[target] = _Line() if is_broken else _Line(line.times[-1:], line.places[-1:])
        line.add(time, place)
        return place

    def _save(self) -> None:
        ended, has_features = self._text(self._ended, self._has_features), self._has_features or bool(self._ended)
        growing = [line.feature(target, self._names[target]) for target, line in self._lines.items()]
        tail = self._text([*growing, *self._last_seen.values()], has_features) + self._form.end
        replaced, self._tail_bytes = self._tail_bytes, 0  # A write that fails leaves no tail.
        self._file.replace_end(replaced, ended + tail)
        self._ended, self._has_features, self._tail_bytes = [], has_features, len(tail)

    def _text(self, features: list[Feature], follows_others: bool) -> str:
        lead = [""] if follows_others and features else []
        return self._form.separator.join([*lead, *map(self._form.text_of, features)])
