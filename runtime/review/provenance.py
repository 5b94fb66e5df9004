"""The record that marks a sequence as a tracker's output which its user reviewed."""

import json
from pathlib import Path
from typing import Literal

from moetrack.runtime.errors import InputError
from moetrack.runtime.record import Record, require_known_format

FORMAT_VERSION = 1
PROVENANCE = "reviewed.json"


class Provenance(Record):
    format_version: int = FORMAT_VERSION
    origin: Literal["tracker output, reviewed by the user"] = "tracker output, reviewed by the user"
    recording: str
    """The same for all sequences from one recording."""
    trackers: list[str]
    """The fingerprints of those that the review used."""
    track: int
    label: str
    first_frame: int
    """In the recording, as the next are."""
    drawn_frames: list[int]


def read_provenance(folder: Path) -> Provenance | None:
    """None for a sequence that `review` did not make."""
    if not (file := folder / PROVENANCE).is_file():
        return None
    try:
        found = json.loads(file.read_bytes())
        require_known_format(file, found["format_version"], FORMAT_VERSION)
        return Provenance.model_validate(found)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{file} is damaged; export the data set again") from None
