"""The folder that `moetrack eval` fills: plain result files, and a record of what produced them.

moetrack-run.json    the tracker, the protocol and a digest of each sequence
NAME.txt             the boxes; NAME/NAME_001.txt and so on where a sequence has several runs
details/NAME.json    each frame's confidence, state, winning expert and time
"""

import hashlib
import json
import platform
import re
from collections.abc import Sequence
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
from moetrack.runtime.outputs.boxes import write_boxes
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
        return hashlib.sha256(self.model_dump_json(exclude={"description"}).encode()).hexdigest()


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
    description: str, fingerprint: str, expert: Expert | None, protocol: Protocol, sequences: Sequence[LabelledSequence]
) -> Manifest:
    """Opens every sequence, so that a damaged one stops the run before it starts."""
    return Manifest(
        release=SAME_RESULTS_SINCE,
        description=description,
        fingerprint=fingerprint,
        expert=expert,
        protocol=protocol,
        machine=f"{platform.node()}: {description}" if protocol.camera_fps else None,
        sequences={sequence.name: _record(sequence, protocol) for sequence in sequences},
    )


@dataclass(frozen=True)
class RunFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        return cls(path, _load(path / MANIFEST, Manifest))

    @classmethod
    def claim(cls, path: Path, wanted: Manifest) -> "RunFolder":
        """A new folder, or one whose results this very run would have written."""
        if (path / MANIFEST).exists():
            earlier = cls.open(path).manifest
            if difference := _difference(earlier, wanted):
                raise InputError(f"{path} holds results of {difference}; give another --out, or none")
            wanted = wanted.model_copy(update={"sequences": earlier.sequences | wanted.sequences})
        elif path.exists() and (path.is_file() or any(path.glob("[!.]*"))):
            raise InputError(f"{path} is in use, and not by moetrack eval; give a new or empty folder as --out")
        _save(path / MANIFEST, json.dumps(wanted.model_dump()))  # pydantic would garble a name that is not UTF-8.
        return cls(path, wanted)

    def release_if_unused(self) -> None:
        """So that a run which ended before its first result does not bar the corrected command."""
        if list(self.path.glob("[!.]*")) == [self.path / MANIFEST]:
            (self.path / MANIFEST).unlink()

    def has(self, name: str, number: int) -> bool:
        return all(file.exists() for file in self._files(name, number))

    def write(self, name: str, number: int, track: Track) -> None:
        assert track.confidence is not None and track.experts is not None and track.seconds is not None
        boxes_file, details_file = self._files(name, number)
        details = _Details(  # pydantic writes NaN as null.
            frames=(track.frames.start, track.frames.stop, track.frames.step),
            given=track.given,
            confidence=track.confidence.round(5).tolist(),
            expert=[None if expert == NO_EXPERT else EXPERTS[expert] for expert in track.experts],
            seconds=track.seconds.tolist(),
            state=None if track.states is None else [state or None for state in track.states.tolist()],
        )
        _save(details_file, details.model_dump_json())
        write_boxes(boxes_file, map(as_box, track.boxes))

    def read(self, sequences: Sequence[LabelledSequence]) -> Results:
        records = self.manifest.sequences
        numbers = {one.name: range(records[one.name].runs if one.name in records else 0) for one in sequences}
        missing = [name for name, runs in numbers.items() if not (runs and all(self.has(name, run) for run in runs))]
        refuse_missing(self.path, missing, "run moetrack eval again to finish it")
        for sequence in sequences:
            if not sequence.could_have(frames := records[sequence.name].frames):
                raise InputError(
                    f"{self.path} was run on a {sequence.name} of {frames} frames, which {sequence.truth_file} does not"
                    " describe; give the data set that it was run on"
                )
        tracks = {name: tuple(self._read_track(name, run) for run in runs) for name, runs in numbers.items()}
        manifest = self.manifest
        return Results(self.path.resolve().name, tracks, manifest.protocol, manifest.expert, manifest.description)

    def _files(self, name: str, number: int) -> tuple[Path, Path]:
        alone = self.manifest.sequences[name].runs == 1
        stem = name if alone else f"{name}/{name}_{number + 1:03}"
        return self.path / f"{stem}.txt", self.path / "details" / f"{stem}.json"

    def _read_track(self, name: str, number: int) -> Track:
        boxes_file, details_file = self._files(name, number)
        boxes, details = read_boxes(boxes_file), _load(details_file, _Details)
        frames = range(*details.frames)
        columns = boxes, details.confidence, details.expert, details.seconds, details.state
        if any(column is not None and len(column) != len(frames) for column in columns):
            raise InputError(f"{boxes_file} does not have its run's {len(frames)} rows; delete it and run eval again")
        experts = np.array([NO_EXPERT if expert is None else EXPERTS.index(expert) for expert in details.expert])
        confidence, seconds = np.array(details.confidence, float), np.array(details.seconds, float)
        states = None if details.state is None else np.array([state or "" for state in details.state])
        return Track(frames, boxes, details.given, confidence, experts, seconds, states)


def _record(sequence: LabelledSequence, protocol: Protocol) -> SequenceRecord:
    starts = protocol.starts(sequence)
    digest = hashlib.sha256(sequence.boxes.tobytes() + sequence.present.tobytes() + repr(starts).encode())
    # Sizes and the first bytes tell one recording from another, without reading a hundred gigabytes.
    for camera in sequence.cameras():
        is_frame = (file for file in camera.path.glob("[!.]*") if file.suffix.lower() in PICTURE_SUFFIXES)
        files = sorted(is_frame) if camera.path.is_dir() else [camera.path]
        with files[0].open("rb") as first:
            digest.update(first.read(1 << 20) + repr([camera is sequence.rgb, *map(getsize, files)]).encode())
    return SequenceRecord(digest=digest.hexdigest(), frames=len(sequence.boxes), runs=len(starts))


def _difference(earlier: Manifest, wanted: Manifest) -> str | None:
    changed = [name for name, record in wanted.sequences.items() if earlier.sequences.get(name, record) != record]
    any_revision = {re.sub(r"/field(-\d+)?/", "/field/", manifest.fingerprint) for manifest in (earlier, wanted)}
    differences = {
        "another model, back end, expert, policy, alignment or polarity": len(any_revision) > 1,
        "an earlier default policy, which `moetrack score` still reads": earlier.fingerprint != wanted.fingerprint,
        f"another protocol ({earlier.protocol})": earlier.protocol != wanted.protocol,
        f"another machine ({earlier.machine})": earlier.machine != wanted.machine,
        f"moetrack {earlier.release}": earlier.release != wanted.release,
        f"other pictures or boxes for {', '.join(changed[:3])}": bool(changed),
    }
    return next((text for text, differs in differences.items() if differs), None)


def _save(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _load(path: Path, kind: type[Stored]) -> Stored:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] <= FORMAT:
            return kind.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by moetrack eval; move it away") from error
    raise InputError(f"{path} was written by a newer moetrack (format {fields['format']}); upgrade moetrack")
