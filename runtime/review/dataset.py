"""Reviewed tracks as a data set for `train` and `eval`.

Each unbroken stretch of trusted boxes is a sequence. A row of zeros would claim that the target was absent, where all
that is known is that the tracker was in doubt.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, count, groupby, islice
from pathlib import Path

import cv2
import numpy as np

from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.boxes import box_row
from moetrack.runtime.outputs.footage import FootageWriter
from moetrack.runtime.result import MODALITIES
from moetrack.runtime.review.project import Project
from moetrack.runtime.review.provenance import PROVENANCE, Provenance
from moetrack.runtime.review.reader import FrameReader
from moetrack.runtime.review.store import Row
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.sources.pairs import Pair

_Sample = tuple[Row, Pair]


def write_dataset(project: Project, folder: Path, frames: range, progress: Callable[[float], None]) -> None:
    folder.mkdir()
    labels = project.store.labels()
    with closing(FrameReader(project.recording)) as reader:

        def samples() -> Iterator[_Sample]:
            for done, track in enumerate(labels):
                for row in project.store.rows(track, frames):
                    progress((done + frames.index(row.frame) / len(frames)) / len(labels))
                    if row.target.state == "tracking":
                        yield row, reader.at(row.frame).pair

        for _, numbered in groupby(enumerate(samples()), lambda item: _stretch_of(*item)):
            stretch = (sample for _, sample in numbered)
            first, *second = islice(stretch, 2)
            if second:  # One frame has nothing to be tracked to.
                name = f"{project.path.stem}-{first[0].track}-{first[0].frame:06}"
                _write_sequence(project, folder / name, first, chain(second, stretch))
    if not any(folder.iterdir()):
        raise InputError("no track has two trusted frames in a row; track a target further first")
    if project.setup.alignment:
        project.setup.alignment.save(folder / "alignment.json")


def _stretch_of(rank: int, sample: _Sample) -> tuple[object, ...]:
    """A data set's cameras are equally long, so a sequence also ends where one comes or goes."""
    row, pair = sample
    return row.track, row.frame - rank, [picture is None for picture in pair]


def _write_sequence(project: Project, folder: Path, first: _Sample, others: Iterable[_Sample]) -> None:
    folder.mkdir()
    (start, first_pair), drawn = first, []
    with ExitStack() as stack, (folder / "groundtruth.txt").open("w", encoding="ascii") as truth:
        cameras = [
            None if picture is None else _camera(folder / name, picture.dtype, project.recording.fps, stack)
            for name, picture in zip(MODALITIES, first_pair, strict=True)
        ]
        for row, pair in chain([first], others):
            truth.write(box_row(row.target.box))
            drawn += [row.frame] * row.target.is_given
            for write, picture in zip(cameras, pair, strict=True):
                if write:
                    write(np.asarray(picture))
    record = Provenance(
        recording="+".join(map(str, project.setup.sizes().values())) + " bytes",
        trackers=[name for (name,) in project.store.query("SELECT DISTINCT tracker FROM edits")],
        track=start.track,
        label=project.store.labels()[start.track],
        first_frame=start.frame,
        drawn_frames=drawn,
    )
    (folder / PROVENANCE).write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")


def _camera(place: Path, dtype: np.dtype[np.generic], fps: float, stack: ExitStack) -> Callable[[Picture], object]:
    """Video would cut 16-bit and float thermal pictures down to 8 bits, so those become TIFF files."""
    if dtype == np.uint8:
        return stack.enter_context(closing(FootageWriter(place.with_suffix(".mp4"), fps))).write
    place.mkdir()
    numbers = count()
    return lambda picture: (place / f"{next(numbers):06}.tiff").write_bytes(cv2.imencode(".tiff", picture)[1].tobytes())
