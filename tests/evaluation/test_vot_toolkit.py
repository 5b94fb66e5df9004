"""The real vot-toolkit drives the tracker over TraX, and its figures must be ours.

It lives in an environment of its own, because it asks for the OpenCV build that needs a desktop.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

from support.scripted import Scripted, sliding, write_rows
from support.shared import CHECKOUT
from support.videos import numbered_picture

TOOLKIT_PYTHON = Path(os.environ.get("MOETRACK_VOT_PYTHON", CHECKOUT / ".venv/vot/bin/python"))
OFFLINE_VOT = "import vot.utilities.cli as cli; cli.check_updates = lambda: (False, None); cli.main()"
STACK = """
title: anchors
experiments:
  baseline:
    type: multistart
    analyses:
      - {type: multistart_average_ar}
      - {type: multistart_eao_score, low: 3, high: 45}
"""

pytestmark = pytest.mark.skipif(not TOOLKIT_PYTHON.exists(), reason=f"vot-toolkit needs {TOOLKIT_PYTHON}")


def write_vot_sequence(name, truth, anchors):
    folder = Path("sequences", name)
    write_rows(folder / "groundtruth.txt", truth)
    write_rows(folder / "anchor.value", [anchors.get(frame, 0) for frame in range(len(truth))])
    write_rows(folder / "sequence", ["channels.color=color/%08d.png", "channels.ir=ir/%08d.png", "fps=30"])
    for channel in ("color", "ir"):
        (folder / channel).mkdir()
        for frame in range(len(truth)):
            cv2.imwrite(str(folder / channel / f"{frame + 1:08}.png"), numbered_picture(frame))


def toolkit_figures(*arguments):
    command = shlex.join([sys.executable, *arguments])
    tests = CHECKOUT / "tests"
    write_rows(Path("trackers.ini"), ["[ours]", "protocol = trax", f"command = {command}", f"env_PYTHONPATH = {tests}"])
    write_rows(Path("config.yaml"), ["registry: [./trackers.ini]", "stack: stack.yaml"])
    write_rows(Path("stack.yaml"), [STACK])
    write_rows(Path("sequences/list.txt"), sorted(folder.name for folder in Path("sequences").iterdir()))
    for action in (["evaluate"], ["analysis", "--format", "json", "--name", "figures"]):
        done = subprocess.run([TOOLKIT_PYTHON, "-c", OFFLINE_VOT, *action, "ours"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    (report,) = Path("analysis").rglob("*.json")
    ((accuracy, robustness, *_),), ((eao,),) = json.loads(report.read_text())["results"]["baseline"]["results"]
    return {"accuracy": 100 * accuracy, "robustness": 100 * robustness, "eao": 100 * eao}


def our_figures(moetrack, *options):
    report = json.loads(moetrack("eval", "sequences", "--eao-frames", 3, 45, "--json", *options).out)
    return {name: report[name] for name in ("accuracy", "robustness", "eao")}


def test_a_scripted_tracker(moetrack, monkeypatch):
    """It fails on some runs and not on others, leaves the picture, and meets absences and turning polygons."""
    wandering = np.array(sliding(40, step=0.7)) + np.random.default_rng(0).uniform(-1, 1, (40, 4))
    wandering[14:18] = np.nan
    turning = [cv2.boxPoints(((20 + 0.6 * frame, 30), (24, 14), 4 * frame)).ravel() for frame in range(35)]
    write_vot_sequence("wandering", wandering.round(2), {0: 1, 10: 1, 39: -1})
    write_vot_sequence("leaving", [(78 + frame // 2, 40, 14, 30) for frame in range(25)], {0: 1, 24: -1})
    write_vot_sequence("turning", np.round(turning, 2), {0: 1, 20: -1})
    script = {"step": (0.62, 0.11), "lost_on": (16, 17, 18)}
    imports = "from moetrack.evaluation.trax_server import serve_trax; from support.scripted import Scripted"
    theirs = toolkit_figures("-c", f"{imports}; serve_trax(Scripted(**{script}))")
    assert 20 < theirs["robustness"] < 90
    monkeypatch.setattr("moetrack.cli.eval.open_tracker", lambda *_, **__: Scripted(**script))
    assert our_figures(moetrack) == approx(theirs, abs=0.001)


def test_the_built_in_model(moetrack):
    write_vot_sequence("a", sliding(8), {0: 1, 7: -1})
    theirs = toolkit_figures("-m", "moetrack.cli.trax", "--device", "cpu")
    assert our_figures(moetrack, "--device", "cpu") == approx(theirs, abs=0.03)
