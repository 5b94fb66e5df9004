"""A sequence in which everyone is labelled."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moetrack.evaluation.measures import Flags
from moetrack.evaluation.mot.files import CLASSES, PEDESTRIAN, Rows, read_rows
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.files import Frames, open_frames
from moetrack.runtime.text import read_text


@dataclass(frozen=True)
class MotSequence(LabelledSequence):
    """Has `labels` in place of one target's `truth`."""

    @cached_property
    def labels(self) -> Rows:
        """Every row of the ground truth, scored or not."""
        labels = read_rows(self.truth_file)
        if self.layout.distractor_classes and not labels.has_classes:
            raise InputError(
                f"{self.truth_file} has classes outside {self.layout.name}'s {CLASSES[0]} to {CLASSES[-1]};"
                " give --benchmark MOT15 to ignore that column"
            )
        self.check_frames(labels, self.truth_file)
        return labels

    @cached_property
    def people(self) -> Rows:
        """The rows that are scored."""
        people = self.labels[self.is_scored(self.labels)]
        if not len(people):
            raise InputError(
                f"{self.truth_file} has no row to score, which is one whose seventh number is not 0 and whose class is"
                " 1; give --benchmark MOT15 to score every class"
            )
        return people

    @cached_property
    def rgb(self) -> Frames | None:
        return self._camera("rgb")

    @cached_property
    def tir(self) -> Frames | None:
        return self._camera("tir")

    @cached_property
    def fps(self) -> float | None:
        return self._stated("frameRate") or self.cameras()[0].fps

    def is_scored(self, labels: Rows) -> Flags:
        is_person = labels.classes == PEDESTRIAN if self.layout.distractor_classes else True
        return np.asarray((np.trunc(labels.confidence) != 0) & is_person)

    def check_frames(self, rows: Rows, source: object) -> None:
        if (length := self._stated("seqLength")) and (last := rows.frames.max(initial=0)) > length:
            raise InputError(
                f"{source} has a box on frame {last}, but seqinfo.ini gives {self.name} {length:g} frames;"
                " check that they are of the same sequence"
            )

    def _stated(self, key: str) -> float | None:
        info = self.folder / "seqinfo.ini"
        found = info.exists() and re.search(rf"^\s*{key}\s*[=:]\s*(\d+\.?\d*)", read_text(info), re.I | re.M)
        return float(found[1]) if found else None

    def _camera(self, modality: Modality) -> Frames | None:
        if (path := self.picture_path(modality)) is None:
            return None
        frames, needed = open_frames(path), self._stated("seqLength") or self.labels.frames.max(initial=0)
        if len(frames) < needed:
            raise InputError(f"{path} has {len(frames)} of {self.name}'s {needed:g} frames; copy the sequence again")
        return frames
