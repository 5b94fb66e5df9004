"""Which trackers a comparison holds."""

import importlib.util
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from moetrack.benchmarks.contestants import Ours, Replay, Separate
from moetrack.benchmarks.instrumented import InstrumentedModel
from moetrack.benchmarks.plain_port import open_plain_port, quantise_as_stock
from moetrack.benchmarks.timing import Contestant
from moetrack.benchmarks.yardsticks import NANO, Nano, Release
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import Precision
from moetrack.runtime.store.engine_cache import find_engine
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder
from moetrack.runtime.store.identity import digest_of

PYTORCH = "PyTorch"
TARGET_COUNTS = (1, 2, 4, 10, 16, 32, 64)
SEPARATE_TRACKERS = 10


@dataclass(frozen=True)
class Variant:
    name: str
    open: Callable[[], Contestant]
    """Can be pickled, to be opened again in a fresh process."""
    plain_port: str | None = None
    """The name of the plain port at this one's precision."""
    targets: int = 1
    is_yardstick: bool = False
    """Other people's code, or another release's: only its frames are timed."""


@dataclass(frozen=True)
class Field:
    variants: Sequence[Variant]
    gpu: Gpu | None
    notes: Sequence[str]
    """What was left out, and why."""


@dataclass(frozen=True)
class Extras:
    """Further rows. Each model gets the first four, and `replay` takes the place of its ordinary row."""

    paper: bool = False
    one_camera: bool = False
    blind: bool = False
    replay: bool = False
    pytorch: bool = True
    release: Path | None = None
    """The Python of another installation."""
    nano: Path | None = None
    """The folder of TrackerNano's weights."""
    baseline: Path | None = None
    """The model of the baselines, which gets no row of its own."""


def against_baselines(
    models: Sequence[Path | None], device: str, threads: int | None, extras: Extras, scratch: Path
) -> Field:
    """All run on the device of the baselines' model, by default the first. `scratch` must outlast the comparison."""
    baseline = extras.baseline or models[0]
    for path in filter(None, [baseline, *models]):
        digest_of(path)  # A mistyped path should not wait for its turn to be refused.
    config, gpu, _ = _inspect(baseline, device, threads)
    index, device = (gpu.index, f"cuda:{gpu.index}") if gpu else (None, "cpu")
    precisions = [_inspect(model, device, threads)[2] for model in models]
    variants, notes, ports = [], [], {}

    if extras.pytorch and (fault := _why_no_pytorch(gpu)):
        notes.append(f"The PyTorch baseline was left out: {fault}.")
    elif extras.pytorch:
        variants.append(Variant(PYTORCH, partial(_open_pytorch, config, index, threads)))
    if extras.release:
        with closing(Release(extras.release, device, threads)) as release:
            name = f"moetrack {release.version}"
        variants.append(Variant(name, partial(Release, extras.release, device, threads), is_yardstick=True))
    if extras.nano:
        Nano(extras.nano)  # Missing weights should not wait for their turn to be refused.
        variants.append(Variant(NANO, partial(Nano, extras.nano), is_yardstick=True))
    for precision in dict.fromkeys(precisions):
        first = _port_folder(baseline or BUILTIN_FOLDER, gpu)
        own = _port_folder(models[precisions.index(precision)] or (BUILTIN_FOLDER if gpu else BUILTIN_FOR_CPU), gpu)
        stock, given = None, first and ModelFolder.open(first).manifest.precision
        if extras.baseline:
            own = first if given == precision else None
        if first and not gpu and precision == "int8" and given == "fp32":
            if importlib.util.find_spec("onnx"):
                own, stock = first, quantise_as_stock(first, scratch)
            elif own:
                notes.append("The plain port runs moetrack's INT8 graphs, since stock quantisation needs onnx.")
        if own:
            name = ports[precision] = f"Plain port, {precision}"
            opener = partial(open_plain_port, own, index, threads, stock, tracks=not extras.replay)
            variants.append(Variant(name, opener, name))
        else:
            command = f"{'trt-build' if gpu else 'moetrack export'} --precision {precision}"
            notes.append(f"The plain port was left out: run `{command}` on the model.")

    names = [model.resolve().name if model else "built-in" for model in models]
    for model, name, precision in zip(models, names, precisions, strict=True):
        name, ours = str(model) if names.count(name) > 1 else name, partial(Ours, model, device, threads)
        rows: dict[str, tuple[bool, Callable[[], Contestant]]] = {
            name: (not extras.replay, ours),
            f"{name}, replayed": (extras.replay, partial(Replay, model, device, threads)),
            f"{name}, paper's policy": (extras.paper, partial(ours, "paper")),
            f"{name}, one camera": (extras.one_camera or bool(extras.nano), partial(ours, thermal="absent")),
            f"{name}, thermal blind": (extras.blind, partial(ours, thermal="blind")),
        }
        variants += [Variant(row, opener, ports.get(precision)) for row, (wanted, opener) in rows.items() if wanted]
    return Field(variants, gpu, notes)


def by_target_count(model: Path | None, device: str, threads: int | None) -> Field:
    _, gpu, _ = _inspect(model, device, threads)
    variants = [
        Variant(f"MultiTracker, {count}", partial(Ours, model, device, threads, count=count), targets=count)
        for count in TARGET_COUNTS
    ]
    separate = partial(Separate, model, device, threads, SEPARATE_TRACKERS)
    return Field([*variants, Variant(f"{SEPARATE_TRACKERS} Trackers", separate, targets=SEPARATE_TRACKERS)], gpu, [])


def _inspect(model: Path | None, device: str, threads: int | None) -> tuple[ModelConfig, Gpu | None, Precision]:
    instrumented = InstrumentedModel(model, device, threads)
    with closing(instrumented.opened.backend) as backend:
        return backend.config, instrumented.gpu, instrumented.opened.precision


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
