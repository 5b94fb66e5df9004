"""What `trt-build` does: any form of a model to a folder of engines, tried on the GPU if there is one."""

import os
import shlex
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from moetrack.calibration.settings import Int8Settings
from moetrack.export.engine_builder import TURING, EngineBuilder
from moetrack.export.exporter import check_int8_request, checked, exported, in_precision
from moetrack.export.trial import Trial, try_engines
from moetrack.model.sources import Source
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.backends.interface import PARTS
from moetrack.runtime.backends.tensorrt_library import Library, installed_products, load_library
from moetrack.runtime.diagnosis import require_tensorrt
from moetrack.runtime.errors import DeviceError, InputError
from moetrack.runtime.loading import DeviceRequest
from moetrack.runtime.result import MODALITIES, Precision
from moetrack.runtime.store.destination import new_model_folder
from moetrack.runtime.store.engine_cache import engine_path
from moetrack.runtime.store.folder import BUILTIN_FOLDER, PROBE, ModelFolder, part_file
from moetrack.runtime.store.manifest import Calibration, EngineBuild

OnStage = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


@dataclass(frozen=True)
class BuildRequest:
    model: Path | None = None
    precision: Precision = "fp16"
    out: Path | None = None
    source: Source | None = None
    device: str = "auto"
    int8: Int8Settings | None = None
    overwrite: bool = False

    @property
    def command(self) -> str:
        """Works from any folder."""
        words = ["trt-build", *([str(self.model.resolve())] if self.model else []), "--precision", self.precision]
        options = {
            "--source": self.source,
            "--out": self.out and self.out.resolve(),
            "--device": None if self.device == "auto" else self.device,
        }
        words += [word for name, value in options.items() if value for word in (name, str(value))]
        command = shlex.join(words + (self.int8.arguments if self.int8 else []))
        return os.fsencode(command).decode(errors="backslashreplace")  # The manifest is UTF-8; a path may not be.


@dataclass(frozen=True)
class Built:
    path: Path
    library: str
    trial: Trial | None
    why_not_run: str
    size: int
    """In bytes."""
    calibration: Calibration | None = None
    fp16_trial: Trial | None = None
    """Beside INT8 engines, because on some GPUs those gain nothing."""


def build_engines(request: BuildRequest, on_stage: OnStage = lambda stage, share: None) -> Built:
    device = DeviceRequest.parse(request.device)
    if device.index is None:
        raise InputError("engines are for GPUs; give --device cuda, or use `moetrack export` for the CPU")
    gpu, why_no_gpu = device.resolve(lambda _: None)
    library = choose_library(gpu, why_no_gpu)
    destination = request.out or engine_path(request.model or BUILTIN_FOLDER, gpu)
    # TensorRT-RTX's engines run on any later card, unless they were built for Turing.
    tied_to = gpu.label if gpu and (library.product == "TensorRT" or gpu.capability == TURING) else None
    record = EngineBuild(product=library.product, version=library.version, gpu=tied_to, command=request.command)

    int8 = request.int8 and replace(request.int8, target="tensorrt")
    check_int8_request(request.model, request.precision, int8)

    def build(original: ModelFolder, precision: Precision, out: Path) -> tuple[ModelFolder, Trial | None]:
        settings = int8 if precision == "int8" else None
        scratch = out.with_name(f"{out.name}.graphs")
        graphs, _ = in_precision(original, precision, scratch, settings, lambda stage: on_stage(stage, 0))
        calibration = graphs.manifest.calibration
        if calibration and calibration.target == "cpu":
            raise InputError(f"{original.path} is quantised for the CPU; give an fp32 export and --calibration-data")
        checked(graphs)
        out.mkdir()
        _build_parts(graphs, out, library, gpu, on_stage)
        shutil.copyfile(graphs.path / PROBE, out / PROBE)
        engines = ModelFolder.seal(out, graphs.manifest.config, precision, record, calibration)
        if not gpu:
            return engines, None
        on_stage("Tracking a generated clip", 0)
        return engines, try_engines(engines, original, gpu)

    on_stage("Preparing the ONNX graphs", 0)
    overwrite = request.overwrite or request.out is None  # The cache is ours, however damaged.
    with (
        new_model_folder(destination, engine=True, overwrite=overwrite) as draft,
        exported(request.model, request.source) as original,
    ):
        engines, trial = build(original, request.precision, draft)
        fp16_trial = build(original, "fp16", draft.with_name(f"{draft.name}.fp16"))[1] if int8 and gpu else None
        name = f"{library.product} {library.version}"
        return Built(destination, name, trial, why_no_gpu, engines.size, engines.manifest.calibration, fp16_trial)


def choose_library(gpu: Gpu | None, why_no_gpu: str) -> Library:
    """TensorRT makes the faster engines, by timing kernels on the GPU; TensorRT-RTX needs none."""
    require_tensorrt()
    installed = installed_products()
    if gpu and "TensorRT" in installed:
        return load_library("TensorRT")
    if "TensorRT-RTX" in installed:
        return load_library("TensorRT-RTX")
    raise DeviceError(f"TensorRT builds only on a GPU, and {why_no_gpu}")


def _build_parts(graphs: ModelFolder, out: Path, library: Library, gpu: Gpu | None, on_stage: OnStage) -> None:
    builder = EngineBuilder(library, gpu)

    def build_all() -> None:
        with gpu.current() if gpu else nullcontext():
            for part in PARTS:
                on_progress = partial(on_stage, f"Building the {part} engine")
                on_progress(0)
                max_batch = len(MODALITIES) if part == "backbone" else 1
                engine = builder.build(part, graphs.read_part(part), max_batch, on_progress)
                (out / part_file(part, engine=True)).write_bytes(engine)

    # On another thread, because Ctrl-C raised inside one of TensorRT's callbacks would be swallowed.
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(build_all).result()
        finally:
            builder.cancelled.set()
