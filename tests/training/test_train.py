"""Whole runs, of a tiny network."""

import copy
import itertools
import json
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from moetrack import InputError, ModelError
from moetrack.evaluation.datasets import open_dataset
from moetrack.model.presets import BUILTIN
from moetrack.model.weights import load_weights
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.locks import exclusive
from moetrack.training import objective
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.hold_out import held_out_of
from moetrack.training.labelling.track_folder import RECORD, TrackRecord
from moetrack.training.optimiser import rate_factor
from moetrack.training.pretrained import from_classifier
from moetrack.training.recipes import RECIPES
from moetrack.training.run import Data, train
from moetrack.training.trainer import Pace
from moetrack.training.validation import Validation
from support.commands import command_path, refusal


def recipe_of(name="finetune", steps=4, rate=1.0, held_out=None):
    return RECIPES[name].adjusted(steps=steps, pairs=4, rate=rate, held_out=held_out, seed=0)


@pytest.fixture
def run(data, tiny_weights, tmp_path):
    def run(recipe, out=tmp_path / "run", validation=(), overwrite=False, **pace):
        reports = []
        given = Data([data / "sequences"], [data / "stills"], validation)
        train(
            recipe,
            given,
            tiny_weights,
            out,
            Pace(workers=0, **pace),
            lambda *one: reports.append(one),
            overwrite=overwrite,
        )
        return reports

    return run


def state_of(run_folder):
    return load_weights(run_folder / "weights.safetensors").state_dict()


def test_the_loss_falls_and_validation_really_tracks(run, tmp_path):
    reports = run(recipe_of(steps=150, rate=10, held_out=["lone"]))
    losses = [figures["loss"] for _, figures in reports if "loss" in figures]
    assert losses[-1] < 0.8 * losses[0]
    curves = EventAccumulator(str(tmp_path / "run/curves")).Reload()
    assert [event.value for event in curves.Scalars("loss")] == pytest.approx(losses)
    assert curves.Scalars("validation/success")[-1].value > 100 / 12  # the first frame alone scores up to that
    assert list(json.loads((tmp_path / "run/run.json").read_text())["list of sequences"]) == ["pair"]


def test_a_killed_run_resumes_as_if_nothing_had_happened(data, tiny_weights, tmp_path):
    def command(out):
        options = [
            "--from",
            tiny_weights,
            "--steps",
            "40",
            "--batch",
            "4",
            "--save-every",
            "3",
            "--out",
            tmp_path / out,
        ]
        return [command_path("moetrack"), "train", data / "sequences", "--stills", data / "stills", *options]

    with subprocess.Popen(command("whole")) as whole, subprocess.Popen(command("killed")) as killed:
        while not (tmp_path / "killed/state.pt").exists() and killed.poll() is None:
            time.sleep(0.01)
        killed.kill()
    assert (whole.returncode, killed.returncode) == (0, -signal.SIGKILL)
    assert torch.load(tmp_path / "killed/state.pt")["position"]["step"] < 40
    subprocess.run(command("killed"), check=True)
    torch.testing.assert_close(state_of(tmp_path / "killed"), state_of(tmp_path / "whole"), rtol=0, atol=0)


def test_two_processes_share_a_batch_and_stay_in_step(data, tiny_weights, tmp_path):
    script = tmp_path / "both.py"
    script.write_text(
        """
import os, sys, torch
from moetrack.cli.main import app
from moetrack.training.trainer import Trainer

def train_and_keep(self, batches, validation, train=Trainer.train):
    first = next(self._loader(batches))
    train(self, batches, validation)
    torch.save((first.search, dict(self._network.named_parameters())), f"{sys.argv[-1]}.{os.environ['RANK']}")

Trainer.train = train_and_keep
app()
"""
    )
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    options = ["--from", tiny_weights, "--steps", "3", "--batch", "4", "--minutes", "9", "--out", tmp_path / "run"]
    subprocess.run([*launcher, script, "train", data / "sequences", *options], check=True, timeout=200)
    (crops, weights), (other_crops, other_weights) = (torch.load(tmp_path / f"run.{rank}") for rank in range(2))
    assert len(crops) == 4 and not torch.equal(crops, other_crops)
    torch.testing.assert_close(weights, other_weights, rtol=0, atol=0)
    assert torch.equal(state_of(tmp_path / "run")["backbone.norm.bias"], weights["backbone.norm.bias"])
    assert not torch.equal(load_weights(tiny_weights).backbone.norm.bias, weights["backbone.norm.bias"])


def test_the_heads_recipe_changes_every_head_and_nothing_else(run, tiny_weights, tmp_path):
    run(recipe_of("heads"))
    before, after = load_weights(tiny_weights).state_dict(), state_of(tmp_path / "run")
    changed = {".".join(name.split(".")[:2]) for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"heads.rgb", "heads.tir", "heads.fused"}


def test_a_time_budget_ends_the_schedule_early(run):
    position, _ = run(recipe_of(steps=10**7), minutes=0.01)[-1]
    assert position.progress == 1 and position.step < 10**4


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_state(run, tmp_path, monkeypatch):
    calls, real = iter(range(99)), objective.expert_loss

    def failing(*case):
        loss, iou = real(*case)
        return loss * (torch.nan if next(calls) >= 3 * 4 else 1), iou

    monkeypatch.setattr(objective, "expert_loss", failing)
    with pytest.raises(ModelError, match=r"not finite at step 5.*weights\.safetensors$"):
        run(recipe_of(steps=9), save_every=2)
    assert torch.load(tmp_path / "run/state.pt")["position"]["step"] == 4
    assert all(tensor.isfinite().all() for tensor in state_of(tmp_path / "run").values())


def test_a_run_that_diverges_before_its_first_save_promises_no_weights(run):
    with pytest.raises(ModelError, match=r"a lower --rate$"):
        run(recipe_of(rate=1e30))


@pytest.mark.parametrize("option", ["--rate=inf", "--rate=0", f"--seed={10**23}", f"--batch={10**9}"])
def test_absurd_options_are_refused_before_anything_is_written(data, tmp_path, option):
    command = [command_path("moetrack"), "train", data / "sequences", "--steps=1", option, "--out", tmp_path / "run"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 2
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["builtin-2", "best"])
def test_a_new_run_needs_one_of_todays_recipes(data, tmp_path, name):
    assert "give one of paper, finetune" in refusal(
        "moetrack", "train", data / "sequences", "--recipe", name, "--out", tmp_path
    )


def test_damaged_validation_data_is_refused_before_the_first_step(run, data, tmp_path):
    short = shutil.copytree(data / "sequences/pair", tmp_path / "short")
    (short / "tir/0.png").unlink()
    with pytest.raises(InputError, match="has 11 frames"):
        run(recipe_of(), validation=[short])
    assert not (tmp_path / "run").exists()


def test_a_state_that_does_not_fit_on_the_disk_ends_in_one_line(data, tiny_weights, tmp_path):
    def limit():  # The weights fit, and the state, at three times their size, does not.
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 * tiny_weights.stat().st_size,) * 2)

    options = ["--from", tiny_weights, "--steps=1", "--batch=2", "--workers=0", "--out", tmp_path / "run"]
    line = refusal("moetrack", "train", data / "sequences/pair", *options, preexec_fn=limit)
    assert "no room for" in line and "state.pt" in line


def test_a_folder_is_never_taken_over(run, tmp_path):
    run(recipe_of())
    finished = (tmp_path / "run/weights.safetensors").read_bytes()
    assert run(recipe_of()) == []
    with pytest.raises(InputError, match="recipe differs"):
        run(recipe_of(rate=2))
    with pytest.raises(InputError, match="something other than a training run"):
        run(recipe_of(), out=tmp_path)
    with exclusive(tmp_path / "run"), pytest.raises(InputError, match="another run"):
        run(recipe_of())
    (tmp_path / "state.pt").write_text("another program's")
    assert run(recipe_of(), out=tmp_path, overwrite=True)
    assert (tmp_path / "run/weights.safetensors").read_bytes() == finished


def test_a_run_from_named_weights_is_not_resumed_without_them(run, data, tmp_path):
    run(recipe_of())
    with pytest.raises(InputError, match="starting point differs"):
        train(recipe_of(), Data([data / "sequences"], [data / "stills"]), None, tmp_path / "run", Pace(), print)


def test_data_that_does_not_fit_the_thermal_camera_is_refused_before_the_first_step(data, tiny_weights, tmp_path):
    other = ThermalCamera(Alignment(rgb_size=(640, 480), tir_size=(640, 480), matrix=((1, 0, 0), (0, 1, 0))))
    for given, message in [
        (Data([data / "sequences/lone"], validation=[data / "sequences/pair"], thermal=other), "alignment is for"),
        (Data(stills=[data / "stills"], thermal=ThermalCamera(black_hot=True)), "pairs of stills"),
    ]:
        with pytest.raises(InputError, match=message):
            train(recipe_of(), given, tiny_weights, tmp_path / "run", Pace(), print)
    assert not (tmp_path / "run").exists()


def test_validation_data_cannot_also_be_trained_on(run, data):
    with pytest.raises(InputError, match="both the training and the validation"):
        run(recipe_of(), validation=[data / "sequences/lone"])


def test_the_test_split_is_neither_trained_nor_validated_on(run, tmp_path):
    reports = run(recipe_of(steps=1).model_copy(update={"test_split": ("lone",)}))
    assert list(json.loads((tmp_path / "run/run.json").read_text())["list of sequences"]) == ["pair"]
    assert not any("validation/success" in figures for _, figures in reports)
    with pytest.raises(InputError, match="no sequence lone to hold out"):
        run(recipe_of(held_out=["lone"]).model_copy(update={"test_split": ("lone",)}))


def test_the_papers_rate_falls_tenfold_every_ten_epochs():
    paper = RECIPES["paper"]
    rates = [paper.backbone_rate * rate_factor(paper, epoch / 30) for epoch in (0, 9.9, 10.1, 19.9, 20.1, 29.9)]
    assert rates == pytest.approx([7.5e-5] * 2 + [7.5e-6] * 2 + [7.5e-7] * 2)


def test_the_built_in_recipe_starts_from_the_classifiers_blocks():
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    name = RECIPES["builtin"].start
    released, backbone = load_file(hf_hub_download(name, "model.safetensors")), from_classifier(name, BUILTIN).backbone
    assert torch.equal(backbone.blocks[5].qkv.weight, released["blocks.5.attn.qkv.weight"])
    torch.testing.assert_close(backbone.search_position[0, 0], released["pos_embed"][0, 1 + 3 * 14])


def test_a_classifier_that_cannot_be_downloaded_is_named(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="nobody/nothing cannot be downloaded"):
        from_classifier("nobody/nothing", BUILTIN)


@pytest.mark.parametrize(("successes", "kept"), [((50, 40, 45), 0), ((50, 60, 55), 2), ((50, 40, 70), 4)])
def test_fine_tuning_keeps_the_weights_that_score_best_even_across_an_interruption(
    run, tiny_weights, tmp_path, monkeypatch, successes, kept
):
    answers, scored = iter([*successes[:2], None, successes[2]]), []

    def success_of(self, network, device):
        if (success := next(answers)) is None:
            raise KeyboardInterrupt
        scored.append(copy.deepcopy(network.state_dict()))
        return success

    monkeypatch.setattr(Validation, "success_of", success_of)
    with pytest.raises(KeyboardInterrupt):
        run(recipe_of(held_out=["lone"]), validate_every=2)
    run(recipe_of(held_out=["lone"]), validate_every=2)
    torch.testing.assert_close(scored[0], load_weights(tiny_weights).state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(state_of(tmp_path / "run"), scored[kept // 2], rtol=0, atol=0)
    torch.testing.assert_close(
        load_weights(tmp_path / "run/latest.safetensors").state_dict(), scored[2], rtol=0, atol=0
    )
    scores = {"before": 50, "latest": successes[2], "best": max(successes), "best_step": kept}
    assert torch.load(tmp_path / "run/state.pt")["scores"] == scores


def test_tracks_of_one_clip_are_held_out_together(tmp_path):
    for clip, number in itertools.product("abcdefg", "12"):
        (folder := tmp_path / f"{clip}-{number}").mkdir()
        (folder / "groundtruth.txt").write_text("1,1,5,5\n")
        record = TrackRecord(teacher="", clip=clip, frames=(0, 1, 1), followed_in="rgb", confirmed_by=[])
        (folder / RECORD).write_text(record.model_dump_json())
    sequences = open_dataset(tmp_path).sequences
    assert held_out_of(sequences, ["a", "c-2"], 0.15) == {"a-1", "a-2", "c-1", "c-2"}
    first, second = held_out_of(sequences, [], 0.15)
    assert first[0] == second[0] and {first, second} == held_out_of(sequences[::-1], [], 0.15)
    assert held_out_of(sequences[:4], [], 0.15) == held_out_of(sequences, [], 0) == set()


def test_a_weight_for_data_that_is_not_there_is_refused(run):
    with pytest.raises(InputError, match="folder called skye"):
        run(recipe_of().weighted({"sequences": 2, "skye": 0.1}))
