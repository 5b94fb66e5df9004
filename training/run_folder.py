"""What a training run keeps on disk: its settings, its state, its weights and its curves."""

import io
import json
import pickle
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter

from moetrack.model.network import MoETrack
from moetrack.model.weights import save_weights
from moetrack.runtime.atomic import staged
from moetrack.runtime.errors import InputError, ModelError, writing
from moetrack.runtime.record import require_known_format
from moetrack.training.recipes import Recipe

FORMAT_VERSION = 1
SETTINGS, STATE, WEIGHTS, CURVES = "run.json", "state.pt", "weights.safetensors", "curves"
LATEST = "latest.safetensors"


@dataclass(frozen=True)
class Position:
    step: int = 0
    seconds: float = 0.0
    progress: float = 0.0
    """Along the schedule, from 0 to 1."""


@dataclass(frozen=True)
class Scores:
    """Success on the validation sequences, in percent."""

    before: float
    latest: float
    best: float
    best_step: int = 0

    def after(self, step: int, success: float) -> "Scores":
        best = (success, step) if success > self.best else (self.best, self.best_step)
        return Scores(self.before, success, *best)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def settings(self) -> dict[str, Any] | None:
        """Of the run that is here, if one is. Parts of a recipe that are newer than the run have their defaults."""
        file = self.path / SETTINGS
        if not file.exists():
            return None
        try:
            found: dict[str, Any] = json.loads(file.read_bytes())
            require_known_format(file, found["format_version"], FORMAT_VERSION)
            return found | {"recipe": Recipe.model_validate(found["recipe"]).model_dump(mode="json")}
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{file} is damaged; start in a new folder, with --from this run's weights") from None

    def holds(self, recipe: Recipe) -> bool:
        return (self.settings() or {}).get("recipe") == recipe.model_dump(mode="json")

    def claim(self, settings: Mapping[str, Any], *, overwrite: bool = False) -> None:
        """Start a run here, or check that the one already here is the same run."""
        found, wanted = self.settings(), json.loads(json.dumps({"format_version": FORMAT_VERSION, **settings}))
        if found is None:
            if self.path.is_file() or (not overwrite and any(self.path.glob("[!.]*"))):
                remedy = "give a new or empty folder" + (
                    "" if self.path.is_file() else ", or --overwrite to write into it"
                )
                raise InputError(f"{self.path} holds something other than a training run; {remedy}")
            (self.path / STATE).unlink(missing_ok=True)  # It would pass for this run's.
            with staged(self.path / SETTINGS) as draft:
                draft.write_text(json.dumps(wanted, indent=2) + "\n", encoding="utf-8")
        elif changed := [name for name in wanted if found.get(name) != wanted[name]]:
            raise InputError(f"{self.path} holds a run whose {changed[0]} differs; repeat its command, or change --out")

    def restore(self, network: MoETrack, optimiser: Optimizer) -> tuple[Position, Scores | None]:
        file = self.path / STATE
        if not file.exists():
            return Position(), None
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError):
            raise ModelError(f"{file} is damaged; start in a new folder, with --from this run's weights") from None
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        return Position(**state["position"]), Scores(**state["scores"]) if state.get("scores") else None

    def save(self, network: MoETrack, optimiser: Optimizer, position: Position, scores: Scores | None) -> None:
        """With scores, WEIGHTS is left to the best weights."""
        state = {
            "network": network.state_dict(),
            "optimiser": optimiser.state_dict(),
            "position": asdict(position),
            "scores": scores and asdict(scores),
        }
        # Weights first: a run whose state says that it has finished is never entered again.
        if scores:
            save_weights(network, self.path / LATEST)
        if scores is None or scores.best_step == position.step:
            save_weights(network, self.path / WEIGHTS)
        torch.save(state, memory := io.BytesIO())  # On a full disk, PyTorch's writer hides the cause.
        with staged(self.path / STATE) as draft:
            draft.write_bytes(memory.getbuffer())

    def log(self, step: int, figures: Mapping[str, float]) -> None:
        with writing(self.path / CURVES):
            for name, value in figures.items():
                self._curves.add_scalar(name, value, step)
            self._curves.flush()

    @cached_property
    def _curves(self) -> Any:
        return SummaryWriter(str(self.path / CURVES))
