"""Writes a folder of ONNX graphs, and keeps it only if it reproduces PyTorch."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx

from moetrack.calibration.clips import open_recordings
from moetrack.calibration.int8 import OnStage, calibrate
from moetrack.calibration.settings import Int8Settings
from moetrack.calibration.watching import Graphs
from moetrack.export.activations import harsh_frames, measure_peaks
from moetrack.export.fp16 import to_float32, to_fp16
from moetrack.export.portable import state_attributes
from moetrack.model.sources import Source
from moetrack.runtime.alignment import Alignment
from moetrack.runtime.backends.backend import Backend
from moetrack.runtime.backends.interface import parts_of
from moetrack.runtime.backends.native import instruction_set_for
from moetrack.runtime.errors import InputError, ModelError
from moetrack.runtime.libraries import load_onnx_runtime
from moetrack.runtime.loading import DeviceRequest, open_graphs, open_on_cpu
from moetrack.runtime.result import Precision
from moetrack.runtime.store.destination import new_model_folder
from moetrack.runtime.store.folder import BUILTIN_FOLDER, PROBE, ModelFolder, part_file
from moetrack.runtime.store.manifest import Calibration
from moetrack.runtime.store.probe import ProbeFrame, probe_error, read_probe, tolerance_of, write_probe
from moetrack.runtime.synthetic.scene import aerial_scene

PROBE_SIZE = (320, 240)


@dataclass(frozen=True)
class Export:
    probe_error: float
    calibration: Calibration | None
    speed_up: float | None
    """Of an INT8 network over float32, on this CPU."""
    size: int
    original_size: int
    """In bytes, as is `size`."""


def export_model(
    model: Path | None,
    out: Path,
    precision: Precision,
    source: Source | None = None,
    int8: Int8Settings | None = None,
    on_stage: OnStage = lambda stage: None,
    *,
    overwrite: bool = False,
) -> Export:
    """`model` is weights, a checkpoint, an exported folder, or None for the built-in one."""
    if model is not None and model.resolve() == out.resolve():
        raise InputError(f"{out} is the model to convert, which would be lost; give another folder for the result")
    check_int8_request(model, precision, int8)
    with new_model_folder(out, engine=False, overwrite=overwrite) as draft, exported(model, source, draft) as original:
        folder, speed_up = in_precision(original, precision, draft, int8, on_stage)
        error = checked(folder, open_graphs(folder).backend)
        if instruction_set_for(folder, threads=1):
            error = max(error, checked(folder, open_on_cpu(folder, threads=1).backend))
        return Export(error, folder.manifest.calibration, speed_up, folder.size, original.size)


def check_int8_request(model: Path | None, precision: Precision, int8: Int8Settings | None) -> None:
    """Before the export, which can take a minute."""
    if int8 and precision != "int8":
        raise InputError(f"{precision} needs no calibration; give --precision int8, or leave out --calibration-data")
    path = model or BUILTIN_FOLDER
    calibrated = path.is_dir() and ModelFolder.open(path).manifest.calibration is not None
    if precision == "int8" and not (int8 or calibrated):
        raise InputError("int8 needs recordings like those that it will track; give them with --calibration-data PATH")
    if int8 and calibrated:
        raise InputError(f"{path} is already int8; to calibrate again, give the weights or an fp32 export")
    if int8:
        load_onnx_runtime()
        open_recordings(int8.data, int8.first_boxes)
    if int8 and int8.alignment:
        Alignment.load(int8.alignment)


@contextmanager
def exported(model: Path | None, source: Source | None, draft: Path) -> Iterator[ModelFolder]:
    """`model` as ONNX graphs; a file of weights is exported in float32 for the length of the block.

    That goes beside the staged `draft`, with which it is cleared away even if this run is killed.
    """
    path = model or BUILTIN_FOLDER
    if path.is_file():
        with TemporaryDirectory(dir=draft.parent) as scratch:
            yield _traced(path, source, Path(scratch))
        return
    folder = ModelFolder.open(path)
    if folder.manifest.engine:
        raise InputError(f"{path} holds engines, which cannot be converted; give the model that they were built from")
    yield folder


def in_precision(
    original: ModelFolder,
    precision: Precision,
    out: Path,
    int8: Int8Settings | None = None,
    on_stage: OnStage = lambda stage: None,
    *,
    float32_attention: bool = False,
) -> tuple[ModelFolder, float | None]:
    """Write `original` to the new folder `out`; also return how much faster `int8` made it. Needs no PyTorch."""
    config, given = original.manifest.config, original.manifest.precision
    if given not in (precision, "fp32"):
        raise InputError(f"{original.path} is already {given}; give the weights or an fp32 export to make {precision}")
    graphs = load_graphs(original)
    calibration, speed_up = original.manifest.calibration, None
    if int8:
        calibrated = calibrate(original, graphs, int8, on_stage)
        graphs, calibration, speed_up = calibrated.graphs, calibrated.record, calibrated.speed_up
    # A CPU has no use for FP16, so what its INT8 graphs leave in floating point stays in float32.
    if given != precision and not (int8 and int8.target == "cpu"):
        peaks = measure_peaks(graphs, config, harsh_frames(read_probe(original)[0]))
        graphs = {part: to_fp16(graphs[part], peaks[part], float32_attention=float32_attention) for part in graphs}
    return _save(graphs, original, out, precision, calibration), speed_up


def widened(original: ModelFolder, out: Path) -> ModelFolder:
    """Write FP16 graphs, or TensorRT's INT8 ones, to the new folder `out` in float32."""
    return _save({part: to_float32(graph) for part, graph in load_graphs(original).items()}, original, out, "fp32")


def _save(
    graphs: Graphs, original: ModelFolder, out: Path, precision: Precision, calibration: Calibration | None = None
) -> ModelFolder:
    out.mkdir()
    for part, graph in graphs.items():
        state_attributes(graph)
        onnx.save(graph, out / part_file(part, engine=False))
    (out / PROBE).write_bytes(original.read(PROBE))
    return ModelFolder.seal(out, original.manifest.config, precision, calibration=calibration)


def load_graphs(folder: ModelFolder) -> Graphs:
    return {part: onnx.load_from_string(folder.read_part(part)) for part in folder.parts}


def checked(folder: ModelFolder, backend: Backend) -> float:
    """The error on the probe of the folder's graphs, which `backend` runs. This closes it."""
    with closing(backend):
        error, tolerance = probe_error(folder, backend), tolerance_of(folder)
    if not error <= tolerance:
        raise ModelError(
            f"the {folder.manifest.precision} graphs differ from PyTorch by {error:.2%}, over the {tolerance:.2%} "
            "allowed, and were not kept; try --precision fp32, or the library versions in docs/engines.md"
        )
    return error


def _traced(weights: Path, source: Source | None, out: Path) -> ModelFolder:
    load_onnx_runtime()  # Before onnxsim imports it unguarded.
    from moetrack.export.tracing import trace  # these two bring in PyTorch, which a Jetson need not have
    from moetrack.model.backend import TorchModel

    model = TorchModel.load(weights, source)
    for part in parts_of(model.network.config):
        onnx.save(trace(model.network, part), out / part_file(part, engine=False))
    first, second = aerial_scene(2, PROBE_SIZE, blinding=False)
    frame = ProbeFrame({"rgb": np.stack([first.rgb, second.rgb]), "tir": np.stack([first.tir, second.tir])}, first.box)
    with closing(model.open(DeviceRequest.parse("cpu"), None).backend) as oracle:
        write_probe(out, frame, oracle)
    return ModelFolder.seal(out, model.network.config, "fp32")
