"""The runs that a protocol asks for on a sequence, each of which any worker can do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from moetrack.evaluation.mot.results import stored_run
from moetrack.evaluation.mot.runner import Target, frames_of, run_targets, targets_of
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.run_folder import SequenceRecord, digest_of, stored_track
from moetrack.evaluation.runner import Start, run
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError


@dataclass(frozen=True)
class TargetJob:
    sequence: LabelledSequence
    number: int
    start: Start
    protocol: Protocol

    @property
    def length(self) -> int:
        return len(self.start.frames) - self.start.row

    def do(self, tracker: Any, on_frame: Callable[[], None]) -> tuple[str, BaseModel]:
        supervisor = self.protocol.supervisor(self.sequence, self.start)
        return stored_track(run(tracker, self.sequence, self.start, supervisor, on_frame))


@dataclass(frozen=True)
class CrowdJob:
    sequence: MotSequence
    number: int
    targets: Sequence[Target]

    @property
    def length(self) -> int:
        return len(frames_of(self.targets))

    def do(self, tracker: Any, on_frame: Callable[[], None]) -> tuple[str, BaseModel]:
        return stored_run(run_targets(tracker, self.sequence, self.targets, on_frame))


Job = TargetJob | CrowdJob


def plan(sequences: Sequence[LabelledSequence], protocol: Protocol) -> tuple[dict[str, SequenceRecord], list[Job]]:
    """Opens every sequence, so that a damaged one stops the run before it starts."""
    records: dict[str, SequenceRecord] = {}
    jobs: list[Job] = []
    for sequence in sequences:
        if isinstance(sequence, MotSequence):
            if protocol.start_after is None:
                raise InputError(f"{sequence.name} has many targets, so only --protocol mot fits; leave the option out")
            targets = targets_of(sequence, protocol.start_after)
            if not targets:
                raise InputError(
                    f"nobody stays long enough in {sequence.truth_file} to be started; lower --start-after"
                )
            jobs.append(CrowdJob(sequence, 0, targets))
            labels, frames, runs = repr((targets, sequence.fps)).encode(), len(sequence.cameras()[0]), 1
        else:
            if protocol.start_after is not None:
                raise InputError(f"--protocol mot needs MOTChallenge data, and {sequence.name} has one target")
            starts = protocol.starts(sequence)
            jobs += [TargetJob(sequence, number, start, protocol) for number, start in enumerate(starts)]
            labels = sequence.boxes.tobytes() + sequence.present.tobytes() + repr(starts).encode()
            frames, runs = len(sequence.boxes), len(starts)
        records[sequence.name] = SequenceRecord(digest=digest_of(sequence, labels), frames=frames, runs=runs)
    return records, jobs
