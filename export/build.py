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
from tempfile import TemporaryDirectory

from moetrack.calibration.settings import Int8Settings
from moetrack.export.engine_builder import TURING, EngineBuilder, batch_sizes_up_to
from moetrack.export.evaluator import numpy_model
from moetrack.export.exporter import check_int8_request, checked, exported, in_precision, load_graphs, widened
from moetrack.export.forms import BATCH_RANGE, MAX_BATCH, Form, forms_from
from moetrack.export.trial import Attempt, Trial, probe_engines, try_engines
from moetrack.model.sources import Source
from moetrack.runtime.backends.gpu import Gpu
from moetrack.runtime.backends.tensorrt_library import Library, installed_products, load_library
from moetrack.runtime.diagnosis import require_tensorrt
from moetrack.runtime.errors import DeviceError, InputError, ModelError
from moetrack.runtime.loading import DeviceRequest
from moetrack.runtime.result import Precision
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
    max_batch: int = MAX_BATCH
    """The most rows in one launch."""

    @property
    def command(self) -> str:
        """Works from any folder."""
        words = ["trt-build", *([str(self.model.resolve())] if self.model else []), "--precision", self.precision]
        options = {
            "--source": self.source,
            "--out": self.out and self.out.resolve(),
            "--device": None if self.device == "auto" else self.device,
            "--max-batch": None if self.max_batch == MAX_BATCH else self.max_batch,
        }
        words += [word for name, value in options.items() if value for word in (name, str(value))]
        command = shlex.join(words + (self.int8.arguments if self.int8 else []))
        return os.fsencode(command).decode(errors="backslashreplace")  # The manifest is UTF-8; a path may not be.


@dataclass(frozen=True)
class Built:
    path: Path
    precision: Precision
    """Of the engines that were kept, which is higher than was asked for if those failed."""
    library: str
    batch_sizes: tuple[int, ...]
    attempts: list[Attempt]
    """Each form that was probed, ending with the one kept. Empty without a GPU."""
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
    if request.max_batch not in BATCH_RANGE:
        raise InputError(f"the largest batch is {request.max_batch}; give {BATCH_RANGE[0]} to {BATCH_RANGE[-1]} rows")
    gpu, why_no_gpu = device.resolve(lambda _: None)
    library = choose_library(gpu, why_no_gpu)
    destination = request.out or engine_path(request.model or BUILTIN_FOLDER, gpu)
    check_int8_request(request.model, request.precision, request.int8)

    on_stage("Preparing the ONNX graphs", 0)
    overwrite = request.overwrite or request.out is None  # The cache is ours, however damaged.
    with (
        new_model_folder(destination, engine=True, overwrite=overwrite) as draft,
        exported(request.model, request.source, draft) as original,
        TemporaryDirectory(dir=draft.parent) as scratch,
    ):
        job = _Job(request, original, library, gpu, Path(scratch), on_stage)
        trial = fp16_trial = None
        if gpu:
            engines, attempts = job.first_sound_form(gpu)
            trial = job.trial(engines, gpu)
            if engines.manifest.precision == "int8" and request.int8:
                fp16 = job.engines(Form("fp16"))
                fp16_trial = None if probe_engines(fp16, "fp16", gpu).fault else job.trial(fp16, gpu)
        else:
            engines, attempts = job.engines(Form(request.precision)), []
        manifest, size = engines.manifest, engines.size
        engines.path.rename(draft)
    return Built(
        destination,
        manifest.precision,
        f"{library.product} {library.version}",
        batch_sizes_up_to(request.max_batch),
        attempts,
        trial,
        why_no_gpu,
        size,
        manifest.calibration,
        fp16_trial,
    )


def choose_library(gpu: Gpu | None, why_no_gpu: str) -> Library:
    """TensorRT makes the faster engines, by timing kernels on the GPU; TensorRT-RTX needs none."""
    require_tensorrt()
    installed = installed_products()
    if gpu and "TensorRT" in installed:
        return load_library("TensorRT")
    if "TensorRT-RTX" in installed:
        return load_library("TensorRT-RTX")
    raise DeviceError(f"TensorRT builds only on a GPU, and {why_no_gpu}")


@dataclass(frozen=True)
class _Job:
    """Builds one model's engines in any form, each in a folder of its own under `scratch`."""

    request: BuildRequest
    original: ModelFolder
    library: Library
    gpu: Gpu | None
    scratch: Path
    on_stage: OnStage

    def first_sound_form(self, gpu: Gpu) -> tuple[ModelFolder, list[Attempt]]:
        attempts: list[Attempt] = []
        for form in forms_from(self.request.precision):
            try:
                engines = self.engines(form)
            except ModelError as error:
                if not attempts:  # Only wrong results call for another form.
                    raise
                attempts.append(Attempt(str(form), f"could not be built ({str(error).rpartition('; ')[0]})"))
                continue
            self.on_stage(f"Probing the {form} engines", 0)
            attempts.append(probe_engines(engines, str(form), gpu))
            if attempts[-1].fault is None:
                return engines, attempts
            shutil.rmtree(engines.path)
        faults = "; ".join(f"{attempt.form} {attempt.fault}" for attempt in attempts)
        remedies = [
            *(["--max-batch 2"] if self.request.max_batch > 2 else []),
            *(["an fp32 export"] if self.original.manifest.precision != "fp32" else []),
            "another version of TensorRT, or the PyTorch back end that docs/gpu.md describes",
        ]
        raise ModelError(
            f"{self.library.product} {self.library.version} computes no form of this model correctly on the "
            f"{gpu.name}, and nothing was kept ({faults}); try {', '.join(remedies)}"
        )

    def trial(self, engines: ModelFolder, gpu: Gpu) -> Trial:
        self.on_stage("Tracking a generated clip", 0)
        return try_engines(engines, self.original, self.library, gpu)

    def engines(self, form: Form) -> ModelFolder:
        out, library, gpu = self.scratch / str(form), self.library, self.gpu
        with TemporaryDirectory(dir=self.scratch) as scratch:
            graphs = self._graphs(form, Path(scratch))
            if not gpu:  # With one, the engines' own probe says more.
                checked(graphs, numpy_model(load_graphs(graphs), graphs.manifest.config).backend())
            out.mkdir()
            self._build_parts(graphs, out)
            shutil.copyfile(graphs.path / PROBE, out / PROBE)
        record = EngineBuild(
            product=library.product,
            version=library.version,
            # TensorRT-RTX's engines run on any later card, unless they were built for Turing.
            gpu=gpu.label if gpu and (library.product == "TensorRT" or gpu.capability == TURING) else None,
            command=self.request.command,
            batch_sizes=batch_sizes_up_to(self.request.max_batch),
            float32_attention=form.float32_attention,
        )
        return ModelFolder.seal(out, graphs.manifest.config, form.precision, record, graphs.manifest.calibration)

    def _graphs(self, form: Form, scratch: Path) -> ModelFolder:
        source, manifest = self.original, self.original.manifest
        if manifest.calibration and manifest.calibration.target == "cpu":
            raise InputError(f"{source.path} is quantised for the CPU; give the weights or an fp32 export")
        if form != Form(self.request.precision) and manifest.precision != "fp32":
            source = widened(source, scratch / "widened")
        int8 = self.request.int8
        return in_precision(
            source,
            form.precision,
            scratch / "graphs",
            replace(int8, target="tensorrt") if int8 and form.precision == "int8" else None,
            lambda stage: self.on_stage(stage, 0),
            float32_attention=form.float32_attention,
        )[0]

    def _build_parts(self, graphs: ModelFolder, out: Path) -> None:
        builder = EngineBuilder(self.library, self.gpu)

        def build_all() -> None:
            with self.gpu.current() if self.gpu else nullcontext():
                for part in graphs.parts:
                    on_progress = partial(self.on_stage, f"Building the {part} engine")
                    on_progress(0)
                    engine = builder.build(part, graphs.read_part(part), self.request.max_batch, on_progress)
                    (out / part_file(part, engine=True)).write_bytes(engine)

        # On another thread, because Ctrl-C raised inside one of TensorRT's callbacks would be swallowed.
        with ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(build_all).result()
            finally:
                builder.cancelled.set()
