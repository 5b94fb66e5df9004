"""From what the user asked for, a model and a device, to a back end that is ready to run."""

import hashlib
import logging
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.cpu import CpuDevice
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import Gpu, find_gpu
from moetrack.runtime.backends.narrow import can_narrow
from moetrack.runtime.backends.native import NativeNetwork, instruction_set_for
from moetrack.runtime.backends.onnx_runtime import OnnxRuntimeNetwork
from moetrack.runtime.backends.tensorrt_engines import TensorRtNetwork
from moetrack.runtime.backends.tensorrt_library import installed_products, load_library
from moetrack.runtime.config import Driving
from moetrack.runtime.errors import DeviceError, InputError, ModelError
from moetrack.runtime.result import Precision
from moetrack.runtime.store.engine_cache import find_engine, has_engines
from moetrack.runtime.store.folder import BUILTIN_FOLDER, BUILTIN_FOR_CPU, ModelFolder
from moetrack.runtime.store.identity import stored_config
from moetrack.runtime.store.probe import probe_error, tolerance_of


@dataclass(frozen=True)
class DeviceRequest:
    index: int | None
    """Of the GPU to try. None asks for the CPU."""
    insists: bool

    @classmethod
    def parse(cls, device: str) -> "DeviceRequest":
        if device in ("auto", "cpu"):
            return cls(0 if device == "auto" else None, insists=device == "cpu")
        if match := re.fullmatch(r"cuda(?::([0-9]+))?", str(device)):
            return cls(int(match[1] or 0), insists=True)
        raise InputError(f"the device {device!r} is unknown; choose auto, cpu, cuda or cuda:N")

    def resolve(self, require_usable: Callable[[Gpu], object]) -> tuple[Gpu | None, str]:
        """The GPU to use; or None for the CPU, with the reason if a GPU would have been welcome."""
        if self.index is None:
            return None, ""
        try:
            gpu = find_gpu(self.index)
            require_usable(gpu)
        except DeviceError as error:
            if self.insists:
                raise
            return None, str(error)
        return gpu, ""


@dataclass(frozen=True)
class OpenModel:
    backend: Backend
    library: str
    precision: Precision
    device: str
    digest: str
    """Of the model, with the tuned values in force."""
    why_not_gpu: str = ""

    @property
    def description(self) -> str:
        reason = f" ({self.why_not_gpu})" if self.why_not_gpu else ""
        return f"{self.library}, {self.precision}, on {self.device}{reason}"

    @property
    def fingerprint(self) -> str:
        return f"{self.digest}/{self.library}/{self.precision}"


class Model(Protocol):
    """A model that brings its own back end."""

    def open(self, request: DeviceRequest, threads: int | None) -> OpenModel: ...


def open_model(model: str | os.PathLike[str] | Model | None, device: str, threads: int | None) -> OpenModel:
    request = DeviceRequest.parse(device)
    if model is not None and not isinstance(model, str | os.PathLike):
        return model.open(request, threads)

    path = BUILTIN_FOLDER if model is None else Path(model)
    folder = ModelFolder.open(path) if path.is_dir() else None
    if folder and folder.manifest.engine:
        if request.index is None:
            raise DeviceError(f"{path} holds engines, which need a GPU; for the CPU, give a `moetrack export` folder")
        return open_engines(folder, find_gpu(request.index))

    config = folder.manifest.config if folder else stored_config(path)
    build_command = shlex.join(["trt-build", *([] if model is None else [str(path)]), "--precision", "fp16"])
    engines: dict[Gpu, Path | None] = {}

    def require_engine(gpu: Gpu) -> None:
        engines[gpu] = find_engine(path, gpu)
        if not engines[gpu]:
            raise DeviceError(f"this model has no engine for the {gpu.name}; build one: {build_command}")

    gpu, why_not_gpu = request.resolve(require_engine)
    if gpu and (engine := engines[gpu]):
        return open_engines(ModelFolder.open(engine), gpu, config.driving if config else None)
    if folder is None:
        raise ModelError(
            f"{path} is not an exported model; run `moetrack export` or `trt-build` on it, "
            "or pass moetrack.model.backend.TorchModel.load(path)"
        )
    opened = open_on_cpu(ModelFolder.open(BUILTIN_FOR_CPU) if model is None else folder, threads, why_not_gpu)
    if why_not_gpu and (engines or has_engines(path)):
        logging.getLogger("moetrack").warning("no GPU is in use: tracking with %s", opened.description)
    return opened


def builtin_folder(device: str) -> Path:
    """The folder that, given as the model, runs as the built-in one does on that device."""
    gpu, _ = DeviceRequest.parse(device).resolve(lambda _: None)
    return BUILTIN_FOLDER if gpu and find_engine(BUILTIN_FOLDER, gpu) else BUILTIN_FOR_CPU


def needs_pytorch(model: Path, device: str) -> bool:
    """Whether `model` is a file of weights that has no engine for the device."""
    request = DeviceRequest.parse(device)
    if not model.is_file():
        return False
    gpu, _ = request.resolve(lambda _: None)
    return gpu is None or find_engine(model, gpu) is None


def open_on_cpu(folder: ModelFolder, threads: int | None = None, why_not_gpu: str = "") -> OpenModel:
    if not (instruction_set := instruction_set_for(folder, threads)):
        return open_graphs(folder, threads, why_not_gpu)
    config, precision = folder.manifest.config, folder.manifest.precision
    backend = Backend(
        config, CpuDevice(), lambda _: NativeNetwork(folder, instruction_set, threads), narrows=can_narrow(config)
    )
    return OpenModel(backend, f"{instruction_set} kernels", precision, "the CPU", folder.digest, why_not_gpu)


def open_graphs(folder: ModelFolder, threads: int | None = None, why_not_gpu: str = "") -> OpenModel:
    config, calibration = folder.manifest.config, folder.manifest.calibration
    narrows = calibration is not None and calibration.narrows
    backend = Backend(config, CpuDevice(), lambda _: OnnxRuntimeNetwork(folder, threads), narrows=narrows)
    return OpenModel(backend, "ONNX Runtime", folder.manifest.precision, "the CPU", folder.digest, why_not_gpu)


def open_engines(folder: ModelFolder, gpu: Gpu, driving: Driving | None = None) -> OpenModel:
    """Engines are trusted only once they have reproduced their probe on this GPU.

    `driving` holds the tuned values of the model that the engines stand for, which may have changed since the build.
    """
    opened = open_unchecked_engines(folder, gpu, driving)
    try:
        error, tolerance = probe_error(folder, opened.backend), tolerance_of(folder)
        if not error <= tolerance:
            raise folder.refusal(f"disagrees with its probe by {error:.1%}, where {tolerance:.0%} is allowed")
    except BaseException:
        opened.backend.close()
        raise
    return opened


def open_unchecked_engines(folder: ModelFolder, gpu: Gpu, driving: Driving | None = None) -> OpenModel:
    build = folder.manifest.engine
    assert build is not None
    if build.product not in installed_products():
        raise folder.refusal(f"was made for {build.product}, which is not installed")
    library = load_library(build.product)
    if build.version != library.version:
        raise folder.refusal(f"was made for {build.product} {build.version}, and {library.version} is installed")
    if build.gpu not in (None, gpu.label):
        raise folder.refusal(f"was made for the {build.gpu}, not the {gpu.label}")

    config, digest = folder.manifest.config, folder.digest
    if driving and driving != config.driving:
        config = config.model_copy(update={"driving": driving})
        digest += "+" + hashlib.sha256(driving.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]
    backend = Backend(config, CudaDevice(gpu), lambda device: TensorRtNetwork(folder, library, device))
    return OpenModel(backend, f"{build.product} {build.version}", folder.manifest.precision, gpu.name, digest)
