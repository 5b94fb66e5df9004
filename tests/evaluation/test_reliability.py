import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
from pytest import approx

from moetrack.evaluation.reliability import confidence_bins, pooled_state_figures
from support.scripted import Scripted, compared, write_sequence

BOX, HALF, FAR, NONE = (10, 10, 10, 20), (10, 10, 10, 10), (60, 10, 10, 20), (0, 0, 0, 0)
FRAMES = [  # truth, box, state, confidence
    (BOX, BOX, "", np.nan),
    (BOX, BOX, "tracking", 1.0),
    (BOX, BOX, "tracking", 0.9),
    (BOX, BOX, "coasting", 0.3),
    (BOX, HALF, "tracking", 0.95),
    (BOX, FAR, "tracking", 0.92),
    (BOX, FAR, "coasting", 0.35),
    (NONE, BOX, "tracking", 0.31),
    (NONE, NONE, "lost", 0.1),
]


def test_states_and_confidences_by_hand(tmp_path):
    truth, boxes, states, confidence = map(np.array, zip(*FRAMES, strict=True))
    comparison = compared(tmp_path, truth, boxes, states=states, confidence=confidence)
    expected = {"false_tracking": 25, "tracking_when_right": 200 / 3, "tracking_when_absent": 50}
    assert pooled_state_figures([comparison]) == approx(expected)
    low, high = map(astuple, confidence_bins([comparison]))
    assert (low, high) == (approx((0.3, 0.4, 3, 100 / 3, 200 / 3)), (0.9, 1, 4, 50, 25))


def test_results_without_states_or_with_other_scales_get_no_such_figures(tmp_path):
    comparison = compared(tmp_path, [BOX, BOX], [BOX, BOX], confidence=np.array([3.0, 7.0]))
    assert (pooled_state_figures([comparison]), confidence_bins([comparison])) == ({}, [])


def test_every_form_of_the_report_has_them(moetrack, monkeypatch):
    monkeypatch.setattr("moetrack.cli.eval.open_tracker", lambda *_, **__: Scripted(lost_on=(4,)))
    write_sequence(Path("data"), [BOX, BOX, FAR, FAR, NONE])
    lines = [line.split() for line in moetrack("eval", "data", "--out=run", "--html=page.html").out.splitlines()]
    assert ["False", "tracking", "50.00"] in lines and ["0.9", "to", "1.0", "3", "33.3", "66.7"] in lines
    assert "0.9 to 1.0</th><td>3</td><td>33.3</td>" in Path("page.html").read_text()
    report = json.loads(moetrack("score", "data", "run", "--json").out)
    assert (report["false_tracking"], report["tracking_when_right"], report["tracking_when_absent"]) == (50, 100, 0)
    assert report["trackers"][0]["reliability"][0]["boxes"] == 3
