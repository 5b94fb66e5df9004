"""Files that earlier releases wrote open whole, and give the results that they gave then."""

import json
import shutil
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch.optim.optimizer import register_optimizer_step_pre_hook

from moetrack import InputError, ModelError
from moetrack.cli.main import app, trt_build_app
from moetrack.model.weights import load_weights
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.loading import open_graphs
from moetrack.runtime.store.engine_cache import find_engine
from moetrack.runtime.store.folder import ModelFolder
from moetrack.runtime.store.identity import digest_of, identity_of
from moetrack.runtime.store.probe import probe_error, tolerance_of
from moetrack.runtime.tracking.settings import FIELD_REVISION

WEIGHTS = ["weights.safetensors", "imported.safetensors"]
ROUNDED_FOLDERS = ["fp16", "int8", "int8-tensorrt"]
VARYING = {"tracker_ms", "fps", "description"}


@pytest.fixture
def moetrack(capsys):
    def run(command):
        capsys.readouterr()
        app(command.split(), standalone_mode=False)
        return capsys.readouterr()

    return run


def assert_holds(today, then, tolerance=0, where=""):
    """Every stored value is still there. Later releases may add keys."""
    if isinstance(then, dict):
        for key in then.keys() - VARYING:
            assert_holds(today[key], then[key], tolerance, f"{where}/{key}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(today, then, strict=True)):
            assert_holds(*pair, tolerance, f"{where}/{index}")
    else:
        assert today == (pytest.approx(then, rel=1e-9, abs=tolerance) if isinstance(then, float) else then), where


def read_json(*path):
    return json.loads(Path(*path).read_text())


def read_log():
    return [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", [*WEIGHTS, "fp32", "alignment.json"])
def test_the_track_and_its_log_are_the_same(stored, moetrack, name):
    moetrack(stored["tracks"][name]["command"])
    assert_holds(read_log(), stored["tracks"][name]["log"], tolerance=0.003)


@pytest.mark.parametrize("name", ROUNDED_FOLDERS)
def test_rounded_graphs_give_the_same_scores(stored, moetrack, name):
    """On one frame, because processors round these differently, and a track magnifies that."""
    moetrack(stored["tracks"][name]["command"])
    assert read_log()[1]["scores"] == pytest.approx(stored["tracks"][name]["log"][1]["scores"], abs=0.01)


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights_keep_every_tensor_and_setting(stored, name):
    network = load_weights(Path(name))
    with safe_open(name, "pt") as file:
        assert_holds(network.config.model_dump(mode="json"), json.loads(file.metadata()["moetrack"])["config"])
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
    torch.testing.assert_close(dict(network.state_dict()), tensors, rtol=0, atol=0, check_dtype=False)


@pytest.mark.parametrize("name", ["fp32", *ROUNDED_FOLDERS, "engines"])
def test_a_manifest_keeps_every_field(stored, name):
    assert_holds(ModelFolder.open(Path(name)).manifest.model_dump(mode="json"), read_json(name, "manifest.json"))


@pytest.mark.parametrize("name", ["fp32", *ROUNDED_FOLDERS])
def test_graphs_reproduce_their_probe(stored, name):
    folder = ModelFolder.open(Path(name))
    with closing(open_graphs(folder).backend) as backend:
        assert probe_error(folder, backend) <= tolerance_of(folder)


def test_a_float32_folder_can_still_be_calibrated(stored, moetrack):
    moetrack("export fp32 --out again --precision int8 --calibration-data data/short --budget 100")
    assert read_json("again/manifest.json")["calibration"]["layers_in_int8"] > 0


@pytest.mark.parametrize(("name", "precision"), [("fp32", "fp16"), ("int8-tensorrt", "int8")])
def test_a_folder_still_builds_engines(stored, name, precision):
    pytest.importorskip("tensorrt_rtx")
    trt_build_app([name, "--precision", precision, "--out", "built"], standalone_mode=False)
    built, original = read_json("built/manifest.json"), read_json(name, "manifest.json")
    assert built["precision"] == precision and "backbone.engine" in built["checksums"]
    assert_holds(built, {key: original[key] for key in ("config", "calibration")})


def test_cached_engines_are_found_where_they_were_left(stored, monkeypatch, tmp_path):
    monkeypatch.setenv("MOETRACK_CACHE", str(tmp_path / "cache"))
    for model, place in stored["cached engines"].items():
        left = shutil.copytree("engines", tmp_path / "cache" / place)
        assert find_engine(Path(model), SimpleNamespace(label="A GPU (sm 87)")) == left


def test_an_alignment_keeps_every_field(stored):
    assert_holds(Alignment.load("alignment.json").model_dump(mode="json"), read_json("alignment.json"))


@pytest.mark.parametrize("began_with", ["named weights", "an earlier built-in model"])
def test_a_killed_training_run_goes_on_from_its_last_save(stored, moetrack, began_with, monkeypatch):
    saved = torch.load("training-run/state.pt")
    steps_left = read_json("training-run/run.json")["recipe"]["steps"] - saved["position"]["step"]
    before_each_step = []

    def note(optimiser, *_):
        parameters = [one for group in optimiser.param_groups for one in group["params"]]
        before_each_step.append([(one.clone(), optimiser.state[one]["exp_avg"].clone()) for one in parameters])

    # Without --from, the stored run is one whose starting point was built in, and is no longer.
    left_out = "" if began_with == "named weights" else "--from weights.safetensors"
    origins = {name_of(Path("weights.safetensors")) for name_of in (digest_of, identity_of)}
    monkeypatch.setattr("moetrack.training.run.EARLIER_BUILTINS", origins)
    with register_optimizer_step_pre_hook(note):
        moetrack(stored["training"].replace(left_out, ""))

    assert len(before_each_step) == steps_left > 0
    for index, (parameter, momentum) in enumerate(before_each_step[0]):
        assert any(torch.equal(parameter.cpu(), tensor) for tensor in saved["network"].values())
        assert torch.equal(momentum.cpu(), saved["optimiser"]["state"][index]["exp_avg"])
        assert momentum.shape == parameter.shape
    finished = load_weights(Path("training-run/weights.safetensors")).state_dict()
    assert not torch.equal(finished["backbone.search_position"], saved["network"]["backbone.search_position"])


@pytest.mark.parametrize("name", ["one-pass", "repeated"])
def test_an_evaluation_run_scores_the_same(stored, moetrack, name):
    run = stored["evaluations"][name]
    data = run["command"].split()[1]
    report = json.loads(moetrack(f"score {data} {run['folder']} --json").out)
    run["report"]["trackers"][0]["name"] = Path(run["folder"]).name  # as `score` names a tracker
    assert_holds(report, run["report"])


def test_an_interrupted_evaluation_run_does_only_what_is_left(stored, moetrack):
    run = stored["evaluations"]["one-pass"]
    missing = [Path(run["folder"], "shorter.txt"), Path(run["folder"], "details/shorter.json")]
    for file in missing:
        file.unlink()
    finished = contents(run["folder"])
    del finished[Path(run["folder"], "moetrack-run.json")]

    printed = moetrack(f"{run['command']} --json")
    assert f"{run['folder']}: 1 of " in printed.err
    assert all(file.exists() for file in missing) and finished.items() <= contents(run["folder"]).items()
    assert json.loads(printed.out)["success"] == pytest.approx(run["report"]["success"], abs=0.5)


def test_a_run_of_the_default_policy_is_continued_only_under_the_same_one(stored, moetrack):
    run = stored["evaluations"]["repeated"]
    before = contents(run["folder"])
    if f"/field-{FIELD_REVISION}/" in read_json(run["folder"], "moetrack-run.json")["fingerprint"]:
        assert_holds(json.loads(moetrack(f"{run['command']} --json").out), run["report"])
        return
    with pytest.raises(InputError, match="an earlier default policy, which `moetrack score` still reads"):
        moetrack(run["command"])
    assert contents(run["folder"]) == before


def test_weights_whose_header_is_not_an_object_are_called_damaged(tmp_path):
    save_file({}, tmp_path / "weights.safetensors", {"moetrack": "[1]"})
    with pytest.raises(ModelError, match="is damaged"):
        load_weights(tmp_path / "weights.safetensors")
