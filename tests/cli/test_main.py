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
from moetrack.cli.main import app, trt_build_app
from moetrack.cli.passwords import refuse_misplaced_addresses
from moetrack.cli.printing import print_json
from moetrack.export.build import BuildRequest
from moetrack.runtime.store.manifest import EngineBuild
from support.commands import refusal, succeed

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


@pytest.mark.parametrize(
    "line",
    [
        "track --model rtsp://pilot:secret@127.0.0.1/main",
        "track --out=rtsp://127.0.0.1/user=pilot&password=secret",
        "track --rgb-region pilot:secret@127.0.0.1:554/main",
        "track --threads http://pilot:secret@127.0.0.1/",
        "demo --out --rgb rtsp://pilot:secret@127.0.0.1/main",
        "score rtsp://pilot:secret@127.0.0.1/main",
        "gst:rtspsrc!user-pw=secret",
    ],
)
def test_an_address_in_the_wrong_place_is_refused_unseen(line):
    for commands in (app, trt_build_app):
        with pytest.raises(InputError, match="camera's address") as error:
            refuse_misplaced_addresses(commands, line.split())
        assert "secret" not in str(error.value)


def test_only_misplaced_addresses_are_refused(tmp_path):
    address = "rtsp://pilot:secret@127.0.0.1/main"
    words = ["--rgb", address, f"--tir={address}", "--mavlink=udp://:14540", "--out=12:30@night.txt"]
    refuse_misplaced_addresses(app, ["track", *words])
    assert "after --out" in refusal("moetrack", "demo", "--out", address, cwd=tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_hang_up_is_ignored_under_nohup():
    script = """
import signal
from moetrack.cli.main import run_commands
signal.signal(signal.SIGHUP, signal.SIG_IGN)
run_commands(lambda: signal.raise_signal(signal.SIGHUP))
"""
    assert python(script).returncode == 0


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft_and_any_name_can_be_printed(tmp_path, stop):
    script = """
import pathlib, signal, sys
from moetrack.cli.main import run_commands
from moetrack.runtime.atomic import staged

def command():
    print(sys.argv[1])
    with staged(pathlib.Path("model")) as draft:
        draft.mkdir()
        signal.raise_signal(int(sys.argv[2]))

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The suite itself may run under nohup.
run_commands(command)
"""
    process = python(
        script, LATIN_1_NAME, str(stop.value), cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    )
    assert (process.returncode, process.stdout, process.stderr) == (128 + stop, "\\udce9t\\udce9\n", "")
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
