"""Tracks in CVAT's XML for video, version 1.1."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from xml.sax.saxutils import escape, quoteattr

from moetrack.runtime.geometry import Size
from moetrack.runtime.outputs.boxes import decimal
from moetrack.runtime.outputs.formats import DEFAULT_LABEL, one_line
from moetrack.runtime.outputs.step import Step
from moetrack.runtime.result import Box

_HEAD = """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <version>1.1</version>
  <meta>
    <task>
      <mode>interpolation</mode>
      <labels>{labels}</labels>
      <original_size><width>{0}</width><height>{1}</height></original_size>
    </task>
  </meta>
"""


class CvatWriter:
    """The file goes track by track, so the boxes wait in a temporary database until `close`.

    CVAT carries a box on to later frames until it is marked as outside. `goes_on_after` says whether the recording has
    a frame after a time, which then needs that mark.
    """

    def __init__(
        self,
        write: Callable[[str], object],
        labels: Mapping[int, str],
        size: Size,
        goes_on_after: Callable[[float], bool],
    ) -> None:
        self._write, self._labels, self._size, self._goes_on_after = write, dict(labels), size, goes_on_after
        self._waiting = sqlite3.connect("")
        self._waiting.execute("CREATE TABLE boxes (track INTEGER, element TEXT)")
        self._last: Step | None = None

    def write(self, step: Step) -> None:
        self._end_tracks(step if self._last and step.index == self._last.index + 1 else None)
        for number, target in step.targets.items():
            if target.box:
                if number not in self._labels:
                    self._labels[number] = one_line(target.label or "") or DEFAULT_LABEL
                self._add(number, step.index, target.box, is_occluded=target.state != "tracking")
        self._last = step

    def close(self) -> None:
        with closing(self._waiting):
            if self._last and self._goes_on_after(self._last.video_time or 0):
                self._end_tracks(None)
            names = sorted(set(self._labels.values())) or [DEFAULT_LABEL]
            labels = "".join(f"<label><name>{escape(name)}</name></label>" for name in names)
            self._write(_HEAD.format(*self._size, labels=labels))
            rows = self._waiting.execute("SELECT track, element FROM boxes ORDER BY track, rowid")
            for number, boxes in groupby(rows, itemgetter(0)):
                label = quoteattr(self._labels[number])
                self._write(f'  <track id="{number}" label={label} source="semi-auto">\n')
                for _, element in boxes:
                    self._write(element)
                self._write("  </track>\n")
            self._write("</annotations>\n")

    def _end_tracks(self, following: Step | None) -> None:
        if not self._last:
            return
        continuing = {number for number, target in following.targets.items() if target.box} if following else set()
        for number, target in self._last.targets.items():
            if target.box and number not in continuing:
                self._add(number, self._last.index + 1, target.box, is_outside=True)

    def _add(self, number: int, frame: int, box: Box, *, is_occluded: bool = False, is_outside: bool = False) -> None:
        x, y, w, h = box
        corners = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*map(decimal, (x, y, x + w, y + h)))
        # CVAT reads only key frames, and interpolates the rest.
        flags = f'keyframe="1" outside="{is_outside:d}" occluded="{is_occluded:d}"'
        element = f'    <box frame="{frame}" {flags} {corners}/>\n'
        self._waiting.execute("INSERT INTO boxes VALUES (?, ?)", (number, element))
