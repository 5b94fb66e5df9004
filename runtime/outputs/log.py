"""The log: one JSON object for each frame, on a line of its own."""

import json
from collections.abc import Iterable
from time import monotonic, time

from moetrack.runtime.geo.position import Pose, Position
from moetrack.runtime.outputs.step import Step, Target


def log_entry(step: Step) -> dict[str, object]:
    """The selected target's keys stand at the top level, and every target's under "targets"."""
    targets = {number: _target_entry(number, target, step) for number, target in step.targets.items()}
    selected = _target_entry(None, step.target, step) if step.selected is None else targets[step.selected]
    entry: dict[str, object] = {"frame": step.index, **selected, "tracker_ms": round(1000 * step.seconds, 3)}
    if step.video_time is not None:
        entry["video_time"] = round(step.video_time, 6)
    if step.cameras:
        entry["time"] = None if step.time is None else unix_time(step.time)
        entry["latency_ms"] = None if step.latency is None else round(1000 * step.latency, 1)
        entry["cameras"] = {modality: vars(reception) for modality, reception in step.cameras.items()}
    if step.pose:
        entry["pose"] = measures_of(step.pose)
    return entry | {"targets": list(targets.values())}


def log_line(step: Step) -> str:
    return json.dumps(log_entry(step)) + "\n"


def unix_time(monotonic_time: float) -> float:
    return round(time() - monotonic() + monotonic_time, 3)


def measures_of(record: Pose | Position) -> dict[str, float | None]:
    """To about a centimetre."""
    digits = {"latitude": 7, "longitude": 7}
    return {name: value and round(value, digits.get(name, 2)) for name, value in vars(record).items()}


def _target_entry(number: int | None, target: Target, step: Step) -> dict[str, object]:
    result = target.result
    return {
        "id": number,
        "label": target.label,
        "box": _rounded(target.box, 3),
        "state": target.state,
        "reason": target.reason,
        "expert": result.expert if result else None,
        "confidence": round(result.confidence, 4) if result else None,
        "scores": {expert: round(score, 4) for expert, score in result.scores.items()} if result else {},
        "left_out": {**(result.cameras if result else {}), **step.ignored},
        "velocity": _rounded(result.velocity, 1) if result else None,
        "angles": _rounded(result.angles, 4) if result else None,
        "position": target.position and measures_of(target.position),
    }


def _rounded(values: Iterable[float] | None, digits: int) -> list[float] | None:
    return None if values is None else [round(value, digits) for value in values]
