"""Finds and reads anyone's result files."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from moetrack.evaluation.box_files import read_boxes, read_numbers
from moetrack.evaluation.measures import Floats
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.rules import Rules
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.evaluation.tracks import Track, Tracks
from moetrack.runtime.errors import InputError
from moetrack.runtime.result import EXPERTS, Expert

_SUFFIXES = (".txt", ".csv")


@dataclass(frozen=True)
class Results:
    """One tracker's runs on a data set."""

    name: str
    tracks: Tracks
    protocol: Protocol
    expert: Expert | None = None
    """If only one was used."""
    description: str = ""
    notes: tuple[str, ...] = ()


def tracker_names(paths: Sequence[Path]) -> list[str]:
    """The name of each folder or file, or its whole path where that name is another's too."""
    names = [path.resolve().name if path.is_dir() else path.stem for path in paths]
    return [name if names.count(name) == 1 else str(path) for name, path in zip(names, paths, strict=True)]


def find_result_files(path: Path, sequences: Sequence[LabelledSequence]) -> tuple[dict[str, list[Path]], list[str]]:
    """Each sequence's files, and notes for the user. `path` is a folder, or the file of the only sequence."""
    if not path.exists():
        raise InputError(f"{path} does not exist; give a folder of result files")
    if path.is_dir():
        prefix, files = _find_files(path, [sequence.name for sequence in sequences])
        return files, [f"{path}: read the files whose names start with {prefix}"] if prefix else []
    if len(sequences) > 1:
        raise InputError(f"{path} is one file, but there are {len(sequences)} sequences; give a folder, or --sequence")
    return {sequences[0].name: [path]}, []


def read_result_files(path: Path, sequences: Sequence[LabelledSequence], rules: Rules) -> Results:
    (files, notes), (name,) = find_result_files(path, sequences), tracker_names([path])
    tracks = {one.name: tuple(_read_track(file, one, rules, notes) for file in files[one.name]) for one in sequences}
    if len({track.points for runs in tracks.values() for track in runs}) > 1:
        raise InputError(f"{path} mixes files of points with files of boxes; give each kind its own folder")
    expert = next((expert for expert in EXPERTS if expert == name), None)
    return Results(name, tracks, Protocol(), expert, notes=tuple(notes))


def refuse_missing(folder: Path, missing: Sequence[str], remedy: str) -> None:
    if missing:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        raise InputError(f"{folder} has no results for {', '.join(missing[:10])}{more}; {remedy}")


def _find_files(folder: Path, names: list[str]) -> tuple[str, dict[str, list[Path]]]:
    """`name.txt`, `tracker_name.txt` with the same tracker throughout, or GOT-10k's `name/name_001.txt`."""
    by_stem: dict[str, list[Path]] = {}
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith("."):
            by_stem.setdefault(file.stem, []).append(file)
    prefix = _common_prefix(folder, list(by_stem), set(names))
    files = {}
    for name in names:
        single = by_stem.get(prefix + name, [])
        if len(single) > 1:
            raise InputError(f"{single[0]} and {single[1].name} are both results for {name}; remove one")
        repeats = (folder / name / f"{name}_{number:03}.txt" for number in range(1, 100))
        files[name] = single or list(takewhile(Path.exists, repeats))
    missing = [name for name in names if not files[name]]
    refuse_missing(folder, missing, f"each sequence needs a file called {prefix}NAME.txt")
    return prefix, files


def _common_prefix(folder: Path, stems: list[str], names: set[str]) -> str:
    found = Counter({"": len(names.intersection(stems))})
    for stem in set(stems) - names:
        found.update(stem[:cut] for cut in range(1, len(stem)) if stem[cut - 1] in "_-" and stem[cut:] in names)
    best = sorted(prefix for prefix, count in found.items() if count == max(found.values()))
    if best[0] and len(best) > 1:
        raise InputError(f"{folder} holds results of {best[0]}* and of {best[1]}*; give each tracker its own folder")
    return best[0]


def _read_track(file: Path, sequence: LabelledSequence, rules: Rules, notes: list[str]) -> Track:
    boxes = read_boxes(file, round_polygons=rules.rounds_polygons, points=True)
    points, rows = boxes.shape[1] == 2, len(boxes)
    needed = int(sequence.truth.frames[-1]) + 1
    if rows < needed:
        notes.append(f"{file} has {rows} rows for {needed} frames; the frames without a row count as misses")
    elif not sequence.could_have(rows):
        notes.append(f"{file} has {rows} rows for {needed} frames; the surplus rows were dropped")
    boxes = np.pad(boxes[:needed], ((0, 0), (0, 2 * points)))
    short = (0, needed - len(boxes))
    boxes = np.pad(boxes, (short, (0, 0)), constant_values=np.nan)
    confidence = _read_confidence(file, rows)
    if confidence is not None:
        confidence = np.pad(confidence[:needed], short)
    return Track(range(needed), boxes, confidence=confidence, points=points)


def _read_confidence(file: Path, rows: int) -> Floats | None:
    beside = file.with_name(f"{file.stem}_confidence.txt")
    if not beside.exists():
        return None
    confidence = read_numbers(beside)
    if len(confidence) != rows:
        raise InputError(f"{beside} has {len(confidence)} values for {rows} boxes; give one for each, or remove it")
    return confidence
