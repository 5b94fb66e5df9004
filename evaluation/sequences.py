"""One labelled sequence. Its files are read when first needed, so scoring needs no pictures."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from moetrack.evaluation.box_files import read_boxes, read_numbers
from moetrack.evaluation.layouts import Layout
from moetrack.evaluation.measures import Flags, Floats, Indices, has_area
from moetrack.evaluation.picture_paths import find_pictures
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import MODALITIES, Expert, Modality
from moetrack.runtime.sources.files import Frames, Picture, open_frames
from moetrack.runtime.sources.frames import Decoded
from moetrack.runtime.sources.pairs import PairedFrames
from moetrack.runtime.sources.samples import AnyPicture, as_visible
from moetrack.runtime.text import read_text

_BACKWARD_CHUNK = 32


@dataclass(frozen=True)
class Truth:
    """One row for each labelled frame."""

    frames: Indices
    boxes: Floats
    """x, y, w, h in the visible picture, or the only one."""
    thermal_boxes: Floats | None
    """Where the thermal picture has a ground truth of its own."""
    present: Flags


@dataclass(frozen=True)
class LabelledSequence:
    name: str
    layout: Layout
    folder: Path
    truth_file: Path

    @cached_property
    def truth(self) -> Truth:
        layout = self.layout
        boxes, thermal_boxes = read_boxes(self.truth_file, corners=layout.corners), None

        def matching(name: str, read: Callable[[Path], Floats]) -> Floats:
            rows = read(self.folder / name)
            if len(rows) != len(boxes):
                raise InputError(
                    f"{self.folder / name} has {len(rows)} entries and {self.truth_file.name} has {len(boxes)};"
                    " copy the sequence again"
                )
            return rows

        if layout.thermal_truth:
            thermal_boxes = matching(layout.thermal_truth, partial(read_boxes, corners=layout.corners))
        present = has_area(boxes)
        for name in layout.hidden_if_set:
            present &= matching(name, read_numbers) == 0
        for name in layout.hidden_if_zero:
            present &= matching(name, read_numbers) != 0
        return Truth(np.arange(len(boxes)) * layout.stride, boxes, thermal_boxes, present)

    @cached_property
    def boxes(self) -> Floats:
        """[frames, 4]: the truth's boxes, with zeros on the frames between those that are labelled."""
        frames = (self.rgb or self.tir) if self.layout.stride > 1 else None
        boxes = np.zeros((len(frames) if frames else self.truth.frames[-1] + 1, 4))
        boxes[self.truth.frames] = self.truth.boxes
        return boxes

    @cached_property
    def present(self) -> Flags:
        """[frames]: labelled, and showing the target."""
        present = np.zeros(len(self.boxes), bool)
        present[self.truth.frames] = self.truth.present
        return present

    @cached_property
    def rgb(self) -> Frames | None:
        return self._checked("rgb")

    @cached_property
    def tir(self) -> Frames | None:
        return self._checked("tir")

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height of the pictures. GOT-10k states them; otherwise a picture is read."""
        meta = self.folder / "meta_info.ini"
        if meta.exists() and (stated := re.search(r"resolution: \((\d+), (\d+)\)", read_text(meta))):
            return int(stated[1]), int(stated[2])
        height, width = next(self.cameras()[0].at([0])).shape[:2]
        return width, height

    @property
    def description_file(self) -> Path | None:
        files = (self.folder / name.format(sequence=self.name) for name in self.layout.descriptions)
        return next(filter(Path.is_file, files), None)

    @property
    def description(self) -> str:
        """The words that a language-tracking benchmark gives for the target."""
        if (file := self.description_file) is None:
            names = " or ".join(name.format(sequence=self.name) for name in self.layout.descriptions)
            raise InputError(f"{self.folder} has no description of its target; write one in {names}")
        if not (lines := read_text(file).strip().splitlines()):
            raise InputError(f"{file} is empty; describe the target in its first line")
        return " ".join(lines[0].split())

    def could_have(self, frames: int) -> bool:
        """Whether the truth has the right number of rows for so many frames."""
        return len(range(0, frames, self.layout.stride)) == len(self.truth.boxes)

    def cameras(self) -> list[Frames]:
        """The visible one first. Raises InputError if there is none."""
        cameras = [camera for camera in (self.rgb, self.tir) if camera]
        if not cameras:
            names = ", ".join(self.layout.rgb + self.layout.tir).replace(".", "the folder itself")
            raise InputError(f"{self.folder} has no pictures; put a video or frames at one of: {names}")
        return cameras

    def require_cameras_of(self, expert: Expert | None) -> None:
        for modality, camera in zip(MODALITIES, (self.rgb, self.tir), strict=True):
            if camera is None and expert in (modality, "fused"):
                raise InputError(
                    f"{self.folder} has no {modality} pictures, which the {expert} expert needs;"
                    " leave out the sequence, or the choice of expert"
                )

    def pairs(self, frames: range) -> PairedFrames:
        """These frames of both cameras, forward or backward, decoded ahead."""
        self.cameras()
        return PairedFrames(
            self.rgb and _Excerpt(self.rgb, frames, "rgb"), self.tir and _Excerpt(self.tir, frames, "tir")
        )

    def picture_path(self, modality: Modality) -> Path | None:
        return find_pictures(self.folder, self.layout, modality, self.name)

    def _checked(self, modality: Modality) -> Frames | None:
        path = self.picture_path(modality)
        if path is None:
            return None
        frames, rows = open_frames(path), len(self.truth.boxes)
        first = self.layout.first_frames.get(self.name)
        if first is not None and first - 1 + rows <= len(frames):
            return _Excerpt(frames, range(first - 1, first - 1 + rows), modality)
        if not self.could_have(len(frames)):
            spacing = f" (one for every {self.layout.stride} frames)" if self.layout.stride > 1 else ""
            raise InputError(
                f"{path} has {len(frames)} frames, but {self.truth_file} has {rows} boxes{spacing};"
                " copy the sequence again, or write 0,0,0,0 for each frame without the target"
            )
        return _Excerpt(frames, range(len(frames)), modality)


class _Excerpt:
    """Consecutive frames of one camera's recording."""

    def __init__(self, whole: Frames, span: range, modality: Modality) -> None:
        self.path, self.fps = whole.path, whole.fps
        self._whole, self._span, self._modality = whole, span, modality

    def __len__(self) -> int:
        return len(self._span)

    def __iter__(self) -> Iterator[Picture]:
        return self.at(range(len(self)))

    def at(self, indices: Sequence[int]) -> Iterator[Picture]:
        return self._read(self._whole.at, [self._span[index] for index in indices])

    def decoded(self, indices: Sequence[int]) -> Iterator[Decoded]:
        return self._read(self._whole.decoded, [self._span[index] for index in indices])

    def _read(self, read: Callable[[Sequence[int]], Iterator[AnyPicture]], frames: list[int]) -> Iterator[AnyPicture]:
        if self._span.step > 0:
            pictures = read(frames)
        else:  # A video decodes only forward, so going backward one frame at a time would decode each many times.
            chunks = (frames[start : start + _BACKWARD_CHUNK] for start in range(0, len(frames), _BACKWARD_CHUNK))
            pictures = (picture for chunk in chunks for picture in reversed(list(read(chunk[::-1]))))
        return map(as_visible, pictures) if self._modality == "rgb" else pictures
