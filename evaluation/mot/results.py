"""Results on crowds, in a run folder or as anyone's MOTChallenge files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from moetrack.evaluation.mot.files import read_rows
from moetrack.evaluation.mot.runner import MotRun
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.result_files import find_result_files
from moetrack.evaluation.run_folder import FORMAT, MANIFEST, RunFolder, load_stored
from moetrack.evaluation.runner import as_box
from moetrack.runtime.errors import InputError
from moetrack.runtime.outputs.boxes import mot_row
from moetrack.runtime.result import State


@dataclass(frozen=True)
class MotResults:
    name: str
    runs: Mapping[str, MotRun]
    description: str = ""
    notes: Sequence[str] = ()


class _Details(BaseModel):
    format: int = FORMAT
    state: list[State | Literal[""]]
    seconds: list[float]


def stored_run(run: MotRun) -> tuple[str, BaseModel]:
    """What `RunFolder.write` takes."""
    assert run.states is not None and run.seconds is not None
    rows = zip(run.rows.frames, run.rows.ids, run.rows.boxes, run.rows.confidence, strict=True)
    text = "".join(mot_row(frame, person, as_box(box), confidence) for frame, person, box, confidence in rows)
    return text, _Details(state=run.states.tolist(), seconds=run.seconds.tolist())


def read_mot_results(path: Path, name: str, sequences: Sequence[MotSequence]) -> MotResults:
    """`path` is a run folder, a folder with a file for each sequence, or the file of the only sequence."""
    if (path / MANIFEST).exists():
        results = _read_run(RunFolder.open(path), name, sequences)
    else:
        # TrackEval keeps each tracker's files in a folder called data.
        found, notes = find_result_files(path / "data" if (path / "data").is_dir() else path, sequences)
        results = MotResults(name, {key: MotRun(read_rows(files[0])) for key, files in found.items()}, notes=notes)
    for sequence in sequences:
        sequence.check_frames(results.runs[sequence.name].rows, path)
    return results


def _read_run(folder: RunFolder, name: str, sequences: Sequence[MotSequence]) -> MotResults:
    folder.require_results(sequences)
    runs = {}
    for sequence in sequences:
        rows_file, details_file = folder.files(sequence.name, 0)
        rows, details = read_rows(rows_file), load_stored(details_file, _Details)
        if len(rows) != len(details.state):
            raise InputError(
                f"{rows_file} does not have its run's {len(details.state)} rows; delete it and run eval again"
            )
        runs[sequence.name] = MotRun(rows, np.array(details.state, str), np.array(details.seconds))
    manifest = folder.manifest
    return MotResults(name, runs, f"{manifest.description}; {manifest.protocol}")
