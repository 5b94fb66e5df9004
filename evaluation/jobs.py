"""The runs that a protocol asks for on a sequence, each of which any worker can do."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from moetrack.evaluation.mot.results import stored_run
from moetrack.evaluation.mot.runner import Target, frames_of, run_targets, targets_of
from moetrack.evaluation.mot.sequences import MotSequence
from moetrack.evaluation.protocols import Protocol
from moetrack.evaluation.run_folder import SequenceRecord, digest_of, stored_track
from moetrack.evaluation.runner import DescribedStart, Start, Supervisor, run
from moetrack.evaluation.sequences import LabelledSequence
from moetrack.runtime.errors import InputError, concerning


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
class DescribedJob:
    sequence: LabelledSequence
    number: int
    start: DescribedStart

    @property
    def length(self) -> int:
        return len(self.start.frames)

    def do(self, tracker: Any, on_frame: Callable[[], None]) -> tuple[str, BaseModel]:
        with ExitStack() as stack:
            with concerning(self.sequence.name):
                finding = stack.enter_context(tracker.finding(self.start.description))
            return stored_track(run(finding, self.sequence, self.start, Supervisor(), on_frame))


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


Job = TargetJob | DescribedJob | CrowdJob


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
            own = _jobs_on(sequence, protocol)
            starts = [job.start for job in own]
            jobs += own
            labels = sequence.boxes.tobytes() + sequence.present.tobytes() + repr(starts).encode()
            frames, runs = len(sequence.boxes), len(starts)
        records[sequence.name] = SequenceRecord(digest=digest_of(sequence, labels), frames=frames, runs=runs)
    return records, jobs


def _jobs_on(sequence: LabelledSequence, protocol: Protocol) -> Sequence[TargetJob | DescribedJob]:
    if protocol.is_described:
        return [DescribedJob(sequence, 0, DescribedStart(range(len(sequence.boxes)), sequence.description))]
    return [TargetJob(sequence, number, start, protocol) for number, start in enumerate(protocol.starts(sequence))]
