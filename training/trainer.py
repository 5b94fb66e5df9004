"""The training loop."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor
from torch.utils.data import DataLoader

from moetrack.model.network import MoETrack
from moetrack.runtime.errors import ModelError, MoETrackError
from moetrack.runtime.result import EXPERTS
from moetrack.training.data.batches import Batch, Batches
from moetrack.training.objective import Objective
from moetrack.training.optimiser import make_optimiser, rate_factor
from moetrack.training.recipes import Recipe
from moetrack.training.run_folder import WEIGHTS, Position, RunFolder, Scores
from moetrack.training.validation import Validation

LOG_EVERY = 50


@dataclass(frozen=True)
class Pace:
    """How a run is carried out. Unlike the recipe, this may change when it is resumed."""

    minutes: float | None = None
    """The schedule is compressed to end within this, counted over all resumptions."""
    save_every: int = 250
    validate_every: int = 2500
    workers: int = 1


Report = Callable[[Position, dict[str, float]], None]


class Trainer:
    def __init__(
        self, accelerator: Accelerator, network: MoETrack, recipe: Recipe, pace: Pace, run: RunFolder, report: Report
    ) -> None:
        self._accelerator, self._recipe, self._pace, self._run, self._report = accelerator, recipe, pace, run, report
        self._network = network.to(accelerator.device)
        self._optimiser = make_optimiser(network, recipe)
        self._position, self.scores = run.restore(network, self._optimiser)
        self._objective = accelerator.prepare(Objective(network, recipe.rows).train())

    def train(self, batches: Batches, validation: Validation) -> None:
        pace, figures = self._pace, []
        if self._recipe.keep_best and validation.sequences and not self.scores and self._accelerator.is_main_process:
            before = self._validate(validation)
            self.scores = Scores(before, before, before)
            self._save()
        # Every recipe trains all three experts. The starting weights were scored with those that they had.
        self._network.config = self._network.config.model_copy(update={"fused_only": False})
        started = time.monotonic() - self._position.seconds
        for batch in self._loader(batches):
            if self._position.progress >= 1:
                break
            figures.append(self._step(batch))
            self._position = self._advanced(time.monotonic() - started)
            step, finished = self._position.step, self._position.progress >= 1
            if not self._accelerator.is_main_process:
                figures.clear()
                continue
            if step % LOG_EVERY == 0 or finished:
                means = torch.stack(figures).mean(0).tolist()
                self._log(dict(zip(["loss", *(f"iou/{expert}" for expert in EXPERTS)], means, strict=True)))
                figures.clear()
            is_validated = bool(validation.sequences) and (step % pace.validate_every == 0 or finished)
            if is_validated:
                success = self._validate(validation)
                self.scores = self.scores and self.scores.after(step, success)
            if step % pace.save_every == 0 or finished or is_validated:
                self._save()

    def _validate(self, validation: Validation) -> float:
        success = validation.success_of(self._network, self._accelerator.device)
        self._log({"validation/success": success})
        return success

    def _save(self) -> None:
        self._run.save(self._network, self._optimiser, self._position, self.scores)

    def _loader(self, batches: Batches) -> Iterator[Batch]:
        count, rank = self._accelerator.num_processes, self._accelerator.process_index
        numbers = range(self._position.step * count + rank, self._recipe.steps * count, count)
        cv2.setNumThreads(0)  # crops are too small to share out, and OpenCV's threads do not survive a fork
        workers = self._pace.workers
        context = "fork" if workers else None  # workers share the decoded data instead of each loading it
        for batch in DataLoader(batches, None, sampler=numbers, num_workers=workers, multiprocessing_context=context):
            if isinstance(batch, MoETrackError):
                raise batch
            yield Batch(*(tensor.to(self._accelerator.device) for tensor in batch))

    def _step(self, batch: Batch) -> Tensor:
        loss, ious = self._objective(batch)
        self._accelerator.backward(loss)
        norm = torch.nn.utils.clip_grad_norm_(self._network.parameters(), self._recipe.gradient_clip)
        # Gradients are shared, so every process sees the same norm and they all stop together.
        if not (norm.isfinite() and self._accelerator.reduce(loss.detach()).isfinite()):
            saved = self._run.path / WEIGHTS
            raise ModelError(
                f"the loss is not finite at step {self._position.step + 1}; start again with a new --out and a lower "
                + (f"--rate, --from the last good weights in {saved}" if saved.exists() else "--rate")
            )
        factor = rate_factor(self._recipe, self._position.progress)
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_rate"] * factor
        self._optimiser.step()
        self._optimiser.zero_grad()
        return torch.cat([loss.detach()[None], ious])

    def _advanced(self, seconds: float) -> Position:
        step, minutes = self._position.step + 1, self._pace.minutes
        progress = step / self._recipe.steps
        if minutes:  # every process must follow one clock
            seconds = float(broadcast(torch.tensor(seconds, device=self._accelerator.device)))
            progress = max(progress, seconds / (60 * minutes))
        return Position(step, seconds, min(progress, 1.0))

    def _log(self, figures: dict[str, float]) -> None:
        self._run.log(self._position.step, figures)
        self._report(self._position, figures)
