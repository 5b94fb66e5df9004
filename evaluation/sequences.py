"""One labelled sequence. Its files are read when first needed, so scoring needs no pictures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from moetrack.evaluation.box_files import Flags, Floats, read_boxes, read_numbers, read_text
from moetrack.evaluation.layouts import Layout
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.frames import Frames, Picture

VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".ts", ".wmv")


@dataclass(frozen=True)
class LabelledSequence:
    name: str
    layout: Layout
    folder: Path
    truth_file: Path

    @cached_property
    def boxes(self) -> Floats:
        """[frames, 4] of x, y, w, h in the visible picture, or the only one. Zeros on unlabelled frames."""
        return self._per_frame(self._truth_rows)

    @cached_property
    def thermal_boxes(self) -> Floats | None:
        """Where the thermal picture has a ground truth of its own."""
        if self.layout.thermal_truth is None:
            return None
        path = self.folder / self.layout.thermal_truth
        return self._per_frame(self._beside_truth(path, read_boxes(path, corners=self.layout.corners)))

    @cached_property
    def labelled(self) -> Flags:
        return np.asarray(np.arange(len(self.boxes)) % self.layout.stride == 0)

    @cached_property
    def present(self) -> Flags:
        """Frames that are labelled and show the target."""
        present = (self.boxes[:, 2] > 0) & (self.boxes[:, 3] > 0)
        for name in self.layout.hidden_if_set + self.layout.hidden_if_zero:
            is_set = self._beside_truth(self.folder / name, read_numbers(self.folder / name)) != 0
            present &= is_set if name in self.layout.hidden_if_zero else ~is_set
        return np.asarray(present)

    @cached_property
    def rgb(self) -> Frames | None:
        return self._checked("rgb")

    @cached_property
    def tir(self) -> Frames | None:
        return self._checked("tir")

    def picture_path(self, modality: Modality) -> Path | None:
        names = self.layout.rgb if modality == "rgb" else self.layout.tir
        flag = self.layout.view_flag
        if flag and (self.folder / flag).exists() and (view := read_text(self.folder / flag).strip()) != modality:
            names = (f"{view}_ref", *names)
        video = re.sub(r"_\d+$", "", self.name)
        for name in names:
            path = self.folder / name.format(video=video)
            if path.is_dir() and (name != "." or any(path.glob("*[0-9].[jJpPbBtT][pPnNmMiI]*"))):
                return path
            for file in sorted(self.folder.glob(f"{name}.*")) if name.isalpha() else ():
                if file.suffix.lower() in VIDEO_SUFFIXES:
                    return file
        return None

    @cached_property
    def _truth_rows(self) -> Floats:
        return read_boxes(self.truth_file, corners=self.layout.corners)

    def _beside_truth(self, path: Path, rows: Floats) -> Floats:
        if len(rows) != len(self._truth_rows):
            raise InputError(
                f"{path} has {len(rows)} entries and {self.truth_file.name} has {len(self._truth_rows)};"
                " copy the sequence again"
            )
        return rows

    def _per_frame(self, rows: Floats) -> Floats:
        stride = self.layout.stride
        if stride == 1:
            return rows
        frames = self.rgb or self.tir
        boxes = np.zeros((len(frames) if frames else (len(rows) - 1) * stride + 1, 4))
        boxes[::stride] = rows
        return boxes

    def _checked(self, modality: Modality) -> Frames | None:
        from moetrack.runtime.sources.files import open_frames  # OpenCV is slow to load, and scoring does without.

        path = self.picture_path(modality)
        if path is None:
            return None
        frames, rows = open_frames(path), len(self._truth_rows)
        first = self.layout.first_frames.get(self.name)
        if first is not None and first - 1 + rows <= len(frames):
            return _Excerpt(frames, range(first - 1, first - 1 + rows))
        labelled = len(range(0, len(frames), self.layout.stride))
        if labelled != rows:
            raise InputError(
                f"{path} has {len(frames)} frames, which need {labelled} boxes, but {self.truth_file} has {rows};"
                " copy the sequence again, or write 0,0,0,0 for each frame without the target"
            )
        return frames


class _Excerpt:
    """Consecutive frames of a longer recording."""

    def __init__(self, whole: Frames, span: range) -> None:
        self.path, self.fps = whole.path, whole.fps
        self._whole, self._span = whole, span

    def __len__(self) -> int:
        return len(self._span)

    def __iter__(self) -> Iterator[Picture]:
        return self._whole.at(self._span)

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        return self._whole.at([self._span[index] for index in indices])
