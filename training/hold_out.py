"""Sets sequences aside for validation, by whole clips, since two tracks of one video share its scenery."""

import hashlib
from collections.abc import Sequence

from moetrack.evaluation.datasets import LabelledSequence
from moetrack.runtime.errors import InputError
from moetrack.runtime.review.provenance import read_provenance
from moetrack.training.labelling.track_folder import read_record

MIN_CLIPS = 3
"""With fewer, setting one aside would cost half of the data."""
MAX_HELD_OUT = 12
"""Clips. Each is tracked from end to end at every validation."""


def held_out_of(sequences: Sequence[LabelledSequence], names: Sequence[str], share: float) -> set[str]:
    """The sequences of each clip that is named, itself or by one of them; with no names, of that share of the clips."""
    clips: dict[str, set[str]] = {}
    for sequence in sequences:
        clips.setdefault(_clip_of(sequence), set()).add(sequence.name)
    if missing := set(names) - set(clips) - {sequence.name for sequence in sequences}:
        raise InputError(
            f"there is no sequence {min(missing)} to hold out; check the data, or name others with --hold-out"
        )
    chosen = [members for clip, members in clips.items() if {clip, *members} & set(names)]
    if not names and share and len(clips) >= MIN_CLIPS:
        # Sequences' names decide, so that the choice is the same wherever the data lies.
        shuffled = sorted(clips.values(), key=lambda members: hashlib.sha256(ascii(min(members)).encode()).digest())
        chosen = shuffled[: min(max(round(share * len(clips)), 1), MAX_HELD_OUT)]
    return set().union(*chosen)


def _clip_of(sequence: LabelledSequence) -> str:
    if reviewed := read_provenance(sequence.folder):
        return reviewed.recording
    record = read_record(sequence.folder)
    return record.clip if record else str(sequence.picture_path("rgb") or sequence.picture_path("tir"))
