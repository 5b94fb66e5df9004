"""Which trackers a comparison holds."""

import importlib.util
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from moetrack.benchmarks.instrumented import InstrumentedTracker
from moetrack.benchmarks.timing import Contestant
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.store.engine_cache import find_engine
from moetrack.runtime.store.folder import BUILTIN_FOLDER, ModelFolder
from moetrack.runtime.store.identity import digest_of

PYTORCH, PLAIN_PORT = "PyTorch", "Plain port"
WARM_UP_FRAMES = 2
SETTLING_FRAMES = 20
"""For the default policy to notice a blind camera."""


@dataclass(frozen=True)
class Variant:
    name: str
    open: Callable[[], Contestant]
    """Can be pickled, to be opened again in a fresh process."""
    warm_up: int = WARM_UP_FRAMES


@dataclass(frozen=True)
class Field:
    variants: Sequence[Variant]
    gpu: Gpu | None
    notes: Sequence[str]
    """What was left out, and why."""


def choose_variants(
    models: Sequence[Path | None], device: str, threads: int | None, *, one_camera: bool, blind: bool
) -> Field:
    """The baselines are of the first model, and everything runs on the device that it runs on."""
    for path in filter(None, models):
        digest_of(path)  # a mistyped path should not wait for its turn to be refused
    with closing(InstrumentedTracker(models[0], device, threads, "paper")) as first:
        config, gpu = first.config, first.gpu
    index, device = (gpu.index, f"cuda:{gpu.index}") if gpu else (None, "cpu")
    variants, notes = [], []

    if fault := _why_no_pytorch(gpu):
        notes.append(f"The PyTorch baseline was left out: {fault}.")
    else:
        variants.append(Variant(PYTORCH, partial(_open_pytorch, config, index, threads)))
    if folder := _port_folder(models[0] or BUILTIN_FOLDER, gpu):
        from moetrack.benchmarks.plain_port import open_plain_port

        variants.append(Variant(PLAIN_PORT, partial(open_plain_port, folder, index, threads)))
    else:
        notes.append(f"The plain port was left out: run `{'trt-build' if gpu else 'moetrack export'}` on the model.")

    names = [model.resolve().name if model else "built-in" for model in models]
    for model, name in zip(models, names, strict=True):
        name = str(model) if names.count(name) > 1 else name
        tracker = partial(InstrumentedTracker, model, device, threads)
        variants.append(Variant(name, partial(tracker, "paper")))
        if one_camera:
            variants.append(Variant(f"{name}, one camera", partial(tracker, "paper", "absent")))
        if blind:
            variants.append(Variant(f"{name}, thermal blind", partial(tracker, "field", "blind"), SETTLING_FRAMES))
    return Field(variants, gpu, notes)


def _why_no_pytorch(gpu: Gpu | None) -> str:
    if not importlib.util.find_spec("torch"):
        return "PyTorch is not installed"
    import torch

    return "this PyTorch cannot use CUDA" if gpu and not torch.cuda.is_available() else ""


def _open_pytorch(config: ModelConfig, gpu_index: int | None, threads: int | None) -> Contestant:
    from moetrack.benchmarks.pytorch_baseline import open_pytorch_baseline

    return open_pytorch_baseline(config, gpu_index, threads)


def _port_folder(model: Path, gpu: Gpu | None) -> Path | None:
    if model.is_dir() and (gpu is None or ModelFolder.open(model).manifest.engine):
        return model
    return find_engine(model, gpu) if gpu else None
