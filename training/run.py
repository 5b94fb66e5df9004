"""Puts a training run together from a recipe and the user's data."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator

from moetrack.evaluation.datasets import LabelledSequence, open_datasets
from moetrack.model.backend import TorchModel
from moetrack.model.network import MoETrack
from moetrack.model.presets import BUILTIN
from moetrack.model.weights import BUILTIN_WEIGHTS, load_weights
from moetrack.runtime.errors import InputError, concerning
from moetrack.training.data.batches import Batches
from moetrack.training.data.samples import Sampler
from moetrack.training.data.stills import find_stills
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.pretrained import from_classifier
from moetrack.training.recipes import Recipe
from moetrack.training.run_folder import STATE, WEIGHTS, RunFolder
from moetrack.training.trainer import Pace, Report, Trainer
from moetrack.training.validation import Validation

EARLIER_BUILTINS = {"9c618b15e358e8ba", "89d87efc3421bb90"}
"""The identities of the built-in weights of past releases."""


@dataclass(frozen=True)
class Data:
    sequences: Sequence[Path] = ()
    stills: Sequence[Path] = ()
    validation: Sequence[Path] = ()
    benchmark: str | None = None
    thermal: ThermalCamera = ThermalCamera()  # noqa: RUF009 (frozen)
    """Of the sequences, for training and for validation."""


def train(recipe: Recipe, data: Data, start: Path | None, out: Path, pace: Pace, report: Report) -> bool:
    """Train, or go on with the same run found in `out`. True in the one process that writes there."""
    accelerator = Accelerator(mixed_precision="bf16" if _has_bfloat16() else "no", cpu=not torch.cuda.is_available())
    sequences, validation = _split(data, recipe.held_out)
    stills = [collection for root in data.stills for collection in find_stills(root)]
    if data.thermal != ThermalCamera() and any(still.thermal for collection in stills for still in collection):
        raise InputError(
            "--alignment and --black-hot do not apply to pairs of stills; train on those in a run of their own, "
            "aligned and white-hot"
        )
    torch.manual_seed(recipe.seed)
    run = RunFolder(out)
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
            }
        )
    recipe = recipe.model_copy(update={"rows": recipe.rows.shared_among(accelerator.num_processes)})
    batches = Batches(network.config, sampler, recipe.rows, recipe.seed)
    Trainer(accelerator, network, recipe, pace, run, report).train(batches, Validation(validation, data.thermal))
    accelerator.wait_for_everyone()
    is_writer = bool(accelerator.is_main_process)
    accelerator.end_training()
    return is_writer


def _has_bfloat16() -> bool:
    """In hardware: emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _split(data: Data, held_out: Sequence[str]) -> tuple[list[LabelledSequence], list[LabelledSequence]]:
    given = open_datasets(data.sequences, data.benchmark).sequences if data.sequences else ()
    if missing := set(held_out) - {sequence.name for sequence in given}:
        raise InputError(
            f"there is no sequence {min(missing)} to hold out; check the data, or name others with --hold-out"
        )
    training = [sequence for sequence in given if sequence.name not in held_out]
    validation = [sequence for sequence in given if sequence.name in held_out]
    validation += open_datasets(data.validation, data.benchmark).sequences if data.validation else ()
    trained_on = {sequence.folder.resolve() for sequence in training}
    for sequence in validation:
        with concerning(sequence.folder), closing(iter(sequence.pairs(range(1)))) as pairs:
            data.thermal.common_size(*next(pairs))  # Checks the cameras now, and not thousands of steps later.
        if sequence.folder.resolve() in trained_on:
            raise InputError(
                f"{sequence.folder} is in both the training and the validation data; use --hold-out for it"
            )
    return training, validation


def _starting_network(recipe: Recipe, start: Path | None, run: RunFolder) -> tuple[MoETrack, str]:
    # The built-in model that a run began with may have been replaced by an upgrade since.
    origin = (run.settings() or {}).get("starting point")
    if start is None and origin in EARLIER_BUILTINS and (run.path / WEIGHTS).exists() and (run.path / STATE).exists():
        return load_weights(run.path / WEIGHTS), str(origin)
    if start is None and recipe.start:
        return from_classifier(recipe.start, BUILTIN), recipe.start
    model = TorchModel.load(start or BUILTIN_WEIGHTS)
    # Every recipe trains all three experts.
    model.network.config = model.network.config.model_copy(update={"fused_only": False})
    return model.network, model.digest
