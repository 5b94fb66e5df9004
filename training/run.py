"""Puts a training run together from a recipe and the user's data."""

import hashlib
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from moetrack.evaluation.datasets import LabelledSequence, open_datasets
from moetrack.model.backend import TorchModel
from moetrack.model.hardware import has_bfloat16
from moetrack.model.network import MoETrack
from moetrack.model.presets import BUILTIN
from moetrack.model.weights import BUILTIN_WEIGHTS, load_weights
from moetrack.runtime.errors import InputError, concerning
from moetrack.runtime.locks import exclusive
from moetrack.runtime.store.identity import identity_of
from moetrack.training.data.batches import Batches
from moetrack.training.data.samples import Sampler
from moetrack.training.data.stills import find_stills
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.hold_out import held_out_of
from moetrack.training.pretrained import from_classifier
from moetrack.training.recipes import Recipe
from moetrack.training.run_folder import STATE, WEIGHTS, RunFolder, Scores
from moetrack.training.trainer import Pace, Report, Trainer
from moetrack.training.validation import Validation

EARLIER_BUILTINS = {"9c618b15e358e8ba", "89d87efc3421bb90", "907d69d1bac60532"}
"""The built-in weights of past releases, as their runs name them: by digest until 0.3.0, and then by identity."""


@dataclass(frozen=True)
class Data:
    sequences: Sequence[Path] = ()
    stills: Sequence[Path] = ()
    validation: Sequence[Path] = ()
    benchmark: str | None = None
    thermal: ThermalCamera = ThermalCamera()  # noqa: RUF009 (frozen)
    """Of the sequences, for training and for validation."""


@dataclass(frozen=True)
class Outcome:
    validated_on: Sequence[str]
    scores: Scores | None
    """Of a run that keeps its best weights."""


def train(
    recipe: Recipe, data: Data, start: Path | None, out: Path, pace: Pace, report: Report, *, overwrite: bool = False
) -> Outcome | None:
    """Train, or go on with the same run found in `out`. None in every process but the one that writes there."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    accelerator = Accelerator(mixed_precision="bf16" if has_bfloat16(device) else "no", cpu=device.type == "cpu")
    is_writer, run = accelerator.is_main_process, RunFolder(out)
    with exclusive(out) if is_writer else nullcontext():
        outcome = _train(accelerator, recipe, data, start, run, pace, report, overwrite)
        accelerator.wait_for_everyone()
    accelerator.end_training()
    return outcome if is_writer else None


def _train(
    accelerator: Accelerator,
    recipe: Recipe,
    data: Data,
    start: Path | None,
    run: RunFolder,
    pace: Pace,
    report: Report,
    overwrite: bool,
) -> Outcome:
    sequences, validation = _split(data, recipe)
    stills = [collection for root in data.stills for collection in find_stills(root)]
    if data.thermal != ThermalCamera() and any(still.thermal for collection in stills for still in collection):
        raise InputError(
            "--alignment and --black-hot do not apply to pairs of stills; train on those in a run of their own, "
            "aligned and white-hot"
        )
    torch.manual_seed(recipe.seed)
    network, origin = _starting_network(recipe, start, run)
    sampler = Sampler(network.config, recipe.sampling, sequences, stills, data.thermal)

    with accelerator.main_process_first():
        run.claim(
            {
                "recipe": recipe.model_dump(mode="json"),
                "starting point": origin,
                "number of processes": accelerator.num_processes,
                "list of sequences": {
                    sequence.name: hashlib.sha256(sequence.boxes.tobytes()).hexdigest()[:16] for sequence in sequences
                },
                "list of stills": [len(collection) for collection in stills],
                **data.thermal.settings(),
            },
            overwrite=overwrite,
        )
    recipe = recipe.model_copy(update={"rows": recipe.rows.shared_among(accelerator.num_processes)})
    batches = Batches(sampler, recipe.rows, recipe.seed)
    trainer = Trainer(accelerator, network, recipe, pace, run, report)
    trainer.train(batches, Validation(validation, data.thermal))
    return Outcome([sequence.name for sequence in validation], trainer.scores)


def _split(data: Data, recipe: Recipe) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    found = open_datasets(data.sequences, data.benchmark).sequences if data.sequences else ()
    given = [sequence for sequence in found if sequence.name not in recipe.test_split]
    held_out = held_out_of(given, recipe.held_out, 0 if data.validation else recipe.hold_out_share)
    if unused := set(recipe.sampling.weights) - {sequence.folder.parent.name for sequence in given}:
        raise InputError(f"no sequence lies in a folder called {min(unused)}, which has a weight; check the data")
    training = [sequence for sequence in given if sequence.name not in held_out]
    validation = [sequence for sequence in given if sequence.name in held_out]
    trained_on = {sequence.folder.resolve() for sequence in training}
    others = open_datasets(data.validation, data.benchmark).sequences if data.validation else ()
    if twice := [sequence.folder for sequence in others if sequence.folder.resolve() in trained_on]:
        raise InputError(f"{twice[0]} is in both the training and the validation data; use --hold-out for it")
    validation += others
    for sequence in validation:
        with concerning(sequence.folder), closing(iter(sequence.pairs(range(1)))) as pairs:
            rgb, tir = (None if picture is None else np.asarray(picture) for picture in next(pairs))
            data.thermal.common_size(rgb, tir)  # Checks the cameras now, and not thousands of steps later.
    return training, validation


def _starting_network(recipe: Recipe, start: Path | None, run: RunFolder) -> tuple[MoETrack, str]:
    # The built-in model or architecture that a run began with may have been replaced by an upgrade since.
    origin = (run.settings() or {}).get("starting point")
    is_saved = (run.path / WEIGHTS).exists() and (run.path / STATE).exists()
    if start is None and is_saved and origin and origin in {*EARLIER_BUILTINS, recipe.start}:
        return load_weights(run.path / WEIGHTS), str(origin)
    if start is None and recipe.start:
        return from_classifier(recipe.start, BUILTIN), recipe.start
    model = TorchModel.load(start or BUILTIN_WEIGHTS)
    # Runs of 0.3.0 recorded the digest, which retuning the starting weights would change.
    return model.network, model.digest if origin == model.digest else identity_of(start or BUILTIN_WEIGHTS)
