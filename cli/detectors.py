"""The options that choose a detector, and those that say what `track` does with it."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.runtime.detection.start import Start
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Expert, Modality

if TYPE_CHECKING:
    from moetrack.runtime.detection.detector import Detector
    from moetrack.runtime.multi_tracker import MultiTracker
    from moetrack.runtime.session import RecordedDetections

_FIND_INTERVAL = 2.0
"""In seconds, which is about what one look takes."""


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Detectors", **settings)


@dataclass(frozen=True, kw_only=True)
class DetectorOptions:
    find: Annotated[str | None, _option("Look for what these words describe.", metavar="TEXT")] = None
    warm_spots: Annotated[bool, _option("Look for small, warm things in the thermal picture.", "--warm-spots")] = False
    detections: Annotated[Path | None, _option("Use those in this file, which is MOTChallenge's det.txt.")] = None

    def __post_init__(self) -> None:
        if self.count > 1:
            raise InputError("--find, --warm-spots and --detections each choose the detector; give only one")

    @property
    def count(self) -> int:
        return (self.find is not None) + self.warm_spots + (self.detections is not None)

    def check(self, cameras: Collection[Modality], expert: Expert | None = None) -> None:
        if self.warm_spots and ("tir" not in cameras or expert == "rgb"):
            raise InputError("--warm-spots needs the thermal camera; give --tir, and leave out --expert rgb")

    def open(self, threads: int | None) -> "Detector | None":
        if self.find is not None:
            from moetrack.cli.find import open_finder

            return open_finder(self.find, threads)
        if self.warm_spots:
            from moetrack.runtime.detection.warm_spots import WarmSpots

            return WarmSpots()
        if self.detections:
            from moetrack.evaluation.mot.detection_file import DetectionFile

            return DetectionFile(self.detections)
        return None


@dataclass(frozen=True, kw_only=True)
class StartOptions:
    start_on: Annotated[
        Start | None, _option("The detections that start targets.", show_default="best with --find, otherwise all")
    ] = None
    start_score: Annotated[float | None, _option("Weaker detections confirm targets, but start none.")] = None
    detect_every: Annotated[
        float | None,
        _option("The least time between two looks.", metavar="SECONDS", min=0, show_default="0.3; 2 with --find"),
    ] = None

    def chosen_for(self, detectors: DetectorOptions) -> Start | None:
        """None without a detector."""
        if not detectors.count:
            if self != StartOptions():
                raise InputError(
                    "there is no detector to start on; give --find TEXT, --warm-spots or --detections FILE"
                )
            return None
        if detectors.detections and self.detect_every is not None:
            raise InputError("a file's detections are used on every frame that has them; leave out --detect-every")
        return self.start_on or ("all" if detectors.find is None else "best")

    def attach(
        self, detectors: DetectorOptions, tracker: "MultiTracker", threads: int | None, *, is_live: bool
    ) -> "RecordedDetections | None":
        """A file needs no pictures, so its detections go to the session instead."""
        if not (start := self.chosen_for(detectors)):
            return None
        from moetrack.evaluation.mot.detection_file import DetectionFile

        detector = detectors.open(threads)
        tracker.use_detector(
            None if isinstance(detector, DetectionFile) else detector,
            start=start,
            interval=_FIND_INTERVAL if self.detect_every is None and detectors.find else self.detect_every,
            delay=None if is_live else 0,
            start_score=-math.inf if self.start_score is None else self.start_score,
        )
        return detector.at if isinstance(detector, DetectionFile) else None
