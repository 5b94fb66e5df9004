"""The log: one JSON object for each frame, on a line of its own."""

import json
from dataclasses import asdict
from time import monotonic, time

from moetrack.runtime.outputs.step import Step


def log_entry(step: Step) -> dict[str, object]:
    result = step.result
    entry: dict[str, object] = {
        "frame": step.index,
        "box": [round(value, 3) for value in step.box] if step.box else None,
        "state": step.state,
        "expert": result.expert if result else None,
        "confidence": round(result.confidence, 4) if result else None,
        "scores": {expert: round(score, 4) for expert, score in result.scores.items()} if result else {},
        "angles": [round(angle, 4) for angle in result.angles] if result and result.angles else None,
        "tracker_ms": round(1000 * step.seconds, 3),
    }
    if step.cameras:
        entry["time"] = None if step.time is None else round(time() - monotonic() + step.time, 3)
        entry["latency_ms"] = None if step.latency is None else round(1000 * step.latency, 1)
        entry["cameras"] = {modality: asdict(reception) for modality, reception in step.cameras.items()}
    return entry


def log_line(step: Step) -> str:
    return json.dumps(log_entry(step)) + "\n"
