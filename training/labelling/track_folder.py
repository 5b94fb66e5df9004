"""One model-labelled track on disk: an ordinary labelled sequence, with its masks and a record of how it was made."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.footage import FootageWriter
from moetrack.runtime.record import Record, first_fault, require_known_format
from moetrack.runtime.result import Modality
from moetrack.runtime.sources.folder import read_picture
from moetrack.runtime.sources.frames import Picture
from moetrack.training.labelling.agreement import Check
from moetrack.training.labelling.footage import Excerpt, Pictures
from moetrack.training.labelling.labeller import Track
from moetrack.training.labelling.previews import preview
from moetrack.training.labelling.visibility import MIN_VISIBILITY, visibility

FORMAT_VERSION = 1
RECORD, MASKS, PREVIEW = "model-labelled.json", "masks.png", "preview.jpg"

Stored = TypeVar("Stored", bound=Record)


class TrackRecord(Record):
    format_version: int = FORMAT_VERSION
    teacher: str
    clip: str
    frames: tuple[int, int, int]
    """In the clip: the first, the one past the last, and the step."""
    followed_in: Modality
    confirmed_by: list[Check]
    visibility: list[float] = Field(default_factory=list)
    """In a pair, how well the other camera shows the target on each frame, from 0 to 1."""

    def blind_camera(self, index: int) -> Modality | None:
        if self.visibility and self.visibility[index] < MIN_VISIBILITY:
            return "rgb" if self.followed_in == "tir" else "tir"
        return None


def write_track(folder: Path, track: Track, excerpt: Excerpt, pictures: Pictures, teacher: str) -> None:
    span = slice(track.frames.start, track.frames.stop)
    pictures, frames = {modality: all_frames[span] for modality, all_frames in pictures.items()}, excerpt.frames[span]
    other = next((one for modality, one in pictures.items() if modality != track.modality), None)
    record = TrackRecord(
        teacher=teacher,
        clip=excerpt.clip.name,
        frames=(frames[0], frames[-1] + 1, frames.step),
        followed_in=track.modality,
        confirmed_by=sorted(track.checks),
        visibility=visibility(other, track.outlines) if other else [],
    )
    folder.mkdir()
    (folder / RECORD).write_text(record.model_dump_json() + "\n", encoding="utf-8")
    np.savetxt(folder / "groundtruth.txt", track.boxes, "%.1f", ",")
    for modality, one in pictures.items():
        _write_video(folder / f"{modality}.mp4", one, excerpt.clip.fps / frames.step)
    masks = np.vstack([outline.mask for outline in track.outlines])
    (folder / MASKS).write_bytes(cv2.imencode(".png", masks, [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes())
    sheet = preview(pictures, track.outlines, [record.blind_camera(index) for index in range(len(frames))])
    (folder / PREVIEW).write_bytes(cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())


def read_record(folder: Path, frames: int | None = None) -> TrackRecord | None:
    """None for a sequence that `label` did not make. `frames` is how many it has now."""
    if not (folder / RECORD).is_file():
        return None
    record = read_stored(folder / RECORD, TrackRecord)
    if frames is not None and {len(range(*record.frames)), len(record.visibility) or frames} != {frames}:
        raise InputError(
            f"{folder} no longer has the frames that {RECORD} describes; restore them, or delete that file"
        )
    return record


def read_masks(folder: Path, frames: int) -> NDArray[np.uint8]:
    """[frames, side, side]. Each is stretched over its frame's box, and is 255 inside the target."""
    masks = np.atleast_3d(read_picture(folder / MASKS))[..., 0]
    if len(masks) != frames * masks.shape[1]:
        raise InputError(f"{folder / MASKS} does not hold one mask for each box; copy the track again")
    return masks.reshape(frames, -1, masks.shape[1])


def read_stored(file: Path, kind: type[Stored]) -> Stored:
    try:
        found = json.loads(file.read_bytes())
        require_known_format(file, found["format_version"], FORMAT_VERSION)
        return kind.model_validate(found)
    except (KeyError, TypeError, ValueError) as error:
        fault = first_fault(error) if isinstance(error, ValidationError) else "it is not the JSON that was written"
        raise InputError(f"{file} is damaged ({fault}); copy it again") from None


def _write_video(path: Path, pictures: Sequence[Picture], fps: float) -> None:
    with closing(FootageWriter(path, fps)) as video:
        for picture in pictures:
            video.write(picture)
