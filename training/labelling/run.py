"""Puts a labelling run together from the user's footage and models."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch

from moetrack.model.backend import TorchModel
from moetrack.model.hardware import torch_device
from moetrack.runtime.errors import InputError
from moetrack.runtime.loading import needs_pytorch
from moetrack.runtime.locks import exclusive
from moetrack.runtime.tracker import Tracker
from moetrack.training.data.thermal_camera import ThermalCamera
from moetrack.training.labelling.dataset_folder import DatasetFolder, Settings
from moetrack.training.labelling.footage import find_clips, spread_out
from moetrack.training.labelling.labeller import Labeller
from moetrack.training.labelling.teacher import Teacher

SHEET_SECONDS = 60
"""Between two renewals of the contact sheet, which can be reviewed while the run goes on."""

Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]
"""Takes what is being done and the number of steps, and yields the function that counts one."""


@dataclass(frozen=True)
class Models:
    teacher: str
    student: Path | None = None
    """None is the built-in model."""
    has_student: bool = True
    device: str = "auto"
    threads: int | None = None

    def settings(self, thermal: ThermalCamera) -> Settings:
        return Settings(
            teacher=Path(self.teacher).resolve().name if Path(self.teacher).is_dir() else self.teacher,
            student=(self.student.resolve().name if self.student else "built-in") if self.has_student else None,
            alignment=thermal.alignment.digest if thermal.alignment else None,
            black_hot=thermal.black_hot,
        )

    @contextmanager
    def labeller(self, targets: int) -> Iterator[Labeller]:
        from moetrack.training.labelling.sam import Sam  # transformers takes seconds to import.

        if self.threads:
            torch.set_num_threads(self.threads)
            cv2.setNumThreads(self.threads)
        teacher = Teacher(Sam(self.teacher, torch_device(self.device)))
        with ExitStack() as stack:
            student = stack.enter_context(self._student()) if self.has_student else None
            yield Labeller(teacher, student, targets)

    def _student(self) -> Tracker:
        """Beside a teacher on a GPU it runs there too, on PyTorch, so that no engine has to be built first."""
        on_gpu = torch_device(self.device).type == "cuda"
        if needs_pytorch(self.student, self.device) if self.student else on_gpu:
            model = TorchModel.load(self.student) if self.student else TorchModel.load()
            return Tracker(model, device=self.device, threads=self.threads)
        return Tracker(self.student, device=self.device, threads=self.threads)


def label(
    footage: Path,
    out: Path,
    models: Models,
    thermal: ThermalCamera,
    progress: Progress,
    *,
    targets: int,
    minutes: float | None = None,
    overwrite: bool = False,
) -> int:
    """Label what `out` does not yet hold. Returns the number of excerpts that the time did not suffice for."""
    started = renewed = time.monotonic()
    if footage.resolve().is_relative_to(out.resolve()):
        raise InputError(f"the footage is inside {out}; give --out a folder of its own")
    with exclusive(out), ExitStack() as stack:
        clips = find_clips(footage)
        dataset = DatasetFolder.for_run(out, models.settings(thermal), clips, overwrite=overwrite)
        left = [excerpt for excerpt in spread_out(clips) if not dataset.is_done(excerpt)]
        for clip in clips:  # Cameras that do not fit are refused now, and not hours later.
            clip.first_frame().read(thermal)
        if not left:
            dataset.write_sheet()
            return 0
        labeller = stack.enter_context(models.labeller(targets))
        dataset.write_manifest()
        stack.callback(dataset.write_sheet)
        advance = stack.enter_context(progress(f"Labelling excerpts on {torch_device(models.device)}", len(left)))
        for done, excerpt in enumerate(left, 1):
            pictures = excerpt.read(thermal)
            dataset.add(excerpt, pictures, list(labeller.label(pictures)), overwrite=overwrite)
            advance()
            if minutes and time.monotonic() - started > 60 * minutes:
                return len(left) - done
            if time.monotonic() - renewed > SHEET_SECONDS:
                dataset.write_sheet()
                renewed = time.monotonic()
    return 0
