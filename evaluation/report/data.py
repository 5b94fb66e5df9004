"""The report as JSON."""

import json
from dataclasses import asdict

from moetrack.evaluation.report.build import Report
from moetrack.evaluation.scoring import Score

FORMAT = 1


def as_json(report: Report) -> str:
    """The first tracker's figures are repeated at the top level, for the common case of one."""
    return json.dumps(
        {
            "format": FORMAT,
            "dataset": report.dataset.name,
            "sequence_count": len(report.dataset.sequences),
            "rules": report.method.rules.name,
            "protocol": asdict(report.protocol),
            **report.scores[0].figures,
            "notes": report.notes,
            "modality_balance": {measure: list(map(asdict, rows)) for measure, rows in report.balance.items()},
            "trackers": list(map(_tracker, report.scores)),
        },
        allow_nan=False,
    )


def _tracker(score: Score) -> dict[str, object]:
    return {
        "name": score.name,
        "description": score.results.description,
        **score.figures,
        "subsets": score.subsets,
        "attributes": score.attributes,
        "sequences": score.sequences,
        "weaknesses": list(map(asdict, score.weaknesses)),
        "reliability": list(map(asdict, score.reliability)),
        "curves": {name: {"x": curve.x.tolist(), "y": curve.y.tolist()} for name, curve in score.curves.items()},
    }
