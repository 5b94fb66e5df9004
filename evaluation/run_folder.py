"""The folder that `moetrack eval` fills: plain result files, and a record of what produced them.

moetrack-run.json    the tracker, the protocol and a digest of each sequence
NAME.txt             the boxes; NAME/NAME_001.txt and so on where a sequence has several runs
details/NAME.json    each frame's confidence, state, winning expert and time
"""

import hashlib
import json
import platform
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os.path import getsize
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

from moetrack.evaluation.box_files import read_boxes
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.result_files import Results, refuse_missing
from moetrack.evaluation.runner import as_box
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.tracks import NO_EXPERT, Track
from moetrack.runtime.atomic import staged
from moetrack.runtime.errors import InputError
from moetrack.runtime.locks import exclusive
from moetrack.runtime.outputs.boxes import box_row
from moetrack.runtime.result import EXPERTS, Expert, State
from moetrack.runtime.sources.folder import PICTURE_SUFFIXES

FORMAT = 1
MANIFEST = "moetrack-run.json"
SAME_RESULTS_SINCE = "0.1.0"
"""The last release that changed what a tracker of a given fingerprint reports. Its runs, and later ones, resume."""

Stored = TypeVar("Stored", bound=BaseModel)


class SequenceRecord(BaseModel):
    digest: str
    frames: int
    runs: int


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    description: str
    fingerprint: str
    expert: Expert | None
    protocol: Protocol
    machine: str | None
    """Only where its speed decides the results."""
    sequences: dict[str, SequenceRecord]

    def digest(self) -> str:
        """Names a folder, so a setting added since 0.3.0 counts only where it is used."""
        unused = {"start_after"} if self.protocol.start_after is None else set()
        settings = self.model_dump_json(exclude={"description": True, "protocol": unused})
        return hashlib.sha256(settings.encode()).hexdigest()


class _Details(BaseModel):
    format: int = FORMAT
    frames: tuple[int, int, int]
    """A range's start, stop and step."""
    given: tuple[int, ...]
    confidence: list[float | None]
    expert: list[Expert | None]
    seconds: list[float | None]
    state: list[State | None] | None = None
    """None in runs of 0.3.0 and earlier."""


def describe_run(
    description: str, fingerprint: str, expert: Expert | None, protocol: Protocol, records: dict[str, SequenceRecord]
) -> Manifest:
    return Manifest(
        release=SAME_RESULTS_SINCE,
        description=description,
        fingerprint=fingerprint,
        expert=expert,
        protocol=protocol,
        machine=f"{platform.node()}: {description}" if protocol.camera_fps else None,
        sequences=records,
    )


@dataclass(frozen=True)
class RunFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        return cls(path, load_stored(path / MANIFEST, Manifest))

    @classmethod
    @contextmanager
    def claimed(cls, path: Path, wanted: Manifest, *, overwrite: bool = False) -> Iterator["RunFolder"]:
        """Holds a new folder for one run, or one whose results this very run would have written.

        With `overwrite` any folder serves. It loses the results of other settings, and files that have a result's name.
        """
        if path.is_file():
            raise InputError(f"{path} is a file; give a folder as --out")
        with exclusive(path):
            kept = _kept_records(path, wanted, overwrite)
            folder = cls(path, wanted.model_copy(update={"sequences": kept | wanted.sequences}))
            for file in folder._files_in_the_way(kept):
                if not overwrite:
                    raise InputError(f"{file} is not a result of this run; move it, or give --overwrite to replace it")
                file.unlink()
            # pydantic would garble a name that is not UTF-8.
            _save(path / MANIFEST, json.dumps(folder.manifest.model_dump()))
            try:
                yield folder
            finally:
                # A run that ended before its first result must not bar the corrected command.
                if not any(file.exists() for file in folder.all_files()):
                    (path / MANIFEST).unlink()

    def files(self, name: str, number: int) -> tuple[Path, Path]:
        """A run's boxes and its details."""
        alone = self.manifest.sequences[name].runs == 1
        stem = name if alone else f"{name}/{name}_{number + 1:03}"
        return self.path / f"{stem}.txt", self.path / "details" / f"{stem}.json"

    def all_files(self) -> list[Path]:
        return [file for run in self._runs() for file in self.files(*run)]

    def has(self, name: str, number: int) -> bool:
        return all(file.exists() for file in self.files(name, number))

    def write(self, name: str, number: int, boxes: str, details: BaseModel) -> None:
        """The boxes come last, so that a box file without details is never ours."""
        boxes_file, details_file = self.files(name, number)
        _save(details_file, details.model_dump_json())
        _save(boxes_file, boxes)

    def require_results(self, sequences: Sequence[LabelledSequence]) -> None:
        records = self.manifest.sequences
        if (self.manifest.protocol.name == "mot") != sequences[0].layout.is_crowd:
            raise InputError(f"{self.path} was run on another kind of data; give the data set that it was run on")
        unfinished = {name for name, number in self._runs() if not self.has(name, number)}
        missing = [one.name for one in sequences if one.name in unfinished or one.name not in records]
        refuse_missing(self.path, missing, "run moetrack eval again to finish it")

    def read(self, sequences: Sequence[LabelledSequence]) -> Results:
        self.require_results(sequences)
        manifest, tracks = self.manifest, {}
        for sequence in sequences:
            record = manifest.sequences[sequence.name]
            if not sequence.could_have(record.frames):
                raise InputError(
                    f"{self.path} was run on a {sequence.name} of {record.frames} frames, which {sequence.truth_file}"
                    " does not describe; give the data set that it was run on"
                )
            tracks[sequence.name] = tuple(_read_track(*self.files(sequence.name, run)) for run in range(record.runs))
        return Results(self.path.resolve().name, tracks, manifest.protocol, manifest.expert, manifest.description)

    def _runs(self) -> list[tuple[str, int]]:
        return [(name, number) for name, record in self.manifest.sequences.items() for number in range(record.runs)]

    def _files_in_the_way(self, earlier: Collection[str]) -> Iterator[Path]:
        for name, number in self._runs():
            boxes, details = self.files(name, number)
            if name not in earlier or not details.exists():
                yield from filter(Path.exists, (boxes, details))


def stored_track(track: Track) -> tuple[str, BaseModel]:
    """What `RunFolder.write` takes."""
    assert track.confidence is not None and track.experts is not None and track.seconds is not None
    details = _Details(  # pydantic writes NaN as null.
        frames=(track.frames.start, track.frames.stop, track.frames.step),
        given=track.given,
        confidence=track.confidence.round(5).tolist(),
        expert=[None if expert == NO_EXPERT else EXPERTS[expert] for expert in track.experts],
        seconds=track.seconds.tolist(),
        state=None if track.states is None else [state or None for state in track.states.tolist()],
    )
    return "".join(box_row(as_box(box)) for box in track.boxes), details


def digest_of(sequence: LabelledSequence, labels: bytes) -> str:
    """Sizes and the first bytes tell one recording from another, without reading a hundred gigabytes."""
    digest = hashlib.sha256(labels)
    for camera in sequence.cameras():
        is_frame = (file for file in camera.path.glob("[!.]*") if file.suffix.lower() in PICTURE_SUFFIXES)
        files = sorted(is_frame) if camera.path.is_dir() else [camera.path]
        with files[0].open("rb") as first:
            digest.update(first.read(1 << 20) + repr([camera is sequence.rgb, *map(getsize, files)]).encode())
    return digest.hexdigest()


def _read_track(boxes_file: Path, details_file: Path) -> Track:
    boxes, details = read_boxes(boxes_file), load_stored(details_file, _Details)
    frames = range(*details.frames)
    columns = boxes, details.confidence, details.expert, details.seconds, details.state
    if any(column is not None and len(column) != len(frames) for column in columns):
        raise InputError(f"{boxes_file} does not have its run's {len(frames)} rows; delete it and run eval again")
    experts = np.array([NO_EXPERT if expert is None else EXPERTS.index(expert) for expert in details.expert])
    confidence, seconds = np.array(details.confidence, float), np.array(details.seconds, float)
    states = None if details.state is None else np.array([state or "" for state in details.state])
    return Track(frames, boxes, details.given, confidence, experts, seconds, states)


def _kept_records(path: Path, wanted: Manifest, overwrite: bool) -> dict[str, SequenceRecord]:
    """Of the earlier results that this run goes on from."""
    if not (path / MANIFEST).exists():
        if any(path.glob("[!.]*")) and not overwrite:
            raise InputError(f"{path} is in use, and not by moetrack eval; give a new or empty --out, or --overwrite")
        return {}
    earlier = RunFolder.open(path)
    if not (difference := _difference(earlier.manifest, wanted)):
        return earlier.manifest.sequences
    if not overwrite:
        raise InputError(f"{path} holds results of {difference}; give another --out, or --overwrite to discard them")
    for file in earlier.all_files():
        if file.resolve().is_relative_to(path.resolve()):  # The names come from a file that anyone could have edited.
            file.unlink(missing_ok=True)
    return {}


def _difference(earlier: Manifest, wanted: Manifest) -> str | None:
    changed = [name for name, record in wanted.sequences.items() if earlier.sequences.get(name, record) != record]
    any_revision = {re.sub(r"/field(-\d+)?/", "/field/", manifest.fingerprint) for manifest in (earlier, wanted)}
    detector = ", detector" if wanted.protocol.is_described else ""
    labels = "pictures, boxes or words" if wanted.protocol.is_described else "pictures or boxes"
    differences = {
        f"another protocol ({earlier.protocol})": earlier.protocol != wanted.protocol,
        f"another model{detector}, back end, expert, policy, alignment or polarity": len(any_revision) > 1,
        "an earlier default policy, which `moetrack score` still reads": earlier.fingerprint != wanted.fingerprint,
        f"another machine ({earlier.machine})": earlier.machine != wanted.machine,
        f"moetrack {earlier.release}": earlier.release != wanted.release,
        f"other {labels} for {', '.join(changed[:3])}": bool(changed),
    }
    return next((text for text, differs in differences.items() if differs), None)


def _save(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def load_stored(path: Path, kind: type[Stored]) -> Stored:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] <= FORMAT:
            return kind.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by moetrack eval; move it away") from error
    raise InputError(f"{path} was written by a newer moetrack (format {fields['format']}); upgrade moetrack")
