"""The log: one JSON object for each frame, on a line of its own."""

import json

from moetrack.runtime.outputs.step import Step


def log_line(step: Step) -> str:
    result = step.result
    entry = {
        "frame": step.index,
        "box": [round(value, 3) for value in step.box] if step.box else None,
        "state": result.state if result else "tracking",
        "expert": result.expert if result else None,
        "confidence": round(result.confidence, 4) if result else None,
        "scores": {expert: round(score, 4) for expert, score in result.scores.items()} if result else {},
        "tracker_ms": round(1000 * step.seconds, 3),
    }
    return json.dumps(entry) + "\n"
