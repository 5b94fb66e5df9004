"""The options that choose a detector, and those that say what `track` does with it."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moetrack.cli.find import FindOptions
from moetrack.runtime.detection.start import Start
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Expert, Modality

if TYPE_CHECKING:
    from moetrack.runtime.detection.detector import Detector
    from moetrack.runtime.detection.setup import DetectorSetup


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Detectors", **settings)


@dataclass(frozen=True, kw_only=True)
class DetectorOptions(FindOptions):
    warm_spots: Annotated[bool, _option("Look for small, warm things in the thermal picture.", "--warm-spots")] = False
    warm_threshold: Annotated[
        float | None, _option("A warm spot's least score. Less finds fainter ones.", show_default="0.5", min=0, max=1)
    ] = None
    detections: Annotated[Path | None, _option("Use those in this file, which is MOTChallenge's det.txt.")] = None

    def __post_init__(self) -> None:
        if self.count > 1:
            raise InputError("--find, --warm-spots and --detections each choose the detector; give only one")
        if self.warm_threshold in (0, 1):
            raise InputError(f"--warm-threshold is {self.warm_threshold:g}; give a score between 0 and 1")

    @property
    def count(self) -> int:
        return (self.find is not None) + self.warm_spots + (self.detections is not None)

    def check(self, cameras: Collection[Modality], expert: Expert | None = None) -> None:
        if self.warm_spots and ("tir" not in cameras or expert == "rgb"):
            raise InputError("--warm-spots needs the thermal camera; give --tir, and leave out --expert rgb")

    def open(self, device: str, threads: int | None, *, has_page: bool = False) -> "Detector | None":
        """On a page, words may be typed later, so the options for them are not refused."""
        if self.warm_threshold and not (self.warm_spots or has_page):
            raise InputError("--warm-threshold does nothing without --warm-spots; give it, or leave this out")
        if (self.find is not None or not has_page) and (finder := self.open_finder(device, threads)):
            return finder
        if self.warm_spots:
            return self.open_warm_spots()
        if self.detections:
            from moetrack.evaluation.mot.detection_file import DetectionFile

            return DetectionFile(self.detections)
        return None

    def open_warm_spots(self) -> "Detector":
        from moetrack.runtime.detection.warm_spots import WarmSpots

        return WarmSpots(self.warm_threshold or WarmSpots.min_score)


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

    def setup(self, detectors: DetectorOptions, detector: "Detector | None") -> "DetectorSetup | None":
        if not (start := self.chosen_for(detectors)):
            return None
        from moetrack.evaluation.mot.detection_file import DetectionFile
        from moetrack.runtime.detection.setup import DetectorSetup

        score = -math.inf if self.start_score is None else self.start_score
        if isinstance(detector, DetectionFile):
            return DetectorSetup(start=start, start_score=score, recorded=detector.at)
        return DetectorSetup(detector, start, self.detect_every, score)
