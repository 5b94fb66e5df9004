"""The commands that `make builtin` runs, recorded by stand-ins and parsed by the real command line."""

import subprocess
from pathlib import Path

import typer

from moetrack.cli.main import app
from support.shared import CHECKOUT


def commands_run(tools, run):
    """Each of moetrack's commands, in order, with its parsed options."""
    make = ["make", "--silent", "--directory", CHECKOUT, "--old-file=.venv/dev.ready", "builtin"]
    variables = [f"BIN={tools}", "DATA=my data", f"RUN={run}", "LABEL=--minutes 5", "TRAIN=--minutes 7"]
    lines = subprocess.run([*make, *variables], capture_output=True, text=True, check=True).stdout.splitlines()
    known = typer.main.get_command(app).commands
    calls = [line.split("\t")[:-1] for line in lines]
    return [(name, known[name].make_context(name, words).params) for name, *words in calls if name != "-m"]


def test_it_needs_no_earlier_weights_keeps_to_its_folder_and_labels_no_more_once_training_has_begun(tmp_path):
    for name in ("moetrack", "python"):
        (tmp_path / name).write_text("#!/bin/sh\nprintf '%s\\t' \"$@\"; echo\n")
        (tmp_path / name).chmod(0o755)
    commands = commands_run(tmp_path, run := tmp_path / "my run")
    (_, label), (_, train), (_, fp32), (_, int8) = commands
    assert label["no_student"] and train["start"] is None and (label["minutes"], train["minutes"]) == (5, 7)
    assert {Path(options["out"]).parent for _, options in commands} == {run}
    assert Path(fp32["model"]).parent == run and int8["model"] == fp32["out"]
    assert list(int8["calibration_data"]) == [label["out"]]  # The labelled videos hold the test split.

    Path(train["out"]).mkdir(parents=True)
    Path(train["out"], "run.json").touch()
    assert [name for name, _ in commands_run(tmp_path, run)] == ["train", "export", "export"]
