"""What names a model, what a newer release's files are called, and what a new model may replace."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from moetrack import InputError, ModelError, Tracker
from moetrack.model.backend import TorchModel
from moetrack.runtime.locks import exclusive
from moetrack.runtime.store.destination import new_model_folder
from moetrack.runtime.store.identity import identity_of
from support.commands import refusal, succeed


@pytest.fixture(params=["weights", "folder"])
def edited(request, tiny_weights, tiny_folder, tmp_path):
    """Returns a copy of the model, whose stored configuration has been through `change`."""

    def copy(name, change):
        if request.param == "folder":
            manifest = shutil.copytree(tiny_folder, tmp_path / name) / "manifest.json"
            change((fields := json.loads(manifest.read_text()))["config"])
            manifest.write_text(json.dumps(fields))
            return manifest.parent
        with safe_open(tiny_weights, "pt") as file:
            change((header := json.loads(file.metadata()["moetrack"]))["config"])
        save_file(load_file(tiny_weights), tmp_path / f"{name}.safetensors", {"moetrack": json.dumps(header)})
        return tmp_path / f"{name}.safetensors"

    return copy


def open_tracker(model):
    return Tracker(model if model.is_dir() else TorchModel.load(model), device="cpu", threads=1)


def test_retuning_keeps_the_identity_and_changes_the_fingerprint(edited):
    same = edited("same", lambda config: None)
    retuned = edited("retuned", lambda config: config["driving"].update(least_confidence=0.125))
    other_crops = edited("other", lambda config: config.update(search_factor=3.5))
    assert identity_of(same) == identity_of(retuned) != identity_of(other_crops)
    with open_tracker(same) as before, open_tracker(retuned) as after:
        assert before.fingerprint != after.fingerprint


def test_one_changed_weight_changes_the_identity(tiny_weights, tmp_path):
    content = bytearray(tiny_weights.read_bytes())
    content[-3] ^= 1
    (tmp_path / "changed.safetensors").write_bytes(content)
    assert identity_of(tmp_path / "changed.safetensors") != identity_of(tiny_weights)


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda config: config["driving"].update(patience=2), r"newer release, since it has the field .*patience; upg"),
        (lambda config: config.update(score_meaning="rank"), r"newer release, since it has 'rank' as its .*; upgrade"),
        (lambda config: config.update(width=-64), "is damaged"),
        (lambda config: config.update(score_meaning=None), "is damaged"),
    ],
)
def test_a_newer_model_is_not_called_damaged(edited, change, verdict):
    with pytest.raises(ModelError, match=verdict):
        open_tracker(edited("newer", change))


@pytest.mark.parametrize("name", ["backbone.onnx", "manifest.json"])
def test_a_file_that_moetrack_did_not_write_is_replaced_only_with_overwrite(tiny_folder, tmp_path, name):
    out = shutil.copytree(tiny_folder, tmp_path / "out")
    (out / name).write_text("{}")
    assert "--overwrite" in refusal("moetrack", "export", tiny_folder, "--out", out)
    assert (out / name).read_text() == "{}"
    succeed("moetrack", "export", tiny_folder, "--out", out, "--overwrite")
    assert identity_of(out) == identity_of(tiny_folder)


def test_other_files_are_never_lost_even_if_they_arrive_during_the_work(tmp_path):
    (out := tmp_path / "out").mkdir()
    with (
        pytest.raises(InputError, match="holds notes"),
        new_model_folder(out, engine=True, overwrite=True) as new,
    ):
        new.mkdir()
        (out / "notes.txt").write_text("mine")
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "notes.txt"]


@pytest.mark.parametrize("command", [["moetrack", "export"], ["trt-build"]])
def test_a_second_run_on_one_folder_is_refused(tiny_folder, tmp_path, command):
    with exclusive(tmp_path / "out"):
        assert "another run is writing" in refusal(*command, tiny_folder, "--out", tmp_path / "out")


def test_what_a_killed_export_leaves_is_cleared_by_the_next(tiny_folder, tmp_path):
    script = "import os, moetrack.export.exporter as exporter; exporter.checked = lambda *_: os.kill(os.getpid(), 9)"
    script += "; from moetrack.cli.main import main; main()"
    arguments = ["export", tiny_folder, "--out", tmp_path / "out"]
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == -9
    assert list(tmp_path.rglob("backbone.onnx")) and not (tmp_path / "out").exists()
    succeed("moetrack", *arguments)
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


def test_import_keeps_weights_that_it_did_not_write(tiny_weights, tmp_path):
    torch.save({}, tmp_path / "checkpoint.pth.tar")
    trained = shutil.copy(tiny_weights, tmp_path / "trained.safetensors")
    assert "--overwrite" in refusal("moetrack", "import", tmp_path / "checkpoint.pth.tar", "--out", trained)
    assert trained.read_bytes() == tiny_weights.read_bytes()
