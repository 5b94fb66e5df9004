"""What every command does alike: its version, its remedies, awkward names and signals."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from moetrack import InputError, ModelError, Tracker
from moetrack.cli.main import app
from moetrack.cli.printing import print_json
from moetrack.export.build import BuildRequest
from moetrack.runtime.store.manifest import EngineBuild
from support.commands import succeed

LATIN_1_NAME = os.fsdecode(b"\xe9t\xe9")


def python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_version_is_printed():
    assert succeed("moetrack", "--version").stdout == f"moetrack {version('moetrack')}\n"


@pytest.mark.parametrize(
    ("missing", "entry", "arguments", "remedy"),
    [
        (["onnx"], "main", ["export", "--out=model"], f"{sys.executable} -m pip install 'moetrack[onnx]'"),
        (["onnx", "tensorrt", "tensorrt_rtx"], "trt_build_main", [], "pip install 'moetrack[tensorrt]'"),
        (["cv2"], "main", ["demo"], "moetrack doctor"),
    ],
)
def test_a_missing_library_gets_one_remedy_that_needs_no_checkout(tmp_path, missing, entry, arguments, remedy):
    script = f"import sys; sys.modules.update(dict.fromkeys({missing})); from moetrack.cli import main; main.{entry}()"
    (line,) = python(script, *arguments, cwd=tmp_path).stderr.splitlines()
    assert remedy in line


@pytest.mark.parametrize("command", ["track", "align"])
def test_the_rest_of_an_unquoted_source_is_not_repeated(command):
    with pytest.raises(InputError, match="belong to no option") as refusal:
        app([command, "--rgb", "gst:videotestsrc", "user-pw=secret", "--tir", "thermal"], standalone_mode=False)
    assert "secret" not in str(refusal.value)


def test_sigterm_leaves_no_draft_and_any_name_can_be_printed(tmp_path):
    script = """
import pathlib, signal, sys
from moetrack.cli.main import run_commands
from moetrack.runtime.atomic import staged

def command():
    print(sys.argv[1])
    with staged(pathlib.Path("model")) as draft:
        draft.mkdir()
        signal.raise_signal(signal.SIGTERM)

run_commands(command)
"""
    process = python(script, LATIN_1_NAME, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "utf-8:strict"})
    assert (process.returncode, process.stdout, process.stderr) == (128 + signal.SIGTERM, "\\udce9t\\udce9\n", "")
    assert not any(tmp_path.iterdir())


def test_a_path_that_is_not_utf_8_can_be_reported_and_recorded(capsys):
    print_json({"path": Path(LATIN_1_NAME)})
    assert json.loads(capsys.readouterr().out) == {"path": LATIN_1_NAME}
    command = BuildRequest(out=Path(LATIN_1_NAME)).command
    record = EngineBuild(product="TensorRT", version="10.3", gpu=None, command=command)
    assert r"\xe9t\xe9" in json.loads(record.model_dump_json())["command"]


def test_a_training_runs_folder_leads_to_its_weights(tmp_path):
    (tmp_path / "weights.safetensors").touch()
    with pytest.raises(ModelError, match=r"give .*weights\.safetensors$"):
        Tracker(tmp_path)
