"""The baseline that a public port would be: the same graphs or engines, fed by NumPy, one call after another.

It keeps nothing between frames, so a model's template encoder runs on each of them.
"""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from moetrack.benchmarks.baseline import Baseline, BaselineNetwork
from moetrack.benchmarks.opencv_crops import normalise
from moetrack.runtime import _native
from moetrack.runtime.backends.cuda import CudaDevice
from moetrack.runtime.backends.gpu import Gpu, GpuResources, find_gpu
from moetrack.runtime.backends.interface import Part, input_shapes, parts_of
from moetrack.runtime.backends.tensorrt_engines import TensorRtNetwork
from moetrack.runtime.backends.tensorrt_library import load_library
from moetrack.runtime.config import ModelConfig
from moetrack.runtime.result import MODALITIES, MODALITIES_OF, Expert
from moetrack.runtime.sources.frames import Picture
from moetrack.runtime.store.folder import ModelFolder, part_file

TRANSFORMER: tuple[Part, ...] = ("template", "backbone")


def open_plain_port(
    path: Path, gpu_index: int | None, threads: int | None, stock: Path | None = None, *, tracks: bool = True
) -> Baseline:
    """`path` holds graphs for the CPU, or engines for that GPU. `stock` holds graphs to run in place of its own."""
    folder = ModelFolder.open(path)

    def open_network(experts: Sequence[Expert]) -> BaselineNetwork:
        if gpu_index is None:
            return _OnOnnxRuntime(folder, experts, threads, stock)
        return _OnTensorRt(folder, experts, find_gpu(gpu_index))

    return Baseline(folder.manifest.config, open_network, tracks=tracks)


def quantise_as_stock(path: Path, scratch: Path) -> Path:
    """A folder with the float32 transformer after ONNX Runtime's quantiser.

    Convolutions, and so the heads, stay in float32, since its dynamic ones are slower than those.
    """
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    folder, quantised = ModelFolder.open(path), scratch / "stock"
    quantised.mkdir()
    logging.disable(logging.WARNING)  # It recommends a pre-processing that the export has done.
    try:
        for part in set(TRANSFORMER) & set(parts_of(folder.manifest.config)):
            graph, file = onnx.load_from_string(folder.read_part(part)), quantised / part_file(part, engine=False)
            quantize_dynamic(graph, file, op_types_to_quantize=["MatMul", "Gemm"])
    finally:
        logging.disable(logging.NOTSET)
    return quantised


def _normalise_both(crops: Sequence[Picture], config: ModelConfig, out: NDArray[np.float32]) -> None:
    for modality, levels, row in zip(MODALITIES, crops, out, strict=True):
        normalise(levels, config.normalisation(modality), row)


class _OnOnnxRuntime:
    def __init__(self, folder: ModelFolder, experts: Sequence[Expert], threads: int | None, stock: Path | None) -> None:
        from moetrack.runtime.backends.onnx_runtime import open_session

        precision = "int8 by quantize_dynamic" if stock else folder.manifest.precision
        self.description = f"ONNX Runtime, {precision}, on the CPU"
        self._config, self._experts = folder.manifest.config, experts
        self._sessions = {}
        for part in parts_of(self._config):
            replacement = stock / part_file(part, engine=False) if stock and part in TRANSFORMER else None
            graph = replacement.read_bytes() if replacement else folder.read_part(part)
            self._sessions[part] = open_session(graph, threads)
        self._searches = np.empty((len(MODALITIES), *self._config.search_shape), np.float32)

    def load_templates(self, templates: NDArray[np.float32]) -> None:
        self._templates = templates

    def load_searches(self, crops: Sequence[Picture]) -> None:
        _normalise_both(crops, self._config, self._searches)

    def run_backbone(self) -> None:
        self._features, encoder, backbone = {}, self._sessions.get("template"), self._sessions["backbone"]
        for modality, crops, search in zip(MODALITIES, self._templates, self._searches, strict=True):
            templates = encoder.run(None, {"crop": crops})[0] if encoder else crops
            self._features[modality] = backbone.run(None, {"templates": templates[None], "search": search[None]})[0]

    def run_experts(self) -> NDArray[np.float32]:
        return np.concatenate(
            [
                self._sessions[expert].run(None, {name: self._features[name] for name in MODALITIES_OF[expert]})[0]
                for expert in self._experts
            ]
        )

    def close(self) -> None:
        self._sessions.clear()


class _OnTensorRt:
    """Crops go up from pinned memory, features stay on the device, and maps come down. There is no CUDA graph."""

    def __init__(self, folder: ModelFolder, experts: Sequence[Expert], gpu: Gpu) -> None:
        config, build, rows = folder.manifest.config, folder.manifest.engine, len(MODALITIES)
        assert build is not None
        self.description = f"{build.product} {build.version}, {folder.manifest.precision}, on {gpu.name}"
        self._config, self._gpu = config, gpu
        with gpu.current(), ExitStack() as opened:
            self._device = device = CudaDevice(gpu)
            opened.callback(device.close)
            self._copies = GpuResources()
            opened.callback(self._copies.close)
            network = TensorRtNetwork(folder, load_library(build.product), device)
            opened.callback(network.close)

            self._templates, self._searches, features = (
                device.allocate((rows, *shape))
                for shape in (config.templates_shape, config.search_shape, config.features_shape)
            )
            self._maps = [device.allocate((1, *config.maps_shape)) for _ in experts]
            pinned, _ = self._copies.pinned_memory(4 * int(np.prod(self._searches.shape)))
            self._pinned = pinned.view(np.float32).reshape(self._searches.shape)
            templates, self._passes = self._templates, []
            if config.encoded_templates:
                templates = device.allocate((rows, *input_shapes(config, "backbone")["templates"]))
                self._passes += [
                    network.bind("template", {"crop": self._templates[row]}, templates[row]) for row in range(rows)
                ]
            crops = [{"templates": templates.rows(row), "search": self._searches.rows(row)} for row in range(rows)]
            self._passes += [network.bind("backbone", crops[row], features.rows(row)) for row in range(rows)]
            self._heads = [
                network.bind(
                    expert, {name: features.rows(MODALITIES.index(name)) for name in MODALITIES_OF[expert]}, maps
                )
                for expert, maps in zip(experts, self._maps, strict=True)
            ]
            self._opened = opened.pop_all()

    def load_templates(self, templates: NDArray[np.float32]) -> None:
        self._upload(self._templates.address, templates)

    def load_searches(self, crops: Sequence[Picture]) -> None:
        _normalise_both(crops, self._config, self._pinned)
        self._upload(self._searches.address, self._pinned)

    def run_backbone(self) -> None:
        with self._gpu.current():
            for step in self._passes:
                step()
            _native.synchronise(self._device.stream)

    def run_experts(self) -> NDArray[np.float32]:
        with self._gpu.current():
            for step in self._heads:
                step()
            return np.concatenate([self._device.read(maps) for maps in self._maps])

    def close(self) -> None:
        with self._gpu.current():
            self._opened.close()

    def _upload(self, address: int, values: NDArray[np.float32]) -> None:
        with self._gpu.current():
            self._copies.upload(address, values)
            self._copies.synchronise()
